"""Derivatives and function transforms equal those of the calls that the operators replace."""

import functools

import pytest
import torch
from hypothesis import given
from parity import strategies
from torch.testing import assert_close

import ascend_ops
from ascend_ops._ops.conv_aten import ACTIVATIONS
from ascend_ops._testing.cases.data import small_integers
from ascend_ops._testing.oracle import UNFUSED, unfused, unfused_conv2d, unfused_matmul

CONV_OPTIONS = [
    {},
    {"pool": 1},
    {"activation": "relu", "padding": 1, "pool": 3, "pool_stride": 2, "pool_padding": 1},
    {"activation": "leaky_relu", "negative_slope": -0.5, "padding": "same", "ceil_mode": True},
    {"activation": "leaky_relu", "stride": (2, 1), "dilation": (1, 2), "groups": 2, "pool": 1},
    {"activation": "hardswish", "pool": 3, "pool_stride": 2},
]


def conv_pair(options, shape=(2, 2, 6, 7)):
    shapes = [shape, (4, 2 // options.get("groups", 1), 2, 3), (4,)]
    return (
        *(functools.partial(f, **options) for f in (ascend_ops.fused_conv2d_maxpool, unfused)),
        shapes,
    )


def conv2d_pair(batch=(2,), **options):
    def with_residual(f):
        return lambda x, weight, bias, y: f(x, weight, bias, padding="same", residual=y, **options)

    shapes = [(*batch, 2, 3, 4), (2, 2 // options.get("groups", 1), 2, 3), (2,), (*batch, 2, 3, 4)]
    return with_residual(ascend_ops.conv2d), with_residual(unfused_conv2d), shapes


def matmul_pair(*shapes, **options):
    return (*(functools.partial(f, **options) for f in (ascend_ops.matmul, unfused_matmul)), shapes)


# Our call, torch's, and the shapes of their tensors.
PAIRS = {
    **{f"conv-{index}": conv_pair(options) for index, options in enumerate(CONV_OPTIONS)},
    "conv-unbatched": conv_pair(CONV_OPTIONS[3], (2, 6, 7)),
    "conv2d": conv2d_pair(activation="silu"),
    "conv2d-unbatched": conv2d_pair((), groups=2),
    "add": (
        functools.partial(ascend_ops.vector_add, alpha=-2),
        functools.partial(torch.add, alpha=-2),
        [(3, 1), (2, 1, 4)],
    ),
    "add-0d": (ascend_ops.vector_add, torch.add, [(), (3,)]),
    "add-number": (lambda a: ascend_ops.vector_add(a, 1.5), lambda a: a + 1.5, [(3, 2)]),
    "as_strided": (
        lambda x: ascend_ops.as_strided(x, (3, 2, 4), (-2, 0, 1), 5),
        lambda x: torch.stack([x.flatten()[i : i + 4].expand(2, 4) for i in (5, 3, 1)]),
        [(3, 4)],
    ),
    "matmul": matmul_pair((2, 3, 4), (5, 4), (5,), transpose_b=True),
    "matmul-batched": matmul_pair((4, 3), (2, 1, 4, 5), transpose_a=True),
    "matmul-vectors": matmul_pair((4,), (4,), (1,)),
    "matmul-relu": matmul_pair((2, 1, 3, 4), (2, 4, 2), (2,), activation="relu"),
    "transpose": (
        lambda x: ascend_ops.transpose(x, 0, -1),
        lambda x: x.transpose(0, -1).contiguous(),
        [(2, 3, 4)],
    ),
}
each_pair = pytest.mark.parametrize("name", PAIRS)


def gradients(function, inputs, device="cpu"):
    leaves = [x.detach().to(device).requires_grad_() for x in inputs]
    y = function(*leaves)
    upstream = (torch.arange(y.numel()) % 7 - 3).reshape(y.shape).to(y.dtype)
    return [grad.cpu() for grad in torch.autograd.grad(y, leaves, upstream.to(device))]


@each_pair
def test_gradients_equal_torch_even_on_ties(name, place):
    ours, theirs, shapes = PAIRS[name]
    inputs = [small_integers(shape, torch.float32) for shape in shapes]
    assert_close(gradients(ours, inputs, place), gradients(theirs, inputs, place))


@given(call=strategies.conv_calls() | strategies.conv2d_calls())
def test_gradients_of_random_convolutions(call):
    def through(function):
        def run(*tensors):
            leaves = iter(tensors)
            rebound = call.map_tensors(lambda _: next(leaves))
            return function(*rebound.args, **rebound.kwargs)

        return gradients(run, [x.double() for x in call.tensors])

    assert_close(through(getattr(ascend_ops, call.op)), through(UNFUSED[call.op]))


@pytest.mark.parametrize(
    "pair",
    [
        *(pytest.param(pair, id=name) for name, pair in PAIRS.items()),
        *(pytest.param(conv2d_pair(activation=name), id=name) for name in ACTIVATIONS),
        *(pytest.param(conv_pair({"activation": name}), id=f"{name}-pool") for name in ACTIVATIONS),
    ],
)
def test_gradcheck(pair):
    ours, _, shapes = pair
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(
        ours, inputs, check_forward_ad=True, check_batched_grad=True, fast_mode=True
    )
    assert torch.autograd.gradgradcheck(ours, inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("index", range(3))
def test_one_input_requires_grad(index):
    ours, theirs, shapes = PAIRS["conv-3"]
    inputs = [torch.randn(shape) for shape in shapes]
    leaf = inputs[index].requires_grad_()
    assert_close(*(torch.autograd.grad(f(*inputs).sum(), leaf) for f in (ours, theirs)))


def test_add_gradients_follow_promotion():
    for other, alpha in ((torch.float16, 3), (torch.complex64, 2 - 1j)):
        inputs = [torch.randn(3, 4), torch.randn(4).to(other)]
        ours, theirs = (
            functools.partial(f, alpha=alpha) for f in (ascend_ops.vector_add, torch.add)
        )
        assert_close(gradients(ours, inputs), gradients(theirs, inputs))


def test_forward_saves_a_byte_for_each_window():
    ours, _, shapes = PAIRS["conv-2"]
    inputs, saved = [torch.randn(shape, requires_grad=True) for shape in shapes], []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        y = ours(*inputs)
    x, weight, choices = saved
    assert (x.data_ptr(), weight.data_ptr()) == (inputs[0].data_ptr(), inputs[1].data_ptr())
    assert choices.nbytes == y.numel()


# Like torch's ReLU, matmul's saves its output.
@pytest.mark.parametrize("name", [name for name in PAIRS if name != "matmul-relu"])
def test_output_may_be_changed_in_place(name):
    ours, theirs, shapes = PAIRS[name]
    inputs = [torch.randn(shape) for shape in shapes]
    actual = gradients(lambda *args: ours(*args).mul_(2), inputs)
    assert_close(actual, gradients(lambda *args: theirs(*args) * 2, inputs))


def test_weight_changed_before_backward_raises():
    ours, _, shapes = PAIRS["conv-0"]
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    y = ours(*inputs)
    inputs[1].detach().zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


@each_pair
def test_vmap_over_each_choice_of_inputs(name, place):
    ours, theirs, shapes = PAIRS[name]
    for mask in range(1, 2 ** len(shapes)):
        dims = tuple(min(1, len(s)) if mask >> i & 1 else None for i, s in enumerate(shapes))
        inputs = [
            torch.randn(shape if dim is None else (*shape[:dim], 3, *shape[dim:]))
            for shape, dim in zip(shapes, dims, strict=True)
        ]
        actual = torch.vmap(ours, dims)(*(x.to(place) for x in inputs))
        assert_close(actual.cpu(), torch.vmap(theirs, dims)(*inputs))


def test_vmap_promotes_as_each_call_would():
    a, b = torch.randn(3, 5).half(), torch.randn(3)
    expected = torch.stack([a[i] + b[i] for i in range(3)])
    assert_close(torch.vmap(ascend_ops.vector_add)(a, b), expected, rtol=0, atol=0)


def test_vmap_of_0d_transpose():
    assert torch.vmap(lambda x: ascend_ops.transpose(x, 0, -1))(torch.arange(3)).tolist() == [
        0,
        1,
        2,
    ]


def _loss(function):
    return lambda *args: function(*args).square().sum()


TRANSFORMS = {
    "grad": lambda f, args: torch.func.grad(_loss(f), tuple(range(len(args))))(*args),
    "jvp": lambda f, args: torch.func.jvp(f, args, tuple(x.cos() for x in args)),
    "jacfwd": lambda f, args: torch.func.jacfwd(f, len(args) - 1)(*args),
    "hessian": lambda f, args: torch.func.hessian(_loss(f), len(args) - 1)(*args),
    "per-sample-grad": lambda f, args: torch.vmap(
        lambda first: torch.func.grad(_loss(f), len(args) - 1)(first, *args[1:])
    )(torch.stack([args[0], -args[0]])),
    "functionalize": lambda f, args: torch.func.functionalize(f)(*args),
}


@each_pair
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_function_transform(name, transform):
    ours, theirs, shapes = PAIRS[name]
    inputs = tuple(torch.randn(shape, dtype=torch.float64) for shape in shapes)
    assert_close(TRANSFORMS[transform](ours, inputs), TRANSFORMS[transform](theirs, inputs))


@pytest.mark.parametrize(
    "name", ["conv-2", "conv-4", "conv2d", "add", "transpose", "as_strided", "matmul-relu"]
)
@pytest.mark.parametrize("transform", ["grad", "jvp"])
def test_transform_on_each_back_end(name, transform, place):
    ours, theirs, shapes = PAIRS[name]
    inputs = tuple(small_integers(shape, torch.float32) for shape in shapes)
    actual = TRANSFORMS[transform](ours, tuple(x.to(place) for x in inputs))
    assert_close(actual, TRANSFORMS[transform](theirs, inputs), check_device=False)


def test_forward_over_forward():
    def second(f):
        return torch.func.jacfwd(torch.func.jacfwd(lambda x: f(x.sin()).square().sum()))(x)

    x = torch.randn(2, 3, dtype=torch.float64)
    assert_close(second(ascend_ops.transpose), second(torch.t))
    assert_close(second(lambda y: ascend_ops.vector_add(y, y)), second(lambda y: y + y))
    x = torch.randn(2, 1, 3, 3, dtype=torch.float64)
    ours, theirs = (
        lambda y, f=f: f(y, y[..., :2, :2]) for f in (ascend_ops.fused_conv2d_maxpool, unfused)
    )
    assert_close(second(ours), second(theirs))

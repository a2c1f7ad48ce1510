"""What a training script does, with the fused module and through the compile back end."""

import copy
import functools

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts
from torch.utils.flop_counter import FlopCounterMode

import ascend_ops
from ascend_ops.nn import FusedConv2dMaxPool


def loss_curve(fused, steps, device="cpu"):
    def block(channels, filters):
        if fused:
            return [FusedConv2dMaxPool(channels, filters, 3, padding=1, activation="relu")]
        return [nn.Conv2d(channels, filters, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]

    torch.manual_seed(0)
    model = nn.Sequential(*block(2, 8), *block(8, 8), nn.Flatten(), nn.Linear(32, 4))
    model, patterns = model.to(device), torch.randn(4, 2, 8, 8)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    generator, losses = torch.Generator().manual_seed(0), []
    for _ in range(steps):
        labels = torch.arange(8) % 4
        images = patterns[labels] + torch.randn(8, 2, 8, 8, generator=generator) / 2
        loss = F.cross_entropy(model(images.to(device)), labels.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def test_same_loss_curve(place):
    ours = loss_curve(True, 25, place)
    assert ours == pytest.approx(loss_curve(False, 25), rel=1e-3, abs=1e-5)
    assert ours[-1] < ours[0] / 4


@pytest.mark.parametrize("compiles", [False, True])
def test_a_grad_scaler_skips_the_step_that_overflows(compiles, place):
    plain = nn.Sequential(nn.Conv2d(2, 4, 3), nn.ReLU(), nn.MaxPool2d(2))
    model = copy.deepcopy(plain) if compiles else FusedConv2dMaxPool(2, 4, 3, activation="relu")
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        ours.detach().copy_(theirs)
    torch.compiler.reset()
    run = torch.compile(model.to(place), backend="ascend_ops", disable=not compiles)
    optimizer, x = torch.optim.SGD(model.parameters(), lr=0.01), torch.rand(4, 2, 6, 6) + 1
    # float16 holds the result's gradient at either scale, and its sums only at the second.
    scaler = torch.amp.GradScaler(place, init_scale=2.0**15, backoff_factor=2.0**-10)
    for overflows in (True, False):
        optimizer.zero_grad()
        with torch.autocast(place, torch.float16):
            y = run(x.to(place))
        assert y.dtype == torch.float16
        scaler.scale(y.float().sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        assert scaler.get_scale() == 2**5
        assert torch.equal(next(model.parameters()).cpu(), plain[0].weight) == overflows
    plain(x).sum().backward()
    gradients = ([p.grad.cpu() for p in each.parameters()] for each in (model, plain))
    assert_close(*gradients, atol=0, rtol=2**-8)


def keep_convolutions():
    return create_selective_checkpoint_contexts([torch.ops.ascend_ops.conv2d_with_choices.default])


@pytest.mark.parametrize(
    ("options", "passes"),
    [
        ({"use_reentrant": True}, 4),
        ({"use_reentrant": False}, 4),
        ({"use_reentrant": False, "context_fn": keep_convolutions}, 3),
    ],
    ids=["reentrant", "plain", "selective"],
)
def test_a_checkpoint_changes_no_bit(options, passes, place):
    layer = FusedConv2dMaxPool(2, 4, 3, activation="silu").to(place)
    x = torch.randn(2, 2, 6, 6).to(place).requires_grad_()
    leaves = (x, *layer.parameters())
    expected = torch.autograd.grad(layer(x).sin().sum(), leaves)
    with FlopCounterMode(display=False) as counter:
        checkpoint(lambda x: layer(x).sin(), x, **options).sum().backward()
    assert_close(
        [each.grad.cpu() for each in leaves], [each.cpu() for each in expected], atol=0, rtol=0
    )
    assert counter.get_total_flops() == passes * 2 * 2 * 4 * 16 * 2 * 9


def launched(function, *inputs):
    """The kind of each call that a simulated backward makes. It must give the CPU's gradients."""
    leaves = [x for x in inputs if x.requires_grad]
    y = function(*inputs)
    grad = (torch.arange(y.numel()) % 7 - 3).view(y.shape).to(y.dtype)
    expected = torch.autograd.grad(y, leaves, grad, retain_graph=True)
    with ascend_ops.simulate() as run:
        assert_close(torch.autograd.grad(y, leaves, grad), expected, atol=0, rtol=0)
    return [plan.partition(":")[0].partition("_")[0] for plan in run.plans]


def integers(*shape, dtype=torch.float16, wanted=True):
    return torch.randint(-3, 4, shape).to(dtype).requires_grad_(wanted)


@pytest.mark.parametrize("transpose_a", [False, True])
@pytest.mark.parametrize("transpose_b", [False, True])
@pytest.mark.parametrize("batches", [((), ()), ((2,), ()), ((), (2,)), ((2, 1), (3,))], ids=str)
def test_matmuls_gradients_are_our_products_and_lie_as_their_operands(
    transpose_a, transpose_b, batches
):
    a = integers(*batches[0], *(3, 4)[:: -1 if transpose_a else 1])
    b = integers(*batches[1], *(4, 5)[:: -1 if transpose_b else 1])
    bias = integers(5, dtype=torch.float32)
    options = {"transpose_a": transpose_a, "transpose_b": transpose_b, "activation": "relu"}
    function = functools.partial(ascend_ops.matmul, **options)
    assert set(launched(function, a, b, bias)) == {"matmul"}
    ours = torch.autograd.grad(function(a, b, bias).sum(), (a, b))
    y = (a.mT if transpose_a else a) @ (b.mT if transpose_b else b) + bias
    assert_close(ours, torch.autograd.grad(y.relu().sum(), (a, b)))
    assert all(each.is_contiguous() for each in ours)


def test_a_gradient_that_nobody_wants_is_not_computed():
    for wanted in range(3):
        inputs = (integers(*s, wanted=i == wanted) for i, s in enumerate([(3, 4), (4, 5), (5,)]))
        assert launched(ascend_ops.matmul, *inputs) == ["matmul"]


@pytest.mark.parametrize("function", [ascend_ops.matmul, ascend_ops.conv2d])
@pytest.mark.parametrize("asked", [0, 1])
def test_nor_is_one_that_this_pass_does_not_ask_for(function, asked):
    leaves = integers(2, 2, 3, 3), integers(2, 2, 3, 3)
    for inputs in (leaves, [each * 1 for each in leaves]):
        with FlopCounterMode(display=False) as forward:
            y = function(*inputs)
        with FlopCounterMode(display=False) as backward:
            torch.autograd.grad(y.sum(), inputs[asked])
        assert backward.get_total_flops() == forward.get_total_flops() > 0


@pytest.mark.parametrize(
    "function",
    [ascend_ops.transpose, lambda x: ascend_ops.matmul(x, x), lambda x: ascend_ops.conv2d(x, x)],
)
def test_an_undefined_gradient_stays_so(function):
    """As for a head that the loss ignores under DDP, whose weights must then not decay."""

    class Ignored(torch.autograd.Function):
        forward = staticmethod(lambda _, y: y.sum())
        backward = staticmethod(lambda *_: None)

    x = integers(1, 1, 2, 2)
    Ignored.apply(function(x)).backward()
    assert x.grad is None


def test_compiled_autograd_follows_an_eager_forward_pass():
    x, weight = (integers(*shape, dtype=torch.float32) for shape in ((1, 2, 4, 4), (2, 2, 3, 3)))
    loss = ascend_ops.fused_conv2d_maxpool(x, weight, activation="relu").sum()
    expected = torch.autograd.grad(loss, (x, weight), retain_graph=True)
    with torch._dynamo.config.patch(compiled_autograd=True):
        torch.compile(lambda: loss.backward(), backend="eager")()
    assert_close((x.grad, weight.grad), expected)


@pytest.mark.parametrize(
    ("view", "calls"),
    [
        (((4, 2, 3), (1, 12, 4), 0), 1),
        (((2, 3, 4), (12, -4, -1), 11), 1),
        (((3, 1, 4), (-1, 9, 3), 7), 1),  # a run inside x
        (((3, 24), (0, 1), 0), 2),
        (((2, 3, 12, 2), (0, 0, -1, 0), 11), 3),
        (((2, 3, 12), (12, 0, 1), 0), 1),  # torch sums the middle
        (((3, 4), (2, 1), 0), 0),  # windows that overlap
        (((3, 4), (8, 1), 0), 0),  # gaps
    ],
    ids=str,
)
def test_as_strideds_gradient_is_a_copy_where_it_can_be(view, calls):
    assert len(launched(lambda x: ascend_ops.as_strided(x, *view), integers(2, 3, 4))) == calls


@pytest.mark.parametrize(
    ("shape", "alpha", "calls"),
    [
        ((2, 3, 4), 1, 0),
        ((2, 3, 4), -0.3, 0),
        ((2, 3, 4), -0.75, 1),
        ((4,), 2, 2),
        ((3, 1), 1, 2),
        ((), 1, 2),
        ((2, 1, 4), 1, 0),
    ],
    ids=str,
)
def test_vector_adds_gradients(shape, alpha, calls):
    add = functools.partial(ascend_ops.vector_add, alpha=alpha)
    assert len(launched(add, integers(2, 3, 4), integers(*shape))) == calls


@pytest.mark.parametrize("shape", [(1, 4), (4,)], ids=str)
def test_the_gradients_of_a_sum_accumulate_apart(shape, place):
    a, b = (torch.zeros(each, device=place, requires_grad=True) for each in ((1, 4), shape))
    for _ in range(2):
        (ascend_ops.vector_add(a, b) * 3).sum().backward()
    assert a.grad.cpu().flatten().tolist() == b.grad.cpu().flatten().tolist() == [6] * 4

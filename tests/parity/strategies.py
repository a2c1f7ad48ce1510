"""Random calls within the stated limits."""

import torch
from hypothesis import strategies as st

from ascend_ops._ops.conv_aten import ACTIVATIONS
from ascend_ops._testing.cases import add_cases, training_cases, transpose_cases
from ascend_ops._testing.cases.as_strided_cases import tight_call
from ascend_ops._testing.cases.conv_cases import conv_call
from ascend_ops._testing.cases.data import FLOATS, VIEWS, Call, as_view, random_bits
from ascend_ops._testing.cases.matmul_cases import TRANSPOSES, matmul_call

views = st.just("contiguous") | st.sampled_from((*VIEWS, "channels_last"))


def _pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@st.composite
def _shapes(draw, min_rank, max_rank=5):
    """Each dimension is as large as the ones drawn before leave room for."""
    shape, room = [], 40_000
    for _ in range(draw(st.integers(min_rank, max_rank))):
        shape.append(draw(st.integers(1, min(room, 9)) | st.integers(1, min(room, 700))))
        room //= shape[-1]
    return tuple(draw(st.permutations(shape)))


@st.composite
def add_calls(draw):
    torch.manual_seed(draw(st.integers(0, 2**16)))
    shape, dtype = draw(_shapes(0)), draw(st.sampled_from(add_cases.DTYPES))
    operands = []
    for each_dtype in (dtype, draw(st.just(dtype) | st.sampled_from(add_cases.DTYPES))):
        own = shape
        if draw(st.booleans()):
            kept = shape[draw(st.integers(0, len(shape))) :]
            own = tuple(draw(st.sampled_from((size, 1))) for size in kept)
        values = (torch.randn(own) * 100).to(each_dtype)
        operands.append(as_view(values, draw(views)))
    return Call("vector_add", *operands, alpha=draw(st.sampled_from((1, 1, -1, 5))))


@st.composite
def transpose_calls(draw):
    torch.manual_seed(draw(st.integers(0, 2**16)))
    shape, dtype = draw(_shapes(2)), draw(st.sampled_from(transpose_cases.ONE_OF_EACH_WIDTH))
    dims = draw(st.permutations(range(len(shape))))
    x = as_view(random_bits(shape, dtype), draw(views))
    return Call("transpose", x, dims[0], dims[1] - len(shape))


@st.composite
def as_strided_calls(draw):
    torch.manual_seed(draw(st.integers(0, 2**16)))
    size, dtype = draw(_shapes(1, 8)), draw(st.sampled_from(transpose_cases.ONE_OF_EACH_WIDTH))
    steps = st.sampled_from((1, -1, 0)) | st.integers(-20, 20) | st.integers(-1000, 1000)
    stride = tuple(draw(steps) for _ in size)
    return tight_call(size, stride, dtype, margin=draw(st.integers(0, 3)))


@st.composite
def _convolutions(draw, op):
    torch.manual_seed(draw(st.integers(0, 2**16)))
    size = draw(st.sampled_from(((3, 3), (1, 1))) | _pairs(1, 5) | _pairs(1, 15))
    stride = draw(st.just((1, 1)) | _pairs(1, 3) | _pairs(1, 8))
    dilation = draw(st.sampled_from(((1, 1),) * 6 + ((2, 2), (1, 3), (8, 2))))
    padding = draw(_pairs(0, 3))
    layouts = views | st.sampled_from(("channels_last", "channel_slice"))
    if op == "conv2d":
        pool, own = (1, 1), {"residual": draw(st.none() | layouts)}
    else:
        pool = draw(st.just((2, 2)) | _pairs(1, 3) | _pairs(1, 8))
        own = {
            "pool": pool,
            "pool_stride": draw(st.none() | _pairs(1, 4)),
            "pool_padding": tuple(draw(st.integers(0, window // 2)) for window in pool),
            "ceil_mode": draw(st.booleans()),
        }
    image = []
    for axis in (0, 1):
        outputs = pool[axis] + draw(st.integers(0, 20))
        spanned = (outputs - 1) * stride[axis] + dilation[axis] * (size[axis] - 1) + 1
        image.append(max(1, spanned - 2 * padding[axis] + draw(st.integers(0, stride[axis] - 1))))
    groups = draw(st.sampled_from((1, 1, 1, 2, 5)))
    most_channels = 80 // groups if size[0] * size[1] <= 9 and max(stride) <= 2 else 9
    channels, filters = (groups * count for count in draw(_pairs(1, most_channels)))
    if draw(st.integers(0, 5)) == 5:
        groups = filters = channels
    return conv_call(
        (*draw(st.sampled_from(((1,), (2,), (3,), ()))), channels, *image),
        filters,
        size,
        draw(st.sampled_from(FLOATS)),
        bias=draw(st.booleans()),
        views=draw(st.tuples(layouts, views, views)),
        op=op,
        stride=stride,
        padding=padding,
        dilation=dilation,
        groups=groups,
        activation=draw(st.sampled_from((None, *ACTIVATIONS))),
        negative_slope=draw(st.sampled_from((0.01, 0.2, -1.0))),
        fast_math=draw(st.sampled_from((False, False, False, True))),
        **own,
    )


def conv_calls():
    return _convolutions("fused_conv2d_maxpool")


def conv2d_calls():
    return _convolutions("conv2d")


def choices_calls():
    return (conv_calls() | conv2d_calls()).map(training_cases.with_choices)


@st.composite
def backward_calls(draw):
    forward = draw(conv_calls() | conv2d_calls())
    unwanted = draw(st.sets(st.sampled_from(("x", "weight", "bias")), max_size=2))
    wanted = {f"wants_{name}": False for name in sorted(unwanted)}
    return training_cases.backward(forward, view=draw(views), **wanted)


@st.composite
def matmul_calls(draw):
    torch.manual_seed(draw(st.integers(0, 2**16)))
    batches = draw(st.sampled_from((((), ()),) * 4 + (((3,), ()), ((2, 1), (2,)), ((), (2,)))))
    shape, room = [], 8_000_000
    for _ in range(3):
        shape.append(draw(st.integers(1, min(room, 40)) | st.integers(1, min(room, 900))))
        room //= shape[-1]
    return matmul_call(
        draw(st.permutations(shape)),
        draw(st.sampled_from(FLOATS)),
        draw(st.sampled_from(TRANSPOSES)),
        bias=draw(st.sampled_from((False, True, torch.float32))),
        batches=batches,
        views=draw(st.tuples(views, views, views)),
        activation=draw(st.sampled_from((None, "relu"))),
        out_dtype=draw(st.sampled_from((None, None, *FLOATS))),
    )


# Each function above whose name ends in _calls, by the rest of its name.
CALLS = {
    name.removesuffix("_calls"): strategy()
    for name, strategy in list(globals().items())
    if name.endswith("_calls")
}

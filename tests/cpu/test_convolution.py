"""What only the CPU's convolution has: its methods, their fallbacks and its ways to split work."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ascend_ops._testing.cases.conv_cases import conv_call
from ascend_ops._testing.cases.data import FLOATS
from ascend_ops._testing.cases.judge import as_bytes, check

from .plans import plan_of

POOL_3 = {"pool": 3, "pool_stride": 2}
PADDED_3 = {"pool_padding": 1, **POOL_3}
SLIDING_4 = {"pool": 4, "pool_stride": 1, "pool_padding": 2}

# Name: every instruction set's method for whole numbers, x, filters, filter size, options.
SHAPES = {
    "3x3": ("winograd2", (2, 67, 21, 27), 70, 3, {"padding": 1}),
    "3x3-overlapping-pool": ("winograd2", (1, 48, 45, 47), 40, 3, PADDED_3),
    "3x3-ceil": ("winograd2", (2, 32, 19, 21), 32, 3, {"ceil_mode": True}),
    "3x3-small-images": ("winograd2", (37, 40, 4, 4), 64, 3, {"padding": 1, "pool": 1}),
    "3x3-many-slabs": ("winograd2", (1, 270, 14, 14), 130, 3, {"padding": 1}),
    "3x3-dilated": ("winograd2", (1, 48, 36, 41), 48, 3, {"dilation": (2, 3), "padding": 2}),
    "3x3-grouped": ("winograd2", (1, 96, 20, 20), 144, 3, {"groups": 3}),
    "5x5": ("winograd2", (1, 32, 27, 27), 64, 5, {"padding": 2, **POOL_3}),
    "4x7": ("winograd2", (1, 32, 24, 30), 64, (4, 7), {"padding": "same"}),
    "5x5-strided": ("winograd2", (1, 48, 45, 45), 128, 5, {"stride": 2}),
    "fast": ("winograd2", (2, 48, 34, 38), 64, 3, {"fast_math": True}),
    "fast-5x5": ("winograd2", (1, 32, 36, 36), 64, 5, {"fast_math": True, "pool": 1}),
    "stem": ("direct", (2, 2, 61, 75), 40, 7, {"stride": 2, **PADDED_3}),
    "1x1": ("direct", (3, 200, 15, 17), 70, 1, {}),
    "sparse-taps": ("direct", (1, 5, 90, 200), 20, 2, {"stride": (5, 9), "dilation": (30, 70)}),
    "long-filter": ("direct", (1, 2, 30, 40), 48, (21, 23), {}),
    "one-channel": ("planar", (3, 1, 36, 40), 5, 5, {}),
    "few-filters": ("planar", (1, 30, 37, 150), 3, 3, {"padding": 1, "pool": 1}),
    "few-filters-strided": (
        "planar",
        (2, 3, 75, 201),
        2,
        (4, 7),
        {"stride": 2, "padding": 3, **PADDED_3},
    ),
    "few-filters-dilated": (
        "planar",
        (2, 2, 45, 131),
        1,
        3,
        {"stride": (2, 1), "dilation": 3, **SLIDING_4},
    ),
    "few-filters-grouped": ("planar", (2, 24, 23, 99), 6, 3, {"groups": 3, "ceil_mode": True}),
    "unpooled-planes": ("planar", (2, 3, 19, 53), 5, 3, {"padding": 1, "pool": 1}),
    "1x1-planes": ("planar", (2, 20, 29, 31), 2, 1, {"pool": 1}),
    **{
        f"depthwise-planes-{size}-{stride}-{pool}": (
            "planar",
            (2, 3, 47, 75),
            3,
            size,
            {"groups": 3, "padding": size // 2, "stride": stride, "pool": pool},
        )
        for size, stride, pool in ((3, 1, 1), (3, 2, 2), (5, 1, 2), (5, 2, 1))
    },
    "depthwise": ("depthwise", (9, 37, 11, 8), 37, 3, {"groups": 37, "padding": 1}),
    "narrow-groups": ("depthwise", (2, 36, 23, 29), 12, 5, {"groups": 12}),
    "whole-image-pool": ("direct", (2, 1, 75, 130), 5, 3, {"pool": (70, 128)}),
    "wide-pool": ("winograd2", (1, 32, 70, 140), 32, 3, {"pool": 66, "pool_padding": 3}),
}


def build(name, dtype=torch.float32, **more):
    _, *sizes, options = SHAPES[name]
    return conv_call(*sizes, dtype, **options, **more)


def same_bits(a, b):
    a, b = (x.masked_fill(x.isnan(), math.nan) if x.is_floating_point() else x for x in (a, b))
    return torch.equal(as_bytes(a), as_bytes(b))


@pytest.mark.parametrize("name", SHAPES)
def test_each_method_is_exact_on_small_integers(name, cpu):
    call = build(name, exact=True)
    assert plan_of(call, cpu)["method"] == SHAPES[name][0]
    check(call, cpu, exact=True)


@pytest.mark.parametrize(
    ("shape", "fast_math", "method"),
    [((2, 64, 35, 38), False, "winograd4"), ((2, 64, 58, 59), True, "winograd6")],
)
@pytest.mark.parametrize("size", [3, (5, 4)])
@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
def test_other_numbers_take_large_tiles(shape, fast_math, method, size, layout, cpu):
    views = (layout, "contiguous", "contiguous")
    call = conv_call(shape, 80, size, torch.float32, padding=1, fast_math=fast_math, views=views)
    assert plan_of(call, cpu)["method"] == method
    check(call, cpu)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
def test_few_pixels_take_dot_products(dtype, layout, cpu):
    views = (layout, "contiguous", "contiguous")
    options = {"op": "conv2d", "stride": 2, "padding": (1, 0), "groups": 2, "views": views}
    call = conv_call((2, 2 * 1100, 1, 2), 2 * 35, 1, dtype, exact=True, **options)
    assert plan_of(call, cpu)["method"] == "dots"
    check(call, cpu, exact=True)


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("finite", [True, False])
def test_neither_threads_nor_layout_change_a_bit(name, finite, cpu):
    call = build(name, activation="leaky_relu")
    x = call.args[0]
    if not finite:
        x[0, -1, 2, 3], x[-1, 0, -1, -2] = math.inf, math.nan
    torch.set_num_threads(1)
    expected = check(call, cpu)
    channels_last = call.map_tensors(
        lambda t: t.contiguous(memory_format=torch.channels_last) if t.dim() == 4 else t
    )
    # With few filters, only a channels_last input is worth Winograd's transforms.
    if name == "few-filters":
        check(channels_last, cpu)
    else:
        assert same_bits(cpu.run(channels_last), expected)
    for threads in (2, 7):
        torch.set_num_threads(threads)
        assert same_bits(cpu.run(call), expected), plan_of(call, cpu)


@pytest.mark.parametrize("name", ["3x3", "5x5", "fast"])
@pytest.mark.parametrize("value", [math.inf, -math.inf, math.nan])
def test_winograd_with_a_weight_that_is_not_finite(name, value, cpu):
    call = build(name)
    call.args[1][5, 7, 1, 2] = value
    check(call, cpu)


@pytest.mark.parametrize("name", ["3x3", "fast"])
def test_winograd_with_inputs_whose_transform_overflows(name, cpu):
    call = build(name)
    x, weight, _ = call.args
    x[:, 3, 4:9] = 3e38
    weight *= 1e-3
    assert check(call, cpu).isfinite().all()


@pytest.mark.parametrize("name", SHAPES)
def test_scratch_does_not_grow_with_the_batch_or_the_image(name, cpu):
    torch.set_num_threads(2)
    call = build(name)
    x, weight, _ = call.args
    for size in ((2000, *x.shape[2:]), (1, 1500, 1500)):
        large = x[:1, :, :1, :1].expand(size[0], -1, *size[1:])
        plan = plan_of(call.map_tensors(lambda t, large=large: large if t is x else t), cpu)
        assert plan["scratch_bytes"] < 5 * weight.nbytes + 2 * (12 << 20), plan


def pairs(*values):
    return st.tuples(st.sampled_from(values), st.sampled_from(values))


@given(data=st.data())
def test_random_shapes_that_are_large_enough_to_split(data, cpu):
    draw = data.draw
    groups = draw(st.sampled_from([1, 1, 2, 11]))
    most = draw(st.sampled_from([70 // groups, 3]))
    channels, filters = (groups * draw(st.integers(1, most)) for _ in range(2))
    size, dilation, pool = draw(pairs(3, 1, 2, 5)), draw(pairs(1, 1, 2)), draw(pairs(2, 1, 3))
    stride = draw(pairs(1, 1, 2))
    least = [
        d * (k - 1) + 1 + s * p for k, d, s, p in zip(size, dilation, stride, pool, strict=True)
    ]
    call = conv_call(
        (
            draw(st.integers(1, 3)),
            channels,
            *(n + draw(st.integers(0, 30 if most > 3 else 90)) for n in least),
        ),
        filters,
        size,
        draw(st.sampled_from([torch.float32, torch.float16, torch.bfloat16])),
        exact=True,
        stride=stride,
        padding=draw(pairs(0, 1, 4)),
        dilation=dilation,
        groups=groups,
        pool=pool,
        pool_stride=draw(pairs(2, 1, 3)),
        pool_padding=tuple(draw(st.integers(0, p // 2)) for p in pool),
        ceil_mode=draw(st.booleans()),
    )
    torch.set_num_threads(draw(st.sampled_from([1, 2, 5])))
    check(call, cpu, exact=True)

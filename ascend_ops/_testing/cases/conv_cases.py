"""The cases of fused_conv2d_maxpool. Shapes of x are (N, C, H, W)."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import oracle
from . import hostile
from .data import FLOATS, VIEWS, Call, Case, Shape, as_view, label, normal, small_integers

HALF_AND_FLOAT = (torch.float16, torch.float32)


def conv_call(
    shape: Shape,
    filters: int,
    size: Any,
    dtype: torch.dtype,
    *,
    bias: bool = True,
    exact: bool = False,
    views: Sequence[str] = ("contiguous",) * 3,
    op: str = "fused_conv2d_maxpool",
    residual: str | None = None,
    **options: Any,
) -> Call:
    """A call with outputs of about unit size, so that a dropped bias shows.

    `residual` is a kind of view, like each of `views`.
    """
    size = size if isinstance(size, tuple) else (size, size)
    weight_shape = (filters, shape[-3] // options.get("groups", 1), *size)
    if exact:
        tensors = [small_integers(each, dtype) for each in (shape, weight_shape, (filters,))]
    else:
        weight = normal(weight_shape, dtype, math.prod(weight_shape[1:]) ** -0.5)
        tensors = [normal(shape, dtype), weight, normal((filters,), dtype)]
    tensors = [as_view(tensor, kind) for tensor, kind in zip(tensors, views, strict=True)]
    if residual:
        result = oracle.unfused_conv2d(*(each.to("meta") for each in tensors), **options)
        values = (small_integers if exact else normal)(result.shape, dtype)
        options["residual"] = as_view(values, residual)
    return Call(op, *tensors[: 3 if bias else 2], **options)


def cases(
    name: str,
    *args: Any,
    dtypes: Sequence[torch.dtype] = HALF_AND_FLOAT,
    edit: Callable[..., None] | None = None,
    long: bool = False,
    **options: Any,
) -> list[Case]:
    def make(dtype: torch.dtype) -> Call:
        call = conv_call(*args, dtype, **options)
        if edit:
            edit(*call.tensors)
        return call

    exact = options.get("exact", False)
    prefix = options.get("op", "conv")
    return [Case(label(prefix, name, d), partial(make, d), exact, long) for d in dtypes]


RELU = {"activation": "relu"}
SAME_RELU = {"padding": 1, **RELU}
POOL_3 = {"pool": 3, "pool_stride": 2}
STEM = {"stride": 2, "padding": 3, **POOL_3}
YOLO = {"padding": 1, "activation": "leaky_relu", "negative_slope": 0.1}

# Name, the real input, the (N, H, W) of a quick run, filters, filter size and options.
NETWORKS: list[tuple[str, Shape, Shape, int, int, dict[str, Any]]] = [
    ("headline", (1, 256, 224, 224), (1, 10, 36), 256, 3, {}),
    ("headline-unpooled", (1, 256, 224, 224), (1, 7, 21), 256, 3, {"pool": 1}),
    ("small", (4, 128, 32, 16), (2, 16, 16), 128, 3, {}),
    ("mid", (8, 64, 56, 56), (2, 9, 56), 128, 3, {"padding": 1, "pool": 1}),
    ("vgg-1", (1, 64, 224, 224), (1, 8, 224), 64, 3, SAME_RELU),
    ("vgg-3", (8, 256, 56, 56), (1, 4, 56), 256, 3, SAME_RELU),
    ("vgg-5", (8, 512, 14, 14), (1, 6, 14), 512, 3, SAME_RELU),
    ("resnet-stem", (8, 3, 224, 224), (2, 30, 224), 64, 7, {**STEM, "pool_padding": 1, **RELU}),
    ("alexnet-1", (8, 3, 224, 224), (1, 51, 224), 64, 11, {**STEM, "stride": 4, "padding": 2}),
    ("alexnet-2", (8, 64, 27, 27), (1, 11, 27), 192, 5, {"padding": 2, **POOL_3, **RELU}),
    ("alexnet-5", (8, 256, 13, 13), (1, 13, 13), 256, 3, {**SAME_RELU, **POOL_3}),
    ("lenet-1", (256, 1, 32, 32), (53, 32, 32), 6, 5, RELU),
    ("lenet-2", (256, 6, 14, 14), (53, 14, 14), 16, 5, RELU),
    ("googlenet-1", (2, 3, 224, 224), (1, 48, 64), 64, 7, {**STEM, "ceil_mode": True, **RELU}),
    (
        "googlenet-2",
        (2, 64, 56, 56),
        (1, 8, 56),
        192,
        3,
        {**POOL_3, "ceil_mode": True, **SAME_RELU},
    ),
    (
        "squeezenet-7",
        (2, 3, 224, 224),
        (1, 38, 74),
        96,
        7,
        {**STEM, "padding": 0, "ceil_mode": True},
    ),
    (
        "squeezenet-3",
        (2, 3, 224, 224),
        (1, 38, 74),
        64,
        3,
        {**STEM, "padding": 0, "ceil_mode": True},
    ),
    ("yolo-1", (1, 3, 416, 416), (1, 40, 416), 16, 3, YOLO),
    ("yolo-5", (1, 128, 26, 26), (1, 10, 26), 256, 3, YOLO),
    ("crnn-1", (8, 1, 32, 100), (2, 32, 100), 64, 3, SAME_RELU),
    (
        "crnn-4",
        (8, 256, 8, 25),
        (1, 8, 25),
        256,
        3,
        {**SAME_RELU, "pool_stride": (2, 1), "pool_padding": (0, 1)},
    ),
]


def _networks() -> Iterator[Case]:
    for name, shape, (images, rows, columns), *filters, options in NETWORKS:
        quick = (images, shape[1], rows, columns)
        yield from cases(name, quick, *filters, dtypes=FLOATS, **options)
        yield from cases(f"{name}-full", shape, *filters, dtypes=FLOATS, long=True, **options)


def _exact() -> Iterator[Case]:
    """Small integers: one misplaced product changes the result."""
    yield from cases("exact-1x1", (1, 16, 4, 4), 16, 1, exact=True, bias=False, pool=1)
    yield from cases("exact-unpooled", (1, 16, 8, 8), 16, 3, exact=True, pool=1)
    yield from cases("exact-pooled", (1, 16, 10, 10), 16, 3, exact=True)
    yield from cases("exact-ragged", (3, 19, 13, 23), 35, 3, exact=True, **SAME_RELU)
    yield from cases("exact-stem", (2, 3, 21, 25), 7, 7, exact=True, pool_padding=1, **STEM)


def _shapes() -> Iterator[Case]:
    yield from cases("one-element", (1, 1, 1, 1), 1, 1, pool=1)
    yield from cases("one-window", (2, 5, 4, 4), 3, 3)
    yield from cases("unbatched", (5, 11, 12), 7, 3)
    yield from cases("no-bias", (2, 5, 11, 12), 7, 3, bias=False)
    yield from cases("batch-0", (0, 5, 11, 12), 7, 3)
    yield from cases("width-126", (1, 8, 6, 128), 8, 3, pool=1)
    yield from cases("width-63", (1, 8, 6, 128), 8, 3)
    yield from cases("width-1", (2, 4, 300, 1), 5, (3, 1), pool=(2, 1))
    yield from cases("width-70001", (1, 1, 3, 70_001), 2, 2)
    yield from cases("height-70001", (1, 1, 70_001, 3), 2, 2)
    yield from cases("plane-over-65535", (1, 3, 260, 259), 4, 3)
    yield from cases("batch-700", (700, 2, 4, 5), 3, 3)
    yield from cases("channels-4100", (1, 4100, 4, 5), 5, 3)
    yield from cases("filters-4100", (1, 3, 4, 5), 4100, 3)
    for channels, filters in ((7, 9), (15, 17), (17, 15), (33, 129), (130, 257)):
        yield from cases(f"channels-{channels}-to-{filters}", (2, channels, 7, 9), filters, 3)


def _convolutions() -> Iterator[Case]:
    shape = (2, 6, 19, 22)
    for size in (1, 2, (1, 7), (5, 2)):
        yield from cases(label("filter", size), shape, 10, size)
    for name, values in {
        "stride": (2, (1, 3), (5, 2)),
        "padding": ((0, 2), 5, "valid"),
        "dilation": (2, (3, 1)),
    }.items():
        for value in values:
            yield from cases(label(name, value), shape, 10, 3, **{name: value})
    yield from cases("same", shape, 10, 3, padding="same", dilation=(2, 1))
    yield from cases("same-even-filter", shape, 10, (2, 4), padding="same")
    yield from cases("stride-over-filter", shape, 10, 1, stride=3, padding=1)
    yield from cases("filter-over-image", (2, 6, 2, 3), 10, 7, padding=3)
    yield from cases("padding-300", (1, 2, 3, 4), 3, 3, padding=(1, 300))
    for channels, filters, groups in (
        (6, 10, 2),
        (64, 96, 2),
        (35, 35, 35),
        (8, 24, 8),
        (96, 96, 32),
    ):
        name = f"groups-{groups}-of-{channels}-to-{filters}"
        yield from cases(name, (2, channels, 9, 10), filters, 3, groups=groups, padding=1)


def _depthwise() -> Iterator[Case]:
    def each(name: str, shape: Shape, size: Any, **options: Any) -> list[Case]:
        return cases(f"depthwise-{name}", shape, shape[1], size, groups=shape[1], **options)

    def one_bad_channel(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        x[0, 1, 3, 3], x[0, 9, 0, -1], weight[4, 0, 0, 0] = math.nan, math.inf, -math.inf

    yield from each("exact", (2, 19, 13, 23), 3, exact=True, padding=1, pool=1)
    yield from each("mobilenet", (1, 32, 20, 112), 3, dtypes=FLOATS, pool=1, **SAME_RELU)
    yield from each("stride-2", (2, 24, 29, 30), 3, stride=2, padding=1, dtypes=FLOATS)
    yield from each("many-images", (60, 9, 7, 7), 7, padding=3, pool=1, bias=False)
    yield from each("dilated", (1, 8, 30, 41), (3, 5), dilation=(4, 2), stride=(1, 3), **POOL_3)
    yield from each("stride-20", (1, 4, 5, 90), 3, stride=(1, 20))
    yield from each("wide", (1, 2, 4, 2500), 3)
    yield from each("inf", (1, 12, 8, 9), 3, edit=one_bad_channel, padding=1, pool=1)


def _few_channels() -> Iterator[Case]:
    yield from cases("few-wide", (1, 3, 9, 2100), 8, (7, 2), padding=(3, 0), stride=(2, 1))
    yield from cases("few-far-rows", (1, 3, 70, 300), 8, (8, 1), dilation=(9, 1), exact=True)
    yield from cases("few-all-padding", (2, 2, 3, 140), 5, 3, padding=(40, 1), stride=(3, 1))
    yield from cases("few-tall-filter", (1, 2, 50, 9), 5, (40, 1), exact=True)


def _pools() -> Iterator[Case]:
    shape = (2, 5, 17, 20)
    for pool, stride, padding in [
        (3, 3, 0),
        (3, 1, 1),
        (2, 1, 0),
        (2, 3, 1),
        (1, 2, 0),
        ((1, 4), (1, 4), 0),
        ((5, 2), (3, 1), (2, 1)),
    ]:
        for ceil_mode in (False, True):
            name = label("pool", pool, stride, padding, "ceil" if ceil_mode else "floor")
            options = {"pool_stride": stride, "pool_padding": padding, "ceil_mode": ceil_mode}
            yield from cases(name, shape, 6, 3, pool=pool, **options)
    yield from cases("ceil-window-outside", (1, 2, 5, 5), 2, 1, pool_padding=1, ceil_mode=True)
    yield from cases("ceil-window-over-image", (1, 2, 2, 2), 2, 1, pool=3, ceil_mode=True)
    yield from cases("pool-whole-image", (3, 4, 9, 9), 5, 3, pool=7)
    for slope in (0.0, -0.5, 3.0):
        options = {"activation": "leaky_relu", "negative_slope": slope}
        yield from cases(f"slope-{slope}", shape, 6, 3, **options)
        yield from cases(f"slope-{slope}-padded", shape, 6, 3, pool_padding=1, **POOL_3, **options)


def _limits() -> Iterator[Case]:
    yield from cases("filter-15", (1, 20, 21, 40), 18, 15, padding=7)
    yield from cases("stride-8", (1, 5, 50, 300), 6, 3, stride=8)
    yield from cases("dilation-8", (1, 5, 25, 40), 6, 3, dilation=8, padding=8)
    yield from cases("pool-8", (1, 5, 35, 130), 20, 3, pool=8)
    yield from cases(
        "pool-8-overlapping", (1, 5, 20, 70), 6, 3, pool=8, pool_stride=1, pool_padding=4
    )
    yield from cases("all-limits", (1, 3, 180, 250), 4, 15, stride=8, dilation=8, pool=8)


def _views() -> Iterator[Case]:
    for kind in (*VIEWS, "channels_last"):
        yield from cases(f"all-{kind}", (3, 6, 11, 13), 10, 3, views=(kind,) * 3, padding=1)
    plain = "contiguous"
    yield from cases(
        "x-channels_last", (2, 40, 9, 12), 24, 3, views=("channels_last", plain, plain)
    )
    yield from cases(
        "weight-channels_last", (2, 1, 9, 12), 6, 5, views=(plain, "channels_last", plain)
    )
    yield from cases("unbatched-reversed", (6, 11, 13), 10, 3, views=("reversed",) * 3)
    yield from cases("groups-sliced", (2, 6, 9, 9), 9, 3, views=("sliced",) * 3, groups=3)

    def slices() -> Call:
        x, weight, bias = conv_call((3, 5, 9, 9), 8, 3, torch.float16).args
        return Call("fused_conv2d_maxpool", x[1:], weight[4:8], bias[::2])

    yield Case("conv-leading-slices", slices)


def _special_values() -> Iterator[Case]:
    def nan_in_each_place(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        for place, (row, column) in enumerate(itertools.product((2, 3), repeat=2)):
            x[place, 0, row, column] = math.nan

    def all_minus_inf(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        x.fill_(-math.inf)
        weight.abs_().add_(0.5)

    def scattered(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        x[0, 1, 0, 0], x[0, 2, 6, 7], x[0, 0, 7, 7] = math.inf, -math.inf, math.inf
        x[1, -1, -1, -1], x[1, 0, 4, 0] = math.nan, math.inf

    def in_parameters(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        weight[0, 0, 0, 0], weight[1, -1, 1, 1] = math.inf, math.nan
        bias[2], bias[3], bias[4] = math.inf, -math.inf, math.nan

    def opposed(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        # A bias added after the pool would miss this NaN.
        x[0, 0, 1, 1], bias[0] = -math.inf, math.inf
        weight.fill_(1)

    def in_unread_pixels(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        x[..., -1, :], x[..., -1] = math.nan, math.inf

    def negative(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        bias.fill_(-100)

    def overflowing(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        x.fill_(200)
        weight[0], weight[1] = 200, -200

    def cancelling(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        # Partial sums pass float16's largest value, so they must be kept in float32.
        x.fill_(250)
        weight[:, :16], weight[:, 16:] = 4, -4

    def subnormal(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        x.mul_(1000)
        weight.mul_(1e-5)
        bias.zero_()

    def unequal_images(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        x[0] *= 1000
        weight[0] *= 10

    for activation in (None, "relu", "leaky_relu"):
        options = {"activation": activation, "dtypes": FLOATS}
        yield from cases(f"nan-{activation}", (4, 2, 6, 6), 3, 1, edit=nan_in_each_place, **options)
        yield from cases(
            f"minus-inf-{activation}", (1, 3, 8, 8), 4, 3, edit=all_minus_inf, **options
        )
        yield from cases(
            f"inf-{activation}", (2, 5, 12, 13), 6, 3, edit=scattered, padding=1, **options
        )
    wide = (2, 64, 16, 18)
    yield from cases("inf-wide", wide, 64, 3, edit=scattered, padding=1, dtypes=FLOATS)
    yield from cases("inf-fast_math", wide, 64, 3, edit=scattered, padding=1, fast_math=True)
    yield from cases("inf-groups", (2, 6, 12, 13), 6, 3, edit=scattered, groups=3)
    yield from cases("inf-stem", (2, 3, 24, 24), 8, 7, edit=scattered, pool_padding=1, **STEM)
    yield from cases("inf-dilated", (2, 3, 12, 13), 6, 3, edit=scattered, dilation=2)
    yield from cases("inf-parameters", (2, 5, 8, 9), 6, 3, edit=in_parameters)
    yield from cases("inf-bias-meets-inf", (1, 1, 4, 4), 2, 1, edit=opposed, dtypes=FLOATS)
    yield from cases("inf-parameters-wide", wide, 64, 3, edit=in_parameters)
    yield from cases(
        "inf-slope-0",
        (2, 5, 12, 13),
        6,
        3,
        edit=scattered,
        activation="leaky_relu",
        negative_slope=0.0,
    )
    yield from cases("nan-unread", (2, 5, 10, 10), 6, 3, edit=in_unread_pixels, stride=2)
    yield from cases("nan-unpooled-edge", (2, 64, 11, 11), 64, 3, edit=in_unread_pixels)
    yield from cases(
        "negative-padded",
        (1, 3, 9, 9),
        4,
        3,
        edit=negative,
        pool_padding=1,
        dtypes=FLOATS,
        **POOL_3,
    )
    yield from cases("overflow", (1, 3, 6, 6), 4, 3, edit=overflowing)
    yield from cases("cancelling", (1, 32, 6, 6), 4, 3, edit=cancelling)
    yield from cases("subnormal", (1, 3, 12, 12), 8, 3, edit=subnormal)
    yield from cases("unequal-images", wide, 64, 3, edit=unequal_images)
    yield from cases(
        "fast_math", (2, 64, 19, 22), 72, 3, fast_math=True, dtypes=FLOATS, **SAME_RELU
    )
    yield from cases("fast_math-stem", (1, 3, 32, 32), 16, 7, fast_math=True, **STEM)


def _hostile() -> Iterator[Case]:
    """Wide enough for Winograd's tiles, and with no bias to widen the bound."""
    for edit in hostile.EDITS:
        name, options = f"hostile-{edit.__name__}", {"edit": edit, "bias": False}
        yield from cases(name, (2, 32, 14, 14), 32, 3, dtypes=FLOATS, pool=1, **options)
        options["dtypes"] = [torch.float32]
        yield from cases(f"{name}-strided", (1, 32, 24, 24), 64, 5, stride=2, pool=1, **options)
        if "subnormal" not in name:  # HF32 has no digits left for these
            yield from cases(f"{name}-fast", (1, 32, 25, 25), 32, 3, fast_math=True, **options)
    yield from cases("algorithm-direct", (2, 32, 14, 14), 32, 3, algorithm="direct")


CASES = [
    *_exact(),
    *_shapes(),
    *_convolutions(),
    *_depthwise(),
    *_few_channels(),
    *_pools(),
    *_limits(),
    *_views(),
    *_special_values(),
    *_hostile(),
    *_networks(),
]

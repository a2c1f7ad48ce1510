"""The cases of conv2d, and of each activation in both convolutions."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..._ops.conv_aten import ACTIVATIONS
from . import conv_cases
from .conv_cases import POOL_3, RELU, STEM
from .data import FLOATS, VIEWS, Call, Case, Shape, label

HALF, FLOAT = [torch.float16], [torch.float32]
LAST = ("channels_last", "channels_last", "contiguous")
SLICE = ("channel_slice", "contiguous", "contiguous")

_cases = partial(conv_cases.cases, op="conv2d")


def _both_layouts(name: str, *args: Any, **options: Any) -> list[Case]:
    """NCHW in float16 alone, as the cases of fused_conv2d_maxpool cover it."""
    last = options | {"views": LAST, "residual": options.get("residual") and "channels_last"}
    return [*_cases(name, *args, dtypes=HALF, **options), *_cases(f"{name}-last", *args, **last)]


def _shapes() -> Iterator[Case]:
    added = {"residual": "contiguous", "exact": True}
    for channels, filters in ((1, 8), (3, 24), (8, 1), (24, 144), (40, 3), (96, 40), (300, 96)):
        name = f"{channels}-to-{filters}"
        yield from _both_layouts(f"1x1-{name}", (2, channels, 5, 7), filters, 1, **added)
        yield from _cases(f"3x3-{name}", (1, channels, 6, 5), filters, 3, padding=1, views=LAST)
    yield from _both_layouts("1x1-144-to-300", (1, 144, 7, 7), 300, 1, **RELU)
    yield from _both_layouts("1x1-stride-2", (3, 40, 9, 10), 24, 1, stride=2, **added)
    yield from _both_layouts("1x1-padded", (2, 24, 4, 5), 8, 1, padding=(1, 2))
    yield from _both_layouts("1x1-one-pixel", (5, 96, 1, 1), 24, 1, activation="hardsigmoid")
    yield from _both_layouts("1x1-many-pixels", (2, 8, 57, 61), 24, 1, **added, **RELU)
    yield from _both_layouts("small-images", (11, 40, 7, 7), 24, 3, padding=1, **added, **RELU)
    yield from _both_layouts("stride-2", (3, 24, 14, 15), 40, 3, stride=2, padding=1, exact=True)
    yield from _both_layouts("patches", (2, 3, 16, 20), 96, 4, stride=4, exact=True)
    yield from _both_layouts("uneven-padding", (2, 24, 6, 7), 8, (2, 4), padding="same", **added)
    yield from _both_layouts("padding-over-filter", (2, 24, 4, 5), 8, 3, padding=(3, 5), **added)
    yield from _both_layouts("dilated", (2, 24, 9, 8), 8, 3, dilation=(2, 3), padding=3, **added)
    yield from _both_layouts("1x7", (2, 40, 5, 9), 24, (1, 7), padding=(0, 3), exact=True)
    yield from _cases("unbatched", (8, 6, 7), 3, 3, **added)
    yield from _cases("unbatched-last", (8, 6, 7), 3, 3, views=LAST, **added)
    yield from _cases("batch-0", (0, 8, 6, 7), 3, 3, dtypes=HALF, residual="contiguous")
    yield from _cases("no-bias", (2, 8, 6, 7), 24, 3, bias=False, dtypes=FLOATS, **added)
    for name, shape in (("batch", (3, 40, 5, 7)), ("unbatched", (24, 9, 1))):
        yield from _cases(f"matmul-{name}", shape, 19, 1, bias=False, dtypes=FLOATS, exact=True)
    for kind in (*VIEWS, "channels_last"):
        relu = {
            "bias": False,
            "activation": "relu",
            "views": (kind, kind, "contiguous"),
            "dtypes": HALF,
        }
        yield from _cases(f"matmul-{kind}", (2, 24, 6, 5), 40, 1, **relu)
    yield from _cases("fast_math", (1, 64, 17, 18), 64, 3, fast_math=True, residual="contiguous")
    yield from _cases("direct", (1, 32, 14, 14), 32, 3, algorithm="direct", dtypes=FLOAT, **added)


def _groups() -> Iterator[Case]:
    added = {"residual": "contiguous", "exact": True}
    for channels, filters, groups in ((24, 40, 2), (96, 96, 12), (96, 144, 3), (8, 24, 8)):
        name, shape = f"groups-{groups}-of-{channels}-to-{filters}", (2, channels, 7, 8)
        yield from _both_layouts(name, shape, filters, 3, groups=groups, padding=1, **added)
    yield from _both_layouts("groups-5x5", (1, 24, 9, 11), 24, 5, groups=3, stride=2, padding=2)
    for channels, size, stride in ((3, 3, 1), (24, 3, 2), (40, 5, 1), (144, 5, 2), (300, 7, 1)):
        name, shape = label("depthwise", channels, (size, size), stride), (2, channels, 7, 9)
        options = {"groups": channels, "stride": stride, "padding": size // 2, **added}
        yield from _both_layouts(name, shape, channels, size, **options)


def _views() -> Iterator[Case]:
    for name, size, groups in (("1x1", 1, 1), ("3x3", 3, 1), ("depthwise", 3, 24)):
        sizes = ((3, 24, 6, 7), 24, size)
        options = {"padding": size // 2, "groups": groups, "exact": True, **RELU}
        yield from _cases(
            f"{name}-slices",
            *sizes,
            views=SLICE,
            residual="channel_slice",
            dtypes=FLOATS,
            **options,
        )
        yield from _cases(f"{name}-mixed", *sizes, views=LAST, residual="contiguous", **options)
    for kind in (*VIEWS, "channels_last"):
        yield from _cases(f"residual-{kind}", (3, 8, 6, 9), 19, 3, residual=kind, dtypes=HALF)


def _sweep(op: str, dtype: torch.dtype, depthwise: bool, **options: Any) -> Call:
    """Each value has an image of its own, so that no larger one widens its bound."""
    info = torch.finfo(dtype)
    finite = [0, info.tiny, 1e-4, 0.75, 1.28, 1.5, 3, 5.5, 6, 9, 13.5, 17, 87.5, 89, 104, 6e4]
    ends = torch.tensor([*finite, info.max, math.inf, math.nan])
    x = torch.cat([ends, -ends, torch.linspace(-7, 7, 26)]).to(dtype).view(-1, 1, 1, 1)
    if depthwise:
        x, options["groups"] = x.view(-1, 8, 1, 1), 8
    filters = torch.ones(8 if depthwise else 2, 1, 1, 1, dtype=dtype)
    return Call(op, x.repeat(1, 1, 2, 2), filters, **options)


def _activations() -> Iterator[Case]:
    def in_the_dip(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        # There the smallest sum of a window has the largest activation.
        bias.fill_(-2.5)

    def not_finite(x: Tensor, weight: Tensor, bias: Tensor) -> None:
        x[0, 0, 2, 2], x[0, 1, 6, 7], x[1, 2, 0, 0] = math.inf, -math.inf, math.nan

    shape: Shape = (2, 8, 9, 10)
    for name in ACTIVATIONS:
        options: dict[str, Any] = {"activation": name, "padding": 1}
        last = options | {"views": LAST, "residual": "channels_last"}
        yield from _cases(name, shape, 24, 3, dtypes=FLOATS, **last)
        yield from _cases(f"{name}-depthwise", shape, 8, 3, groups=8, dtypes=FLOAT, **last)
        for dtype in FLOATS:
            sweep = partial(_sweep, "conv2d", dtype, dtype == torch.bfloat16, activation=name)
            yield Case(label("conv2d", name, "sweep", dtype), sweep)
        if name in ("relu", "leaky_relu"):
            continue
        pooled = partial(conv_cases.cases, dtypes=FLOAT, **options)
        yield from conv_cases.cases(f"{name}-dip", shape, 24, 3, edit=in_the_dip, **options)
        yield from pooled(f"{name}-inf", shape, 6, 3, edit=not_finite, pool_padding=1, **POOL_3)
        yield from pooled(f"{name}-depthwise", shape, 8, 3, groups=8, edit=in_the_dip, views=LAST)
        sweep = partial(_sweep, "fused_conv2d_maxpool", torch.float32, False, activation=name)
        yield Case(label("conv", name, "sweep"), sweep)
    yield from conv_cases.cases("silu-stem", (1, 3, 30, 34), 24, 7, activation="silu", **STEM)


def _special_residuals() -> Iterator[Case]:
    def not_finite(x: Tensor, weight: Tensor, bias: Tensor, residual: Tensor) -> None:
        x[0, 0, 0, 0], residual[0, :, 0, 0], residual[1, 2, 3] = math.inf, -math.inf, math.nan
        residual[1, 0, 0, 0], residual[1, 1, 0, 0] = math.inf, -math.inf

    def cancelling(x: Tensor, weight: Tensor, bias: Tensor, residual: Tensor) -> None:
        # The sums pass float16's largest value, and the residual brings them back.
        x.fill_(1024)
        weight.fill_(1)
        residual.fill_(-60_000)

    for activation in (None, "relu", "silu"):
        options = {"activation": activation, "residual": "contiguous", "edit": not_finite}
        yield from _cases(f"inf-{activation}", (2, 8, 6, 7), 24, 3, **options)
    options = {"residual": "channels_last", "edit": cancelling}
    yield from _cases("rounded-once", (1, 8, 5, 5), 8, 3, dtypes=HALF, views=LAST, **options)


CASES = [*_shapes(), *_groups(), *_views(), *_activations(), *_special_residuals()]

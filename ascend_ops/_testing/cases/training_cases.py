"""The cases of conv2d_with_choices and conv2d_backward, which include every convolution's."""

import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import training_oracle
from ..oracle import CONV_SIZES
from . import conv2d_cases, conv_cases
from .conv_cases import POOL_3, RELU, SAME_RELU, STEM, cases
from .data import FLOATS, Call, Case, as_view, label, normal, small_integers, whole_storage

# One in this many of the convolutions' own cases is quick. The rest run with --long.
_QUICK_SHARE = 24


def with_choices(call: Call) -> Call:
    named = (
        dict(zip(CONV_SIZES, call.args[3:], strict=False)) if call.op == "conv2d" else {"pool": 2}
    )
    return Call("conv2d_with_choices", *call.args[:3], **named | call.kwargs)


def backward(call: Call, exact: bool = False, view: str = "contiguous", **wanted: bool) -> Call:
    """With a random gradient, and the choices that float64 makes."""
    call = with_choices(call)
    result, *kept = training_oracle.conv2d_with_choices(*call.args, **call.kwargs)
    grad = (small_integers if exact else normal)(result.values.shape, result.dtype)
    options: dict[str, Any] = {"wants_residual": call.kwargs.pop("residual", None) is not None}
    options |= {"wants_bias": len(call.args) > 2, **call.kwargs, **wanted}
    tensors = (each.values.to(each.dtype).contiguous() for each in kept)
    return Call("conv2d_backward", as_view(grad, view), *call.args[:2], *tensors, **options)


def _in_sixteenths(make: Callable[[], Call]) -> Call:
    """So that pixels which sum the same terms in another order tie in float32 too."""
    call = make()
    for each in call.tensors:
        whole_storage(each).mul_(16).round_().div_(16)
    return call


def _pair(case: Case) -> Iterator[Case]:
    name = case.name.partition("-")[2] if case.name.startswith("conv-") else case.name
    view = "channels_last" if "last" in name else "contiguous"
    forward = partial(_in_sixteenths, case.make) if "all-overlapping" in name else case.make
    yield replace(case, name=f"choices-{name}", make=lambda: with_choices(forward()))
    make = lambda: backward(case.make(), case.exact, view)  # noqa: E731
    yield replace(case, name=f"backward-{name}", make=make)


def _quick() -> Iterator[Case]:
    """Between them, they take every way through the kernels."""

    def flat(x: Tensor, weight: Tensor, *_: Tensor) -> None:
        # Equal windows tie, whatever their sums are rounded to.
        x[..., 2:, :9] = x[..., :1, :1]

    def sparse(x: Tensor, weight: Tensor) -> None:
        x[..., 1:7, 1:] = 0

    def special(x: Tensor, *_: Tensor) -> None:
        # Windows with several NaNs, and windows of -inf that begin in the padding.
        x[..., :4, :4], x[..., 5, 1:6:2], x[..., 2, 6] = -math.inf, math.nan, math.inf

    def each(name: str, *args: Any, dtypes: Any = FLOATS[:1], **options: Any) -> list[Case]:
        return cases(f"train-{name}", *args, dtypes=dtypes, **options)

    last = {"views": conv2d_cases.LAST}
    added = {"op": "conv2d", "residual": "contiguous", "padding": 1}
    yield from each("pooled", (2, 19, 13, 14), 35, 3, dtypes=FLOATS, exact=True, **SAME_RELU)
    yield from each(
        "overlapping", (2, 8, 9, 11), 8, 3, exact=True, pool_padding=1, **POOL_3, **last
    )
    yield from each("stem", (2, 3, 21, 25), 7, 7, dtypes=FLOATS[1:], pool_padding=1, **STEM, **RELU)
    yield from each("flat", (1, 32, 14, 18), 32, 3, dtypes=FLOATS[2:], edit=flat)
    yield from each(
        "zero-sums",
        (1, 32, 14, 14),
        32,
        3,
        dtypes=FLOATS[2:],
        edit=sparse,
        bias=False,
        pool=1,
        **RELU,
    )
    for activation in (None, "leaky_relu", "silu"):
        bent: dict[str, Any] = {"activation": activation, "negative_slope": -0.5, **POOL_3}
        yield from each(
            f"special-{activation}", (2, 1, 8, 9), 18, 1, edit=special, pool_padding=1, **bent
        )
    yield from each("gaps", (1, 2, 12, 90), 40, 1, pool=(2, 3), pool_stride=(9, 40), exact=True)
    yield from each("many-filters", (1, 2, 2, 4), 1100, 1, exact=True)
    yield from each(
        "wide-codes-curved", (1, 2, 18, 19), 3, 1, pool=17, pool_stride=1, activation="gelu"
    )
    yield from each("many-windows", (1, 2, 22, 40), 33, 1, pool=8, pool_stride=1, exact=True)
    yield from each("wide-codes", (1, 2, 19, 20), 3, 3, pool=17, pool_stride=1, exact=True)
    yield from each(
        "strided", (2, 24, 9, 10), 20, (3, 1), stride=(2, 3), pool=1, exact=True, **last
    )
    yield from each("groups", (2, 12, 7, 8), 18, 3, groups=3, dilation=2, padding=2, exact=True)
    yield from each("depthwise", (2, 24, 9, 10), 24, 3, groups=24, dtypes=FLOATS[::2], **SAME_RELU)
    yield from each(
        "depthwise-strided", (2, 9, 9, 8), 9, 5, groups=9, stride=2, pool=1, padding=2, **last
    )
    yield from each("1x1", (3, 40, 5, 7), 24, 1, op="conv2d", exact=True)
    yield from each("unbatched", (5, 7, 8), 7, 3, activation="leaky_relu", negative_slope=-0.5)
    yield from each("batch-0", (0, 5, 7, 8), 7, 3, **RELU)
    for activation in ("relu6", "hardsigmoid", "gelu", "sigmoid"):
        yield from each(activation, (1, 4, 6, 7), 5, 3, activation=activation, **added)
    for activation in ("silu", "hardswish"):
        yield from each(
            activation, (1, 4, 8, 7), 5, 3, activation=activation, dtypes=FLOATS[2:], **POOL_3
        )


def _backward_alone() -> Iterator[Case]:
    base = partial(conv_cases.conv_call, (2, 6, 8, 9), 10, 3, torch.float16, **SAME_RELU)
    for only in ("x", "weight", "bias"):
        wanted = {f"wants_{name}": name == only for name in ("x", "weight", "bias")}
        yield Case(f"backward-only-{only}", partial(lambda w: backward(base(), **w), wanted))
    for view in ("expanded", "sliced", "channel_slice"):
        yield Case(f"backward-grad-{view}", partial(lambda v: backward(base(), view=v), view))

    def overflowed() -> Call:
        # A loss scaler counts on this to reach the weight's gradient.
        call = backward(base())
        call.args[0][0, :4, 1], call.args[0][1, 5, 0, 0] = math.inf, math.nan
        return call

    def stray_codes() -> Call:
        call = backward(base(pool_padding=1))
        call.args[3].random_(0, 8)[0, 0] = 255
        return call

    def kept_views() -> Call:
        call = backward(base(activation="gelu"))
        kept = (as_view(each, "sliced") for each in call.args[3:])
        return Call(call.op, *call.args[:3], *kept, **call.kwargs)

    def bias_across_gaps() -> Call:
        forward = base(pool=3, pool_stride=4, pool_padding=1, ceil_mode=True)
        call = backward(forward, wants_x=False, wants_weight=False)
        call.args[3].random_(0, 12)
        return call

    def slopes(activation: str) -> Call:
        sums = torch.cat([torch.arange(-400, 401) / 20, torch.tensor([-3e38, -100, 100, 3e38])])
        x, sums = torch.ones(1, 1, 1, len(sums)), sums.view(1, 1, -1, 1)
        tensors = (x, x, torch.ones(1, 1, 1, 1), None, sums)
        return Call("conv2d_backward", *tensors, activation=activation, wants_residual=True)

    for activation in ("silu", "gelu", "sigmoid", "hardswish"):
        yield Case(f"backward-slopes-{activation}", partial(slopes, activation))
    yield Case("backward-kept-views", kept_views)
    yield Case("backward-bias-across-gaps", bias_across_gaps)

    def unread() -> Call:
        call = backward(
            conv_cases.conv_call((2, 20, 9, 12), 10, 2, torch.float16, stride=3, pool=1)
        )
        call.args[1][..., 2::3, :], call.args[1][..., 2::3] = math.nan, math.inf
        return call

    def overflowed_with_stride() -> Call:
        # It must not spread to the pixels that the output never read.
        call = backward(base(stride=2, pool=1, activation=None))
        call.args[0][0, 3, 2, 2] = math.inf
        return call

    for name, shape, filters, size, options in (
        ("patches", (2, 8, 7, 9), 20, 2, {"stride": 2}),
        (
            "phases",
            (1, 9, 14, 11),
            12,
            (5, 4),
            {"stride": (2, 4), "dilation": (3, 2), "padding": 5},
        ),
        ("many-pieces", (3, 150, 4, 5), 140, 3, {"padding": 1}),
    ):
        for dtype in FLOATS[::2]:
            make = partial(
                conv_cases.conv_call, shape, filters, size, dtype, exact=True, pool=1, **options
            )
            yield Case(
                label("backward", name, dtype), partial(lambda m: backward(m(), True), make), True
            )
    yield Case("backward-unread", unread)
    yield Case("backward-overflowed-with-stride", overflowed_with_stride)
    yield Case("backward-overflowed", overflowed)
    yield Case("backward-stray-codes", stray_codes)


def _sampled(case: Case) -> Case:
    return replace(case, long=case.long or zlib.crc32(case.name.encode()) % _QUICK_SHARE > 0)


_FORWARD = [*_quick(), *map(_sampled, (*conv_cases.CASES, *conv2d_cases.CASES))]
CASES = [*(each for case in _FORWARD for each in _pair(case)), *_backward_alone()]

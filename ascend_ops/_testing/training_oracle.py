"""The oracle for conv2d_with_choices and conv2d_backward, from torch's autograd in float64."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from . import oracle as forward
from .oracle import CONV_SIZES, Expectation, finite, oracle, ulp

# Where each activation of straight pieces bends.
_BENDS = {"relu": (0,), "leaky_relu": (0,), "relu6": (0, 6), "hardsigmoid": (-3, 3)}
# The error allowed in the slope of a curved one.
_SLOPE_ERROR = 2e-6
# The least c of x's and the weight's gradient where Winograd's tiles are allowed.
_LEAST_TILED_FACTORS = (5e-6, 2e-5)


def _pair(value: Any) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value[0], value[-1])


def _window(options: dict[str, Any]) -> tuple[Any, Any, Any]:
    pool = _pair(options.get("pool", 1))
    return pool, _pair(options.get("pool_stride") or pool), _pair(options.get("pool_padding", 0))


def pools(options: dict[str, Any]) -> bool:
    return _window(options)[:2] != ((1, 1), (1, 1))


def _windows(z: Tensor, size: torch.Size, options: dict[str, Any], padding: float) -> Tensor:
    """Each window's values, along a new last dimension."""
    pool, stride, (top, left) = _window(options)
    z = F.pad(z, (left, pool[1], top, pool[0]), value=padding)
    z = z.unfold(-2, pool[0], stride[0]).unfold(-2, pool[1], stride[1])
    return z[..., : size[-2], : size[-1], :, :].flatten(-2)


def _activate(z: Tensor, options: dict[str, Any]) -> Tensor:
    name = options.get("activation")
    slope = [options.get("negative_slope", 0.01)] * (name == "leaky_relu")
    return z if name is None else getattr(F, name)(z, *slope)


def _channels_last(*tensors: Tensor) -> list[Any]:
    return [x.movedim(-3, -1) for x in tensors]


@oracle
def conv2d_with_choices(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, *, hardware: str = "cpu", **options: Any
) -> list[Expectation]:
    """A choice is open if another pixel, or a bend, is within the sums' error but not equal."""
    options = {"pool": 1, **options}
    result = forward.fused_conv2d_maxpool(x, weight, bias, hardware=hardware, **options)
    linear = {k: v for k, v in options.items() if k in (*CONV_SIZES, "residual")}
    wide: Any = {k: v.double() if torch.is_tensor(v) else v for k, v in linear.items()}
    z = forward.unfused_conv2d(
        x.double(), weight.double(), None if bias is None else bias.double(), **wide
    )
    plain = {"hardware": hardware, "fast_math": options.get("fast_math"), **linear}
    rounded = forward.fused_conv2d_maxpool(x, weight, bias, 1, **plain)
    assert rounded.tolerance is not None
    error = rounded.tolerance - ulp(rounded.values, x.dtype) + ulp(z, torch.float32)

    size, activation = result.values.shape, options.get("activation")
    sums, errors = _windows(z, size, options, 0), _windows(error, size, options, 0)
    values = _windows(_activate(z, options), size, options, -torch.inf)
    exists, places = (
        _windows(torch.ones_like(z), size, options, 0) > 0,
        torch.arange(sums.shape[-1]),
    )
    first_best = torch.where(exists & (values == values.amax(-1, True)), places, len(places))
    last_nan = torch.where(values.isnan(), places, -1).amax(-1, True)
    place = torch.where(last_nan >= 0, last_nan, first_best.amin(-1, True))
    chosen, error = sums.gather(-1, place), errors.amax(-1, True)
    # torch's GELU may round equal sums differently, by where they lie.
    place = torch.where(exists & (sums == chosen) & (last_nan < 0), places, place).amin(-1, True)

    steepest = max(1.5, abs(options.get("negative_slope", 0)))
    near = 2 * steepest * error + (
        0 if activation in (None, *_BENDS) else 1e-5 * (1 + finite(chosen))
    )
    rivals = exists & (sums != chosen) & (values.gather(-1, place) - values <= near)
    is_open, codes = rivals.any(-1, True), place
    if activation in _BENDS:
        bends = _BENDS[activation]
        rises = ~(chosen <= 0) if activation == "relu" else chosen > bends[0]
        rises = rises & (chosen < bends[1]) if len(bends) > 1 else rises
        codes = torch.where(rises, place, len(places) + place * (activation == "leaky_relu"))
        is_open = is_open & (rises | (activation == "leaky_relu"))
        for bend in bends:
            is_open |= (exists & (sums != bend) & ((sums - bend).abs() <= error)).any(-1, True)
    codes, chosen, error, is_open = _channels_last(
        *(t[..., 0] for t in (codes, chosen, error, is_open))
    )

    count = len(places) * (1 + (activation == "leaky_relu")) + (
        activation in _BENDS.keys() - {"leaky_relu"}
    )
    dtype = torch.uint8 if count <= 256 else torch.int32
    choices = Expectation(codes.to(dtype), dtype, None, is_open)
    kept = Expectation(forward.overflowed(chosen, torch.float32), torch.float32, error, is_open)
    return [
        result,
        choices if count > 1 else _empty(dtype),
        _empty(torch.float32) if activation in (None, *_BENDS) else kept,
    ]


def _empty(dtype: torch.dtype) -> Expectation:
    return Expectation(torch.empty(0, dtype=dtype), dtype, None)


def _transposed(function: Any, inputs: Any, grad: Tensor) -> tuple[Tensor, ...]:
    leaves = [x.detach().requires_grad_() for x in inputs]
    with torch.enable_grad():
        return torch.autograd.grad(function(*leaves), leaves, grad)


def _gradient_of_sums(
    grad: Tensor, like: Tensor, choices: Any, sums: Any, options: dict[str, Any]
) -> list[Tensor]:
    """And the same over absolute values, and over the errors of a curved activation's slopes."""
    activation, places = (
        options.get("activation"),
        torch.arange(torch.Size(_window(options)[0]).numel()),
    )
    has_codes = choices is not None and choices.dim() > 1
    codes = choices.movedim(-1, -3).long() if has_codes else torch.zeros_like(grad).long()
    passed, slack = grad / 6 if activation == "hardsigmoid" else grad, torch.zeros_like(grad)
    if activation == "leaky_relu":
        passed = torch.where(codes < len(places), grad, grad * options.get("negative_slope", 0.01))
        codes = torch.where(codes < len(places), codes, codes - len(places))
    elif activation not in (None, *_BENDS):
        (passed,) = _transposed(
            lambda z: _activate(z, options), [sums.movedim(-1, -3).double()], grad
        )
        # torch's hardswish has a slope of 1 at NaN in the last few elements of a tensor alone.
        passed = passed.masked_fill(sums.movedim(-1, -3).isnan(), torch.nan)
        slack = _SLOPE_ERROR * finite(grad)

    def spread(values: Tensor) -> Tensor:
        windows = torch.where(codes.unsqueeze(-1) == places, values.unsqueeze(-1), 0)
        return _transposed(lambda z: _windows(z, grad.shape, options, 0), [like], windows)[0]

    return [spread(passed), spread(finite(passed)), spread(slack)]


@oracle
def conv2d_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    choices: Tensor | None = None,
    sums: Tensor | None = None,
    *,
    hardware: str = "cpu",
    **options: Any,
) -> list[Expectation]:
    """One ulp plus c * S, as docs/training.md states it."""
    dtype, conv = x.dtype, {name: options[name] for name in CONV_SIZES if name in options}
    # torch's backward refuses a weight whose dimensions of size 1 have unusual strides.
    x, weight = (t.double().clone(memory_format=torch.contiguous_format) for t in (x, weight))
    bias = torch.zeros(len(weight), dtype=torch.float64)

    def gradients(of_sums: Tensor, x: Tensor, weight: Tensor) -> list[Tensor]:
        def convolve(*tensors: Tensor) -> Tensor:
            return forward.unfused_conv2d(*tensors, **conv)

        return [*_transposed(convolve, (x, weight, bias), of_sums), of_sums]

    like = torch.zeros(
        forward.unfused_conv2d(x.to("meta"), weight.to("meta"), **conv).shape
    ).double()
    of_sums, absolute, slack = _gradient_of_sums(grad.double(), like, choices, sums, options)
    exact, scales = gradients(of_sums, x, weight), gradients(absolute, finite(x), finite(weight))

    # The sums' gradient may be rounded to the dtype before it is multiplied, unless it is grad's.
    pool, stride, _ = _window(options)
    overlaps = pool[0] > stride[0] or pool[1] > stride[1]
    if overlaps or options.get("activation") not in (None, "relu", "relu6"):
        info = torch.finfo(dtype)
        slack = slack + info.eps * absolute + info.eps * info.tiny * (absolute > 0)
    slacks = gradients(slack, finite(x), finite(weight))

    overflows = [scale > torch.finfo(torch.float32).max for scale in scales]
    groups, pixels = options.get("groups", 1), like[..., 0, :, :].numel()
    scales[0], scales[1] = (scale.amax((-2, -1), True) for scale in scales[:2])
    may_tile = hardware == "cpu" and options.get("algorithm") != "direct"
    if may_tile:
        norms = [
            t.square().movedim(-3, 0).flatten(1).sum(1).sqrt().view(groups, -1)
            for t in (absolute, finite(x))
        ]
        scales[1] = (norms[0].unsqueeze(2) * norms[1].unsqueeze(1)).view(scales[1].shape)
    terms = (weight[:, 0].numel() // groups, pixels, pixels, pool[0] * pool[1])
    factors = [forward.sum_factor(dtype, count) for count in terms]
    if may_tile:
        factors[:2] = map(max, factors, _LEAST_TILED_FACTORS)
    if options.get("fast_math"):
        factors[:2] = (max(forward.FAST_MATH_FACTOR[hardware], factor) for factor in factors[:2])

    # A product of padding with inf or NaN may be taken or left out.
    ones = torch.ones_like(x), torch.ones_like(weight)
    reached = gradients((~of_sums.isfinite()).double(), *ones)[1] > 0
    spoils_weight = ~reached & ~exact[2].isfinite().view(-1, 1, 1, 1)
    bad_channels = (~weight.isfinite()).unflatten(0, (groups, -1)).sum((1, 3, 4)).view(-1, 1, 1) > 0
    unsettled = (bad_channels & exact[0].isfinite(), spoils_weight, False, False)

    wanted = [
        options.get(f"wants_{name}", name != "residual")
        for name in ("x", "weight", "bias", "residual")
    ]
    expected = []
    for i, values in enumerate(forward.overflowed(each, dtype) for each in exact):
        tolerance = ulp(values, dtype) + factors[i] * scales[i] + slacks[i] + terms[i] * 2.0**-150
        each = Expectation(
            values, dtype, tolerance, overflows[i] | unsettled[i], tells_inf_from_nan=False
        )
        expected.append(each if wanted[i] else _empty(dtype))
    return expected

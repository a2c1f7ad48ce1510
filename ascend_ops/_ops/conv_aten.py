"""The convolutions in terms of ATen's operators."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import _compat

Options = Any  # of any of the operators. All have `op` and `pools`; conv2d lacks the pool's fields.

aten = torch.ops.aten


class _Activation(NamedTuple):
    apply: Callable[..., Tensor]  # to z
    # A curved one has this, which multiplies a change by the slope at z.
    backward: Callable[[Tensor, Tensor], Tensor] | None = None
    # The others are straight on either side of this test of z, which settles NaN as torch does.
    bends: Callable[[Tensor], Tensor] | None = None


def _silu_backward(change: Tensor, z: Tensor) -> Tensor:
    if not (torch.is_grad_enabled() or _compat.in_forward_mode()):
        return aten.silu_backward(change, z)  # which cannot be differentiated
    gate = z.sigmoid()
    return change * gate * (1 + z * (1 - gate))


ACTIVATIONS = {
    "relu": _Activation(F.relu, bends=lambda z: z <= 0),
    "leaky_relu": _Activation(F.leaky_relu, bends=lambda z: ~(z > 0)),
    "relu6": _Activation(F.relu6, bends=lambda z: ~((z > 0) & (z < 6))),
    "silu": _Activation(F.silu, _silu_backward),
    "gelu": _Activation(F.gelu, aten.gelu_backward),
    "hardswish": _Activation(F.hardswish, aten.hardswish_backward),
    "sigmoid": _Activation(
        torch.sigmoid, lambda change, z: aten.sigmoid_backward(change, z.sigmoid())
    ),
    "hardsigmoid": _Activation(F.hardsigmoid, bends=lambda z: ~(z.abs() < 3)),
}


def _pad_unevenly(x: Tensor, options: Options) -> tuple[Tensor, list[int]]:
    """ATen pads both sides alike. Returns x with the excess added, and the padding left."""
    top, bottom, left, right = options.padding
    rows, columns = min(top, bottom), min(left, right)
    if top != bottom or left != right:
        x = F.pad(x, (left - columns, right - columns, top - rows, bottom - rows))
    return x, [rows, columns]


def convolve(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, options: Options
) -> Tensor:
    x, padding = _pad_unevenly(x, options)
    z = F.conv2d(x, weight, bias, options.stride, padding, options.dilation, options.groups)
    return z if residual is None else z + residual


def activate(z: Tensor, options: Options) -> Tensor:
    if options.activation is None:
        return z
    slope = (options.negative_slope,) if options.activation == "leaky_relu" else ()
    return ACTIVATIONS[options.activation].apply(z, *slope)


def window(options: Options) -> tuple[Any, ...]:
    return options.pool, options.pool_stride, options.pool_padding, (1, 1), options.ceil_mode


def each(function: Callable[[Tensor], Tensor], *tensors: Tensor | None) -> list[Any]:
    return [None if tensor is None else function(tensor) for tensor in tensors]


def batched(x: Tensor) -> Tensor:
    return x if x.dim() == 4 else x.unsqueeze(0)


def widened(x: Tensor) -> Tensor:
    """The CPU computes in float32, to round only once."""
    return x.float() if x.is_cpu and x.dtype in (torch.float16, torch.bfloat16) else x


def forward(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, options: Options
) -> Tensor:
    if x.dim() == 3:  # ONNX's operators need a batch
        x, residual = each(batched, x, residual)
        y = forward(x, weight, bias, residual, options).squeeze(0)
        return y.contiguous() if "pool" in options._fields else y
    wide, weight, bias, residual = each(widened, x, weight, bias, residual)
    y = activate(convolve(wide, weight, bias, residual, options), options)
    y = F.max_pool2d(y, *window(options)) if options.pools else y
    return y if wide is x else y.to(x.dtype)


def change_of_sums(x: Tensor, weight: Tensor, changes: Any, options: Options) -> Tensor:
    """From the changes of x, the weight, the bias and the residual, of which any may be None."""
    of_x, of_weight, of_bias, change = changes
    if of_weight is not None:
        change = convolve(x, of_weight, None, change, options)
    return convolve(torch.zeros_like(x) if of_x is None else of_x, weight, of_bias, change, options)


def gradients(
    of_sums: Tensor, x: Tensor, weight: Tensor, wanted: tuple[bool, ...], options: Options
) -> tuple[Any, Any, Any]:
    """Of a batched x, the weight and the bias. One that is not `wanted` may be anything."""
    padded, padding = _pad_unevenly(x, options)
    sizes = (weight.shape[:1], options.stride, padding, options.dilation)
    of_x, of_weight, of_bias = aten.convolution_backward(
        of_sums, padded, weight, *sizes, False, (0, 0), options.groups, wanted
    )
    if wanted[0] and padded is not x:
        of_x = of_x.narrow(2, options.padding[0] - padding[0], x.shape[2])
        of_x = of_x.narrow(3, options.padding[2] - padding[1], x.shape[3])
    return of_x, of_weight, of_bias

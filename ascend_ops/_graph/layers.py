"""The layers that passes make of ATen's operators, and what each computes outside a chain.

A layer's node has keyword arguments alone. On meta tensors these functions give a chain its shapes.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._ops.conv2d import conv2d
from .._ops.conv2d_maxpool import fused_conv2d_maxpool
from .._ops.matmul import matmul

DTYPES = (torch.float16, torch.bfloat16, torch.float32)
CHANNELS_LAST = (0, 2, 3, 1)

Pair = tuple[int, int]
NO_POOL = {"pool": (1, 1), "pool_stride": (1, 1), "pool_padding": (0, 0), "ceil_mode": False}


def dim_order(x: Tensor) -> tuple[int, ...]:
    if x.is_contiguous() or 0 in x.stride():
        return tuple(range(x.dim()))
    if x.is_contiguous(memory_format=torch.channels_last):
        return CHANNELS_LAST
    return tuple(sorted(range(x.dim()), key=lambda dim: -x.stride()[dim]))


def laid_out(x: Tensor, order: tuple[int, ...]) -> Tensor:
    """`x`, or a copy of it, that is dense with its dimensions in this order."""
    if x.permute(order).is_contiguous():
        return x
    return torch.empty_permuted(x.shape, order, dtype=x.dtype, device=x.device).copy_(x)


def _wide(x: Tensor | None) -> Any:
    return None if x is None else x.float()


def _finish(
    y: Tensor,
    dtype: torch.dtype,
    scale: Tensor | None = None,
    shift: Any = None,
    residual: Tensor | None = None,
    activation: str | None = None,
    negative_slope: float = 0.01,
    pool: dict[str, Any] | None = None,
    upsample: Pair | None = None,
) -> Tensor:
    """What may follow a layer's sum, in the order in which the kernels do it."""
    if scale is not None and not y.is_meta:
        y = y * scale + shift
    if residual is not None and not y.is_meta:
        y = y + residual
    if activation and not y.is_meta:
        slope = (negative_slope,) if activation == "leaky_relu" else ()
        y = getattr(F, activation)(y, *slope)
    if pool:
        window = (pool["pool"], pool["pool_stride"], pool["pool_padding"])
        y = F.max_pool2d(y, *window, ceil_mode=pool["ceil_mode"])
    if upsample:
        y = y.repeat_interleave(upsample[0], 2).repeat_interleave(upsample[1], 3)
    return y.to(dtype)


def conv_layer(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    padding: tuple[int, int, int, int],
    scale: Tensor | None = None,
    shift: Any = None,
    residual: Tensor | None = None,
    pool: dict[str, Any] | None = None,
    activation: str | None = None,
    negative_slope: float = 0.01,
    **options: Any,
) -> Tensor:
    dtype, (top, bottom, left, right) = x.dtype, padding
    if (top, left) != (bottom, right):
        x, top, left = F.pad(x, (left, right, top, bottom)), 0, 0
    # The operators take no float32 bias with 16-bit images, and would widen those themselves.
    x = x.to(torch.float32, memory_format=torch.channels_last)
    weight, bias = weight.float(), _wide(bias)
    options["padding"] = top, left
    if scale is not None:
        y = conv2d(x, weight, bias, **options)
        along = (scale[:, None, None], shift[:, None, None])
        return _finish(y, dtype, *along, residual, activation, negative_slope, pool)
    options.update(activation=activation, negative_slope=negative_slope)
    if pool:
        return fused_conv2d_maxpool(x, weight, bias, **pool, **options).to(dtype)
    return conv2d(x, weight, bias, residual=_wide(residual), **options).to(dtype)


def transposed_layer(
    x: Tensor, weight: Tensor, bias: Tensor | None, fast_math: bool, **rest: Any
) -> Tensor:
    """A transposed convolution whose windows tile its result. `weight` has its filters first."""
    y = F.conv_transpose2d(x.float(), weight.float().transpose(0, 1), _wide(bias), weight.shape[2:])
    rest |= {name: rest[name][:, None, None] for name in ("scale", "shift") if name in rest}
    return _finish(y, x.dtype, **rest)


def linear_layer(x: Tensor, weight: Tensor, bias: Tensor | None, **rest: Any) -> Tensor:
    return _finish(
        matmul(x, weight, bias, transpose_b=True, out_dtype=torch.float32), x.dtype, **rest
    )


def product_layer(a: Tensor, b: Tensor) -> Tensor:
    return matmul(a, b)


def channel_layer(
    x: Tensor, axis: int, weight: Tensor | None = None, bias: Tensor | None = None, **rest: Any
) -> Tensor:
    """Channels lie along `axis`: 1 of images, or -1 of features.

    `bias` is a float32 vector. So is `weight`, unless it is a gate of shape (1 or N, C, 1, 1).
    """
    along = (-1, 1, 1) if axis == 1 else (-1,)
    y = x if weight is None and bias is None and rest.keys() <= {"pool", "upsample"} else x.float()
    if weight is not None:
        y = y * (weight.view(along) if weight.dim() == 1 else weight)
    if bias is not None:
        y = y + bias.view(along)
    return _finish(y, x.dtype, **rest)


def average_layer(x: Tensor, pool: dict[str, Any] | None, count_include_pad: bool = True) -> Tensor:
    """Without a pool, over the whole image."""
    if pool is None:
        return x.mean((2, 3), keepdim=True)
    window = (pool["pool"], pool["pool_stride"], pool["pool_padding"], pool["ceil_mode"])
    return F.avg_pool2d(x, *window, count_include_pad)


def concatenation(parts: Sequence[Tensor], dim: int) -> Tensor:
    return torch.cat(list(parts), dim)


def flops(layer: Any, arguments: dict[str, Any], result: Tensor) -> int:
    """Two for each multiply-add of a convolution or a linear layer."""
    if layer in (linear_layer, transposed_layer):
        return 2 * result.numel() * arguments["weight"].shape[1]
    if layer is not conv_layer:
        return 0
    x, weight, padding = (arguments[name] for name in ("x", "weight", "padding"))
    count = 2 * len(x) * weight.numel()
    for i in (0, 1):
        span = arguments["dilation"][i] * (weight.shape[2 + i] - 1) + 1
        padded = x.shape[2 + i] + padding[2 * i] + padding[2 * i + 1]
        count *= (padded - span) // arguments["stride"][i] + 1
    return count


WEIGHTED = (conv_layer, transposed_layer, linear_layer)
ALL = (*WEIGHTED, product_layer, channel_layer, average_layer, concatenation)

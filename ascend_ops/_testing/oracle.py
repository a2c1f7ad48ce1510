"""What each operator should return, from torch.nn.functional in float64, and the error allowed.

Nothing here uses the operators' own argument handling, so that it can judge that too.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

# The factor of S, the same sum over absolute values, that fast_math allows.
FAST_MATH_FACTOR = {"cpu": 1e-4, "npu": 2e-3}

CONV_SIZES = ("stride", "padding", "dilation", "groups")

# The steepest slope of each activation that is a gate between 0 and 1, or its input times one.
GATED = {"silu": 1.1, "gelu": 1.13, "hardswish": 1.5, "sigmoid": 1 / 4, "hardsigmoid": 1 / 6}
# The error allowed in a gate: this part of it, and this much more.
_GATE_RELATIVE, _GATE_ABSOLUTE = 3e-6, 3e-7


class Expectation(NamedTuple):
    values: Tensor
    dtype: torch.dtype
    tolerance: Tensor | None  # None asks for the same bits
    unsettled: Tensor | None = None  # the elements that the rules leave open
    tells_inf_from_nan: bool = True


ORACLES: dict[str, Any] = {}
_Function = TypeVar("_Function", bound=Callable[..., Expectation | list[Expectation]])


def oracle(function: _Function) -> _Function:
    """Marks a function with an operator's name and signature. A list is for several results."""
    ORACLES[function.__name__] = function
    return function


def ulp(values: Tensor, dtype: torch.dtype) -> Tensor:
    """The spacing of `dtype`'s numbers around each of the float64 `values`."""
    info = torch.finfo(dtype)
    magnitude = finite(values).clamp(min=info.smallest_normal)
    return info.eps * torch.exp2(torch.frexp(magnitude).exponent.double() - 1)


@oracle
def vector_add(a: Tensor, b: Any, *, alpha: Any = 1) -> Expectation:
    result = torch.add(a, b, alpha=alpha)
    dtype = result.dtype
    if alpha == 1 or not dtype.is_floating_point:
        return Expectation(result, dtype, None)
    b = b if isinstance(b, Tensor) else torch.tensor(b, dtype=torch.float64)
    product = alpha * b.to(dtype).double()
    exact = overflowed(a.to(dtype).double() + product, dtype)
    # torch itself may round alpha, and then the product, to the dtype.
    rounding = torch.finfo(dtype).eps * finite(product)
    return Expectation(exact, dtype, ulp(exact, dtype) + rounding)


@oracle
def transpose(x: Tensor, dim0: int = -2, dim1: int = -1) -> Expectation:
    return Expectation(x.transpose(dim0, dim1).contiguous(), x.dtype, None)


@oracle
def as_strided(x: Tensor, size: Any, stride: Any, storage_offset: int = 0) -> Expectation:
    index = torch.tensor(storage_offset)
    for extent, step in zip(size, stride, strict=True):
        index = index.unsqueeze(-1) + torch.arange(extent) * step
    return Expectation(x.reshape(-1)[index.flatten()].view(index.shape), x.dtype, None)


def unfused_conv2d(
    x: Tensor,
    weight: Tensor,
    *args: Any,
    residual: Tensor | None = None,
    activation: str | None = None,
    negative_slope: float = 0.01,
    fast_math: bool = False,
    algorithm: str = "auto",
    **conv: Any,
) -> Tensor:
    """The calls that conv2d replaces, with its signature."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Using padding='same' with even kernel")
        y = F.conv2d(x, weight, *args, **conv)
    if residual is not None:
        y = y + residual
    if activation == "leaky_relu":
        return F.leaky_relu(y, negative_slope)
    return y if activation is None else getattr(F, activation)(y)


def unfused(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    pool: Any = 2,
    *,
    pool_stride: Any = None,
    pool_padding: Any = 0,
    ceil_mode: bool = False,
    **options: Any,
) -> Tensor:
    """The calls that fused_conv2d_maxpool replaces, with its signature."""
    y = unfused_conv2d(x, weight, bias, **options)
    return F.max_pool2d(y, pool, pool_stride, pool_padding, ceil_mode=ceil_mode)


UNFUSED: dict[str, Any] = {"conv2d": unfused_conv2d, "fused_conv2d_maxpool": unfused}


@oracle
def conv2d(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, *sizes: Any, **options: Any
) -> Expectation:
    named = dict(zip(CONV_SIZES, sizes, strict=False))
    return fused_conv2d_maxpool(x, weight, bias, 1, **named, **options)


@oracle
def fused_conv2d_maxpool(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    pool: Any = 2,
    *,
    residual: Tensor | None = None,
    hardware: str = "cpu",
    **options: Any,
) -> Expectation:
    """One ulp plus c * S, with S the largest sum of absolute values in the image and channel.

    An activation scales c by its steepest slope, and a gate adds its own error.
    """
    tensors = [tensor.double() for tensor in (x, weight, bias) if tensor is not None]
    addend = None if residual is None else residual.double()
    exact = overflowed(unfused(*tensors, pool=pool, residual=addend, **options), x.dtype)  # type: ignore[misc]
    conv = {name: options[name] for name in CONV_SIZES if name in options}
    addend = None if addend is None else finite(addend)
    sums = unfused_conv2d(*map(finite, tensors), residual=addend, **conv)
    factor, allowed = sum_factor(x.dtype, weight[0].numel()), ulp(exact, x.dtype)
    if options.get("fast_math"):
        factor = FAST_MATH_FACTOR[hardware]
    if (activation := options.get("activation")) == "leaky_relu":
        factor *= max(1, abs(options.get("negative_slope", 0)))
    largest = sums.amax((-2, -1), keepdim=True)
    if activation in GATED:
        factor *= GATED[activation]
        weighed = 1 if activation.endswith("sigmoid") else largest
        allowed += _GATE_RELATIVE * finite(exact) + _GATE_ABSOLUTE * weighed
    return Expectation(exact, x.dtype, allowed + factor * largest)


def unfused_matmul(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    activation: str | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    """The calls that matmul replaces, with its signature."""
    a = a.mT if transpose_a and a.dim() > 1 else a
    b = b.mT if transpose_b and b.dim() > 1 else b
    y = a @ b
    if bias is not None:
        y = y + (bias if b.dim() > 1 else bias[0])
    return (F.relu(y) if activation else y).to(out_dtype or a.dtype)


@oracle
def matmul(
    *tensors: Tensor,
    activation: str | None = None,
    out_dtype: torch.dtype | None = None,
    **transposes: Any,
) -> Expectation:
    """One ulp plus c * S, with S the element's own sum of absolute values."""
    a, dtype = tensors[0], out_dtype or tensors[0].dtype
    wide = [tensor.double() for tensor in tensors if tensor is not None]
    exact = overflowed(unfused_matmul(*wide, activation=activation, **transposes), dtype)
    sums = unfused_matmul(*map(finite, wide), **transposes)
    products = a.shape[-2 if transposes.get("transpose_a") and a.dim() > 1 else -1]
    return Expectation(exact, dtype, ulp(exact, dtype) + sum_factor(a.dtype, products) * sums)


def sum_factor(dtype: torch.dtype, products: int) -> float:
    return 1e-5 if dtype.itemsize == 2 else 1e-6 * max(1, math.sqrt(products) / 12)


def finite(values: Tensor) -> Tensor:
    return values.abs().nan_to_num(0, 0, 0)


def overflowed(exact: Tensor, dtype: torch.dtype) -> Tensor:
    rounded = exact.to(dtype)
    return torch.where(rounded.isinf(), rounded.double(), exact)

"""The options of fused_conv2d_maxpool, their rules, and the shapes that follow from them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from . import arguments
from .aclnn_call import ACTIVATIONS
from .arguments import refuse

NAME = "fused_conv2d_maxpool"

# A huge pool can leave a small result of a huge padded image, whose size would overflow.
_MAX_INT32 = 2**31 - 1


class ConvOptions(NamedTuple):
    """The operator's arguments after its tensors. Pairs are (height, width)."""

    stride: tuple[int, int]
    padding: tuple[int, int, int, int]  # top, bottom, left, right
    dilation: tuple[int, int]
    groups: int
    pool: tuple[int, int]
    pool_stride: tuple[int, int]
    pool_padding: tuple[int, int]
    ceil_mode: bool
    activation: str | None
    negative_slope: float
    fast_math: bool

    @property
    def pools(self) -> bool:
        return self.pool != (1, 1) or self.pool_stride != (1, 1)


def parse_options(
    weight_shape: Sequence[int],
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: Any,
    pool: Any,
    pool_stride: Any,
    pool_padding: Any,
    ceil_mode: Any,
    activation: Any,
    negative_slope: Any,
    fast_math: Any,
) -> ConvOptions:
    """Brings the public function's arguments, in all their spellings, to one form."""
    stride = arguments.pair(NAME, "stride", stride)
    dilation = arguments.pair(NAME, "dilation", dilation)
    pool = arguments.pair(NAME, "pool", pool)
    if pool_stride is None or (isinstance(pool_stride, (tuple, list)) and not pool_stride):
        pool_stride = pool
    arguments.require_bool(NAME, "ceil_mode", ceil_mode)
    arguments.require_bool(NAME, "fast_math", fast_math)
    if torch.compiler.is_compiling() and activation != "leaky_relu":
        negative_slope = 0.01  # with dynamic=True, merely looking at a float restarts compilation
    negative_slope = arguments.real(NAME, "negative_slope", negative_slope)
    _check_activation(activation)
    return ConvOptions(
        stride,
        _parse_padding(padding, weight_shape, stride, dilation),
        dilation,
        arguments.integer(NAME, "groups", groups),
        pool,
        arguments.pair(NAME, "pool_stride", pool_stride),
        arguments.pair(NAME, "pool_padding", pool_padding),
        ceil_mode,
        activation,
        negative_slope,
        fast_math,
    )


def options_from_schema(values: Sequence[Any]) -> ConvOptions:
    """The dispatcher passes lists, and does not hold them to the lengths in the schema."""
    options = ConvOptions._make(tuple(v) if isinstance(v, list) else v for v in values)
    for name, value in zip(options._fields, options, strict=True):
        length = 4 if name == "padding" else 2
        if isinstance(value, tuple) and len(value) != length:
            refuse(NAME, name, f"must have {length} values", value)
    return options


def _parse_padding(
    padding: Any, weight_shape: Sequence[int], stride: tuple[int, int], dilation: tuple[int, int]
) -> tuple[int, int, int, int]:
    if not isinstance(padding, str):
        rows, columns = arguments.pair(NAME, "padding", padding)
        return rows, rows, columns, columns
    if padding == "valid":
        return 0, 0, 0, 0
    if padding != "same":
        refuse(NAME, "padding", "must be an int, a pair of ints, 'same' or 'valid'", repr(padding))
    if stride != (1, 1):
        refuse(NAME, "stride", "must be 1 with padding='same'", stride)
    _check_weight_rank(weight_shape)
    rows, columns = dilation[0] * (weight_shape[2] - 1), dilation[1] * (weight_shape[3] - 1)
    return rows // 2, rows - rows // 2, columns // 2, columns - columns // 2


def _check_activation(activation: Any) -> None:
    if activation is not None and not (isinstance(activation, str) and activation in ACTIVATIONS):
        raise ValueError(
            f"{NAME}: activation must be None, 'relu' or 'leaky_relu', got {activation!r}"
        )


def _check_weight_rank(weight_shape: Sequence[int]) -> None:
    if len(weight_shape) != 4:
        rule = "must be 4-D (out_channels, in_channels / groups, height, width)"
        refuse(NAME, "weight", rule, f"shape {tuple(weight_shape)}")


def check_options(options: ConvOptions) -> None:
    for name in ("stride", "dilation", "pool", "pool_stride"):
        if min(getattr(options, name)) < 1:
            refuse(NAME, name, "must be positive", getattr(options, name))
    if options.groups < 1:
        refuse(NAME, "groups", "must be positive", options.groups)
    if min(options.padding) < 0:
        refuse(
            NAME, "padding", "must not be negative", f"{options.padding} (top, bottom, left, right)"
        )
    for name in ("padding", "pool"):
        if max(getattr(options, name)) > _MAX_INT32:
            refuse(NAME, name, f"must be at most {_MAX_INT32}", getattr(options, name))
    if not all(0 <= 2 * p <= k for p, k in zip(options.pool_padding, options.pool, strict=True)):
        rule = f"must be between 0 and half of pool {options.pool}"
        refuse(NAME, "pool_padding", rule, options.pool_padding)
    _check_activation(options.activation)


def conv_size(x: Sequence[int], weight: Sequence[int], options: ConvOptions) -> tuple[int, int]:
    """The height and width of the convolution, before the pool."""
    top, bottom, left, right = options.padding
    padded = (x[-2] + top + bottom, x[-1] + left + right)
    extent = tuple(options.dilation[i] * (weight[2 + i] - 1) + 1 for i in (0, 1))
    if extent[0] > padded[0] or extent[1] > padded[1]:
        rule = f"must fit in the padded x ({padded[0]}x{padded[1]})"
        refuse(NAME, "weight", rule, f"a filter that spans {extent[0]}x{extent[1]}")
    rows, columns = ((padded[i] - extent[i]) // options.stride[i] + 1 for i in (0, 1))
    return rows, columns


def _pooled(size: int, window: int, stride: int, padding: int, ceil_mode: bool) -> int:
    # With ceil_mode the last window may overhang, but must start before the trailing padding.
    slack = 2 * padding - window
    if ceil_mode:
        slack = min(slack + stride - 1, padding - 1)
    return (size + slack) // stride + 1


def output_shape(
    x: Sequence[int], weight: Sequence[int], bias: Sequence[int] | None, options: ConvOptions
) -> tuple[int, ...]:
    """Checks the options and the tensors' shapes against each other."""
    if len(x) not in (3, 4):
        refuse(NAME, "x", "must be 4-D (N, C, H, W) or 3-D (C, H, W)", f"shape {tuple(x)}")
    _check_weight_rank(weight)
    if any(size == 0 for size in weight):
        refuse(NAME, "weight", "must not be empty", f"shape {tuple(weight)}")
    check_options(options)
    if any(size == 0 for size in x[-3:]):
        refuse(NAME, "x", "may be empty only in its batch dimension", f"shape {tuple(x)}")
    if weight[0] % options.groups != 0:
        refuse(NAME, "groups", f"must divide the {weight[0]} filters of weight", options.groups)
    if x[-3] != weight[1] * options.groups:
        rule = (
            f"must have {weight[1] * options.groups} channels for weight of shape {tuple(weight)} "
            f"and groups={options.groups}"
        )
        refuse(NAME, "x", rule, f"shape {tuple(x)}")
    if bias is not None and (len(bias) != 1 or bias[0] != weight[0]):
        refuse(
            NAME, "bias", f"must have shape ({weight[0]},), one per filter", f"shape {tuple(bias)}"
        )
    size = conv_size(x, weight, options)
    windows = zip(size, options.pool, options.pool_stride, options.pool_padding, strict=True)
    rows, columns = (_pooled(*window, options.ceil_mode) for window in windows)
    if rows < 1 or columns < 1:
        rule = f"must fit in the convolution's output ({size[0]}x{size[1]}) and pool_padding"
        refuse(NAME, "pool", rule, options.pool)
    return (*x[:-3], weight[0], rows, columns)


def looks_channels_last(x: torch.Tensor) -> bool:
    """torch's test of a 4-D tensor's layout: strides grow from C through W and H to N."""
    shape, strides = x.shape, x.stride()
    least = strides[1]
    if least == 0 or strides[3] < least:
        return False
    for dim in (1, 3, 2, 0):
        if shape[dim] == 0 or strides[dim] < least or (dim == 0 and least == strides[1]):
            return False
        least = strides[dim] * shape[dim]
    return True

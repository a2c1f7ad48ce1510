"""fused_conv2d_maxpool: convolution, bias, activation and max pool in one pass."""

import functools
from collections.abc import Sequence
from ctypes import Structure, byref, c_double, c_int32, c_int64
from typing import Any

import torch
from torch import Tensor
from torch.utils.flop_counter import register_flop_formula

from .._cpu import calls
from . import arguments, conv_aten, dispatch, routing, shortcut
from .aclnn_call import ACTIVATIONS, FLOATS, AclnnCall, require_dtype
from .conv_geometry import (
    NAME,
    ConvOptions,
    conv_size,
    looks_channels_last,
    options_from_schema,
    output_shape,
    parse_options,
)

IntOrPair = int | Sequence[int]


def fused_conv2d_maxpool(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    pool: IntOrPair = 2,
    *,
    stride: IntOrPair = 1,
    padding: IntOrPair | str = 0,
    dilation: IntOrPair = 1,
    groups: int = 1,
    pool_stride: IntOrPair | None = None,
    pool_padding: IntOrPair = 0,
    ceil_mode: bool = False,
    activation: str | None = None,
    negative_slope: float = 0.01,
    fast_math: bool = False,
) -> Tensor:
    """Returns `max_pool2d(activation(conv2d(x, weight, bias)), pool)`.

    The convolution's full output is never stored. Sums are kept in float32 and rounded once. On
    the NPU and in the simulator the tensors must be float16, bfloat16 or float32.

    Args:
        x: the images, (N, C, H, W) or (C, H, W).
        weight: the filters, (K, C / groups, R, S).
        bias: one value per filter, or None.
        pool: the pool's window. 1 gives a plain convolution.
        stride, padding, dilation, groups: as in `F.conv2d`, "same" and "valid" included.
        pool_stride, pool_padding, ceil_mode: `stride`, `padding` and `ceil_mode` of `F.max_pool2d`.
        activation: None, "relu" or "leaky_relu", applied before the pool.
        negative_slope: the slope of "leaky_relu".
        fast_math: trades accuracy for speed: larger Winograd tiles on the CPU, HF32 on the NPU.

    Raises:
        RuntimeError: shapes, dtypes, devices or options do not fit together, or the call is past
            a limit of the Ascend kernel.
    """
    given = (stride, padding, dilation, groups, pool, pool_stride, pool_padding)
    rest = (ceil_mode, activation, negative_slope, fast_math)
    if (
        shortcut.nothing_intercepts()
        and shortcut.is_plain(x)
        and shortcut.is_plain(weight)
        and (bias is None or shortcut.is_plain(bias))
        and not torch.is_autocast_enabled("cpu")
    ):
        return _compute_on_cpu(x, weight, bias, _parse_cached(weight.shape, *given, *rest))
    if shortcut.is_overridden(x, weight, bias):
        keywords: dict[str, Any] = dict(zip(ConvOptions._fields, (*given, *rest), strict=True))
        tensors = (x, weight, bias)
        return torch.overrides.handle_torch_function(
            fused_conv2d_maxpool, tensors, *tensors, **keywords
        )
    arguments.require_tensor(NAME, "x", x)
    arguments.require_tensor(NAME, "weight", weight)
    if bias is not None:
        arguments.require_tensor(NAME, "bias", bias)
    parse = _parse_cached if shortcut.nothing_intercepts() else parse_options
    options = parse(weight.shape, *given, *rest)
    return dispatch.call(_OP, x, weight, bias, *options)


_parse_hashable = functools.lru_cache(maxsize=1024, typed=True)(parse_options)
_output_shape_cached = functools.lru_cache(maxsize=1024)(output_shape)
_IMMUTABLE = frozenset((int, bool, float, str, type(None)))


def _parse_cached(weight_shape: torch.Size, *values: Any) -> ConvOptions:
    # A list cannot be a key, a tensor can change, and (2.0, 2) would pass for (2, 2).
    for value in values:
        kind = type(value)
        if kind not in _IMMUTABLE and not (
            kind is tuple and len(value) == 2 and type(value[0]) is type(value[1]) is int
        ):
            return parse_options(weight_shape, *values)
    return _parse_hashable(weight_shape, *values)


def _check_dtypes(x: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    if weight.dtype != x.dtype:
        arguments.refuse(NAME, "weight", f"must have the dtype of x ({x.dtype})", weight.dtype)
    if bias is not None and bias.dtype != x.dtype:
        arguments.refuse(NAME, "bias", f"must have the dtype of x ({x.dtype})", bias.dtype)


def _allocate(x: Tensor, weight: Tensor, shape: Sequence[int]) -> Tensor:
    if len(shape) == 4 and (looks_channels_last(x) or looks_channels_last(weight)):
        _, channels, rows, columns = shape
        if x.device.type != "npu":
            strides = (rows * columns * channels, 1, columns * channels, channels)
            return x.new_empty_strided(shape, strides)
    return x.new_empty(shape)


def _empty_output(x: Tensor, weight: Tensor, bias: Tensor | None, *values: Any) -> Tensor:
    arguments.require_same_device(NAME, "x", x, weight=weight, bias=bias)
    _check_dtypes(x, weight, bias)
    bias_shape = None if bias is None else bias.shape
    shape = output_shape(x.shape, weight.shape, bias_shape, options_from_schema(values))
    return _allocate(x, weight, shape)


def _aten(x: Tensor, weight: Tensor, bias: Tensor | None, *values: Any) -> Tensor:
    return conv_aten.forward(x, weight, bias, options_from_schema(values))


class _AclnnOptions(Structure):
    _fields_ = (
        ("stride", c_int64 * 2),
        ("padding", c_int64 * 4),
        ("dilation", c_int64 * 2),
        ("groups", c_int64),
        ("pool", c_int64 * 2),
        ("pool_stride", c_int64 * 2),
        ("pool_padding", c_int64 * 2),
        ("ceil_mode", c_int32),
        ("activation", c_int32),
        ("negative_slope", c_double),
        ("fast_math", c_int32),
    )


def _ascend(
    x: Tensor, weight: Tensor, bias: Tensor | None, options: ConvOptions, out: Tensor
) -> AclnnCall:
    require_dtype(NAME, "x", x, FLOATS)
    fields = options._asdict() | {"activation": ACTIVATIONS.index(options.activation)}
    return AclnnCall("Conv2dMaxPool", (x, weight, bias, byref(_AclnnOptions(**fields))), out)


_KERNELS = routing.Kernels(_ascend, calls.conv2d_maxpool)


def _compute_on_cpu(x: Tensor, weight: Tensor, bias: Tensor | None, options: ConvOptions) -> Tensor:
    _check_dtypes(x, weight, bias)
    bias_shape = None if bias is None else bias.shape
    shape = _output_shape_cached(x.shape, weight.shape, bias_shape, options)
    out = _allocate(x, weight, shape)
    images, results = (x, out) if len(shape) == 4 else (x.unsqueeze(0), out.unsqueeze(0))
    if _KERNELS.fill(results, images, weight, bias, options):
        return out
    return dispatch.laid_out_as(out, conv_aten.forward(x, weight, bias, options))


def _cpu(x: Tensor, weight: Tensor, bias: Tensor | None, *values: Any) -> Tensor:
    return _compute_on_cpu(x, weight, bias, options_from_schema(values))


def _vmap(
    info: Any, in_dims: tuple[Any, ...], x: Tensor, weight: Tensor, bias: Any, *values: Any
) -> tuple[Tensor, int]:
    """Mapped images join the batch. Mapped filters become more groups, with their own images."""
    count, options = info.batch_size, options_from_schema(values)

    def mapped_first(tensor: Tensor, dim: int | None) -> Tensor:
        return tensor.expand(count, *tensor.shape) if dim is None else tensor.movedim(dim, 0)

    x = mapped_first(x, in_dims[0])
    filters = mapped_first(weight, in_dims[1])
    biases = None if bias is None else mapped_first(bias, in_dims[2])
    bias_shape = None if biases is None else biases.shape[1:]
    shape = output_shape(x.shape[1:], filters.shape[1:], bias_shape, options)
    if in_dims[1] is None and in_dims[2] is None:
        return _OP(x.flatten(0, -4), weight, bias, *options).unflatten(0, x.shape[:-3]), 0
    if count == 0:
        return x.new_empty((0, *shape)), 0
    y = _OP(
        x.movedim(0, -4).flatten(-4, -3),
        filters.flatten(0, 1),
        None if biases is None else biases.flatten(),
        *options._replace(groups=options.groups * count),
    )
    return y.unflatten(-3, (count, shape[-3])), len(shape) - 3


_OP = dispatch.define(
    "fused_conv2d_maxpool(Tensor x, Tensor weight, Tensor? bias, int[2] stride, int[4] padding, "
    "int[2] dilation, int groups, int[2] pool, int[2] pool_stride, int[2] pool_padding, "
    "bool ceil_mode, str? activation, float negative_slope, bool fast_math) -> Tensor",
    cpu=_cpu,
    aten=_aten,
    empty_output=_empty_output,
    derivatives=conv_aten.FusedConv2dMaxPool,
    vmap=_vmap,
)
dispatch.follow_autocast(_OP)


@register_flop_formula(torch.ops.ascend_ops.fused_conv2d_maxpool)
def _flops(x: torch.Size, weight: torch.Size, bias: Any, *values: Any, **_: Any) -> int:
    """As torch counts conv2d: two per product, and nothing for bias, activation or pool."""
    rows, columns = conv_size(x, weight, options_from_schema(values))
    images = x[0] if len(x) == 4 else 1
    return 2 * images * rows * columns * weight[0] * weight[1] * weight[2] * weight[3]

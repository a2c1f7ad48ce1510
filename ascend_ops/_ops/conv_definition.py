"""What the convolutions share: options, checks, shapes, and the vmap rule."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, NamedTuple

import torch
from torch import Tensor

from . import arguments
from .arguments import Bool, Int, Kind, Pair, Real, one_of, refuse
from .conv_aten import ACTIVATIONS, Options, batched, each
from .dispatcher import as_returned, as_tuple
from .sharding import Split

# A huge pool can leave a small result of a huge padded image, whose size would overflow.
_MAX_INT32 = 2**31 - 1

IntOrPair = int | Sequence[int]
Shape = Sequence[int]


def _padding(op: str, name: str, value: Any) -> tuple[int, ...] | str:
    if not isinstance(value, str):
        rows, columns = arguments.pair(op, name, value)
        return rows, rows, columns, columns
    if value not in ("same", "valid"):
        refuse(op, name, "must be an int, a pair of ints, 'same' or 'valid'", repr(value))
    return (0, 0, 0, 0) if value == "valid" else value


Padding = Annotated[tuple[int, ...], Kind("int[4]", _padding)]  # top, bottom, left, right
Activation = Annotated[str | None, one_of(None, *ACTIVATIONS)]
Algorithm = Annotated[str, one_of("auto", "direct")]


def _pair_or_none(op: str, name: str, value: Any) -> tuple[int, int] | None:
    is_unset = value is None or (isinstance(value, (tuple, list)) and not value)
    return None if is_unset else arguments.pair(op, name, value)


PoolStride = Annotated[tuple[int, int], Kind("int[2]", _pair_or_none)]


class PooledOptions(NamedTuple):
    """Pairs are (height, width). Each operator adds `op`, its name."""

    stride: Pair
    padding: Padding
    dilation: Pair
    groups: Int
    pool: Pair
    pool_stride: PoolStride
    pool_padding: Pair
    ceil_mode: Bool
    activation: Activation
    negative_slope: Real
    fast_math: Bool
    algorithm: Algorithm = "auto"

    @property
    def pools(self) -> bool:
        return self.pool != (1, 1) or self.pool_stride != (1, 1)


def settle_sizes(op: str, weight: Tensor, given: dict[str, Any]) -> dict[str, Any]:
    given = settle_padding(op, weight, given)
    return {**given, "pool_stride": given["pool_stride"] or given["pool"]}


def settle_padding(op: str, weight: Tensor, given: dict[str, Any]) -> dict[str, Any]:
    if given["padding"] != "same":
        return given
    if given["stride"] != (1, 1):
        refuse(op, "stride", "must be 1 with padding='same'", given["stride"])
    _check_weight_rank(op, weight.shape)
    return {**given, "padding": same_padding(weight.shape[2:], given["dilation"])}


def same_padding(filter_size: Shape, dilation: Shape) -> tuple[int, ...]:
    rows, columns = (dilation[i] * (filter_size[i] - 1) for i in (0, 1))
    return rows // 2, rows - rows // 2, columns // 2, columns - columns // 2


def _check_weight_rank(op: str, weight: Shape) -> None:
    if len(weight) != 4:
        rule = "must be 4-D (out_channels, in_channels / groups, height, width)"
        refuse(op, "weight", rule, f"shape {tuple(weight)}")


def check_options(options: Options) -> None:
    op = options.op
    pooling = ("pool", "pool_stride") if "pool" in options._fields else ()
    for name in ("stride", "dilation", *pooling):
        if min(getattr(options, name)) < 1:
            refuse(op, name, "must be positive", getattr(options, name))
    if options.groups < 1:
        refuse(op, "groups", "must be positive", options.groups)
    if min(options.padding) < 0:
        refuse(
            op, "padding", "must not be negative", f"{options.padding} (top, bottom, left, right)"
        )
    for name in ("padding", *pooling[:1]):
        if max(getattr(options, name)) > _MAX_INT32:
            refuse(op, name, f"must be at most {_MAX_INT32}", getattr(options, name))
    if pooling and not all(0 <= 2 * options.pool_padding[i] <= options.pool[i] for i in (0, 1)):
        rule = f"must be between 0 and half of pool {options.pool}"
        refuse(op, "pool_padding", rule, options.pool_padding)


def conv_size(x: Shape, weight: Shape, options: Options) -> tuple[int, int]:
    """The height and width of the convolution, before the pool."""
    top, bottom, left, right = options.padding
    padded = (x[-2] + top + bottom, x[-1] + left + right)
    extent = tuple(options.dilation[i] * (weight[2 + i] - 1) + 1 for i in (0, 1))
    if extent[0] > padded[0] or extent[1] > padded[1]:
        rule = f"must fit in the padded x ({padded[0]}x{padded[1]})"
        refuse(options.op, "weight", rule, f"a filter that spans {extent[0]}x{extent[1]}")
    rows, columns = ((padded[i] - extent[i]) // options.stride[i] + 1 for i in (0, 1))
    return rows, columns


def _pooled(size: int, window: int, stride: int, padding: int, ceil_mode: bool) -> int:
    # With ceil_mode the last window may overhang, but must start before the trailing padding.
    slack = 2 * padding - window
    if ceil_mode:
        slack = min(slack + stride - 1, padding - 1)
    return (size + slack) // stride + 1


def _output_shape(
    x: Shape, weight: Shape, bias: Shape | None, residual: Shape | None, options: Options
) -> tuple[int, ...]:
    """Checks the options and the tensors' shapes against each other."""
    op = options.op
    if len(x) not in (3, 4):
        refuse(op, "x", "must be 4-D (N, C, H, W) or 3-D (C, H, W)", f"shape {tuple(x)}")
    _check_weight_rank(op, weight)
    if any(size == 0 for size in weight):
        refuse(op, "weight", "must not be empty", f"shape {tuple(weight)}")
    check_options(options)
    if any(size == 0 for size in x[-3:]):
        refuse(op, "x", "may be empty only in its batch dimension", f"shape {tuple(x)}")
    if weight[0] % options.groups != 0:
        refuse(op, "groups", f"must divide the {weight[0]} filters of weight", options.groups)
    if x[-3] != weight[1] * options.groups:
        rule = (
            f"must have {weight[1] * options.groups} channels for weight of shape {tuple(weight)} "
            f"and groups={options.groups}"
        )
        refuse(op, "x", rule, f"shape {tuple(x)}")
    if bias is not None and (len(bias) != 1 or bias[0] != weight[0]):
        refuse(
            op, "bias", f"must have shape ({weight[0]},), one per filter", f"shape {tuple(bias)}"
        )
    size = conv_size(x, weight, options)
    shape = (*x[:-3], weight[0], *(_pooled_size(size, options) if options.pools else size))
    if residual is not None and tuple(residual) != shape:
        refuse(op, "residual", f"must have the result's shape {shape}", f"shape {tuple(residual)}")
    return shape


def _pooled_size(size: tuple[int, int], options: Options) -> tuple[int, int]:
    windows = zip(size, options.pool, options.pool_stride, options.pool_padding, strict=True)
    rows, columns = (_pooled(*window, options.ceil_mode) for window in windows)
    if rows < 1 or columns < 1:
        rule = f"must fit in the convolution's output ({size[0]}x{size[1]}) and pool_padding"
        refuse(options.op, "pool", rule, options.pool)
    return rows, columns


def _looks_channels_last(x: Tensor) -> bool:
    """torch's test of a 4-D tensor's layout: strides grow from C through W and H to N."""
    shape, strides = x.shape, x.stride()
    least = strides[1]
    if least == 0 or strides[3] < least:
        return False
    if shape[0] > 1 and shape[1:] == (1, 1, 1):  # torch judges a dense copy, which has both layouts
        return False
    for dim in (1, 3, 2, 0):
        if shape[dim] == 0 or strides[dim] < least or (dim == 0 and least == strides[1]):
            return False
        least = strides[dim] * shape[dim]
    return True


def empty_following(x: Tensor, shape: Shape, *models: Tensor) -> Tensor:
    """As in torch, it is channels-last if one of the 4-D `models` is, but never on an NPU."""
    if x.device.type != "npu" and any(map(_looks_channels_last, models)):
        channels, rows, columns = shape[-3:]
        strides = (rows * columns * channels, 1, columns * channels, channels)
        return x.new_empty_strided(shape, strides[-len(shape) :])
    return x.new_empty(shape)


def checked_shape(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, options: Options
) -> tuple[int, ...]:
    others = {"weight": weight, "bias": bias, "residual": residual}
    arguments.require_same_device(options.op, "x", x, **others)
    for name, other in others.items():
        if other is not None and other.dtype != x.dtype:
            refuse(options.op, name, f"must have the dtype of x ({x.dtype})", other.dtype)
    addends = [None if addend is None else addend.shape for addend in (bias, residual)]
    return _output_shape(x.shape, weight.shape, addends[0], addends[1], options)


def empty_output(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, options: Options
) -> Tensor:
    shape = checked_shape(x, weight, bias, residual, options)
    # max_pool2d makes an unbatched result contiguous.
    if len(shape) == 3 and (options.pools or options.op == "fused_conv2d_maxpool"):
        return x.new_empty(shape)
    return empty_following(x, shape, batched(x), weight)


# Under vmap, for each tensor of an operator: the dimension of its channels, counted from the end.
_CHANNELS = {
    "conv2d": ((-3, -4, -1, -3), (-3,)),
    "fused_conv2d_maxpool": ((-3, -4, -1), (-3,)),
    "conv2d_with_choices": ((-3, -4, -1, -3), (-3, -1, -1)),
    "conv2d_backward": ((-3, -3, -4, -1, -1), (-3, -4, -1, -3)),
}


def vmap(info: Any, in_dims: tuple[Any, ...], *args: Any) -> tuple[Any, Any]:
    """Mapped images join the batch. Mapped filters become more groups, with their own images."""
    *tensors, options = args
    count, overload = info.batch_size, getattr(torch.ops.ascend_ops, options.op).default
    inward, outward = _CHANNELS[options.op]

    def mapped_first(x: Any, dim: int | None) -> Any:
        if x is None:
            return None
        return x.expand(count, *x.shape) if dim is None else x.movedim(dim, 0)

    mapped = list(map(mapped_first, tensors, in_dims))
    samples = each(lambda x: torch.empty(x.shape[1:], dtype=x.dtype, device="meta"), *mapped)
    models = as_tuple(overload(*samples, *options))
    shapes = [(count, *y.shape) for y in models]
    if count == 0:
        results = [mapped[0].new_empty((0, *y.shape), dtype=y.dtype) for y in models]
    elif options.op != "conv2d_backward" and in_dims[1] is None and in_dims[2] is None:
        x, *residual = each(lambda x: x.flatten(0, -4), mapped[0], *mapped[3:])
        flat = as_tuple(overload(x, *tensors[1:3], *residual, *options))
        results = [y.reshape(shape) for y, shape in zip(flat, shapes, strict=True)]
    else:
        joined = [
            x if x is None else x.movedim(0, dim - 1).flatten(dim - 1, dim)
            for x, dim in zip(mapped, inward, strict=True)
        ]
        flat = as_tuple(overload(*joined, *options._replace(groups=options.groups * count)))
        results = [
            y.unflatten(dim, (count, shape[dim])).movedim(dim - 1, 0)
            if y.numel()
            else y.reshape(shape)
            for y, shape, dim in zip(flat, shapes, outward, strict=True)
        ]
    return as_returned(results), 0 if len(results) == 1 else (0,) * len(results)


def splits(ranks: int, x: Shape, weight: Shape, *rest: Any) -> Iterator[Split]:
    """By images and by filters, for a result without choices."""
    *addends, options = rest
    if len(x) == 4:
        yield Split([0, None, None, 0][: 2 + len(addends)], [0])
    if options.groups == 1 and weight[0] % ranks == 0:  # or a rank might get no filter
        yield Split([None, 0, 0, len(x) - 3][: 2 + len(addends)], [len(x) - 3])


def flops(x: Shape, weight: Shape, options: Options) -> int:
    """As torch counts conv2d: two per product, and nothing for what follows the sums."""
    rows, columns = conv_size(x, weight, options)
    images = x[0] if len(x) == 4 else 1
    return 2 * images * rows * columns * weight[0] * weight[1] * weight[2] * weight[3]

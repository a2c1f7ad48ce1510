"""The codes of csrc/ops/convolution/training.h, made and used with ATen's operators."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .conv_aten import ACTIVATIONS, Options, activate, aten, window

Shape = Sequence[int]


def is_curved(options: Options) -> bool:
    return bool(options.activation and ACTIVATIONS[options.activation].backward)


def _places(options: Options) -> int:
    return int(options.pool[0] * options.pool[1])


def _codes(options: Options) -> int:
    if options.activation is None or is_curved(options):
        return _places(options)
    return _places(options) + (_places(options) if options.activation == "leaky_relu" else 1)


def kept(result: Shape, dtype: torch.dtype, options: Options) -> list[tuple[Shape, torch.dtype]]:
    """The shapes and dtypes of the choices and the sums."""
    shape, codes = (*result[:-3], *result[-2:], result[-3]), _codes(options)
    code = torch.uint8 if codes <= 256 else torch.int32 if codes < 2**31 else torch.int64
    wide = dtype if dtype == torch.float64 else torch.float32
    return [(shape if codes > 1 else (0,), code), (shape if is_curved(options) else (0,), wide)]


def cut_along(result_dim: Any, rank: int, options: Options) -> list[int | None]:
    """The dimensions of the choices and the sums for the result's batch or channels, if kept."""
    dim = rank - 1 if result_dim == rank - 3 else 0
    return [dim if is_kept else None for is_kept in (_codes(options) > 1, is_curved(options))]


def _corners(like: Tensor, options: Options) -> tuple[Tensor, Tensor]:
    rows, columns = (
        torch.arange(like.shape[i], device=like.device) * options.pool_stride[i]
        - options.pool_padding[i]
        for i in (-2, -1)
    )
    return rows.unsqueeze(1), columns


def _pool(values: Tensor, options: Options) -> tuple[Tensor, Tensor]:
    """The maxima and their places."""
    maxima, pixels = aten.max_pool2d_with_indices(values, *window(options))
    if values.device.type != "npu":
        top, left = _corners(maxima, options)
        width = values.shape[-1]
        return maxima, (pixels // width - top) * options.pool[1] + pixels % width - left
    # There the indices are an opaque mask.
    (rows, columns), (top, left) = options.pool, options.pool_padding
    windows = F.pad(values, (left, columns, top, rows), value=-torch.inf)
    for i, size in enumerate(maxima.shape[2:]):
        windows = windows.unfold(2 + i, options.pool[i], options.pool_stride[i]).narrow(
            2 + i, 0, size
        )
    return maxima, windows.flatten(-2).argmax(-1)


def choose(z: Tensor, options: Options) -> tuple[Tensor, Tensor, Tensor]:
    """The result, and its codes and sums with the channels last, from a batch of sums."""
    y = activate(z, options)
    codes = torch.zeros_like(z, dtype=torch.uint8)
    if options.pools:
        y, codes = _pool(y, options)
        z = _gathered(z, _pixels(codes, z.shape, options)[0])
    if options.activation and (bends := ACTIVATIONS[options.activation].bends):
        beyond = (
            codes + _places(options) if options.activation == "leaky_relu" else _places(options)
        )
        codes = torch.where(bends(z), beyond, codes)
    return y, codes.movedim(-3, -1), z.movedim(-3, -1)


def _pixels(places: Tensor, shape: Shape, options: Options) -> tuple[Tensor, Tensor]:
    """Where in its plane each place lies, and whether it does."""
    top, left = _corners(places, options)
    row, column = top + places // options.pool[1], left + places % options.pool[1]
    inside = (row >= 0) & (row < shape[-2]) & (column >= 0) & (column < shape[-1])
    return torch.where(inside, row * shape[-1] + column, 0), inside


def _planes(x: Tensor) -> Tensor:
    # Not flatten, which torch.autograd.functional's vectorize=True cannot map.
    return x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1])


def _gathered(z: Tensor, pixels: Tensor) -> Tensor:
    return _planes(z).gather(-1, _planes(pixels)).reshape(pixels.shape)


def _codes_of(choices: Tensor | None, result: Shape, like: Tensor, options: Options) -> Tensor:
    if choices is not None and _codes(options) > 1:
        return choices.movedim(-1, -3).long()
    return torch.zeros(result, dtype=torch.int64, device=like.device)


def _through_pieces(change: Tensor, codes: Tensor, options: Options) -> Tensor:
    places = _places(options)
    if options.activation == "leaky_relu":
        change, places = (
            torch.where(codes < places, change, change * options.negative_slope),
            2 * places,
        )
    change = torch.where((codes >= 0) & (codes < places), change, 0)
    return change / 6 if options.activation == "hardsigmoid" else change


def through_curve(change: Tensor, sums: Tensor, options: Options) -> Tensor:
    """Multiplies a change of the result's shape by a curved activation's slope."""
    backward = ACTIVATIONS[options.activation].backward
    assert backward
    return backward(change.to(sums.dtype), sums.movedim(-1, -3)).to(change.dtype)


def picked(change: Tensor, choices: Tensor | None, result: Shape, options: Options) -> Tensor:
    """Takes a change of the sums through the pool and any straight activation."""
    codes = _codes_of(choices, result, change, options)
    if options.pools:
        pixels, inside = _pixels(codes % _places(options), change.shape, options)
        change = torch.where(inside, _gathered(change, pixels), 0)
    return _through_pieces(change, codes, options)


def spread(grad: Tensor, choices: Tensor | None, size: Shape, options: Options) -> Tensor:
    """The transpose of `picked`, for sums of this height and width."""
    if _codes(options) == 1 and not options.pools:
        return grad
    codes = _codes_of(choices, grad.shape, grad, options)
    grad = _through_pieces(grad, codes, options)
    if not options.pools:
        return grad
    pixels, inside = _pixels(codes % _places(options), size, options)
    planes = grad.new_zeros((*grad.shape[:-2], size[0] * size[1]))
    planes = planes.scatter_add(-1, _planes(pixels), _planes(torch.where(inside, grad, 0)))
    return planes.unflatten(-1, size)

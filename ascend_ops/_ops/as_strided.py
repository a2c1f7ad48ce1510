"""as_strided: any strided view of a tensor's elements, as a new contiguous tensor."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .arguments import SymInt, SymInts
from .definition import Operator
from .dispatcher import Derivatives, on_ascend
from .matmul import summed_to
from .sharding import SUMMED, Split, on_whole

MAX_RANK = 8
_MAX_BYTES = 2**56

Ints = Sequence[int]


class View(NamedTuple):
    size: SymInts
    stride: SymInts
    storage_offset: SymInt = 0


def as_strided(x: Tensor, size: Ints, stride: Ints, storage_offset: int = 0) -> Tensor:
    """Returns `out[i, j, ...] = x.reshape(-1)[storage_offset + i * stride[0] + j * stride[1] ...]`.

    Unlike `torch.as_strided`, it copies, it takes negative strides, and it indexes the elements of
    `x` in row-major order, not its storage. `size` has at most 8 dimensions. On the NPU and in the
    simulator, elements must be 1, 2, 4 or 8 bytes wide.

    Raises:
        RuntimeError: an index lies outside `x`, or the result is too large.
    """
    return _OP((x,), (size, stride, storage_offset))


def _index_range(size: Ints, stride: Ints, offset: int) -> tuple[int, int]:
    """The lowest and the highest index that a non-empty result reads."""
    lowest = highest = offset
    for extent, step in zip(size, stride, strict=True):
        if step < 0:
            lowest += (extent - 1) * step
        else:
            highest += (extent - 1) * step
    return lowest, highest


def _check(x: Tensor, size: Ints, stride: Ints, offset: int) -> None:
    if len(size) > MAX_RANK:
        raise RuntimeError(
            f"as_strided: size must have at most {MAX_RANK} dimensions, got {len(size)}"
        )
    if len(stride) != len(size):
        raise RuntimeError(
            f"as_strided: stride must have a value for each dimension of size {tuple(size)}, "
            f"got {tuple(stride)}"
        )
    size_bytes, is_empty = x.element_size(), False
    for extent in size:
        if extent < 0:
            raise RuntimeError(f"as_strided: size must not be negative, got {tuple(size)}")
        if extent == 0:
            is_empty = True
        else:
            size_bytes *= extent
    if size_bytes > _MAX_BYTES:
        raise RuntimeError(
            f"as_strided: size {tuple(size)} is too large: it overflows the limit of 2**56 bytes"
        )
    if is_empty:
        return
    for sign, index in zip((-1, 1), _index_range(size, stride, offset), strict=True):
        if index < 0 or index >= x.numel():
            corner = (n - 1 if sign * step > 0 else 0 for n, step in zip(size, stride, strict=True))
            raise RuntimeError(
                f"as_strided: size {tuple(size)}, stride {tuple(stride)} and storage_offset "
                f"{offset} must stay within the {x.numel()} elements of x, but element "
                f"{tuple(corner)} reads index {index}"
            )


def _empty_output(x: Tensor, view: View) -> Tensor:
    _check(x, *view)
    return x.new_empty(view.size)


def _indices(size: Ints, stride: Ints, offset: int, device: torch.device) -> Tensor:
    index = torch.full((), offset, dtype=torch.int64, device=device)
    for extent, step in zip(size, stride, strict=True):
        index = index.unsqueeze(-1) + torch.arange(extent, device=device) * step
    return index


def _aten(x: Tensor, view: View) -> Tensor:
    if any(extent == 0 for extent in view.size):
        return x.new_zeros(view.size)
    return x.reshape(-1).index_select(0, _indices(*view, x.device).flatten()).view(view.size)


def _summed_back(grad: Tensor, elems: int, stride: Ints, offset: int) -> Tensor:
    """Adds each element of `grad` to the one it was read from. 16-bit sums are rounded once."""
    wide = grad.to(torch.promote_types(grad.dtype, torch.float32))
    for dim, step in enumerate(stride):
        if step == 0:
            wide = wide.sum(dim, keepdim=True)
    index = _indices(wide.shape, stride, offset, grad.device)
    return wide.new_zeros(elems).index_add(0, index.flatten(), wide.reshape(-1)).to(grad.dtype)


def _copied_back(grad: Tensor, elems: int, view: View) -> Tensor | None:
    """The same as a copy, if the view reorders or repeats a run of elements that has no gaps."""
    if not all(type(each) is int for each in (*view.size, *view.stride, view.storage_offset)):
        return None  # sorting would fix them
    distinct = [extent if step else 1 for extent, step in zip(view.size, view.stride, strict=True)]
    size: list[int] = []
    stride: list[int] = []
    offset = 0
    for dim in sorted(range(len(distinct)), key=lambda dim: abs(view.stride[dim])):
        if distinct[dim] > 1:
            if abs(view.stride[dim]) != math.prod(size):
                return None
            step = math.prod(distinct[dim + 1 :])
            size.insert(0, distinct[dim])
            stride.insert(0, step if view.stride[dim] > 0 else -step)
            offset += (distinct[dim] - 1) * step * (view.stride[dim] < 0)
    run = _OP.overload(summed_to(grad, distinct), size, stride, offset).view(-1)
    lowest, highest = _index_range(*view)
    return run if len(run) == elems else torch.constant_pad_nd(run, (lowest, elems - 1 - highest))


class AsStrided(Derivatives):
    @staticmethod
    def save(ctx: Any, output: Tensor, *tensors: Tensor) -> None:
        ctx.shape, ctx.elems = tensors[0].shape, tensors[0].numel()

    @staticmethod
    def gradients(ctx: Any, *grads: Tensor) -> tuple[Tensor]:
        def gradient(grad: Tensor) -> Tensor:
            if grad.numel() == 0:
                return grad.new_zeros(ctx.shape)
            flat = _copied_back(grad, ctx.elems, ctx.options) if on_ascend(grad) else None
            if flat is None:
                flat = _summed_back(grad, ctx.elems, *ctx.options[1:])
            return flat.view(ctx.shape)

        return (on_whole(gradient, grads[0]),)

    @staticmethod
    def tangent(ctx: Any, *tangents: Tensor) -> Tensor:
        return _OP.overload(tangents[0], *ctx.options)


def _vmap(info: Any, in_dims: tuple[int], x: Tensor, view: View) -> tuple[Tensor, int]:
    x, (size, stride, offset) = x.movedim(in_dims[0], 0), view
    # A sample's indices must stay within that sample.
    sample = x.new_empty(x.shape[1:], device="meta")
    _check(sample, *view)
    if info.batch_size == 0:
        return _OP.overload(x, [0], [0]).view(0, *size), 0
    if len(size) == MAX_RANK:
        return torch.stack([_OP.overload(each, *view) for each in x]), 0
    return _OP.overload(x, [info.batch_size, *size], [sample.numel(), *stride], offset), 0


def _splits(ranks: int, x: Ints, view: View) -> Iterator[Split]:
    (size, stride, offset), sample_elems = view, math.prod(x[1:])
    if x and size and size[0] == x[0] and stride[0] == sample_elems:
        lowest, highest = _index_range(size[1:], stride[1:], offset)
        if lowest >= 0 and highest < sample_elems:
            yield Split([0], [0])
    yield Split([SUMMED], [SUMMED])


_OP = Operator(
    as_strided,
    "(Tensor x) -> Tensor",
    View,
    empty_outputs=_empty_output,
    aten=_aten,
    derivatives=AsStrided,
    vmap=_vmap,
    splits=_splits,
)

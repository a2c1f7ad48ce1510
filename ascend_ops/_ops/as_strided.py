"""as_strided: any strided view of a tensor's elements, as a new contiguous tensor."""

from collections.abc import Sequence
from ctypes import c_int64, c_uint64
from typing import Any

import torch
from torch import Tensor

from .._cpu import calls
from . import arguments, dispatch, routing, shortcut
from .aclnn_call import AclnnCall, as_movable

MAX_RANK = 8
_MAX_BYTES = 2**56

Ints = Sequence[int]


def as_strided(x: Tensor, size: Ints, stride: Ints, storage_offset: int = 0) -> Tensor:
    """Returns `out[i, j, ...] = x.reshape(-1)[storage_offset + i * stride[0] + j * stride[1] ...]`.

    Unlike `torch.as_strided`, it copies, it takes negative strides, and it indexes the elements of
    `x` in row-major order, not its storage. `size` has at most 8 dimensions. On the NPU and in the
    simulator, elements must be 1, 2, 4 or 8 bytes wide.

    Raises:
        RuntimeError: an index lies outside `x`, or the result is too large.
    """
    if shortcut.is_overridden(x):
        return torch.overrides.handle_torch_function(
            as_strided, (x,), x, size, stride, storage_offset
        )
    arguments.require_tensor("as_strided", "x", x)
    size = arguments.integers("as_strided", "size", size)
    stride = arguments.integers("as_strided", "stride", stride)
    storage_offset = arguments.integer("as_strided", "storage_offset", storage_offset)
    if shortcut.nothing_intercepts() and shortcut.is_plain(x):
        return _cpu(x, size, stride, storage_offset)
    return dispatch.call(_OP, x, size, stride, storage_offset)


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


def _empty_output(x: Tensor, size: Ints, stride: Ints, offset: int = 0) -> Tensor:
    _check(x, size, stride, offset)
    return x.new_empty(size)


def _indices(size: Ints, stride: Ints, offset: int, device: torch.device) -> Tensor:
    index = torch.full((), offset, dtype=torch.int64, device=device)
    for extent, step in zip(size, stride, strict=True):
        index = index.unsqueeze(-1) + torch.arange(extent, device=device) * step
    return index


def _aten(x: Tensor, size: Ints, stride: Ints, offset: int = 0) -> Tensor:
    if any(extent == 0 for extent in size):
        return x.new_zeros(size)
    indices = _indices(size, stride, offset, x.device)
    return x.reshape(-1).index_select(0, indices.flatten()).view(size)


def _ascend(x: Tensor, stride: Ints, offset: int, out: Tensor) -> AclnnCall:
    x, out = as_movable("as_strided", x, out)
    dims = c_int64 * out.dim()
    view = (dims(*out.shape), dims(*stride), c_uint64(out.dim()), c_int64(offset))
    return AclnnCall("AsStrided", (x, *view), out)


_KERNELS = routing.Kernels(_ascend, calls.as_strided)


def _cpu(x: Tensor, size: Ints, stride: Ints, offset: int = 0) -> Tensor:
    out = _empty_output(x, size, stride, offset)
    if _KERNELS.fill(out, x, stride, offset):
        return out
    return out.copy_(_aten(x, size, stride, offset))


def _summed_back(grad: Tensor, elems: int, stride: Ints, offset: int) -> Tensor:
    """Adds each element of `grad` to the one it was read from. 16-bit sums are rounded once."""
    wide = grad.to(torch.promote_types(grad.dtype, torch.float32))
    for dim, step in enumerate(stride):
        if step == 0:
            wide = wide.sum(dim, keepdim=True)
    index = _indices(wide.shape, stride, offset, grad.device)
    return wide.new_zeros(elems).index_add(0, index.flatten(), wide.reshape(-1)).to(grad.dtype)


class AsStrided(dispatch.Derivatives):
    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        x, ctx.size, ctx.stride, ctx.offset = inputs[:4]
        ctx.shape, ctx.elems = x.shape, x.numel()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        if grads[0].numel() == 0:
            return grads[0].new_zeros(ctx.shape), None, None, None, None
        flat = _summed_back(grads[0], ctx.elems, ctx.stride, ctx.offset)
        return flat.view(ctx.shape), None, None, None, None

    @staticmethod
    def tangent(ctx: Any, *tangents: Tensor) -> Tensor:
        return _OP(tangents[0], ctx.size, ctx.stride, ctx.offset)


def _vmap(
    info: Any, in_dims: tuple[int, ...], x: Tensor, size: Ints, stride: Ints, offset: int = 0
) -> tuple[Tensor, int]:
    x = x.movedim(in_dims[0], 0)
    # A sample's indices must stay within that sample.
    sample = x.new_empty(x.shape[1:], device="meta")
    _check(sample, size, stride, offset)
    if info.batch_size == 0:
        return _OP(x, [0], [0]).view(0, *size), 0
    if len(size) == MAX_RANK:
        return torch.stack([_OP(each, size, stride, offset) for each in x]), 0
    return _OP(x, [info.batch_size, *size], [sample.numel(), *stride], offset), 0


_OP = dispatch.define(
    "as_strided(Tensor x, SymInt[] size, SymInt[] stride, SymInt storage_offset=0) -> Tensor",
    cpu=_cpu,
    aten=_aten,
    empty_output=_empty_output,
    derivatives=AsStrided,
    vmap=_vmap,
)

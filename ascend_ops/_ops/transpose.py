"""transpose: two dimensions swapped, as a new contiguous tensor."""

from ctypes import c_int64
from typing import Any

import torch
from torch import Tensor

from .._cpu import calls
from . import arguments, dispatch, routing, shortcut
from .aclnn_call import AclnnCall, as_movable


def transpose(x: Tensor, dim0: int = -2, dim1: int = -1) -> Tensor:
    """Returns `x.transpose(dim0, dim1)` as a new contiguous tensor, bit for bit.

    The result never shares memory with `x`. On the NPU and in the simulator, elements must be 1, 2,
    4 or 8 bytes wide.

    Raises:
        IndexError: a dimension is out of range.
    """
    plain = shortcut.nothing_intercepts() and shortcut.is_plain(x)
    if plain and type(dim0) is int and type(dim1) is int:
        return _cpu(x, dim0, dim1)
    if shortcut.is_overridden(x):
        return torch.overrides.handle_torch_function(transpose, (x,), x, dim0, dim1)
    arguments.require_tensor("transpose", "x", x)
    dim0 = arguments.integer("transpose", "dim0", dim0)
    dim1 = arguments.integer("transpose", "dim1", dim1)
    return dispatch.call(_OP, x, dim0, dim1)


def _wrap_dims(rank: int, dim0: int, dim1: int) -> tuple[int, int]:
    count = rank or 1
    if -count <= dim0 < count and -count <= dim1 < count:
        return dim0 % count, dim1 % count
    name, dim = ("dim1", dim1) if -count <= dim0 < count else ("dim0", dim0)
    raise IndexError(
        f"transpose: {name} must be in [{-count}, {count - 1}] for a {rank}-D x, got {dim}"
    )


def _empty_output(x: Tensor, dim0: int = -2, dim1: int = -1) -> Tensor:
    shape = list(x.shape)
    dim0, dim1 = _wrap_dims(len(shape), dim0, dim1)
    if shape:
        shape[dim0], shape[dim1] = shape[dim1], shape[dim0]
    return x.new_empty(shape)


def _aten(x: Tensor, dim0: int = -2, dim1: int = -1) -> Tensor:
    return x.transpose(dim0, dim1).clone(memory_format=torch.contiguous_format)


def _ascend(x: Tensor, dim0: int, dim1: int, out: Tensor) -> AclnnCall:
    x, out = as_movable("transpose", x, out)
    return AclnnCall("Transpose", (x, c_int64(dim0), c_int64(dim1)), out)


_KERNELS = routing.Kernels(_ascend, calls.transpose)


def _cpu(x: Tensor, dim0: int = -2, dim1: int = -1) -> Tensor:
    out = _empty_output(x, dim0, dim1)
    count = x.dim() or 1
    if _KERNELS.fill(out, x, dim0 % count, dim1 % count):
        return out
    return out.copy_(x.transpose(dim0, dim1))


class Transpose(dispatch.Derivatives):
    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.dims = inputs[1:3]

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return grads[0].transpose(*ctx.dims), None, None, None

    @staticmethod
    def tangent(ctx: Any, *tangents: Tensor) -> Tensor:
        return tangents[0].transpose(*ctx.dims).clone(memory_format=torch.contiguous_format)


def _vmap(
    info: Any, in_dims: tuple[int, ...], x: Tensor, dim0: int = -2, dim1: int = -1
) -> tuple[Tensor, int]:
    dim0, dim1 = _wrap_dims(x.dim() - 1, dim0, dim1)
    shift = min(x.dim() - 1, 1)
    return _OP(x.movedim(in_dims[0], 0), dim0 + shift, dim1 + shift), 0


_OP = dispatch.define(
    "transpose(Tensor x, int dim0=-2, int dim1=-1) -> Tensor",
    cpu=_cpu,
    aten=_aten,
    empty_output=_empty_output,
    derivatives=Transpose,
    vmap=_vmap,
)

"""transpose: two dimensions swapped, as a new contiguous tensor."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .arguments import Int
from .definition import Operator
from .dispatcher import Derivatives, on_ascend
from .sharding import SUMMED, Split


class TransposeOptions(NamedTuple):
    dim0: Int = -2
    dim1: Int = -1


def transpose(x: Tensor, dim0: int = -2, dim1: int = -1) -> Tensor:
    """Returns `x.transpose(dim0, dim1)` as a new contiguous tensor, bit for bit.

    The result never shares memory with `x`. On the NPU and in the simulator, elements must be 1, 2,
    4 or 8 bytes wide.

    Raises:
        IndexError: a dimension is out of range.
    """
    return _OP((x,), (dim0, dim1))


def _wrapped(rank: int, dims: TransposeOptions) -> tuple[int, int]:
    count = rank or 1
    for name, dim in dims._asdict().items():
        if not -count <= dim < count:
            raise IndexError(
                f"transpose: {name} must be in [{-count}, {count - 1}] for a {rank}-D x, got {dim}"
            )
    return dims.dim0 % count, dims.dim1 % count


def _empty_output(x: Tensor, dims: TransposeOptions) -> Tensor:
    shape = list(x.shape)
    dim0, dim1 = _wrapped(len(shape), dims)
    if shape:
        shape[dim0], shape[dim1] = shape[dim1], shape[dim0]
    return x.new_empty(shape)


def _aten(x: Tensor, dims: TransposeOptions) -> Tensor:
    return x.transpose(*dims).clone(memory_format=torch.contiguous_format)


class Transpose(Derivatives):
    @staticmethod
    def gradients(ctx: Any, *grads: Tensor) -> tuple[Tensor]:
        # On the CPU, torch's kernels read a view as it lies. An NPU's would copy it first.
        swap = _OP.overload if on_ascend(grads[0]) else torch.transpose
        return (swap(grads[0], *ctx.options),)

    @staticmethod
    def tangent(ctx: Any, *tangents: Tensor) -> Tensor:
        return _aten(tangents[0], ctx.options)


def _vmap(info: Any, in_dims: tuple[int], x: Tensor, dims: TransposeOptions) -> tuple[Tensor, int]:
    dim0, dim1 = _wrapped(x.dim() - 1, dims)
    shift = min(x.dim() - 1, 1)
    return _OP.overload(x.movedim(in_dims[0], 0), dim0 + shift, dim1 + shift), 0


def _splits(ranks: int, x: Sequence[int], dims: TransposeOptions) -> Iterator[Split]:
    dim0, dim1 = _wrapped(len(x), dims)
    for dim in range(len(x)):
        yield Split([dim], [{dim0: dim1, dim1: dim0}.get(dim, dim)])
    yield Split([SUMMED], [SUMMED])


_OP = Operator(
    transpose,
    "(Tensor x) -> Tensor",
    TransposeOptions,
    empty_outputs=_empty_output,
    aten=_aten,
    derivatives=Transpose,
    vmap=_vmap,
    splits=_splits,
)

"""Lays out a tiled call's arguments as CANN's runtime does, launches it, and gathers results."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..arguments import Result, Table, Workspace
from ..library import Library
from ..targets import Target
from .binding import Groups
from .call import Call, plain
from .definition import Json, Parameter

# ops::ScalarType
_SCALAR_TYPES = [f"{sign}int{bits}" for bits in (64, 32, 16, 8) for sign in ("u", "")]
_SCALAR_TYPES += ["float32", "float16"]
_SHAPE_WORDS = 9  # a rank, and eight extents
_WIDE_EXTENTS = 1 << 31  # a flag in that rank


def reshaped(outputs: Groups) -> list[Parameter]:
    """The outputs whose shapes the kernel writes, to a parameter after the last of them."""
    return [each for each in outputs if each.notes.get("is_reshaped")]


def launch(
    library: Library, kernel: str, call: Call, tiling: Json, data: bytes, target: Target
) -> Groups:
    everything = [x for group in (*call.inputs.values(), *call.outputs.values()) for x in group]
    dense = {id(x): plain(x) for x in everything}
    arguments: list[object] = []
    for each, group in [*call.inputs.items(), *call.outputs.items()]:
        tensors = [dense[id(x)] for x in group]
        is_filled = tiling["needs_atomic"] and "initial" in each.notes
        for x in tensors if is_filled else ():
            _fill(x, each.notes["initial"], call.row.number)
        if not tensors:
            arguments.append(None)
        elif each.is_list:
            arguments.append(_table(tensors))
        elif each in call.fresh and each.notes.get("is_reshaped"):
            arguments.append(tensors[0].zero_())  # The kernel may leave its end unwritten.
        else:
            is_blank = each in call.fresh and not is_filled
            arguments.append(Result(each.name, tensors[0]) if is_blank else tensors[0])
    words = len(reshaped(call.outputs)), _SHAPE_WORDS
    shapes = torch.zeros(words, dtype=torch.int64, device=target.device)
    arguments += [shapes] if words[0] else []
    arguments += [Workspace(sum(tiling["workspaces"])), data or None]
    # CANN's operators count on its allocator's padding, and copy a tensor's last block whole.
    library.launch(kernel, tiling["blocks"], arguments, target=target, pads_tensors=True)

    for group in call.outputs.values():
        for x in group:
            if dense[id(x)].data_ptr() != x.data_ptr():
                x.detach().copy_(dense[id(x)])
    results = dict(call.outputs)
    for each, row in zip(reshaped(results), shapes.tolist() if words[0] else (), strict=True):
        results[each] = [_cut(kernel, each.name, x, row) for x in results[each]]
    return results


def _fill(x: Tensor, initial: Sequence[tuple[int, float]], row: int) -> None:
    kind, value = initial[row % len(initial)]
    pattern = torch.tensor([value], dtype=getattr(torch, _SCALAR_TYPES[kind]), device="cpu")
    data = pattern.view(torch.uint8).repeat(-(-x.nbytes // pattern.nbytes))[: x.nbytes]
    x.view(-1).view(torch.uint8).copy_(data)


def _table(tensors: Sequence[Tensor]) -> Table:
    """What ListTensorDesc reads: where the addresses begin, each tensor's shape, the addresses."""
    shapes = []
    for index, x in enumerate(tensors):
        extents = x.shape or (1,)
        shapes += [len(extents) | (index or len(tensors)) << 32, *extents]
    return Table([8 * (1 + len(shapes)), *shapes, *tensors])


def _cut(kernel: str, name: str, x: Tensor, row: Sequence[int]) -> Tensor:
    rank = row[0] & (_WIDE_EXTENTS - 1)
    shape = [each if row[0] & _WIDE_EXTENTS else each & 0xFFFFFFFF for each in row[1 : 1 + rank]]
    if rank >= _SHAPE_WORDS or min(shape, default=0) < 0 or math.prod(shape) > x.numel():
        raise RuntimeError(
            f"{kernel.rpartition(':')[2]}: the kernel gave {name} the rank {rank} and the shape "
            f"{shape}, which must fit 8 dimensions and its {x.numel():,} elements"
        )
    return x.reshape(-1)[: math.prod(shape)].view(shape)

"""Tells DTensor how each operator's work can be shared out.

Importing DTensor takes longer than importing this package, so that waits for the first of them.
"""

import functools
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from torch import Tensor

from .. import _compat

SUMMED = "summed"  # each rank holds a term of the value


class Split(NamedTuple):
    """For each tensor: the dimension that is cut, SUMMED, or None if every rank has all of it."""

    inputs: Sequence[int | str | None]
    outputs: Sequence[int | str | None]


_waiting: list[Any] = []
_lock = threading.Lock()


def announce(operator: Any) -> None:
    _waiting.append(operator)
    if _dtensor_class():
        _register()


def notice(tensors: Iterable[Any]) -> None:
    """Must see a call before DTensor does."""
    if _waiting and (kind := _dtensor_class()) and any(isinstance(x, kind) for x in tensors):
        _register()


def on_whole(function: Callable[[Tensor], Tensor], x: Any) -> Tensor:
    """`function(x)`, for one that DTensor has no rules for."""
    if not isinstance(x, _dtensor_class()):
        return function(x)
    return type(x).from_local(function(x.full_tensor()), x.device_mesh, run_check=False)


def without_uneven_shards(x: Any) -> Any:
    """Gathers those, as DTensor cannot reshape them."""
    if not isinstance(x, _dtensor_class()):
        return x
    from torch.distributed.tensor import Replicate

    pairs = zip(x.placements, x.device_mesh.shape, strict=True)
    even = [Replicate() if p.is_shard() and x.shape[p.dim] % ranks else p for p, ranks in pairs]
    return x.redistribute(placements=even)


def _dtensor_class() -> Any:
    return getattr(sys.modules.get("torch.distributed.tensor"), "DTensor", ())


def _register() -> None:
    with _lock:
        for operator in _waiting:
            _compat.register_sharding(operator.overload, functools.partial(_placements, operator))
        _waiting.clear()


def _placements(operator: Any, *args: Any) -> list[tuple[list[Any], list[Any]]]:
    """DTensor takes the way that moves least, and of equal ones the first."""
    from torch.distributed.tensor import Partial, Replicate, Shard

    def placement(how: Any) -> Any:
        return Replicate() if how is None else Partial() if how == SUMMED else Shard(how)

    specs, values = operator.split(args)
    shapes = [None if spec is None else spec.shape for spec in specs]
    results = operator.schema.partition("->")[2].count("Tensor")
    splits = [Split([None] * len(specs), [None] * results)]
    if operator.splits:
        splits += operator.splits(
            specs[0].mesh.size(), *shapes, operator.options_from_schema(values)
        )
    return [
        (
            [*map(placement, outputs)],
            [placement(how) for how, spec in zip(inputs, specs, strict=True) if spec is not None],
        )
        for inputs, outputs in splits
    ]

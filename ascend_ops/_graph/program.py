"""A graph as a plain list of calls, which can be pickled and needs no tracing to be loaded."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from .. import _compat
from .._backends.chain import leave_to_torch
from .._fuse.model import Skipped

# Two values that every program has.
DEVICE, WEIGHTS = "<device>", "<weights>"
_SLOW = re.compile(r"aten\.(conv|scaled_dot_product_attention|einsum)")


@dataclass(frozen=True)
class Ref:
    """An argument that is an input, a constant or the result of an earlier call."""

    name: str


class TorchName:
    """An operator or a memory format, which pickle refuses, by its path from `torch`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.value = operator.attrgetter(path)(torch)

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchName, (self.path,)


def resolve(argument: Any, values: dict[str, Any]) -> Any:
    kind = type(argument)
    if kind is Ref:
        return values[argument.name]
    if kind is list or kind is tuple:
        return kind([resolve(each, values) for each in argument])
    if kind is dict:
        return {name: resolve(each, values) for name, each in argument.items()}
    return argument.value if kind is TorchName else argument


def references(argument: Any) -> list[str]:
    if isinstance(argument, dict):
        argument = list(argument.values())
    if isinstance(argument, (list, tuple)):
        return [name for each in argument for name in references(each)]
    return [argument.name] if isinstance(argument, Ref) else []


class Call(NamedTuple):
    name: str  # of its result
    target: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    label: str = ""
    skipped: Skipped | None = None

    @property
    def function(self) -> Any:
        return self.target.value if type(self.target) is TorchName else self.target

    def run(self, values: dict[str, Any]) -> Any:
        return self.function(*resolve(self.args, values), **resolve(self.kwargs, values))

    def pretend(self, values: dict[str, Any]) -> Any:
        """Where only shapes matter, the operators that take a CPU long give zeros."""
        if not _SLOW.search(getattr(self.target, "path", "")):
            return self.run(values)
        names = references((self.args, self.kwargs))
        shapes = {name: _blank(values[name], "meta") for name in names}
        return _compat.tree_map(lambda x: _blank(x, "cpu"), self.run(shapes))


def _blank(x: Any, device: str) -> Any:
    return torch.zeros_like(x, device=device) if isinstance(x, torch.Tensor) else x


class Program:
    def __init__(self, inputs: Sequence[str], calls: Sequence[Call], outputs: list[Any]) -> None:
        self.inputs, self.calls, self.outputs = tuple(inputs), tuple(calls), outputs
        seen = dict.fromkeys(references(outputs))
        self._last_uses = []
        for call in reversed(calls):
            used = dict.fromkeys([*references((call.args, call.kwargs)), call.name])
            self._last_uses.append([name for name in used if name not in seen])
            seen |= used
        self._last_uses.reverse()
        known = {DEVICE, WEIGHTS, *inputs, *(call.name for call in calls)}
        self.constants = tuple(name for name in seen if name not in known)

    def run(self, inputs: Iterable[Any], weights: Any, device: torch.device) -> list[Any]:
        values = {DEVICE: device, WEIGHTS: weights, **weights.on(device, self.constants)}
        values.update(zip(self.inputs, inputs, strict=True))
        for call, last_uses in zip(self.calls, self._last_uses, strict=True):
            is_needed = not call.skipped or leave_to_torch(*call.skipped) or device.type != "cpu"
            values[call.name] = call.run(values) if is_needed else call.pretend(values)
            for name in last_uses:
                del values[name]
        return resolve(self.outputs, values)

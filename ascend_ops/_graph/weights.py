"""Frozen tensors: plain on the CPU, which is what gets stored, and packed wherever chains run."""

import collections
import re
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._backends import cpu, npu
from .._backends.chain import View
from . import layers, packing
from .arena import aligned


class Recipe(NamedTuple):
    """How some frozen tensors become arguments of a step."""

    kind: str
    names: tuple[str | None, ...]
    options: tuple[Any, ...] = ()


def _plain(x: Tensor) -> dict[str, Any]:
    return {"tensor": layers.laid_out(x, layers.CHANNELS_LAST) if x.dim() == 4 else x.contiguous()}


_COOKS: dict[str, Any] = {
    "plain": _plain,
    "depthwise": lambda weight: {"tensor": weight.permute(1, 2, 3, 0).contiguous()},
    "convolution": packing.pack_convolution,
    "groups": packing.as_groups,
    "transposed": packing.pack_transposed,
    "linear": packing.pack_linear,
}


class Pack:
    """The constants of a chain, which it takes as one tensor of bytes: its first input."""

    def __init__(self, recipes: Sequence[Recipe]) -> None:
        self.recipes = recipes
        self.arguments: dict[Recipe, dict[str, Any]] = {}


class Weights:
    def __init__(self, tensors: dict[str, Tensor] | None = None) -> None:
        self.tensors = tensors or {}
        self._packs: dict[tuple[Recipe, ...], Pack] = {}
        self._copies: dict[tuple[Any, torch.device], Tensor] = {}
        self._lock = threading.Lock()
        self._numbers: dict[Any, int] = {}
        self._drop_native()

    def __reduce__(self) -> tuple[Any, ...]:
        return Weights, (self.tensors,)

    def _drop_native(self) -> None:
        self._native: cpu.Chains | None = None
        # For each segment. They hold the plain tensors and `native`.
        self.cpu_lowerings: dict[Any, dict[Any, Any]] = collections.defaultdict(dict)

    def add(self, name: str, value: Tensor, taken: set[str]) -> str:
        """Keeps a copy, or shares that of another program. `taken` has this program's names."""
        stem = name = re.sub(r"\W", "_", name) + "_frozen"
        number = 0
        while name in taken or not self._is_free_for(name, value):
            number += 1
            name = f"{stem}{number}"
        if name not in self.tensors:
            self.tensors[name] = value.clone()
        taken.add(name)
        return name

    def _is_free_for(self, name: str, value: Tensor) -> bool:
        held = self.tensors.get(name)
        return held is None or (held.dtype == value.dtype and torch.equal(held, value))

    def devices(self) -> set[torch.device]:
        return {device for _, device in list(self._copies)}

    def forget(self, device: torch.device) -> None:
        with self._lock:
            self._copies = {key: x for key, x in self._copies.items() if key[1] != device}
            if device.type == "cpu":
                self._drop_native()

    def update(self, tensors: dict[str, Tensor]) -> None:
        """Copies are rewritten in place, as a captured graph may hold their addresses."""
        with self._lock, torch.inference_mode():
            self.tensors = tensors
            for (source, _), x in self._copies.items():
                x.copy_(self._on_cpu(source))
            self._drop_native()

    def native(self) -> cpu.Chains:
        """It packs the CPU's weights itself, from the plain ones."""
        with self._lock:
            self._native = self._native or cpu.Chains()
            return self._native

    def number(self, key: Any) -> int:
        """By which `native` knows weights that it has packed."""
        with self._lock:
            return self._numbers.setdefault(key, len(self._numbers) + 1)

    def on(self, device: torch.device, names: Sequence[str]) -> dict[str, Tensor]:
        if device.type == "cpu":
            return {name: self.tensors[name] for name in names}
        return {name: self.copy_of(name, device) for name in names}

    def pack(self, recipes: tuple[Recipe, ...], device: torch.device) -> Pack:
        """Chains of every shape share it."""
        pack = self._packs.setdefault(recipes, Pack(recipes))
        self.copy_of(pack, device)
        return pack

    def copy_of(self, source: str | Pack, device: torch.device) -> Tensor:
        with self._lock:
            if (source, device) not in self._copies:
                if device.type == "npu" and npu.runtime().is_current_stream_capturing():
                    raise RuntimeError(
                        'optimize: call .to("npu") on the result before capturing it'
                    )
                self._copies[source, device] = self._on_cpu(source).to(device)
            return self._copies[source, device]

    def _on_cpu(self, source: str | Pack) -> Tensor:
        return self._bytes_of(source) if isinstance(source, Pack) else self.tensors[source]

    def _bytes_of(self, pack: Pack) -> Tensor:
        placed, end = [], 0
        for recipe in pack.recipes:
            tensors = (name and self.tensors[name] for name in recipe.names)
            arguments = _COOKS[recipe.kind](*tensors, *recipe.options)
            for name, x in arguments.items():
                if isinstance(x, Tensor):
                    arguments[name] = View(0, end, x.dtype, tuple(x.shape), x.stride())
                    placed.append((end, x))
                    end = aligned(end + x.nbytes)
            pack.arguments[recipe] = arguments
        whole = torch.zeros(aligned(end or 1), dtype=torch.uint8, device="cpu")
        for start, x in placed:
            whole[start : start + x.nbytes].view(x.dtype).as_strided(x.shape, x.stride()).copy_(x)
        return whole

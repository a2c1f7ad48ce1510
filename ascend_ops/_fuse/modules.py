"""Copying and editing trees of modules."""

import copy
from collections.abc import Mapping
from typing import Any, TypeVar

from torch import Tensor, nn

M = TypeVar("M", bound=nn.Module)


def duplicate(model: M, *, share_state: bool = False) -> tuple[M, dict[nn.Module, nn.Module]]:
    """A deep copy, and the copy of each module."""
    memo: dict[int, Any] = {}
    if share_state:
        memo = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    for module in model.modules():
        for value in vars(module).values():
            if isinstance(value, Tensor) and not value.is_leaf:
                memo[id(value)] = value.detach().clone()  # deepcopy refuses these
    twin = copy.deepcopy(model, memo)
    return twin, dict(zip(model.modules(), twin.modules(), strict=True))


def replace(root: nn.Module, replacements: Mapping[nn.Module, nn.Module]) -> None:
    """Replaces modules under every name they have below `root`."""
    for parent in list(root.modules()):
        for name, child in list(parent._modules.items()):
            if child is not None and child in replacements:
                parent._modules[name] = replacements[child]


def outside(model: nn.Module, part: nn.Module) -> set[nn.Module]:
    """The modules that `model` holds other than through `part`."""
    return {module for _, module in model.named_modules(memo={part})}

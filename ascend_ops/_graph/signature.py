"""Which inputs a captured graph is right for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.fx import Node

from .. import _compat


class _TensorRule(NamedTuple):
    dtype: torch.dtype
    sizes: tuple[Any, ...]  # sympy's expressions


class Signature:
    """The dtypes, sizes and other values that the trace assumed.

    Args:
        inputs: the graph's placeholders for the leaves of the arguments.
        takes_one: whether a graph that was traced for batches of 2 and more may run one of 1.
    """

    def __init__(self, exported: ExportedProgram, inputs: Sequence[Node], takes_one: bool) -> None:
        self._names = [node.name for node in inputs]
        self._rules: list[Any] = []
        self._guards: list[Any] = []
        for node in inputs:
            value = node.meta["val"]
            sizes = value.shape if isinstance(value, Tensor) else [value]
            for size in sizes:
                if isinstance(size, torch.SymInt):
                    self._guards = _compat.size_guards(size)
            if isinstance(value, Tensor):
                value = _TensorRule(value.dtype, tuple(map(_compat.size_expression, sizes)))
            elif isinstance(value, torch.SymInt):
                value = _compat.size_expression(value)
            self._rules.append(value)
        self._ranges = {
            size: (float(bounds.lower), float(bounds.upper))
            for size, bounds in exported.range_constraints.items()
        }
        self._takes_one = takes_one

    @property
    def dtypes(self) -> list[torch.dtype]:
        return [rule.dtype for rule in self._rules if isinstance(rule, _TensorRule)]

    @property
    def takes_other_batches(self) -> bool:
        rules = (rule for rule in self._rules if isinstance(rule, _TensorRule))
        return any(rule.sizes and rule.sizes[0].free_symbols for rule in rules)

    def objection(self, leaves: Sequence[Any]) -> str | None:
        sizes = []
        for name, rule, x in zip(self._names, self._rules, leaves, strict=True):
            if isinstance(rule, _TensorRule):
                if not isinstance(x, Tensor):
                    return f"{name} must be a tensor, got {type(x).__name__}"
                if x.dtype != rule.dtype:
                    return f"{name} must have the example's dtype, {rule.dtype}, got {x.dtype}"
                if x.dim() != len(rule.sizes):
                    return f"{name} must have {len(rule.sizes)} dimensions, got shape {(*x.shape,)}"
                for dim, expected in enumerate(rule.sizes):
                    where = f"dimension {dim} of {name}"
                    sizes.append((where, expected, x.shape[dim], dim == 0, f"shape {(*x.shape,)}"))
            elif hasattr(rule, "free_symbols") and type(x) is int:
                sizes.append((name, rule, x, False, str(x)))
            elif type(x) is not type(rule) or x != rule:
                return f"{name} must be {rule!r}, as in the example, got {x!r}"
        return self._objection_to_sizes(sizes)

    def _objection_to_sizes(self, sizes: list[tuple[str, Any, int, bool, str]]) -> str | None:
        import sympy  # takes a third of a second, which only those who capture should pay

        known: dict[Any, Any] = {}
        for where, expected, size, is_batch, got in sorted(sizes, key=lambda s: not s[1].is_symbol):
            wanted = expected.xreplace(known)
            if unknown := wanted.free_symbols:
                solutions = sympy.solve(wanted - size, *unknown, dict=True) if size else None
                if not wanted.is_symbol and not solutions:
                    return f"{where} must be {expected} for whole numbers, got {got}"
                known |= {wanted: sympy.Integer(size)} if wanted.is_symbol else solutions[0]  # type: ignore[index]
            elif wanted != size:
                fix = (
                    "" if is_batch or expected.free_symbols else ": dynamic_shapes can allow others"
                )
                return f"{where} must be {wanted}, got {got}{fix}"
            low, high = self._ranges.get(expected, (0, size))
            # torch traces as if sizes were at least 2, and lets smaller ones pass.
            is_exempt = low <= 2 and (not is_batch or size != 1 or self._takes_one)
            if size > high or (size < max(low, 2) and expected.free_symbols and not is_exempt):
                return f"{where} must be between {max(low, 2):g} and {high:g}, got {got}"
        traced = {symbol: sympy.Max(value, 2) for symbol, value in known.items()}
        for guard in self._guards:
            if guard.free_symbols <= traced.keys() and not guard.xreplace(traced):
                named = {e: sympy.Symbol(where) for where, e, *_ in sizes if e.is_symbol}
                shapes = ", ".join(dict.fromkeys(got for *_, got in sizes))
                return f"the model was captured for {guard.xreplace(named)}, got {shapes}"
        return None

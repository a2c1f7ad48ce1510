"""Remembers what follows from a call's options, which costs more to find than a small kernel."""

from collections.abc import Sequence
from typing import Any

_MOST_ENTRIES = 1024
_LITERALS = (type(None), bool, int, float, complex, str)


def remember(table: dict[Any, Any], key: Any, value: Any, options: Sequence[Any]) -> None:
    if is_literal(options):  # NumPy's numbers have keys too, but without their types
        if len(table) >= _MOST_ENTRIES:
            table.clear()
        table[key] = value


def is_literal(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(is_literal, value))
    return type(value) in _LITERALS

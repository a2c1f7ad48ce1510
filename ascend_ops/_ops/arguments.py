"""Argument checks that the operators share. Each raises the exception type that torch would."""

import numbers
import operator
from typing import Any, NoReturn

import torch
from torch import Tensor


def refuse(op: str, name: str, rule: str, value: object) -> NoReturn:
    raise RuntimeError(f"{op}: {name} {rule}, got {value}")


def require_tensor(op: str, name: str, value: object) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{op}: {name} must be a Tensor, got {type(value).__name__}")
    if value.layout != torch.strided or value.is_nested or value.is_quantized:
        kind = "nested" if value.is_nested else "quantized" if value.is_quantized else value.layout
        raise NotImplementedError(f"{op}: {name} must be a dense tensor, got a {kind} one")


def require_same_device(op: str, first_name: str, first: Tensor, **others: Tensor | None) -> None:
    for name, other in others.items():
        if other is not None and other.device != first.device:
            refuse(
                op, name, f"must be on the device of {first_name} ({first.device})", other.device
            )


def require_bool(op: str, name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise TypeError(f"{op}: {name} must be a bool, got {value!r}")


def real(op: str, name: str, value: object) -> float:
    if not isinstance(value, (float, int, numbers.Real)):
        raise TypeError(f"{op}: {name} must be a real number, got {value!r}")
    return float(value)


def integer(op: str, name: str, value: Any) -> int:
    """Takes what torch takes for an int: also NumPy's integers and one-element tensors."""
    if not _is_integer(value):
        raise TypeError(f"{op}: {name} must be an int, got {value!r}")
    return _to_int64(op, name, value)


def integers(op: str, name: str, values: Any) -> list[int]:
    if not isinstance(values, (tuple, list)) or not all(_is_integer(each) for each in values):
        raise TypeError(f"{op}: {name} must be a sequence of ints, got {values!r}")
    return [_to_int64(op, name, each) for each in values]


def pair(op: str, name: str, value: Any) -> tuple[int, int]:
    """(height, width) from an int or a sequence of one or two."""
    values = value if isinstance(value, (tuple, list)) else (value,)
    for each in values:
        if not _is_integer(each):
            raise TypeError(f"{op}: {name} must be an int or a pair of ints, got {value!r}")
    if len(values) not in (1, 2):
        raise RuntimeError(f"{op}: {name} must be an int or a pair of ints, got {value!r}")
    return _to_int64(op, name, values[0]), _to_int64(op, name, values[-1])


def _is_integer(value: Any) -> bool:
    if isinstance(value, Tensor):
        return value.numel() == 1 and not (value.is_floating_point() or value.is_complex())
    if isinstance(value, (int, torch.SymInt)):
        return not isinstance(value, bool)
    return hasattr(value, "__index__")


def _to_int64(op: str, name: str, value: Any) -> Any:
    if isinstance(value, torch.SymInt):
        return value
    if not isinstance(value, int):  # under torch.compile, index() would freeze a dynamic int
        value = operator.index(value)
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"{op}: {name} must fit in 64 bits, got {value}")
    return value

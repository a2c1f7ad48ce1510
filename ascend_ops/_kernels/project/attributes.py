"""Checks an attribute's value, and lays it out as gert::RuntimeAttrs reads it."""

import itertools
import math
import numbers
import reprlib
import struct
from typing import Any

from .definition import Attribute
from .host import words

_RULES = {"Bool": "a bool", "Int": "an int of 64 bits", "Float": "a float32", "String": "a string"}
_PLURALS = {"Bool": "bools", "Int": "ints", "Float": "floats", "ListInt": "lists of ints"}
_ZEROS = {"Bool": False, "Int": 0, "Float": 0.0, "String": ""}
_FLOAT32_MAX = 3.4028235677973362e38  # the largest number that rounds to a finite float32


def default_of(attribute: Attribute) -> object:
    if attribute.default is None:
        return _ZEROS.get(attribute.type, [])
    if attribute.type == "ListBool":
        return [bool(each) for each in attribute.default]
    return bool(attribute.default) if attribute.type == "Bool" else attribute.default


def encoded(caller: str, attribute: Attribute, value: object) -> bytes:
    try:
        return _encoded(attribute.type, value)
    except (TypeError, ValueError) as error:
        kind = attribute.type
        rule = _RULES.get(kind) or f"a list of {_PLURALS[kind.removeprefix('List')]}"
        message = f"{caller}: {attribute.name} must be {rule}, got {reprlib.repr(value)}"
        raise (TypeError if isinstance(error, TypeError) else ValueError)(message) from None


def _encoded(kind: str, value: Any) -> bytes:
    is_number = not isinstance(value, bool)
    if kind == "Bool" and isinstance(value, bool):
        return bytes([value])
    if kind == "Int" and is_number and isinstance(value, numbers.Integral):
        if not -(2**63) <= int(value) < 2**63:
            raise ValueError
        return words(int(value))
    if kind == "Float" and is_number and isinstance(value, numbers.Real):
        size: Any = abs(value)
        if _FLOAT32_MAX < size < math.inf:
            raise ValueError
        return struct.pack("f", value)
    if kind == "String" and isinstance(value, str):
        if "\0" in value:
            raise ValueError
        return value.encode()
    if kind.startswith("List") and isinstance(value, list | tuple):
        items = [_encoded(kind.removeprefix("List"), each) for each in value]
        offsets = itertools.accumulate(map(len, items), initial=8 * (1 + len(items)))
        header = words(len(items), *(list(offsets)[:-1] if kind == "ListListInt" else ()))
        return header + b"".join(items)
    raise TypeError

"""Checks a launch's arguments against the kernel's parameters, and packs them."""

import ctypes
import math
import numbers
import reprlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

# Emit in csrc/bindings/kernel/glue.h.
_Emit = ctypes.CFUNCTYPE(
    None, ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64
)
_BYTES = (bytes, bytearray, memoryview)


class Workspace(NamedTuple):
    """For a pointer: GM that lasts for one launch, and holds nothing but its first zeros."""

    size_bytes: int
    zeroed_bytes: int = 0


@dataclass(frozen=True)
class Result:
    """For a pointer: a contiguous tensor that holds nothing yet, and that the kernel must fill."""

    name: str
    tensor: Tensor


@dataclass(frozen=True)
class Table:
    """For a pointer: read-only GM of 64-bit words, where a tensor stands for its address."""

    words: Sequence[int | Tensor]


class Pointer(NamedTuple):
    """An address that the target has yet to fill in."""

    name: str
    offset: int
    value: Tensor | Workspace | Result | Table | bytes


@dataclass
class Type:
    kind: str  # bool, int, uint, float, bfloat, pointer, array or struct
    size_bytes: int
    name: str = ""  # as a field
    offset: int = 0
    parts: list["Type"] = field(default_factory=list)  # the fields, or the one kind of element

    @property
    def dtype(self) -> torch.dtype | None:
        name = "bool" if self.kind == "bool" else f"{self.kind}{8 * self.size_bytes}"
        return getattr(torch, name, None)

    def __str__(self) -> str:
        return str(self.dtype or self.kind).removeprefix("torch.")


def parameter_types(describe: Any) -> list[Type]:
    """Asks a library's `ascend_ops_describe_N`."""
    path = [Type("struct", 0)]

    def emit(depth: int, name: bytes, kind: bytes, offset: int, size_bytes: int) -> None:
        path[depth + 1 :] = [Type(kind.decode(), size_bytes, name.decode(), offset)]
        path[depth].parts.append(path[-1])

    describe(_Emit(emit))
    return path[0].parts


class Packed:
    """The arguments' bytes, one after another."""

    def __init__(self, kernel: str, place: str, pads_tensors: bool = False) -> None:
        self.kernel, self.place, self.pads_tensors = kernel, place, pads_tensors
        self.data = bytearray()
        self.pointers: list[Pointer] = []

    def add(self, name: str, kind: Type, value: object) -> None:
        offset = len(self.data)
        self.data += bytes(kind.size_bytes)
        self._put(name, kind, value, offset)

    def with_addresses(self, addresses: Sequence[int | None]) -> bytes:
        for pointer, address in zip(self.pointers, addresses, strict=True):
            self._write(pointer.offset, (address or 0).to_bytes(8, sys.byteorder))
        return bytes(self.data)

    def error(self, kind: type[Exception], name: str, rule: str, got: object) -> Exception:
        return kind(f"{self.kernel}: {name} must be {rule}, got {got} ({self.place})")

    def _write(self, offset: int, data: bytes) -> None:
        self.data[offset : offset + len(data)] = data

    def _put(self, name: str, kind: Type, value: Any, offset: int) -> None:
        if kind.kind == "pointer":
            self._put_pointer(name, kind, value, offset)
        elif kind.kind not in ("struct", "array"):
            self._write(offset, self._number(name, kind, value))
        elif isinstance(value, _BYTES):
            if len(data := bytes(value)) != kind.size_bytes:
                raise self.error(ValueError, name, f"{kind.size_bytes} bytes long", len(data))
            self._write(offset, data)
        elif kind.kind == "array":
            self._put_array(name, kind, value, offset)
        else:
            self._put_struct(name, kind, value, offset)

    def _put_pointer(self, name: str, kind: Type, value: object, offset: int) -> None:
        if isinstance(value, _BYTES):
            value = bytes(value)
        elif isinstance(value, Tensor):
            if value.layout != torch.strided or value.is_nested or value.is_quantized:
                raise self.error(TypeError, name, "a plain, dense tensor", value.type())
            if value.is_conj() or value.is_neg():
                rule = "resolved with resolve_conj() or resolve_neg()"
                raise self.error(ValueError, name, rule, "a lazy view")
            if kind.parts and not _may_point_to(kind.parts[0], value.dtype):
                rule = f"a tensor of {kind.parts[0]}, or be viewed as one"
                raise self.error(TypeError, name, rule, value.dtype)
        elif value is None:
            return
        elif not isinstance(value, Workspace | Result | Table):
            raise self.error(TypeError, name, "a tensor or None, as it is a pointer", _brief(value))
        self.pointers.append(Pointer(name, offset, value))

    def _put_array(self, name: str, kind: Type, value: Any, offset: int) -> None:
        (element,) = kind.parts
        count = kind.size_bytes // element.size_bytes
        if not isinstance(value, Sequence) or isinstance(value, str):
            raise self.error(TypeError, name, f"a list of {count}", _brief(value))
        if len(value) != count:
            raise self.error(ValueError, name, f"a list of {count}", f"one of {len(value)}")
        for index, each in enumerate(value):
            self._put(f"{name}[{index}]", element, each, offset + index * element.size_bytes)

    def _put_struct(self, name: str, kind: Type, value: object, offset: int) -> None:
        fields = {each.name: each for each in sorted(kind.parts, key=lambda each: each.offset)}
        rule = f"a dict of {', '.join(fields)}, or " * bool(fields) + f"{kind.size_bytes} bytes"
        if not isinstance(value, Mapping):
            raise self.error(TypeError, name, rule, _brief(value))
        for key in value:
            if key not in fields:
                raise self.error(TypeError, name, rule, f"the key {key!r}")
            self._put(f"{name}.{key}", fields[key], value[key], offset + fields[key].offset)
        given: dict[int, str] = {}  # One member fills a union.
        for key in value:
            other = given.setdefault(fields[key].offset, key)
            if other != key:
                raise self.error(TypeError, name, "given one member of a union", f"{other}, {key}")
        if missing := [key for key, each in fields.items() if each.offset not in given]:
            raise self.error(TypeError, name, rule, f"no {', '.join(missing)}")

    def _number(self, name: str, kind: Type, value: Any) -> bytes:
        if kind.kind in ("float", "bfloat"):
            if not isinstance(value, numbers.Real) or kind.dtype is None:
                raise self.error(TypeError, name, f"a number ({kind})", _brief(value))
            try:
                rounded = torch.tensor([float(value)], dtype=kind.dtype, device="cpu")
            except OverflowError:
                rounded = None
            if rounded is None or (rounded.isinf() and not math.isinf(value)):
                raise self.error(ValueError, name, f"within the range of {kind}", _brief(value))
            return bytes(rounded.view(torch.uint8).tolist())
        if not isinstance(value, numbers.Integral):
            raise self.error(TypeError, name, f"an integer ({kind})", _brief(value))
        bits, is_signed = 1 if kind.kind == "bool" else 8 * kind.size_bytes, kind.kind == "int"
        least = -(2 ** (bits - 1)) if is_signed else 0
        if not least <= int(value) < least + 2**bits:
            rule = f"in [{least}, {least + 2**bits - 1}] ({kind})"
            raise self.error(ValueError, name, rule, _brief(value))
        return int(value).to_bytes(kind.size_bytes, sys.byteorder, signed=is_signed)


def _may_point_to(element: Type, dtype: torch.dtype) -> bool:
    """Bytes, on either side, stand for anything. Integers may differ in their sign."""
    if element.dtype in (None, dtype, torch.uint8, torch.int8) or dtype == torch.uint8:
        return True
    is_integer = element.kind in ("int", "uint") and not (
        dtype.is_floating_point or dtype.is_complex
    )
    return is_integer and element.size_bytes == dtype.itemsize


def _brief(value: object) -> str:
    return "a tensor" if isinstance(value, Tensor) else reprlib.repr(value)

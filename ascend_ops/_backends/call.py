"""A checked call, and its form for C: the structs of csrc/include/ascend_ops_argument.h."""

import enum
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, Structure, c_char_p, c_double, c_int32, c_int64, c_uint64, c_void_p
from typing import Any, NamedTuple

import torch
from torch import Tensor

# The values of aclDataType.
DATA_TYPES = {
    torch.float32: 0,
    torch.float16: 1,
    torch.int8: 2,
    torch.int32: 3,
    torch.uint8: 4,
    torch.int16: 6,
    torch.uint16: 7,
    torch.uint32: 8,
    torch.int64: 9,
    torch.uint64: 10,
    torch.float64: 11,
    torch.bool: 12,
    torch.complex64: 16,
    torch.complex128: 17,
    torch.bfloat16: 27,
    torch.complex32: 33,
    torch.float8_e5m2: 35,
    torch.float8_e4m3fn: 36,
    torch.float8_e8m0fnu: 37,
}
_UNSIGNED_BY_BYTES = {1: 4, 2: 7, 4: 8, 8: 10}

# What the statuses of csrc/core/status.h raise, if not RuntimeError.
_EXCEPTIONS = {100026: NotImplementedError, 207001: MemoryError}

Kind = enum.IntEnum(
    "Kind", "NONE TENSOR BOOL INT REAL COMPLEX INTS TEXT DTYPE HOST_TENSOR", start=0
)


class Call(NamedTuple):
    name: str
    arguments: Mapping[str, Any]  # by their names in the schema
    outputs: Sequence[Tensor]


class Argument(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("kind", c_int32),
        ("dtype", c_int32),
        ("tensor", c_void_p),
        ("integer", c_int64),
        ("real", c_double),
        ("integers", POINTER(c_int64)),
        ("count", c_uint64),
        ("text", c_char_p),
    )


def data_type(dtype: torch.dtype) -> int:
    """Operators only move the dtypes that the table lacks, so their width is all that matters."""
    return DATA_TYPES[dtype] if dtype in DATA_TYPES else _UNSIGNED_BY_BYTES[dtype.itemsize]


def int64s(values: Sequence[int]) -> Any:
    return (c_int64 * len(values))(*values)


def span_elems(x: Tensor) -> int:
    steps = zip(x.shape, x.stride(), strict=True)
    return 1 + sum((size - 1) * stride for size, stride in steps) if x.numel() else 0


def failure(status: int, message: bytes) -> Exception:
    return _EXCEPTIONS.get(status, RuntimeError)(message.decode(errors="replace"))


def fields_of(value: Any) -> dict[str, Any]:
    """Those of an `Argument` that is no tensor."""
    match value:
        case None:
            return {"kind": Kind.NONE}
        case int() if value >= 2**63:  # torch takes these too
            return {"kind": Kind.HOST_TENSOR, "integer": value, "dtype": data_type(torch.uint64)}
        case int():
            return {"kind": Kind.BOOL if isinstance(value, bool) else Kind.INT, "integer": value}
        case float():
            return {"kind": Kind.REAL, "real": value, "dtype": data_type(torch.get_default_dtype())}
        case complex():
            return {"kind": Kind.COMPLEX}
        case str():
            return {"kind": Kind.TEXT, "text": value.encode()}
        case torch.dtype():
            return {"kind": Kind.DTYPE, "dtype": data_type(value)}
    return {"kind": Kind.INTS, "integers": int64s(value), "count": len(value)}


def pack(call: Call, describe: Callable[[Tensor], dict[str, Any]]) -> Any:
    """The array of arguments. `describe` gives a tensor's fields."""
    arguments = [
        Argument(name.encode(), **(describe if isinstance(value, Tensor) else fields_of)(value))
        for name, value in call.arguments.items()
    ]
    return (Argument * len(arguments))(*arguments)

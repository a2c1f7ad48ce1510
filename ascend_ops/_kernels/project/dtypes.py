"""The graph engine's dtypes and formats, which go by their numbers."""

import functools
import re

import torch

from ..._build.layout import CSRC

# Each dtype's name in torch and in a kernel.
_DTYPES = {
    "FLOAT": ("float32", "float"),
    "FLOAT16": ("float16", "half"),
    "BF16": ("bfloat16", "bfloat16_t"),
    "DOUBLE": ("float64", "double"),
    "BOOL": ("bool", "bool"),
    "COMPLEX32": ("complex32", "complex32"),
    "COMPLEX64": ("complex64", "complex64"),
    "FLOAT8_E5M2": ("float8_e5m2", "fp8_e5m2_t"),
    "FLOAT8_E4M3FN": ("float8_e4m3fn", "fp8_e4m3fn_t"),
    **{
        name.upper(): (name, f"{name}_t")
        for bits in (8, 16, 32, 64)
        for name in (f"int{bits}", f"uint{bits}")
    },
}
# Those in which a tensor's memory follows its shape, the likeliest first.
_PLAIN_FORMATS = ("ND", "NCHW", "NHWC", "NCDHW", "NDHWC", "NCL", "NC", "HWCN", "DHWCN", "CHWN")


@functools.cache
def numbers() -> dict[str, int]:
    """Of every DT_ and FORMAT_ name."""
    header = (CSRC / "sim" / "include" / "graph" / "c_types.h").read_text()
    tables = zip(("DT", "FORMAT"), header.split("ASCEND_SIM_GE_FORMATS", 1), strict=True)
    return {
        f"{prefix}_{name}": int(number)
        for prefix, table in tables
        for name, number in re.findall(r"X\((\w+), (\d+)\)", table)
    }


@functools.cache
def _name(prefix: str, number: int) -> str:
    names = (name for name, each in numbers().items() if each == number and name.startswith(prefix))
    return next(names, str(number)).removeprefix(prefix)


def format_name(number: int) -> str:
    return _name("FORMAT_", number)


@functools.cache
def plain_formats() -> list[int]:
    return [numbers()[f"FORMAT_{name}"] for name in _PLAIN_FORMATS]


def dtype_name(number: int) -> str:
    """As torch spells it, if torch has it."""
    name = _name("DT_", number)
    return _DTYPES[name][0] if name in _DTYPES else f"DT_{name}"


def kernel_type(number: int) -> str:
    name = _name("DT_", number)
    return _DTYPES[name][1] if name in _DTYPES else "int4b_t" if name == "INT4" else "unknown"


def torch_dtype(number: int) -> torch.dtype | None:
    return getattr(torch, dtype_name(number), None)


@functools.cache
def dtype_number(dtype: torch.dtype) -> int:
    names = (name for name, (each, _) in _DTYPES.items() if getattr(torch, each) == dtype)
    return numbers()[f"DT_{next(names, 'UNDEFINED')}"]

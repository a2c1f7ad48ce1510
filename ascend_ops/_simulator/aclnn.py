"""Turns an operator's call into the two stages that csrc/include/aclnn_ascend_ops.h declares."""

import ctypes
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from ctypes import byref, c_bool, c_char_p, c_double, c_int32, c_int64, c_uint64, c_void_p
from typing import Any

import torch
from torch import Tensor

from .._ops.conv_geometry import ACTIVATIONS, ConvOptions
from .._ops.matmul import MatmulOptions
from .._ops.routing import Number
from ..toolchain import chips
from ..toolchain.simulator import operators_library
from . import acl

_CUBE_DTYPES = (torch.float16, torch.bfloat16, torch.float32)
_ADD_DTYPES = (*_CUBE_DTYPES, torch.int32)
_MOVED_AS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class _Conv2dMaxPoolOptions(ctypes.Structure):
    _fields_ = (
        ("stride", c_int64 * 2),
        ("padding", c_int64 * 4),
        ("dilation", c_int64 * 2),
        ("groups", c_int64),
        ("pool", c_int64 * 2),
        ("pool_stride", c_int64 * 2),
        ("pool_padding", c_int64 * 2),
        ("ceil_mode", c_int32),
        ("activation", c_int32),
        ("negative_slope", c_double),
        ("fast_math", c_int32),
    )


class _MatmulOptions(ctypes.Structure):
    _fields_ = (("transpose_a", c_int32), ("transpose_b", c_int32), ("activation", c_int32))


class TwoStageKernels(ABC):
    """The operators as `routing.Kernels`. A call runs on its kernel or is refused."""

    @abstractmethod
    def execute(self, operator: str, arguments: Sequence[Any], out: Tensor) -> None:
        """`arguments` are stage one's before `out`: tensors, None or ctypes values."""

    def add(self, a: Tensor, b: Tensor | Number, alpha: Any, out: Tensor) -> bool:
        _require_dtype("vector_add", "the result", out, _ADD_DTYPES)
        number_first = isinstance(b, Tensor) and not _is_number(b) and _is_number(a)
        tensor, other = (b, a) if number_first else (a, b)
        assert isinstance(tensor, Tensor)
        _require_dtype("vector_add", "b" if number_first else "a", tensor, _ADD_DTYPES)
        if isinstance(other, Tensor) and not _is_number(other):
            _require_dtype("vector_add", "b", other, _ADD_DTYPES)
            self.execute("VectorAdd", (a, b, c_double(alpha)), out)
            return True
        number: Any = other.item() if isinstance(other, Tensor) else other
        if out.dtype == torch.int32:
            number = c_int32(number).value  # wraps as torch does, before a double can round it
        scalars = (c_double(number), c_double(alpha), c_bool(number_first))
        self.execute("VectorAddScalar", (tensor, *scalars), out)
        return True

    def transpose(self, x: Tensor, dim0: int, dim1: int, out: Tensor) -> bool:
        x, out = _as_movable("transpose", x, out)
        self.execute("Transpose", (x, c_int64(dim0), c_int64(dim1)), out)
        return True

    def as_strided(self, x: Tensor, stride: Sequence[int], offset: int, out: Tensor) -> bool:
        x, out = _as_movable("as_strided", x, out)
        dims = c_int64 * out.dim()
        view = (dims(*out.shape), dims(*stride), c_uint64(out.dim()), c_int64(offset))
        self.execute("AsStrided", (x, *view), out)
        return True

    def conv2d_maxpool(
        self, x: Tensor, weight: Tensor, bias: Tensor | None, options: ConvOptions, out: Tensor
    ) -> bool:
        _require_dtype("fused_conv2d_maxpool", "x", x, _CUBE_DTYPES)
        fields = options._asdict() | {"activation": ACTIVATIONS.index(options.activation)}
        self.execute(
            "Conv2dMaxPool", (x, weight, bias, byref(_Conv2dMaxPoolOptions(**fields))), out
        )
        return True

    def matmul(
        self, a: Tensor, b: Tensor, bias: Tensor | None, options: MatmulOptions, out: Tensor
    ) -> bool:
        _require_dtype("matmul", "a", a, _CUBE_DTYPES)
        fields = (options.transpose_a, options.transpose_b, ACTIVATIONS.index(options.activation))
        self.execute("Matmul", (a, b, bias, byref(_MatmulOptions(*fields))), out)
        return True


def _as_movable(op: str, x: Tensor, out: Tensor) -> tuple[Tensor, Tensor]:
    """The tensors of a copy, in a dtype that ACL knows."""
    if x.element_size() not in _MOVED_AS:
        raise NotImplementedError(
            f"{op}: x must have elements of 1, 2, 4 or 8 bytes for the Ascend kernel, got {x.dtype}"
        )
    if x.dtype in acl.DATA_TYPES:
        return x, out
    dtype = _MOVED_AS[x.element_size()]
    return x.view(dtype), out.view(dtype)


def _is_number(x: Tensor) -> bool:
    """A 0-D tensor of a dtype that the kernel lacks, such as torch.tensor(2), goes by value."""
    return x.dim() == 0 and x.dtype not in _ADD_DTYPES


def _require_dtype(op: str, name: str, x: Tensor, dtypes: Sequence[torch.dtype]) -> None:
    if x.dtype not in dtypes:
        *most, last = (str(dtype).removeprefix("torch.") for dtype in dtypes)
        raise NotImplementedError(
            f"{op}: {name} must be {', '.join(most)} or {last} for the Ascend kernel, got {x.dtype}"
        )


class Executor:
    """A planned call. Stage one runs on construction, and raises if it refuses."""

    def __init__(self, operator: str, arguments: Sequence[Any], resources: acl.Resources) -> None:
        self._operator = operator
        self._handle = c_void_p()
        size = c_uint64()
        start = time.perf_counter()
        _call(f"{operator}GetWorkspaceSize", *arguments, byref(size), byref(self._handle))
        self.planning_us = 1e6 * (time.perf_counter() - start)
        resources.callback(self._discard)
        self.workspace_bytes = size.value
        self.plan: str = _function("DescribePlan", c_char_p)(self._handle).decode()

    def launch(self, workspace: int | None) -> None:
        """Runs stage two on the default stream, and waits for it."""
        handle, self._handle = self._handle, c_void_p()  # stage two frees it
        _call(self._operator, c_void_p(workspace), c_uint64(self.workspace_bytes), handle, None)
        acl.synchronize()

    def _discard(self) -> None:
        if self._handle:
            _function("DestroyExecutor", None)(self._handle)


def _function(name: str, result: Any) -> Any:
    architecture = chips.architectures()[acl.function("aclrtGetSocName")().decode()]
    found = getattr(acl.library(f"lib{operators_library(architecture)}"), f"aclnnAscendOps{name}")
    found.restype = result
    return found


def _call(name: str, *args: Any) -> None:
    if _function(name, c_int32)(*args):
        raise RuntimeError(_function("GetLastError", c_char_p)().decode(errors="replace"))

"""The simulator's ACL runtime and run control, through ctypes."""

import ctypes
import functools
import threading
from concurrent.futures import Future, wait
from contextlib import ExitStack
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

import torch
from torch import Tensor

from .._backends.call import data_type, int64s, span_elems
from .._build.layout import LIB

_ALIGNMENT_BYTES = 512
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
_FORMAT_ND = 2
_OUT_OF_MEMORY = 207001

_DIMS = POINTER(c_int64)
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result, then the parameters
    "begin_run": (c_int, c_char_p, c_int, c_int, c_int),
    "set_option": (c_int, c_char_p, c_char_p),
    "takes_parameters": (c_int, c_char_p),
    "end_run": (None,),
    "cancel_launches": (None, c_int),
    "take_report": (c_char_p,),
    "allocate": (c_int, POINTER(c_void_p), c_size_t, c_int),
    "count_unwritten": (c_size_t, c_void_p, c_size_t, POINTER(c_size_t)),
    "aclGetRecentErrMsg": (c_char_p,),
    "aclrtGetSocName": (c_char_p,),
    "aclrtGetDevice": (c_int, POINTER(c_int)),
    "aclrtSetDevice": (c_int, c_int),
    "aclrtGetCurrentContext": (c_int, POINTER(c_void_p)),
    "aclrtSetCurrentContext": (c_int, c_void_p),
    "aclrtFree": (c_int, c_void_p),
    "aclrtMemcpy": (c_int, c_void_p, c_size_t, c_void_p, c_size_t, c_int),
    "aclrtMemset": (c_int, c_void_p, c_size_t, c_int, c_size_t),
    "aclrtSynchronizeStream": (c_int, c_void_p),
    "aclCreateTensor": (
        *(c_void_p, _DIMS, c_uint64, c_int, _DIMS, c_int64),
        *(c_int, _DIMS, c_uint64, c_void_p),
    ),
    "aclDestroyTensor": (c_int, c_void_p),
}


@functools.cache
def library(name: str) -> ctypes.CDLL:
    path = LIB / f"{name}.so"
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise RuntimeError(
            f"simulate: cannot load the simulator ({error}); `pip install .` builds it"
        ) from error


@functools.cache
def function(name: str) -> Any:
    found = getattr(library("libascend_ops_sim"), f"ascend_sim_{name}")
    found.restype, *found.argtypes = _SIGNATURES[name]
    return found


def call(name: str, *args: Any) -> None:
    if status := function(name)(*args):
        message = (function("aclGetRecentErrMsg")() or b"").decode(errors="replace")
        kind = torch.OutOfMemoryError if status == _OUT_OF_MEMORY else RuntimeError
        raise kind(f"simulate: {name} failed with status {status}: {message}")


def ensure_device() -> None:
    """ACL's current device is per thread."""
    if function("aclrtGetDevice")(byref(c_int())):
        call("aclrtSetDevice", 0)


def synchronize() -> None:
    """Runs the default stream's launches, on another thread so that this one can take Ctrl-C."""
    outcome: Future[None] = Future()
    context = c_void_p()
    call("aclrtGetCurrentContext", byref(context))

    def run() -> None:
        try:
            call("aclrtSetCurrentContext", context)
            call("aclrtSynchronizeStream", None)
            outcome.set_result(None)
        except RuntimeError as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=run, name="ascend_ops simulator").start()
        while not wait([outcome], timeout=0.1).done:
            pass  # A signal that comes just before a wait does not end it.
    except BaseException:
        function("cancel_launches")(True)
        try:
            function("aclrtSynchronizeStream")(None)
        finally:
            function("cancel_launches")(False)
        raise
    outcome.result()


def allocate(size_bytes: int, is_sparse: bool = False) -> int:
    """Never rounds up, so that the checker reports the first byte out of bounds."""
    address = c_void_p()
    call("allocate", byref(address), size_bytes, is_sparse)
    return address.value or 0


def copy(destination: int, source: int, size_bytes: int, direction: int) -> None:
    call("aclrtMemcpy", destination, size_bytes, source, size_bytes, direction)


class Resources(ExitStack):
    """The workspace, descriptors and executor of one call, released together."""

    def workspace(self, size_bytes: int) -> int | None:
        if size_bytes == 0:
            return None
        address = allocate(size_bytes)
        self.callback(function("aclrtFree"), address)
        return address

    def describe(self, x: Tensor, base: int | None) -> c_void_p:
        """An aclTensor with the shape and strides of `x`, and the alignment of its offset."""
        offset = offset_elems(x)
        view = (int64s(x.shape), x.dim(), data_type(x.dtype), int64s(x.stride()), offset)
        storage = (_FORMAT_ND, int64s([offset + span_elems(x)]), 1, base)
        descriptor = c_void_p(function("aclCreateTensor")(*view, *storage))
        self.callback(function("aclDestroyTensor"), descriptor)
        return descriptor


def offset_elems(x: Tensor) -> int:
    return int(x.storage_offset()) % (_ALIGNMENT_BYTES // x.element_size()) if x.numel() else 0

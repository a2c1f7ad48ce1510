"""The native CPU kernels: their library, its instruction set, and the calls into it."""

import ctypes
import functools
import itertools
import os
import struct
import weakref
from collections.abc import Callable, Iterable, Sequence
from ctypes import POINTER, Structure, c_char_p, c_int32, c_int64, c_uint64
from typing import Any

import torch
from torch import Tensor

from .._build import layout
from .call import Argument, Call, Kind, data_type, failure, int64s, pack, span_elems

PATH = layout.LIB / "libascend_ops_cpu.so"
_SETTING = "ASCEND_OPS_CPU_ISA"
_LEFT_TO_ATEN = -1


class _Layout(Structure):
    _fields_ = (
        ("dtype", c_int32),
        ("address_index", c_int32),
        ("rank", c_uint64),
        ("sizes", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
    )


class _Call(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("arguments", POINTER(Argument)),
        ("argument_count", c_uint64),
        ("outputs", POINTER(_Layout)),
        ("output_count", c_uint64),
    )


class Packed:
    """A call without its addresses, which serves any tensors that are laid out alike."""

    def __init__(self, call: Call) -> None:
        self._layouts: list[_Layout] = []

        def add_layout(x: Tensor) -> _Layout:
            shape = (x.dim(), int64s(x.shape), int64s(x.stride()))
            self._layouts.append(_Layout(data_type(x.dtype), len(self._layouts), *shape))
            return self._layouts[-1]

        arguments = pack(
            call, lambda x: {"kind": Kind.TENSOR, "tensor": ctypes.addressof(add_layout(x))}
        )
        outputs = (_Layout * len(call.outputs))(*map(add_layout, call.outputs))
        self._call = _Call(call.name.encode(), arguments, len(arguments), outputs, len(outputs))
        self.address = ctypes.addressof(self._call)
        self._run = functools.partial(load().ascend_cpu_run, ctypes.byref(self._call))
        self._pack_addresses = struct.Struct(f"{len(self._layouts)}P").pack

    def run(self, addresses: Sequence[int]) -> bool:
        """Takes the inputs' addresses and then the outputs'. False leaves the call to ATen.

        It releases the GIL.
        """
        status = self._run(self._pack_addresses(*addresses), torch.get_num_threads())
        raise_if_failed(status)
        return status != _LEFT_TO_ATEN


class Chains:
    """Runs the chains of one model, and keeps their plans, its packed weights and an arena."""

    def __init__(self) -> None:
        self._handle = ctypes.c_void_p(load().ascend_cpu_new_chains())
        # Not at exit, when another thread may still be in a call.
        weakref.finalize(self, load().ascend_cpu_delete_chains, self._handle).atexit = False

    def bind(
        self,
        chain: Any,
        inputs: Sequence[Tensor],
        outputs: Sequence[Tensor],
        borrowed: Sequence[Tensor] = (),
    ) -> Callable[[Iterable[Tensor]], None]:
        """Gives a function that runs the chain, without the GIL, on tensors laid out like these.

        It takes them all in one list. `borrowed` are further inputs, and dense like the outputs.
        """
        sizes = [span_elems(x) * x.itemsize for x in inputs]
        sizes += [x.nbytes for x in (*outputs, *borrowed)]
        counts = (len(sizes), len(inputs), len(outputs), len(chain.stretches), chain.image_bytes)
        structs = (counts, sizes, [*itertools.chain(*chain.stretches)])
        fixed = chain.text.encode(), *(struct.pack(f"{len(words)}q", *words) for words in structs)
        pack_addresses = struct.Struct(f"{len(sizes)}P").pack

        def run(tensors: Iterable[Tensor]) -> None:
            addresses, threads = map(Tensor.data_ptr, tensors), torch.get_num_threads()
            if status := load().ascend_cpu_run_chain(
                self._handle, *fixed, pack_addresses(*addresses), threads
            ):
                raise chain.labelled(failure(status, load().ascend_cpu_last_error()))

        return run


@functools.cache
def load() -> ctypes.CDLL:
    """The library, with the instruction set that the environment asks for."""
    try:
        library = ctypes.CDLL(str(PATH))
    except OSError as error:
        raise RuntimeError(
            f"the CPU kernels could not be loaded ({error}): reinstall ascend_ops, or in a "
            "checkout run `python setup.py build_ext --inplace`"
        ) from error
    # All else is an int or a pointer, which ctypes passes quickest if it is not told so.
    library.ascend_cpu_instruction_set.restype = library.ascend_cpu_last_error.restype = c_char_p
    library.ascend_cpu_new_chains.restype = ctypes.c_void_p
    if forced := os.environ.get(_SETTING):
        if forced not in (names := _names(library)):
            raise ValueError(f"{_SETTING} must be one of {names} on this machine, got {forced!r}")
        library.ascend_cpu_select(names.index(forced))
    return library


def raise_if_failed(status: int) -> None:
    if status > 0:
        raise failure(status, load().ascend_cpu_last_error())


def _names(library: ctypes.CDLL) -> list[str]:
    names = map(library.ascend_cpu_instruction_set, itertools.count())
    return [name.decode() for name in itertools.takewhile(bool, names)]


def instruction_sets() -> list[str]:
    """The instruction sets that this machine runs, best first."""
    return _names(load())


def instruction_set() -> str:
    """The one in use."""
    return instruction_sets()[int(load().ascend_cpu_selected())]

"""Checked calls on CPU tensors, which csrc/bindings/cpu/shortcuts.cpp repeats for others alike."""

import ctypes
import marshal
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import _compat
from . import cpu, diversion

_MOST_SHORTCUTS = 1024
_MOST_ALIKE = 64  # under one key, as they are tried in turn
_DUMPS_VERSION = 2  # later ones also depend on reference counts

Condition = tuple[Callable[[], Any], Any]  # a function, and the very object that it must return


def key_of(options: Any) -> bytes | None:
    """None if they are not plain data. Unlike ==, it tells 1 from 1.0 and 0.0 from -0.0."""
    try:
        return marshal.dumps(options, _DUMPS_VERSION)
    except ValueError:
        return None


def require_storage(x: Tensor) -> None:
    """FSDP frees storages, and ATen too would crash on one."""
    if x.data_ptr() == x.storage_offset() * x.itemsize and x.numel():
        raise RuntimeError(f"a tensor of shape {tuple(x.shape)} has no storage to read")


class _Shortcut(NamedTuple):
    firsts: tuple[int, ...]  # for each tensor, the first place that holds it; -1 for None
    distinct_count: int
    guard: Callable[..., bool]
    conditions: tuple[Condition, ...]
    layouts: tuple[tuple[Any, ...], ...]  # of the outputs
    call: Any  # a capsule, or None to leave it to ATen
    finish: Callable[..., Any]  # takes a status other than success, the tensors and the outputs
    kept: Any  # what the call and the guard point to


class _Table(NamedTuple):
    shortcuts: dict[tuple[bytes, int], tuple[_Shortcut, ...]]
    none: None = None
    dumps: Any = marshal.dumps
    dumps_version: int = _DUMPS_VERSION
    numel: Any = Tensor.numel
    data_ptr: Any = Tensor.data_ptr
    empty: Any = _compat.empty_strided_cpu
    threads: Any = torch.get_num_threads
    check: Any = require_storage


class Shortcuts:
    """Those of one operator. They hold no tensor.

    `repeat(tensors, options)` takes a tuple of any objects, as many as the operator has tensors.
    It gives None unless a call like this has been added.
    """

    def __init__(self) -> None:
        self._table, self._count = _Table({}), 0
        self.repeat: Callable[[tuple[Any, ...], Any], Any] = _no_shortcut

    def add(
        self,
        key: bytes,
        tensors: tuple[Any, ...],
        outputs: Sequence[Tensor],
        packed: cpu.Packed | None,
        with_aten: Callable[[Any, Sequence[Tensor]], Any],
        conditions: Sequence[Condition],
    ) -> None:
        """`key` is that of the options. `with_aten` gets what the kernels leave to it."""

        def finish(status: int, tensors: Any, outputs: Sequence[Tensor]) -> Any:
            cpu.raise_if_failed(status)
            return with_aten(tensors, outputs)

        identities = list(map(id, tensors))
        distinct = list({id(x): x for x in tensors if x is not None}.values())
        shortcut = _Shortcut(
            tuple(-1 if x is None else identities.index(id(x)) for x in tensors),
            len(distinct),
            _compat.guard_like(distinct),
            (*conditions, diversion.stays_off()),
            tuple((tuple(y.shape), y.stride(), y.dtype) for y in outputs),
            packed and _with_gil("ascend_cpu_prepare", ctypes.c_void_p)(packed.address),
            finish,
            (packed, *map(type, distinct)),
        )
        known, place = self._table.shortcuts, (key, tensors[0].numel())
        if self._count >= _MOST_SHORTCUTS:
            known.clear()
            self._count = 0
        alike = known.get(place, ())
        known[place] = (shortcut, *alike[: _MOST_ALIKE - 1])
        self._count += len(alike) < _MOST_ALIKE
        if self.repeat is _no_shortcut:
            self.repeat = _with_gil("ascend_cpu_repeater", ctypes.py_object)(self._table)


def _with_gil(name: str, argument: Any) -> Callable[[Any], Any]:
    return ctypes.PYFUNCTYPE(ctypes.py_object, argument)((name, cpu.load()))


def _no_shortcut(tensors: tuple[Any, ...], options: Any) -> None:
    """Until the library is needed."""

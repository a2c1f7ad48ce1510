"""The device's copies of CPU tensors.

A tensor keeps its device address from call to call, as it would on an NPU, so that the timing model
finds one launch's output in L2 when the next reads it.

That holds for the 4,096 views and 8 GiB last used. A view costs the 4 KiB pages that it touches,
and the checker takes wider gaps in it for uninitialised.
"""

import ctypes
import itertools
import math
import weakref
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from torch import Tensor

from . import acl

_PAGE_BYTES = 4096
_BLOCK_BYTES = 32
# Beyond these, the copies that were used longest ago are dropped. Each takes about six of the
# 65,530 mappings that Linux allows a process, and the device has 32 GiB.
_MOST_COPIES = 4096
_MOST_BYTES = 8 << 30

_memcmp = ctypes.CDLL(None).memcmp
_memcmp.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


class _Footprint(NamedTuple):
    """The bytes that a view covers, as equal runs. A run includes gaps of less than a page."""

    host_address: int
    lead_bytes: int  # where the first run starts in its allocation
    allocation_bytes: int
    run_bytes: int
    steps: tuple[tuple[int, int], ...]  # the stride in bytes and the count of each loop over runs

    @classmethod
    def of(cls, x: Tensor, is_padded: bool) -> "_Footprint":
        width = run = x.element_size()
        lead, span = acl.offset_elems(x) * width, acl.span_elems(x) * width
        steps: list[tuple[int, int]] = []
        for stride, count in sorted(zip(x.stride(), x.shape, strict=True)):
            if stride * width < run + _PAGE_BYTES:
                run += (count - 1) * stride * width
            elif count > 1:
                steps.append((stride * width, count))
        if run * math.prod(count for _, count in steps) >= span:
            run, steps = span, []
        padding = -(lead + span) % _BLOCK_BYTES + _BLOCK_BYTES if is_padded else 0
        return cls(x.data_ptr(), lead, lead + span + padding, run, tuple(steps))

    def run_offsets(self) -> Iterator[int]:
        return map(sum, itertools.product(*(range(0, n * step, step) for step, n in self.steps)))


class Mirrors:
    def __init__(self, with_values: bool) -> None:
        self._with_values = with_values
        # Each allocation's address, and the weak reference that tells `_dead` of its storage's end.
        self._allocations: OrderedDict[_Footprint, tuple[int, object]] = OrderedDict()
        self._dead: list[_Footprint] = []
        self._total_bytes = 0
        self._is_padded = False

    @contextmanager
    def padding(self, is_on: bool) -> Iterator[None]:
        """Meanwhile a tensor's allocation is rounded up to 32 B and has 32 more, as on a card."""
        self._is_padded = is_on
        try:
            yield
        finally:
            self._is_padded = False

    def place(self, x: Tensor) -> int | None:
        """The allocation that holds `x`, or will."""
        return self._place(x, _Footprint.of(x, self._is_padded)) if x.numel() else None

    def upload(self, x: Tensor) -> int | None:
        """Places `x`, and copies what the device lacks of its present values."""
        if x.numel() == 0:
            return None
        footprint = _Footprint.of(x, self._is_padded)
        known, base = footprint in self._allocations, self._place(x, footprint)
        for offset in footprint.run_offsets() if self._with_values or not known else ():
            # The simulator's device addresses are host addresses.
            device, host = base + footprint.lead_bytes + offset, footprint.host_address + offset
            if not known or _memcmp(device, host, footprint.run_bytes):
                acl.copy(device, host, footprint.run_bytes, acl.HOST_TO_DEVICE)
        return base

    def download(self, out: Tensor) -> None:
        if self._with_values and (base := self.place(out)):
            first = base + acl.offset_elems(out) * out.itemsize
            acl.copy(out.data_ptr(), first, out.nbytes, acl.DEVICE_TO_HOST)

    def take_back(self, span: Tensor, is_checked: bool) -> None:
        """Downloads contiguous bytes that a kernel may have written. If it has not, the host's are
        left alone, as they may be read-only."""
        if not self._with_values or not (base := self.place(span)):
            return
        device, host, size = base + acl.offset_elems(span), span.data_ptr(), span.nbytes
        if is_checked:
            scratch = span.new_empty(size)
            acl.copy(scratch.data_ptr(), device, size, acl.DEVICE_TO_HOST)
        if _memcmp(device, host, size):
            ctypes.memmove(host, device, size)
        if not is_checked:  # so that no later call blames this one
            acl.copy(device, host, size, acl.HOST_TO_DEVICE)

    def trim(self) -> None:
        """Frees the copies of dead tensors, and those beyond the limits."""
        while self._dead:
            self._free(self._dead.pop())
        while len(self._allocations) > _MOST_COPIES or self._total_bytes > _MOST_BYTES:
            self._free(next(iter(self._allocations)))

    def release(self) -> None:
        for footprint in list(self._allocations):
            self._free(footprint)

    def _place(self, x: Tensor, footprint: _Footprint) -> int:
        if footprint not in self._allocations:
            base = acl.allocate(footprint.allocation_bytes, is_sparse=bool(footprint.steps))
            dead = self._dead
            watcher = weakref.ref(x.untyped_storage(), lambda _: dead.append(footprint))
            self._allocations[footprint] = base, watcher
            self._total_bytes += footprint.allocation_bytes
        self._allocations.move_to_end(footprint)
        return self._allocations[footprint][0]

    def _free(self, footprint: _Footprint) -> None:
        if entry := self._allocations.pop(footprint, None):
            self._total_bytes -= footprint.allocation_bytes
            acl.function("aclrtFree")(entry[0])

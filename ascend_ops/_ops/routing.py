"""Chooses what computes a checked call on CPU tensors."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from torch import Tensor

from .. import _cpu

if TYPE_CHECKING:
    from .conv_geometry import ConvOptions
    from .matmul import MatmulOptions

Number = bool | int | float | complex


class Kernels(Protocol):
    """Each call fills a non-empty `out` and returns True, or returns False to leave it to ATen."""

    def add(self, a: Tensor, b: Tensor | Number, alpha: Number, out: Tensor) -> bool: ...

    def transpose(self, x: Tensor, dim0: int, dim1: int, out: Tensor) -> bool: ...

    def as_strided(self, x: Tensor, stride: Sequence[int], offset: int, out: Tensor) -> bool: ...

    def conv2d_maxpool(
        self, x: Tensor, weight: Tensor, bias: Tensor | None, options: "ConvOptions", out: Tensor
    ) -> bool: ...

    def matmul(
        self, a: Tensor, b: Tensor, bias: Tensor | None, options: "MatmulOptions", out: Tensor
    ) -> bool: ...


class _ThreadState(threading.local):
    # Set inside simulate(). It is given empty outputs too, so that it refuses what an NPU would.
    simulator: Kernels | None = None


_thread = _ThreadState()
_native: Kernels = _cpu


def kernels_for(out: Tensor, *inputs: object) -> Kernels | None:
    """Refuses an input whose storage was freed, as FSDP does, since ATen would crash on it."""
    for x in inputs:
        if isinstance(x, Tensor) and not x.untyped_storage().nbytes() and x.numel():
            raise RuntimeError(f"a tensor of shape {tuple(x.shape)} has no storage to read")
    return _thread.simulator or (_native if out.numel() else None)


def add_alike(a: Tensor, b: Tensor) -> Tensor | None:
    """`a + b` by the shortest way, if they are contiguous and alike in shape and dtype."""
    return None if _thread.simulator else _cpu.add_alike(a, b)


def swap_simulator(simulator: Kernels | None) -> Kernels | None:
    """Routes this thread's calls to `simulator`, and returns the one it replaces."""
    previous, _thread.simulator = _thread.simulator, simulator
    return previous

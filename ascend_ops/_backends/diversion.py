"""Lets something other than the native kernels compute the calls on CPU tensors."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass

from .call import Call

# Fills the call's outputs, or returns False to leave that to ATen.
Diversion = Callable[[Call], bool]


@dataclass
class _Block:
    divert: Diversion
    thread: int | None  # None once it has ended: the tasks that it started may live on


_blocks: ContextVar[tuple[_Block, ...]] = ContextVar("blocks", default=())  # innermost first


def current() -> Diversion | None:
    for block in _blocks.get():
        if block.thread == threading.get_ident():  # asyncio.to_thread copies the context too
            return block.divert
    return None


def stays_off() -> tuple[Callable[[], object], object]:
    """Where there is none: a quick function, and what it returns only while there is none."""
    return (current, None) if _blocks.get() else (_blocks.get, ())


@contextlib.contextmanager
def diverted(divert: Diversion) -> Iterator[None]:
    """Routes to `divert` the calls of this thread or asyncio task, and of the tasks it starts."""
    block = _Block(divert, threading.get_ident())
    _blocks.set((block, *_blocks.get()))
    try:
        yield
    finally:
        # Not `reset`: a generator may end its block out of order, or in another context.
        block.thread = None
        _blocks.set(tuple(each for each in _blocks.get() if each.thread is not None))

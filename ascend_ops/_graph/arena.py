"""Gives each of a chain's intermediate tensors its place in the arena."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._backends.chain import ARENA

_LINE_BYTES = 512


def aligned(size_bytes: int) -> int:
    return -(-size_bytes // _LINE_BYTES) * _LINE_BYTES


@dataclass(eq=False)
class Buffer:
    size_bytes: int = 0
    slot: int = ARENA
    offset_bytes: int = 0
    image_bytes: int = 0  # unless 0, its images lie this far apart, among those of other buffers
    # The steps that use it.
    first: int = -1
    last: int = -1


def place(buffers: Sequence[Buffer]) -> dict[int, int]:
    """Sets their offsets. Returns, for each step that has any, where the last of its buffers ends.

    The largest go first, each to the lowest room that is free for its whole life. That leaves few
    gaps, and successive layers write to the same addresses, which are still in L2. Only the first
    step's go before them: it repacks the input, in a large workspace that starts where they end.
    """
    alive: dict[int, list[Buffer]] = {}
    for buffer in sorted(buffers, key=lambda each: (each.first > 0, -each.size_bytes, each.first)):
        steps = range(buffer.first, buffer.last + 1)
        start = 0
        others = {other for step in steps for other in alive.get(step, ())}
        for other in sorted(others, key=lambda each: each.offset_bytes):
            if start + buffer.size_bytes <= other.offset_bytes:
                break
            start = max(start, aligned(other.offset_bytes + other.size_bytes))
        buffer.offset_bytes = start
        for step in steps:
            alive.setdefault(step, []).append(buffer)
    return {
        step: aligned(max(each.offset_bytes + each.size_bytes for each in those))
        for step, those in alive.items()
    }

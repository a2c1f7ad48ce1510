"""A few lines for the terminal."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._text import counted, number
from .diagnosis import diagnose
from .layers import NotModelled
from .record import PIPE_NAMES, PIPES, Chip, Kernel, Launch, kernels_of, ratio

_MOST_KERNELS = 5
_MOST_LINES = 3
_MOST_NAMES = 8


class Scope(NamedTuple):
    """How much of a program's work the launches are."""

    not_modelled: Sequence[NotModelled]  # what an optimised model left to torch
    may_lack_more: bool  # as torch's operators can run unseen


def headline(launches: Sequence[Launch], chip: Chip, scope: Scope) -> str:
    time_us = sum((launch.time_us for launch in launches), 0.0)
    text = f"Modelled on {chip.name}: {number(time_us)} µs in {counted(len(launches), 'launch')}"
    if sustained_us := sum(launch.sustained_us for launch in launches):
        text += f", {number(sustained_us)} µs sustained"
    return f"{text} (partial)" if scope.not_modelled else text


def caveat(launches: Sequence[Launch], scope: Scope) -> str:
    """What the total lacks. Empty if it is whole."""
    if left := scope.not_modelled:
        names = list(dict.fromkeys(each.name for each in left))
        listed = ", ".join(names[:_MOST_NAMES]) + ", ..." * (len(names) > _MOST_NAMES)
        return (
            "The total is partial: it covers only our kernels' launches, and not the "
            f"{counted(len(left), 'operation')} left to torch ({listed})."
        )
    if scope.may_lack_more and launches:
        return (
            "This covers only kernel launches. Whatever torch's own operators did is not modelled."
        )
    return ""


def times(kernel: Kernel) -> str:
    slowest = kernel.slowest
    text = f"{number(kernel.time_us)} µs on {counted(slowest.block_dim, 'block')}"
    if len(kernel.launches) > 1:
        text += f" in {len(kernel.launches):,} launches; the slowest, {number(slowest.time_us)} µs"
    return text


def text(launches: Sequence[Launch], chip: Chip, scope: Scope) -> str:
    kernels = kernels_of(launches)
    lines = list(filter(None, [headline(launches, chip, scope), caveat(launches, scope)]))
    for kernel in kernels[:_MOST_KERNELS]:
        lines.append(f"{kernel.slowest.title}: {times(kernel)}")
        lines += [f"  {line}" for line in _details(kernel.slowest, chip)]
    if rest := kernels[_MOST_KERNELS:]:
        time_us = sum(kernel.time_us for kernel in rest)
        lines.append(f"{counted(len(rest), 'more kernel')}: {number(time_us)} µs")
    return "\n".join(lines)


def _details(launch: Launch, chip: Chip) -> Iterator[str]:
    yield diagnose(launch, chip).sentence
    for kind, cores in launch.kinds.items():
        shares = (
            f"{PIPE_NAMES[pipe]} {ratio(busy_us, launch.time_us):.0%}"
            for pipe in PIPES[kind]
            if (busy_us := launch.mean_busy_us(kind, pipe))
        )
        yield f"{counted(len(cores), f'{kind} core')} (mean): {', '.join(shares)}"
    for line in launch.costliest_lines()[:_MOST_LINES]:
        share = launch.share_of_time(line, line.busy_us)
        yield f"{share:4.0%} {PIPE_NAMES[line.pipe]:<7} {line.title}"

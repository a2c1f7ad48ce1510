"""The launches of an optimised model, by layer.

A layer's least time is the longest of three: its flops at the cube's peak, its tensors once at L2's
rate, and as much of them as crossed HBM at HBM's. Its time includes what was fused into it and any
copy that it needs, and its bound is that of its slowest launch.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._text import counted, number, table
from .diagnosis import diagnose, limits
from .record import Chip, Launch, Work, ratio

HEADER = ("Layer", "Runs as", "Output", "MFLOP", "Modelled µs", "Share", "Of roofline", "Bound by")


class NotModelled(NamedTuple):
    """A part of a model that torch runs, and whose time is in no total."""

    name: str
    reason: str


@dataclass(frozen=True)
class Layer:
    """One fused layer's modelled cost.

    Attributes:
        name: the module's path.
        flops: two for each multiply-add of a convolution or linear layer.
        bound: what limits its slowest launch: "launch", "HBM", "L2", a pipe, or "waiting".
        roofline_share: the least time that the chip's peaks allow, over `time_us`.
    """

    name: str
    time_us: float
    flops: int
    bound: str
    roofline_share: float
    operator: str
    output_shape: tuple[int, ...]
    launches: Sequence[Launch] = field(repr=False, compare=False)


def layers_of(launches: Sequence[Launch], chip: Chip) -> list[Layer]:
    """In the order that they ran. A launch outside any layer is one of its own."""
    groups = itertools.groupby(launches, lambda each: each.work or Work(each.index, each.kernel))
    return [_layer(work, list(own), chip) for work, own in groups]


def _layer(work: Work, launches: Sequence[Launch], chip: Chip) -> Layer:
    time_us = sum(launch.time_us for launch in launches)
    slowest = max(launches, key=lambda launch: launch.time_us)
    cube = limits(max(launches, key=lambda launch: launch.cube_flops), chip).get("cube")
    # Reading a tensor twice is no merit, and one that the last layer left in L2 needs no HBM.
    hbm_bytes = sum(launch.hbm_read_bytes + launch.hbm_write_bytes for launch in launches)
    l2_bytes = sum(launch.gm_read_bytes + launch.gm_write_bytes for launch in launches)
    needed_bytes = work.tensor_bytes or l2_bytes
    least_us = max(
        work.flops / 1e6 / (cube.peak if cube else chip.peak_tflops("cube", "float16")),
        min(hbm_bytes, needed_bytes) / 1e3 / chip.hbm_read_gbps,
        min(l2_bytes, needed_bytes) / 1e3 / chip.l2_gbps,
    )
    bound, share = diagnose(slowest, chip).bound, ratio(least_us, time_us)
    return Layer(
        work.name, time_us, work.flops, bound, share, work.operator, work.output_shape, launches
    )


def cells(layer: Layer) -> list[str]:
    """Those under HEADER that come before the shares."""
    operator = layer.operator + f" ({len(layer.launches)} launches)" * (len(layer.launches) > 1)
    shape = "x".join(map(str, layer.output_shape))
    mflop = number(layer.flops / 1e6) if layer.flops else "-"
    return [layer.name, operator, shape, mflop, number(layer.time_us)]


def text(layers: Sequence[Layer]) -> str:
    total_us = sum(layer.time_us for layer in layers)
    rows = (
        (
            *cells(each),
            f"{ratio(each.time_us, total_us):.1%}",
            f"{each.roofline_share:.1%}",
            each.bound,
        )
        for each in layers
    )
    return table(HEADER, rows)


def totals(layers: Sequence[Layer]) -> str:
    times: dict[str, float] = defaultdict(float)
    for layer in layers:
        times[layer.bound] += layer.time_us
    total_us = sum(times.values())
    least_us = sum(layer.roofline_share * layer.time_us for layer in layers)
    bounds = sorted(times, key=times.__getitem__, reverse=True)
    return (
        f"{counted(len(layers), 'layer')} with {number(sum(e.flops for e in layers) / 1e9)} GFLOP, "
        f"at {ratio(least_us, total_us):.1%} of the roofline. The time, by what bounds each: "
        f"{', '.join(f'{bound} {ratio(times[bound], total_us):.0%}' for bound in bounds)}."
    )

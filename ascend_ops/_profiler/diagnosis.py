"""Says what bounds a launch, and how near it comes to the chip's limits."""

import statistics
from collections import Counter
from typing import NamedTuple

from .._text import counted, number
from .record import PIPE_NAMES, PIPES, Chip, Core, Launch, ratio

_NEAR_LIMIT = 0.8  # of a bandwidth that all cores share
_SATURATED = 0.75  # of a core's time
_EVEN = 0.8  # the mean core's work over the busiest one's
_SHORT_COPY_BYTES = 4096
_FEW_COPIES = 8  # on each core
_SLOW_FIXPIPE = 24  # bytes per cycle
_MANY_CONFLICTS = 0.2  # of the vector unit's time


class Limit(NamedTuple):
    name: str
    reached: float
    peak: float
    unit: str

    @property
    def share(self) -> float:
        return ratio(self.reached, self.peak)


class Diagnosis(NamedTuple):
    bound: str  # a word or two
    sentence: str


def limits(launch: Launch, chip: Chip) -> dict[str, Limit]:
    """The launch's rates over its whole time, beside the whole chip's."""
    found = {}
    for kind, flops in (("cube", launch.cube_flops), ("vector", launch.vector_flops)):
        if flops:
            dtype = _main_dtype(launch, chip, kind)
            peak = chip.peak_tflops(kind, dtype)
            reached = ratio(flops / 1e6, launch.time_us)
            found[kind] = Limit(f"{kind.title()}, {dtype}", reached, peak, "TFLOP/s")
    for name, size, peak in (
        ("HBM", launch.hbm_read_bytes + launch.hbm_write_bytes, chip.hbm_read_gbps),
        ("L2", launch.gm_read_bytes + launch.gm_write_bytes, chip.l2_gbps),
    ):
        found[name] = Limit(name, ratio(size / 1e3, launch.time_us), peak, "GB/s")
    return found


def _main_dtype(launch: Launch, chip: Chip, kind: str) -> str:
    """The one whose peak applies to the unit."""
    times: Counter[str] = Counter()
    for core in launch.cores:
        times.update(core.mac_us if kind == "cube" else core.vec_us)
    name = max(times, key=times.__getitem__, default="half")
    if name not in ("float", "int32_t", "uint32_t"):
        return "float16"
    # The record calls HF32 float too, but only HF32 is this fast.
    busy_tflops = ratio(launch.cube_flops / 1e6, times.total() / chip.cube_cores)
    is_hf32 = kind == "cube" and busy_tflops > 1.05 * chip.peak_tflops(kind, "float32")
    return "hf32" if is_hf32 else "float32"


def _weight(core: Core, pipe: str, chip: Chip) -> float:
    """How far a pipe's busy time makes it the one to blame."""
    if pipe == "fixpipe":
        # Under the unit flag it also counts as busy while it waits for the cube.
        return min(core.busy_us[pipe], core.moved("L0C") / _SLOW_FIXPIPE / chip.clock_mhz)
    # A copy that only just keeps up with the arithmetic is not in its way.
    return core.busy_us[pipe] * (1.1 if pipe in ("mac", "vec") else 1)


def diagnose(launch: Launch, chip: Chip) -> Diagnosis:
    overhead_us = launch.time_us - launch.body_us
    if overhead_us >= launch.body_us:
        return Diagnosis(
            "launch",
            f"Bound by the launch itself, which takes {number(overhead_us)} of the "
            f"{number(launch.time_us)} µs.",
        )
    reached = limits(launch, chip)
    core, pipe = max(
        ((core, pipe) for core in launch.cores for pipe in PIPES[core.kind]),
        key=lambda each: _weight(each[0], each[1], chip),
    )
    # A memory that is merely busy beside a saturated arithmetic unit is not what holds it back.
    computing = pipe in ("mac", "vec") and core.busy_us[pipe] >= 0.9 * launch.body_us
    for limit in (reached["HBM"], reached["L2"]):
        if limit.share * launch.time_us >= _NEAR_LIMIT * launch.body_us and not computing:
            return Diagnosis(
                limit.name,
                f"Bound by {limit.name} bandwidth: it moves {limit.reached:,.0f} GB/s, "
                f"where the chip sustains about {limit.peak:,.0f}.",
            )
    busy = ratio(core.busy_us[pipe], launch.body_us)
    name = f"{PIPE_NAMES[pipe]} pipe" + (f" of the {core.kind} cores" * (len(launch.kinds) > 1))
    remarks = "".join(f"; {each}" for each in _remarks(launch, chip, core, pipe, reached))
    if busy >= _SATURATED:
        sentence = f"Bound by the {name}, busy for {busy:.0%} of the slowest core's time{remarks}."
        return Diagnosis(PIPE_NAMES[pipe], sentence)
    return Diagnosis(
        "waiting",
        f"Bound by pipes waiting for each other: even the busiest, the {name}, works for only "
        f"{busy:.0%} of the slowest core's time{remarks}.",
    )


def _remarks(
    launch: Launch, chip: Chip, core: Core, pipe: str, reached: dict[str, Limit]
) -> list[str]:
    """What else a tuner should know about the busiest pipe."""
    remarks = []
    if pipe == "mac" and "cube" in reached:
        remarks.append(f"the kernel reaches {reached['cube'].share:.0%} of the cube's peak")
    conflicts = ratio(core.bank_conflict_us + core.bank_group_conflict_us, core.busy_us["vec"])
    if pipe == "vec" and conflicts >= _MANY_CONFLICTS:
        remarks.append(f"bank conflicts take {conflicts:.0%} of that")
    if pipe == "scalar":
        remarks.append(f"a core issues {counted(sum(core.instructions.values()), 'instruction')}")
    copies = [
        each
        for each in launch.lines
        if (each.core_kind, each.pipe) == (core.kind, pipe) and each.bytes
    ]
    count = sum(each.count for each in copies)
    copy_bytes = ratio(sum(each.bytes for each in copies), count)
    peers = launch.kinds[core.kind]
    if pipe == "mte2" and 0 < count <= _FEW_COPIES * len(peers):
        remarks.append("it has too few copies to hide their latency")
    elif pipe.startswith("mte") and 0 < copy_bytes < _SHORT_COPY_BYTES:
        remarks.append(f"its copies average just {copy_bytes:,.0f} bytes")
    evenness = ratio(statistics.fmean(peer.busy_us[pipe] for peer in peers), core.busy_us[pipe])
    if len(peers) < _EVEN * chip.cores(core.kind):
        remarks.append(f"it uses {len(peers)} of the {chip.cores(core.kind)} {core.kind} cores")
    elif evenness < _EVEN:
        remarks.append(f"the average core has only {evenness:.0%} of the busiest one's load")
    return remarks

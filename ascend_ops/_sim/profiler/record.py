"""The timing model's record of a run, as the simulator's JSON report gives it."""

import dataclasses
import itertools
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

# Each kind of core's pipes, in the order that data flows through them.
PIPES = {
    "cube": ("scalar", "mte2", "mte1", "mac", "fixpipe", "mte3"),
    "vector": ("scalar", "mte2", "vec", "mte3"),
}
PIPE_NAMES = {
    "scalar": "Scalar",
    "mte2": "MTE2",
    "mte1": "MTE1",
    "mac": "Cube",
    "vec": "Vector",
    "fixpipe": "Fixpipe",
    "mte3": "MTE3",
}


def _read(kind: type[T], fields: Mapping[str, Any]) -> T:
    """The simulator leaves out what is zero, and may report more than is used here."""
    values = {}
    for each in dataclasses.fields(kind):  # type: ignore[arg-type]
        if each.name in fields:
            value = fields[each.name]
            values[each.name] = Counter(value) if each.default_factory is Counter else value
    return kind(**values)


def _counter() -> Any:
    return field(default_factory=Counter)


@dataclass(frozen=True)
class Chip:
    name: str
    arch: str
    cube_cores: int
    vector_cores: int
    clock_mhz: float
    l2_bytes: int
    hbm_read_gbps: float  # sustained
    l2_gbps: float
    cube_tflops: Mapping[str, float]
    vector_tflops: Mapping[str, float]

    @classmethod
    def of(cls, report: Mapping[str, Any]) -> "Chip":
        return _read(cls, {"name": report["soc"], **report["chip"]})

    def cores(self, kind: str) -> int:
        return self.cube_cores if kind == "cube" else self.vector_cores

    def peak_tflops(self, kind: str, dtype: str) -> float:
        """Any other dtype than float32 and hf32 counts as float16."""
        peaks = self.cube_tflops if kind == "cube" else self.vector_tflops
        return peaks.get(dtype, peaks["float16"])


@dataclass
class Core:
    """One physical core's part in a launch. The mappings are by pipe, unless they say otherwise."""

    kind: str
    core: int
    block: int = 0
    sub_block: int = 0
    blocks: int = 1
    time_us: float = 0
    busy_us: Mapping[str, float] = _counter()
    stall_us: Mapping[str, float] = _counter()  # the part of busy_us spent on a unit flag
    wait_us: Mapping[str, float] = _counter()
    instructions: Mapping[str, int] = _counter()
    bytes: Mapping[str, int] = _counter()  # by route, such as "GM>UB"
    mac_us: Mapping[str, float] = _counter()  # by C's name for the dtype
    vec_us: Mapping[str, float] = _counter()  # by C's name for the dtype
    l2: Mapping[str, int] = _counter()  # lines, by read_hits, read_misses and so on
    cube_flops: int = 0
    vector_flops: int = 0
    vec_read_bytes: int = 0
    vec_write_bytes: int = 0
    l0a_read_bytes: int = 0
    l0b_read_bytes: int = 0
    l0c_write_bytes: int = 0
    bank_group_conflict_us: float = 0
    bank_conflict_us: float = 0

    @property
    def name(self) -> str:
        return f"{self.kind} {self.core}"

    def work_us(self, pipe: str) -> float:
        return self.busy_us[pipe] - self.stall_us[pipe]

    def moved(self, source: str = "", destination: str = "") -> int:
        """The bytes copied between two buffers. An empty name stands for any."""
        return self._routes[source, destination]

    @cached_property
    def _routes(self) -> Counter[tuple[str, str]]:
        totals: Counter[tuple[str, str]] = Counter()
        for route, size_bytes in self.bytes.items():
            source, destination = route.split(">")
            for key in ((source, destination), (source, ""), ("", destination)):
                totals[key] += size_bytes
        return totals


@dataclass
class Line:
    """One API call of the source on one pipe, summed over the cores of a kind."""

    file: str
    line: int
    name: str
    kind: str  # such as "copy", "load3d", "wait", or "issue" for the scalar pipe's part in a call
    core_kind: str
    pipe: str
    count: int = 0
    busy_us: float = 0
    wait_us: float = 0
    bytes: int = 0

    @property
    def place(self) -> str:
        """Empty for the start and the end of a block."""
        return f"{PurePath(self.file).name}:{self.line}" if self.file else ""

    @property
    def title(self) -> str:
        return f"{self.name} at {self.place}" if self.file else self.name

    @property
    def is_wait(self) -> bool:
        return self.kind in ("wait", "barrier")


class Work(NamedTuple):
    """The layer of an optimised model that some launches in a row compute."""

    first_launch: int
    name: str
    operator: str = ""
    output_shape: tuple[int, ...] = ()
    flops: int = 0
    tensor_bytes: int = 0  # of its arguments and its result


@dataclass
class Launch:
    kernel: str
    block_dim: int
    time_us: float
    index: int  # among the run's launches
    start_us: float  # with the run's launches laid end to end
    sustained_us: float = 0  # which reports of the first release lack
    gm_read_bytes: int = 0
    gm_write_bytes: int = 0
    hbm_read_bytes: int = 0
    hbm_write_bytes: int = 0
    l2_hit_rate: float = 0
    cube_flops: int = 0
    vector_flops: int = 0
    cores: Sequence[Core] = ()
    lines: Sequence[Line] = ()
    # Each is an index into `cores`, one into `lines`, a start within the launch and a duration.
    slices: Sequence[tuple[int, int, float, float]] = ()
    slices_until_us: float | None = None  # where the slices end, if there were too many
    work: Work | None = None

    @property
    def title(self) -> str:
        return f"{self.work.name} ({self.kernel})" if self.work else self.kernel

    @cached_property
    def kinds(self) -> dict[str, list[Core]]:
        """The cores of each kind that the launch used."""
        every = {kind: [core for core in self.cores if core.kind == kind] for kind in PIPES}
        return {kind: cores for kind, cores in every.items() if cores}

    @property
    def body_us(self) -> float:
        """The slowest core's time."""
        return max((core.time_us for core in self.cores), default=0.0)

    @property
    def overhead_us(self) -> float:
        """What launching costs: the time around the slowest core, and starting that core."""
        starts = [self.share_of_time(e, e.busy_us) for e in self.lines if e.kind == "start"]
        return self.time_us - self.body_us + self.time_us * max(starts, default=0)

    def mean_busy_us(self, kind: str, pipe: str) -> float:
        return statistics.fmean(core.busy_us[pipe] for core in self.kinds[kind])

    def share_of_time(self, line: Line, total_us: float) -> float:
        """What part of the launch a sum over the line's cores is, on each of them."""
        return ratio(total_us, len(self.kinds[line.core_kind]) * self.time_us)

    def costliest_lines(self, waits: bool = False) -> list[Line]:
        def cost(line: Line) -> float:
            return self.share_of_time(line, line.wait_us if waits else line.busy_us)

        chosen = (line for line in self.lines if line.file and line.is_wait == waits and cost(line))
        return sorted(chosen, key=cost, reverse=True)


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def launches_of(report: Mapping[str, Any]) -> Iterator[Launch]:
    """Leaves out a launch that a finding stopped, as it has no time."""
    times = (fields["time_us"] or 0.0 for fields in report["launches"])
    starts = itertools.accumulate(times, initial=0.0)
    for index, (fields, start_us) in enumerate(zip(report["launches"], starts, strict=False)):
        if fields["time_us"] is not None and (profile := fields.get("profile")):
            parts = {
                "cores": [_read(Core, each) for each in profile["cores"]],
                "lines": [_read(Line, each) for each in profile["lines"]],
            }
            yield _read(Launch, fields | profile | parts | {"index": index, "start_us": start_us})


@dataclass
class Kernel:
    """The launches of one kernel on one number of blocks, for one layer if they have one."""

    launches: list[Launch]

    @cached_property
    def time_us(self) -> float:
        return sum(launch.time_us for launch in self.launches)

    @cached_property
    def slowest(self) -> Launch:
        return max(self.launches, key=lambda launch: launch.time_us)


def kernels_of(launches: Sequence[Launch]) -> list[Kernel]:
    """The costliest first."""
    groups: dict[tuple[str, int], Kernel] = {}
    for launch in launches:
        groups.setdefault((launch.title, launch.block_dim), Kernel([])).launches.append(launch)
    return sorted(groups.values(), key=lambda kernel: -kernel.time_us)

"""trace.json, in the Trace Event format that Perfetto and chrome://tracing open."""

import functools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from .record import PIPE_NAMES, PIPES, Chip, Core, Launch, Line
from .sources import Sources

_LAUNCHES = 1  # the first process; each core is another, with a thread for each pipe
_THREADS_PER_PROCESS = 8


def write(launches: Sequence[Launch], chip: Chip, sources: Sources, path: Path) -> None:
    about = json.dumps({"soc": chip.name, "times": "modelled"})
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"displayTimeUnit": "ns", "otherData": {about}, "traceEvents": [')
        for index, event in enumerate(_events(launches, chip, sources)):
            file.write(f"{',' if index else ''}\n{{{event}}}")
        file.write("\n]}\n")


def _events(launches: Sequence[Launch], chip: Chip, sources: Sources) -> Iterator[str]:
    yield from _names(_LAUNCHES, f"{chip.name} (modelled)", ["Launches"])
    cores = {_process(core): core for launch in launches for core in launch.cores}
    for process, core in sorted(cores.items()):
        yield from _names(process, core.name, [PIPE_NAMES[pipe] for pipe in PIPES[core.kind]])
    ends_ns: dict[str, int] = {}
    for launch in launches:
        for members, track, start_us, duration_us in _slices(launch, sources):
            # Perfetto counts nanoseconds, and drops a slice that rounding made overlap another.
            start_ns = max(round(1e3 * (launch.start_us + start_us)), ends_ns.get(track, 0))
            end_ns = max(round(1e3 * (launch.start_us + start_us + duration_us)), start_ns)
            ends_ns[track] = end_ns
            timing = f'"ph":"X","ts":{start_ns / 1e3},"dur":{(end_ns - start_ns) / 1e3}'
            yield f"{members},{track},{timing}"


def _slices(launch: Launch, sources: Sources) -> Iterator[tuple[str, str, float, float]]:
    """With their tracks, starts and durations. Those of one track come in order."""
    about: dict[str, float] = {"launch": launch.index, "block_dim": launch.block_dim}
    if launch.slices_until_us is not None:
        about["slices cut after (us)"] = launch.slices_until_us
    yield (
        _members(name=launch.title, cat="launch", args=about),
        _track(_LAUNCHES, 0),
        0,
        launch.time_us,
    )
    lines = [_describe(line, sources) for line in launch.lines] if launch.slices else []
    for core_index, line_index, start_us, duration_us in launch.slices:
        core = launch.cores[core_index]
        track = _track(_process(core), PIPES[core.kind].index(launch.lines[line_index].pipe))
        yield lines[line_index], track, start_us, duration_us


def _members(**fields: object) -> str:
    """A JSON object without its braces. Events are put together from these, which is quicker."""
    return json.dumps(fields, separators=(",", ":"))[1:-1]


def _describe(line: Line, sources: Sources) -> str:
    source = {"source": f"{line.file}:{line.line}", "code": sources.text(line)} if line.file else {}
    return _members(name=line.title, cat="wait" if line.is_wait else "work", args=source)


def _process(core: Core) -> int:
    """Puts each cube core before the two vector cores that it pairs with."""
    place = 3 * core.core if core.kind == "cube" else 3 * (core.core // 2) + 1 + core.core % 2
    return _LAUNCHES + 1 + place


@functools.cache
def _track(process: int, index: int) -> str:
    """Perfetto wants threads to be unique across processes, and to differ from their numbers."""
    return _members(pid=process, tid=1000 + process * _THREADS_PER_PROCESS + index)


def _names(process: int, name: str, threads: Sequence[str]) -> Iterator[str]:
    def metadata(what: str, where: str, name: str, index: int) -> Iterator[str]:
        for key, value in (("name", name), ("sort_index", index)):
            yield f"{_members(ph='M', name=f'{what}_{key}', args={key: value})},{where}"

    yield from metadata("process", _members(pid=process), name, process)
    for index, thread in enumerate(threads):
        yield from metadata("thread", _track(process, index), thread, index)

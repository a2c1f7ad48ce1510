"""trace.json, in the Trace Event format that Perfetto and chrome://tracing open."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .record import PIPE_NAMES, PIPES, Chip, Core, Launch, Line
from .sources import Sources

Event = dict[str, Any]

_LAUNCHES = 1  # the first process; each core is another, with a thread for each pipe
_THREADS_PER_PROCESS = 8


def write(launches: Sequence[Launch], chip: Chip, sources: Sources, path: Path) -> None:
    about = json.dumps({"soc": chip.name, "times": "modelled"})
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"displayTimeUnit": "ns", "otherData": {about}, "traceEvents": [')
        for index, event in enumerate(_events(launches, chip, sources)):
            file.write((",\n" if index else "\n") + json.dumps(event, separators=(",", ":")))
        file.write("\n]}\n")


def _events(launches: Sequence[Launch], chip: Chip, sources: Sources) -> Iterator[Event]:
    yield from _names(_LAUNCHES, f"{chip.name} (modelled)", ["Launches"])
    cores = {_process(core): core for launch in launches for core in launch.cores}
    for process, core in sorted(cores.items()):
        yield from _names(process, core.name, [PIPE_NAMES[pipe] for pipe in PIPES[core.kind]])
    ends_ns: dict[int, int] = {}
    for launch in launches:
        for event, start_us, duration_us in _slices(launch, sources):
            # Perfetto counts nanoseconds, and drops a slice that rounding made overlap another.
            start_ns = max(round(1e3 * (launch.start_us + start_us)), ends_ns.get(event["tid"], 0))
            end_ns = max(round(1e3 * (launch.start_us + start_us + duration_us)), start_ns)
            ends_ns[event["tid"]] = end_ns
            yield event | {"ph": "X", "ts": start_ns / 1e3, "dur": (end_ns - start_ns) / 1e3}


def _slices(launch: Launch, sources: Sources) -> Iterator[tuple[Event, float, float]]:
    """With their starts and durations. Those of one track come in order."""
    about: Event = {"launch": launch.index, "block_dim": launch.block_dim}
    if launch.slices_until_us is not None:
        about["slices cut after (us)"] = launch.slices_until_us
    whole = {"name": launch.kernel, "cat": "launch", "args": about}
    yield whole | _track(_LAUNCHES, 0), 0, launch.time_us
    lines = [_describe(line, sources) for line in launch.lines] if launch.slices else []
    for core_index, line_index, start_us, duration_us in launch.slices:
        core = launch.cores[core_index]
        track = _track(_process(core), PIPES[core.kind].index(launch.lines[line_index].pipe))
        yield lines[line_index] | track, start_us, duration_us


def _describe(line: Line, sources: Sources) -> Event:
    event: Event = {"name": line.title, "cat": "wait" if line.is_wait else "work"}
    if line.file:
        event["args"] = {"source": f"{line.file}:{line.line}", "code": sources.text(line)}
    return event


def _process(core: Core) -> int:
    """Puts each cube core before the two vector cores that it pairs with."""
    place = 3 * core.core if core.kind == "cube" else 3 * (core.core // 2) + 1 + core.core % 2
    return _LAUNCHES + 1 + place


def _track(process: int, index: int) -> Event:
    """Perfetto wants threads to be unique across processes, and to differ from their numbers."""
    return {"pid": process, "tid": 1000 + process * _THREADS_PER_PROCESS + index}


def _names(process: int, name: str, threads: Sequence[str]) -> Iterator[Event]:
    def metadata(what: str, where: Event, name: str, index: int) -> Iterator[Event]:
        yield {"ph": "M", "name": f"{what}_name", **where, "args": {"name": name}}
        yield {"ph": "M", "name": f"{what}_sort_index", **where, "args": {"sort_index": index}}

    yield from metadata("process", {"pid": process}, name, process)
    for index, thread in enumerate(threads):
        yield from metadata("thread", _track(process, index), thread, index)

"""The CPU benchmark's tables: who runs in each, and what it shows."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch

from ascend_ops._text import table

from . import machine, peers, rows
from .measure import Result
from .peers import Contestant
from .rows import Network, Row

_OURS, _EAGER = peers.OPTIMIZED.name, peers.OUR_CALLS[0].name
_LAYOUTS = [each.setting for each in peers.EAGER]


@dataclass
class Race:
    row: Row
    results: list[Result]

    def best(self, name: str, setting: str | None = None) -> Result | None:
        named = [r for r in self.results if r.name == name and setting in (None, r.setting)]
        return min((r for r in named if r.turns), key=lambda r: r.seconds, default=None)

    def time(self, name: str, setting: str | None = None, unit: float = 1e-3) -> str:
        """To three digits, and never with an exponent."""
        if not (best := self.best(name, setting)):
            return "fails" if any(r.failure for r in self.results if r.name == name) else "-"
        value = best.seconds / unit
        marks = "*" * (not best.is_held) + "?" * (not best.quiet_turns)
        return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}{marks}"

    def speed_up(self, name: str, setting: str | None = None) -> float:
        """Over the fastest peer. NaN if none has run."""
        times = [r.seconds for r in self.results if r.is_peer and r.turns]
        return min(times, default=math.nan) / self.best(name, setting).seconds

    def share(self, name: str) -> str:
        return f"{self.row.flops / self.best(name).seconds / machine.peak_flops():.0%}"


def footnotes(races: Sequence[Race]) -> list[str]:
    shown = [r for race in races for r in race.results if r.turns]
    notes = {
        "* With AVX-512: it has no setting, and CPUID cannot be trapped here.": any(
            not result.is_held for result in shown
        ),
        "? Its threads had to wait for a core in every turn.": any(
            not result.quiet_turns for result in shown
        ),
    }
    return [note for note, applies in notes.items() if applies]


def peer_names(races: Sequence[Race]) -> list[str]:
    return list(dict.fromkeys(r.name for race in races for r in race.results if r.is_peer))


def _table(title: str, races: Sequence[Race], columns: dict[str, Callable[[Race], object]]) -> str:
    cells = [[race.row.name, *(cell(race) for cell in columns.values())] for race in races]
    return table([title, *columns], cells)


def _times(names: Iterable[str], unit: float = 1e-3) -> dict[str, Callable[[Race], object]]:
    return {name: lambda race, name=name: race.time(name, unit=unit) for name in names}


def _share(name: str) -> dict[str, Callable[[Race], object]]:
    return {f"of {machine.peak_flops() / 1e9:.0f} GFLOP/s": lambda race: race.share(name)}


def _summary(what: str, speed_ups: Sequence[float]) -> str:
    mean, least = statistics.geometric_mean(speed_ups), min(speed_ups)
    return f"{what}: the geometric mean of the speed-ups is {mean:.2f}, and the least {least:.2f}."


def _mebibytes(race: Race, name: str, field: str, setting: str | None = None) -> float | None:
    best = race.best(name, setting)
    return getattr(best.memory, field) / 2**20 if best else None


def _network_memory(races: Sequence[Race]) -> str:
    def ratio(race: Race, field: str) -> float | None:
        theirs = _mebibytes(race, "ONNX Runtime", field)
        return theirs and _mebibytes(race, _OURS, field) / theirs

    columns = {}
    for field, title in (("in_calls", "running"), ("with_loading", "with loading")):
        columns |= {
            f"ours, {title}": lambda race, field=field: _mebibytes(race, _OURS, field),
            f"ONNX Runtime, {title}": lambda race, f=field: _mebibytes(race, "ONNX Runtime", f),
            f"ratio, {title}": lambda race, field=field: ratio(race, field),
        }
    columns["optimize, s"] = lambda race: race.best(_OURS).optimize_seconds
    return _table("Peak memory, MiB", races, columns)


def networks(races: Sequence[Race]) -> list[str]:
    is_float32 = races[0].row.dtype == torch.float32
    columns = _times([_OURS, *peer_names(races)]) | {"speed-up": lambda race: race.speed_up(_OURS)}
    title = f"{'float32' if is_float32 else 'bfloat16'}, ms"
    parts = [_table(title, races, columns | (_share(_OURS) if is_float32 else {}))]
    for group in (rows.MAIN_NETWORKS, rows.OTHER_NETWORKS):
        if some := [race for race in races if race.row.network in group]:
            names = ", ".join(dict.fromkeys(race.row.network for race in some))
            parts.append(_summary(names, [race.speed_up(_OURS) for race in some]))
    return parts + [_network_memory(races)] * is_float32


def headline(races: Sequence[Race]) -> list[str]:
    columns = _times([_OURS, _EAGER, *peer_names(races)]) | {
        "speed-up": lambda race: race.speed_up(_OURS),
        "eager speed-up": lambda race: race.speed_up(_EAGER),
    }
    return [_table("Layer, ms", races, columns | _share(_OURS))]


def _by_layout(
    cell: Callable[[Race, str, str], object], *names: str
) -> dict[str, Callable[[Race], object]]:
    return {
        f"{name.removesuffix(', eager')}, {layout}": lambda race, n=name, s=layout: cell(race, n, s)
        for name in names
        for layout in _LAYOUTS
    }


def convolutions(races: Sequence[Race]) -> list[str]:
    columns = _by_layout(Race.time, _EAGER, "torch")
    columns |= _by_layout(lambda race, _, layout: race.speed_up(_EAGER, layout), "speed-up")
    speed_ups = [race.speed_up(_EAGER, layout) for race in races for layout in _LAYOUTS]
    shown = _table("Eager convolution, ms", races, columns | _share(_EAGER))
    return [shown, _summary("Over torch's faster layout", speed_ups)]


def call_memory(races: Sequence[Race]) -> list[str]:
    columns = {"output": lambda race: race.row.workload.output_bytes(race.row.dtype) / 2**20}
    columns |= _by_layout(
        lambda race, name, layout: _mebibytes(race, name, "above_loaded", layout), _EAGER, "torch"
    )
    return [_table("Peak memory of a call, MiB", races, columns)]


def copies(races: Sequence[Race]) -> list[str]:
    def rate(race: Race) -> float:
        workload, dtype = race.row.workload, race.row.dtype
        moved = workload.input_bytes(dtype) + workload.output_bytes(dtype)
        return moved / race.best(_EAGER).seconds

    def copy_rate(race: Race) -> float:
        return 2 * race.row.workload.output_bytes(race.row.dtype) / race.best("copy").seconds

    columns = _times([_EAGER, *peer_names(races)]) | {
        "speed-up": lambda race: race.speed_up(_EAGER),
        "GB/s": lambda race: f"{rate(race) / 1e9:.0f}",
        "of a copy": lambda race: f"{rate(race) / copy_rate(race):.0%}",
    }
    return [_table("float32, ms", races, columns)]


def tiny_calls(races: Sequence[Race]) -> list[str]:
    columns = _times([_EAGER, "torch"], 1e-6) | {"speed-up": lambda race: race.speed_up(_EAGER)}
    return [_table("Small call, µs", races, columns)]


@dataclass(frozen=True)
class Table:
    rows: Sequence[Row]
    ours: Sequence[Contestant]
    show: Callable[[Sequence[Race]], list[str]]
    has_peers: bool = False  # besides eager torch


def every_table(batches: Sequence[int], fast_math: bool) -> dict[str, Table]:
    def of_networks(names: Sequence[str], dtype: torch.dtype) -> Table:
        chosen = [Network(name, batch, dtype, fast_math) for name in names for batch in batches]
        return Table(chosen, [peers.OPTIMIZED], networks, has_peers=True)

    nchw = peers.OUR_CALLS[0]
    return {
        "networks": of_networks(rows.MAIN_NETWORKS + rows.OTHER_NETWORKS, torch.float32),
        "bfloat16": of_networks(rows.MAIN_NETWORKS, torch.bfloat16),
        "headline": Table(rows.HEADLINES, [peers.OPTIMIZED, nchw], headline, has_peers=True),
        "main": Table(rows.MAIN, peers.OUR_CALLS, convolutions),
        "light": Table(rows.LIGHT, peers.OUR_CALLS, convolutions),
        "stems": Table(rows.STEMS, peers.OUR_CALLS, convolutions),
        "others": Table(rows.OTHERS, peers.OUR_CALLS, convolutions),
        "copies": Table(rows.COPIES, [nchw, peers.COPY], copies, has_peers=True),
        "tiny": Table(rows.TINY, [nchw], tiny_calls),
        "memory": Table(rows.MAIN, peers.OUR_CALLS, call_memory),
    }

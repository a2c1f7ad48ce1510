"""Draws each contestant's speed on each network, with the fastest peer's as 1."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from . import peers
from .tables import Race, peer_names

_MARKERS = "osD^v"


def draw(races: Sequence[Race], title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 1.8 + 0.26 * len(races)), layout="constrained")
    axes, ours = figure.subplots(), peers.OPTIMIZED.name
    speeds = [race.speed_up(ours) for race in races]
    axes.barh(range(len(races)), speeds, 0.7, color="#a9cbef", label="ascend_ops.optimize")
    for place, speed in enumerate(speeds):
        axes.text(max(speed, 1) + 0.03, place, f"{speed:.2f}", va="center", fontsize=9)
    for name, marker in zip(peer_names(races), _MARKERS, strict=False):
        places = [place for place, race in enumerate(races) if race.best(name)]
        theirs = [races[place].speed_up(name) for place in places]
        axes.scatter(theirs, places, 22, marker=marker, label=name, zorder=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(races)), [race.row.name for race in races])
    axes.set_xlim(0, max(1, *speeds) + 0.15)
    axes.set_ylim(len(races) - 0.4, -0.6)
    axes.set_xlabel("Speed, with the fastest peer's as 1")
    figure.legend(loc="outside lower center", ncols=6, frameon=False, fontsize=9)
    figure.suptitle(title, fontsize=9, wrap=True)
    figure.savefig(path, dpi=120)

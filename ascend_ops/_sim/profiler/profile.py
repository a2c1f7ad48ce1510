"""A run's profile, and the directory that it is written to."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import page, summary, tables, trace
from .layers import NotModelled
from .record import Chip, launches_of
from .sources import Sources

PAGE = "report.html"
TRACE = "trace.json"
# For a program that can run a whole model. Each slice takes over 200 bytes of the trace.
DEFAULT_SLICES = 50_000
SLICES_VARIABLE = "ASCEND_OPS_SIM_SLICES"


class Profile:
    """Where the modelled time of a run went. `print` it for a summary."""

    def __init__(self, report: Mapping[str, Any], beside_torch: bool = True) -> None:
        """`beside_torch` says that torch's operators may have run, unknown to the report."""
        self.chip = Chip.of(report)
        self.launches = list(launches_of(report))
        left = [NotModelled(*each) for each in report.get("not_modelled", ())]
        self.scope = summary.Scope(left, beside_torch)
        self._findings = [f"{each['kind']}: {each['message']}" for each in report["findings"]]

    def __str__(self) -> str:
        return summary.text(self.launches, self.chip, self.scope)

    def html(self) -> str:
        """The text of report.html."""
        return page.render(self.launches, self.chip, self.scope, self._findings)

    def write(self, directory: str | os.PathLike[str]) -> Path:
        """Writes msprof's tables, trace.json and report.html, and returns the last one's path."""
        directory = prepare(directory)
        tables.write(self.launches, self.chip, directory)
        trace.write(self.launches, self.chip, Sources(), directory / TRACE)
        (directory / PAGE).write_text(self.html(), encoding="utf-8")
        return directory / PAGE


def prepare(directory: str | os.PathLike[str]) -> Path:
    """Makes the directory and takes an earlier profile out of it, so that none is left stale."""
    path = Path(directory).absolute()
    try:
        path.mkdir(parents=True, exist_ok=True)
        (path / PAGE).write_bytes(b"")
    except OSError as error:
        rule = "profile must name a directory that can be written"
        raise type(error)(f"{rule}, got {os.fspath(directory)!r}: {error.strerror}") from None
    for name in (PAGE, TRACE, *(f"{table}.csv" for table in tables.NAMES)):
        (path / name).unlink(missing_ok=True)
    return path

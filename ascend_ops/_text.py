"""Tables and progress for the terminal, in a form that is also Markdown."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

_NUMBER = re.compile(r"[-\d.,]+%?")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table with its columns lined up. Those that hold numbers are set to the right."""
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    columns = list(zip(*cells, strict=True))
    widths = [max(3, *map(len, column)) for column in columns]
    numeric = [all(map(_NUMBER.fullmatch, column[1:])) for column in columns]
    cells.insert(1, ["-" * (w - n) + ":" * n for w, n in zip(widths, numeric, strict=True)])
    aligns = [str.rjust if each else str.ljust for each in numeric]
    lines = (
        " | ".join(align(cell, w) for align, cell, w in zip(aligns, row, widths, strict=True))
        for row in cells
    )
    return "\n".join(f"| {line} |" for line in lines)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    text = number(value) if isinstance(value, float) else str(value)
    return " ".join(text.split()).replace("|", "\\|")


def number(value: float) -> str:
    """About three significant digits, and never an exponent."""
    return f"{value:.{0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 2}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def progress(what: str, items: Sequence[T], names: Sequence[str]) -> Iterator[T]:
    """Yields the items. A terminal shows each on one line, and a log gets up to 20 lines."""
    on_terminal = sys.stderr.isatty()
    step = -(-len(items) // 20)
    for done, (item, name) in enumerate(zip(items, names, strict=True)):
        line = f"{what} {done + 1}/{len(items)}: {name}"
        if on_terminal:
            print(f"\r{line[:79]}\x1b[K", end="", file=sys.stderr, flush=True)
        elif done % step == 0:
            print(line, file=sys.stderr, flush=True)
        yield item
    if on_terminal:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)

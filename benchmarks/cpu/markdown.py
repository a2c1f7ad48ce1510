"""Prints a Markdown table a row at a time, since each takes seconds to measure."""

import math


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def milliseconds(seconds: float) -> str:
    """To three digits, and never with an exponent."""
    return f"{seconds * 1e3:.{max(0, -1 - math.floor(math.log10(seconds)))}f}"


def header(*titles: str) -> None:
    print()
    row(*titles)
    row("---", *["---:"] * (len(titles) - 1))

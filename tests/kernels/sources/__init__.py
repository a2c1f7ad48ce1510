"""The kernels that several tests load."""

import functools
from pathlib import Path

import ascend_ops

SOURCES = Path(__file__).parent


@functools.cache
def loaded(name):
    return ascend_ops.load_kernel(SOURCES / f"{name}.cpp")


def line_of(name, text):
    """The `file:line` of the first line that holds `text`."""
    lines = (SOURCES / f"{name}.cpp").read_text().splitlines()
    return f"{name}.cpp:{next(n for n, line in enumerate(lines, 1) if text in line)}"

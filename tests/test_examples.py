"""The examples, which check their own results."""

import contextlib
import io
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("name", ["inference.py", "training.py"])
def test_example(name, place):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        device = runpy.run_path(str(EXAMPLES / name), run_name="__main__")["device"]
    assert f"on {device}" in printed.getvalue()
    assert device == "npu" or place == "cpu"

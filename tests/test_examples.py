"""The examples, which check their own results."""

import contextlib
import io
import runpy
from pathlib import Path

import pytest

from ascend_ops.__main__ import main

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("name", ["inference.py", "training.py"])
def test_example(name, place):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        device = runpy.run_path(str(EXAMPLES / name), run_name="__main__")["device"]
    assert f"on {device}" in printed.getvalue()
    assert device == "npu" or place == "cpu"


def test_the_stand_alone_program(capfd):
    assert main(["simulate", "--strict", str(EXAMPLES / "add.asc")]) == 0
    assert "65536 of 65536 sums are right" in capfd.readouterr().out


def test_matmul_with_relu_three_ways(capsys):
    example = runpy.run_path(str(EXAMPLES / "matmul_relu.py"))
    example["main"](256)
    assert capsys.readouterr().out.count("right, modelled") == 3
    two_launches, through_gm, through_ub = (
        sum(example["modelled_us"](route, 2048)) for _, route, _ in example["WAYS"]
    )
    assert two_launches > through_gm > through_ub

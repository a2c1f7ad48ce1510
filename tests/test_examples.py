"""The examples, which check their own results."""

import contextlib
import io
import re
import runpy
from pathlib import Path

import npu_worker
import pytest
from resnets import checkpoint

from ascend_ops.__main__ import main

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("name", ["inference.py", "training.py"])
def test_example(name, place):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        device = runpy.run_path(str(EXAMPLES / name), run_name="__main__")["device"]
    assert f"on {device}" in printed.getvalue()
    assert device == "npu" or place == "cpu"


def classify(image):
    example = runpy.run_path(str(EXAMPLES / "classify.py"))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        return example["main"]([str(image)]), printed.getvalue()


@pytest.mark.long
def test_a_trained_resnet50_gives_torchs_top_five_through_torch_npu():
    checkpoint("timm/resnet50.a1_in1k")
    samples = pytest.importorskip("matplotlib.cbook")  # which brings Pillow, and a photograph
    image = samples.get_sample_data("grace_hopper.jpg", asfileobj=False)
    status, printed = npu_worker.shared().call(classify, image)
    assert status == 0 and "with 100% of" in printed and "left " not in printed
    theirs, ours = (
        re.findall(r"%  (.*)", part) for part in printed.split("ascend_ops, in float16 on npu")
    )
    assert ours == theirs and len(ours) == 5 and "military uniform" in ours


def test_classify_refuses_what_is_no_image(capsys):
    pytest.importorskip("PIL")
    with pytest.raises(SystemExit, match="2"):
        classify(__file__)
    assert "cannot identify image file" in capsys.readouterr().err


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

"""The benchmarks' tables of shapes and their outputs. No test looks at a measured time's size."""

import json
import subprocess
import sys

import pytest
import torch

from ascend_ops._testing.cases import judge, workloads
from ascend_ops._testing.cases.workloads import Workload
from benchmarks import (
    estimates,
    host,
    matmul,
    modelled,
    models,
    networks,
    operators,
    published,
    training,
)
from benchmarks.calibration import calibrate

BY_NAME = {each.name: each for each in workloads.WORKLOADS}


@pytest.mark.parametrize("workload", workloads.WORKLOADS, ids=lambda each: each.name)
def test_stock_torch_gives_the_same_shape(workload):
    call = workload.empty_call(torch.float16, "meta")
    ours, stock = call(), workloads.stock(call)
    assert (stock.shape, stock.stride()) == (ours.shape, ours.stride())


@pytest.mark.parametrize(
    "workload",
    [
        BY_NAME["small"],
        Workload(
            "", "as_strided", ((99,),), {"size": (5, 7), "stride": (3, -2), "storage_offset": 12}
        ),
        Workload("", "matmul", ((5, 9), (7, 9), (7,)), {"transpose_b": True, "activation": "relu"}),
    ],
    ids=lambda each: each.op,
)
def test_stock_torch_gives_the_same_values(workload):
    call = workload.call(torch.float32)
    judge.check_values(call, workloads.stock(call), "cpu")


def test_a_backward_workload_follows_its_forward_call():
    forward = BY_NAME["small"]
    (backward,) = (each for each in workloads.GRADIENTS if each.name == "backward-small")
    call = backward.call(torch.float32)
    judge.check_values(call, call(), "cpu")
    torch.testing.assert_close(backward.stock_work(call)()[2], call()[2], atol=1e-3, rtol=1e-5)
    assert backward.flops == 2 * forward.flops
    assert backward.output_bytes(torch.float16) == forward.input_bytes(torch.float16)


def test_the_least_work():
    assert BY_NAME["headline"].flops == 2 * 222 * 222 * 256 * 256 * 9
    assert BY_NAME["matmul-8x7168x2112"].flops == 2 * 8 * 7168 * 2112
    read = {name: each.input_bytes(torch.float16) for name, each in BY_NAME.items()}
    assert read["as_strided-crop"] == read["as_strided-flip"] == 2 * 4096 * 4096
    assert read["as_strided-toeplitz"] == 2 * 4095


def test_modelled(tmp_path, capsys):
    path = tmp_path / "new" / "results.json"
    modelled.main(["mid", "add-256", "--dtype", "float16", "--json", str(path)])
    assert capsys.readouterr().out.startswith("Modelled device time")
    results = json.loads(path.read_text())
    mid, add, *on_the_950 = results["modelled"]
    assert [each["soc"] for each in on_the_950] == ["Ascend950PR_9589"] * 2
    assert (mid["roofline"], mid["roofline_us"]) == ("cube", pytest.approx(10.2, abs=0.05))
    assert mid["roofline_us"] < mid["modelled_us"] <= mid["pessimistic_load3d_us"]
    assert "pessimistic_load3d_us" not in add
    assert add["sustained_us"] < add["modelled_us"]


def test_estimates(capsys):
    estimates.main(["squeezenet", "--batch", "1", "--soc", "910B1"])
    heading, *_, row = capsys.readouterr().out.strip().splitlines()
    assert heading.startswith("Modelled device time")
    _, launches, whole, slow = map(int, row.split("|")[2:-1])
    assert launches < 32
    assert whole <= slow < 2 * whole


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "batch", "limit_us"),
    [("resnet50", 1, 430), ("resnet50", 8, 750), ("vgg16", 1, 400), ("mobilenet_v2", 1, 320)],
)
def test_a_network_stays_within_its_modelled_limit(name, batch, limit_us):
    ((*_, time_us, _),) = estimates.rows_of(name, [batch], ["Ascend910B1"])
    assert time_us <= limit_us


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "soc", "limit", "unit"),
    [
        ("headline", "Ascend910B1", 200, "µs"),
        ("backward-headline", "Ascend910B1", 470, "µs"),
        ("backward-vgg-3", "Ascend910B1", 2.2, "vgg-3"),
        ("mid", "Ascend910B1", 35, "µs"),
        ("vgg-3", "Ascend910B1", 2, "roofline"),
        ("transpose-4096x4096", "Ascend910B4", 0.95, "port_b4_transpose_opt2_*_task"),
        ("transpose-4097x4095", "Ascend910B4", 1.5, "transpose-4096x4096"),
        ("add-67108864", "Ascend910B1", 190, "µs"),
        ("add-67108864", "Ascend910B1", 1, "add_a2_c6"),
        ("as_strided-crop", "Ascend910B1", 1.5, "as_strided-copy"),
        ("as_strided-short-rows", "Ascend910B1", 1.5, "as_strided-copy"),
    ],
)
def test_a_call_stays_within_its_modelled_limit(name, soc, limit, unit):
    """A unit may be another shape, or the model of a published kernel."""
    result = modelled.model(name, torch.float16, soc, None)
    if unit in BY_NAME:
        unit_us = modelled.model(unit, torch.float16, soc, None)["modelled_us"]
    elif rows := calibrate.read_rows(unit):
        unit_us = calibrate.model(rows[0]).us
    else:
        unit_us = {"µs": 1, "roofline": result["roofline_us"]}[unit]
    assert result["modelled_us"] <= limit * unit_us


def test_published(capsys):
    published.main(["4096x4096,,cold", "A Triton"])
    lines = capsys.readouterr().out.splitlines()
    rows = [[cell.strip() for cell in line.split("|")] for line in lines if "][" in line]
    assert [row[1:3] for row in rows] == [
        ["convolution", "910B1"],
        ["transpose", "910B2"],
        ["transpose", "950PR_9579"],
    ]
    for *_, ours, _, theirs, _, ratio, verdict, _ in rows:
        assert float(ratio) == pytest.approx(float(ours) / float(theirs), abs=0.01)
        assert (verdict == "behind") == (float(ratio) > 1 + published.TIE)


@pytest.mark.long
def test_alexnets_gradients_are_no_slower_than_the_published_ones():
    rows = [row for row in published.read_rows() if row["op"] == workloads.BACKWARD]
    assert len(rows) == 5
    assert sum(published.modelled_us(row)[0] for row in rows) <= sum(
        float(row["us"]) for row in rows
    )


def test_each_published_figure_links_to_its_source():
    page = (calibrate.DOCS / "performance.md").read_text(encoding="utf-8")
    for source in {row["source"] for row in published.read_rows()}:
        assert f"\n[{source}]: https://" in page


def test_a_race_on_the_cpu_runs_every_contestant(tmp_path):
    command = [sys.executable, "-m", "benchmarks.cpu", "add-25600", "--table", "tiny"]
    options = ["--no-peers", "--seconds", "0.01", "--output", tmp_path]
    done = subprocess.run([*command, *options], cwd=calibrate.DOCS.parent, capture_output=True)
    assert done.stdout.startswith(b"Measured on CPU"), done.stderr
    (row,) = json.loads((tmp_path / "cpu.json").read_text())["tables"]["tiny"]
    assert [(r["name"], r["error"]) for r in row["results"]] == [("ours, eager", 0), ("torch", 0)]


def test_fused_models_are_timed():
    row = models.inference("LeNet", networks.LeNet(), (1, 1, 32, 32))
    assert float(row[3]) == pytest.approx(float(row[1]) / float(row[2]), rel=0.02, abs=0.01)


@pytest.mark.long
def test_training_steps_are_timed():
    row = training.compare("headline", (1, 64, 96, 96), rounds=1)
    assert all(float(each) > 0 for cell in row[1:] for each in cell.split(" / "))


def test_operators(tmp_path, capsys):
    operators.main(["add-25600", "--device", "cpu", "--seconds", "0.01", "--output", str(tmp_path)])
    measured, _, model = capsys.readouterr().out.partition("Modelled, not measured")
    assert measured.startswith("Measured on CPU")
    assert "add-25600-float32" in model
    results = json.loads((tmp_path / "operators.json").read_text())
    (row,) = results["measured"]["results"]
    assert row["speed_up"] == pytest.approx(row["torch_median_us"] / row["ascend_ops_median_us"])
    assert list(results["modelled"]["time_us"]) == [row["name"]]
    pytest.importorskip("matplotlib")
    assert (tmp_path / "operators.png").read_bytes().startswith(b"\x89PNG")


def test_host(capsys):
    host.main(["lenet-1"])
    assert "| lenet-1-float16 |" in capsys.readouterr().out


def test_an_unknown_shape_lists_the_known_ones(capsys):
    with pytest.raises(SystemExit):
        modelled.main(["vgg-99"])
    assert "got 'vgg-99'; the shapes are headline, " in capsys.readouterr().err


def test_the_window_and_the_l2_policy_gain_in_the_model():
    short_sums, streamed = matmul.GAINS[2], matmul.GAINS[4]
    for product, pinned in ((short_sums, "window=1"), (streamed, "l2=all")):
        assert matmul.modelled_us(product, pinned) > 1.1 * matmul.modelled_us(product)


@pytest.mark.long
@pytest.mark.parametrize(
    ("product", "limit_us"),
    [
        (matmul.Product("Ascend910B1", 8192, 8192, 8192), 3700),
        (matmul.Product("Ascend910B1", 5120, 2049, 2048), 200),
        (matmul.Product("Ascend950PR_9579", 8192, 8192, 8192, True), 3200),
        (matmul.Product(matmul.A5_32_CORES, 4096, 3840, 384), 36.5),
        (matmul.Product(matmul.A5_32_CORES, 5120, 2049, 2048), 121.66),
        (matmul.Product(matmul.A5_32_CORES, 7168, 2048, 1535), 127.9),
        (matmul.Product(matmul.A5_32_CORES, 6144, 8193, 640), 207.46),
    ],
    ids=str,
)
def test_a_matmul_stays_within_its_modelled_limit(product, limit_us):
    assert matmul.modelled_us(product) <= limit_us

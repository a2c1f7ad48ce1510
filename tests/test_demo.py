import torch

import ascend_ops
from ascend_ops.__main__ import main
from ascend_ops._sim import launcher
from ascend_ops._testing import weights


def _without_weights_or_torch_npu(monkeypatch):
    def refuse(repository):
        raise weights.WeightsUnavailable("there is no network")

    monkeypatch.setattr(weights, "download", refuse)
    monkeypatch.setattr(launcher, "obstacle", lambda: "it is not installed")


def test_demo_says_what_it_lacks(monkeypatch, capsys):
    _without_weights_or_torch_npu(monkeypatch)
    assert main(["demo", "--soc", "910b4"]) == 0
    printed = capsys.readouterr().out
    assert "RANDOM weights, because there is no network" in printed
    assert "simulated Ascend910B4" in printed
    assert printed.count("  ok ") == 8
    assert printed.count("ok   a whole network") == 2
    assert "Modelled on Ascend910B4" in printed and "| classifier " in printed
    assert "partial" not in printed


def test_demo_fails_on_a_wrong_result(monkeypatch, capsys):
    _without_weights_or_torch_npu(monkeypatch)
    monkeypatch.setattr(ascend_ops, "vector_add", torch.sub)
    assert main(["demo"]) == 1
    assert "FAIL vector_add" in capsys.readouterr().out

"""`python -m ascend_ops verify`, on the simulated device and with jobs that go wrong."""

import getpass
import json
import os
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import npu_worker
import pytest
import torch

import ascend_ops
from ascend_ops._backends.npu import has_npu
from ascend_ops._ops import OPERATORS
from ascend_ops._sim import launcher
from ascend_ops._testing.cases import CASES, workloads
from ascend_ops._testing.verify import jobs, probes
from ascend_ops._testing.verify.assumptions import ASSUMPTIONS
from ascend_ops._testing.verify.privacy import scrubbed
from ascend_ops._testing.verify.report import PASSED, Check, Report
from ascend_ops._testing.verify.session import Session
from ascend_ops._testing.verify.worker import Outcome, Worker

ROOT = Path(__file__).parents[1]


def verify(directory, *arguments):
    command = [sys.executable, "-m", "ascend_ops", "verify", *arguments]
    return subprocess.run(
        command, cwd=directory, env=npu_worker.environment(), capture_output=True, text=True
    )


def test_on_the_simulated_device(tmp_path):
    npu_worker.require_torch_npu()
    done = verify(tmp_path, "--simulate", "910B4", "-kmmad-nan", "-kexact-1x1", "-kadd-25600")
    assert done.returncode == 0, done.stderr
    report = (tmp_path / "ascend_ops-verify.md").read_text()
    for text in (done.stdout, report):
        assert "8 checks on a SIMULATED Ascend910B4: 8 passed" in text
    assert torch.__version__ in report
    assert "add-25600-float16" in report
    assert "Speed-up" not in report
    assert scrubbed(report) == report


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.long] * (name == "l2-bypass-is-coherent"))
        for name in ASSUMPTIONS
    ],
)
def test_the_simulator_shares_each_assumption(name):
    npu_worker.shared().call(jobs.assumption, name)


def test_the_report_states_each_assumption(tmp_path):
    checks = [Check("assumptions", name, PASSED) for name in ASSUMPTIONS]
    Report(False, {}, checks).write(tmp_path / "report.md")
    report = " ".join((tmp_path / "report.md").read_text().split())
    for name, probe in ASSUMPTIONS.items():
        assert probe.__doc__ and f"| {name} | {PASSED} | {probe.__doc__} |" in report


def test_every_operator_of_the_manual_is_timed():
    manual = (ROOT / "docs" / "operators.md").read_text()
    described = {each.name for each in OPERATORS if f"| `{each.name}(" in manual}
    assert {each.op for each in workloads.WORKLOADS} == described


@pytest.mark.long
def test_without_a_card(tmp_path):
    if has_npu():
        pytest.skip("this machine has one")
    done = verify(tmp_path, "--report", "report.json")
    assert done.returncode == 1
    assert "--simulate" in done.stdout
    report = json.loads((tmp_path / "report.json").read_text())
    assert "no NPU: 0 passed, 1 failed" in report["verdict"]
    assert report["versions"]["torch"] == torch.__version__


def test_the_worker_outlives_an_error_but_not_a_hang():
    with Worker(os.environ, probe=int) as worker:
        first = worker.call(os.getpid, 60).value
        assert worker.call(partial(int, "x"), 60).error.startswith("ValueError: invalid literal")
        assert worker.call(os.getpid, 60).value == first
        hung = worker.call(partial(time.sleep, 600), 0.01)
        assert hung == Outcome(None, "no answer within 0.01 s", broke_worker=True)


@pytest.mark.long
def test_a_worker_is_replaced_after_a_crash_or_a_lost_device():
    with Worker(os.environ, probe=partial(int, "lost")) as worker:
        crashed = worker.call(partial(os._exit, 7), 60)
        assert crashed == Outcome(None, "the process ended with: status 7", broke_worker=True)
        first = worker.call(os.getpid, 60).value
        assert worker.call(partial(int, "x"), 60).broke_worker
        assert worker.call(os.getpid, 60).value not in (first, None)


def race_two_streams():
    ones = torch.ones(8).npu()
    with torch.npu.stream(torch.npu.Stream()):
        total = ascend_ops.vector_add(ones, ones)
    ascend_ops.vector_add(total, total)
    torch.npu.synchronize()


@pytest.mark.long
def test_the_next_case_passes_after_a_device_error():
    npu_worker.require_torch_npu()
    with Worker(launcher.script_environment(), jobs.probe) as worker:
        assert "507015" in worker.call(race_two_streams, 600).error
        assert worker.call(partial(jobs.parity, "add-length-7-float16"), 600) == Outcome()


class FaultyCard:
    """Gets one add wrong, loses the device in every transpose, and lacks torch's own add."""

    def call(self, job, seconds):
        if job is jobs.device:
            return Outcome({"chip": "Ascend910B1"})
        name, *rest = getattr(job, "args", [""])
        if getattr(job, "func", None) is probes.measure:
            return Outcome(error="no bisheng")
        if name == "add-length-2-float16":
            return Outcome(error=f"the bits differ in {Path.home()}/secret project/run.py")
        if name.startswith("transpose") and job.func is jobs.parity:
            return Outcome(error="error 507015", broke_worker=True)
        if "stock" in rest and name.startswith("add"):
            return Outcome(error="no such operator")
        return Outcome({f"{rest[1]}_cold_us": 4.0} if rest else None)


def test_a_failure_does_not_stop_the_rest(tmp_path):
    report = Report(False, {}, [])
    session = Session(report, FaultyCard(), 1)
    session.plan([], [torch.float16], quick=False, long=True)
    session.run(save=lambda: None)
    assert len(report.section("parity")) == len(CASES)
    statuses = {check.name: check.status for check in report.section("parity")}
    transposes = [statuses.pop(name) for name in list(statuses) if name.startswith("transpose")]
    assert transposes == ["failed"] * 5 + ["not run"] * (len(transposes) - 5)
    assert [name for name in statuses if statuses[name] != PASSED] == ["add-length-2-float16"]
    assert all(check.figures["ours_cold_us"] for check in report.section("timing"))
    assert not report.ok and report.calibration is None
    probed = [check.status for check in report.section("calibration")]
    assert probed == ["failed"] * 5 + ["not run"] * (len(probes.PROBES) - 5)
    report.write(tmp_path / "report.md")
    text = (tmp_path / "report.md").read_text()
    assert "the bits differ" in text
    assert "5 transpose checks in a row broke the device" in text
    assert "secret" not in text
    assert "simulated" not in text.lower()


def test_the_model_is_divided_by_the_device_clock_alone(tmp_path):
    figures = {"ours_cold_us": 20.0, "stock_cold_us": 50.0, "modelled_us": 18.0}
    figures |= {"ours_wall_us": 30.0, "stock_wall_us": 45.0, "ours_host_us": 12.0}
    Report(False, {}, [Check("timing", "work", PASSED, None, figures)]).write(tmp_path / "r.md")
    rows = [line.replace("|", "").split() for line in (tmp_path / "r.md").read_text().splitlines()]
    assert [row[1:] for row in rows if row[:1] == ["work"]] == [
        ["20.0", "50.0", "2.50", "18.0", "0.90"],
        ["30.0", "45.0", "1.50", "12.0", "-"],
    ]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("/home/li.wei/acme/kernel.asc:12: error", "<path>/kernel.asc:12: error"),
        ("g++ -I/data/acme/include '/data/a b/x.o'", "g++ -I<path> '<path>/x.o'"),
        ("cannot write /data/acme/plans.xlsx", "cannot write <path>"),
        (f"{ROOT}/csrc/ops/x.h:3", "<csrc>/ops/x.h:3"),
        ("li@acme.example at 10.1.2.3, CANN 8.5.0", "<email> at <address>, CANN 8.5.0"),
        ("see https://wiki.acme.example/npu", "see <url>"),
        ("alice on GPU-node7.acme.example", "<user> on <host>"),
        ("C / groups, inf/NaN, 1/3", "C / groups, inf/NaN, 1/3"),
    ],
)
def test_messages_lose_what_is_personal(message, expected, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "alice")
    monkeypatch.setattr(socket, "gethostname", lambda: "gpu-node7.acme.example")
    assert scrubbed(message) == expected

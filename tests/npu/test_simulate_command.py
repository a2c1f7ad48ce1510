"""`python -m ascend_ops simulate`, and the ACL runtime under a stand-alone program."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import npu_worker
import pytest

from ascend_ops.__main__ import main

PROGRAMS = Path(__file__).parent / "programs"
RUNTIME = ["-DDEFINED_NUMBER=2", "-I", PROGRAMS / "include", PROGRAMS / "runtime.asc"]


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    """Returns the exit status and the report."""
    monkeypatch.setenv("PYTHONPATH", npu_worker.environment()["PYTHONPATH"])

    def run(*arguments):
        report = tmp_path / "the report.json"
        status = main(["simulate", "--report", str(report), *map(str, arguments)])
        return status, json.loads(report.read_text())

    return run


@pytest.mark.parametrize("scenario", ["events", "graphs", "threads", "bad-calls", "halves"])
def test_the_runtime(simulate, scenario):
    status, report = simulate("--strict", *RUNTIME, scenario)
    assert (status, report["findings"]) == (0, [])


@pytest.mark.parametrize(
    ("scenario", "kind"),
    [
        ("unordered-streams", "race"),
        ("wrong-device", "bad-parameter"),
        ("freed-early", "out-of-bounds"),
    ],
)
def test_a_finding_fails_a_program_that_returns_zero(simulate, scenario, kind):
    status, report = simulate(*RUNTIME, scenario)
    assert (status, report["findings"][0]["kind"]) == (1, kind)


def test_arguments_and_status_pass_through(simulate, capfd):
    arguments = ["--soc", "-D", "two words", "--", "$HOME"]
    status, report = simulate("--soc", "910b4", *RUNTIME, "echo", *arguments)
    assert status == 42
    assert (report["soc"], report["launches"], report["findings"]) == ("Ascend910B4", [], [])
    assert capfd.readouterr().out.splitlines() == [*arguments, "Ascend910B4"]


def test_a_crash_still_leaves_a_report(simulate):
    status, report = simulate(*RUNTIME, "abort")
    assert (status, report["findings"]) == (128 + signal.SIGABRT, [])


def test_a_script_its_child_and_a_finding(simulate, capfd):
    npu_worker.require_torch_npu()
    status, report = simulate("--soc", "Ascend910_9382", PROGRAMS / "family.py", "--race")
    printed = capfd.readouterr().out
    assert printed.count("16.0 Ascend910_9382\n") == 2
    assert "race" in printed.partition("raised:")[2]
    assert (status, len(report["launches"]), report["findings"][0]["kind"]) == (1, 4, "race")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "absent.py: no such file"),
        (["-DX", __file__], "-D and -I are for .asc programs"),
        ([PROGRAMS / "include/number.h"], "must be a .asc file or a Python script"),
        (["--report", "absent/report.json", __file__], "absent/report.json"),
    ],
)
def test_a_bad_command_line_is_refused(arguments, message, capsys):
    assert main(["simulate", *map(str, arguments)]) == 1
    assert message in capsys.readouterr().err


def test_the_report_never_overwrites_the_program(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("pass")
    assert main(["simulate", "--report", str(script), str(script)]) == 1
    assert script.read_text() == "pass"


def test_an_interrupt_stops_a_program_that_does_not_notice(tmp_path):
    npu_worker.require_torch_npu()
    script = tmp_path / "deaf.py"
    script.write_text("import time\nprint(flush=True)\ntime.sleep(600)\n")
    command = [sys.executable, "-m", "ascend_ops", "simulate", str(script)]
    with subprocess.Popen(
        command, env=npu_worker.environment(), stdout=subprocess.PIPE
    ) as launcher:
        launcher.stdout.readline()
        launcher.send_signal(signal.SIGINT)
        assert launcher.stdout.read() == b""
    assert launcher.returncode == 128 + signal.SIGINT

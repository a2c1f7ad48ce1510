"""The build cache under a real compiler. tests/npu/test_cache.py has the quick versions."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import npu_worker
import pytest

PROGRAM = Path(__file__).parents[2] / "examples" / "add.asc"


@pytest.mark.long
def test_eight_processes_build_at_once_after_a_killed_build(tmp_path):
    def start():
        command = [sys.executable, "-m", "ascend_ops", "simulate", str(PROGRAM)]
        environment = npu_worker.environment(ASCEND_OPS_CACHE_DIR=str(tmp_path), CXX="c++")
        return subprocess.Popen(command, env=environment, start_new_session=True)

    with start() as killed:
        while not list(tmp_path.glob("program-*.partial-*/*")):
            assert killed.poll() is None, "the build ended before it could be killed"
            time.sleep(0.01)
        os.killpg(killed.pid, signal.SIGKILL)
    assert [process.wait() for process in [start() for _ in range(8)]] == [0] * 8
    assert len([path for path in tmp_path.glob("program-*") if path.is_dir()]) == 1

"""Random bad arguments get an error: never a crash, a hang or a huge allocation."""

import contextlib
import os
import random

import npu_worker
import pytest
import torch

import ascend_ops
from ascend_ops._testing.cases.judge import check_values

from . import bad_c_calls, bad_calls, limits, samples

ROUTES = {
    "python": bad_calls.through_python,
    "torch.ops": bad_calls.through_torch_ops,
    "c": bad_c_calls.through_c,
}


def make_bad_calls(op, route, place, count, journal_path):
    rng, calls, good = random.Random(0), samples.small_calls(op), samples.typical_call(op)
    if place == "torch_npu":
        *calls, good = (call.map_tensors(lambda x: x.npu()) for call in (*calls[::4], good))
    file, refused = os.open(journal_path, os.O_WRONLY | os.O_CREAT), 0

    def journal(text):
        os.ftruncate(file, os.pwrite(file, text.encode(), 0))

    resident_bytes = limits.reset_peak()
    with limits.memory_cap(4096 * limits.MIB):
        for _ in range(count):
            chip = rng.choice(["Ascend910B4", "Ascend950PR_9599"])
            scope = ascend_ops.simulate(chip) if place == "sim" else contextlib.nullcontext()
            with scope, limits.time_cap(cpu_seconds=10):
                refused += ROUTES[route](rng.choice(calls), rng, journal)
                if place == "torch_npu":  # Or one later call would pay for all the queued work.
                    torch.npu.synchronize()
            assert limits.status_bytes("VmHWM") < resident_bytes + 512 * limits.MIB
        with ascend_ops.simulate() if place == "sim" else contextlib.nullcontext():
            check_values(good.map_tensors(lambda x: x.cpu()), samples.on_cpu(good()), "npu")
    os.close(file)
    assert refused > count / 4


@pytest.mark.parametrize("op", samples.OPERATORS)
@pytest.mark.parametrize(
    ("route", "where"),
    [
        *((route, where) for route in ("python", "torch.ops") for where in ("cpu", "sim")),
        ("torch.ops", "torch_npu"),
        ("c", "sim"),
    ],
)
def test_bad_arguments(op, route, where, child, size, tmp_path):
    worker = npu_worker.shared() if where == "torch_npu" else child
    count = size(100, 5000) if where == "cpu" or route == "c" else size(30, 1000)
    try:
        worker.call(make_bad_calls, op, route, where, count, tmp_path / "last call")
    finally:
        print("the last call:", (tmp_path / "last call").read_text())

"""The kernels in a process: threads, fork, settings and what they remember between calls."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import ascend_ops
from ascend_ops._backends import cpu as native
from ascend_ops._testing.cases.conv_cases import conv_call
from ascend_ops._testing.cases.data import Call
from ascend_ops._testing.cases.judge import check_values


def run_python(program, **environment):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)],
        cwd=Path(ascend_ops.__file__).parents[1],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_shares_the_threads_of_torch_and_survives_fork():
    program = """
        import os, signal, torch, ascend_ops
        torch.set_num_threads(3)
        x, w = torch.ones(4, 32, 64, 64), torch.ones(32, 32, 3, 3)
        x + x  # starts torch's pool

        def right():  # numpy compares, as torch's own parallel operators hang after a fork
            conv = ascend_ops.fused_conv2d_maxpool(x, w)
            results = (conv, 288), (ascend_ops.vector_add(x, x), 2), (ascend_ops.transpose(x), 1)
            return all((y.numpy() == value).all() for y, value in results)

        def right_in_a_child(forks=1):
            if (child := os.fork()) == 0:
                signal.alarm(30)
                is_right, team = right(), set(os.listdir("/proc/self/task"))
                is_right &= right() and set(os.listdir("/proc/self/task")) == team and len(team) > 1
                os._exit(not (is_right and (forks == 0 or right_in_a_child(forks - 1))))
            return os.waitpid(child, 0)[1] == 0

        print(right_in_a_child())  # the child is the first to load the library
        threads = set(os.listdir("/proc/self/task"))
        print(right(), set(os.listdir("/proc/self/task")) == threads)
        print(right_in_a_child(), right())
    """
    assert run_python(program) == ["True"] * 5


def test_the_environment_chooses_the_instruction_set():
    program = """
        import os, torch, ascend_ops
        try:
            ascend_ops.transpose(torch.ones(2, 3))
        except ValueError as error:
            print(error)
        os.environ["ASCEND_OPS_CPU_ISA"] = "portable"
        print(ascend_ops._backends.cpu.instruction_set())
    """
    printed = " ".join(run_python(program, ASCEND_OPS_CPU_ISA="mmx"))
    names = native.instruction_sets()
    assert (
        printed == f"ASCEND_OPS_CPU_ISA must be one of {names} on this machine, got 'mmx' portable"
    )


def test_calls_from_several_threads():
    calls = [conv_call((2, 24 + 8 * i, 30, 20 + i), 48, 3, torch.float32) for i in range(3)]
    calls += [
        Call("transpose", torch.randn(1300, 1301)),
        Call("vector_add", torch.randn(99_999), 2),
    ]
    expected = [call() for call in calls]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda call: call(), calls * 6))
    assert all(map(torch.equal, results, expected * 6))


@pytest.mark.parametrize("channels", [2, 48], ids=["direct", "winograd"])
def test_weights_edited_in_place_take_effect(channels):
    call = conv_call((2, channels, 20, 20), 48, 3, torch.float32)
    _, weight, bias = call.args
    call()
    weight.data.neg_()
    bias.numpy()[:] = 7
    check_values(call, call(), "cpu")


def test_a_tensor_whose_storage_was_freed_is_refused():
    freed, weight = torch.ones(1, 2, 4, 4), torch.ones(2, 2, 3, 3)
    freed.untyped_storage().resize_(0)
    for call in (
        lambda: ascend_ops.vector_add(freed, freed),
        lambda: ascend_ops.vector_add(torch.ones(4), freed),
        lambda: ascend_ops.transpose(freed),
        lambda: ascend_ops.fused_conv2d_maxpool(freed, weight),
    ):
        with pytest.raises(RuntimeError, match="has no storage to read"):
            call()

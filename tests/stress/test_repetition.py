"""Many calls, one after another and at once."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import npu_worker
import pytest
import torch

import ascend_ops
from ascend_ops._testing.cases.judge import as_bytes

from . import limits, samples


def _bytes(result):
    return torch.cat([as_bytes(each) for each in samples.on_cpu(result)])


def _scope(where):
    return ascend_ops.simulate() if where == "sim" else contextlib.nullcontext()


def growth_bytes(op, where, count):
    """Of the process, over `count` calls that follow a warm-up."""
    call = samples.typical_call(op)

    def fifty_calls():
        with _scope(where):  # A block keeps a record of each of its launches.
            results = [call() for _ in range(50)]
        assert torch.equal(_bytes(results[0]), _bytes(results[-1]))

    return limits.growth_bytes(fifty_calls, count // 50, warm_up=max(count // 500, 1))


@pytest.mark.parametrize("op", samples.OPERATORS)
@pytest.mark.parametrize("where", ["cpu", "sim"])
def test_memory_stays_flat(op, where, child, size):
    count = size(2000, 100_000) if where == "cpu" else size(50, 2000)
    assert child.call(growth_bytes, op, where, count) < 2 * limits.MIB


def run_threads(where, rounds):
    """Each thread makes every operator's call, on a stream of its own where there are streams."""
    calls = [samples.typical_call(op) for op in samples.OPERATORS]
    if where == "torch_npu":
        calls = [call.map_tensors(lambda x: x.npu()) for call in calls]
    with _scope(where):
        expected = [_bytes(call()) for call in calls]
    together = threading.Barrier(4)

    def work(_):
        with torch.npu.stream(torch.npu.Stream()) if where == "torch_npu" else _scope(where):
            together.wait()
            for _ in range(rounds):
                for result, wanted in zip([call() for call in calls], expected, strict=True):
                    assert torch.equal(_bytes(result), wanted)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.parametrize("where", ["cpu", "sim", "torch_npu"])
def test_threads_and_streams_at_once(where, child, size):
    worker = npu_worker.shared() if where == "torch_npu" else child
    worker.call(run_threads, where, size(50, 2000) if where == "cpu" else size(2, 50))

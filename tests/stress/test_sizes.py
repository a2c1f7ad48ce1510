"""Tensors past 32 bits, and how cost grows with size."""

import contextlib
import time

import npu_worker
import pytest
import torch

import ascend_ops
from ascend_ops._build import chips
from ascend_ops._testing.cases.data import Call, normal
from ascend_ops._testing.cases.judge import check_values
from benchmarks.planning import plan

from . import limits, samples

WIDTH = 1024
HUGE_ROWS = 2**31 // WIDTH + 3
POOLED = {"padding": 1, "pool": 2, "activation": "relu"}

# A call on a float16 matrix of any height and WIDTH columns. `new(*shape)` makes other tensors.
CALLS = {
    "vector_add": lambda x, new: Call("vector_add", x, new(WIDTH)),
    "transpose": lambda x, new: Call("transpose", x),
    "as_strided": lambda x, new: Call("as_strided", x, x.shape, (WIDTH, -1), WIDTH - 1),
    "matmul": lambda x, new: Call("matmul", x, new(WIDTH, 32)),
    "conv2d": lambda x, new: Call(
        "conv2d", images := x.view(-1, 16, 8, 8), new(16, 16, 3, 3), padding=1, residual=images
    ),
    "fused_conv2d_maxpool": lambda x, new: Call(
        "fused_conv2d_maxpool", x.view(-1, 16, 8, 8), new(16, 16, 3, 3), padding=1
    ),
    "conv2d_with_choices": lambda x, new: Call(
        "conv2d_with_choices", x.view(-1, 16, 8, 8), new(16, 16, 3, 3), **POOLED
    ),
    "conv2d_backward": lambda x, new: Call(
        "conv2d_backward",
        grad := x.view(-1, 16, 8, 8),
        torch.ones_like(grad),
        new(16, 16, 3, 3),
        x.new_zeros(len(x), 8, 8, 16, dtype=torch.uint8),
        **POOLED | {"pool": 3, "pool_stride": 1, "pool_padding": 1},
    ),
}
each_operator = pytest.mark.parametrize("op", CALLS)


def random(*shape):
    return normal(shape, torch.float16)


@each_operator
def test_a_huge_call_is_planned_on_every_chip(op):
    def new(*shape):
        return torch.empty(shape, dtype=torch.float16, device="meta")

    x = new(HUGE_ROWS, WIDTH)
    call = CALLS[op](x, new)
    huge_bytes = sum(each.nbytes for each in call.tensors if each.nbytes == x.nbytes)
    for soc in chips.architectures():
        run = plan(call, soc)
        assert len(run.plans) == 1 and run.workspace_bytes < 2 * huge_bytes, (soc, run.plans)


@each_operator
def test_rows_past_32_bits_apart_reach_the_ascend_kernel(op):
    npu_worker.shared().call(check_far_rows, op)


def check_far_rows(op):
    """The simulated device, like the host, gives memory only to the pages that are touched."""
    call, pitch = CALLS[op](random(2, WIDTH), random), 2**31 + 8
    storage = torch.empty(pitch + WIDTH, dtype=torch.float16, device="npu")
    x = call.args[0]
    far = storage.as_strided(x.shape, (pitch, *x.stride()[1:]))
    for row, values in zip(far, x, strict=True):
        row.copy_(values)
    result = call.map_tensors(lambda each: far if each is x else each.npu())()
    check_values(call, samples.on_cpu(result), "npu")


@pytest.mark.long
@pytest.mark.parametrize("op", ["vector_add", "transpose", "as_strided"])
def test_more_than_2_to_the_31_elements_on_the_cpu(op):
    """It needs 9 GiB. Rows repeat with a period that no power of two shares."""
    period, other = 4099, random(WIDTH)
    pattern, x = random(period, WIDTH), torch.empty(HUGE_ROWS, WIDTH, dtype=torch.float16)
    for part in x.split(period):
        part.copy_(pattern[: len(part)])
    small = CALLS[op](pattern, lambda _: other)
    expected, result = small(), CALLS[op](x, lambda _: other)()
    check_values(small, expected, "cpu")
    dim = expected.shape.index(period)
    assert result.numel() == x.numel() > 2**31
    for part in result.split(period, dim):
        assert torch.equal(part, expected.narrow(dim, 0, part.shape[dim]))


@each_operator
def test_ten_times_the_size_takes_ten_times_the_instructions_at_most(op):
    def instructions(rows):
        with ascend_ops.simulate(check=False, compute=False) as run:
            CALLS[op](torch.empty(rows, WIDTH, dtype=torch.float16), random)()
        return sum(launch.instructions for launch in run.launches)

    assert instructions(10_240) < 12 * instructions(1024)


def cost(op, rows, options):
    """The least CPU seconds of a call, and the most memory it took, its input included."""
    torch.set_num_threads(1)
    resident_bytes, seconds = limits.reset_peak(), []
    call = CALLS[op](torch.ones(rows, WIDTH, dtype=torch.float16), random)
    cap_bytes = 512 * limits.MIB + (4 if options is None else 20) * call.args[0].nbytes
    for _ in range(3 if options is None else 1):
        start = time.process_time()
        scope = contextlib.nullcontext() if options is None else ascend_ops.simulate(**options)
        with limits.memory_cap(cap_bytes), scope:
            call()
        seconds.append(time.process_time() - start)
    return min(seconds), limits.status_bytes("VmHWM") - resident_bytes


@pytest.mark.long
@each_operator
@pytest.mark.parametrize(
    ("rows", "options"),
    [(20_000, None), (4000, {}), (4000, {"profile": True})],
    ids=["cpu", "checker", "profiler"],
)
def test_ten_times_the_size_costs_about_ten_times_as_much(op, rows, options, child):
    child.call(cost, op, 16, options)
    (seconds, memory), (more_seconds, more_memory) = (
        child.call(cost, op, each, options) for each in (rows, 10 * rows)
    )
    print(f"{seconds:.2f} and {more_seconds:.2f} s, {memory >> 20} and {more_memory >> 20} MiB")
    # What grew with the square would cost 100 times as much.
    assert more_seconds < 20 * seconds and more_memory < 20 * max(memory, rows * WIDTH * 4)


def errors_until_memory_suffices():
    x, weight, errors = torch.ones(160, 16, 56, 56), torch.ones(16, 16, 3, 3), []
    with ascend_ops.simulate(compute=False):
        ascend_ops.conv2d(x[:1], weight)
    for cap_mib in range(100, 1000, 2):
        try:
            with (
                limits.memory_cap(cap_mib * limits.MIB),
                ascend_ops.simulate("910B1", False, False),
            ):
                ascend_ops.conv2d(x, weight, padding=1, residual=x)
            return errors
        except (torch.OutOfMemoryError, ascend_ops.KernelError) as error:
            errors.append(str(error))


@pytest.mark.long
def test_a_simulation_that_runs_out_of_memory_says_so(child):
    errors = child.call(errors_until_memory_suffices)
    assert errors and all("cannot allocate" in x or "too little memory" in x for x in errors)

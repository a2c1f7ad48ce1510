"""Whole models, at a usual size or with --long at ten times that, each under a cap on memory."""

import contextlib
import copy
import itertools
import time

import pytest
import torch
from graph.models import Net, assert_as_accurate, conv
from torch import nn

import ascend_ops

from . import limits

CHANNELS = 16


def residual_network(depth):
    def forward(m, x):
        for block in m.blocks:
            x = (x + block(x)).relu()
        return nn.functional.max_pool2d(m.head(x), 2)

    blocks = [
        nn.Sequential(conv(CHANNELS, CHANNELS), nn.BatchNorm2d(CHANNELS)) for _ in range(depth)
    ]
    model = Net(forward, blocks=nn.ModuleList(blocks), head=conv(CHANNELS, CHANNELS))
    for _, norm in blocks:  # Or the values of a deep one overflow.
        norm.weight.data /= depth
    return model


def images(batch, side):
    return torch.randn(batch, CHANNELS, side, side)


def _scope(where):
    return ascend_ops.simulate() if where == "sim" else contextlib.nullcontext()


def run_capped(depth, batch, side):
    """The caps do not grow with the depth, as layers reuse each other's room."""
    model, x = residual_network(depth), images(batch, side)
    with limits.memory_cap(512 * limits.MIB + 6 * x.nbytes):
        fast = ascend_ops.optimize(model, (x[:2],))
        on_cpu = fast(x)
    with limits.memory_cap(512 * limits.MIB + 16 * x.nbytes):
        estimate = ascend_ops.estimate(fast, (x,))
        with ascend_ops.simulate():
            simulated = fast(x)
    assert (fast.report.share, len(estimate.layers)) == (1, depth + 1)
    for result, index in itertools.product((on_cpu, simulated), (0, batch - 1)):
        assert_as_accurate(result[index, None], model, x[index, None])


@pytest.mark.parametrize(
    ("depth", "batch", "side"),
    [
        (2, 3, 8),
        pytest.param(500, 2, 16, marks=pytest.mark.long, id="deep"),
        pytest.param(4, 640, 56, marks=pytest.mark.long, id="many-images"),
        pytest.param(4, 2, 710, marks=pytest.mark.long, id="large-images"),
    ],
)
def test_optimize_and_estimate(depth, batch, side, child):
    child.call(run_capped, depth, batch, side)


def seconds_to_prepare(depth):
    model, x, start = residual_network(depth), images(1, 8), time.process_time()
    ascend_ops.optimize(torch.export.export(model, (x,)))(x)
    return time.process_time() - start


@pytest.mark.long
def test_ten_times_the_layers_take_about_ten_times_as_long_to_prepare(child):
    _, seconds, more_seconds = (child.call(seconds_to_prepare, depth) for depth in (1, 30, 300))
    assert more_seconds < 20 * seconds


def growth_over_shapes(where, count):
    """Each call has a height and a width that none before it had."""
    sides = {dim: torch.export.Dim.AUTO for dim in (2, 3)}
    fast = ascend_ops.optimize(residual_network(1), (images(2, 8),), dynamic_shapes=((sides,),))
    shapes = ((1, CHANNELS, 4 + 2 * (n % 40), 4 + 2 * (n // 40)) for n in range(10**6))

    def work():
        with _scope(where):
            fast(torch.ones(next(shapes)))

    return limits.growth_bytes(work, count, warm_up=count // 2)


def growth_over_models(where, count):
    """Each model is dropped, with the weights that it packed."""
    model, x = nn.Sequential(conv(256, 256)).eval(), torch.randn(1, 256, 8, 8)
    fast = ascend_ops.optimize(torch.export.export(model, (x,)))

    def work():
        with _scope(where):
            copy.deepcopy(fast)(x)

    return limits.growth_bytes(work, count)


def growth_over_steps(where, count):
    model, x = residual_network(1).train(), images(2, 8)
    compiled = torch.compile(model, backend="ascend_ops")
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)

    def work():
        optimizer.zero_grad()
        with _scope(where):
            compiled(x).square().mean().backward()
        optimizer.step()

    return limits.growth_bytes(work, count)


@pytest.mark.long
@pytest.mark.parametrize("where", ["cpu", "sim"])
@pytest.mark.parametrize(
    ("growth", "count"),
    [(growth_over_shapes, 600), (growth_over_models, 100), (growth_over_steps, 500)],
)
def test_memory_stays_flat(growth, count, where, child):
    assert child.call(growth, where, count) < 32 * limits.MIB

"""Random graphs of layers, views and operators of torch's, against float64."""

import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

import ascend_ops
from ascend_ops._backends.chain import ARENA
from ascend_ops._graph import arena
from ascend_ops._graph.backend import compile_backend
from benchmarks.networks import with_random_statistics

from .models import simulated

ACTIVATIONS = (nn.ReLU, nn.LeakyReLU, nn.ReLU6, nn.SiLU, nn.GELU, nn.Hardswish, nn.Hardsigmoid)


def one_input(draw, x):
    """A layer for x."""
    _, channels, rows, columns = x.shape
    size, stride, start = draw.choice((1, 2, 3)), draw.choice((1, 1, 2)), draw.randrange(channels)
    window = (min(size, rows, columns), stride)
    filters = draw.choice((1, 5, channels, channels, 20))
    return draw.choice(
        [
            *[lambda: nn.Conv2d(channels, filters, size | 1, stride, size // 2)] * 4,
            lambda: nn.Conv2d(channels, channels, 3, stride, 1, groups=channels),
            lambda: nn.ConvTranspose2d(channels, filters, (1, 2), (1, 2)),
            *[lambda: nn.BatchNorm2d(channels), draw.choice(ACTIVATIONS)] * 2,
            lambda: nn.MaxPool2d(*window, window[0] // 2, ceil_mode=draw.random() < 0.5),
            lambda: nn.AvgPool2d(*window, window[0] // 2, draw.random() < 0.5, draw.random() < 0.5),
            lambda: nn.Upsample(scale_factor=(2, 1)),
            lambda: nn.ZeroPad2d((0, 1, 1, 0)),
            lambda: nn.Linear(columns, columns),
            nn.Tanh,
            lambda: lambda x: x[:, start:],
            lambda: lambda x: x[:, :, ::stride].transpose(2, 3),
            lambda: lambda x: x.flatten(1, 2).unsqueeze(2)[:, :24],
            lambda: lambda x: x * x.mean((2, 3), keepdim=True).sigmoid(),
            lambda: lambda x: 0.5 - x.clone(),
            lambda: lambda x: torch.cat(x.chunk(2, 1)[::-1] if stride > 1 else x.chunk(3, 1), 1),
        ]
    )()


class RandomGraph(nn.Module):
    def __init__(self, draw, x):
        super().__init__()
        self.layers, self.steps, values = nn.ModuleList(), [], [x]
        for _ in range(draw.randint(3, 14)):
            last = len(values) - 1 if draw.random() < 0.7 else draw.randrange(len(values))
            alike = [i for i, y in enumerate(values) if y.shape[2:] == values[last].shape[2:]]
            if draw.random() < 0.3:
                sources = (last, draw.choice(alike))
                dim = draw.choice((None, None, 1, 1, 2))
                is_same = values[last].shape == values[sources[1]].shape
                step = torch.add if is_same and dim is None else _joiner((is_same and dim) or 1)
            else:
                sources, step = (last,), one_input(draw, values[last])
            if isinstance(step, nn.Module):
                self.layers.append(with_random_statistics(step))
            values.append(step(*(values[i] for i in sources)))
            self.steps.append(
                (len(self.layers) - 1 if isinstance(step, nn.Module) else step, sources)
            )
        self.results = (len(values) - 1, draw.randrange(len(values)))
        # One channel fits both layouts, and torch's traces and kernels disagree on which it has.
        self.has_one_layout = all(y.shape[1] > 1 for y in values)
        self.eval()

    def forward(self, x):
        values = [x]
        for step, sources in self.steps:
            function = self.layers[step] if isinstance(step, int) else step
            values.append(function(*(values[i] for i in sources)))
        return [values[i] for i in self.results]


def _joiner(dim):
    return lambda *parts: torch.cat(parts, dim)


@torch.no_grad()
def check_graph(seed, compiles=False):
    draw = random.Random(seed)
    torch.manual_seed(seed)
    x = torch.randn(draw.randint(1, 3), draw.choice((3, 8, 17)), draw.randint(1, 7), 6)
    x = x.contiguous(memory_format=draw.choice((torch.contiguous_format, torch.channels_last)))
    model = RandomGraph(draw, x)
    if compiles:
        torch.compiler.reset()
        fast = torch.compile(model, backend=compile_backend, dynamic=draw.random() < 0.3)
    else:
        fast = ascend_ops.optimize(torch.export.export(model, (x,)))
    eager = model(x)
    results = fast(x), simulated(fast, x, soc=draw.choice(("Ascend910B1", "Ascend950PR_9599")))[0]
    exact = model.double()(x.double())
    for result in results:
        for ours, torchs, truth in zip(result, eager, exact, strict=True):
            torch.testing.assert_close(
                ours.double(),
                truth,
                rtol=0,
                atol=1e-5 * truth.abs().max() + 2 * (torchs - truth).abs().max(),
            )
            if model.has_one_layout and torchs.is_contiguous():
                assert ours.is_contiguous()


@settings(max_examples=10)
@given(st.integers(0, 2**31))
def test_an_optimized_graph_is_as_accurate_as_torch(seed):
    check_graph(seed)


@pytest.mark.long
@settings(max_examples=100)
@given(st.integers(0, 2**31), st.booleans())
def test_many_graphs_optimized_or_compiled(seed, compiles):
    check_graph(seed, compiles)


@given(st.lists(st.tuples(st.integers(1, 3000), st.integers(0, 9), st.integers(0, 4))))
def test_buffers_that_live_together_never_overlap(lives):
    buffers = [arena.Buffer(size, ARENA, 0, first, first + more) for size, first, more in lives]
    busy_bytes = arena.place(buffers)
    for step in range(14):
        alive = (each for each in buffers if each.first <= step <= each.last)
        end = 0
        for buffer in sorted(alive, key=lambda each: each.offset_bytes):
            assert buffer.offset_bytes >= end and buffer.offset_bytes % 512 == 0
            end = buffer.offset_bytes + buffer.size_bytes
        assert end <= busy_bytes.get(step, 0)

"""torch.compile(backend="ascend_ops")."""

from importlib.metadata import entry_points

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import ascend_ops
from ascend_ops._graph.backend import compile_backend

from .models import Net, Small, assert_as_accurate, compiled, conv, simulated


def test_torch_finds_it_by_name():
    (entry,) = entry_points(group="torch_dynamo_backends", name="ascend_ops")
    assert entry.load() is compile_backend


@torch.no_grad()
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_weights_edited_in_place_take_effect(dtype):
    model, x = Small().to(dtype), torch.randn(2, 3, 8, 8).to(dtype)
    fast, reports = compiled(model)
    for _ in range(2):
        assert_as_accurate(fast(x), model, x)
        with ascend_ops.simulate() as run:
            assert_as_accurate(fast(x), model, x)
        assert len(run.plans) == 1
        model.stem[0].weight.data.mul_(-2)
        model.block[1].running_var.data.add_(1)
    assert [report.share for report in reports] == [1]
    assert {launch.step.label for launch in run.launches} >= {"stem.0", "block.3", "head"}


@torch.no_grad()
def test_dynamic_shapes_compile_once():
    model = Small()
    del model.stem[3]  # torch 2.9's own max pool guards on whether a size is even
    fast, reports = compiled(model, dynamic=True)
    for batch, rows in ((2, 10), (3, 11), (5, 16)):
        x = torch.randn(batch, 3, rows, 12)
        assert_as_accurate(simulated(fast, x)[0], model, x)
    assert len(reports) == 1


@torch.no_grad()
def test_torchs_decompositions_are_recognised():
    def forward(m, x):
        y = F.interpolate(m.a(x), scale_factor=2)
        return F.adaptive_avg_pool2d(y, 1), F.gelu(m.fc(y.permute(0, 2, 3, 1)))

    model = Net(forward, a=conv(), fc=nn.Linear(8, 4))
    x = torch.randn(2, 8, 4, 4).contiguous(memory_format=torch.channels_last)
    fast, reports = compiled(model)
    assert_as_accurate(simulated(fast, x)[0], model, x)
    assert (reports[0].layers, reports[0].skipped) == (4, [])


@torch.no_grad()
def test_a_model_that_export_cannot_capture():
    def forward(m, x):
        y = m.a(x.relu_())
        return m.a(y) if y.sum() > 0 else y

    model, x = Net(forward, a=conv()), torch.randn(1, 8, 4, 4)
    given = x.clone()
    assert_as_accurate(compiled(model)[0](given), model, x)
    assert torch.equal(given, x.relu())


def test_an_unknown_option_is_refused():
    with pytest.raises(
        Exception, match=r"the options are 'fast_math' and 'report', got \['fast'\]"
    ):
        torch.compile(lambda x: x + 1, backend=compile_backend, options={"fast": 1})(torch.ones(1))

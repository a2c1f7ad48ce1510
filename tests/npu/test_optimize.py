"""Whole models through torch_npu on the simulated device."""

import copy
import gc
import io

import torch
from graph.models import Small, assert_as_accurate, conv, for_one_shape
from torch import nn

import ascend_ops
from ascend_ops._graph.backend import compile_backend
from benchmarks.networks import ResNet


def allocated():
    gc.collect()
    return torch.npu.memory_allocated()


def test_a_model_on_the_npu_is_captured_in_a_graph(device):
    model, x = Small().half(), torch.randn(2, 3, 8, 8).half().to(device)
    fast = ascend_ops.optimize(copy.deepcopy(model).to(device), (x[:1],))
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        captured = fast(x)
    for batch in (0, 1, 3):
        other = torch.randn(batch, 3, 8, 8).half()
        assert_as_accurate(fast(other.to(device)), model, other)
        x.copy_(torch.randn(x.shape))
        graph.replay()
        assert_as_accurate(captured, model, x)
    stored = io.BytesIO()
    torch.save(fast, stored)
    stored.seek(0)
    assert torch.equal(torch.load(stored, weights_only=False)(x).cpu(), captured.cpu())
    assert_as_accurate(fast(x.cpu()), model, x)


def test_the_npu_holds_one_copy_of_the_weights_while_it_is_there(device):
    model = nn.Sequential(conv(64, 64), nn.GroupNorm(2, 64), conv(64, 64, 1)).eval()
    x = torch.randn(1, 64, 2, 2)
    fast, start = ascend_ops.optimize(model, (x,)), allocated()
    held = fast.to(device) and allocated() - start
    weight_bytes = sum(each.nbytes for each in model.parameters())
    assert weight_bytes <= held <= weight_bytes + 4096
    for inputs in (x, x.repeat(3, 1, 1, 1)):
        assert_as_accurate(fast.float()(inputs.to(device)), model, inputs)
    assert allocated() - start == held
    assert fast.cpu() and allocated() == start


@torch.no_grad()
def test_peak_memory_is_at_most_eager_torchs(device):
    def peak(function):
        torch.npu.reset_peak_memory_stats()
        start = allocated()
        function(x).cpu()
        return torch.npu.max_memory_allocated() - start

    # ResNet-50 up to its first block, where the peak is.
    resnet = ResNet((1,), 64, 64)
    model = nn.Sequential(*resnet.children())[:-1].eval().to(device)
    x = torch.randn(1, 3, 128, 128).to(device)
    ours, torchs = peak(for_one_shape(model, x)), peak(model)
    assert ours <= torchs, (ours, torchs)


def test_the_compile_back_end_infers_and_trains(device):
    model, x = Small(), torch.randn(2, 3, 8, 8)
    moved = copy.deepcopy(model).to(device)
    fast = torch.compile(moved, backend=compile_backend)
    with torch.no_grad():
        assert_as_accurate(fast(x.to(device)), model, x)
    fast.train()(x.to(device)).sum().backward()
    model.train()(x).sum().backward()
    gradients = ([p.grad.cpu() for p in each.parameters()] for each in (moved, model))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)

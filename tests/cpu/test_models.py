"""Optimised models on the CPU's kernels: batches that go image by image, threads and reloading."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from parity.backends import use_instruction_set
from torch import nn

import ascend_ops
from ascend_ops._backends.cpu import Chains
from benchmarks.networks import with_random_statistics

from .test_convolution import same_bits


class Assorted(nn.Module):
    """Its early activations outweigh their weights, and some of them outlive the stretch."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU6())
        self.expand, self.project = nn.Conv2d(16, 40, 1), nn.Conv2d(40, 16, 1)
        self.depthwise = nn.Conv2d(40, 40, 5, padding=2, groups=40)
        self.gate = nn.Conv2d(40, 40, 1)
        self.dense, self.up = nn.Conv2d(32, 32, 3, padding=1), nn.ConvTranspose2d(32, 8, 2, 2)
        self.late, self.head = nn.Conv2d(32, 400, 3, 8), nn.Linear(400, 10)

    def forward(self, x):
        x = self.stem(x)
        wide = F.silu(self.depthwise(F.hardswish(self.expand(x))))
        wide = wide * self.gate(wide.mean((2, 3), keepdim=True)).sigmoid()
        both = torch.cat([self.project(wide) + x, x], 1)
        pooled = F.max_pool2d((self.dense(both) + both).relu(), 2)
        logits = self.head(self.late(pooled).mean((2, 3)))
        return logits, self.up(pooled), F.interpolate(x, scale_factor=2), logits @ logits.T


@pytest.fixture(scope="module")
def models():
    torch.manual_seed(0)
    model = with_random_statistics(Assorted())
    exported = torch.export.export(
        model, (torch.randn(2, 3, 40, 44),), dynamic_shapes=({0: torch.export.Dim.AUTO},)
    )
    return copy.deepcopy(model).double(), ascend_ops.optimize(exported)


def check(model, fast, x):
    with torch.no_grad():
        results = fast(x)
        for got, exact in zip(results, model(x.double()), strict=True):
            torch.testing.assert_close(got.double(), exact, rtol=0, atol=1e-5 * exact.abs().max())
    return results


@pytest.mark.parametrize("batch", [1, 2, 5])
def test_any_threads_give_the_same_right_bits(models, batch, cpu):
    x = torch.randn(batch, 3, 40, 44)
    with use_instruction_set(cpu.instruction_set):
        torch.set_num_threads(1)
        first = check(*models, x)
        for threads in (2, 3, 7):
            torch.set_num_threads(threads)
            assert all(map(same_bits, models[1](x), first))


def test_an_empty_batch_gives_empty_results(models):
    x = torch.randn(0, 3, 40, 44)
    assert [y.shape for y in models[1](x)] == [y.shape for y in models[0](x.double())]


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda fast, x: torch.export.export(fast, (x,)), "cannot be traced"),
        (lambda fast, x: torch.vmap(fast)(x[None]), "cannot run under vmap"),
    ],
)
def test_what_it_cannot_run_under_is_named(models, run, message):
    with pytest.raises(RuntimeError, match=message):
        run(models[1], torch.randn(2, 3, 40, 44))


def test_a_batch_goes_image_by_image_only_while_that_pays(models, monkeypatch):
    chains, bind = [], Chains.bind
    monkeypatch.setattr(Chains, "bind", lambda *args: chains.append(args[1]) or bind(*args))
    copy.deepcopy(models[1])(torch.randn(4, 3, 40, 44))
    (chain,) = chains
    inside = {step.label for a, b, _ in chain.stretches for step in chain.steps[a:b]}
    assert {"expand", "depthwise", "project"} <= inside and not {"late", "head"} & inside


def test_several_threads_call_one_model_from_its_first_call(models):
    inputs = [torch.randn(batch, 3, 40, 44) for batch in (1, 3, 4)]
    expected = list(map(models[1], inputs))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(copy.deepcopy(models[1]), inputs * 8))
    for got, wanted in zip(results, expected * 8, strict=True):
        assert all(map(same_bits, got, wanted))


def test_packed_weights_follow_load_state_dict_and_shared_memory(models):
    fast, x = copy.deepcopy(models[1]), torch.randn(2, 3, 40, 44)
    state = copy.deepcopy(fast.state_dict())
    fast(x)
    fast.load_state_dict({name: torch.zeros_like(value) for name, value in state.items()})
    assert not any(y.any() for y in fast(x))
    fast.load_state_dict(state)
    check(models[0], fast, x)
    for buffer in fast.buffers():
        buffer.share_memory_()  # moves it
    check(models[0], fast, x)


def test_nan_in_one_image_stays_there(models):
    x = torch.randn(4, 3, 40, 44)
    clean = models[1](x)
    x[2, 0, 7, 7] = torch.nan
    for got, wanted in zip(models[1](x)[:3], clean, strict=False):
        assert got[2].isnan().any() and same_bits(got[[0, 1, 3]], wanted[[0, 1, 3]])

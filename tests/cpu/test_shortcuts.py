"""A repeated call skips its checks, so whatever they would have noticed must end the shortcut."""

import sys

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import ascend_ops
from ascend_ops import vector_add


@pytest.fixture
def pair():
    a, b = torch.randn(2, 6, 6).unbind()
    for _ in range(2):
        assert torch.equal(vector_add(a, b), a + b)
    return a, b


@pytest.mark.parametrize(
    "change",
    [
        lambda a, b: (a.T, b),
        lambda a, b: (a, a),
        lambda a, b: (a.view(4, 9), b.view(4, 9)),
        lambda a, b: (a, b.double()),
        lambda a, b: (a, torch._neg_view(b)),
        lambda a, b: (a, b[:1].expand(6, 6)),
        lambda a, b: (a, 2.0),
    ],
)
def test_other_tensors_get_their_own_result(pair, change):
    a, b = change(*pair)
    for _ in range(2):
        torch.testing.assert_close(vector_add(a, b), a + b, rtol=0, atol=0)


def test_a_gradient_is_still_recorded(pair):
    a, b = pair[0].clone().requires_grad_(), pair[1]
    with torch.no_grad():
        assert not vector_add(a, b).requires_grad and not vector_add(a, b).requires_grad
    vector_add(a, b).sum().backward()
    assert torch.equal(a.grad, torch.ones(6, 6))
    with forward_ad.dual_level():
        dual = vector_add(forward_ad.make_dual(pair[0], b), b)
        assert torch.equal(forward_ad.unpack_dual(dual).tangent, b)


def test_tracers_the_profiler_and_the_simulator_still_see_the_call(pair):
    a, b = pair
    for _ in range(2):
        assert torch.equal(make_fx(lambda a, b: vector_add(a, b))(a, b)(a, -b), a - b)
        vector_add(a, b)
    with torch.autograd.profiler.profile() as profile:
        vector_add(*pair)
    assert any("vector_add" in event.name for event in profile.function_events)
    with ascend_ops.simulate() as run:
        vector_add(*pair)
    assert len(run.launches) == 1


def test_autocast_still_applies():
    x, weight = torch.randn(1, 2, 6, 6), torch.randn(2, 2, 3, 3)
    assert {ascend_ops.conv2d(x, weight).dtype for _ in range(2)} == {torch.float32}
    with torch.autocast("cpu"):
        assert ascend_ops.conv2d(x, weight).dtype == torch.bfloat16


def test_no_reference_is_left_behind(pair):
    before = list(map(sys.getrefcount, pair))
    results = [vector_add(*pair) for _ in range(50)]
    assert list(map(sys.getrefcount, pair)) == before
    assert set(map(sys.getrefcount, results)) == set(map(sys.getrefcount, [torch.ones(1)]))

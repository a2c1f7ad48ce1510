"""The layers of optimised models, one at a time on the strict simulator."""

import pytest
import torch
from layers import LayerCall, view

import ascend_ops
from ascend_ops._backends.chain import Chain, Step
from ascend_ops._graph.packing import pack_linear

SOCS = ["Ascend910B1", "Ascend950PR_9579"]


def check(seed, soc):
    with ascend_ops.simulate(soc):
        LayerCall(seed).check()


@pytest.mark.parametrize("seed", range(120))
def test_a_random_layer_matches_float64(seed):
    check(seed, SOCS[seed % 2])


def test_a_packed_weight_is_whole_under_many_batch_dimensions():
    a = torch.randint(-3, 4, (2, 2, 2, 2, 2, 2, 9)).half().permute(5, 4, 3, 2, 1, 0, 6)
    weight, out = torch.randint(-3, 4, (5, 9)).half(), torch.empty(*a.shape[:-1], 5).half()
    packed = pack_linear(weight, None)
    arguments = packed | {"a": view(0, a), "b": view(1, packed["b"])}
    with ascend_ops.simulate():
        Chain([Step("linear_layer", arguments, view(2, out))], 0).run([a, packed["b"]], [out])
    assert torch.equal(out.float(), a.float() @ weight.float().T)


@pytest.mark.long
@pytest.mark.parametrize("first", range(1000, 4000, 100))
def test_many_random_layers_match_float64(first):
    for seed in range(first, first + 100):
        check(seed, SOCS[seed % 2])

"""The layers of optimised models on the CPU's kernels."""

import pytest
import torch
from layers import LayerCall
from parity.backends import use_instruction_set

from ascend_ops._backends.cpu import Chains

from .test_convolution import same_bits


def check_layers(seeds, cpu):
    with use_instruction_set(cpu.instruction_set):
        for seed in seeds:
            call = LayerCall(seed, Chains())
            torch.set_num_threads(1)
            first = call.check()
            torch.set_num_threads(3)
            assert same_bits(call()[0], first), call


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_random_layers_match_float64_on_any_threads(first, cpu):
    check_layers(range(first, first + 50), cpu)


@pytest.mark.long
@pytest.mark.parametrize("first", range(1000, 3000, 250))
def test_many_random_layers_match_float64_on_any_threads(first, cpu):
    check_layers(range(first, first + 250), cpu)

"""What only the CPU's training kernels have: tiles, their doubts, slices and parts."""

import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

import ascend_ops
from ascend_ops._testing.cases import hostile
from ascend_ops._testing.cases.conv_cases import conv_call
from ascend_ops._testing.cases.data import FLOATS
from ascend_ops._testing.cases.judge import check
from ascend_ops._testing.cases.training_cases import backward, with_choices

from .test_convolution import same_bits


def check_on_any_threads(call, cpu, exact=False):
    torch.set_num_threads(1)
    expected = check(call, cpu, exact)
    torch.set_num_threads(3)
    pairs = zip(cpu.run(call), expected, strict=True)
    assert all(same_bits(actual, wanted) for actual, wanted in pairs if wanted.numel())


def flat_regions(x, weight):
    x[..., 3:11, :9] = x[..., :1, :1]


def one_flat_window(x, weight):
    x[..., 2:8, 2:8] = x[..., :1, :1]


def lone_values(x, weight):
    x.mul_(torch.rand(x.shape) < 0.004)


@given(data=st.data())
def test_random_hostile_calls_keep_the_bounds_on_any_threads(data, cpu):
    def pick(*values):
        return data.draw(st.sampled_from(values))

    torch.manual_seed(data.draw(st.integers(0, 999)))
    size, stride, groups = pick(3, 3, 5, (2, 4)), pick(1, 1, 2), pick(1, 1, 2)
    image = [4 + stride * data.draw(st.integers(9, 18)) for _ in range(2)]
    call = conv_call(
        (pick(2, 1), groups * pick(32, 67), *image),
        groups * pick(32, 65),
        size,
        pick(torch.float32, *FLOATS),
        bias=False,
        views=(pick("contiguous", "channels_last"), "contiguous", "contiguous"),
        stride=stride,
        groups=groups,
        padding=pick(0, 1),
        pool=pick(1, 2, 3),
        activation=pick(None, "relu", "leaky_relu", "gelu"),
        algorithm=pick("auto", "auto", "direct"),
    )
    pick(flat_regions, one_flat_window, lone_values, *hostile.EDITS)(*call.args)
    check_on_any_threads(with_choices(call), cpu)
    call = backward(call)
    if pick(False, True):
        lone_values(call.args[0], None)
    check_on_any_threads(call, cpu)


@pytest.mark.parametrize("edit", [flat_regions, one_flat_window])
def test_equal_windows_tie_under_tiles(edit, cpu):
    call = conv_call((2, 64, 50, 50), 64, 3, torch.float32)
    edit(*call.args[:2])
    choices = check(with_choices(call), cpu)[1]
    assert not choices[:, 2, 2].any()


@pytest.mark.parametrize("activation", ["relu", "leaky_relu"])
def test_a_sum_of_zeros_passes_no_gradient_under_tiles(activation, cpu):
    options = {"op": "conv2d", "residual": "contiguous", "activation": activation}
    call = conv_call((1, 64, 40, 40), 64, 3, torch.float32, bias=False, **options)
    call.args[0][..., 5:8, 5:8] = call.kwargs["residual"][..., 5, 5] = 0
    assert check(with_choices(call), cpu)[1][0, 5, 5].all()


@pytest.mark.parametrize("value", [math.inf, math.nan, 3e37])
def test_tiles_keep_a_wild_input_to_the_taps_that_meet_it(value, cpu):
    call = backward(conv_call((2, 40, 22, 22), 48, 3, torch.float32, pool=1))
    call.args[1][1, 3, 0, 0] = value
    check(call, cpu)


def test_whole_numbers_give_exact_gradients(cpu):
    call = conv_call((2, 40, 22, 22), 48, 3, torch.float32, exact=True, activation="relu")
    check(backward(call, exact=True), cpu, exact=True)


@pytest.mark.parametrize("activation", [None, "silu"])
def test_a_window_too_large_for_one_tile(activation, cpu):
    options = {"pool": (66, 70), "pool_padding": (1, 0), "activation": activation, "exact": True}
    call = conv_call((3, 2, 65, 140), 9, 1, torch.float32, **options)
    call.args[0][1, 0, 3, 60], call.args[0][1, 0, 4, 2] = math.nan, math.nan
    check(with_choices(call), cpu)
    check(backward(call), cpu)


def test_a_batch_that_is_taken_in_slices():
    x, weight = torch.randint(-2, 3, (5, 2, 400, 400)).float(), torch.randint(-2, 3, (16, 2, 1, 3))
    inputs = [each.float().requires_grad_() for each in (x, weight, torch.zeros(16))]
    ours = ascend_ops.fused_conv2d_maxpool(*inputs, activation="relu")
    theirs = F.max_pool2d(F.conv2d(*inputs).relu(), 2)
    grad = torch.randint(-1, 2, ours.shape).float()
    actual, expected = (torch.autograd.grad(y, inputs, grad) for y in (ours, theirs))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)

"""The CPU's own exponential and error function, and the residual in each of its methods."""

import math

import pytest
import torch

from ascend_ops._ops.conv_aten import ACTIVATIONS
from ascend_ops._testing.cases.conv_cases import conv_call
from ascend_ops._testing.cases.data import Call, as_view
from ascend_ops._testing.cases.judge import check
from ascend_ops._testing.oracle import ulp

from .plans import plan_of
from .test_convolution import SHAPES, build, same_bits

# torch's own GELU loses its digits far to the left, even in float64.
EXACT = {
    "sigmoid": torch.sigmoid,
    "silu": lambda z: z * z.sigmoid(),
    "gelu": lambda z: z * torch.erfc(-z / math.sqrt(2)) / 2,
}
ONE_OF_EACH_METHOD = ["3x3", "fast", "long-filter", "few-filters", "narrow-groups"]


@pytest.mark.parametrize("name", EXACT)
def test_each_value_is_within_8_ulp(name, cpu):
    small = torch.logspace(-30, 0, 5000)
    z = torch.cat([torch.linspace(-100, 100, 95_000), 5 * torch.randn(95_000), small, -small])
    actual = cpu.run(Call("conv2d", z.view(1, -1, 1000), torch.ones(1, 1, 1, 1), activation=name))
    exact = EXACT[name](z.double())
    flushed = 2.0**-125 * (1 if name == "sigmoid" else z.double().abs())
    allowed = torch.where(exact.abs() < flushed, flushed, 8 * ulp(exact, torch.float32))
    assert ((actual.flatten() - exact).abs() / allowed).max() <= 1


@pytest.mark.parametrize("name", ONE_OF_EACH_METHOD)
def test_neither_threads_nor_the_residuals_layout_change_a_bit(name, cpu):
    method, *sizes, options = SHAPES[name]
    options = {key: value for key, value in options.items() if key != "pool"}
    call = conv_call(
        *sizes, torch.float32, op="conv2d", residual="contiguous", activation="gelu", **options
    )
    assert plan_of(call, cpu)["method"].startswith(method.rstrip("2"))
    torch.set_num_threads(1)
    expected, residual = check(call, cpu), call.kwargs["residual"]
    for threads, kind in enumerate(("sliced", "channel_slice", "stepped", "reversed"), 2):
        torch.set_num_threads(threads)
        call.kwargs["residual"] = as_view(residual, kind)
        assert same_bits(cpu.run(call), expected), kind


def test_an_image_that_loses_its_tiles_keeps_its_own_residual(cpu):
    call = conv_call((3, 32, 14, 14), 32, 3, torch.float32, op="conv2d", residual="contiguous")
    assert plan_of(call, cpu)["method"].startswith("winograd")
    call.args[0][1, 0, 5, 5] = math.inf
    check(call, cpu)


@pytest.mark.parametrize(
    "name", ["5x5", "stem", "few-filters-strided", "one-channel", "whole-image-pool"]
)
def test_each_activation_comes_before_the_pool(name, cpu):
    for activation in ACTIVATIONS:
        call = build(name, activation=activation)
        call.args[2][::2] = -8  # where three of them fall as their input rises
        check(call, cpu)

import copy
import pickle

import pytest
import torch
from expecttest import assert_expected_inline
from torch import nn
from torch.testing import assert_close

from ascend_ops.nn import FusedConv2dMaxPool


@pytest.mark.parametrize("bias", [True, False])
def test_initialisation_and_state_dict_are_those_of_conv2d(bias):
    made = []
    for kind in (nn.Conv2d, FusedConv2dMaxPool):
        torch.manual_seed(3)
        made.append(kind(4, 6, (3, 2), 2, 1, 1, 2, bias, dtype=torch.float64))
    assert_close(made[1].state_dict(), made[0].state_dict(), rtol=0, atol=0)


def test_repr():
    assert_expected_inline(
        repr(FusedConv2dMaxPool(3, 8, 3)),
        """FusedConv2dMaxPool(3, 8, kernel_size=(3, 3), stride=(1, 1), pool=(2, 2))""",
    )
    module = FusedConv2dMaxPool(
        4,
        8,
        5,
        padding="same",
        groups=2,
        bias=False,
        pool=3,
        pool_stride=2,
        activation="leaky_relu",
    )
    assert_expected_inline(
        repr(module),
        """FusedConv2dMaxPool(4, 8, kernel_size=(5, 5), stride=(1, 1), padding='same', groups=2, pool=(3, 3), pool_stride=(2, 2), activation='leaky_relu', negative_slope=0.01, bias=False)""",
    )


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_copies_are_equal_and_independent(clone):
    module, x = FusedConv2dMaxPool(3, 4, 3, pool=3, ceil_mode=True), torch.randn(2, 3, 9, 9)
    twin, expected = clone(module), module(x)
    module.weight.data.zero_()
    assert torch.equal(twin(x), expected)


@pytest.mark.parametrize("affine", [True, False])
@pytest.mark.parametrize("bias", [True, False])
def test_from_modules_folds_batch_norm(affine, bias, place):
    conv = nn.Conv2d(4, 6, 3, padding=(1, 2), dilation=2, groups=2, bias=bias)
    bn, pool = nn.BatchNorm2d(6, affine=affine).eval(), nn.MaxPool2d(3, 2, 1, ceil_mode=True)
    for tensor in (bn.running_mean, *bn.parameters()):
        tensor.data.copy_(torch.linspace(-2, 2, 6))  # negative gammas do not commute with max
    bn.running_var.uniform_(0.5, 2)
    x = torch.randn(2, 4, 12, 13)
    before, generator = copy.deepcopy(conv.state_dict()), torch.get_rng_state()
    fused = FusedConv2dMaxPool.from_modules(conv, pool, bn, nn.LeakyReLU(0.2)).to(place)
    assert torch.equal(torch.get_rng_state(), generator)
    assert_close(fused(x.to(place)).cpu(), pool(nn.functional.leaky_relu(bn(conv(x)), 0.2)))
    assert_close(conv.state_dict(), before, rtol=0, atol=0)


def test_from_modules_copies_the_parameters_and_their_flags():
    conv = nn.Conv2d(2, 3, 1).half().eval()
    conv.bias.requires_grad_(False)
    fused = FusedConv2dMaxPool.from_modules(conv, nn.MaxPool2d(2), activation="relu")
    assert fused.weight.data_ptr() != conv.weight.data_ptr()
    assert (fused.weight.dtype, fused.training, fused.activation) == (torch.half, False, "relu")
    assert [p.requires_grad for p in fused.parameters()] == [True, False]


@pytest.mark.parametrize(
    "kind", [nn.ReLU6, nn.SiLU, nn.GELU, nn.Hardswish, nn.Sigmoid, nn.Hardsigmoid]
)
def test_from_modules_takes_each_activation(kind):
    conv, pool, x = nn.Conv2d(2, 3, 1), nn.MaxPool2d(2), 8 * torch.randn(2, 2, 6, 6)
    fused = FusedConv2dMaxPool.from_modules(conv, pool, activation=kind())
    assert_close(fused(x), pool(kind()(conv(x))))


def test_from_modules_passes_options_on():
    layers = nn.Conv2d(2, 3, 1), nn.MaxPool2d(2)
    fused = FusedConv2dMaxPool.from_modules(*layers, fast_math=True, algorithm="direct")
    assert (fused.fast_math, fused.algorithm) == (True, "direct")


def test_from_modules_takes_a_convolution_pruned_in_place():
    conv, bn, x = nn.Conv2d(2, 8, 1, bias=False), nn.BatchNorm2d(3).eval(), torch.randn(1, 2, 4, 4)
    conv.weight = nn.Parameter(conv.weight[:3].clone())
    fused = FusedConv2dMaxPool.from_modules(conv, nn.MaxPool2d(1), bn)
    assert fused.out_channels == 3
    assert_close(fused(x), bn(conv(x)))


@pytest.mark.parametrize(("gamma", "variance"), [(1e-3, 6e4), (6e4, 1e-4)])
def test_from_modules_refuses_a_fold_that_half_cannot_hold(gamma, variance):
    conv, bn = nn.Conv2d(2, 3, 3).half(), nn.BatchNorm2d(3).eval().half()
    conv.weight.data.fill_(0.02)
    bn.weight.data.fill_(gamma)
    bn.running_var.fill_(variance)
    with pytest.raises(ValueError, match="bn cannot be folded into float16"):
        FusedConv2dMaxPool.from_modules(conv, nn.MaxPool2d(2), bn)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"conv": nn.Conv1d(2, 3, 1)}, TypeError, "conv must be an nn.Conv2d, got Conv1d"),
        ({"conv": nn.Conv2d(2, 3, 1, padding_mode="reflect")}, ValueError, "'reflect'"),
        ({"pool": nn.AvgPool2d(2)}, TypeError, "pool must be an nn.MaxPool2d"),
        ({"pool": nn.MaxPool2d(2, dilation=2)}, ValueError, "pool has dilation=2"),
        ({"bn": nn.BatchNorm2d(3)}, ValueError, "bn is in training mode"),
        ({"bn": nn.BatchNorm2d(1).eval()}, ValueError, "the 3 channels of conv, got 1"),
        ({"algorithm": "fft"}, ValueError, "algorithm must be .* got 'fft'"),
        ({"activation": nn.Tanh()}, TypeError, "got Tanh"),
        ({"activation": nn.GELU("tanh")}, ValueError, "has approximate='tanh'"),
        ({"activation": "tanh"}, ValueError, "got 'tanh'"),
    ],
)
def test_from_modules_refuses(changes, error, message):
    layers = {"conv": nn.Conv2d(2, 3, 1), "pool": nn.MaxPool2d(2)} | changes
    with pytest.raises(error, match=message):
        FusedConv2dMaxPool.from_modules(**layers)


@pytest.mark.parametrize(
    "options",
    [{"groups": 3}, {"groups": 0}, {"pool": 0}, {"pool_padding": 2}, {"padding": "full"}],
    ids=str,
)
def test_bad_options_fail_at_construction(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        FusedConv2dMaxPool(4, 6, 3, **options)

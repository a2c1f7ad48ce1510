"""What becomes a layer, how many steps it takes, and what is left to torch."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import ascend_ops

from .models import Net, assert_as_accurate, conv, for_one_shape, simulated


def net(function, **more):
    parts = {"a": conv(), "b": conv(), "bn": nn.BatchNorm2d(8), "v": torch.randn(8, 1, 1)}
    return Net(function, **parts | {name: make() for name, make in more.items()})


def linear(features, outputs):
    return lambda: nn.Linear(features, outputs)


def split_and_join(m, x):
    left, right = m.a(x).chunk(2, 1)
    return m.wide(torch.cat([left, right, right + m.half_conv(right)], 1))


def excite(m, x):
    y = m.a(x)
    return m.b(y * m.fc(F.adaptive_avg_pool2d(y, 1).flatten(1)).sigmoid()[:, :, None, None])


# Each follows a first convolution, and has the steps that it adds to that.
FUSED = {
    "batch_norm": (lambda m, x: F.max_pool2d(m.bn(m.b(x)).relu_(), 2), "conv"),
    "scales": (lambda m, x: 1 - (m.bn(m.b(x)) * m.v + m.v.exp() - 2) / 4, "conv"),
    "residual": (lambda m, x: F.gelu(x + m.bn(m.b(x))), "conv"),
    "activation_after_pool": (lambda m, x: F.max_pool2d(m.b(x), 3, 2, 1).relu(), "conv"),
    "silu_after_pool": (lambda m, x: F.silu(F.max_pool2d(m.b(x), 2)), "conv channel"),
    "scale_after_pool": (lambda m, x: m.bn(F.max_pool2d(m.b(x), 2)), "conv channel"),
    "pool_after_residual": (lambda m, x: F.max_pool2d((m.b(x) + x).relu(), 2), "conv channel"),
    "shared_value": (lambda m, x: (y := m.b(x)).relu() + y, "conv channel channel"),
    "zero_padding": (lambda m, x: m.b(F.pad(x, (0, 1, 2, 0))), "conv"),
    "clamp": (lambda m, x: (m.b(x) * 9).clamp(min=0).clamp(max=6), "conv"),
    "spelled_silu": (lambda m, x: (y := m.b(x)).sigmoid() * y, "conv"),
    "spelled_hardswish": (lambda m, x: (y := m.b(x)) * F.relu6(y + 3) / 6, "conv"),
    "spelled_hardsigmoid": (lambda m, x: F.hardtanh(m.b(x) + 3, 0, 6).div_(6), "conv"),
    "no_ops": (
        lambda m, x: F.adaptive_avg_pool2d(F.dropout(m.b(x), training=False).clone(), 6).relu(),
        "conv",
    ),
    "no_padding": (lambda m, x: F.pad(m.b(x), (0,) * 4, "replicate").relu(), "conv"),
    "average": (lambda m, x: F.avg_pool2d(x, 3, 2, 1, True, False), "average"),
    "upsampling": (
        lambda m, x: m.b(F.interpolate(x.relu(), scale_factor=(2, 3))),
        "channel conv",
    ),
}


@pytest.mark.parametrize("name", FUSED)
def test_operators_fuse(name):
    function, expected = FUSED[name]
    model = net(lambda m, x: function(m, m.a(x)))
    check(model, "conv " + expected)


def check(model, expected, dtype=torch.float32, shape=(2, 8, 6, 6)):
    model, x = model.to(dtype), torch.randn(shape).to(dtype)
    fast = for_one_shape(model, x)
    assert (fast.report.skipped, fast.report.share) == ([], 1)
    assert_as_accurate(fast(x), model, x)
    result, launches = simulated(fast, x)
    assert_as_accurate(result, model, x)
    assert launches == expected.split()


JOINED = {
    "concatenation_in_place": (
        lambda: net(split_and_join, wide=lambda: conv(12), half_conv=lambda: conv(4, 4)),
        "conv conv conv",
    ),
    "excitation": (lambda: net(excite, fc=linear(8, 8)), "conv average conv channel conv"),
    "flatten": (
        lambda: net(lambda m, x: m.fc(m.a(x).view(2, -1)).relu(), fc=linear(288, 7)),
        "conv linear",
    ),
    "features": (
        lambda: net(lambda m, x: x + m.out(F.gelu(m.fc(x))) * 2, fc=linear(6, 9), out=linear(9, 6)),
        "conv conv",
    ),
    "layer_scale": (
        lambda: net(
            lambda m, x: (y := m.a(x)) + m.fc(y.permute(0, 2, 3, 1)).permute(0, 3, 1, 2) * m.v,
            fc=linear(8, 8),
        ),
        "conv conv",
    ),
    "transposed": (
        lambda: net(
            lambda m, x: m.b(m.bn(m.up(m.a(x))).relu()), up=lambda: nn.ConvTranspose2d(8, 8, 2, 2)
        ),
        "conv conv conv",
    ),
    "depthwise": (
        lambda: net(lambda m, x: F.max_pool2d(m.bn(m.dw(m.a(x))), 2), dw=lambda: conv(groups=8)),
        "conv channel",
    ),
    "public_operator": (
        lambda: net(lambda m, x: m.b(ascend_ops.fused_conv2d_maxpool(x, m.a.weight, padding=1))),
        "conv conv",
    ),
}


@pytest.mark.parametrize("name", JOINED)
def test_layers_need_no_copy_between_them(name):
    make, expected = JOINED[name]
    check(make(), expected)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e6, 0), (1e-5, 0), (1e-5, 1)])
def test_a_scale_joins_its_layer_though_half_could_not_hold_the_scaled_weights(scale, shift):
    model, x = nn.Sequential(conv(bias=False), nn.BatchNorm2d(8)).eval(), torch.randn(1, 8, 6, 6)
    model[1].weight.data[3], model[1].running_var[3] = scale / 100, 1e-4
    model[1].bias.data[3] = shift
    model, x = model.half(), (x * (1e-3 if scale > 1 else 1e3)).half()
    result, launches = simulated(for_one_shape(model, x), x)
    assert launches == ["conv"]
    exact = model.double()(x.double())[:, 3]
    assert (result[:, 3] - exact).abs().max() <= 1e-3 * exact.abs().max()


OTHER_FORMS = {
    "weight_is_an_input": lambda m, x: F.conv2d(x, x[:, :, :3, :3].tanh(), x[:, 0, 0, 0]),
    "depthwise_input": lambda m, x: F.conv2d(x, x[0, :, None, :3, :2], x[0, :, 0, 0], groups=8),
    "transposed_input": lambda m, x: F.conv_transpose2d(
        x, x[0, :, :, None, :2], x[0, 0, 0], stride=(1, 2)
    ),
    "one_dimension": lambda m, x: F.conv1d(x[:, :, 0], m.a.weight[:, :, 0], stride=2, padding=1),
    "no_batch": lambda m, x: m.a(x[0]),
    "same_padding": lambda m, x: F.conv2d(x, m.a.weight[:, :, :2], padding="same", dilation=3),
    "addmm": lambda m, x: torch.addmm(x[0, 0], x[0, 1], x[0, 2]) @ x[1],
    "constant_operands": lambda m, x: torch.cat([m.a(x[:1]) + m.image, m.image], 2),
}


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", OTHER_FORMS)
def test_every_form_of_a_product_reaches_our_kernels(name):
    model = net(OTHER_FORMS[name], image=lambda: torch.randn(1, 8, 6, 6)).half()
    x = torch.randn(2, 8, 6, 6).half()
    fast = for_one_shape(model, x)
    assert fast.report.flops > 0 and fast.report.share == 1
    assert_as_accurate(fast(x), model, x)
    assert_as_accurate(simulated(fast, x)[0], model, x)


def test_the_report_names_what_is_left_and_why():
    model = nn.Sequential(
        *(conv(), nn.GELU("tanh"), nn.MaxPool2d(2, dilation=2), nn.GroupNorm(2, 8)),
        *(nn.ConvTranspose2d(8, 8, 3), nn.Upsample(scale_factor=1.5), nn.AdaptiveAvgPool2d(5)),
        nn.Conv2d(8, 8, 1, stride=64),
    ).eval()
    x = torch.randn(1, 8, 6, 6)
    fast = for_one_shape(model, x)
    words = ("approximation", "dilated", "no kernel", "transposed", "whole", "differ", "at most 63")
    assert [each.name for each in fast.report.skipped] == list("1234567")
    assert all(word in each.reason for word, each in zip(words, fast.report.skipped, strict=True))
    assert fast.report.share == pytest.approx(36 * 9 / (36 * 9 + 4 * 9 + 1))
    assert str(fast.report).startswith("1 layer on our kernels, with 89.7% of")
    assert_as_accurate(simulated(fast, x)[0], model, x)


def test_float64_stays_with_torch():
    model, x = nn.Sequential(conv()).eval().double(), torch.randn(1, 8, 4, 4).double()
    fast = for_one_shape(model, x)
    assert fast.report.share == 0 and "not torch.float64" in fast.report.skipped[0].reason
    assert torch.equal(fast(x), model(x))


def test_torchs_work_on_a_side_branch_does_not_end_a_chain():
    def forward(m, x):
        y = m.a(x)
        return y.tanh(), m.b(m.b(y) + x.cos())

    model, x = net(forward), torch.randn(1, 8, 6, 6)
    with ascend_ops.simulate() as run:
        assert_as_accurate(for_one_shape(model, x)(x), model, x)
    assert len(run.plans) == 1


@pytest.mark.parametrize("mixes", [False, True])
def test_narrow_groups_share_a_product_only_before_a_layer_that_mixes_them(mixes):
    model = nn.Sequential(
        conv(48, 24, groups=12), conv(24, 8, 1) if mixes else nn.Identity()
    ).eval()
    x = torch.randn(1, 48, 4, 4)
    x[0, 0, 0, 0] = torch.nan
    with ascend_ops.simulate() as run:
        result = for_one_shape(model, x)(x)
    torch.testing.assert_close(result, model(x), equal_nan=True)
    assert run.launches[0].step.arguments["groups"] == (2 if mixes else 12)


def test_the_errors_of_folded_weights_do_not_add_up_over_an_image():
    """The inputs have a mean, which the BatchNorms know, and a pool leaves only what is alike."""
    for size in (1, 3):
        model = nn.Sequential(conv(32, 64, size, padding=0), nn.BatchNorm2d(64, momentum=1))
        x = torch.randn(1, 32, 24, 24) / 8 + torch.rand(32, 1, 1) * 4
        model(x)
        model, x = model.append(nn.AdaptiveAvgPool2d(1)).eval().half(), x.half()
        assert_as_accurate(for_one_shape(model, x)(x), model, x)


def test_torchs_slow_operators_are_not_computed_for_an_estimate():
    model, x = nn.Sequential(nn.ConvTranspose2d(8, 8, 3)).eval(), torch.randn(1, 8, 4, 4)
    fast = for_one_shape(model, x)
    with ascend_ops.simulate(compute=False):
        assert torch.equal(fast(x), torch.zeros(1, 8, 6, 6))
    assert torch.equal(simulated(fast, x)[0], model(x))

"""Each model is fused as far as stated, keeps its outputs, and is itself left untouched."""

import copy
import pickle
import random
import warnings

import pytest
import torch
import torch.nn.functional as F
from expecttest import assert_expected_inline
from torch import nn
from torch.testing import assert_close

import ascend_ops
from benchmarks import networks


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.other = nn.Conv2d(3, 3, 3, padding=1), nn.Conv2d(3, 3, 1)
        self.bn, self.pool = nn.BatchNorm2d(3), nn.MaxPool2d(2)
        self.relu, self.leaky = nn.ReLU(inplace=True), nn.LeakyReLU(0.3)
        self.chain = nn.Sequential(nn.Conv2d(3, 3, 3), nn.LeakyReLU(0.2), nn.MaxPool2d(2))
        self.bn.weight.data = torch.tensor([-1.5, 0.5, 2])
        self.bn.running_mean.normal_()


def model_with(forward, **attributes):
    model = type("Model", (Layers,), {"forward": forward})().eval()
    for name, value in attributes.items():
        setattr(model, name, value)
    return model


def fused_calls(model, *args):
    with torch.profiler.profile() as profile:
        model(*args)
    return sum(e.count for e in profile.key_averages() if "fused_conv2d_maxpool" in e.key)


def check(model, blocks, reason=None, args=()):
    state, text = copy.deepcopy(model.state_dict()), repr(model)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "ascend_ops.fuse fused nothing")
        fused = ascend_ops.fuse(model)
    assert repr(model) == text
    assert_close(model.state_dict(), state, rtol=0, atol=0)
    assert set(map(id, model.parameters())).isdisjoint(map(id, fused.parameters()))
    assert len(fused.fusion_report.fused) == blocks, fused.fusion_report
    assert reason is None or reason in str(fused.fusion_report)
    for x in (torch.randn(2, 3, 12, 12) + 1, torch.randn(1, 3, 16, 12) - 1):
        assert_close(fused(x.clone(), *args), model(x.clone(), *args))
    assert bool(fused_calls(fused, x)) == bool(blocks)
    return fused


FUSABLE = {
    "modules": (1, lambda m, x: m.pool(m.relu(m.bn(m.conv(x))))),
    "bare": (1, lambda m, x: m.pool(m.conv(x))),
    "activation after": (1, lambda m, x: m.leaky(m.pool(m.bn(m.conv(x))))),
    "activations on both sides": (1, lambda m, x: m.leaky(m.pool(m.leaky(m.conv(x))))),
    "shared pool": (2, lambda m, x: m.pool(F.relu(m.other(m.pool(F.relu(m.conv(x))))))),
    "shared relu": (1, lambda m, x: m.relu(m.other(m.pool(m.relu(m.conv(x)))))),
    "pool also used alone": (1, lambda m, x: m.pool(m.conv(x)) + m.pool(x)),
    "conv also used alone": (1, lambda m, x: m.conv(m.pool(m.bn(m.conv(x))))),
    "conv in two blocks": (2, lambda m, x: F.max_pool2d(m.conv(m.pool(m.bn(m.conv(x)))), 3)),
    "block called twice": (1, lambda m, x: m.chain(m.chain(x))),
    "weight also read": (1, lambda m, x: m.pool(m.bn(m.conv(x))) * m.conv.weight.sum()),
    "pool's attribute read": (1, lambda m, x: m.pool(m.conv(x)) * m.pool.kernel_size),
    "methods": (1, lambda m, x: torch.max_pool2d(m.conv(x).relu_(), 3, [], 1)),
    "keywords": (1, lambda m, x: F.max_pool2d(input=m.conv(x), kernel_size=3, ceil_mode=True)),
    "modules called by keyword": (1, lambda m, x: m.pool(input=m.conv(input=x))),
    "filter made by another block": (
        2,
        lambda m, x: F.max_pool2d(F.conv2d(x, F.max_pool2d(m.conv(x), 4)), 2),
    ),
    "functional leaky": (1, lambda m, x: F.leaky_relu(m.pool(m.conv(x)), 0.2)),
    "decreasing activation after": (1, lambda m, x: F.leaky_relu(m.pool(m.conv(x)), -1.0)),
    "functional conv": (1, lambda m, x: m.pool(m.bn(F.conv2d(x, 2 * m.conv.weight, None, 2)))),
    "functional norm": (
        1,
        lambda m, x: m.pool(F.batch_norm(m.conv(x), m.bn.running_mean, m.bn.running_var)),
    ),
    "constant": (1, lambda m, x: F.max_pool2d(m.conv(x), 2) + torch.arange(3.0).view(3, 1, 1)),
    "slice of a chain": (1, lambda m, x: m.chain[1:](m.chain[:1](x))),
    "branch on data": (1, lambda m, x: m.chain(x) if x.sum() > 0 else -m.chain(x)),
}


@pytest.mark.parametrize("name", FUSABLE)
def test_fuses(name):
    blocks, forward = FUSABLE[name]
    check(model_with(forward), blocks)


def skip_connection(m, x):
    y = m.relu(m.conv(x))
    return m.pool(y), y


def taps(m, x):
    values = [x]
    for layer in m.chain:
        values.append(layer(values[-1]))
    return values


def untraceable_taps(m, x):
    return m.chain(x) * len(x), m.chain[:1](x)


def tap_on_one_branch(m, x):
    y = m.conv(x)
    return y if x.sum() > 0 else m.pool(y)


def tap_by_default(m, x, mask=None):
    y = m.conv(x)
    return y if mask is None else m.pool(y)


def tap_if_tensor(m, x):
    y = m.conv(x)
    return y if isinstance(x, torch.Tensor) else m.pool(y)


def tap_in_training(m, x):
    y = m.conv(x)
    return (m.pool(y), y) if m.training else m.pool(y)


def keeps_attribute(m, x):
    m.kept = m.conv(x)
    return m.pool(m.kept)


KEPT = []


def keeps_global(m, x):
    KEPT[:] = [m.conv(x)]
    return m.pool(KEPT[0])


def counts_calls(m, x):
    m.calls = getattr(m, "calls", 0) + 1
    return F.max_pool2d(m.conv(x), 2) * m.calls


def draws_numbers(m, x):
    return F.max_pool2d(m.conv(x), 2) if random.random() < 2 else x


def freezes(m, x):
    with torch.no_grad():
        return F.max_pool2d(m.conv(x), 2)


def autocasts(m, x):
    with torch.autocast("cpu"):
        y = m.conv(x)
    return m.pool(y)


UNFUSABLE = [
    (skip_connection, "also used elsewhere"),
    (taps, "also used elsewhere"),
    (untraceable_taps, "cannot be traced"),
    (tap_on_one_branch, "different paths"),
    (tap_by_default, "different paths"),
    (tap_if_tensor, "tests the type"),
    (tap_in_training, "also used elsewhere"),
    (keeps_attribute, "changes its attributes"),
    (keeps_global, "stores a tensor"),
    (counts_calls, "changes its attributes"),
    (draws_numbers, "random numbers"),
    (freezes, "grad or autocast mode"),
    (autocasts, "grad or autocast mode"),
    (lambda m, x: F.max_pool2d(m.conv(x), 2, return_indices=True), "return_indices"),
    (lambda m, x: F.max_pool2d(m.conv(x), 2, dilation=2), "dilation=2"),
    (lambda m, x: F.max_pool2d(m.conv(x), x.shape[-1]), "computed at run time"),
    (lambda m, x: F.max_pool2d(m.conv(x), 12), "limit of 8"),
    (lambda m, x: m.pool(m.bn(m.relu(m.conv(x)))), "relu stands where the convolution should"),
    (lambda m, x: m.pool(m.conv(x).tanh()), "tanh() stands where"),
]


@pytest.mark.parametrize(("forward", "reason"), UNFUSABLE)
def test_leaves(forward, reason):
    check(model_with(forward), 0, reason)


class Standardised(nn.Conv2d):
    def forward(self, x):
        return self._conv_forward(x, self.weight - self.weight.mean(), self.bias)


def hooked(layer):
    layer.register_forward_hook(lambda module, inputs, output: -output)
    return layer


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("bn", lambda: nn.BatchNorm2d(3), "training mode"),
        ("bn", lambda: nn.BatchNorm2d(3, track_running_stats=False).eval(), "running statistics"),
        ("conv", lambda: nn.Conv2d(3, 3, 3, 1, 1, padding_mode="circular"), "padding_mode"),
        ("conv", lambda: Standardised(3, 3, 3), "Standardised with its own forward"),
        ("conv", lambda: nn.utils.parametrizations.weight_norm(nn.Conv2d(3, 3, 3)), "parametrized"),
        ("conv", lambda: hooked(nn.Conv2d(3, 3, 3)), "conv has hooks"),
        ("leaky", lambda: hooked(nn.ReLU()), "leaky has hooks"),
        ("pool", lambda: hooked(nn.MaxPool2d(2)), "pool has hooks"),
        ("pool", lambda: nn.MaxPool2d(2, return_indices=True), "return_indices"),
    ],
)
def test_leaves_layer(name, make, reason):
    check(model_with(lambda m, x: m.pool(m.leaky(m.bn(m.conv(x)))), **{name: make()}), 0, reason)


def test_forward_that_tests_its_layers_types_keeps_its_result():
    def forward(m, x):
        for layer in m.chain:
            x = layer(x)
            x = x + 1 if type(layer) is nn.MaxPool2d else x
        return x

    check(model_with(forward), 1)


def test_untraceable_model_is_fused_inside_what_it_merely_calls():
    def forward(m, x):
        for stage in m.stages:
            x = stage(x)
        return m.chain(x) * len(x)

    stage = model_with(lambda m, x: F.max_pool2d(m.conv(x), 2))
    check(model_with(forward, stages=nn.ModuleList([stage])), 2, "cannot be traced")


def test_untraceable_and_hooked_submodules_do_not_stop_the_rest():
    inner = model_with(lambda m, x: x * len(x))
    model = model_with(lambda m, x: m.chain(m.inner(m.pool(m.conv(x)))), inner=inner)
    hooked(model.chain)
    check(model, 2, "left inner: it cannot be traced")


def test_layer_shared_with_an_untraceable_module_stays():
    model = model_with(lambda m, x: m.inner(m.pool(m.conv(x))))
    model.inner = model_with(
        lambda m, x: m.pool(m.conv(x) * len(x)), conv=model.conv, pool=model.pool
    )
    check(model, 1)


def test_warns_when_tracing_fails_and_nothing_is_fused():
    with pytest.warns(UserWarning, match="left Model: it cannot be traced .*'len'"):
        ascend_ops.fuse(model_with(lambda m, x: m.pool(m.conv(x)) * len(x)))


def test_generated_forward_keeps_checks_dropout_and_in_place_operators():
    def forward(m, x):
        if x.dim() != 4:
            raise ValueError("expected a batch")
        y = alias = F.max_pool2d(m.conv(x), 2) * 2
        y += 1
        return F.dropout(alias, 0.5, training=m.training)

    fused, x = check(model_with(forward), 1), torch.randn(2, 3, 8, 8)
    assert (fused.train()(x) == 0).any() and not (fused.eval()(x) == 0).any()
    with pytest.raises(AssertionError):
        fused(x[0])


def test_tied_weights_stay_tied():
    model = model_with(lambda m, x: m.other(m.pool(m.conv(x))), other=nn.Conv2d(3, 3, 3))
    model.other.weight = model.conv.weight
    fused = check(model, 1)
    assert fused.other.weight is fused.conv.weight


SMALL = {"lenet": (networks.LeNet, 1), "vgg": (lambda: networks.vgg16(2, 4), 3)}


@pytest.mark.parametrize("name", SMALL)
def test_fused_model_loads_checkpoints_copies_pickles_and_compiles(name):
    build, channels = SMALL[name]
    fused, other, x = (
        ascend_ops.fuse(build().eval()),
        build().eval(),
        torch.randn(2, channels, 32, 32),
    )
    fused.load_state_dict(other.state_dict())
    for twin in (
        copy.deepcopy(fused),
        pickle.loads(pickle.dumps(fused)),
        ascend_ops.fuse(fused),
        torch.compile(fused, fullgraph=True, backend="eager"),
    ):
        assert_close(twin(x), other(x))


def test_report():
    model = model_with(lambda m, x: (F.relu(m.chain(x)), *skip_connection(m, x)))
    assert_expected_inline(
        str(ascend_ops.fuse(model).fusion_report),
        """\
fused chain.0 -> chain.1 -> chain.2
left pool: relu gives a value that is also used elsewhere, as by a skip connection""",
    )
    assert_expected_inline(
        str(ascend_ops.fuse(networks.LeNet()).fusion_report),
        """\
fused conv1 -> relu() -> max_pool2d()
fused conv2 -> relu_1() -> max_pool2d_1()""",
    )
    assert_expected_inline(
        str(ascend_ops.fuse(nn.Linear(2, 2)).fusion_report), """found no max pool to fuse"""
    )


def test_refuses_what_is_no_module():
    with pytest.raises(TypeError, match=r"model must be an nn\.Module, got dict"):
        ascend_ops.fuse({})

"""Each model is fused as far as stated, keeps its outputs, and is itself left untouched."""

import copy
import functools
import pickle
import random
import warnings

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

import ascend_ops

ABSENT = object()
pytestmark = pytest.mark.filterwarnings("error:ascend_ops.fuse")


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.other = nn.Conv2d(3, 3, 3, padding=1), nn.Conv2d(3, 3, 1)
        self.bn, self.pool = nn.BatchNorm2d(3), nn.MaxPool2d(2)
        self.relu, self.leaky = nn.ReLU(inplace=True), nn.LeakyReLU(0.3)
        self.chain = nn.Sequential(nn.Conv2d(3, 3, 3), nn.LeakyReLU(0.2), nn.MaxPool2d(2))
        self.bn.weight.data = torch.tensor([-1.5, 0.5, 2])
        self.bn.running_mean.normal_()
        self.bn.running_var.uniform_(0.5, 2)


def model_with(forward, **attributes):
    model = type("Model", (Layers,), {"forward": forward})().eval()
    for name, value in attributes.items():
        delattr(model, name) if value is ABSENT else setattr(model, name, value)
    return model


class Calls(TorchDispatchMode):
    """Collects the arguments of each call of the operator, or of its form for training."""

    def __enter__(self):
        self.seen = []
        super().__enter__()
        return self.seen

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if "fused_conv2d_maxpool" in str(func) or "conv2d_with_choices" in str(func):
            self.seen.append(args)
        return func(*args, **(kwargs or {}))


def fused_calls(model, *args):
    with Calls() as seen:
        model(*args)
    return len(seen)


def check(model, blocks, reason=None, args=()):
    state, text = copy.deepcopy(model.state_dict()), repr(model)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "ascend_ops.fuse(: call| fused nothing)")
        fused = ascend_ops.fuse(model)
    assert repr(model) == text
    assert_close(model.state_dict(), state, rtol=0, atol=0)
    assert set(map(id, model.parameters())).isdisjoint(map(id, fused.parameters()))
    assert type(fused) is type(model)
    assert_close(fused.state_dict(), state, rtol=0, atol=0)
    assert len(fused.fusion_report.fused) == blocks, fused.fusion_report
    assert reason is None or reason in str(fused.fusion_report)
    for x in (torch.randn(2, 3, 12, 12) + 1, torch.randn(1, 3, 16, 12) - 1):
        assert_close(fused(x.clone(), *args), model(x.clone(), *args))
    assert bool(fused_calls(fused, x, *args)) == bool(blocks)
    return fused


def counts_calls(m, x):
    m.calls = getattr(m, "calls", 0) + 1
    return F.max_pool2d(m.conv(x), 2) * m.calls


def accumulates(m, x):
    total = torch.zeros(3, 1, 1)
    total += m.pool(m.conv(x)).amax((0, 2, 3))[:, None, None]
    return total


def sets_data(m, x):
    y = m.pool(m.conv(x))
    y.data = y.data.clamp(max=0.1)
    return y


def overwrites_input(m, x):
    y = m.bn(m.conv(x))
    x += 1
    return m.pool(y), x


def replaces_input(m, x):
    zeros, y = x * 0, m.conv(x)
    x.data = zeros
    return m.pool(y)


FUSABLE = {
    "counter": (1, counts_calls),
    "tensor made in forward": (1, accumulates),
    "data assigned": (1, sets_data),
    "input written inside the block": (1, overwrites_input),
    "input replaced inside the block": (1, replaces_input),
    "random branch": (1, lambda m, x: m.chain(x) if random.random() < 2 else x),
    "branch on is": (1, lambda m, x: m.chain(x) * (2 if x.contiguous() is x else 1)),
    "branch on in": (1, lambda m, x: m.chain(x) * (2 if x.dtype in {torch.float32} else 1)),
    "branch on type outside the owner": (1, lambda m, x: m.chain(x) * (type(x) is torch.Tensor)),
    "checkpoint around the owner": (1, lambda m, x: checkpoint(m.chain, x, use_reentrant=False)),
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


def is_plain(value):
    return type(value) is torch.Tensor


def helper_tests_type(m, x):
    y = m.conv(x)
    return m.pool(y) * is_plain(y)


def torch_tests_type(m, x):
    y = m.conv(x)
    return m.pool(y) * torch.is_tensor(y)


def reads_its_layers_types(m, x):
    return m.pool(m.conv(x)) * (type(m.conv) is nn.Conv2d)


def sets_inner_data(m, x):
    y = m.conv(x)
    y.data = x * 2
    return m.pool(y)


class Reversed(torch.autograd.Function):
    forward, backward = staticmethod(lambda ctx, x: x), staticmethod(lambda ctx, grad: -grad)


def freezes(m, x):
    with torch.no_grad():
        return F.max_pool2d(m.conv(x), 2)


def freezes_in_eval(m, x):
    y = m.conv(x)
    with torch.set_grad_enabled(m.training):
        return m.pool(y)


def tap_if_true(m, x, tap=False):
    y = m.conv(x)
    return (m.pool(y), y) if tap is True else m.pool(y)


def tap_with_one_argument(m, x, mask=None, taps=None):
    y = m.conv(x)
    if mask is None and taps is not None:
        taps.append(y)
    return m.pool(y)


doubles_tensors = functools.singledispatch(lambda x: x)
doubles_tensors.register(torch.Tensor, lambda x: 2 * x)


def autocasts(m, x):
    with torch.autocast("cpu"):
        y = m.conv(x)
    return m.pool(y)


UNFUSABLE = [
    (skip_connection, "also used elsewhere"),
    (taps, "also used elsewhere"),
    (tap_on_one_branch, "different paths"),
    (tap_by_default, "different paths"),
    (tap_in_training, "also used elsewhere"),
    (tap_if_tensor, "tests the type"),
    (keeps_attribute, "conv gives a value that forward stores"),
    (keeps_global, "conv gives a value that forward stores"),
    (helper_tests_type, "uses type()"),
    (torch_tests_type, "tests its type"),
    (reads_its_layers_types, "uses type()"),
    (sets_inner_data, "also used elsewhere"),
    (lambda m, x: m.pool(Reversed.apply(m.conv(x))), "tests its type"),
    (lambda m, x: checkpoint(lambda x: m.pool(m.conv(x)), x, use_reentrant=False), "checkpoint"),
    (freezes, "grad or autocast mode"),
    (freezes_in_eval, "grad or autocast mode"),
    (tap_if_true, "also used elsewhere"),
    (tap_with_one_argument, "also used elsewhere"),
    (lambda m, x: m.pool(doubles_tensors(m.conv(x))), "tests its type"),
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
    check(model_with(forward, **{"chain": ABSENT} if forward is not taps else {}), 0, reason)


def test_a_tap_that_the_owner_returns_and_its_caller_drops():
    inner = model_with(skip_connection)
    check(model_with(lambda m, x: m.inner(x)[0], inner=inner), 0, "also used elsewhere")


def test_a_fault_in_one_mode_is_the_only_reason_given():
    (left,) = ascend_ops.fuse(model_with(freezes)).fusion_report.skipped
    assert "grad or autocast mode" in left.reason


class Standardised(nn.Conv2d):
    def forward(self, x):
        return self._conv_forward(x, self.weight - self.weight.mean(), self.bias)


class NormAndAct(nn.BatchNorm2d):
    def forward(self, x):
        return super().forward(x).relu()


class FrozenNorm(nn.Module):
    def forward(self, x):
        return x * 2 + 1


class DoublesTensors(nn.Module):
    def forward(self, x):
        return x * 2 if type(x) is torch.Tensor else x


def hooked(layer):
    layer.register_forward_hook(lambda module, inputs, output: -output)
    return layer


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("bn", lambda: nn.BatchNorm2d(3), "training mode"),
        ("bn", lambda: nn.BatchNorm2d(3, track_running_stats=False).eval(), "running statistics"),
        ("bn", lambda: NormAndAct(3).eval(), "bn is a NormAndAct with its own forward"),
        ("bn", FrozenNorm, "bn is a FrozenNorm, which cannot be part of a block"),
        ("bn", lambda: nn.GroupNorm(1, 3), "bn is a GroupNorm, which cannot"),
        ("bn", DoublesTensors, "tests its type"),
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


class Initialised(nn.Conv2d):
    def reset_parameters(self):
        super().reset_parameters()
        nn.init.ones_(self.bias)


def block(m, x):
    return m.pool(m.leaky(m.bn(m.conv(x))))


@pytest.mark.parametrize(
    "layer",
    [{"conv": Initialised(3, 3, 3)}, {"bn": nn.SyncBatchNorm(3).eval()}, {"bn": nn.Identity()}],
    ids=["subclass", "SyncBatchNorm", "Identity"],
)
def test_fuses_layer(layer):
    fused = check(model_with(block, **layer), 1)
    assert isinstance(pickle.loads(pickle.dumps(fused.conv)), type(layer.get("conv", fused.conv)))


def test_convolution_pruned_in_place():
    model = model_with(block, conv=nn.Conv2d(3, 8, 3, bias=False))
    model.conv.weight = nn.Parameter(model.conv.weight[:3].clone())
    check(model, 1)


def test_untraceable_forward_that_taps_a_fused_chain():
    check(model_with(untraceable_taps), 1, "cannot be traced")


def test_untraceable_model_is_fused_inside_its_submodules():
    def forward(m, x):
        for stage in m.stages:
            x = stage(x)
        return m.chain(x) * len(x)

    stage = model_with(lambda m, x: F.max_pool2d(m.conv(x), 2))
    check(model_with(forward, stages=nn.ModuleList([stage])), 2, "cannot be traced")


def test_untraceable_and_hooked_submodules_do_not_stop_the_rest():
    inner = model_with(lambda m, x: x * len(x), chain=ABSENT)
    model = model_with(lambda m, x: m.chain(m.inner(m.pool(m.conv(x)))), inner=inner)
    hooked(model.chain)
    check(model, 2, "left inner: it cannot be traced")


def test_layer_shared_with_an_untraceable_module_stays():
    model = model_with(lambda m, x: m.inner(m.pool(m.conv(x))))
    model.inner = model_with(
        lambda m, x: m.pool(m.conv(x) * len(x)), conv=model.conv, pool=model.pool, chain=ABSENT
    )
    check(model, 1)


def test_warns_when_tracing_fails_and_nothing_is_fused():
    with pytest.warns(UserWarning, match="left Model: it cannot be traced .*'len'"):
        ascend_ops.fuse(model_with(lambda m, x: m.pool(m.conv(x)) * len(x), chain=ABSENT))


def test_forward_keeps_checks_dropout_and_in_place_operators():
    def forward(m, x):
        if x.dim() != 4:
            raise ValueError("expected a batch")
        y = alias = F.max_pool2d(m.conv(x), 2) * 2
        y += 1
        return F.dropout(alias, 0.5, training=m.training)

    fused, x = check(model_with(forward), 1), torch.randn(2, 3, 8, 8)
    assert (fused.train()(x) == 0).any() and not (fused.eval()(x) == 0).any()
    with pytest.raises(ValueError, match="expected a batch"):
        fused(x[0])

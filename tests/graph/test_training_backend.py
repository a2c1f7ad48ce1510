"""Training through torch.compile(backend="ascend_ops") gives eager torch's gradients."""

import copy
import functools
import weakref

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts

import ascend_ops
from ascend_ops._backends import diversion

from .models import Net, Small, compiled, conv

aten = torch.ops.aten


def step(model, x):
    """Results, gradients and buffers."""
    model.zero_grad()
    x = x.detach().clone().requires_grad_()
    results = torch.utils._pytree.tree_leaves(model(x * 1))
    weights = (torch.arange(y.numel(), device=y.device).cos().view(y.shape) for y in results)
    sum((y * w).sum() for y, w in zip(results, weights, strict=True)).backward()
    return results, x.grad, [p.grad for p in model.parameters()], list(model.buffers())


def convolutions(function, *args):
    """The result, and for each call of ours in order, its name and what is fused into it."""
    calls = []

    def watch(call):
        given = call.arguments
        fused = ["residual"] * (given.get("residual") is not None) + [given.get("activation")]
        fused += ["pool"] * (given.get("pool", (1, 1)) != (1, 1))
        if "conv" in call.name:
            calls.append((call.name, "+".join(filter(None, fused))))
        return False

    with diversion.diverted(watch):
        return function(*args), calls


def check(model, x=None, **options):
    """Returns what each forward convolution took in, and the reports."""
    x = torch.randn(2, 4, 6, 6) if x is None else x
    twin = copy.deepcopy(model)
    fast, reports = compiled(model, fullgraph=True, **options)
    actual, calls = convolutions(step, fast, x)
    expected = step(twin, x)
    assert_close(actual, expected, atol=1e-4, rtol=1e-4)
    assert [y.stride() for y in actual[0]] == [y.stride() for y in expected[0]]
    return [fused for name, fused in calls if name != "conv2d_backward"], reports


def each_with_a_convolution(*functions):
    """One model, as compiling takes long. Each function takes a convolution and its input."""

    def forward(m, x):
        return [function(layer, x) for function, layer in zip(functions, m.layers, strict=True)]

    return Net(forward, layers=nn.ModuleList(conv(4, 4) for _ in functions))


def assert_fused(cases, x=None):
    fused, _ = check(each_with_a_convolution(*(function for _, function in cases)), x)
    assert fused == [expected for expected, _ in cases]


def test_every_spelling_of_an_activation_joins():
    relu6 = nn.ReLU6(inplace=True)
    assert_fused(
        [
            ("relu", lambda c, x: c(x).relu_()),
            ("relu", lambda c, x: aten.relu(aten.conv2d(x, c.weight, c.bias))),
            ("relu6", lambda c, x: relu6(c(4 * x))),
            ("leaky_relu", lambda c, x: F.leaky_relu(c(x), -0.5)),
            ("leaky_relu", lambda c, x: F.leaky_relu_(c(x), 0.2)),
            ("silu", lambda c, x: F.silu(c(x), inplace=True)),
            ("gelu", lambda c, x: F.gelu(c(x))),
            ("hardswish", lambda c, x: F.hardswish(c(x), inplace=True)),
            ("sigmoid", lambda c, x: c(x).sigmoid_()),
            ("hardsigmoid", lambda c, x: F.hardsigmoid(c(x))),
            ("", lambda c, x: F.gelu(c(x), approximate="tanh")),
            ("", lambda c, x: F.hardtanh(c(x))),
            ("", lambda c, x: c(x).clamp(min=0)),  # whose slope at 0 is 1
        ]
    )


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_residuals_and_pools_join(layout):
    def other_layout(x):
        return x.mT.contiguous().mT

    cases = [
        ("residual+relu", lambda c, x: c(x).add_(x).relu_()),
        ("residual", lambda c, x: (other_layout(x) + c(x)).mT.flatten(2)),
        ("residual+silu", lambda c, x: F.silu(x.sin().add_(c(x)))),
        ("relu+pool", lambda c, x: F.max_pool2d(c(x).relu(), 3, 2, 1, ceil_mode=True).flatten(1)),
        ("relu+pool", lambda c, x: F.max_pool2d(c(x), 2).relu()),
        ("gelu+pool", lambda c, x: F.max_pool2d(F.gelu(c(x)), 2)),
        ("pool", lambda c, x: F.gelu(F.max_pool2d(c(x), 2))),
        ("residual+relu", lambda c, x: F.max_pool2d((c(x) + x).relu(), 2)),
        ("relu", lambda c, x: F.max_pool2d(c(x).relu(), 2, dilation=2)),
        ("", lambda c, x: torch.add(c(x), x, alpha=2)),
        ("", lambda c, x: c(x) + x[:1]),
        ("", lambda c, x: c(x) + x.double()),
    ]
    assert_fused(cases, torch.randn(2, 4, 6, 6).contiguous(memory_format=layout))


def test_a_value_that_something_else_sees_stays():
    def written_through_a_view(c, x):
        y = c(x)
        y[:, 0] *= 2
        return y.relu()

    def seen_before_and_after(c, x):
        y = c(x)
        view, before = y[0], y.sin().detach()
        y.detach().relu_()
        return view, before

    def with_a_hook(c, x):
        y = c(x)
        y.register_hook(lambda grad: grad + 1)
        return y.relu()

    def input_written_between(c, x):
        own = x + 1
        y = F.conv2d(own, c.weight.detach(), padding=1).detach()
        return y + own.mul_(2)

    def gradient_stopped(c, x):
        y = c(x)
        return y * y.detach().relu()

    cases = [
        ("", lambda c, x: ((y := c(x)), y.relu())),
        ("", lambda c, x: (y := c(x)) + y),
        ("relu", lambda c, x: ((y := c(x).relu()), F.max_pool2d(y, 2))),
        ("relu", lambda c, x: F.max_pool2d(c(x).relu(), 2, return_indices=True)),
        ("", written_through_a_view),
        ("", seen_before_and_after),
        ("residual", input_written_between),
        ("", gradient_stopped),
    ]
    if torch.__version__ >= "2.13":  # before, a hook breaks the graph
        cases.append(("relu", with_a_hook))  # in forward alone
    assert_fused(cases)


def test_shared_and_frozen_layers():
    def forward(m, x):
        frozen = F.max_pool2d(F.silu(m.frozen(x.detach())), 2)
        skip = (m.frozen(x.detach()) + x).relu()
        return frozen, skip, (m.a(x) + m.b(x)).relu(), m.a(x).sigmoid(), m.frozen(x).relu()

    model = Net(forward, a=conv(4, 4), b=conv(4, 4), frozen=conv(4, 4).requires_grad_(False))
    model.b.bias.requires_grad = False
    fused, _ = check(model)
    assert sorted(fused) == ["", "relu", *["residual+relu"] * 2, "sigmoid", "silu+pool"]


def test_other_kinds_of_convolution_and_a_true_share():
    def forward(m, x):
        return m.line(x.flatten(2)).relu(), m.same(x[0]), m.up(x), m.fc(x).relu()

    parts = {"line": nn.Conv1d(4, 4, 3, 2, 1), "same": conv(4, 4, 2, padding="same", groups=2)}
    model = Net(forward, up=nn.ConvTranspose2d(4, 4, 1), fc=nn.Linear(6, 6), **parts)
    fused, (report,) = check(model)
    assert len(fused) == 2
    assert report.flops == 3 * 2 * (2 * 18 * 4 * 4 * 3 + 36 * 4 * 2 * 4 + 48 * 6 * 6)
    assert report.torch_flops == 3 * 2 * 2 * 36 * 4 * 4
    reasons = [reason for name, reason in report.skipped if name == "up"]
    assert len(reasons) == 2 and all("transposed" in reason for reason in reasons)


def vgg():
    layers = conv(4, 4), nn.ReLU(True), conv(4, 4), nn.ReLU(True), nn.MaxPool2d(2)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(36, 5), nn.ReLU(True), nn.Linear(5, 2))


def test_a_plain_network_saves_bytes_and_frees_them_as_backward_goes():
    fast, reports = compiled(vgg())
    saved, alive = [], []

    def pack(x):
        saved.append((x.itemsize, x.shape, weakref.ref(x.untyped_storage())))
        return x.detach()

    with torch.autograd.graph.saved_tensors_hooks(pack, lambda x: x):
        loss = fast(torch.randn(2, 4, 6, 6)).sum()
    images = sorted((size, shape.numel()) for size, shape, _ in saved if len(shape) == 4)
    # The choices of both layers, the two weights and the two inputs.
    assert images == [(1, 72), (1, 288), (4, 144), (4, 144), (4, 288), (4, 288)]
    assert [reason.partition(":")[0] for _, reason in reports[0].skipped] == ["threshold_backward"]
    choices = [ref for size, _, ref in saved if size == 1]
    with diversion.diverted(lambda _: alive.append(sum(ref() is not None for ref in choices))):
        loss.backward()
    assert alive[-2:] == [2, 1]


def test_dynamic_shapes_compile_once():
    model = Small().train()
    model.stem[3] = nn.Identity()  # torch 2.9's own max pool guards on whether a size is even
    model.stem[1] = nn.Identity()
    twin, (fast, reports) = copy.deepcopy(model), compiled(model, dynamic=True)
    for batch, rows in ((2, 10), (3, 11), (5, 16)):
        x = torch.randn(batch, 3, rows, 12)
        actual, calls = convolutions(step, fast, x)
        assert_close(actual, step(twin, x), atol=1e-4, rtol=1e-4)
    assert len(reports) == 1 and [fused for _, fused in calls[:3]] == ["relu", "", "residual+relu"]


def test_a_pool_joins_at_any_size():
    model = Net(lambda m, x: F.max_pool2d(m.a(x).relu(), 2).flatten(1), a=conv(4, 4, padding=0))
    assert check(model, torch.randn(3, 4, 8, 10), dynamic=True)[0] == ["relu+pool"]


SAVE_CONVOLUTIONS = functools.partial(
    create_selective_checkpoint_contexts, [aten.convolution.default]
)


@pytest.mark.parametrize(
    ("options", "fused"),
    [
        ({"use_reentrant": True}, ["relu+pool", "", "relu+pool"]),
        ({"use_reentrant": False}, ["relu+pool", "", "relu+pool"]),
        ({"use_reentrant": False, "context_fn": SAVE_CONVOLUTIONS}, ["", ""]),
    ],
    ids=["reentrant", "plain", "selective"],
)
def test_a_checkpoint_computes_again_what_it_was_asked_to(options, fused):
    def forward(m, x):
        return checkpoint(lambda x: m.b(F.max_pool2d(m.a(x).relu(), 2)), x, **options).relu()

    assert check(Net(forward, a=conv(4, 4), b=conv(4, 4)))[0] == fused


@pytest.mark.parametrize("casts", [False, True])
def test_batch_norm_stays_with_torch(casts, place):
    model, x = Small().train(), torch.randn(4, 3, 8, 8)
    twin = copy.deepcopy(model)
    fast, reports = compiled(model.to(place))
    for each, device in ((fast, place), (twin, "cpu")):
        with torch.autocast(device, torch.bfloat16, enabled=casts):
            loss = each(x.to(device)).float().square().mean()
        loss.backward()
    assert reports[0].share == 1 and reports[0].layers == 4
    assert "stem.1" in [each.name for each in reports[0].skipped]
    # bfloat16 has 8 bits, and the two differ in where they round.
    close = {"atol": 2**-6, "rtol": 2**-4} if casts else {"atol": 1e-5, "rtol": 1e-4}
    assert_close(model.state_dict(), twin.state_dict(), check_device=False, **close)
    gradients = ([p.grad for p in each.parameters()] for each in (model, twin))
    assert_close(*gradients, check_device=False, **close)


def test_a_simulation_is_told_what_torch_did():
    fast, _ = compiled(vgg()[5:])
    with ascend_ops.simulate(profile=True) as run:
        fast(torch.randn(2, 36)).sum().backward()
    assert len(run.plans) == 2 + 3 + 2
    assert "threshold_backward" in run.profile.html()


def test_a_parameter_that_is_only_written_gets_no_gradient():
    def forward(m, x):
        m.teacher.bias.data.mul_(0.5)
        with torch.no_grad():
            m.teacher.weight.lerp_(m.student.weight, 0.25)
            m.student.bias.mul_(2)
            target = m.teacher(x)
        return m.student(x) - target

    model = Net(forward, student=conv(4, 4), teacher=conv(4, 4))
    check(model)
    assert model.teacher.weight.grad is None and model.teacher.bias.grad is None


def test_forward_may_give_a_parameter_new_data():
    def forward(m, x):
        m.layer.weight.data = m.layer.weight.data.renorm(2, 0, 0.3)
        m.layer.bias.data.clamp_(min=0)
        return m.layer(x)

    model = Net(forward, layer=conv(4, 4))
    _, (report,) = check(model)
    assert model.layer.weight.flatten(1).norm(dim=1).tolist() == pytest.approx([0.3] * 4)
    assert model.layer.bias.min() == 0
    left = {reason.partition(":")[0] for _, reason in report.skipped}
    assert "renorm" in left and not left & {"copy_", "set_"}


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_may_hold_layers_that_write_their_buffers(reentrant):
    block = nn.Sequential(nn.utils.parametrizations.spectral_norm(conv(4, 4)), nn.BatchNorm2d(4))
    model = Net(lambda m, x: checkpoint(m.block, x, use_reentrant=reentrant).relu(), block=block)
    plain, x = nn.Sequential(copy.deepcopy(block), nn.ReLU()), torch.randn(2, 4, 6, 6)
    assert_close(step(compiled(model)[0], x), step(plain, x), atol=1e-4, rtol=1e-4)


def test_one_buffer_may_take_the_data_that_another_gives_up():
    def forward(m, x):
        y = m.layer(x)
        m.older.data = m.last.data
        m.last.data = y * 2
        return y

    model, x = Net(forward, layer=conv(4, 4)), torch.randn(2, 4, 6, 6)
    for name in ("last", "older"):
        model.register_buffer(name, torch.ones_like(x))
    with torch.no_grad():
        y = compiled(model)[0](x)
    assert_close((model.last, model.older), (y * 2, torch.ones_like(x)))

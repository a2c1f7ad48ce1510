"""A fused model keeps all that the original had, and works with the rest of PyTorch."""

import collections
import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from expecttest import assert_expected_inline
from test_fuse import (
    Calls,
    Layers,
    block,
    check,
    fused_calls,
    model_with,
    skip_connection,
)
from torch import nn
from torch.testing import assert_close

import ascend_ops
from benchmarks import networks

pytestmark = pytest.mark.filterwarnings("error:ascend_ops.fuse")


def test_a_forgotten_eval_warns():
    with pytest.warns(UserWarning, match=r"(?s)call model\.eval\(\) first.*bn is in training"):
        ascend_ops.fuse(model_with(block).train())


def test_model_keeps_its_class_and_all_that_comes_with_it():
    class Model(Layers):
        scale = 2

        def train(self, mode=True):
            super().train(mode).bn.eval()
            return self

        def get_extra_state(self):
            return self.scale

        def set_extra_state(self, state):
            self.scale = state

        def forward(self, x):
            y = F.max_pool2d(self.bn(self.conv(x)), 2) * self.scale
            return collections.OrderedDict(out=y.to(next(self.parameters()).dtype))

    model, x = Model().eval(), torch.randn(2, 3, 8, 8).double()
    fused = check(model, 1)
    model.scale = 3
    fused.load_state_dict(model.state_dict())
    got = fused.double().train()(x)
    assert type(got) is collections.OrderedDict
    assert_close(got, model.double().train()(x))


def test_graph_module_keeps_its_mode_and_stays_fused_in_copies():
    model = torch.fx.symbolic_trace(model_with(block).train()).eval()
    fused, x = ascend_ops.fuse(model), torch.randn(2, 3, 8, 8)
    for twin in (fused, copy.deepcopy(fused), pickle.loads(pickle.dumps(fused))):
        assert not any(module.training for module in twin.modules())
        assert fused_calls(twin, x) == len(twin.fusion_report.fused) == 1
        assert_close(twin(x), model(x))


def test_taps_inside_a_block_get_the_originals_values():
    def taps_of(m, x):
        seen = [m.conv(x), m.bn(m.conv(x)), m.chain[:2](x)]
        for layer in (m.conv, m.bn, m.leaky):
            with layer.register_forward_hook(lambda module, args, y: seen.append(y)):
                m(x)
        return seen

    model, x = model_with(lambda m, x: m.chain(block(m, x))), torch.randn(2, 3, 12, 12)
    fused = check(model, 2)
    assert_close(taps_of(fused, x), taps_of(model, x))
    assert fused_calls(fused, x) == 2


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_exception_leaves_nothing_behind(error):
    def forward(m, x):
        y = F.conv2d(x, m.conv.weight)
        if m.error:
            raise m.error
        return m.pool(y)

    model, x = model_with(forward, error=None), torch.randn(2, 3, 8, 8)
    fused = check(model, 1)
    fused.error = error
    with pytest.raises(error):
        fused(x)
    fused.error = None
    assert_close(fused(x), model(x))
    assert not torch.overrides.has_torch_function([x])


def test_threads_do_not_see_each_others_calls():
    fused = ascend_ops.fuse(model_with(lambda m, x: m.pool(m.conv(x))))
    kinds = []
    with ThreadPoolExecutor(1) as pool:
        fused.register_forward_pre_hook(
            lambda m, args: kinds.append(type(pool.submit(m.conv, *args).result()))
        )
        assert fused_calls(fused, torch.randn(1, 3, 4, 4)) == 1
    assert kinds == [torch.Tensor]


@pytest.mark.parametrize("slope", [0.3, -0.3])
@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize(("size", "gamma", "variance"), [(1e4, 1e-3, 1e4), (1e-3, 1e3, 1e-6)])
def test_half_keeps_a_scale_that_its_weights_cannot(size, gamma, variance, autocast, slope):
    model = model_with(block, conv=nn.Conv2d(3, 3, 3, bias=False), leaky=nn.LeakyReLU(slope))
    model.conv.weight.data *= 1e-2 if size > 1 else 10
    model.bn.weight.data *= gamma
    model.bn.running_mean *= size / 1e3
    model.bn.running_var.fill_(variance)
    x = (torch.randn(2, 3, 8, 8) * size).half()
    want = copy.deepcopy(model).half().double()(x.double())
    with torch.autocast("cpu", torch.half, enabled=autocast):
        got = ascend_ops.fuse(model if autocast else model.half())(x)
    assert got.dtype == torch.half
    assert_close(got.double(), want, rtol=0, atol=2e-3 * want.abs().max().item())


def test_options_reach_the_operator():
    model = model_with(lambda m, x: m.pool(F.conv2d(block(m, x), m.conv.weight)))
    fused = ascend_ops.fuse(ascend_ops.fuse(model), fast_math=True, algorithm="direct")
    with Calls() as seen:
        fused(torch.randn(1, 3, 12, 12))
    assert [args[-2:] for args in seen] == [(True, "direct")] * 2
    with pytest.raises(ValueError, match="algorithm must be 'auto' or 'direct', got 'fft'"):
        ascend_ops.fuse(model, algorithm="fft")


def test_a_convolutions_own_attributes_are_kept():
    model = model_with(lambda m, x: m.conv.activation(m.pool(m.conv(x))))
    model.conv.activation = torch.tanh
    again = ascend_ops.fuse(check(model, 1), fast_math=True)
    assert (again.conv.activation, again.conv.fast_math) == (torch.tanh, True)


def test_closures_over_the_model_use_the_copy():
    model = model_with(lambda m, x: (m.chain(m.scale(x)), m.seen["out"]), seen={})
    model.scale = lambda x, power=2: x * model.bn.weight.detach().sum() ** power
    model.chain.register_forward_hook(lambda module, args, y: model.seen.update(out=y))
    fused, x = check(model, 1), torch.randn(2, 3, 8, 8)
    want = model(x)
    model.bn.weight.data.zero_()
    assert_close(fused(x), want)


def test_tied_weights_stay_tied():
    model = model_with(lambda m, x: m.other(m.pool(m.conv(x))), other=nn.Conv2d(3, 3, 3))
    model.other.weight = model.conv.weight
    fused = check(model, 1)
    assert fused.other.weight is fused.conv.weight


def stem():
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2)
    layers[1].running_mean.normal_()
    return nn.Sequential(nn.Sequential(*layers), nn.Conv2d(4, 4, 1), nn.MaxPool2d(2), nn.ReLU())


SMALL = {"lenet": (networks.LeNet, 1), "stem": (stem, 3)}


@pytest.mark.parametrize("name", SMALL)
def test_fused_model_loads_checkpoints_copies_pickles_and_compiles(name):
    build, channels = SMALL[name]
    fused, other = ascend_ops.fuse(build().eval()), build().eval()
    x = torch.randn(2, channels, 32, 32)
    fused.load_state_dict(other.state_dict())
    for twin in (copy.deepcopy(fused), pickle.loads(pickle.dumps(fused)), ascend_ops.fuse(fused)):
        assert twin.fusion_report == fused.fusion_report
        assert fused_calls(twin, x) == 2
        assert_close(twin(x), other(x))

    def backend(graph, inputs):
        programs.append(graph.code)
        return graph

    programs = []
    assert_close(torch.compile(fused, fullgraph=True, backend=backend)(x), other(x))
    for strict in (False, torch.__version__ >= "2.13"):  # fuse's docstring states the limit
        exported = torch.export.export(fused, (x,), strict=strict).module()
        assert_close(exported(x), other(x))
        programs.append(exported.code)
    assert [each.count("ops.ascend_ops.fused_conv2d_maxpool") for each in programs] == [2] * 3
    traced = torch.jit.trace(fused, x)
    assert str(traced.inlined_graph).count("ascend_ops::fused_conv2d_maxpool") == 2
    assert_close(traced(x), other(x))
    assert_close(torch.fx.symbolic_trace(fused)(x), other(x))


def test_compiled_forward_with_a_graph_break_inside_a_block():
    def forward(m, x):
        y = m.conv(x)
        m.step()
        return m.pool(m.bn(y))

    model = model_with(forward, step=torch.compiler.disable(lambda: None))
    x = torch.randn(2, 3, 8, 8)
    assert_close(torch.compile(check(model, 1), backend="eager")(x), model(x))


def test_compiled_submodules_keep_their_results():
    model = nn.Sequential(torch.jit.script(stem().eval()), nn.Conv2d(4, 4, 1), nn.MaxPool2d(1))
    check(model, 1, "left 0: it cannot be traced (it is compiled")


def test_report():
    model = model_with(lambda m, x: (F.relu(m.chain(x)), *skip_connection(m, x)))
    report = ascend_ops.fuse(model).fusion_report
    assert (type(report), type(report.skipped[0])) == (ascend_ops.FusionReport, ascend_ops.Skipped)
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

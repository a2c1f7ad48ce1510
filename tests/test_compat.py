"""Each private name of torch's still does what ascend_ops/_compat.py needs of it.

A failure here after a change of torch is mended in that module alone.
"""

import ast
import contextlib
import io
import pickle
from pathlib import Path

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

from ascend_ops import _compat

PACKAGE = Path(_compat.__file__).parent


def test_no_other_module_uses_a_name_that_only_torch_defines():
    """A private attribute or import must be one that the package, or a namedtuple, defines."""
    ours = {"_asdict", "_field_defaults", "_fields", "_make", "_replace", "_exit", "_getframe"}
    used = []
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Attribute(attr=name, ctx=ast.Store(), value=ast.Name("self" | "cls")):
                    ours.add(name)
                case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                    ours.add(name)
                case ast.Name(id=name, ctx=ast.Store()):
                    ours.add(name)
                case ast.Attribute(attr=name) | ast.alias(name=name):
                    used += [(path.name, part) for part in name.split(".")]
                case ast.ImportFrom(module=str(name), level=0):
                    used += [(path.name, part) for part in name.split(".")]
    ours |= {path.stem for path in PACKAGE.rglob("*")}
    private = {(file, name) for file, name in used if name[0] == "_" and name[-2:] != "__"}
    assert {file for file, name in private if name not in ours} == {"_compat.py"}


def inside(context):
    def run(function, x):
        with context():
            function(x)

    return run


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(
            inside(lambda: FlopCounterMode(display=False)), id="_len_torch_dispatch_stack"
        ),
        pytest.param(
            lambda f, x: make_fx(f, pre_dispatch=True)(x), id="_is_in_torch_dispatch_mode"
        ),
        pytest.param(lambda f, x: torch.vmap(f)(x), id="_are_functorch_transforms_active"),
        pytest.param(lambda f, x: torch.jit.trace(f, x, check_trace=False), id="_is_tracing"),
        pytest.param(inside(torch.autograd.profiler.profile), id="_profiler_enabled"),
        pytest.param(inside(forward_ad.dual_level), id="_current_level"),
    ],
)
def test_an_interceptor_is_noticed(run):
    seen = []
    run(lambda x: seen.append(_compat.nothing_intercepts()) or 2 * x, torch.ones(2))
    assert seen == [False]
    assert _compat.nothing_intercepts()


@pytest.mark.parametrize(
    ("run", "is_recorded"),
    [
        pytest.param(inside(contextlib.nullcontext), False, id="plain"),
        pytest.param(inside(lambda: FlopCounterMode(display=False)), False, id="observer"),
        pytest.param(inside(torch.autograd.profiler.profile), False, id="profiler"),
        pytest.param(lambda f, x: make_fx(f)(x), True, id="_detect_infra_mode"),
        pytest.param(lambda f, x: make_fx(f, pre_dispatch=True)(x), True, id="pre-dispatch"),
        pytest.param(inside(lambda: FakeTensorMode(allow_non_fake_inputs=True)), True, id="fake"),
        pytest.param(lambda f, x: torch.vmap(f)(x), True, id="transform"),
    ],
)
def test_a_tracer_is_told_from_an_observer(run, is_recorded):
    seen = []
    run(lambda x: seen.append(_compat.calls_are_recorded()) or 2 * x, torch.ones(2))
    assert seen == [is_recorded]


@contextlib.contextmanager
def doubling():
    """An operator that doubles, and the library that defines it."""
    with torch.library._scoped_library("compat_test", "DEF") as library:
        library.define("double(Tensor x) -> Tensor")
        library.impl("double", lambda x: 2 * x, "CompositeExplicitAutograd")
        yield torch.ops.compat_test.double.default, library


class Triples(_compat.AutogradFormula):
    """Not the true derivative, to tell it from one that autograd found by itself."""

    @staticmethod
    def forward(x, rest):
        return rest()

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

    @staticmethod
    def backward(ctx, grad):
        return 3 * grad, None

    @staticmethod
    def jvp(ctx, tangent, _):
        return 3 * tangent


def test_a_formula_at_the_autograd_key_serves_every_transform():
    """_SingleLevelFunction, _AutoDispatchBelowAutograd, _after_autograd_keyset and the modes."""

    def autograd(keys, x):
        with _compat.applying_formula() as with_modes:
            return Triples.apply(x, lambda: with_modes(lambda: _compat.below_autograd(op, keys, x)))

    x = torch.tensor(1.0)
    with doubling() as (op, library):
        library.impl("double", autograd, "Autograd", with_keyset=True)
        assert torch.func.grad_and_value(op)(x) == (3, 2)
        assert torch.func.jvp(op, (x,), (x,)) == (2, 3)
        assert torch.func.jvp(lambda y: torch.func.grad_and_value(op)(y)[1], (x,), (x,)) == (2, 3)


def test_forward_mode_can_be_turned_back_on():
    x = torch.ones(())
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x)
        assert _compat.in_forward_mode()
        with forward_ad._set_fwd_grad_enabled(False), _compat.forward_mode_enabled():
            assert forward_ad.unpack_dual(2 * dual).tangent == 2
    assert not _compat.in_forward_mode()


def test_the_python_dispatcher_forgets_its_choice():
    with doubling() as (op, _), torch._dispatch.python.enable_python_dispatcher():
        op(torch.ones(()))
        assert op._dispatch_cache
        _compat.forget_kernels(op)
        assert not op._dispatch_cache


def test_an_operator_gives_its_arguments_and_its_path():
    op = torch.ops.aten.leaky_relu.default
    assert _compat.argument_defaults(op) == {"self": None, "negative_slope": 0.01}
    paths = map(_compat.operator_path, (op, torch.ops.higher_order.cond, len))
    assert list(paths) == ["aten.leaky_relu.default", "higher_order.cond", None]


def test_a_symbolic_size_is_read_without_a_guard_and_a_stored_guard_is_recalled():
    class Even(torch.nn.Module):
        def forward(self, x):
            return x if x.shape[0] % 2 == 0 else -x

    dynamic, stored = ({0: torch.export.Dim.AUTO},), io.BytesIO()
    torch.export.save(torch.export.export(Even(), (torch.ones(6),), dynamic_shapes=dynamic), stored)
    stored.seek(0)
    exported = torch.export.load(stored)
    x = exported.graph.find_nodes(op="placeholder")[0].meta["val"]
    symbol = _compat.size_expression(x.shape[0])
    assert symbol.is_symbol and _compat.traced_size(x.shape[0]) == 6
    _compat.recall_guards(exported, [x])
    guards = _compat.size_guards(x.shape[0])
    assert [all(guard.subs(symbol, n) for guard in guards) for n in (4, 5)] == [True, False]


@pytest.mark.filterwarnings("error")
def test_a_structure_is_pickled():
    spec = torch.utils._pytree.tree_structure(({"a": 0}, [0, 0]))
    assert pickle.loads(pickle.dumps(_compat.Structure(spec))).spec == spec


def test_aot_autograd_hands_over_aten_graphs_for_inference_and_for_training():
    def compiler(kind):
        def compile_graph(module):
            with _compat.real_tensors():
                seen.append((kind, torch.ones(()).item(), "aten.sin" in module.code))
            return lambda inputs: module(*inputs)

        return compile_graph

    def backend(module, inputs):
        steps = compiler("infer"), _compat.partition, compiler("train"), compiler("back")
        return _compat.through_aot_autograd(module, inputs, *steps)

    seen, sine = [], torch.compile(lambda x: x.sin(), backend=backend)
    x = torch.zeros((), requires_grad=True)
    assert sine(x.detach()) == 0 and torch.autograd.grad(sine(x), x) == (1,)
    assert seen == [("infer", 1, True), ("train", 1, True), ("back", 1, False)]


def test_a_joint_graph_shows_its_checkpoints_and_takes_new_values():
    def partition(joint, *args, **kwargs):
        (sine,), (cosine, *_) = (
            joint.graph.find_nodes(op="call_function", target=each.default)
            for each in (torch.ops.aten.sin, torch.ops.aten.cos)
        )
        assert _compat.checkpoint_tag(sine) != _compat.checkpoint_tag(cosine) == (None, None)
        _compat.set_traced_value(sine, sine.meta["val"].new_empty(()))
        return _compat.partition(joint, *args, **kwargs)

    def compiler(module):
        sines.append(module.code.count("aten.sin."))
        return lambda inputs: module(*inputs)

    def backend(module, inputs):
        return _compat.through_aot_autograd(module, inputs, None, partition, compiler, compiler)

    def function(x):
        return checkpoint(lambda x: x.sin().square(), x, use_reentrant=False)

    sines, x = [], torch.zeros((), requires_grad=True)
    torch.compile(function, backend=backend)(x).backward()
    assert sines == [1, 1]


def test_the_tracer_key_has_a_kernel_that_can_be_called():
    with doubling() as (op, _):
        assert callable(torch.library.get_kernel(op, _compat.TRACER_KEY).call_boxed)

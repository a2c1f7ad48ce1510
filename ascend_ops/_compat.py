"""Every private name of torch's that the package uses. tests/test_compat.py tries each."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from unittest import mock

import torch
from torch import _C, Tensor, nn
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction
from torch.utils import _python_dispatch, _pytree


class AutogradFormula(_SingleLevelFunction):
    """At the Autograd key, this behaves like a built-in formula under every transform.

    torch.library.register_autograd makes torch.func.grad raise and jvp return zeros.
    """

    _compiled_autograd_key = staticmethod(torch.autograd.Function._compiled_autograd_key)


TRACER_KEY = _C._dispatch_key_parse("Tracer")  # torch.jit.trace's, which the enum lacks

_guards: Any = _C._dynamo.guards

# Takes sizes, strides and a dtype, in a third of the time of torch.empty_like.
empty_strided_cpu = _guards._empty_strided_cpu


def nothing_intercepts() -> bool:
    """Whether no compiler, tracer, transform, dispatch mode or profiler must see the next call."""
    return not (
        torch.compiler.is_compiling()
        or _C._len_torch_dispatch_stack()
        or _python_dispatch._is_in_torch_dispatch_mode  # a pre-dispatch mode is not on that stack
        or _C._are_functorch_transforms_active()
        or _C._is_tracing()
        or _C._autograd._profiler_enabled()
        or forward_ad._current_level >= 0
    )


def calls_are_recorded() -> bool:
    """Whether a tracer or a transform, and not a mere observer, must see the next call."""
    return not nothing_intercepts() and (
        torch.compiler.is_exporting()
        or _C._is_tracing()
        or in_transform()
        or _python_dispatch._detect_infra_mode(_C._TorchDispatchModeKey.PROXY) is not None
        or _C._get_dispatch_mode(_C._TorchDispatchModeKey.FAKE) is not None
    )


def guard_like(tensors: list[Tensor]) -> Callable[..., bool]:
    """A quick test that as many distinct tensors have the same types, dtypes, sizes, strides and
    `requires_grad`, and would meet the same dispatch keys as these do now.

    Those keys show autocast, the tracer and transforms. Under make_fx it may overlook a mode's.
    """
    sizes, strides = [list(x.shape) for x in tensors], [list(x.stride()) for x in tensors]
    return _guards.TensorGuards(
        *tensors, dynamic_dims_sizes=sizes, dynamic_dims_strides=strides
    ).check


# Those of `nothing_intercepts` that a guard may not see: functions, and what they give when off.
UNGUARDED_INTERCEPTORS: list[tuple[Callable[[], Any], Any]] = [
    (_C._len_torch_dispatch_stack, 0),
    (_C._autograd._profiler_enabled, False),
    (functools.partial(getattr, forward_ad, "_current_level"), -1),
]


def in_transform() -> bool:
    """Such as vmap or torch.func.grad."""
    return _C._are_functorch_transforms_active()


def in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def forward_mode_enabled() -> contextlib.AbstractContextManager[Any]:
    return forward_ad._set_fwd_grad_enabled(True)


def wanted_gradients(ctx: Any) -> list[bool]:
    """`ctx.needs_input_grad`, less those that this backward pass was not asked for."""
    if torch.compiler.is_compiling():
        return list(ctx.needs_input_grad)
    edges = (node for node, _ in ctx.next_functions if node is not None)
    return [needed and _will_run(next(edges)) for needed in ctx.needs_input_grad]


def _will_run(node: Any) -> bool:
    try:
        return _C._will_engine_execute_node(node)
    except RuntimeError:  # torch.autograd.grad asked for this leaf, or no pass is running
        return True


def below_autograd(op: Any, keys: Any, *args: Any) -> Any:
    """Continues a call that has reached its Autograd kernel with these dispatch keys."""
    with _C._AutoDispatchBelowAutograd():
        return op.redispatch(keys & _C._after_autograd_keyset, *args)


@contextlib.contextmanager
def applying_formula() -> Iterator[Callable[[Callable[[], Any]], Any]]:
    """Allows `AutogradFormula.apply`, and yields a way to run a function in today's grad modes.

    apply() turns both modes off, but outer torch.func transforms still need them.
    """
    backward, forward = torch.is_grad_enabled(), _C._is_fwd_grad_enabled()

    def with_modes(function: Callable[[], Any]) -> Any:
        with torch.set_grad_enabled(backward), forward_ad._set_fwd_grad_enabled(forward):
            return function()

    with enable_single_level_autograd_function():
        yield with_modes


def around_custom_functions(call: Callable[..., Any]) -> contextlib.AbstractContextManager[Any]:
    """Each `torch.autograd.Function` goes to `call(its class, its real apply, *its arguments)`."""

    def apply(cls: Any, *args: Any, **kwargs: Any) -> Any:
        real = functools.partial(super(_SingleLevelFunction, cls).apply, **kwargs)
        return real(*args) if issubclass(cls, AutogradFormula) else call(cls, real, *args)

    return mock.patch.object(_SingleLevelFunction, "apply", classmethod(apply))


def forget_kernels(op: Any) -> None:
    """The Python dispatcher keeps its choice of kernel, even after a library adds a better one."""
    op._dispatch_cache.clear()


tree_map, tree_leaves = _pytree.tree_map, _pytree.tree_leaves
any_autocast = _C._is_any_autocast_enabled
FORWARD_METHODS = ("__call__", "forward", "_conv_forward")  # through which a layer's call passes

# torch's own keys for hooks are serial numbers, so after unpickling a new hook can replace an old.
_HOOK_KEY = -1


def conditions(tensors: Iterable[Tensor]) -> list[Any]:
    """Changes when the grad or autocast mode does, or one of the tensors is written."""
    found: list[Any] = [torch.is_grad_enabled(), any_autocast()]
    for x in tensors:
        found.append(x.is_inference() or x._version)
    return found


def surround(module: Any, before: Callable[..., Any], after: Callable[..., Any]) -> None:
    """Adds the innermost pair of forward hooks. `after` runs even if forward raises."""
    module._forward_pre_hooks[_HOOK_KEY], module._forward_hooks[_HOOK_KEY] = before, after
    module._forward_hooks.move_to_end(_HOOK_KEY, last=False)
    module._forward_hooks_always_called[_HOOK_KEY] = True


def unsurround(module: nn.Module) -> None:
    module._forward_pre_hooks.pop(_HOOK_KEY, None)
    module._forward_hooks.pop(_HOOK_KEY, None)


def is_diverted(module: nn.Module) -> bool:
    return module._compiled_call_impl is not None


def divert(module: Any, call: Callable[..., Any]) -> None:
    """Gives the module's calls to `call`, as `Module.compile` does."""
    module._compiled_call_impl = call


def diverted_module() -> nn.Module:
    """For that `call`, which torch does not tell whose it is."""
    return sys._getframe(2).f_locals["self"]


def call_as_usual(module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
    return module._call_impl(*args, **kwargs)


def children_of(module: nn.Module) -> dict[str, Any]:
    """Unlike `named_children`, it has a module under each of its names."""
    return module._modules


def have_hooks(modules: Iterable[nn.Module]) -> bool:
    """Whether any hook but those of `surround` would see the modules' values or gradients."""
    for module in modules:
        before, after = module._forward_pre_hooks, module._forward_hooks
        if (before or after) and len(before) + len(after) > 2 * (_HOOK_KEY in after):
            return True
        if module._backward_hooks or module._backward_pre_hooks:
            return True
    everywhere = nn.modules.module
    forward = everywhere._global_forward_hooks or everywhere._global_forward_pre_hooks
    return bool(
        forward or everywhere._global_backward_hooks or everywhere._global_backward_pre_hooks
    )


def argument_defaults(op: Any) -> dict[str, Any]:
    """Every argument of one of torch.ops, in order. None stands for no default too."""
    return {argument.name: argument.default_value for argument in op._schema.arguments}


def operator_path(value: Any) -> str | None:
    """Where in torch.ops it is, if it is there."""
    if isinstance(value, torch._ops.HigherOrderOperator):
        return f"higher_order.{value.__name__}"
    return str(value) if isinstance(value, torch._ops.OpOverload) else None


def size_expression(size: Any) -> Any:
    import sympy

    return size.node.expr if isinstance(size, torch.SymInt) else sympy.Integer(size)


def traced_size(size: Any) -> Any:
    """Its value in the example, without adding a guard. One that depends on data is taken as 2."""
    if not isinstance(size, torch.SymInt):
        return size
    if size.node.hint is not None:
        return int(size.node.hint)
    return max(int(size.node.expr.xreplace(dict.fromkeys(size.node.expr.free_symbols, 2))), 1)


def size_guards(size: torch.SymInt) -> list[Any]:
    """All that the trace which made this size has assumed, as sympy's expressions."""
    return [size.node.shape_env.replace(guard.expr) for guard in size.node.shape_env.guards]


def recall_guards(exported: Any, traced_inputs: list[Any]) -> None:
    """A loaded program has its guards as code alone. Running that on symbols records them again."""
    if exported._guards_code and (check := getattr(exported.module(), "_guards_fn", None)):
        check(*traced_inputs)


def children_of_spec(spec: Any) -> list[Any]:
    return spec.children() if hasattr(spec, "children") else spec.children_specs


class Structure:
    """Holds the spec of a pytree, which some versions cannot pickle without a warning."""

    def __init__(self, spec: Any) -> None:
        self.spec = spec

    def __getstate__(self) -> Any:
        return self.spec.type, self.spec.context, [*map(Structure, children_of_spec(self.spec))]

    def __setstate__(self, state: Any) -> None:
        kind, context, children = state
        specs = [child.spec for child in children]
        self.spec = _pytree.TreeSpec(kind, context, specs) if kind else _pytree.tree_structure(0)


def real_tensors() -> contextlib.AbstractContextManager[Any]:
    """A back end is called with torch's fake tensors switched on."""
    return _python_dispatch._disable_current_modes()


def through_aot_autograd(module: Any, inputs: Any, *steps: Callable[..., Any]) -> Any:
    """Makes ATen graphs of a module's graph, which are functional up to their writes to inputs.

    The steps compile one for inference, `partition` one for training, and compile its forward and
    its backward half. A compiled function takes one list, which it may empty.
    """
    from torch._dynamo.backends.common import aot_autograd

    def boxed(compile_graph: Callable[..., Any]) -> Callable[..., Any]:
        def compiler(graph_module: Any, _: Any) -> Any:
            function = compile_graph(graph_module)
            function._boxed_call = True
            return function

        return compiler

    def partition_fn(joint: Any, *args: Any, **kwargs: Any) -> Any:
        _drop_gradients_of_writes(joint.graph, inputs)
        return partition_joint(joint, *args, **kwargs)

    inference, partition_joint, forward, backward = steps
    return aot_autograd(
        inference_compiler=boxed(inference),
        partition_fn=partition_fn,
        fw_compiler=boxed(forward),
        bw_compiler=boxed(backward),
        keep_inference_input_mutations=True,  # or `p.data = ...` is refused
    )(module, inputs)


def _drop_gradients_of_writes(joint: Any, inputs: Any) -> None:
    """A leaf that is written through `.data` becomes a result, whose gradient of zeros it gets.

    If it has no other, eager torch leaves it None, and an optimizer then leaves it alone.
    """
    for tangent in joint.find_nodes(op="placeholder"):
        result = getattr(tangent.meta.get("desc"), "output", None)
        index = getattr(getattr(result, "mutated_input", None), "idx", None)
        if index is not None and inputs[index].is_leaf:
            joint.output_node().replace_input_with(tangent, None)


def partition(joint: Any, *args: Any, **kwargs: Any) -> Any:
    """Forward and backward apart. Only what a checkpoint asks for is computed again."""
    from torch._functorch.partitioners import default_partition

    return default_partition(joint, *args, **kwargs)


def checkpoint_tag(node: Any) -> Any:
    """Equal for nodes of a joint graph that checkpoints treat alike."""
    return node.meta.get("recompute"), node.meta.get("ac_graph_id")


def set_traced_value(node: Any, value: Any) -> None:
    """A fake tensor or a tuple of them, which `partition` tells apart by `tensor_meta`."""
    from torch.fx.passes.shape_prop import _extract_tensor_metadata

    node.meta["val"] = value
    node.meta.pop("tensor_meta", None)
    if isinstance(value, Tensor):
        node.meta["tensor_meta"] = _extract_tensor_metadata(value, include_contiguity=False)


def register_sharding(op: Any, placements: Callable[..., Any]) -> None:
    """As DTensor's own, which would take calls for alike that differ in a list or a bool.

    An argument named "size" is the result's shape, and each rank gets that of its part.
    """
    from torch.distributed.tensor import DTensor, experimental
    from torch.distributed.tensor._op_schema import RuntimeSchemaInfo

    experimental.register_sharding(op)(placements)
    rules, names = DTensor._op_dispatcher.sharding_propagator, list(argument_defaults(op))
    rules.op_to_schema_info[op] = RuntimeSchemaInfo(static_argnum=1)
    if "size" in names:
        rules.op_to_shape_and_stride_idx[op] = names.index("size")

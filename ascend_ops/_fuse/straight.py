"""Runs a forward that is plainly a list of calls as generated code, which needs no placeholders.

It does so from the second call on, and makes the code again when a layer changes. A branch, a
store, `+=`, or a read of any attribute rules it out.
"""

import dis
import functools
import operator
import re
import weakref
from collections import Counter
from types import FunctionType, SimpleNamespace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, fx, nn

from .. import _compat
from . import layers
from .blocks import Block, Caller, find_blocks
from .deferred import RELU, Plan, compute

# No branch, test, list, closure or store, except to a local.
_is_plain = re.compile(
    r"RESUME|NOP|PRECALL|PUSH_NULL|KW_NAMES|POP_TOP|RETURN_VALUE|BUILD_(TUPLE|SLICE)|BINARY_.*"
    r"|CALL(_KW|_METHOD|_FUNCTION|_FUNCTION_KW)?|STORE_FAST.*"
    r"|LOAD_(FAST.*|CONST|SMALL_INT|GLOBAL|ATTR|METHOD)"
).fullmatch


class Shortcut:
    """Takes the calls of a block's owner, and passes on those that it cannot do more quickly."""

    def __init__(self, owner: nn.Module, plans: dict[Any, Plan], outer_calls: Any) -> None:
        self._owner, self._plans, self._outer_calls = weakref.ref(owner), plans, outer_calls
        self._layers: list[nn.Module] = []
        self._made_from: list[Any] = []
        self._generated: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        owner: Any = self._owner()
        if not torch.compiler.is_dynamo_compiling() and _compat.diverted_module() is not owner:
            return _compat.call_as_usual(_compat.diverted_module(), *args, **kwargs)  # a replica
        is_simple = len(args) == 1 and not kwargs and type(args[0]) is Tensor
        if is_simple and _compat.nothing_intercepts() and not self._outer_calls():
            state = self._state(owner)
            if len(state) != len(self._made_from) or any(
                map(operator.is_not, state, self._made_from)
            ):
                self._layers = [each for each in owner.children() if layers.role_of(each)]
                self._generated, self._made_from = _generate(owner, self._plans), self._state(owner)
            if self._generated and not _compat.have_hooks((owner, *self._layers)):
                return self._generated(*args)
        return _compat.call_as_usual(owner, *args, **kwargs)

    def __reduce__(self) -> Any:
        return type(None), ()  # A copy of the owner gets its own when it is first called.

    def _state(self, owner: Any) -> list[Any]:
        state = [
            type(owner).forward,
            "forward" in vars(owner),
            *_compat.children_of(owner).values(),
        ]
        for layer in self._layers:
            state += (
                type(layer),
                isinstance(layer, layers.BATCH_NORMS) and layer.running_mean is None,
            )
            state += vars(layer).values()
        return state


def _generate(owner: nn.Module, plans: dict[Any, Plan]) -> Any:
    """None unless the forward is plain, and holds all the planned blocks by itself."""
    try:
        graph = _recorded(owner)
        blocks = [b for b in find_blocks(graph, owner) if not (b.fault or b.interleaved)]
    except Exception:  # it reached for more than it was given
        return None
    if Counter(b.steps[0].module for b in blocks) != Counter(site for site, _ in plans):
        return None
    for block in blocks:
        first, last = block.steps[0].node, block.steps[-1].node
        last.op, last.target = "call_function", _function(block, next(iter(plans.values())).options)
        last.args, last.kwargs = (*first.args, *first.kwargs.values()), {}
        for step in reversed(block.steps[:-1]):
            graph.erase_node(step.node)
    children = {}  # under names that are valid in code, and that a GraphModule does not use
    for place, node in enumerate(n for n in graph.nodes if n.op == "call_module"):
        child, node.target = owner.get_submodule(node.target), f"child_{place}"
        children[node.target] = child
    return fx.GraphModule(children, graph).forward


def _recorded(owner: Any) -> fx.Graph:
    """Runs the forward's code where it can only call submodules, torch's functions and methods.

    Every such call is recorded and none is made, so no value can be frozen into the graph.
    """
    tracer = fx.proxy.GraphAppendingTracer(graph := fx.Graph())

    def recorder(kind: str, target: Any) -> Any:
        return lambda *args, **kwargs: tracer.create_proxy(kind, target, args, kwargs)

    if "forward" in vars(owner):
        raise TypeError("the forward was replaced")
    children, forward = _compat.children_of(owner), type(owner).forward
    calls = {n: recorder("call_module", n) for n in children if getattr(owner, n) is children[n]}
    if forward == nn.Sequential.forward and type(owner).__iter__ is nn.Sequential.__iter__:
        run = functools.partial(forward, [calls[name] for name in children])
    else:
        code = forward.__code__
        names: dict[str, Any] = {"__builtins__": {}}
        if not all(
            _is_plain(i.opname) and i.argrepr[-1:] != "=" for i in dis.get_instructions(code)
        ):
            raise TypeError("the code is not plain")
        for name in code.co_names:
            if (module := forward.__globals__.get(name)) is torch or module is F:
                found = {n: vars(module).get(n) for n in code.co_names}
                names[name] = SimpleNamespace(
                    **{n: recorder("call_function", f) for n, f in found.items() if callable(f)}
                )
        run = functools.partial(FunctionType(code, names), SimpleNamespace(**calls))
    graph.output(tracer.create_arg(run(fx.Proxy(graph.placeholder("x"), tracer))))
    caller = Caller("", None)
    for node in graph.nodes:
        if node.target is getattr:  # fx would read it when it is first used, which may be too late
            raise TypeError("the code reads an attribute")
        if node.target is operator.pow and not isinstance(node.args[0], fx.Node):
            raise TypeError("fx would write (-2) ** x without its parentheses")
        node.meta.update(callers=[caller], train=owner.training, modes=None)
    return graph


def _function(block: Block, extra: dict[str, Any]) -> Any:
    conv, norm, given = block.steps[0].module, block.step("norm"), block.options
    sizes = [given[name] for name in ("stride", "padding", "dilation", "groups")]
    pool = [given[name] for name in ("pool", "pool_stride", "pool_padding", "ceil_mode")]
    slope = given.get("negative_slope", RELU) if "activation" in given else None

    def fused_block(x: Tensor) -> Tensor:
        if norm and x.dim() != 4:
            norm.module(conv(x))  # which words the error
        statistics = norm and [getattr(norm.module, name) for name in layers.STATISTICS]
        return compute((x, conv.weight, conv.bias, *sizes), statistics, slope, pool, extra)

    return fused_block

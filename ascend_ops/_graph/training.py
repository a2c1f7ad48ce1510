"""The passes for training. They take forward and backward as one functional graph of ATen's.

Writes in place, hooks, autocast and checkpoints are spelled out there, so whoever reads a value is
one of its node's users.
"""

import operator
import re
from collections.abc import Sequence
from typing import Any

from torch.fx import Graph, GraphModule, Node

from .. import _compat
from . import layers, nodes, simplify
from .gradients import use_our_operators
from .nodes import aten, become, example, op
from .report import is_ours
from .writes import keep_old_values

# torch's operators that never return memory which something else holds.
_FRESH = re.compile(r"(batch|group)_norm|^add_?$")
_IN_PLACE = {aten.relu.default: aten.relu_.default, aten.add.Tensor: aten.add_.Tensor}


def partition(fast_math: bool, joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
    """Runs the passes, and returns forward and backward. The last arguments are torch's own."""
    keep_old_values(joint.graph)
    with _compat.real_tensors():
        _run_passes(joint.graph, fast_math)
    joint.recompile()
    return _compat.partition(joint, *args, **kwargs)


def halves(module: GraphModule, inputs: Sequence[Any]) -> list[GraphModule]:
    """Forward and backward as the back end would run them, or nothing if there is no backward."""
    found: list[GraphModule] = []

    def keep(*args: Any, **kwargs: Any) -> Any:
        found.extend(partition(False, *args, **kwargs))
        return found

    def skip(_: GraphModule) -> Any:
        return lambda inputs: None

    _compat.through_aot_autograd(module, inputs, skip, keep, skip, skip)
    return found


def _run_passes(graph: Graph, fast_math: bool) -> None:
    nodes.annotate(graph)
    for node in graph.nodes:
        if _is_needless_copy(node):
            nodes.replace(node, node.args[0])
        elif found := _spelled_silu_backward(node):
            become(node, aten.silu_backward.default, *found)
    use_our_operators(graph, fast_math)
    for node in graph.nodes:
        if "batch_norm" in op(node):
            node.meta["reason"] = "in training it stays with torch"
        elif op(node):
            node.meta.setdefault("reason", "in training, no layer of ours takes it in")


def _owner(node: Node) -> Node:
    """Whose memory it is. Each result of a call that is no view has its own."""
    while nodes.is_view(node):
        source = node.all_input_nodes[0]
        if node.target is operator.getitem and not nodes.is_view(source):
            break
        node = source
    return node


def _is_needless_copy(node: Any) -> bool:
    """Autograd detaches the results that it saves, and clones what is then written in place."""
    if op(node) not in ("alias", "detach", "clone") or node.kwargs or nodes.escapes(node):
        return False
    if op(node) != "clone":
        return True
    source, owner = node.args[0], _owner(node.args[0])
    if example(node) is None or example(node).stride() != example(source).stride():
        return False
    reads_memory = any(nodes.is_view(user) or simplify.reads_strides(user) for user in node.users)
    # The caller may write to an input or a result before backward.
    return not (reads_memory or nodes.is_input(owner) or nodes.escapes(owner))


def _spelled_silu_backward(node: Any) -> tuple[Node, Node] | None:
    """Older versions of torch spell it as grad * (s * (z * (1 - s) + 1)), with s = sigmoid(z)."""
    if op(node) != "mul" or op(slope := node.args[1]) != "mul" or op(slope.args[0]) != "sigmoid":
        return None
    gate, product = slope.args[0], simplify.with_number(slope.args[1], "add", 1)
    if op(product) != "mul" or product.args[0] is not gate.args[0]:
        return None
    rest = product.args[1]
    if op(rest) != "sub" or rest.kwargs or rest.args[1] is not gate:
        return None
    is_one = simplify.with_number(rest.args[0], "fill", 1)
    return (node.args[0], gate.args[0]) if is_one and _is_like(node.args[0], gate) else None


def _is_like(node: Node, other: Node) -> bool:
    return (
        example(node) is not None
        and example(node).dtype == example(other).dtype
        and all(node.meta[key] == other.meta[key] for key in ("sizes", "device"))
    )


def spare_copies(graph: Graph, is_backward: bool) -> None:
    """For either half, once they are apart. The graph is then no longer functional."""
    for node in graph.nodes:
        if node.target is layers.laid_out and not _layout_matters(node, is_backward):
            nodes.replace(node, node.args[0])
    for node in graph.nodes:
        is_sum = node.target is aten.add.Tensor and not node.kwargs
        if is_sum and not _may_overwrite(node.args[0], node) and _may_overwrite(node.args[1], node):
            node.args = node.args[::-1]
        if node.target in _IN_PLACE and _may_overwrite(node.args[0], node):
            node.target = _IN_PLACE[node.target]


def _layout_matters(node: Node, is_backward: bool) -> bool:
    """Autograd gives a parameter's gradient the layout of the parameter, as we already have."""
    return not all(
        (is_backward and user.op == "output")
        or (is_backward and op(user) in ("_to_copy", "add") and not _layout_matters(user, True))
        or (is_ours(user) and node is user.args[0] and "backward" in str(user.target))
        for user in node.users
    )


def _may_overwrite(x: Any, user: Node) -> bool:
    if not _is_like(x, user) or len(x.users) > 1 or example(x).stride() != example(user).stride():
        return False
    maker = x.args[0] if x.target is operator.getitem else x
    return maker.target is layers.laid_out or is_ours(maker) or bool(_FRESH.search(op(maker)))

"""Passes that leave ATen's operators in the graph, but fewer of them and in one spelling."""

import itertools
import operator
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from . import layers, nodes
from .nodes import aten, become, constant, example, named_arguments, op

_SMALL_ELEMS = 2**20  # a constant may grow to this, though it is cheaper to store before it does
_BATCH_NORMS = (
    "native_batch_norm",
    "_native_batch_norm_legit",
    "_native_batch_norm_legit_no_training",
)
_SPLITS = ("split", "split_with_sizes", "chunk", "unsafe_split", "unsafe_chunk")
_CPU = torch.device("cpu")


def respell(graph: Graph) -> None:
    for node in graph.nodes:
        if node.target is operator.getitem:
            _take_one_result(node)
        elif str(node.target) in ("aten.view.default", "aten._unsafe_view.default"):
            node.target = aten.reshape.default  # its input may come in another layout now
        elif op(node) == "_assert_tensor_metadata":
            graph.erase_node(node)


def _take_one_result(node: Any) -> None:
    whole, index = node.args
    if op(whole) in _SPLITS and all(example(user) is not None for user in whole.users):
        x, cut, dim = named_arguments(whole).values()
        length = x.meta["sizes"][dim]
        if "chunk" in op(whole):
            cut = -(-length // cut) if isinstance(length, int) else None
        cut = [cut] * (index + 1) if isinstance(cut, int) else cut
        if isinstance(cut, list) and all(isinstance(each, int) for each in cut):
            become(node, aten.slice.Tensor, x, dim, sum(cut[:index]), sum(cut[: index + 1]))
    elif op(whole) and index == 0 and all(user is node or not user.users for user in whole.users):
        given = named_arguments(whole)
        if op(whole) == "max_pool2d_with_indices":
            function, args = aten.max_pool2d.default, list(given.values())
        elif op(whole) in _BATCH_NORMS and not given.get("training"):
            function = aten.batch_norm.default
            args = [*whole.args[:5], False, given["momentum"], given["eps"], False]
        else:
            return
        for user in list(whole.users):
            if user is not node:
                nodes.erase_if_unused(user)
        if nodes.dim_order(node) != layers.CHANNELS_LAST:  # as the kernels do, unlike the trace
            node.meta["example"] = example(node).contiguous()
        node.meta["label"] = whole.meta["label"]
        become(node, function, *args)


def fold_constants(graph: Graph, device: torch.device) -> None:
    """Computes now, on the CPU, whatever depends on frozen tensors alone."""
    for node in graph.nodes:
        inputs = node.all_input_nodes
        if (
            not op(node)
            or example(node) is None
            or node.meta["device"] != device
            or any(constant(each) is None for each in inputs)
            or example(node).numel() > max(_SMALL_ELEMS, sum(example(x).numel() for x in inputs))
            or nodes.has_effect(node)
        ):
            continue
        args, kwargs = map_arg(node.args, constant), dict(map_arg(node.kwargs, constant))
        if "device" in kwargs:
            kwargs["device"] = _CPU
        with graph.inserting_before(node):
            nodes.replace(node, nodes.add_constant(node, node.target(*args, **kwargs)))


def drop_no_ops(graph: Graph) -> None:
    for node in graph.nodes:
        source = node.args[0] if op(node) and node.args else None
        if example(node) is None or not isinstance(source, Node) or example(source) is None:
            continue
        if node.meta["sizes"] == source.meta["sizes"] and _changes_nothing(node, source):
            nodes.replace(node, source)
    if any(map(reads_strides, graph.nodes)):
        return
    for node in graph.nodes:
        if not _is_a_copy(node):
            continue
        source = node.args[0]
        if not nodes.escapes(node):
            nodes.replace(node, source)
        elif len(source.users) == 1 and nodes.base_of(source) is source and op(source):
            source.meta["example"] = example(node)
            nodes.replace(node, source)


def reads_strides(node: Node) -> bool:
    return "as_strided" in str(node.target) or op(node) in ("view", "view_as_complex")


def _changes_nothing(node: Node, source: Node) -> bool:
    """Of a view that keeps the sizes."""
    if op(node) == "as_strided":  # as an adaptive pool restrides its 1x1 result
        is_dense = example(node).is_contiguous() and example(source).is_contiguous()
        return op(source) == "mean" and is_dense and not named_arguments(node)["storage_offset"]
    if op(node) == "slice":  # a symbolic size may be equal only within the traced range
        given = named_arguments(node)
        return isinstance(source.meta["sizes"][given["dim"]], int) or given["end"] in (
            None,
            2**63 - 1,
        )
    return op(node) in ("alias", "detach", "reshape", "expand")


def _is_a_copy(node: Node) -> bool:
    source = node.args[0] if op(node) and node.args else None
    if example(node) is None or not isinstance(source, Node) or example(source) is None:
        return False
    if op(node) == "dropout":
        return not named_arguments(node)["train"]
    if op(node) == "pad":
        return all(each == 0 for each in node.args[1])  # type: ignore[union-attr]
    same = all(node.meta[key] == source.meta[key] for key in ("sizes", "device"))
    copies = ("clone", "_to_copy", "lift_fresh_copy", "adaptive_avg_pool2d", "_adaptive_avg_pool2d")
    return same and op(node) in copies and example(node).dtype == example(source).dtype


def with_number(node: Any, name: str, number: float) -> Any:
    """x, if the node is the operator `name` of x and that number."""
    if op(node) != name or node.kwargs or len(node.args) != 2:
        return None
    x, other = node.args
    return x if isinstance(other, (int, float)) and other == number else None


def _sixth_of(node: Any) -> Any:
    return with_number(node, "div", 6) or with_number(node, "mul", 1 / 6)


def _under_step(node: Any) -> Any:
    """x, if the node is relu6(x + 3)."""
    return with_number(node.args[0], "add", 3) if op(node) == "relu6" else None


def _factors(node: Any) -> list[tuple[Any, Any]]:
    return list(itertools.permutations(node.args)) if op(node) == "mul" else []


def spelled_activation(node: Node) -> tuple[Any, Any] | None:
    if op(node) in ("hardtanh", "clamp", "clamp_min", "clamp_max"):
        given = named_arguments(node)
        x = given["self"]
        low, high = (given.get(name, given.get(f"{name}_val")) for name in ("min", "max"))
        if low is None and op(x) == "relu":
            x, low = x.args[0], 0
        if low == 0 and high in (6, None):
            return aten.relu6.default if high else aten.relu.default, x
    for x, gate in _factors(node):
        if op(gate) in ("sigmoid", "hardsigmoid") and gate.args[0] is x:
            return aten.silu.default if op(gate) == "sigmoid" else aten.hardswish.default, x
    if x := _under_step(_sixth_of(node)):
        return aten.hardsigmoid.default, x
    for x, step in _factors(_sixth_of(node)):
        if _under_step(step) is x:
            return aten.hardswish.default, x
    return None


def name_activations(graph: Graph) -> None:
    for node in graph.nodes:
        if found := spelled_activation(node):
            function, x = found
            if example(x).dtype == example(node).dtype and example(x).is_floating_point():
                become(node, function, x)


def rejoin_slices(graph: Graph) -> None:
    """Where a concatenation takes all the slices of a tensor in order, it takes the tensor."""
    for node in graph.nodes:
        if op(node) != "cat" or example(node) is None:
            continue
        parts, dim = named_arguments(node).values()
        joined: list[Node] = []
        whole, count, end = None, 0, 0  # of the run of slices that `joined` ends with
        for part in parts:
            joined.append(part)
            x, start, stop = _slice_along(part, dim % nodes.rank(node))
            if x is not None and start == 0:
                whole, count, end = x, 1, stop
            elif x is not None and x is whole and start == end:
                count, end = count + 1, stop
            else:
                whole = None
            if whole is not None and end >= whole.meta["sizes"][dim]:
                joined[-count:], whole = [whole], None
        become(node, node.target, joined, dim)


def _slice_along(node: Node, dim: int) -> tuple[Any, Any, Any]:
    if op(node) == "slice":
        x, along, start, stop, step = named_arguments(node).values()
        is_fixed = all(isinstance(each, int) for each in (start, stop, x.meta["sizes"][along]))
        if is_fixed and along % nodes.rank(x) == dim and step == 1 and 0 <= start <= stop:
            return x, start, stop
    return None, 0, 0

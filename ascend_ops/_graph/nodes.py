"""What the passes need to know of a graph's nodes, and how they add new ones.

A node's `meta` holds:
    example   a meta tensor at the traced sizes, or None if the node is no tensor
    sizes     each an int, or the text of its expression where it may change
    device    where the tensor was traced
    constant  its value on the CPU, if that is frozen
    label     the path of the module that it came from
    mean      of each channel, as a frozen BatchNorm that reads it has recorded
    added     whether a pass made it
    reason    why it is left to torch, if not for want of a kernel
"""

import operator
import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from .. import _compat
from . import layers

aten = torch.ops.aten

# Those that a chain can follow. A reshape may have to copy.
CHAIN_VIEWS = frozenset(
    ("slice", "select", "permute", "transpose", "t", "squeeze", "unsqueeze", "expand", "reshape")
)
_LEAF_MODULE = re.compile(r"torch\.nn\.modules\.(?!container|transformer|.*Attention)")


def as_traced(value: Any) -> Any:
    """A meta tensor for a fake one, or a number for a symbol, at the example's sizes."""
    if not isinstance(value, Tensor):
        return _compat.traced_size(value)
    sizes, strides = ([*map(_compat.traced_size, of)] for of in (value.shape, value.stride()))
    return torch.empty_strided(sizes, strides, dtype=value.dtype, device="meta")


def annotate(graph: Graph) -> None:
    """Replaces torch's fake tensors, on which every question about a size may add a guard."""
    for node in graph.nodes:
        annotate_node(node)


def annotate_node(node: Node) -> None:
    value = node.meta.get("val")
    node.meta.update(example=None, label=node.meta.get("label") or label_of(node))
    if isinstance(value, Tensor) and value.layout == torch.strided:
        expressions = map(_compat.size_expression, value.shape)
        fixed = tuple(int(size) if size.is_number else str(size) for size in expressions)
        node.meta.update(example=as_traced(value), sizes=fixed, device=value.device)


def label_of(node: Node) -> str:
    modules = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    path, kind = next(reversed(modules.values()), ("", ""))
    # Dynamo gives the expression that reached the module.
    path = re.sub(r"^[LG]\['\w+'\]|\._modules|'?\]|\"", "", path)
    path = re.sub(r"\['?", ".", path).lstrip(".")
    kind = kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}"
    return path if path and _LEAF_MODULE.match(kind) else f"{path}.{node.name}".lstrip(".")


def example(node: Any) -> Any:
    return node.meta["example"] if isinstance(node, Node) else None


def traced_value(node: Node) -> Any:
    """A meta tensor, or a number."""
    return _compat.traced_size(node.meta.get("val")) if example(node) is None else example(node)


def rank(node: Any) -> int:
    return -1 if example(node) is None else example(node).dim()


def constant(node: Any) -> Any:
    return node.meta.get("constant") if isinstance(node, Node) else None


def op(node: Any) -> str:
    """The name of an ATen operator without its overload, or else nothing."""
    if isinstance(node, Node) and getattr(node.target, "namespace", None) == "aten":
        return node.target.__name__.partition(".")[0]  # type: ignore[union-attr]
    return ""


def named_arguments(node: Node) -> dict[str, Any]:
    defaults = _compat.argument_defaults(node.target)
    return defaults | dict(zip(defaults, node.args, strict=False)) | dict(node.kwargs)


def is_layer(node: Any) -> bool:
    return isinstance(node, Node) and node.target in layers.ALL


def is_view(node: Node) -> bool:
    """Whether the node may share the memory of its first argument."""
    is_undeclared = node.target is operator.getitem or op(node) == "_unsafe_view"
    return is_undeclared or getattr(node.target, "is_view", False)


def is_input(node: Node) -> bool:
    return node.op in ("placeholder", "get_attr")


def base_of(node: Node) -> Node:
    while is_view(node):
        node = node.all_input_nodes[0]
    return node


def writes_an_input(node: Node) -> bool:
    return op(node) in ("copy_", "set_")


def escapes(node: Node) -> bool:
    """Whether its memory is still needed once the inputs are written, or by the caller."""
    return any(
        user.op == "output" or writes_an_input(user) or (is_view(user) and escapes(user))
        for user in node.users
    )


def dim_order(node: Node) -> tuple[int, ...]:
    """The traced dimensions, from the outermost in memory to the innermost."""
    return layers.dim_order(example(node))


def add_constant(like: Node, value: Tensor) -> Node:
    node = like.graph.create_node("placeholder", "constant")
    _describe(node, value.to("meta"), like)
    node.meta["constant"] = value
    return node


def emit(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Node:
    """Adds a call at the graph's insertion point, or its value if all the arguments are frozen."""
    inputs: list[Node] = []
    map_arg((args, kwargs), inputs.append)

    def call(value_of: Callable[[Node], Any]) -> Any:
        return function(*map_arg(args, value_of), **map_arg(kwargs, value_of))

    if function not in layers.ALL and all(constant(each) is not None for each in inputs):
        return add_constant(inputs[0], call(constant))
    node = inputs[0].graph.call_function(function, args, kwargs)
    _describe(node, call(example), inputs[0])
    node.meta["added"] = True
    return node


def _describe(node: Node, example: Tensor, like: Node) -> None:
    sizes, device, label = tuple(example.shape), like.meta["device"], like.meta["label"]
    node.meta.update(example=example, sizes=sizes, device=device, label=label)


def become(node: Node, function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
    """Computes the same tensor in another way, and drops what only the old way needed."""
    before = node.all_input_nodes
    node.target, node.args, node.kwargs = function, args, kwargs
    for each in before:
        erase_if_unused(each)


def replace(node: Node, other: Node) -> None:
    node.replace_all_uses_with(other)
    erase_if_unused(node)


def erase_if_unused(node: Node) -> None:
    pending = [node]
    while pending:
        node = pending.pop()
        if not node.users and "erased" not in node.meta and not has_effect(node):
            pending += node.all_input_nodes
            node.meta["erased"] = True
            node.meta.pop("constant", None)
            node.graph.erase_node(node)


def has_effect(node: Node) -> bool:
    """Whether it must stay though nothing uses its result."""
    is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
    is_random = is_random and op(node) != "scaled_dot_product_attention"
    return constant(node) is None and (is_random or node.is_impure(False))

"""Gives our operators the convolutions and products of a joint graph, in both directions.

Autograd has already written backward for the model as it is. So a step joins a convolution only
together with its derivative, and only if nothing else reads the values between:

    convolution ─ add ─ relu ─ max_pool                                   conv2d_with_choices
                         │        │                               ->              │ choices
    convolution_backward ─ threshold_backward ─ max_pool_backward           conv2d_backward
"""

import contextlib
import operator
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from torch.fx import Graph, Node

from .. import _compat
from .._ops import conv_choices
from .._ops.conv2d import OP as CONV2D
from .._ops.conv2d_backward import OP as BACKWARD
from .._ops.conv2d_maxpool import OP as POOLED
from .._ops.conv2d_with_choices import OP as WITH_CHOICES
from .._ops.conv_aten import ACTIVATIONS
from .._ops.matmul import OP as MATMUL
from .._ops.matmul import column_sums
from . import channelwise, fusion, layers, nodes, simplify
from .nodes import aten, become, example, named_arguments, op, rank
from .products import Unsupported, conv_options, require_floats

_PLAIN = {**layers.NO_POOL, "activation": None, "negative_slope": 0.01, "algorithm": "auto"}
# Their slope is 0 wherever they make unequal values equal, so a pool may as well follow them.
_COMMUTING = ("relu", "relu6")


@dataclass(frozen=True)
class _Layer:
    """A convolution, and what has joined it so far."""

    options: dict[str, Any]
    steps: list[Node]  # forward, from the convolution to the result
    backward: Node | None = None
    derivatives: list[Node] = field(default_factory=list)  # against the flow, from `backward` on
    residual: Node | None = None

    @property
    def grad(self) -> Any:
        """That of the result."""
        last = self.derivatives[-1] if self.derivatives else self.backward
        return last and last.args[0]

    @property
    def pools(self) -> bool:
        return any(self.options[name] != (1, 1) for name in ("pool", "pool_stride"))


def use_our_operators(graph: Graph, fast_math: bool) -> None:
    """Takes a functional graph that is annotated, and keeps the `val`s that partitioning needs."""
    for node in graph.nodes:
        try:
            if op(node) == "convolution":
                _replace(_longest_layer(node, fast_math))
            elif op(node) == "convolution_backward":
                _replace_backward(_Layer(_options(node, fast_math), [], node), [None, None])
            elif op(node) in ("mm", "addmm", "bmm"):
                _product(node)
        except Unsupported as reason:
            node.meta["reason"] = str(reason)
    for node in graph.find_nodes(op="call_function", target=aten.sum.dim_IntList):
        if node.args[1:] == ([0], True) and not node.kwargs and _is_a_factor(node.args[0]):
            become(node, column_sums, node.args[0])  # the gradient of a bias


def _is_a_factor(x: Any) -> bool:
    return rank(x) == 2 and any(
        user.target is MATMUL.overload or (op(user) == "t" and _is_a_factor(user))
        for user in x.users
    )


def _options(node: Node, fast_math: bool) -> dict[str, Any]:
    given = named_arguments(node)
    result = given.get("grad_output", node)
    require_floats(result, given["input"], given["weight"], given.get("bias"))
    if given["transposed"]:
        raise Unsupported("there is no kernel for a transposed convolution's gradients")
    return _PLAIN | conv_options(given, example(given["weight"])) | {"fast_math": fast_math}


def _longest_layer(conv: Any, fast_math: bool) -> _Layer:
    options, (x, weight) = _options(conv, fast_math), conv.args[:2]
    candidates: list[Node | None] = []
    for user in weight.users:
        if op(user) == "convolution_backward" and user.args[1:3] == (x, weight):
            with contextlib.suppress(Unsupported):
                candidates += [user] * (_options(user, fast_math) == options)
    grown = (each for one in (*candidates, None) for each in _grown(_Layer(options, [conv], one)))
    return max(filter(_is_closed, grown), key=lambda layer: len(layer.steps))


def _grown(layer: _Layer) -> Iterator[_Layer]:
    """The layer, and all that it could become if other readers of its values were no object."""
    yield layer
    end = layer.steps[-1]
    for user in end.users if rank(end) == 4 else ():
        if _compat.checkpoint_tag(user) == _compat.checkpoint_tag(end):
            for join in (_with_residual, _with_activation, _with_pool):
                with contextlib.suppress(Unsupported):
                    if longer := join(layer, user):
                        yield from _grown(longer)


def _is_closed(layer: _Layer) -> bool:
    """Whether all that others read of it is what the operators give."""
    inside = {*layer.steps, *layer.derivatives, layer.backward}
    # Without a pool, the gradient of the sums is a result: that of the residual.
    hidden = [*layer.steps[:-1], *(layer.derivatives if layer.pools else ())]
    for node in hidden:
        for user in node.users:
            if user.target is operator.getitem and user not in inside:  # the pool's indices
                if not inside.issuperset(user.users):
                    return False
            elif user not in inside:
                return False
    return True


def _with_residual(layer: _Layer, node: Any) -> _Layer | None:
    if node.target is not aten.add.Tensor or node.kwargs or len(layer.steps) > 1:
        return None
    others = [each for each in node.args if each is not layer.steps[0]]
    if len(others) != 1 or example(others[0]) is None:
        return None
    require_floats(node, *node.args)
    if any(each.meta["sizes"] != node.meta["sizes"] for each in node.args):
        return None
    return replace(layer, steps=[*layer.steps, node], residual=others[0])


def _with_activation(layer: _Layer, node: Node) -> _Layer | None:
    spelled = simplify.spelled_activation(node)
    name = spelled[0].__name__.partition(".")[0] if spelled else op(node)
    if name not in ACTIVATIONS or layer.options["activation"] or op(node) in ("mul", "div"):
        return None
    if layer.pools and name not in _COMMUTING:
        return None
    options = channelwise.activation_options(name, named_arguments(node))
    if layer.backward and not _is_derivative(layer.grad, node):
        return None
    return _joined(layer, options, node)


def _is_derivative(derivative: Node, activation: Node) -> bool:
    name = op(activation)
    if op(derivative) != ("threshold" if name == "relu" else name) + "_backward":
        return False
    given, forward = named_arguments(derivative), named_arguments(activation) | {"threshold": 0}
    reads_result = name in ("relu", "sigmoid") or given.get("self_is_result")
    read = activation if reads_result else activation.args[0]
    shared = given.keys() & forward.keys() - {"self"}
    return derivative.args[1] is read and all(given[key] == forward[key] for key in shared)


def _with_pool(layer: _Layer, node: Node) -> _Layer | None:
    if op(node) != "max_pool2d_with_indices" or layer.pools:
        return None
    pool, results = channelwise.max_pool_options(named_arguments(node)), _results(node)
    host = {**layer.options, "weight": layer.steps[0].args[1], "residual": layer.residual}
    if 0 not in results or not fusion.can_pool(host, pool) or pool["pool"] == (1, 1):
        return None
    if layer.backward and not (
        op(layer.grad) == "max_pool2d_with_indices_backward"
        and layer.grad.args[-1] is results.get(1)
    ):
        return None
    return _joined(layer, pool, node, results[0])


def _joined(layer: _Layer, options: dict[str, Any], *steps: Node) -> _Layer:
    if layer.backward:
        require_floats(steps[-1], layer.grad.args[0])
        if layer.grad.args[0].meta["sizes"] != steps[-1].meta["sizes"]:
            raise Unsupported("its gradient is broadcast")
        layer = replace(layer, derivatives=[*layer.derivatives, layer.grad])
    return replace(layer, options=layer.options | options, steps=[*layer.steps, *steps])


def _results(node: Node) -> dict[Any, Node]:
    return {user.args[1]: user for user in node.users if user.users}


def _add(like: Node, function: Any, *args: Any, value: Any = None) -> Node:
    """A call that has the place of `like` in the model, and its value unless one is given."""
    node = like.graph.call_function(function, args)
    node.meta.update(like.meta)
    if value is not None:
        _compat.set_traced_value(node, value)
        nodes.annotate_node(node)
    return node


def _as_images(like: Node, x: Any) -> Node:
    if rank(x) == 4:
        return x
    return _add(like, aten.unsqueeze.default, x, 2, value=x.meta["val"].unsqueeze(2))


def _stand_for(old: Node, whole: Node, index: int | None) -> None:
    """Views further on count on the traced layout, which need not be our operator's."""
    value = old.meta["val"].unsqueeze(2) if rank(old) == 3 else None
    new = whole if index is None else _add(old, operator.getitem, whole, index, value=value)
    if rank(old) == 3:
        new = _add(old, aten.squeeze.dim, new, 2)
    if rank(old) > 1:
        new = _add(old, layers.laid_out, new, nodes.dim_order(old))
    old.replace_all_uses_with(new)


def _replace(layer: _Layer) -> None:
    conv, end, kept = layer.steps[0], layer.steps[-1], [None, None]
    ours = WITH_CHOICES if layer.derivatives else POOLED if layer.pools else CONV2D
    options = ours.options(*map(layer.options.get, ours.options._fields))
    with end.graph.inserting_before(end):
        tensors = [*(_as_images(conv, x) for x in conv.args[:2]), conv.args[2]]
        tensors += [layer.residual] * (ours is not POOLED)
        value = y = end.meta["val"] if rank(end) == 4 else end.meta["val"].unsqueeze(2)
        if layer.derivatives:
            shapes = conv_choices.kept(y.shape, y.dtype, options)
            value = y, *(y.new_empty(shape, dtype=dtype) for shape, dtype in shapes)
        call: Any = _add(conv, ours.overload, *tensors, *options, value=value)
        for index in (1, 2) if layer.derivatives else ():
            if value[index].dim() > 1:
                kept[index - 1] = _add(conv, operator.getitem, call, index, value=value[index])  # type: ignore[call-overload]
        _stand_for(end, call, 0 if layer.derivatives else None)
    if layer.backward:
        layer.backward.meta["label"] = conv.meta["label"]
    if layer.derivatives:
        _replace_backward(layer, kept)
    _erase(end)


def _replace_backward(layer: _Layer, kept: list[Any]) -> None:
    old: Any = layer.backward
    results = {index: each for index, each in _results(old).items() if old.args[-1][index]}
    of_sums = old.args[0]
    if layer.derivatives and len(of_sums.users) > 1:
        results[3] = of_sums
    wanted = [index in results for index in range(4)]
    options = [*map(layer.options.get, WITH_CHOICES.options._fields), *wanted]
    with old.graph.inserting_before(of_sums if wanted[3] else old):
        tensors = [_as_images(old, x) for x in (layer.grad, *old.args[1:3])]
        nothing = of_sums.meta["val"].new_empty(0)
        value = tuple(results[i].meta["val"] if wanted[i] else nothing for i in range(4))
        call = _add(old, BACKWARD.overload, *tensors, *kept, *options, value=value)
        for index, result in results.items():
            _stand_for(result, call, index)
    for each in (*old.users, of_sums):
        _erase(each)


def _erase(node: Node) -> None:
    """Also a call with several results, of which none is read any longer."""
    sources = node.all_input_nodes
    nodes.erase_if_unused(node)
    for source in sources if node.target is operator.getitem else ():
        for sibling in list(source.users):
            nodes.erase_if_unused(sibling)


def _product(node: Node) -> None:
    given = named_arguments(node)
    *_, a, b = node.args
    bias = given["self"] if op(node) == "addmm" else None
    require_floats(node, a, b, bias)  # type: ignore[arg-type]
    if bias is not None:
        if (given["alpha"], given["beta"]) != (1, 1):
            raise Unsupported("its alpha and beta must be 1")
        if bias.meta["sizes"] != node.meta["sizes"][-1:]:
            raise Unsupported("its bias must have one value for each column")
    user, *others = node.users or [node]
    is_alike = _compat.checkpoint_tag(user) == _compat.checkpoint_tag(node)
    if op(user) == "relu" and is_alike and not others:
        user.meta["label"] = node.meta["label"]
        return become(user, MATMUL.overload, a, b, bias, False, False, "relu")
    become(node, MATMUL.overload, a, b, bias)

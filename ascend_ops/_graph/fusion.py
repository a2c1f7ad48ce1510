"""Merges each channel layer into the layer before it, if nothing else needs the value between."""

from typing import Any

import torch
from torch.fx import Graph, Node

from . import layers, limits, nodes, scales
from .nodes import aten, become, op, rank

# A layer does its work in this order.
_STAGES = {"weight": 0, "bias": 0, "residual": 1, "activation": 2, "pool": 3, "upsample": 4}
_RISING = ("relu", "relu6", "sigmoid", "hardsigmoid")


def fuse_layers(graph: Graph) -> None:
    _widen_depthwise_biases(graph)
    for hosts in ((layers.channel_layer,), layers.WEIGHTED):
        position: dict[Node, int] = {}
        for node in graph.nodes:
            position[node] = len(position)
            if node.target is layers.channel_layer:
                with graph.inserting_before(node):
                    _merge(node, hosts, position)


def _widen_depthwise_biases(graph: Graph) -> None:
    """The vector cores read a bias as it lies, and in float32 alone."""
    for node in graph.find_nodes(op="call_function", target=layers.conv_layer):
        bias, weight = node.kwargs["bias"], nodes.example(node.kwargs["weight"])
        if bias is not None and weight.shape[1] == 1 and node.kwargs["groups"] != 1:
            with graph.inserting_before(node):
                node.update_kwarg("bias", nodes.emit(scales.as_vector, bias, -1))


def _stages(options: dict[str, Any]) -> set[int]:
    return {stage for name, stage in _STAGES.items() if options.get(name) is not None}


def _merge(node: Node, hosts: tuple[Any, ...], position: dict[Node, int]) -> None:
    after: dict[str, Any] = dict(node.kwargs)
    if after.get("residual") is after["x"]:
        return
    choices = [after]
    if min(_stages(after)) == _STAGES["residual"]:  # a sum can join either term: the later first
        choices.append(after | {"x": after["residual"], "residual": after["x"]})
        choices.sort(key=lambda choice: -position.get(choice["x"], 0))
    for choice in choices:
        if _merge_into_input(node, choice, hosts):
            return
        if layers.linear_layer in hosts and _merge_before_permute(node, choice):
            return


def _merge_into_input(node: Node, after: dict[str, Any], hosts: tuple[Any, ...]) -> bool:
    host = after["x"]
    if host.target not in hosts or len(host.users) > 1:
        return False
    is_linear = host.target is layers.linear_layer
    if host.kwargs.get("axis", -1 if is_linear else 1) != after["axis"]:
        return False
    # The layer's stages move over one at a time, as far as they can.
    merged, rest = dict(host.kwargs), dict(after)
    for stage in sorted(_stages(after)):
        if not _add_stage(merged, stage, after, host):
            break
        for name in [name for name in rest if _STAGES.get(name) == stage]:
            del rest[name]
    if _stages(rest) == _stages(after):
        return False
    if _stages(rest):
        first = nodes.emit(host.target, **merged)
        first.meta["label"] = host.meta["label"]
        become(node, layers.channel_layer, **rest | {"x": first})
    else:
        node.meta["label"] = host.meta["label"]
        become(node, host.target, **merged)
    return True


def _add_stage(merged: dict[str, Any], stage: int, after: dict[str, Any], host: Node) -> bool:
    present = _stages(merged)
    if stage == 0:
        return present == {0} and _fold(merged, after, host)
    name = next(name for name in _STAGES if _STAGES[name] == stage)
    if name == "activation":
        slope = after["negative_slope"] if after[name] == "leaky_relu" else 0
        commutes = after[name] in _RISING or slope > 0  # with a maximum
        if stage in present or (_STAGES["pool"] in present and not commutes):
            return False
        merged["negative_slope"] = after["negative_slope"]
    elif (
        max(present) >= stage
        or host.target is layers.transposed_layer
        or (name == "pool" and not can_pool(merged, after["pool"]))
        or (name == "upsample" and host.target is not layers.channel_layer)
    ):
        return False
    merged[name] = after[name]
    return True


def _is_depthwise(options: Any) -> bool:
    return "groups" in options and options["weight"].meta["sizes"][:2] == (options["groups"], 1)


def can_pool(host: dict[str, Any], pool: dict[str, Any]) -> bool:
    if _is_depthwise(host):
        size = nodes.example(host["weight"]).shape[2:]
        if not limits.fits_vector_cores(pool, size, host["stride"], host["dilation"]):
            return False
    return host.get("residual") is None


def _fold(merged: dict[str, Any], after: dict[str, Any], host: Node) -> bool:
    """Only weights that the kernel takes in float32 absorb a scale. Others keep their bits, and the
    scale is applied to their sums.
    """
    weight, scale, shift = merged.get("weight"), after.get("weight"), after.get("bias")
    is_channel_layer = host.target is layers.channel_layer
    if rank(scale) > 1 or (is_channel_layer and rank(weight) > 1):  # a gate
        return False
    names = ("scale", "shift") if "scale" in merged else ("weight", "bias")
    can_compose = "scale" in merged or scale is None or _takes_float32(merged)
    first, second = map(merged.get, names)
    if can_compose and (both := scales.composed(first, second, scale, shift)):
        merged.update(zip(names, both, strict=True))
        return True
    if "scale" in merged or is_channel_layer:
        return False
    merged.update(scale=scale, shift=shift or nodes.emit(aten.zeros_like.default, scale))
    return True


def _takes_float32(layer: dict[str, Any]) -> bool:
    weight = layer.get("weight") and nodes.example(layer["weight"])
    if weight is None or weight.dtype == torch.float32:
        return True
    is_depthwise = _is_depthwise(layer) and layer["groups"] > 1
    return is_depthwise and limits.fits_vector_cores(
        None, weight.shape[2:], layer["stride"], layer["dilation"]
    )


def _merge_before_permute(node: Node, after: dict[str, Any]) -> bool:
    """Merges a layer on images into the linear layer whose features they were."""
    permute = after["x"]
    if op(permute) != "permute" or list(permute.args[1]) != [0, 3, 1, 2] or after["axis"] != 1:
        return False
    host = permute.args[0]
    is_alone = host.target is layers.linear_layer and len(permute.users) == len(host.users) == 1
    if not is_alone or max(_stages(after)) >= _STAGES["pool"] or rank(after.get("weight")) > 1:
        return False
    moved = after | {"x": host, "axis": -1}
    if "residual" in after:
        moved["residual"] = nodes.emit(aten.permute.default, after["residual"], [0, 2, 3, 1])
    features = nodes.emit(layers.channel_layer, **moved)
    become(node, aten.permute.default, features, [0, 3, 1, 2])
    with node.graph.inserting_before(features):
        _merge_into_input(features, moved, (layers.linear_layer,))
    return True

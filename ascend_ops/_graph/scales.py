"""Scales and shifts by channel, as float32 vectors, and how they join a layer.

Frozen ones are computed as the nodes are added. Others are computed by torch on each call.

16-bit weights keep their bits: the scale and the shift are applied to the float32 sums. Scaled and
rounded anew, weights that cancel would no longer do so, and a trained ResNet-50 would have almost
three times eager torch's error. Frozen float32 and depthwise weights absorb the scale, in float32,
unless that leaves its range.
"""

import collections
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node

from . import nodes
from .nodes import aten, constant, emit, example, named_arguments, op


def as_vector(x: Tensor, channels: int) -> Tensor:
    return x.float().reshape(-1).expand(channels).contiguous()


def of_arithmetic(name: str, vector: Node) -> dict[str, Node]:
    """The `weight` and `bias` of a layer that is this operator with the vector."""
    if name == "rsub":
        return {"weight": emit(aten.full_like.default, vector, -1), "bias": vector}
    if name in ("sub", "div"):
        vector = emit(aten.neg.default if name == "sub" else aten.reciprocal.default, vector)
    return {"bias" if name in ("add", "sub") else "weight": vector}


def batch_norm_scales(
    weights: list[Any], biases: list[Any], means: list[Tensor], variances: list[Tensor], eps: float
) -> Tensor:
    """The scales of several BatchNorms in one row, and their shifts in another."""
    scale = (torch.cat(variances).float() + eps).rsqrt()
    if weights[0] is not None:
        scale = scale * torch.cat(weights)
    shift = -scale * torch.cat(means)
    return torch.stack([scale, shift if biases[0] is None else shift + torch.cat(biases)])


def batch_norms(graph: Graph) -> dict[Node, dict[str, Node]]:
    """The `weight` and `bias` of each that uses running statistics.

    Where they are computed on each call, that takes a few launches for all of them together.
    """
    groups = collections.defaultdict(list)
    for node in graph.nodes:
        if op(node) == "batch_norm" and not (given := named_arguments(node))["training"]:
            tensors = [given[name] for name in ("weight", "bias", "running_mean", "running_var")]
            is_ready = all(
                each is None or (nodes.is_input(each) and isinstance(each.meta["sizes"][0], int))
                for each in tensors
            )
            kinds = [each and (each.meta["device"], constant(each) is None) for each in tensors]
            groups[(is_ready or node, given["eps"], *kinds)].append((node, tensors))
    found = {}
    for (_, eps, *_), members in groups.items():
        with graph.inserting_before(members[0][0]):
            columns = map(list, zip(*(tensors for _, tensors in members), strict=True))
            table = emit(batch_norm_scales, *columns, eps)
            table.meta["label"] = members[0][0].meta["label"]
            rows = {
                name: emit(aten.select.int, table, 0, i)
                for i, name in enumerate(("weight", "bias"))
            }
            start = 0
            for node, tensors in members:
                stop = start + len(example(tensors[2]))
                cut = (0, start, stop if len(members) > 1 else None)
                found[node] = {k: emit(aten.slice.Tensor, row, *cut) for k, row in rows.items()}
                start = stop
    return found


def scaled_filters(weight: Tensor, scale: Tensor) -> Tensor:
    return weight.float() * scale.view(-1, *[1] * (weight.dim() - 1))


def composed(
    weight: Node | None, bias: Node | None, scale: Node | None, shift: Node | None
) -> tuple[Node | None, Node | None] | None:
    """The float32 weight and bias of `(x * weight + bias) * scale + shift`.

    None unless those are known to be finite: an infinite one could make NaN of an infinite result.
    """
    if scale is not None and (weight is not None or bias is not None):
        terms = [constant(each) for each in (weight, bias) if each is not None]
        factors = constant(scale)
        if factors is None or any(
            each is None or not _scales_well(each, factors) for each in terms
        ):
            return None
        bias = bias and emit(scaled_filters, bias, scale)
    if scale is not None:
        weight = emit(scaled_filters, weight, scale) if weight else scale
    return weight, emit(aten.add.Tensor, shift, bias) if bias and shift else bias or shift


def _scales_well(values: Any, factors: Tensor) -> bool:
    """Whether each filter's largest value stays a normal float32, or is 0 in any case."""
    largest = values.reshape(len(values), -1).abs().amax(1).double() * factors.abs()
    limits = torch.finfo(torch.float32)
    return bool(((largest == 0) | (largest >= limits.tiny) & (largest <= limits.max)).all())

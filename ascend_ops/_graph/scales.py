"""Scales and shifts by channel, as float32 vectors, and their folding into weights.

Frozen ones are computed as the nodes are added. Others are computed by torch on each call.
"""

import collections
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node

from . import nodes, rounding
from .nodes import aten, constant, emit, example, named_arguments, op

_LARGE_ACTIVATION = 16  # as a root mean square, in a layer whose other weights are of normal size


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
    return (weight * scale.view(-1, *[1] * (weight.dim() - 1))).to(weight.dtype)


def folded(
    weight: Node | None, scale: Node, bias: Node | None, mean: Tensor | None, is_image_filter: bool
) -> tuple[Node, Node | None] | None:
    """`weight` with each filter scaled, and the bias for it. None if its dtype might not hold that.

    `bias` is what will be added to the scaled sums, and `mean` that of the sums, if it is known.
    """
    if weight is None:
        return scale, bias
    filters, factors, dtype = constant(weight), constant(scale), example(weight).dtype
    if filters is None or factors is None:
        return None if dtype == torch.float16 else (emit(scaled_filters, weight, scale), bias)
    if not _keeps_precision(filters, factors, constant(bias)):
        return None
    if dtype == torch.float32 or not is_image_filter:
        return emit(scaled_filters, weight, scale), bias
    exact = scaled_filters(filters.float(), factors)
    result = rounding.rounded(exact, dtype)
    if mean is not None and constant(bias) is not None:
        error = rounding.mean_error(exact, result, mean * factors)
        bias = nodes.add_constant(scale, constant(bias) - error)
    return nodes.add_constant(weight, result), bias


def _keeps_precision(weight: Tensor, scale: Tensor, bias: Tensor | None) -> bool:
    """Subnormal weights do no harm beside far larger ones, as a sum's error follows those.

    Trained networks also have a few dead filters, with nothing but such weights. What they lose is
    less than the rounding of their result, which is nearly their bias.
    """
    limits = torch.finfo(weight.dtype)
    filters = weight.reshape(len(weight), -1).float()
    if not (filters.abs().amax(1) * scale.abs() <= limits.max * (1 - limits.eps)).all():
        return False
    typical = filters.square().mean(1).sqrt() * scale.abs()
    is_faint = (typical < limits.smallest_normal) & (typical > 0)
    least_step = limits.smallest_normal * limits.eps
    lost = typical.clamp(max=least_step / 2) * filters.shape[1] ** 0.5 * _LARGE_ACTIVATION
    result = torch.zeros_like(lost) if bias is None else bias.float().abs()
    is_hidden = lost <= (result * limits.eps).clamp(min=least_step) / 2
    return bool(is_hidden[is_faint].all() and 2 * is_faint.sum() <= len(filters))


def folded_bias(bias: Node | None, scale: Node | None, shift: Node | None) -> Node | None:
    if bias is not None and scale is not None:
        bias = emit(aten.mul.Tensor, scale, bias)
    if bias is not None and shift is not None:
        return emit(aten.add.Tensor, shift, bias)
    return bias or shift

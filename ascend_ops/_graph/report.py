"""What of a model runs on our kernels, and what is left to torch."""

import contextlib
import re
from dataclasses import dataclass, field

from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_arg
from torch.utils.flop_counter import FlopCounterMode

from .. import _compat
from .._fuse.model import Skipped
from .._ops.matmul import column_sums
from .._text import counted
from . import layers, nodes

# torch's operators whose arithmetic is that of convolutions and linear layers.
_WEIGHTED = re.compile(
    r"conv|linear$|^(add)?m[mv]$|matmul|einsum|tensordot|lstm|gru|rnn|multi_head|encoder_layer"
)
_FREE = ("sym_", "_assert", "empty", "new_empty")


@dataclass
class OptimizationReport:
    """Counted at the example's sizes, and in training for forward and backward together.

    Attributes:
        flops: the arithmetic of the convolutions and linear layers that run on our kernels.
        torch_flops: that of the others.
        layers: how many fused layers there are.
        skipped: each computation that is left to torch, with its `name` and `reason`.
    """

    flops: int = 0
    torch_flops: int = 0
    layers: int = 0
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def share(self) -> float:
        """The part of the convolutions' and linear layers' arithmetic that is on our kernels."""
        return self.flops / (self.flops + self.torch_flops) if self.torch_flops else 1.0

    def __str__(self) -> str:
        share = (
            f"{int(1000 * self.share) / 10:g}% of the convolutions' and linear layers' arithmetic"
        )
        lines = [f"{counted(self.layers, 'layer')} on our kernels, with {share}"]
        return "\n".join(lines + [f"left {name}: {reason}" for name, reason in self.skipped])


def is_ours(node: Node) -> bool:
    is_operator = getattr(node.target, "namespace", None) == "ascend_ops"
    return is_operator or nodes.is_layer(node) or node.target is column_sums


def skipped(node: Node) -> Skipped | None:
    """None unless torch computes on tensors here."""
    if node.op != "call_function" or is_ours(node) or nodes.is_view(node):
        return None
    has_tensors = any(nodes.example(each) is not None for each in (node, *node.all_input_nodes))
    if not has_tensors or nodes.op(node).startswith(_FREE) or node.target is layers.laid_out:
        return None
    if node.meta.get("added") and nodes.op(node) != "copy_":
        return Skipped("weights", "those that are not frozen are folded on each call")
    name = nodes.op(node) or _compat.operator_path(node.target) or node.name
    reason = node.meta.get("reason", "there is no kernel for it")
    return Skipped(node.meta["label"], f"{name}: {reason}")


def _flops(node: Node) -> int:
    if nodes.is_layer(node):
        return layers.flops(node.target, map_arg(node.kwargs, nodes.example), nodes.example(node))
    if isinstance(branch := node.meta.get("literal"), GraphModule):
        nodes.annotate(branch.graph)
        return sum(map(_flops, branch.graph.nodes))
    if not is_ours(node) and not _WEIGHTED.search(nodes.op(node)):
        return 0
    with FlopCounterMode(display=False) as counter, contextlib.suppress(NotImplementedError):
        node.target(
            *map_arg(node.args, nodes.traced_value), **map_arg(node.kwargs, nodes.traced_value)
        )  # type: ignore[operator]
    if counter.get_total_flops() or nodes.rank(node.args[0]) < 2 or is_ours(node):
        return counter.get_total_flops()
    # torch has no formula for its fused transformer and recurrent layers.
    x, *others = map(nodes.example, node.all_input_nodes)
    weights = sum(each.numel() for each in others if each is not None and each.dim() == 2)
    return 2 * x.shape[:-1].numel() * weights


def report_on(graph: Graph, backward: Graph | None = None) -> OptimizationReport:
    every = [*graph.nodes, *(backward.nodes if backward else ())]
    return OptimizationReport(
        flops=sum(map(_flops, filter(is_ours, every))),
        torch_flops=sum(_flops(node) for node in every if not is_ours(node)),
        layers=sum(is_ours(n) and n.target is not layers.concatenation for n in graph.nodes),
        skipped=list(dict.fromkeys(filter(None, map(skipped, every)))),
    )

"""The passes, in their order. They take a functional ATen graph with a flat list of results."""

import operator
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule, Node

from . import layers, nodes, simplify
from .channelwise import find_channelwise
from .fusion import fuse_layers
from .products import find_products
from .program import Program
from .report import OptimizationReport, report_on
from .schedule import schedule
from .weights import Weights

_CPU = torch.device("cpu")


def device_of(values: Any) -> torch.device:
    """Where a call runs. Beside an NPU's tensors, torch allows scalars and indices on the CPU."""
    for x in values:
        if isinstance(x, Tensor) and not x.is_cpu:
            return x.device
    return _CPU


def annotated(module: GraphModule, frozen: Mapping[str, Tensor]) -> tuple[Graph, torch.device]:
    """A copy of the graph. `frozen` has the values of some of its placeholders."""
    graph = Graph()
    graph.output(graph.graph_copy(module.graph, copies := {}))  # type: ignore[var-annotated]
    nodes.annotate(graph)
    device = device_of(node.meta.get("val") for node in graph.nodes if nodes.is_input(node))
    for original, node in copies.items():
        if node.op == "get_attr" or original.name in frozen:
            value = (
                frozen[original.name]
                if node.op == "placeholder"
                else operator.attrgetter(node.target)(module)
            )
            node.op = "get_attr"
            if nodes.example(node) is not None and value.device == device:
                node.meta["constant"] = value.detach().cpu()
            else:
                node.meta["literal"] = _copy_of(value)
    return graph, device


def _copy_of(value: Any) -> Any:
    if not isinstance(value, GraphModule):
        return value.detach().clone() if isinstance(value, Tensor) else value
    # A branch of torch.cond or the like. With export's tracer, pickle could not load it.
    graph = Graph()
    graph.output(graph.graph_copy(value.graph, {}))
    names = (node.target for node in graph.find_nodes(op="get_attr"))
    return GraphModule({name: _copy_of(operator.attrgetter(name)(value)) for name in names}, graph)


def run_passes(
    graph: Graph, device: torch.device, weights: Weights, fast_math: bool
) -> tuple[Program, OptimizationReport]:
    simplify.respell(graph)
    simplify.fold_constants(graph, device)
    simplify.drop_no_ops(graph)
    simplify.name_activations(graph)
    simplify.rejoin_slices(graph)
    find_products(graph, fast_math)
    find_channelwise(graph)
    fuse_layers(graph)
    for node in reversed(graph.nodes):
        if node.op == "call_function":
            nodes.erase_if_unused(node)
    _keep_layouts(graph)
    return schedule(graph, weights, device), report_on(graph)


def _is_dense(node: Node) -> bool:
    x = nodes.example(node)
    return x is not None and x.dim() > 1 and x.permute(nodes.dim_order(node)).is_contiguous()


def _has_usual_layout(node: Node) -> bool:
    usual = (tuple(range(nodes.rank(node))), layers.CHANNELS_LAST)
    return _is_dense(node) and nodes.dim_order(node) in usual


def _keep_layouts(graph: Graph) -> None:
    """Gives the traced layout to whoever could tell, and the caller no memory of the weights."""
    result = graph.output_node()
    for node in result.all_input_nodes:
        base = nodes.base_of(node)
        with graph.inserting_before(result):
            if nodes.constant(base) is not None:
                kept = graph.call_function(nodes.aten.clone.default, (node,))
            elif _has_usual_layout(node) and not nodes.is_input(base) and not nodes.is_layer(base):
                kept = graph.call_function(layers.laid_out, (node, nodes.dim_order(node)))
            else:
                continue
        kept.meta.update(node.meta)
        kept.meta.pop("constant", None)
        result.replace_input_with(node, kept)
    for node in graph.nodes:
        if simplify.reads_strides(node) and _is_dense(x := node.args[0]):
            with graph.inserting_before(node):
                node.update_arg(0, nodes.emit(layers.laid_out, x, nodes.dim_order(x)))

"""Orders a graph's nodes so that its layers form long segments, and makes a program of it."""

import operator
from typing import Any

import torch
from torch.fx import Graph, Node

from .. import _compat
from . import nodes, report
from .program import DEVICE, WEIGHTS, Call, Program, Ref, TorchName
from .segment import Segment
from .weights import Weights


def _is_chain_view(node: Node) -> bool:
    return nodes.op(node) in nodes.CHAIN_VIEWS and nodes.example(node) is not None


def _grouped(graph: Graph) -> list[Node | list[Node]]:
    """torch's nodes, and lists of layers. A list ends when a layer needs torch's work on it.

    What torch can do without the open list goes before that, and the rest waits behind it.
    """
    order: list[Node | list[Node]] = []
    members: dict[Node, None] = {}
    waiting: dict[Node, bool] = {}  # and whether a layer that reads it must wait too
    for node in graph.nodes:
        inputs = node.all_input_nodes
        if node.op != "call_function":
            continue
        if nodes.is_layer(node):
            if any(waiting.get(each) for each in inputs):
                order += [list(members), *waiting]
                members, waiting = {}, {}
            members[node] = None
        elif any(each in members or each in waiting for each in inputs):
            waiting[node] = not _is_chain_view(node) or any(waiting.get(each) for each in inputs)
        elif members and nodes.has_effect(node):  # these keep their order
            waiting[node] = True
        else:
            order.append(node)
    return [*order, *([list(members)] if members else []), *waiting]


class _Writer:
    def __init__(self, weights: Weights, device: torch.device) -> None:
        self._weights, self._device = weights, device
        self._constants: dict[Node, str] = {}
        self._taken: set[str] = set()

    def argument(self, value: Any, user: Node | None = None) -> Any:
        if isinstance(value, (list, tuple)):
            kind = list if isinstance(value, list) else tuple
            return kind(self.argument(each, user) for each in value)
        if isinstance(value, dict):
            return {name: self.argument(each, user) for name, each in value.items()}
        if isinstance(value, torch.device) and value == self._device:
            return Ref(DEVICE)
        if isinstance(value, (torch.memory_format, torch.layout)):
            return TorchName(str(value).removeprefix("torch."))
        if not isinstance(value, Node):
            path = _compat.operator_path(value)
            return TorchName(f"ops.{path}") if path else value
        if nodes.constant(value) is None:
            return value.meta.get("literal", Ref(value.name))
        if value not in self._constants:
            name = value.meta["label"]
            if user is not None and nodes.is_layer(user):
                role = next((key for key, each in user.kwargs.items() if each is value), "part")
                name = f"{user.meta['label']}.{role}"
            self._constants[value] = self._weights.add(name, nodes.constant(value), self._taken)
        return Ref(self._constants[value])

    def call(self, node: Node) -> Call:
        parts = self.argument((node.target, node.args, node.kwargs), node)
        return Call(node.name, *parts, node.meta["label"], report.skipped(node))  # type: ignore[call-arg]

    def segment(self, members: list[Node], outputs: list[Node]) -> tuple[list[Call], list[Node]]:
        """Its calls, and the nodes that it reads. It repeats the views that its layers need."""
        body: dict[Node, None] = {}
        inputs: dict[Node, None] = {}

        def include(node: Node) -> None:
            for each in node.all_input_nodes:
                if each not in body and _is_chain_view(each):
                    include(each)
                elif each not in body and nodes.constant(each) is None:
                    inputs[each] = None
            body[node] = None

        for member in members:
            include(member)
        names = [each.name for each in inputs]
        program = Program(names, [*map(self.call, body)], self.argument(outputs))
        segment = Segment(
            program, [*map(nodes.dim_order, outputs)], [*map(nodes.traced_value, inputs)]
        )
        name = f"<{members[0].name}>"
        calls = [Call(name, segment, (self.argument([*inputs]), Ref(WEIGHTS), Ref(DEVICE)), {})]
        for index, output in enumerate(outputs):
            calls.append(Call(output.name, operator.getitem, (Ref(name), index), {}))
        return calls, list(inputs)


def schedule(graph: Graph, weights: Weights, device: torch.device) -> Program:
    writer, result = _Writer(weights, device), graph.output_node()
    needed = set(result.all_input_nodes)
    calls: list[Call] = []
    for item in reversed(_grouped(graph)):
        if isinstance(item, list):
            made, inputs = writer.segment(item, [node for node in item if node in needed])
            calls += reversed(made)
            needed.update(inputs)
        elif item in needed or nodes.has_effect(item):
            calls.append(writer.call(item))
            needed.update(item.all_input_nodes)
    names = [n.name for n in graph.nodes if n.op == "placeholder" and nodes.constant(n) is None]
    return Program(names, calls[::-1], writer.argument(list(result.args[0])))  # type: ignore[arg-type]

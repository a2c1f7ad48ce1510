"""The writes to inputs, such as buffers, with which a graph of torch.compile's ends."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.utils.checkpoint import CheckpointPolicy

from .. import _compat
from . import nodes


class Writes:
    """Takes them out of a graph, which then returns the new values behind its own results."""

    def __init__(self, graph: Graph) -> None:
        inputs = {node: i for i, node in enumerate(graph.find_nodes(op="placeholder"))}
        self._writes: list[tuple[Any, int]] = []
        result: Any = graph.output_node()
        for node in filter(nodes.writes_an_input, graph.nodes):
            written, value = node.args
            self._writes.append((node.target, inputs[written]))
            result.args = ((*result.args[0], value),)
            node.replace_all_uses_with(written)
            graph.erase_node(node)

    def around(self, run: Callable[[Iterator[Any]], Any]) -> Callable[[list[Any]], Any]:
        """The compiled function, given how to run that graph."""

        def function(inputs: list[Any]) -> Any:
            written = [inputs[index] for _, index in self._writes]
            results = run(_drained(inputs))
            own = len(results) - len(written)
            # A value may be another input, which is about to get new data itself.
            values = [value.detach() for value in results[own:]]
            with torch.no_grad():
                for (write, _), x, value in zip(self._writes, written, values, strict=True):
                    write(x, value)
            return results[:own]

        return function


def _drained(inputs: list[Any]) -> Iterator[Any]:
    """Empties the caller's list, so that a saved tensor is freed once backward has read it."""
    yield from inputs
    inputs.clear()


def keep_old_values(joint: Graph) -> None:
    """A checkpoint would read a buffer again after forward has written it, as BatchNorm's."""
    for source in dict.fromkeys(n.args[0] for n in filter(nodes.writes_an_input, joint.nodes)):
        readers: list[Node] = [user for user in source.users if "recompute" in user.meta]
        if readers:
            with joint.inserting_before(min(readers)):
                copy = joint.call_function(nodes.aten.clone.default, (source,))
            copy.meta.update(min(readers).meta, recompute=CheckpointPolicy.MUST_SAVE)
            _compat.set_traced_value(copy, source.meta["val"].clone())
            source.replace_all_uses_with(copy, readers.__contains__)

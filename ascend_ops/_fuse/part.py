"""A traced part of a model: its blocks, and who else uses their layers."""

from collections import defaultdict
from typing import Any

from torch import fx, nn

from . import modules
from .blocks import Block, Step, find_blocks
from .rewrite import fused_module, source_of, used_by
from .tracing import Trace, Untraceable, trace


class Part:
    def __init__(self, root: nn.Module, traced: Trace, held_elsewhere: set[nn.Module]) -> None:
        self.root, self._paths, self._held_elsewhere = root, traced.paths, held_elsewhere
        self._modules = dict(root.named_modules(remove_duplicate=False))
        self.blocks = [block for path in self._paths for block in find_blocks(path.graph, root)]
        self._uses: dict[nn.Module, list[fx.Node]] = defaultdict(list)
        for node in (node for path in self._paths for node in path.graph.nodes):
            for module in used_by(node, self._modules):
                self._uses[module].append(node)

    def is_only_called(self, module: nn.Module) -> bool:
        """Whether the layers inside `module` are reached through its forward alone."""

        def comes_through_module(node: fx.Node) -> bool:
            names = [*node.meta["callers"], *[node.target] * (node.op == "call_module")]
            return module is self.root or any(self._modules[name] is module for name in names)

        shared = self._held_elsewhere | modules.outside(self.root, module)
        return all(
            inner not in self._held_elsewhere and all(map(comes_through_module, self._uses[inner]))
            for inner in module.modules()
            # Models often share one ReLU, which is then never replaced.
            if not (isinstance(inner, nn.ReLU) and inner in shared)
        )

    def closed_submodules(self) -> list[nn.Module]:
        """The submodules that the trace did not enter, and that can be fused on their own."""
        nodes = (node for path in self._paths for node in path.graph.nodes)
        called = dict.fromkeys(self._modules[n.target] for n in nodes if n.op == "call_module")
        return [module for module in called if self.is_only_called(module)]

    def replacements(self, fast_math: bool) -> dict[nn.Module, nn.Module]:
        """Fuses blocks under the model's own forward: the fused module takes the convolution's
        place, and nn.Identity the others'. So every use of those layers must be in such a block.
        """
        blocks = [block for block in self.blocks if not block.fault]
        while True:
            signatures = {step.node: block.signature for block in blocks for step in block.steps}
            kept = [
                block
                for block in blocks
                if all(self._can_go(s, signatures) or _can_stay(s) for s in block.steps)
            ]
            if len(kept) == len(blocks):
                break
            blocks = kept
        result: dict[nn.Module, nn.Module] = {}
        for block in blocks:
            for step in block.steps:
                if step.module in result or not self._can_go(step, signatures):
                    continue
                if step.role == "conv":
                    result[step.module] = fused_module(block, fast_math)
                else:
                    result[step.module] = nn.Identity().train(step.module.training)
        return result

    def _can_go(self, step: Step, signatures: dict[fx.Node, Any]) -> bool:
        if step.module is None or step.module in self._held_elsewhere:
            return False
        uses = self._uses[step.module]
        found = {signatures.get(node) for node in uses}
        if step.role == "conv" and (len(found) > 1 or any(node.kwargs for node in uses)):
            return False  # the fused module has one set of options, and no argument named `input`
        return None not in found

    def runs_the_same_with(self, replacements: dict[nn.Module, nn.Module]) -> bool:
        """False if forward looks at the layers themselves, at their types or their attributes."""
        trial, twins = modules.duplicate(self.root, share_state=True)
        modules.replace(trial, {twins[old]: new for old, new in replacements.items()})
        try:
            paths = trace(trial).paths
        except Untraceable:
            return False
        return list(map(source_of, paths)) == list(map(source_of, self._paths))

    def owners(self, blocks: list[Block]) -> dict[nn.Module, tuple[set[str], list[Block]]]:
        """The smallest modules whose forwards hold the blocks: for each, the submodules to inline
        and its blocks. One inside another gives way to it.
        """
        owned = [(_common_callers(block), block) for block in blocks]
        names = {callers[-1] for callers, _ in owned}
        result: dict[nn.Module, tuple[set[str], list[Block]]] = {}
        for callers, block in owned:
            name = next(caller for caller in callers if caller in names)
            enter, members = result.setdefault(self._modules[name], (set(), []))
            members.append(block)
            for step in block.steps:
                inner = ("", *step.node.meta["callers"])[callers.index(name) + 1 :]
                enter.update(each.removeprefix(f"{name}.") for each in inner)
        return result


def _can_stay(step: Step) -> bool:
    """Whether the step leaves the fused result as it is."""
    return step.role == "identity" or step.options == {"activation": "relu"}


def _common_callers(block: Block) -> list[str]:
    common = [""]
    for names in zip(*(step.node.meta["callers"] for step in block.steps), strict=False):
        if len(set(names)) > 1:
            break
        common.append(names[0])
    return common

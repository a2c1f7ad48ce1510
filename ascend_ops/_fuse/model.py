"""Fuses a model, one traceable part at a time."""

import functools
import inspect
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import jit, nn
from torch.fx.proxy import TraceError

from .. import _compat
from .blocks import Block, find_blocks, name_of
from .checkpoints import accept_folded
from .deferred import Plan
from .layers import TRAINING
from .modules import duplicate, holds_filter
from .scope import CLOSED, BlockConv2d, Scope, block_class
from .tracing import trace


class Skipped(NamedTuple):
    name: str
    reason: str


@dataclass
class FusionReport:
    """The layers of each fused block, and each pool or untraceable module left, with the reason."""

    fused: list[tuple[str, ...]] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [f"fused {' -> '.join(names)}" for names in self.fused]
        lines += [f"left {name}: {reason}" for name, reason in self.skipped]
        return "\n".join(lines) or "found no max pool to fuse"


def fuse(model: nn.Module, *, fast_math: bool = False, algorithm: str = "auto") -> nn.Module:
    """Returns a copy of `model` in which every eligible block runs as the fused operator.

    A block is a convolution, an optional BatchNorm in eval mode, and a max pool, with an optional
    ReLU or leaky ReLU before or after the pool. Each may be a module or a functional call. The copy
    keeps the model's class, code and state_dict. Its `fusion_report` tells what was fused, and why
    the rest was not. `fast_math` and `algorithm` are passed on to `fused_conv2d_maxpool`.

    Hooks and lambdas that close over one of the model's modules refer to the copy's. `fuse` warns
    if a BatchNorm in training mode kept a block from being fused, or if tracing failed and nothing
    was.

    A block is left alone in these cases:
    - A value inside it is used elsewhere, on any path through `forward`.
    - Its BatchNorm is in training mode, or has no running statistics.
    - Its convolution has a `padding_mode` other than zeros, or parametrized or uninitialised
      weights.
    - Its pool has `return_indices`, a dilation, or a window that is computed at run time.
    - A layer has hooks, or is another class or a subclass with its own `forward`, as timm's
      BatchNormAct2d and torchvision's FrozenBatchNorm2d are.
    - The code around it uses `type()`, or runs it under a checkpoint or another grad or autocast
      mode.
    - Its filter is over 15, or a stride, dilation or pool over 8, which an NPU might refuse. The
      filter of an `F.conv2d` call is not checked.

    A block runs fused in a call of its owner, the smallest module whose call holds all of it. It
    runs unfused through a slice of a Sequential, a method such as `forward_features`, or `forward`
    itself. After a hook, a replaced layer or a changed flag, all the owner's blocks run unfused
    until that is undone, so fuse again after a lasting change. In float16 and under autocast a
    block with a BatchNorm and a negative `negative_slope` runs unfused too.

    torch.compile, torch.export and torch.jit.trace record the operator, and torch.fx the layers.
    Under torch.compile and strict export, a block that begins with `F.conv2d` is recorded unfused.
    On torch 2.7 strict export raises: pass `strict=False`.

    A flag is an attribute that holds a bool, a string or None. A change to any other takes effect
    too, but on a path that was never traced, `forward` may then meet the placeholder that stands
    for the convolution's result, which is no Tensor. Computing with it or returning it gives the
    original's values, with a warning if its gradient would be incomplete. Storing it gives a
    warning. Writing to the block's input or weight, or changing the grad or autocast mode, before
    the pool is an error, though writes through `.data` or to inference tensors go unnoticed.

    The copy also loads a state_dict of version 0.1.0, which has BatchNorm folded in and its keys
    missing. The BatchNorm then gets statistics that reproduce the stored function in eval mode,
    with a warning. A partial state_dict with a biased convolution and no key of its BatchNorm looks
    the same, so load that before fusing. A biased convolution whose BatchNorm is also used outside
    the block loads as unfolded, with a warning.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"fuse: model must be an nn.Module, got {type(model).__name__}")
    if not isinstance(fast_math, bool):
        raise TypeError(f"fuse: fast_math must be a bool, got {fast_math!r}")
    if algorithm not in ("auto", "direct"):
        raise ValueError(f"fuse: algorithm must be 'auto' or 'direct', got {algorithm!r}")
    model = duplicate(model)
    for module in model.modules():  # it may have been fused before
        _compat.unsurround(module)
        if isinstance(module, BlockConv2d):
            module.__class__ = module.original  # type: ignore[assignment]
            for name in vars(module).pop("_block_options"):
                vars(module).pop(name, None)
    left: list[Skipped] = []
    found = list(_search(model, {module: name for name, module in model.named_modules()}, left))
    scopes = functools.cache(Scope)
    for root, block, names in found:
        _install(root, block, names, scopes, {"fast_math": fast_math, "algorithm": algorithm})
    report = FusionReport([*dict.fromkeys(names for *_, names in found)], [*dict.fromkeys(left)])
    vars(model)["fusion_report"] = report
    if any(TRAINING in reason for _, reason in report.skipped):
        warnings.warn(f"ascend_ops.fuse: call model.eval() first:\n{report}", stacklevel=2)
    elif not found and any("cannot be traced" in reason for _, reason in report.skipped):
        warnings.warn(f"ascend_ops.fuse fused nothing:\n{report}", stacklevel=2)
    return model


def _search(root: nn.Module, unseen: dict[nn.Module, str], left: list[Skipped]) -> Iterator[Any]:
    """Yields each block to fuse, with the module whose trace found it and its steps' names."""
    is_torchs = type(root).__module__.startswith("torch.nn.") and not [*root.children()]
    if root not in unseen or is_torchs or isinstance(root, CLOSED) or not holds_filter(root):
        return
    path, graphs = unseen.pop(root), []
    try:
        graphs = list(trace(root))
    except TraceError as error:
        left.append(Skipped(path or type(root).__name__, f"it cannot be traced ({error})"))
    prefix, nodes = path and f"{path}.", [node for graph in graphs for node in graph.nodes]
    blocks = [block for graph in graphs for block in find_blocks(graph, root)]
    accept_folded(root, blocks, nodes)
    faults = {block.steps[0].node: block.fault for block in blocks if block.fault}
    starts = {block.steps[0].node for block in blocks if not block.fault}
    others = {key: n for n in nodes if n not in starts for key in n.meta["keys"].items()}
    for block in blocks:
        first, owner = block.steps[0].node, block.callers[-1]
        if not block.fault and (other := others.get((owner, first.meta["keys"][owner]))):
            differs = name_of(first), "does not feed the pool alike on different paths"
            block.fault = faults.get(other, differs)
        if block.fault:
            pool = prefix + name_of(block.step("pool").node)
            left.append(Skipped(pool, prefix + " ".join(block.fault)))
        else:
            steps = [step.node for step in block.steps if step.role != "identity"]
            yield root, block, tuple(prefix + name_of(node) for node in steps)
    closed = [root.get_submodule(node.target) for node in nodes if node.op == "call_module"]
    for module in closed if graphs or isinstance(root, jit.ScriptModule) else root.children():
        yield from _search(module, unseen, left)


def _install(root: nn.Module, block: Block, names: Any, scopes: Any, options: Any) -> None:
    callers, (first, *_, last) = block.callers, block.steps
    owner = root.get_submodule(callers[-1])
    scope, key = scopes(owner), first.node.meta["keys"][callers[-1]]
    old = scope.plans.get(key, Plan(" -> ".join(names), True, False, options))  # of other paths
    follows = old.activation_follows and last.role == "activation"
    scope.plans[key] = Plan(old.name, follows, old.interleaved or block.interleaved, options)
    for step in block.steps:
        calls = step.node.meta["callers"][len(callers) - 1 :]
        modules = [root.get_submodule(call.name) for call in calls]
        scope.inner += {*modules, step.module} - {None, owner, *scope.inner}
        if step.module is not None and step is not first:
            scope.as_traced[step.module, "__class__"] = type(step.module)
        for call, module in zip(calls, modules, strict=True):
            for name in call.names - {"training"}:
                if isinstance(flag := inspect.getattr_static(module, name, ()), bool | str | None):
                    scope.as_traced[module, name] = flag
    for path, module in owner.named_modules(remove_duplicate=False):
        if module in scope.inner:
            parent, _, name = path.rpartition(".")
            scope.as_traced[owner.get_submodule(parent), name] = module
    if (conv := first.module) is None:
        scope.functional = True
    elif not isinstance(conv, BlockConv2d):
        options = {"activation": None, "negative_slope": 0.01} | block.options | options
        new = {name: value for name, value in options.items() if not hasattr(conv, name)}
        conv.__class__ = block_class(conv.__class__)
        vars(conv).update(new, _block_options=[*new])

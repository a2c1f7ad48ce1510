"""estimate(): the modelled time of a whole model, with no card."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import ExportedProgram
from torch.fx import GraphModule, Interpreter, Node

from .. import _compat
from .._backends.call import Call
from .._backends.chain import leave_to_torch
from .._build import chips
from .._graph import capture, nodes, passes, report, training
from .._graph.layers import laid_out
from .._graph.optimized import OptimizedModule, freeze
from .._graph.signature import Signature
from . import work
from .profiler import layers, summary
from .profiler.profile import Profile
from .profiler.record import Work
from .run import Run, simulate


class Estimate:
    """What one call of a model costs on a chip, by the timing model. `print` it for the table.

    Attributes:
        soc: the chip's name.
        time_us: from a cold L2, and in inference with the weights packed. The sum over `layers`.
        layers: each fused layer in order, with `.name`, `.time_us`, `.flops` and `.bound`.
        not_modelled: what was left to torch, each with `.name` and `.reason`. Unless it is empty,
            `time_us` is only a part of the model's.
    """

    def __init__(self, run: Run) -> None:
        self._profile = Profile(run._whole_report(), beside_torch=False)
        self.soc, self.time_us = run.soc, run.time_us
        self.layers = layers.layers_of(self._profile.launches, self._profile.chip)
        self.not_modelled = list(self._profile.scope.not_modelled)

    def __str__(self) -> str:
        launches, scope = self._profile.launches, self._profile.scope
        parts = [layers.text(self.layers), layers.totals(self.layers)] if self.layers else []
        if self.not_modelled:
            left = (f"  {name}: {reason}" for name, reason in self.not_modelled)
            parts.append("\n".join(["Not modelled:", *left]))
        total = (
            summary.headline(launches, self._profile.chip, scope),
            summary.caveat(launches, scope),
        )
        return "\n\n".join([*parts, "\n".join(filter(None, total))])

    def __repr__(self) -> str:
        return (
            f"Estimate(soc={self.soc!r}, time_us={self.time_us}, layers={len(self.layers)}, "
            f"not_modelled={len(self.not_modelled)})"
        )

    def save_html(self, path: str | os.PathLike[str]) -> Path:
        """Writes the profile's page, with the table and the costliest launches in detail."""
        Path(path).write_text(self._profile.html(), encoding="utf-8")
        return Path(path)


def estimate(
    model: nn.Module | ExportedProgram,
    example_inputs: tuple[Any, ...] | None = None,
    *,
    soc: str = chips.DEFAULT,
    backward: bool = False,
) -> Estimate:
    """Models one call of `optimize(model, example_inputs)` on a chip, layer by layer.

    With `backward`, it models the kernels of a training step through
    `torch.compile(model, backend="ascend_ops")` instead: forward, and then the gradients of every
    parameter and input that requires one. Those pack their weights on each call. The loss and the
    optimizer are no part of it, nor is what a checkpoint would compute again.

    Args:
        model: a module, a result of `optimize`, or an ExportedProgram, on any device. It must be in
            eval mode unless `backward` is True, and is left as it was.
        example_inputs: a tuple of arguments. An ExportedProgram has its own, which these replace.
        soc: the chip.
        backward: whether to model a training step.

    Raises:
        What `optimize` does for a model that it refuses.
    """
    if not isinstance(backward, bool):
        raise TypeError(f"estimate: backward must be a bool, got {backward!r}")
    if not isinstance(soc, str):
        raise TypeError(f"estimate: soc must be a chip's name, got {soc!r}")
    soc = chips.resolve(soc)
    if not isinstance(model, (nn.Module, ExportedProgram)):
        rule = "must be an nn.Module or an ExportedProgram"
        raise TypeError(f"estimate: model {rule}, got {type(model).__name__}")
    if isinstance(model, ExportedProgram) and example_inputs is None:
        inputs = model.example_inputs or _inputs_as_traced(model)
    elif isinstance(example_inputs, tuple):
        inputs = example_inputs, {}
    else:
        rule = "must be a tuple of arguments, such as (x,)"
        raise TypeError(f"estimate: example_inputs {rule}, got {type(example_inputs).__name__}")

    call = (_training_step if backward else _inference)(model, inputs)
    with torch.no_grad(), simulate(soc, check=False, compute=False, profile=True, slices=0) as run:
        run._layer_of = work.of_call
        call(run)
    for launch in run.launches:
        if launch.time_us is None:
            name = launch.step.label if launch.step else launch.kernel
            raise RuntimeError(f"estimate: {name} cannot be timed, as {launch.untimed}")
    return Estimate(run)


def _inference(model: Any, inputs: Any) -> Callable[[Run], Any]:
    if not isinstance(model, OptimizedModule):
        traced = _compat.tree_map(lambda x: _with_values(x, model), inputs[0])
        model = freeze(model, traced, None, fast_math=False, other_batches=False)
    args, kwargs = _compat.tree_map(_copy_on_cpu, inputs)
    return lambda _: model(*args, **kwargs)


@torch.inference_mode(False)
@torch.enable_grad()
def _training_step(model: Any, inputs: Any) -> Callable[[Run], Any]:
    if isinstance(model, OptimizedModule):
        raise ValueError(
            "estimate: with backward, model must be the original, not an optimized one"
        )
    if any(x.is_meta for x in (*model.parameters(), *model.buffers())):
        raise ValueError("estimate: the model's tensors must be on the CPU or an NPU, not meta")
    inputs = _compat.tree_map(lambda x: _as_on_an_npu(_with_values(x, model)), inputs)
    leaves = _compat.tree_leaves(inputs)
    if isinstance(model, nn.Module):
        model = capture.with_gradients(model, inputs[0])
    elif len(leaves) != len(expected := capture.user_inputs(model)):
        raise TypeError(f"estimate: example_inputs must hold {len(expected)}, got {len(leaves)}")
    elif objection := Signature(model, expected, takes_one=True).objection(leaves):
        raise RuntimeError(f"estimate: {objection}")
    held, given = {**model.state_dict, **model.constants}, iter(leaves)
    specs = model.graph_signature.input_specs
    flat = [_as_on_an_npu(held[spec.target]) if spec.target else next(given) for spec in specs]
    for node in model.graph.nodes:
        if node.meta.get("unbacked_bindings"):
            rule = "no size or number may depend on a tensor's values"
            raise ValueError(f"estimate: with backward, {rule}, as that of {node.name} does")
    halves = training.halves(model.graph_module, flat)
    if not halves:
        raise ValueError("estimate: with backward, a result of the model must require a gradient")

    def step(run: Run) -> None:
        saved: dict[str, Any] = {}
        with torch.autocast("cpu", enabled=False):  # the graphs have its casts
            for half, direction in zip(halves, ("", "backward"), strict=True):
                _Pass(half, run, direction, saved).run()

    return step


class _Pass(Interpreter):
    """Launches our kernels of one half of a step. torch's operators only get room for results."""

    def __init__(self, half: GraphModule, run: Run, direction: str, saved: dict[str, Any]) -> None:
        super().__init__(half)
        nodes.annotate(half.graph)
        self._simulation, self._direction, self._saved = run, direction, saved
        self.extra_traceback = False

    def run_node(self, n: Node) -> Any:
        if n.op == "output":
            self._saved.update((each.name, self.env[each]) for each in n.all_input_nodes)
            return None
        if n.op == "placeholder" and n.name in self._saved:
            return self._saved.pop(n.name)
        is_view = nodes.is_view(n) or n.target is laid_out
        if report.is_ours(n) or (is_view and self.env[n.all_input_nodes[0]] is not None):
            self._simulation._layer_of = functools.partial(self._layer_of, n.meta["label"])
            return super().run_node(n)
        if not nodes.writes_an_input(n) and (left := report.skipped(n)):
            leave_to_torch(*left)
        if (x := nodes.example(n)) is None:
            return None if isinstance(value := nodes.traced_value(n), (tuple, list)) else value
        return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="cpu")

    def _layer_of(self, name: str, call: Call, first_launch: int) -> Work:
        says_so = self._direction in call.name
        operator = call.name if says_so else f"{call.name}, {self._direction}"
        return work.of_call(call, first_launch)._replace(name=name, operator=operator)


def _as_on_an_npu(x: Any) -> Any:
    if not isinstance(x, Tensor):
        return x
    plain = x.clone() if x.is_inference() else x.detach()
    leaf = plain.contiguous().requires_grad_(x.requires_grad)
    return leaf if x.is_leaf else leaf.clone()  # which the model may write to


def _inputs_as_traced(program: ExportedProgram) -> Any:
    """For a program that was saved without its example."""
    leaves = [nodes.as_traced(node.meta["val"]) for node in capture.user_inputs(program)]
    return program.call_spec.in_spec.unflatten(leaves)


def _with_values(x: Any, model: nn.Module | ExportedProgram) -> Any:
    """A meta tensor stands for one on the model's device."""
    if not isinstance(x, Tensor) or not x.is_meta:
        return x
    device = passes.device_of([*model.parameters(), *model.buffers()])
    return torch.zeros_like(x, device=device, requires_grad=x.requires_grad)


def _copy_on_cpu(x: Any) -> Any:
    """A copy, as a model may write to its input."""
    if not isinstance(x, Tensor):
        return x
    return torch.zeros_like(x, device="cpu") if x.is_meta else x.detach().to("cpu", copy=True)

"""estimate(): the modelled time of a whole model, with no card."""

import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import ExportedProgram

from .. import _compat
from .._build import chips
from .._graph import capture, nodes, passes
from .._graph.optimized import OptimizedModule, freeze
from .profiler import layers, summary
from .profiler.profile import Profile
from .run import Run, simulate


class Estimate:
    """What one call of a model costs on a chip, by the timing model. `print` it for the table.

    Attributes:
        soc: the chip's name.
        time_us: from a cold L2, with the weights already packed. It is the sum over `layers`.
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

    Args:
        model: a module in eval mode, a result of `optimize`, or an ExportedProgram, on any device.
        example_inputs: a tuple of arguments. An ExportedProgram has its own, which these replace.
        soc: the chip.
        backward: must be False, as only inference is modelled.

    Raises:
        What `optimize` does for a model that it refuses.
    """
    if backward is not False:
        if backward is not True:
            raise TypeError(f"estimate: backward must be a bool, got {backward!r}")
        raise NotImplementedError("estimate: backward must be False: only inference is modelled")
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

    if not isinstance(model, OptimizedModule):
        traced = _compat.tree_map(lambda x: _with_values(x, model), example_inputs)
        model = freeze(model, traced, None, fast_math=False, other_batches=False)
    args, kwargs = _compat.tree_map(_copy_on_cpu, inputs)
    with torch.no_grad(), simulate(soc, check=False, compute=False, profile=True, slices=0) as run:
        run._calls_are_layers = True
        model(*args, **kwargs)
    for launch in run.launches:
        if launch.time_us is None:
            name = launch.step.label if launch.step else launch.kernel
            raise RuntimeError(f"estimate: {name} cannot be timed, as {launch.untimed}")
    return Estimate(run)


def _inputs_as_traced(program: ExportedProgram) -> Any:
    """For a program that was saved without its example."""
    leaves = [nodes.as_traced(node.meta["val"]) for node in capture.user_inputs(program)]
    return program.call_spec.in_spec.unflatten(leaves)


def _with_values(x: Any, model: nn.Module | ExportedProgram) -> Any:
    """A meta tensor stands for one on the model's device."""
    if not isinstance(x, Tensor) or not x.is_meta:
        return x
    return torch.zeros_like(x, device=passes.device_of([*model.parameters(), *model.buffers()]))


def _copy_on_cpu(x: Any) -> Any:
    """A copy, as a model may write to its input."""
    if not isinstance(x, Tensor):
        return x
    return torch.zeros_like(x, device="cpu") if x.is_meta else x.detach().to("cpu", copy=True)

"""A run of layers with nothing of torch's between them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .. import _compat
from .._backends import diversion
from .._backends.chain import ChainRunner
from . import layers
from .for_ascend import AscendLowering
from .for_cpu import CpuLowering
from .lowering import Lowered
from .program import Program
from .weights import Weights

MOST_SHAPES = 64


class Segment:
    """It is one chain for each shape of its inputs. For a tracer, its layers run in turn.

    Args:
        orders: the order in memory of each result's dimensions.
        examples: its inputs at the traced sizes, as meta tensors and ints.
    """

    def __init__(
        self,
        program: Program,
        orders: Sequence[tuple[int, ...]],
        examples: list[Any],
    ) -> None:
        self.program, self.orders = program, orders
        self.examples = examples
        self._lowered: dict[Any, Lowered] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Segment, (self.program, self.orders, self.examples)

    def prepare(self, weights: Weights, device: torch.device) -> None:
        """Puts its constants on an NPU."""
        AscendLowering(self.program, self.orders, self.examples, weights).lowered(device)

    def __call__(self, inputs: list[Any], weights: Weights, device: torch.device) -> list[Tensor]:
        is_native = device.type != "npu" and not isinstance(diversion.current(), ChainRunner)
        if is_native and not _has_plain_memory(inputs, device):
            results = self.program.run(inputs, weights, device)
            return list(map(layers.laid_out, results, self.orders))
        if not is_native and (torch.jit.is_tracing() or torch.compiler.is_exporting()):
            raise RuntimeError(
                "optimize: a chain of layers cannot be traced: trace the model itself"
            )
        inputs = [x.resolve_neg() if isinstance(x, Tensor) else x for x in inputs]
        key = tuple([(x.shape, x.stride()) if isinstance(x, Tensor) else x for x in inputs])
        known = weights.cpu_lowerings[self] if is_native else self._lowered
        if (lowered := known.get(key)) is None:
            lowering = CpuLowering if is_native else AscendLowering
            lowered = lowering(self.program, self.orders, inputs, weights).lowered(device)
            if len(known) >= MOST_SHAPES:
                known.clear()
            known[key] = lowered
        outputs = [
            torch.empty_strided(sizes, strides, dtype=dtype, device=device)
            for sizes, strides, dtype in lowered.outputs
        ]
        if lowered.chain.steps:
            tensors = [x for x in inputs if isinstance(x, Tensor)]
            if lowered.run_on_cpu:
                lowered.run_on_cpu(tensors, outputs)
            else:
                lowered.chain.run([weights.copy_of(lowered.pack, device), *tensors], outputs)
        return outputs


def _has_plain_memory(inputs: list[Any], device: torch.device) -> bool:
    """Whether the CPU's kernels may read the tensors, with nothing of torch's seeing it."""
    kinds = {type(x) for x in inputs if isinstance(x, Tensor)}
    return (
        device.type == "cpu"
        and kinds <= {Tensor, nn.Parameter}
        and diversion.current() is None
        and not _compat.calls_are_recorded()
    )

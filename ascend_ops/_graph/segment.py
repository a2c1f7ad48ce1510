"""A run of layers with nothing of torch's between them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._backends import diversion
from .._backends.chain import ChainRunner
from . import layers
from .lowering import Lowered, lower
from .program import Program
from .weights import Weights

MOST_SHAPES = 64


class Segment:
    """On Ascend it is one chain for each shape of its inputs. Elsewhere its layers run in turn.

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
        """Puts its constants on the device."""
        lower(self.program, self.orders, self.examples, weights, device)

    def __call__(self, inputs: list[Any], weights: Weights, device: torch.device) -> list[Tensor]:
        if device.type != "npu" and not isinstance(diversion.current(), ChainRunner):
            results = self.program.run(inputs, weights, device)
            return list(map(layers.laid_out, results, self.orders))
        if torch.jit.is_tracing() or torch.compiler.is_exporting():
            raise RuntimeError(
                "optimize: a chain of layers cannot be traced: trace the model itself"
            )
        inputs = [x.resolve_neg() if isinstance(x, Tensor) else x for x in inputs]
        key = tuple([(x.shape, x.stride()) if isinstance(x, Tensor) else x for x in inputs])
        lowered = self._lowered.get(key) or self._lower(key, inputs, weights, device)
        outputs = [
            torch.empty_strided(sizes, strides, dtype=dtype, device=device)
            for sizes, strides, dtype in lowered.outputs
        ]
        if lowered.chain.steps:
            tensors = [x for x in inputs if isinstance(x, Tensor)]
            lowered.chain.run([weights.copy_of(lowered.pack, device), *tensors], outputs)
        return outputs

    def _lower(
        self, key: Any, inputs: list[Any], weights: Weights, device: torch.device
    ) -> Lowered:
        lowered = lower(self.program, self.orders, inputs, weights, device)
        if len(self._lowered) >= MOST_SHAPES:
            self._lowered.clear()
        self._lowered[key] = lowered
        return lowered

"""The steps that take layers with weights on the CPU, where all of them are convolutions.

A chain's arena is kept between calls if it is at most 512 MiB. Weights are packed in the first call
that needs them, and kept beside the plain ones: 3x3 filters take 4 times their size with F(4x4),
and 1.8 with F(2x2), which a layer takes if it would pass 64 MiB. Another batch size may choose
another method, and so add a copy.

Where a layer's activations outweigh its weights, each thread keeps to its own rows, which the layer
before left in its cache. Elsewhere the threads share out the filters. In a batch, each thread takes
whole images through the early layers, with no barrier between them.
"""

import math
from typing import Any

import torch
from torch import Tensor

from .._backends.call import span_elems
from . import layers
from .lowering import Lowered, Lowering, as_filters
from .program import Call
from .steps import NO_EPILOGUE, UNIT_FILTER, Place
from .stretches import CpuSteps
from .weights import Recipe


class CpuLowering(Lowering):
    _STEPS = CpuSteps

    def lowered(self, device: torch.device) -> Lowered:
        # Weights that the kernels read where they lie. Their slots follow the outputs'.
        self._borrowed: list[Tensor] = []
        end = len(self._slots)
        first = end - len(self._outputs)
        lowered, borrowed = super().lowered(device), self._borrowed
        pack = self._weights.copy_of(lowered.pack, device)
        layouts = [pack, *self._slots[:first]], self._slots[first:end]
        run = self._weights.native().bind(lowered.chain, *layouts, borrowed)
        return lowered._replace(
            run_on_cpu=lambda inputs, outputs: run([pack, *inputs, *outputs, *borrowed])
        )

    def _frozen_filters(
        self, call: Call, given: dict[str, Any], names: tuple[Any, ...]
    ) -> dict[str, Any]:
        frozen = {"frozen": self._weights.number((call.function, names[0]))}
        if call.function is layers.transposed_layer:
            return frozen | {"packed": Recipe("groups", names)}
        weight, x = given["weight"], self._weights.tensors[names[0]]
        if span_elems(x) <= x.numel():
            self._borrowed.append(x)
            weight = self._in_next_slot(x)
        return frozen | {"weight": as_filters(weight), "bias": given["bias"]}

    def _add_product(self, call: Call, given: dict[str, Any], out: Place, flops: int) -> bool:
        """Each pair of matrices is a group of a 1x1 convolution."""
        if call.function is not layers.product_layer:
            return False
        if not out.layout.numel():
            return True
        a = given["a"].viewed(lambda x: x if x.dim() > 1 else x[None])
        b = given["b"].viewed(lambda x: x.mT if x.dim() > 1 else x[None])
        batch = torch.broadcast_shapes(a.layout.shape[:-2], b.layout.shape[:-2])
        groups, (rows, depth), columns = math.prod(batch), a.layout.shape[-2:], b.layout.shape[-2]
        a = a.viewed(lambda x: x.expand(*batch, -1, -1).movedim(-2, 0))
        b = b.viewed(lambda x: x.expand(*batch, -1, -1))
        sums = Place.new(out.layout.view(rows, groups * columns))
        arguments = {
            "x": self._as_image(self._reshaped(a, (rows, groups * depth))),
            "weight": as_filters(self._reshaped(b, (groups * columns, depth))),
            "groups": groups,
        }
        arguments |= UNIT_FILTER | NO_EPILOGUE
        self._steps.add("conv_layer", arguments, self._as_image(sums), call.label, flops)
        result = sums.viewed(lambda x: x.view(rows, *batch, columns).movedim(0, -2))
        self._steps.copy(result, out.viewed(lambda x: x.view(result.layout.shape)), call.label)
        return True

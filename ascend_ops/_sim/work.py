"""What a profile is told of the layer that some launches compute."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.utils.flop_counter import flop_registry

from .._backends.call import Call
from .._backends.chain import Step, View
from .profiler.record import Work


def of_step(step: Step, first_launch: int) -> Work:
    views = [each for each in (*step.arguments.values(), step.out) if isinstance(each, View)]
    size_bytes = sum(_distinct(view.sizes, view.strides) * view.dtype.itemsize for view in views)
    name = step.label or step.name
    return Work(first_launch, name, step.name, step.out.sizes, step.flops, size_bytes)


def of_call(call: Call, first_launch: int) -> Work:
    """For a model that calls one of our operators itself."""
    values, out = call.arguments.values(), next(filter(Tensor.numel, call.outputs), call.outputs[0])
    tensors = [x for x in (*values, *call.outputs) if isinstance(x, Tensor)]
    size_bytes = sum(_distinct(x.shape, x.stride()) * x.itemsize for x in tensors)
    formula = flop_registry.get(getattr(torch.ops.ascend_ops, call.name))
    flops = formula(*values, out_val=out) if formula else 0
    return Work(
        first_launch, f"ascend_ops.{call.name}", call.name, (*out.shape,), flops, size_bytes
    )


def _distinct(sizes: Iterable[int], strides: Iterable[int]) -> int:
    return math.prod(size for size, stride in zip(sizes, strides, strict=True) if stride)

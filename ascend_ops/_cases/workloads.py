"""The shapes that every benchmark times, with the least work that each needs."""

import fnmatch
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .. import _oracle
from .._simulator.run import Run, simulate
from .conv_cases import NETWORKS
from .data import Call, Shape, label, normal

CONVOLUTION = "fused_conv2d_maxpool"


@dataclass(frozen=True)
class Workload:
    name: str
    op: str
    shapes: tuple[Shape, ...]  # of the tensor arguments
    options: dict[str, Any] = field(default_factory=dict)

    def call(self, dtype: torch.dtype, device: str = "cpu") -> Call:
        """The call on signed random values. `call()` runs it, and `stock(call)` runs torch's."""
        tensors = [normal(shape, dtype) for shape in self.shapes]
        if self.op == CONVOLUTION:
            tensors[1] *= math.prod(self.shapes[1][1:]) ** -0.5
        return Call(self.op, *(x.to(device) for x in tensors), **self.options)

    def empty_call(self, dtype: torch.dtype, device: str = "cpu") -> Call:
        """The call on untouched memory, for when the values don't matter."""
        tensors = (torch.empty(shape, dtype=dtype, device=device) for shape in self.shapes)
        return Call(self.op, *tensors, **self.options)

    @property
    def flops(self) -> int:
        """Two for each multiply-add of the direct convolution. Add and transpose count none."""
        if self.op != CONVOLUTION:
            return 0
        conv = {k: v for k, v in self.options.items() if k in ("stride", "padding", "groups")}
        unpooled = _oracle.unfused(*self.empty_call(torch.float32, "meta").args, pool=1, **conv)
        return 2 * unpooled.numel() * math.prod(self.shapes[1][1:])

    def input_bytes(self, dtype: torch.dtype) -> int:
        return sum(map(math.prod, self.shapes)) * dtype.itemsize

    def output_bytes(self, dtype: torch.dtype) -> int:
        return self.empty_call(dtype, "meta")().nbytes

    def modelled(self, dtype: torch.dtype, soc: str, **options: Any) -> Run:
        """One call on the timing model, with a cold L2. `options` are those of `simulate`."""
        with simulate(soc, check=False, compute=False, **options) as run:
            self.empty_call(dtype)()
        return run


def stock(call: Call) -> Tensor:
    """What a user without this package would run."""
    if call.op == "vector_add":
        return torch.add(*call.args, **call.kwargs)
    if call.op == "transpose":
        return call.args[0].transpose(*(call.args[1:] or (-2, -1))).contiguous()
    if call.kwargs.get("pool") == 1:
        conv = {name: value for name, value in call.kwargs.items() if name != "pool"}
        return torch.nn.functional.conv2d(*call.args, **conv)
    return _oracle.unfused(*call.args, **call.kwargs)


def _convolution(
    name: str, shape: Shape, filters: int, size: int, options: dict[str, Any]
) -> Workload:
    # Without the activation, for which stock torch would need one more pass.
    options = {k: v for k, v in options.items() if k not in ("activation", "negative_slope")}
    weight = (filters, shape[1] // options.get("groups", 1), size, size)
    return Workload(name, CONVOLUTION, (shape, weight, (filters,)), options)


_BLOCKS = {name: _convolution(name, shape, *rest) for name, shape, _, *rest in NETWORKS}
_MAIN = (
    *("headline", "headline-unpooled", "small", "mid", "vgg-1", "vgg-3", "vgg-5"),
    *("resnet-stem", "alexnet-2", "yolo-1", "lenet-1"),
)

CONVOLUTIONS = [_BLOCKS[name] for name in _MAIN]
OTHER_CONVOLUTIONS = [
    *(block for name, block in _BLOCKS.items() if name not in _MAIN),
    _convolution("depthwise", (8, 128, 56, 56), 128, 3, {"padding": 1, "groups": 128, "pool": 1}),
]
TRANSPOSES = [
    Workload(label("transpose", shape), "transpose", (shape,))
    for shape in ((4096, 4096), (1024, 1024), (4097, 4095), (65_536, 13), (8, 1024, 4096))
]
ADDS = [
    Workload(label("add", shape), "vector_add", (shape, shape))
    for shape in ((25_600,), (4096, 7168), (2**26,))
]
WORKLOADS = [*CONVOLUTIONS, *TRANSPOSES, *ADDS]


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Whether there are no patterns, or one is a part of `name` or a wildcard for all of it."""
    return not patterns or any(each in name or fnmatch.fnmatch(name, each) for each in patterns)


def smallest_of_each_operator() -> list[Workload]:
    by_size = sorted(WORKLOADS, key=lambda each: (each.flops, each.input_bytes(torch.float16)))
    return list({each.op: each for each in reversed(by_size)}.values())

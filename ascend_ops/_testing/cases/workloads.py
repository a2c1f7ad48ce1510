"""The shapes that every benchmark times, with the least work that each needs."""

import fnmatch
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from ..._sim.run import Run, simulate
from .. import oracle
from .conv_cases import NETWORKS
from .data import Call, Shape, as_view, label, normal
from .training_cases import with_choices

CONVOLUTION = "fused_conv2d_maxpool"
CONVOLVING = (CONVOLUTION, "conv2d")
BACKWARD = "conv2d_backward"

_BLOCK_BYTES = 32


@dataclass(frozen=True)
class Workload:
    name: str
    op: str
    shapes: tuple[Shape, ...]  # of the tensor arguments
    options: dict[str, Any] = field(default_factory=dict)

    def call(self, dtype: torch.dtype, device: str = "cpu") -> Call:
        """The call on signed random values. `call()` runs it, and `stock(call)` runs torch's."""
        tensors = [normal(shape, dtype) for shape in self.shapes]
        if self.op in (*CONVOLVING, "matmul"):
            tensors[1] *= math.prod(self.shapes[1][1:]) ** -0.5
        return Call(self.op, *(x.to(device) for x in tensors), **self.options)

    def stock_work(self, call: Call) -> Callable[[], Any]:
        """What to time beside `call`."""
        return lambda: stock(call)

    def empty_call(self, dtype: torch.dtype, device: str = "cpu") -> Call:
        """The call on untouched memory, for when the values don't matter."""
        tensors = (torch.empty(shape, dtype=dtype, device=device) for shape in self.shapes)
        return Call(self.op, *tensors, **self.options)

    @property
    def flops(self) -> int:
        """Two for each multiply-add of a product or a direct convolution. Others count none."""
        if self.op == "matmul":
            return 2 * math.prod(self.shapes[0]) * self.shapes[1][0]
        if self.op not in CONVOLVING:
            return 0
        conv = {k: v for k, v in self.options.items() if k in oracle.CONV_SIZES}
        unpooled = oracle.unfused(*self.empty_call(torch.float32, "meta").args, pool=1, **conv)
        return 2 * unpooled.numel() * math.prod(self.shapes[1][1:])

    def input_bytes(self, dtype: torch.dtype) -> int:
        if self.op == "as_strided":
            return _touched_bytes(self.options["size"], self.options["stride"], dtype.itemsize)
        return sum(map(math.prod, self.shapes)) * dtype.itemsize

    def output_bytes(self, dtype: torch.dtype) -> int:
        return self.empty_call(dtype, "meta")().nbytes

    def modelled(
        self, dtype: torch.dtype, soc: str, channels_last: bool = False, **options: Any
    ) -> Run:
        """One call on the timing model, with a cold L2. `options` are those of `simulate`."""
        call = self.empty_call(dtype)
        if channels_last:
            call = call.map_tensors(_channels_last)
        with simulate(soc, check=False, compute=False, **options) as run:
            call()
        return run


class Backward(Workload):
    """The gradients of the convolution that has these shapes and options."""

    @property
    def forward(self) -> Workload:
        options = {k: v for k, v in self.options.items() if k != "wants_x"}
        return Workload(self.name, CONVOLUTION, self.shapes, options)

    def call(self, dtype: torch.dtype, device: str = "cpu") -> Call:
        return self._after(self.forward.call(dtype, device), lambda each: each)

    def stock_work(self, call: Call) -> Callable[[], Any]:
        """torch's backward, through a forward pass that is made here."""
        grad, x, weight = call.args[:3]
        inputs = [x.detach().requires_grad_(self.options.get("wants_x", True))]
        inputs += [each.detach().requires_grad_() for each in (weight, x.new_zeros(len(weight)))]
        inputs = inputs[: len(self.shapes)]
        result = stock(Call(CONVOLUTION, *inputs, **self.forward.options))
        wanted = [each for each in inputs if each.requires_grad]
        return lambda: torch.autograd.grad(result, wanted, grad, retain_graph=True)

    def empty_call(self, dtype: torch.dtype, device: str = "cpu") -> Call:
        forward = self.forward.empty_call(dtype, "meta")
        return self._after(forward, lambda each: torch.empty_like(each, device=device))

    @property
    def flops(self) -> int:
        return self.forward.flops * (1 + self.options.get("wants_x", True))

    def input_bytes(self, dtype: torch.dtype) -> int:
        return sum(each.nbytes for each in self.empty_call(dtype, "meta").tensors)

    def output_bytes(self, dtype: torch.dtype) -> int:
        return sum(each.nbytes for each in self.empty_call(dtype, "meta")())

    def _after(self, forward: Call, placed: Callable[[Tensor], Tensor]) -> Call:
        """The result stands for its own gradient."""
        result, *kept = with_choices(forward)()
        tensors = map(placed, (result, *forward.args[:2], *kept))
        options = {"pool": 2, "wants_bias": len(self.shapes) > 2, **self.options}
        return Call(BACKWARD, *tensors, **options)


def _channels_last(x: Tensor) -> Tensor:
    return as_view(x, "channels_last") if x.dim() == 4 and x.is_floating_point() else x


def _touched_bytes(size: Shape, stride: Shape, elem_bytes: int) -> int:
    """What a view reads, with the gaps that are too short for a copy to skip."""
    total = elem_bytes
    for step, extent in sorted(zip((abs(s) * elem_bytes for s in stride), size, strict=True)):
        total = total + (extent - 1) * step if step < total + _BLOCK_BYTES else total * extent
    return total


def _stock_as_strided(x: Tensor, size: Shape, stride: Shape, storage_offset: int) -> Tensor:
    """torch has no negative strides, so it flips the opposite view."""
    flipped = [dim for dim, step in enumerate(stride) if step < 0]
    start = storage_offset + sum((size[dim] - 1) * stride[dim] for dim in flipped)
    view = x.as_strided(size, [abs(step) for step in stride], start)
    return view.flip(flipped) if flipped else view.clone(memory_format=torch.contiguous_format)


def _stock_matmul(*tensors: Tensor, activation: str | None = None, **_: Any) -> Tensor:
    """Every workload's second operand is laid out as the weight of a linear layer."""
    y = torch.nn.functional.linear(*tensors)
    return y.relu_() if activation else y


def _stock_convolution(*tensors: Any, **options: Any) -> Tensor:
    if options.get("pool") != 1:
        return oracle.unfused(*tensors, **options)
    del options["pool"]
    return torch.nn.functional.conv2d(*tensors, **options)


_STOCK: dict[str, Callable[..., Tensor]] = {
    "vector_add": torch.add,
    "transpose": lambda x, *dims: x.transpose(*(dims or (-2, -1))).contiguous(),
    "as_strided": _stock_as_strided,
    "matmul": _stock_matmul,
    CONVOLUTION: _stock_convolution,
    "conv2d": oracle.unfused_conv2d,
}


def stock(call: Call) -> Tensor:
    """What a user without this package would run."""
    return _STOCK[call.op](*call.args, **call.kwargs)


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
POINTWISE = Workload(
    "pointwise-silu", "conv2d", ((8, 256, 28, 28), (512, 256, 1, 1), (512,)), {"activation": "silu"}
)


def _backward(forward: Workload) -> Backward:
    # Nobody wants the gradient of an image.
    options = forward.options | {"wants_x": forward.shapes[0][1] > 3}
    return Backward(f"backward-{forward.name}", BACKWARD, forward.shapes, options)


def _layer(name: str, shape: Shape, filters: int, size: int, **options: Any) -> Workload:
    """Without a bias, as before a batch norm."""
    layer = _convolution(name, shape, filters, size, {"padding": size // 2, "pool": 1, **options})
    return replace(layer, shapes=layer.shapes[:2])


_LAYERS = [
    _layer("resnet-3x3", (32, 512, 7, 7), 512, 3),
    _layer("resnet-3x3-strided", (32, 128, 56, 56), 128, 3, stride=2),
    _layer("resnet-1x1", (32, 1024, 14, 14), 256, 1),
    _layer("resnet-1x1-strided", (32, 256, 56, 56), 512, 1, stride=2),
    _layer("resnext-groups", (8, 128, 56, 56), 128, 3, groups=32),
    _layer("mobilenet-depthwise", (32, 960, 7, 7), 960, 3, groups=960),
    _layer("mobilenet-strided", (8, 96, 112, 112), 96, 3, groups=96, stride=2),
    _layer("deeplab-dilated", (4, 512, 64, 64), 256, 3, padding=24, dilation=24),
]
GRADIENTS = [*map(_backward, (*CONVOLUTIONS, OTHER_CONVOLUTIONS[-1], *_LAYERS))]
TRANSPOSES = [
    Workload(label("transpose", shape), "transpose", (shape,))
    for shape in ((4096, 4096), (1024, 1024), (4097, 4095), (65_536, 13), (8, 1024, 4096))
]
ADDS = [
    Workload(label("add", shape), "vector_add", (shape, shape))
    for shape in ((25_600,), (4096, 7168), (2**26,))
]
# M x K x N, with the second operand as the weight of a linear layer.
MATMULS = [
    *(
        Workload(label("matmul", (m, k, n)), "matmul", ((m, k), (n, k)), {"transpose_b": True})
        for m, k, n in ((8192, 8192, 8192), (4096, 3840, 384), (5120, 2049, 2048), (8, 7168, 2112))
    ),
    Workload(
        "matmul-4096x1024x4096-bias-relu",
        "matmul",
        ((4096, 1024), (4096, 1024), (4096,)),
        {"transpose_b": True, "activation": "relu"},
    ),
]
STRIDED_COPIES = [
    Workload(
        label("as_strided", name),
        "as_strided",
        ((elems,),),
        {"size": size, "stride": stride, "storage_offset": offset},
    )
    for name, elems, size, stride, offset in (
        ("copy", 2**24, (2**24,), (1,), 0),
        ("crop", 4096 * 8192, (4096, 4096), (8192, 1), 5),
        ("short-rows", 2**24, (2**20, 13), (16, 1), 0),
        ("toeplitz", 4096, (2048, 2048), (1, -1), 2047),
        ("every-third", 3 * 2**23, (2**23,), (3,), 0),
        ("flip", 2**24, (2**24,), (-1,), 2**24 - 1),
    )
]
WORKLOADS = [*CONVOLUTIONS, POINTWISE, *TRANSPOSES, *ADDS, *MATMULS, *STRIDED_COPIES]
WITH_GRADIENTS = [*WORKLOADS, *GRADIENTS]


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Whether there are no patterns, or one is a part of `name` or a wildcard for all of it."""
    return not patterns or any(each in name or fnmatch.fnmatch(name, each) for each in patterns)


def smallest_of_each_operator() -> list[Workload]:
    by_size = sorted(WORKLOADS, key=lambda each: (each.flops, each.input_bytes(torch.float16)))
    return list({each.op: each for each in reversed(by_size)}.values())

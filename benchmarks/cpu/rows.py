"""The rows of the CPU benchmark's tables: networks, and single calls."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from ascend_ops._build import cache
from ascend_ops._testing.cases import workloads
from ascend_ops._testing.cases.data import Call
from ascend_ops._testing.cases.workloads import CONVOLUTION, CONVOLVING, Workload

from .. import networks

Key = list[str | Path]


def as_list(result: Tensor | tuple[Tensor, ...] | list[Tensor]) -> list[Tensor]:
    return list(result) if isinstance(result, tuple | list) else [result]


@dataclass(frozen=True)
class Network:
    network: str
    batch: int
    dtype: torch.dtype = torch.float32
    fast_math: bool = False

    @property
    def name(self) -> str:
        return f"{self.network}, batch {self.batch}"

    @property
    def key(self) -> Key:
        """All that the float32 model depends on."""
        sources = sorted(Path(networks.__file__).parent.glob("*.py"))
        return [self.network, torch.__version__, *sources]

    @property
    def flops(self) -> int:
        """Two for each multiply-add of its linear layers and direct convolutions."""
        build, shape = networks.NETWORKS[self.network]
        with torch.device("meta"):
            model = build().eval()
            with FlopCounterMode(display=False) as counter:
                model(torch.empty(1, *shape))
        return self.batch * counter.get_total_flops()

    def model(self) -> nn.Module:
        """In float32, as are the inputs."""

        def build(directory: Path) -> None:
            torch.manual_seed(0)
            model = networks.with_random_statistics(networks.NETWORKS[self.network][0]())
            torch.save(model, directory / "model.pt")

        directory = cache.cached("benchmark-model", self.key, build)
        return torch.load(directory / "model.pt", weights_only=False)

    def inputs(self) -> list[Tensor]:
        shape = (self.batch, *networks.NETWORKS[self.network][1])
        return [torch.randn(shape, generator=torch.Generator().manual_seed(1))]

    def answer(self) -> list[Tensor]:
        """Eager torch's, in float32."""

        def build(directory: Path) -> None:
            torch.save(as_list(self.model()(*self.inputs())), directory / "answer.pt")

        directory = cache.cached("benchmark-answer", [*self.key, str(self.batch)], build)
        return torch.load(directory / "answer.pt")


def stock_function(call: Call) -> Callable[..., Tensor]:
    """With the options sorted out beforehand, so that a tiny call pays for torch alone."""
    if call.op == "vector_add":
        return torch.add
    if call.op == "transpose":
        return lambda x: x.transpose(-2, -1).contiguous()
    get = call.kwargs.get
    options = {k: v for k, v in call.kwargs.items() if k in ("stride", "padding", "groups")}
    convolve = functools.partial(F.conv2d, **options)
    pool = get("pool", 2) if call.op == CONVOLUTION else 1
    window = pool, get("pool_stride", pool), get("pool_padding", 0), 1, get("ceil_mode", False)
    return convolve if pool == 1 else lambda *args: F.max_pool2d(convolve(*args), *window)


class _Stock(nn.Module):
    def __init__(self, call: Call, weights: list[Tensor]) -> None:
        super().__init__()
        self.function, self.weights = stock_function(call), nn.ParameterList(weights)

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs, *self.weights)


@dataclass(frozen=True)
class Layer:
    """One call of an operator. As a model, a convolution has its weights as parameters."""

    workload: Workload
    dtype: torch.dtype = torch.float32
    fast_math: bool = False

    @property
    def name(self) -> str:
        notes = [", fast_math"] * self.fast_math + [", bfloat16"] * (self.dtype == torch.bfloat16)
        return "".join([self.workload.name, *notes])

    @property
    def key(self) -> Key:
        return [repr(self.workload), torch.__version__]

    @property
    def flops(self) -> int:
        return self.workload.flops

    @property
    def batch(self) -> int:
        return self.workload.shapes[0][0]

    @property
    def convolves(self) -> bool:
        return self.workload.op in CONVOLVING

    def call(self) -> Call:
        """In float32."""
        torch.manual_seed(0)
        return self.workload.call(torch.float32)

    def model(self) -> nn.Module:
        call = self.call()
        return _Stock(call, list(call.args[1:]) if self.convolves else []).eval()

    def inputs(self) -> list[Tensor]:
        return list(self.call().args[: 1 if self.convolves else None])

    def answer(self) -> list[Tensor]:
        call = self.call()
        return [stock_function(call)(*call.args)]


Row = Network | Layer


def _convolution(shape: tuple[int, ...], filters: int, size: int = 3, **options: int) -> Layer:
    name = f"{'x'.join(map(str, shape))} to {filters}, {size}x{size}"
    name += "".join(f", {key} {value}" for key, value in options.items())
    shapes = (shape, (filters, shape[1] // options.get("groups", 1), size, size), (filters,))
    return Layer(Workload(name, CONVOLUTION, shapes, {"padding": size // 2, **options}))


def _unpooled(shape: tuple[int, ...], filters: int, size: int, **options: int) -> Layer:
    return Layer(replace(_convolution(shape, filters, size, **options).workload, op="conv2d"))


_NAMED = {each.name: each for each in (*workloads.CONVOLUTIONS, *workloads.OTHER_CONVOLUTIONS)}

# These have a geometric mean of their own, and are also timed in bfloat16.
MAIN_NETWORKS = ("resnet18", "resnet50", "vgg16", "mobilenet_v2")
OTHER_NETWORKS = tuple(name for name in networks.NETWORKS if name not in MAIN_NETWORKS)

HEADLINES = [
    Layer(_NAMED["headline"]),
    Layer(_NAMED["headline"], fast_math=True),
    Layer(_NAMED["headline"], torch.bfloat16),
]
MAIN = [Layer(each) for each in workloads.CONVOLUTIONS]
# Little arithmetic for their bytes: 1x1, depthwise and RGB layers with no pool.
LIGHT = [
    _unpooled((8, 256, 28, 28), 128, 1),
    _unpooled((1, 64, 56, 56), 256, 1),
    _unpooled((1, 1024, 14, 14), 256, 1),
    _unpooled((8, 128, 56, 56), 128, 3, groups=128),
    _unpooled((1, 96, 112, 112), 96, 3, stride=2, groups=96),
    _unpooled((1, 576, 14, 14), 576, 3, groups=576),
    _unpooled((1, 3, 224, 224), 64, 3),
    _unpooled((1, 3, 224, 224), 32, 3, stride=2),
    _unpooled((8, 3, 224, 224), 64, 7, stride=2),
]
STEMS = [
    Layer(each)
    for each in _NAMED.values()
    if each.shapes[0][1] == 3 and each.options.get("pool") != 1
]
OTHERS = [
    _convolution((4, 64, 112, 112), 64),
    _convolution((2, 80, 101, 99), 72),
    _convolution((1, 128, 112, 112), 128),
    _convolution((1, 512, 28, 28), 512),
    _convolution((1, 64, 224, 224), 64, pool=1),
    _convolution((32, 512, 7, 7), 512, pool=1),
    _convolution((8, 64, 56, 56), 128, stride=2),
    *(layer for layer in map(Layer, workloads.OTHER_CONVOLUTIONS) if layer not in STEMS),
    *(Layer(_NAMED[name], torch.bfloat16) for name in ("vgg-1", "vgg-3", "vgg-5", "resnet-stem")),
]
COPIES = [Layer(each) for each in (*workloads.TRANSPOSES, *workloads.ADDS[1:])]
TINY = [
    Layer(Workload("add-4x4", "vector_add", ((4, 4), (4, 4)))),
    Layer(workloads.ADDS[0]),
    Layer(Workload("transpose-4x4", "transpose", ((4, 4),))),
    _convolution((1, 2, 6, 6), 2),
]

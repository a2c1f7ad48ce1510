"""A small residual network with random weights, for the demo and for `verify`."""

import copy

import torch
from torch import Tensor, nn

import ascend_ops


def _unit(channels: int, filters: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
    conv = nn.Conv2d(channels, filters, size, stride, size // 2, groups=groups, bias=False)
    nn.init.kaiming_normal_(conv.weight)
    norm = nn.BatchNorm2d(filters)
    norm.running_mean, norm.running_var = torch.randn(filters) / 4, torch.rand(filters) + 0.5
    return nn.Sequential(conv, norm)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = _unit(3, 64, 7, stride=2)
        self.conv1, self.conv2 = _unit(64, 64, 3), _unit(64, 64, 3)
        self.depthwise, self.pointwise = _unit(64, 64, 3, stride=2, groups=64), _unit(64, 256, 1)
        self.classifier = nn.Linear(256, 1000)

    def forward(self, x: Tensor) -> Tensor:
        x = nn.functional.max_pool2d(self.stem(x).relu(), 3, 2, 1)
        x = (x + self.conv2(self.conv1(x).relu())).relu()
        x = nn.functional.silu(self.pointwise(nn.functional.relu6(self.depthwise(x))))
        return self.classifier(x.mean((2, 3)))


class NetworkJob:
    """The network in float16, optimised for one image."""

    op = "a whole network after optimize"

    def __init__(self, side: int = 224) -> None:
        self.tensors = (torch.randn(1, 3, side, side).half(),)
        self.model = Network().eval().half()
        self.fast = ascend_ops.optimize(self.model, self.tensors)

    def run(self, device: str) -> Tensor:
        return copy.deepcopy(self.fast).to(device)(self.tensors[0].to(device))

    @torch.no_grad()
    def expected(self) -> tuple[Tensor, Tensor]:
        """The right values, and a tolerance of twice the error of eager torch."""
        exact = copy.deepcopy(self.model).double()(self.tensors[0].double())
        eager_error = (self.model(*self.tensors) - exact).abs().max()
        return exact, 2 * eager_error + 1e-5 * exact.abs().max()

"""A small residual network with random weights, for the demo."""

import torch
from torch import Tensor, nn

IMAGE_SHAPE = (1, 3, 224, 224)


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

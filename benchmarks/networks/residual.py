"""ResNet (He et al. 2016) and ResNeXt (Xie et al. 2017), named so that timm's checkpoints load."""

from torch import Tensor, nn

from .parts import unit


class _Block(nn.Module):
    """Two 3x3 layers, or with `inner` a bottleneck of that many channels."""

    def __init__(self, channels: int, filters: int, stride: int, inner: int, groups: int) -> None:
        super().__init__()
        if inner:
            middle = unit(inner, inner, 3, stride, groups=groups)
            units = [unit(channels, inner), middle, unit(inner, filters)]
        else:
            units = [unit(channels, filters, 3, stride), unit(filters, filters, 3)]
        self.is_bottleneck = inner > 0
        for number, (conv, norm, _) in enumerate(units, 1):
            self.add_module(f"conv{number}", conv)
            self.add_module(f"bn{number}", norm)
        self.downsample = unit(channels, filters, 1, stride)[:2] if channels != filters else None

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        if self.is_bottleneck:
            y = self.bn3(self.conv3(y.relu()))
        y += x if self.downsample is None else self.downsample(x)
        return y.relu()


class ResNet(nn.Module):
    def __init__(self, depths: tuple[int, ...], width: int, inner: int = 0, groups: int = 1):
        super().__init__()
        self.conv1, self.bn1, _ = unit(3, width, 7, 2)
        self.act1, self.maxpool = nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)
        channels = width
        for level, depth in enumerate(depths):
            filters, stage = (4 * width if inner else width) << level, nn.Sequential()
            for index in range(depth):
                stride = 2 if level and not index else 1
                stage.append(_Block(channels, filters, stride, inner << level, groups))
                channels = filters
            self.add_module(f"layer{level + 1}", stage)
        self.fc = nn.Linear(channels, 1000)

    def stem(self, x: Tensor) -> Tensor:
        return self.maxpool(self.act1(self.bn1(self.conv1(x))))

    def forward(self, x: Tensor) -> Tensor:
        x = self.layer4(self.layer3(self.layer2(self.layer1(self.stem(x)))))
        return self.fc(x.mean((2, 3)))


def resnet18(width: int = 64) -> nn.Module:
    return ResNet((2, 2, 2, 2), width)


def resnet50(width: int = 64) -> nn.Module:
    """With the stride in the 3x3 layer, as the public checkpoints have it."""
    return ResNet((3, 4, 6, 3), width, width)


def resnext50(width: int = 64) -> nn.Module:
    """32x4d. A narrower one has fewer groups."""
    return ResNet((3, 4, 6, 3), width, 2 * width, width // 2)

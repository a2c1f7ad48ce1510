"""Networks that are mostly convolutions and max pools in a row."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class LeNet(nn.Module):
    """LeCun et al. 1998, with ReLU and max pools. Takes 1x32x32."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 6, 5), nn.Conv2d(6, 16, 5)
        self.fc1, self.fc2, self.fc3 = nn.Linear(400, 120), nn.Linear(120, 84), nn.Linear(84, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(F.relu(self.conv1(x)), 2)
        x = F.max_pool2d(F.relu(self.conv2(x)), 2)
        return self.fc3(F.relu(self.fc2(F.relu(self.fc1(x.flatten(1))))))


class _Classifier(nn.Module):
    def __init__(self, features: list[nn.Module], channels: int, grid: int, hidden: int) -> None:
        super().__init__()
        self.features = nn.Sequential(*features)
        self.resample = nn.AdaptiveAvgPool2d(grid)
        self.classifier = nn.Sequential(
            *(nn.Linear(channels * grid * grid, hidden), nn.ReLU(inplace=True), nn.Dropout()),
            *(nn.Linear(hidden, hidden), nn.ReLU(inplace=True), nn.Dropout()),
            nn.Linear(hidden, 1000),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(self.resample(self.features(x)).flatten(1))


def alexnet(hidden: int = 4096) -> nn.Module:
    """Krizhevsky 2014, the one-tower form. Takes 3x224x224."""
    layers: list[nn.Module] = []
    for conv, pooled in (
        (nn.Conv2d(3, 64, 11, stride=4, padding=2), True),
        (nn.Conv2d(64, 192, 5, padding=2), True),
        (nn.Conv2d(192, 384, 3, padding=1), False),
        (nn.Conv2d(384, 256, 3, padding=1), False),
        (nn.Conv2d(256, 256, 3, padding=1), True),
    ):
        layers += [conv, nn.ReLU(inplace=True), *([nn.MaxPool2d(3, 2)] if pooled else [])]
    return _Classifier(layers, 256, 6, hidden)


def vgg16(width: int = 64, hidden: int = 4096) -> nn.Module:
    """Simonyan and Zisserman 2015, configuration D. Takes 3x224x224."""
    layers: list[nn.Module] = []
    channels = 3
    for factor, depth in ((1, 2), (2, 2), (4, 3), (8, 3), (8, 3)):
        for _ in range(depth):
            layers += [nn.Conv2d(channels, width * factor, 3, padding=1), nn.ReLU(inplace=True)]
            channels = width * factor
        layers.append(nn.MaxPool2d(2))
    return _Classifier(layers, channels, 7, hidden)


def _darknet_conv(channels: int, filters: int, size: int) -> nn.Sequential:
    conv = nn.Conv2d(channels, filters, size, padding=size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(filters), nn.LeakyReLU(0.1))


class YoloV3Tiny(nn.Module):
    """Redmon and Farhadi 2018, up to its two detection maps. Takes 3x416x416."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        sizes = [3, *(width << level for level in range(7))]
        self.convs = nn.ModuleList(_darknet_conv(*sizes[i : i + 2], 3) for i in range(7))
        self.pools = nn.ModuleList(nn.MaxPool2d(2) for _ in range(5))
        self.pad, self.last_pool = nn.ReplicationPad2d((0, 1, 0, 1)), nn.MaxPool2d(2, 1)
        self.neck = _darknet_conv(64 * width, 16 * width, 1)
        self.lateral = _darknet_conv(16 * width, 8 * width, 1)
        self.coarse = nn.Sequential(
            _darknet_conv(16 * width, 32 * width, 3), nn.Conv2d(32 * width, 255, 1)
        )
        self.fine = nn.Sequential(
            _darknet_conv(24 * width, 16 * width, 3), nn.Conv2d(16 * width, 255, 1)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        for level in range(5):
            route = self.convs[level](x)
            x = self.pools[level](route)
        x = self.neck(self.convs[6](self.last_pool(self.pad(self.convs[5](x)))))
        upsampled = F.interpolate(self.lateral(x), scale_factor=2)
        return self.coarse(x), self.fine(torch.cat([upsampled, route], 1))


def _double_conv(channels: int, filters: int) -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(channels, filters, 3, padding=1), nn.BatchNorm2d(filters), nn.ReLU()),
        *(nn.Conv2d(filters, filters, 3, padding=1), nn.BatchNorm2d(filters), nn.ReLU()),
    )


class UNet(nn.Module):
    """Ronneberger et al. 2015, padded and with BatchNorm. Takes 1xHxW, multiples of 16."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        sizes = [width << level for level in range(5)]
        self.down = nn.ModuleList(map(_double_conv, [1, *sizes], sizes))
        self.pools = nn.ModuleList(nn.MaxPool2d(2) for _ in range(4))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * size, size, 2, 2) for size in sizes[:4])
        self.up = nn.ModuleList(_double_conv(2 * size, size) for size in sizes[:4])
        self.head = nn.Conv2d(width, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for level in range(4):
            skips.append(self.down[level](x))
            x = self.pools[level](skips[level])
        x = self.down[4](x)
        for level in reversed(range(4)):
            x = self.up[level](torch.cat([skips[level], self.grow[level](x)], 1))
        return self.head(x)

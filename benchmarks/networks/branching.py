"""Networks whose branches meet in concatenations. `width` is the stem's filters."""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .parts import Branches, Shortcut, global_pool, unit


def _halving_pool(size: int = 3) -> nn.Module:
    return nn.MaxPool2d(size, 2, ceil_mode=True)


# The filters of the 1x1 branch, of two branches of two layers, and of the one behind a pool.
_INCEPTIONS = (
    *((64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)),
    *((192, 96, 208, 16, 48, 64), (160, 112, 224, 24, 64, 64), (128, 128, 256, 24, 64, 64)),
    *((112, 144, 288, 32, 64, 64), (256, 160, 320, 32, 128, 128)),
    *((256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)),
)


def googlenet(width: int = 64) -> nn.Module:
    """Szegedy et al. 2015 as torchvision trains it: with BatchNorm, and 3x3 filters for 5x5."""
    channels = 3 * width
    layers = [unit(3, width, 7, 2), _halving_pool(), unit(width, width), unit(width, channels, 3)]
    for index, counts in enumerate(_INCEPTIONS):
        if index in (0, 2, 7):
            layers.append(_halving_pool(2 if index == 7 else 3))
        direct, narrow, wide, narrower, other, pooled = (count * width // 64 for count in counts)
        branches = [
            unit(channels, direct),
            nn.Sequential(unit(channels, narrow), unit(narrow, wide, 3)),
            nn.Sequential(unit(channels, narrower), unit(narrower, other, 3)),
            nn.Sequential(nn.MaxPool2d(3, 1, 1, ceil_mode=True), unit(channels, pooled)),
        ]
        layers.append(Branches(branches))
        channels = direct + wide + other + pooled
    return nn.Sequential(*layers, global_pool(), nn.Dropout(0.2), nn.Linear(channels, 1000))


def squeezenet(width: int = 64) -> nn.Module:
    """Iandola et al. 2016, version 1.1."""

    def conv(channels: int, filters: int, size: int) -> nn.Module:
        return nn.Sequential(nn.Conv2d(channels, filters, size, 1, size // 2), nn.ReLU(True))

    layers: list[nn.Module] = [nn.Conv2d(3, width, 3, 2), nn.ReLU(True)]
    channels = width
    for index in range(8):
        if index in (0, 2, 4):
            layers.append(_halving_pool())
        half = width * (index // 2 + 1)
        expand = Branches([conv(half // 4, half, 1), conv(half // 4, half, 3)])
        layers.append(nn.Sequential(conv(channels, half // 4, 1), expand))
        channels = 2 * half
    return nn.Sequential(*layers, nn.Dropout(), conv(channels, 1000, 1), global_pool())


_silu_unit = functools.partial(unit, activation=nn.SiLU)


class _CrossStage(nn.Module):
    """Half of the channels pass through blocks, and every stage of them is kept."""

    def __init__(self, channels: int, filters: int, depth: int, block: type[nn.Sequential]):
        super().__init__()
        half = filters // 2
        self.enter, self.leave = (
            _silu_unit(channels, filters),
            _silu_unit((2 + depth) * half, filters),
        )
        self.blocks = nn.ModuleList(
            block(_silu_unit(half, half, 3), _silu_unit(half, half, 3)) for _ in range(depth)
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.enter(x).chunk(2, 1))
        for block in self.blocks:
            parts.append(block(parts[-1]))
        return self.leave(torch.cat(parts, 1))


class _PoolPyramid(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter = _silu_unit(channels, channels // 2)
        self.leave = _silu_unit(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.enter(x)]
        for _ in range(3):
            levels.append(F.max_pool2d(levels[-1], 5, 1, 2))
        return self.leave(torch.cat(levels, 1))


def _head(channels: int, inner: int, outputs: int) -> nn.Module:
    first, second = _silu_unit(channels, inner, 3), _silu_unit(inner, inner, 3)
    return nn.Sequential(first, second, nn.Conv2d(inner, outputs, 1))


class YoloV8n(nn.Module):
    """Ultralytics' architecture of 2023, up to its three maps of boxes and classes."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.stem = _silu_unit(3, width, 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(
                _silu_unit(width << level, 2 * width << level, 3, 2),
                _CrossStage(2 * width << level, 2 * width << level, depth, Shortcut),
            )
            for level, depth in enumerate((1, 2, 2, 1))
        )
        self.pyramid = _PoolPyramid(16 * width)
        self.merges = nn.ModuleList(
            _CrossStage(channels * width, filters * width, 1, nn.Sequential)
            for channels, filters in ((24, 8), (12, 4), (12, 8), (24, 16))
        )
        self.shrinks = nn.ModuleList(_silu_unit(n * width, n * width, 3, 2) for n in (4, 8))
        self.heads = nn.ModuleList(
            Branches([_head(n * width, 4 * width, 64), _head(n * width, 5 * width, 80)])
            for n in (4, 8, 16)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        fine = self.stages[1](self.stages[0](self.stem(x)))
        middle = self.stages[2](fine)
        coarse = self.pyramid(self.stages[3](middle))
        middle = self.merges[0](torch.cat([F.interpolate(coarse, scale_factor=2), middle], 1))
        fine = self.merges[1](torch.cat([F.interpolate(middle, scale_factor=2), fine], 1))
        middle = self.merges[2](torch.cat([self.shrinks[0](fine), middle], 1))
        coarse = self.merges[3](torch.cat([self.shrinks[1](middle), coarse], 1))
        return tuple(head(y) for head, y in zip(self.heads, (fine, middle, coarse), strict=True))

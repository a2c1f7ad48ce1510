"""Networks of inverted residuals. `width` is the stem's filters."""

from torch import Tensor, nn

from .parts import Activation, Shortcut, global_pool, unit


class _Excitation(nn.Module):
    """Hu et al. 2018."""

    def __init__(self, channels: int, squeezed: int, activation: Activation, gate: Activation):
        super().__init__()
        self.reduce, self.expand = (
            nn.Conv2d(channels, squeezed, 1),
            nn.Conv2d(squeezed, channels, 1),
        )
        self.activation, self.gate = activation(), gate()

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(self.expand(self.activation(self.reduce(x.mean((2, 3), True)))))


def _inverted(
    channels: int,
    inner: int,
    filters: int,
    size: int,
    stride: int,
    activation: Activation,
    *excitation: nn.Module,
) -> nn.Module:
    layers = [unit(channels, inner, activation=activation)] if inner != channels else []
    layers += [unit(inner, inner, size, stride, activation, groups=inner), *excitation]
    layers.append(unit(inner, filters, activation=nn.Identity))
    return (Shortcut if stride == 1 and channels == filters else nn.Sequential)(*layers)


def _staged(
    stages: list[tuple[int, ...]], width: int, activation: Activation, excites: bool
) -> nn.Module:
    """A stage is its expansion, filters, blocks, first stride and filter size."""
    layers: list[nn.Module] = [unit(3, width, 3, 2, activation)]
    channels = width
    for expansion, full_filters, depth, first_stride, size in stages:
        for stride in (first_stride, *[1] * (depth - 1)):
            inner, filters = channels * expansion, full_filters * width // 32
            squeezed = max(channels // 4, 1)
            gates = [_Excitation(inner, squeezed, activation, nn.Sigmoid)] if excites else []
            layers.append(_inverted(channels, inner, filters, size, stride, activation, *gates))
            channels = filters
    layers += [unit(channels, 40 * width, activation=activation), global_pool()]
    return nn.Sequential(*layers, nn.Dropout(0.2), nn.Linear(40 * width, 1000))


def mobilenet_v2(width: int = 32) -> nn.Module:
    """Sandler et al. 2018."""
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)]
    stages += [(6, 160, 3, 2), (6, 320, 1, 1)]
    return _staged([(*stage, 3) for stage in stages], width, nn.ReLU6, False)


def efficientnet_b0(width: int = 32) -> nn.Module:
    """Tan and Le 2019."""
    stages = [(1, 16, 1, 1, 3), (6, 24, 2, 2, 3), (6, 40, 2, 2, 5), (6, 80, 3, 2, 3)]
    stages += [(6, 112, 3, 1, 5), (6, 192, 4, 2, 5), (6, 320, 1, 1, 3)]
    return _staged(stages, width, nn.SiLU, True)


# Filter size, stride, expanded channels, filters, and squeezed channels if any.
_V3_BLOCKS = (
    *((3, 1, 16, 16, 0), (3, 2, 64, 24, 0), (3, 1, 72, 24, 0)),
    *((5, 2, 72, 40, 24), (5, 1, 120, 40, 32), (5, 1, 120, 40, 32)),
    *((3, 2, 240, 80, 0), (3, 1, 200, 80, 0), (3, 1, 184, 80, 0), (3, 1, 184, 80, 0)),
    *((3, 1, 480, 112, 120), (3, 1, 672, 112, 168)),
    *((5, 2, 672, 160, 168), (5, 1, 960, 160, 240), (5, 1, 960, 160, 240)),
)


def mobilenet_v3(width: int = 16) -> nn.Module:
    """Howard et al. 2019, the large one."""
    layers: list[nn.Module] = [unit(3, width, 3, 2, nn.Hardswish)]
    channels = width
    for index, (size, stride, *counts) in enumerate(_V3_BLOCKS):
        inner, filters, squeezed = (count * width // 16 for count in counts)
        gates = [_Excitation(inner, squeezed, nn.ReLU, nn.Hardsigmoid)] if squeezed else []
        activation = nn.ReLU if index < 6 else nn.Hardswish
        layers.append(_inverted(channels, inner, filters, size, stride, activation, *gates))
        channels = filters
    layers += [unit(channels, 60 * width, activation=nn.Hardswish), nn.AdaptiveAvgPool2d(1)]
    layers += [nn.Conv2d(60 * width, 80 * width, 1), nn.Hardswish(), nn.Flatten()]
    return nn.Sequential(*layers, nn.Dropout(0.2), nn.Linear(80 * width, 1000))

"""ResNets (He et al. 2016), laid out so that two public checkpoints load into them."""

import pytest
from torch import nn

from ascend_ops._testing.weights import WeightsUnavailable, download
from benchmarks.networks import ResNet


def checkpoint(repository):
    try:
        return download(repository)
    except WeightsUnavailable as error:
        pytest.skip(str(error))


class ResNet18(ResNet):
    REPOSITORY = "timm/resnet18.a1_in1k"

    def __init__(self):
        super().__init__((2, 2, 2, 2), 64)


def _chain(**layers):
    chain = nn.Sequential()
    for name, layer in layers.items():
        chain.add_module(name, layer)
    return chain


def _conv_layer(channels, filters, size, stride=1, activation=nn.ReLU):
    conv = nn.Conv2d(channels, filters, size, stride, size // 2, bias=False)
    return _chain(convolution=conv, normalization=nn.BatchNorm2d(filters), activation=activation())


class Bottleneck(nn.Module):
    def __init__(self, channels, filters, stride=1):
        super().__init__()
        self.shortcut = nn.Identity()
        if channels != filters:
            self.shortcut = _conv_layer(channels, filters, 1, stride, nn.Identity)
        self.layer = nn.Sequential(
            _conv_layer(channels, filters // 4, 1),
            _conv_layer(filters // 4, filters // 4, 3, stride),
            _conv_layer(filters // 4, filters, 1, activation=nn.Identity),
        )

    def forward(self, x):
        return (self.layer(x) + self.shortcut(x)).relu()


class Stem(nn.Module):
    """The block spans two modules, behind a check that torch.fx cannot trace."""

    def __init__(self):
        super().__init__()
        self.embedder, self.pooler = _conv_layer(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)

    def forward(self, x):
        if x.shape[1] != 3:
            raise ValueError("expected RGB")
        return self.pooler(self.embedder(x))


class ResNet50(nn.Module):
    REPOSITORY = "microsoft/resnet-50"

    def __init__(self):
        super().__init__()
        stages, channels = nn.Sequential(), 64
        for filters, depth, stride in ((256, 3, 1), (512, 4, 2), (1024, 6, 2), (2048, 3, 2)):
            rest = (Bottleneck(filters, filters) for _ in range(depth - 1))
            stages.append(
                _chain(layers=nn.Sequential(Bottleneck(channels, filters, stride), *rest))
            )
            channels = filters
        self.resnet = _chain(embedder=Stem(), encoder=_chain(stages=stages))
        self.classifier = nn.Sequential(nn.Flatten(), nn.Linear(2048, 1000))

    def forward(self, x, **unused):
        return self.classifier(self.resnet(x).mean((2, 3)))


def pretrained(kind):
    model = kind().eval()
    model.load_state_dict(checkpoint(kind.REPOSITORY))
    return model

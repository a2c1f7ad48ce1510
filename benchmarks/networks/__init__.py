"""Well-known networks, written from their papers, for the model benchmarks and tests.

`width` scales the channel counts down, and `hidden` the classifier. The defaults are the papers'.
"""

from collections.abc import Callable

import torch
from torch import nn

from .branching import YoloV8n, googlenet, squeezenet
from .mobile import efficientnet_b0, mobilenet_v2, mobilenet_v3
from .plain import LeNet, UNet, YoloV3Tiny, alexnet, vgg16
from .residual import ResNet, resnet18, resnet50, resnext50

__all__ = ["NETWORKS", "LeNet", "ResNet", "YoloV3Tiny", "alexnet", "with_random_statistics"]

# Each with the shape of one image.
NETWORKS: dict[str, tuple[Callable[..., nn.Module], tuple[int, int, int]]] = {
    "resnet18": (resnet18, (3, 224, 224)),
    "resnet50": (resnet50, (3, 224, 224)),
    "resnext50": (resnext50, (3, 224, 224)),
    "vgg16": (vgg16, (3, 224, 224)),
    "mobilenet_v2": (mobilenet_v2, (3, 224, 224)),
    "mobilenet_v3": (mobilenet_v3, (3, 224, 224)),
    "efficientnet_b0": (efficientnet_b0, (3, 224, 224)),
    "googlenet": (googlenet, (3, 224, 224)),
    "squeezenet": (squeezenet, (3, 224, 224)),
    "yolov8n": (YoloV8n, (3, 640, 640)),
    "unet": (UNet, (1, 256, 256)),
}


@torch.no_grad()
def with_random_statistics(model: nn.Module) -> nn.Module:
    """Puts `model` in eval mode. A new BatchNorm is the identity, which hides a wrong fold.

    Filters are also scaled to keep the signal's size, or the output would forget the input.
    """
    for module in model.modules():
        if isinstance(module, nn.Conv2d):
            module.weight.normal_(0, (1.4 / module.weight[0].numel()) ** 0.5)
        elif isinstance(module, nn.BatchNorm2d):
            module.running_mean.normal_(0, 0.2)
            module.running_var.uniform_(0.7, 1.5)
            module.bias.normal_(0, 0.2)
            module.weight.uniform_(0.7, 1.2)
            module.weight[1::5] *= -1
    return model.eval()

"""Reads torch's layers and calls: whether each can join a fused block, and what it brings to it."""

from collections.abc import Iterable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import parametrize

from .. import _compat

BATCH_NORMS = (nn.BatchNorm2d, nn.SyncBatchNorm)
ACTIVATIONS = (nn.ReLU, nn.LeakyReLU)
LAYERS: dict[type, str] = {nn.Conv2d: "conv", nn.MaxPool2d: "pool", nn.Identity: "identity"}
LAYERS |= dict.fromkeys(BATCH_NORMS, "norm") | dict.fromkeys(ACTIVATIONS, "activation")
STATISTICS = ("running_mean", "running_var", "weight", "bias", "eps")
TRAINING = "is in training mode, and can be folded only in eval mode"

_CONV = {"weight": None, "bias": None, "stride": 1, "padding": 0, "dilation": 1, "groups": 1}
_NORM = dict.fromkeys(STATISTICS[:4]) | {"training": False, "momentum": 0.1, "eps": 1e-5}
_POOL = {"kernel_size": None, "stride": None, "padding": 0, "dilation": 1, "ceil_mode": False}

# The role of each function, and its parameters after the input, with their defaults.
CALLS: dict[Any, tuple[str, dict[str, Any]]] = {
    F.conv2d: ("conv", _CONV),
    F.batch_norm: ("norm", _NORM),
    F.relu: ("activation", {"inplace": False}),
    **dict.fromkeys((torch.relu, torch.relu_), ("activation", {})),
    F.leaky_relu: ("activation", {"negative_slope": 0.01, "inplace": False}),
    F.leaky_relu_: ("activation", {"negative_slope": 0.01}),
    **dict.fromkeys((F.max_pool2d, torch.max_pool2d, F.max_pool2d_with_indices), ("pool", _POOL)),
}
METHODS: dict[Any, Any] = {"relu": torch.relu, "relu_": torch.relu_}


def bind(function: Any, args: Any, kwargs: Any) -> tuple[str, Any, dict[str, Any]]:
    """The role of one of `CALLS`, a call's input, and its other arguments by name."""
    role, defaults = CALLS[function]
    given = {**defaults, **kwargs}
    if len(args) > 1:
        given.update(zip(list(defaults)[: len(args) - 1], args[1:], strict=True))
    return role, args[0] if args else given.pop("input"), given


def pool_obstacle(return_indices: Any, dilation: Any) -> str | None:
    if return_indices:
        return "has return_indices=True"
    if dilation not in (1, (1,), [1], (1, 1), [1, 1]):
        return f"has dilation={dilation}, and only 1 can be fused"
    return None


def options(role: str, given: dict[str, Any]) -> dict[str, Any]:
    """The keywords of fused_conv2d_maxpool for a call's arguments, or a layer's attributes."""
    if role == "conv":
        return {name: given[name] for name in ("stride", "padding", "dilation", "groups")}
    if role == "pool":
        sizes = {"pool": given["kernel_size"], "pool_stride": given["stride"]}
        return {**sizes, "pool_padding": given["padding"], "ceil_mode": bool(given["ceil_mode"])}
    if "negative_slope" in given:
        return {"activation": "leaky_relu", "negative_slope": given["negative_slope"]}
    return {"activation": "relu"} if role == "activation" else {}


def role_of(layer: nn.Module) -> str | None:
    return next((role for kind, role in LAYERS.items() if isinstance(layer, kind)), None)


def obstacle(layer: nn.Module, kinds: Iterable[type] = LAYERS) -> str | None:
    """Why fusing one of `kinds` would change what it computes, as the rest of a sentence."""
    base = next(kind for kind in kinds if isinstance(layer, kind))
    own = getattr(type(layer), "original", type(layer))  # of a convolution that is fused already
    for method in _compat.FORWARD_METHODS:
        inherited = getattr(own, method, None) is getattr(base, method, None)
        if not inherited or method in vars(layer):
            return f"is a {type(layer).__name__} with its own {method}"
    if any(nn.parameter.is_lazy(parameter) for parameter in layer.parameters()):
        return "has not been initialised yet"
    if _compat.have_hooks([layer]):
        return "has hooks"
    if parametrize.is_parametrized(layer):
        return "is parametrized"
    if isinstance(layer, nn.Conv2d) and layer.padding_mode != "zeros":
        return f"has padding_mode={layer.padding_mode!r}, and only 'zeros' can be fused"
    if isinstance(layer, BATCH_NORMS) and (layer.training or layer.running_mean is None):
        return "keeps no running statistics to fold" if layer.running_mean is None else TRAINING
    is_pool = isinstance(layer, nn.MaxPool2d)
    return pool_obstacle(layer.return_indices, layer.dilation) if is_pool else None


def fold_batch_norm(weight: Tensor, bias: Tensor | None, norm: Any) -> tuple[Tensor, Tensor]:
    """The weight and bias of one convolution that equals a convolution and then BatchNorm.

    `norm` has the values of `STATISTICS`. It must go into the weights: a negative gamma does not
    commute with the pool's maximum.
    """
    mean, variance, gamma, beta, eps = norm
    wide = torch.promote_types(weight.dtype, torch.float32)
    scale = (variance.to(wide) + eps).rsqrt()
    scale = scale if gamma is None else scale * gamma
    offset = mean if bias is None else mean - bias.to(wide)
    shift = -offset * scale if beta is None else beta - offset * scale
    folded = weight * scale.view(-1, 1, 1, 1)
    return folded.to(weight.dtype), shift.to(weight.dtype)

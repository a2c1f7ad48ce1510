"""Modules built on the operators."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ._fuse import layers
from ._ops import arguments
from ._ops.conv2d_maxpool import OP, ConvOptions, fused_conv2d_maxpool
from ._ops.conv_definition import check_options

__all__ = ["FusedConv2dMaxPool"]

_NAME = "FusedConv2dMaxPool"
_PARAMETERS = inspect.signature(fused_conv2d_maxpool).parameters
_DEFAULTS = {name: _PARAMETERS[name].default for name in ConvOptions._fields}
_ACTIVATIONS: dict[type[nn.Module], str] = {
    nn.ReLU: "relu",
    nn.LeakyReLU: "leaky_relu",
    nn.ReLU6: "relu6",
    nn.SiLU: "silu",
    nn.GELU: "gelu",
    nn.Hardswish: "hardswish",
    nn.Sigmoid: "sigmoid",
    nn.Hardsigmoid: "hardsigmoid",
}


class FusedConv2dMaxPool(nn.Module):
    """`nn.Conv2d`, an optional activation and `nn.MaxPool2d` as one operator.

    The positional arguments, the parameters `weight` and `bias` and their initialisation are those
    of `nn.Conv2d`, so a convolution's state_dict loads as it is. The keyword arguments are those of
    `ascend_ops.fused_conv2d_maxpool`.
    """

    weight: nn.Parameter
    bias: nn.Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Sequence[int],
        stride: int | Sequence[int] = 1,
        padding: int | Sequence[int] | str = 0,
        dilation: int | Sequence[int] = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        for name in options.keys() - _DEFAULTS.keys():
            raise TypeError(f"{_NAME}: got an unexpected keyword argument {name!r}")
        self.in_channels = arguments.integer(_NAME, "in_channels", in_channels)
        self.out_channels = arguments.integer(_NAME, "out_channels", out_channels)
        self.kernel_size = arguments.pair(_NAME, "kernel_size", kernel_size)
        if min(self.kernel_size) < 1:
            raise ValueError(f"{_NAME}: kernel_size must be positive, got {kernel_size}")
        options |= {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
        try:
            filters = torch.empty(0, 0, *self.kernel_size, device="meta")
            values = OP.parse((filters, filters, None), [*(_DEFAULTS | options).values()])
            check_options(parsed := ConvOptions(*values))
        except RuntimeError as error:
            raise ValueError(str(error)) from None  # the type that nn.Conv2d raises
        for name, count in (("in_channels", in_channels), ("out_channels", out_channels)):
            if count < 1 or count % groups != 0:
                raise ValueError(
                    f"{_NAME}: {name} must be a positive multiple of groups={groups}, got {count}"
                )
        vars(self).update(parsed._asdict())
        self.padding = padding if isinstance(padding, str) else parsed.padding[::2]

        shape = (self.out_channels, self.in_channels // parsed.groups, *self.kernel_size)
        self.weight = nn.Parameter(torch.empty(shape, device=device, dtype=dtype))
        self.register_parameter(
            "bias", nn.Parameter(self.weight.new_empty(shape[0])) if bias else None
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws the values that `nn.Conv2d` would draw from the same seed."""
        nn.Conv2d.reset_parameters(self)  # type: ignore[arg-type]

    @classmethod
    def from_modules(
        cls,
        conv: nn.Conv2d,
        pool: nn.MaxPool2d,
        bn: nn.BatchNorm2d | None = None,
        activation: nn.Module | str | None = None,
        *,
        fast_math: bool = False,
        algorithm: str = "auto",
    ) -> "FusedConv2dMaxPool":
        """The module that computes `pool(activation(bn(conv(x))))`, from copies of the parameters.

        `bn` must be in eval mode, and is folded into the weight and bias. `activation` is a module
        or its name. `fast_math` and `algorithm` are those of `ascend_ops.fused_conv2d_maxpool`.

        Raises:
            ValueError: fusing a layer would change what it computes; the message says why.
        """
        options = _read("conv", conv, (nn.Conv2d,)) | _read("pool", pool, (nn.MaxPool2d,))
        options |= {"fast_math": fast_math, "algorithm": algorithm}
        if bn is not None:
            _read("bn", bn, layers.BATCH_NORMS)
        if activation is None or isinstance(activation, str):
            options["activation"] = activation
        else:
            options |= _read_activation(activation)
        weight, bias = conv.weight, conv.bias
        trains_bias = (weight if bias is None else bias).requires_grad
        if bn is not None:
            weight, bias = _fold(weight, bias, bn)
        # Pruning in place leaves the convolution's own counts stale.
        sizes = (weight.shape[1] * conv.groups, weight.shape[0], tuple(weight.shape[2:]))
        fused = cls(*sizes, bias=False, device="meta", **options)
        fused.weight = nn.Parameter(weight.detach().clone(), conv.weight.requires_grad)
        if bias is not None:
            fused.bias = nn.Parameter(bias.detach().clone(), trains_bias)
        return fused.train(conv.training)

    def forward(self, x: Tensor) -> Tensor:
        options = {name: getattr(self, name) for name in _DEFAULTS}
        return fused_conv2d_maxpool(x, self.weight, self.bias, **options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_DEFAULTS | state)  # a pickle lacks the options that came after it

    def extra_repr(self) -> str:
        unremarkable = _DEFAULTS | {"stride": None, "pool": None, "pool_stride": self.pool}
        unremarkable["negative_slope"] = (
            None if self.activation == "leaky_relu" else self.negative_slope
        )
        words = [
            f"{name}={getattr(self, name)!r}"
            for name, usual in ({"kernel_size": None} | unremarkable).items()
            if getattr(self, name) not in (usual, (usual, usual))
        ]
        words += ["bias=False"] * (self.bias is None)
        return ", ".join([str(self.in_channels), str(self.out_channels), *words])


def _with_options(signature: inspect.Signature) -> inspect.Signature:
    """Shows each of the operator's options in place of `**options`."""
    *own, _ = signature.parameters.values()
    more = [_PARAMETERS[name] for name in _DEFAULTS if name not in signature.parameters]
    keywords = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in more]
    return signature.replace(parameters=[*own[:-2], *keywords, *own[-2:]])


_init: Any = FusedConv2dMaxPool.__init__
_init.__signature__ = _with_options(inspect.signature(_init))


def _read(name: str, layer: Any, kinds: tuple[type[nn.Module], ...]) -> dict[str, Any]:
    if not isinstance(layer, kinds):
        wanted = " or ".join(f"nn.{kind.__name__}" for kind in kinds)
        raise TypeError(f"{_NAME}: {name} must be an {wanted}, got {type(layer).__name__}")
    if reason := layers.obstacle(layer, kinds):
        raise ValueError(f"{_NAME}: {name} {reason}")
    return layers.options(str(layers.role_of(layer)), vars(layer))


def _read_activation(layer: nn.Module) -> dict[str, Any]:
    options = _read("activation", layer, tuple(_ACTIVATIONS))
    if isinstance(layer, nn.GELU) and layer.approximate != "none":
        reason = f"has approximate={layer.approximate!r}, and only 'none' can be fused"
        raise ValueError(f"{_NAME}: activation {reason}")
    name = next(name for kind, name in _ACTIVATIONS.items() if isinstance(layer, kind))
    return options | {"activation": name}


def _fold(weight: Tensor, bias: Tensor | None, bn: Any) -> tuple[Tensor, Tensor]:
    if len(bn.running_mean) != len(weight):
        raise ValueError(
            f"{_NAME}: bn must have the {len(weight)} channels of conv, got {len(bn.running_mean)}"
        )
    statistics = [getattr(bn, name) for name in layers.STATISTICS]
    folded = layers.fold_batch_norm(weight, bias, statistics)
    if weight.dtype == torch.float16 and not weight.is_meta:
        exact, shift = layers.fold_batch_norm(weight.float(), bias, statistics)
        lost = (folded[0] - exact).flatten(1).norm(dim=1) / exact.flatten(1).norm(dim=1)
        # A channel's outputs are about as large as its gamma, which in a dead one is next to 0.
        gamma, half = 1 if bn.weight is None else bn.weight.abs(), torch.finfo(torch.float16)
        underflows = (lost - half.eps) * gamma > half.tiny
        if underflows.any() or exact.abs().max() > half.max or shift.abs().max() > half.max:
            raise ValueError(
                f"{_NAME}: bn cannot be folded into float16 weights, which would underflow or "
                f"overflow. ascend_ops.fuse keeps its scale apart"
            )
    return folded

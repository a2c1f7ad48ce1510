"""conv2d: convolution, bias, residual and activation in one pass."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.flop_counter import register_flop_formula

from . import conv2d_with_choices, conv_aten, conv_definition
from .arguments import Bool, Int, Pair, Real
from .conv_definition import Activation, Algorithm, IntOrPair, Padding
from .definition import Operator
from .dispatcher import Derivatives

NAME = "conv2d"


class Conv2dOptions(NamedTuple):
    """Pairs are (height, width)."""

    stride: Pair
    padding: Padding
    dilation: Pair
    groups: Int
    activation: Activation
    negative_slope: Real
    fast_math: Bool
    algorithm: Algorithm

    @property
    def op(self) -> str:
        return NAME

    @property
    def pools(self) -> bool:
        return False


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: IntOrPair = 1,
    padding: IntOrPair | str = 0,
    dilation: IntOrPair = 1,
    groups: int = 1,
    *,
    residual: Tensor | None = None,
    activation: str | None = None,
    negative_slope: float = 0.01,
    fast_math: bool = False,
    algorithm: str = "auto",
) -> Tensor:
    """Returns `activation(F.conv2d(x, weight, bias, ...) + residual)`.

    Everything is computed in float32 and rounded once. On the NPU and in the simulator the tensors
    must be float16, bfloat16 or float32.

    Args:
        x: the images, (N, C, H, W) or (C, H, W).
        weight: the filters, (K, C / groups, R, S).
        bias: one value per filter, or None.
        stride, padding, dilation, groups: as in `F.conv2d`, "same" and "valid" included.
        residual: a tensor of the result's shape and dtype, or None. It is not broadcast.
        activation: None, "relu", "leaky_relu", "relu6", "silu", "gelu", "hardswish", "sigmoid" or
            "hardsigmoid", each as in `torch.nn.functional`.
        negative_slope: the slope of "leaky_relu".
        fast_math: trades accuracy for speed: larger Winograd tiles on the CPU, HF32 on the NPU.
        algorithm: "direct" forbids Winograd's method. Each output then depends on its own window
            alone, and sums of non-negative terms are non-negative.

    Raises:
        RuntimeError: shapes, dtypes, devices or options do not fit together, or the call is past
            a limit of the Ascend kernel.
    """
    if activation != "leaky_relu" and torch.compiler.is_compiling():
        negative_slope = 0.01  # with dynamic=True, merely looking at a float restarts compilation
    options = (stride, padding, dilation, groups, activation, negative_slope, fast_math, algorithm)
    return OP((x, weight, bias, residual), options)


def _complete(x: Tensor, weight: Tensor, *rest: Any) -> dict[str, Any]:
    return conv_definition.settle_padding(NAME, weight, rest[-1])


class _WithChoices(Derivatives):
    @staticmethod
    def instead(*args: Any) -> Tensor:
        *tensors, options = args
        no_pool = (1, 1), (1, 1), (0, 0), False
        return conv2d_with_choices.OP.overload(*tensors, *options[:4], *no_pool, *options[4:])[0]


OP = Operator(
    conv2d,
    "(Tensor x, Tensor weight, Tensor? bias, Tensor? residual) -> Tensor",
    Conv2dOptions,
    empty_outputs=conv_definition.empty_output,
    aten=conv_aten.forward,
    derivatives=_WithChoices,
    vmap=conv_definition.vmap,
    splits=conv_definition.splits,
    complete=_complete,
    autocast=True,
)


@register_flop_formula(torch.ops.ascend_ops.conv2d)
def _flops(
    x: torch.Size, weight: torch.Size, bias: Any, residual: Any, *values: Any, **_: Any
) -> int:
    return conv_definition.flops(x, weight, OP.options_from_schema(values))

"""fused_conv2d_maxpool: convolution, bias, activation and max pool in one pass."""

from typing import Any

import torch
from torch import Tensor
from torch.utils.flop_counter import register_flop_formula

from . import conv2d_with_choices, conv_aten, conv_definition
from .conv_definition import IntOrPair
from .definition import Operator
from .dispatcher import Derivatives

NAME = "fused_conv2d_maxpool"


class ConvOptions(conv_definition.PooledOptions):
    op = NAME


def fused_conv2d_maxpool(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    pool: IntOrPair = 2,
    *,
    stride: IntOrPair = 1,
    padding: IntOrPair | str = 0,
    dilation: IntOrPair = 1,
    groups: int = 1,
    pool_stride: IntOrPair | None = None,
    pool_padding: IntOrPair = 0,
    ceil_mode: bool = False,
    activation: str | None = None,
    negative_slope: float = 0.01,
    fast_math: bool = False,
    algorithm: str = "auto",
) -> Tensor:
    """Returns `max_pool2d(activation(conv2d(x, weight, bias)), pool)`.

    The convolution's full output is never stored. Sums are kept in float32 and rounded once. On
    the NPU and in the simulator the tensors must be float16, bfloat16 or float32.

    Args:
        x: the images, (N, C, H, W) or (C, H, W).
        weight: the filters, (K, C / groups, R, S).
        bias: one value per filter, or None.
        pool: the pool's window. 1 gives a plain convolution.
        stride, padding, dilation, groups: as in `F.conv2d`, "same" and "valid" included.
        pool_stride, pool_padding, ceil_mode: `stride`, `padding` and `ceil_mode` of `F.max_pool2d`.
        activation: one of those of `conv2d`, applied before the pool.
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
    sizes = (stride, padding, dilation, groups, pool, pool_stride, pool_padding, ceil_mode)
    return OP((x, weight, bias), (*sizes, activation, negative_slope, fast_math, algorithm))


class _WithChoices(Derivatives):
    @staticmethod
    def instead(*args: Any) -> Tensor:
        *tensors, options = args
        y = conv2d_with_choices.OP.overload(*tensors, None, *options)[0]
        return y.contiguous() if y.dim() == 3 else y


OP = Operator(
    fused_conv2d_maxpool,
    "(Tensor x, Tensor weight, Tensor? bias) -> Tensor",
    ConvOptions,
    empty_outputs=lambda x, w, b, options: conv_definition.empty_output(x, w, b, None, options),
    aten=lambda x, w, b, options: conv_aten.forward(x, w, b, None, options),
    derivatives=_WithChoices,
    vmap=conv_definition.vmap,
    splits=conv_definition.splits,
    complete=lambda x, w, b, given: conv_definition.settle_sizes(NAME, w, given),
    autocast=True,
)


@register_flop_formula(torch.ops.ascend_ops.fused_conv2d_maxpool)
def _flops(x: torch.Size, weight: torch.Size, bias: Any, *values: Any, **_: Any) -> int:
    return conv_definition.flops(x, weight, OP.options_from_schema(values))

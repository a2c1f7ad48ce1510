"""conv2d_with_choices: what both convolutions become when a derivative is needed."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.utils.flop_counter import register_flop_formula

from .._compat import wanted_gradients
from . import conv2d_backward, conv_aten, conv_choices, conv_definition
from .arguments import refuse
from .conv_aten import batched, each
from .conv_definition import IntOrPair
from .definition import Operator
from .dispatcher import Derivatives
from .sharding import Split

NAME = "conv2d_with_choices"


class ChoiceOptions(conv_definition.PooledOptions):
    op = NAME


def conv2d_with_choices(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    pool: IntOrPair = 1,
    *,
    residual: Tensor | None = None,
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
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the result of `fused_conv2d_maxpool` or `conv2d`, and what `conv2d_backward` needs.

    Autograd calls this for you. The arguments are those of the two operators, and a residual rules
    out a pool.

    Returns:
        The result, `choices` and `sums`. The last two have the result's shape with the channels
        last, or are empty. `choices` says which pixel each window took, and on which straight piece
        of the activation. `sums` has that pixel's value before a curved activation.
    """
    if activation != "leaky_relu" and torch.compiler.is_compiling():
        negative_slope = 0.01  # with dynamic=True, merely looking at a float restarts compilation
    sizes = (stride, padding, dilation, groups, pool, pool_stride, pool_padding, ceil_mode)
    return OP(
        (x, weight, bias, residual), (*sizes, activation, negative_slope, fast_math, algorithm)
    )


def _empty_outputs(x: Tensor, weight: Tensor, bias: Any, residual: Any, options: Any) -> Any:
    if residual is not None and options.pools:
        refuse(NAME, "residual", "must be None with a pool", f"shape {tuple(residual.shape)}")
    y = conv_definition.empty_output(x, weight, bias, residual, options)
    kept = conv_choices.kept(y.shape, y.dtype, options)
    return y, *(y.new_empty(shape, dtype=dtype) for shape, dtype in kept)


def _aten(x: Tensor, weight: Tensor, bias: Any, residual: Any, options: Any) -> Any:
    images, residual = each(batched, x, residual)
    images, weight, bias, residual = each(conv_aten.widened, images, weight, bias, residual)
    z = conv_aten.convolve(images, weight, bias, residual, options)
    y, *found = (each if x.dim() == 4 else each[0] for each in conv_choices.choose(z, options))
    kept = zip(found, conv_choices.kept(y.shape, x.dtype, options), strict=True)
    return y.to(x.dtype), *(
        values.to(dtype) if len(shape) > 1 else y.new_empty(0, dtype=dtype)
        for values, (shape, dtype) in kept
    )


class _Chosen(Derivatives):
    """The sums are differentiable, which gives a curved activation its second derivative."""

    @staticmethod
    def save(ctx: Any, output: Any, *tensors: Any) -> None:
        y, choices, sums = output
        ctx.result_shape = y.shape
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*[choices] + [sums] * (sums.dim() == 1))
        saved = (*tensors[:2], *(kept if kept.dim() > 1 else None for kept in (choices, sums)))
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)

    @staticmethod
    def gradients(ctx: Any, *grads: Any) -> tuple[Tensor | None, ...]:
        (grad, _, grad_sums), options = grads, ctx.options
        x, weight, choices, sums = ctx.saved_tensors
        if sums is not None and grad_sums is not None:
            total = grad_sums.movedim(-1, -3).to(x.dtype)
            grad = (
                total if grad is None else total + conv_choices.through_curve(grad, sums, options)
            )
            sums, options = None, options._replace(activation=None)
        wanted = wanted_gradients(ctx)[:4]
        computed = (*wanted[:3], wanted[3] and options.activation is not None)
        results = conv2d_backward.call(grad, x, weight, choices, sums, options, computed)
        return *results[:3], results[3] if computed[3] else grad if wanted[3] else None

    @staticmethod
    def tangent(ctx: Any, *tangents: Any) -> Any:
        x, weight, choices, sums = each(lambda x: unpack_dual(x).primal, *ctx.saved_tensors)
        change = conv_aten.change_of_sums(x, weight, tangents, ctx.options)
        change = conv_choices.picked(change, choices, ctx.result_shape, ctx.options)
        if sums is None:
            return change, None, None
        of_sums = change.movedim(-3, -1).to(sums.dtype)
        return conv_choices.through_curve(change, sums, ctx.options), None, of_sums


def _splits(ranks: int, x: torch.Size, *rest: Any) -> Iterator[Split]:
    for inputs, (dim,) in conv_definition.splits(ranks, x, *rest):
        yield Split(inputs, [dim, *conv_choices.cut_along(dim, len(x), rest[-1])])


OP = Operator(
    conv2d_with_choices,
    "(Tensor x, Tensor weight, Tensor? bias, Tensor? residual) -> (Tensor, Tensor, Tensor)",
    ChoiceOptions,
    empty_outputs=_empty_outputs,
    aten=_aten,
    derivatives=_Chosen,
    vmap=conv_definition.vmap,
    splits=_splits,
    complete=lambda x, weight, *rest: conv_definition.settle_sizes(NAME, weight, rest[-1]),
    autocast=True,
)


@register_flop_formula(torch.ops.ascend_ops.conv2d_with_choices)
def _flops(x: torch.Size, weight: torch.Size, *rest: Any, **_: Any) -> int:
    return conv_definition.flops(x, weight, OP.options_from_schema(rest[2:]))

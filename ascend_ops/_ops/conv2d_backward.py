"""conv2d_backward: the gradients of both convolutions."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.utils.flop_counter import register_flop_formula

from .._compat import wanted_gradients
from . import conv_aten, conv_choices, conv_definition
from .arguments import Bool, Int, Pair, Real, refuse, require_same_device
from .conv_aten import batched, each
from .conv_definition import Activation, Algorithm, IntOrPair, Padding, PooledOptions, PoolStride
from .definition import Operator
from .dispatcher import Derivatives
from .sharding import SUMMED, Split

NAME = "conv2d_backward"


class BackwardOptions(NamedTuple):
    """Those of the forward call, and which gradients to compute."""

    stride: Pair
    padding: Padding
    dilation: Pair
    groups: Int
    pool: Pair
    pool_stride: PoolStride
    pool_padding: Pair
    ceil_mode: Bool
    activation: Activation
    negative_slope: Real
    fast_math: Bool
    algorithm: Algorithm
    wants_x: Bool
    wants_weight: Bool
    wants_bias: Bool
    wants_residual: Bool

    @property
    def op(self) -> str:
        return NAME

    @property
    def pools(self) -> bool:
        return self.pool != (1, 1) or self.pool_stride != (1, 1)

    @property
    def wanted(self) -> tuple[bool, ...]:
        return self.wants_x, self.wants_weight, self.wants_bias, self.wants_residual


def conv2d_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    choices: Tensor | None = None,
    sums: Tensor | None = None,
    *,
    stride: IntOrPair = 1,
    padding: IntOrPair | str = 0,
    dilation: IntOrPair = 1,
    groups: int = 1,
    pool: IntOrPair = 1,
    pool_stride: IntOrPair | None = None,
    pool_padding: IntOrPair = 0,
    ceil_mode: bool = False,
    activation: str | None = None,
    negative_slope: float = 0.01,
    fast_math: bool = False,
    algorithm: str = "auto",
    wants_x: bool = True,
    wants_weight: bool = True,
    wants_bias: bool = True,
    wants_residual: bool = False,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Returns the gradients of x, the weight, the bias and the residual, from that of the result.

    Autograd calls this for you. `choices` and `sums` come from `conv2d_with_choices`, and the other
    arguments are those that it was given. A gradient that is not wanted is not computed, and is
    returned empty.
    """
    if activation != "leaky_relu" and torch.compiler.is_compiling():
        negative_slope = 0.01  # with dynamic=True, merely looking at a float restarts compilation
    sizes = (stride, padding, dilation, groups, pool, pool_stride, pool_padding, ceil_mode)
    wanted = (wants_x, wants_weight, wants_bias, wants_residual)
    options = (*sizes, activation, negative_slope, fast_math, algorithm, *wanted)
    return OP((grad, x, weight, choices, sums), options)


def call(*args: Any) -> list[Any]:
    """Takes the five tensors, forward's options and what is wanted. Gives None for what is not."""
    *tensors, options, wanted = args
    if not any(wanted):
        return [None] * len(wanted)
    results = OP.overload(*tensors, *options[: len(PooledOptions._fields)], *wanted)
    return [result if want else None for result, want in zip(results, wanted, strict=True)]


def _empty_outputs(grad: Tensor, x: Tensor, weight: Tensor, *rest: Any) -> Any:
    choices, sums, options = rest
    if options.wants_residual and options.pools:
        refuse(NAME, "wants_residual", "must be False with a pool", True)
    shape = conv_definition.checked_shape(x, weight, None, None, options)
    require_same_device(NAME, "x", x, grad=grad, choices=choices, sums=sums)
    if grad.dtype != x.dtype:
        refuse(NAME, "grad", f"must have the dtype of x ({x.dtype})", grad.dtype)
    if tuple(grad.shape) != shape:
        refuse(NAME, "grad", f"must have the result's shape {shape}", f"shape {tuple(grad.shape)}")
    kept = conv_choices.kept(shape, x.dtype, options)
    for name, given, (sizes, dtype) in zip(("choices", "sums"), rest, kept, strict=False):
        if len(sizes) > 1 if given is None else (tuple(given.shape), given.dtype) != (sizes, dtype):
            rule = f"must be as conv2d_with_choices gives it: {dtype} of shape {sizes}"
            got = None if given is None else f"{given.dtype} of shape {tuple(given.shape)}"
            refuse(NAME, name, rule, got)

    def empty(wanted: bool, sizes: Sequence[int], *models: Tensor) -> Tensor:
        return conv_definition.empty_following(x, sizes, *models) if wanted else x.new_empty(0)

    return (
        empty(options.wants_x, x.shape, batched(x), weight),
        empty(options.wants_weight, weight.shape, weight),
        empty(options.wants_bias, weight.shape[:1]),
        empty(options.wants_residual, shape, batched(x), weight),
    )


def _aten(grad: Tensor, x: Tensor, weight: Tensor, choices: Any, sums: Any, options: Any) -> Any:
    grad, images, weight = each(conv_aten.widened, grad, x, weight)
    if conv_choices.is_curved(options):
        grad = conv_choices.through_curve(grad, sums, options)
    size = conv_definition.conv_size(x.shape, weight.shape, options)
    of_sums = conv_choices.spread(grad, choices, size, options)
    of_x, *others = conv_aten.gradients(
        batched(of_sums), batched(images), weight, options.wanted[:3], options
    )
    of_x = of_x[0] if options.wants_x and x.dim() == 3 else of_x
    results = (of_x, *others, of_sums.clone() if options.wants_residual else of_sums)
    return tuple(
        result.to(x.dtype) if want else x.new_empty(0)
        for result, want in zip(results, options.wanted, strict=True)
    )


class _Bilinear(Derivatives):
    """The gradient of x is a product of grad and the weight, and that of the weight one with x."""

    @staticmethod
    def instead(*args: Any) -> Any:
        grad, x, weight, choices, sums, options = args
        if not conv_choices.is_curved(options):
            return None
        _empty_outputs(*args)
        grad = conv_choices.through_curve(grad, sums, options)
        return OP.overload(grad, x, weight, choices, None, *options._replace(activation=None))

    @staticmethod
    def save(ctx: Any, output: Any, *tensors: Any) -> None:
        ctx.save_for_backward(*tensors[:4])
        ctx.save_for_forward(*tensors[:4])

    @staticmethod
    def gradients(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (grad, x, weight, choices), options = ctx.saved_tensors, ctx.options
        changes = [each if want else None for each, want in zip(grads, options.wanted, strict=True)]
        of_grad, needed = None, wanted_gradients(ctx)
        if needed[0]:
            of_grad = conv_aten.change_of_sums(x, weight, changes, options)
            of_grad = conv_choices.picked(of_grad, choices, grad.shape, options)
        wants_x = needed[1] and options.wants_weight
        wants_weight = needed[2] and options.wants_x
        factors = grads[0] if wants_weight else x, grads[1] if wants_x else weight
        wanted = (wants_x, wants_weight, False, False)
        return of_grad, *call(grad, *factors, choices, None, options, wanted)[:2], None, None

    @staticmethod
    def tangent(ctx: Any, *tangents: Any) -> Any:
        grad, x, weight, choices = each(lambda x: unpack_dual(x).primal, *ctx.saved_tensors)
        first = OP.overload(tangents[0], x, weight, choices, None, *ctx.options)
        options = ctx.options._replace(wants_bias=False, wants_residual=False)
        second = OP.overload(grad, *tangents[1:3], choices, None, *options)
        return first[0] + second[0], first[1] + second[1], *first[2:]


def _splits(ranks: int, grad: Any, x: Any, weight: Any, *rest: Any) -> Iterator[Split]:
    """Those of forward. Each rank has a term of the gradient of what all of them read."""
    options = rest[-1]
    for inputs, (dim,) in conv_definition.splits(ranks, x, weight, None, None, options):
        pairs = zip(inputs, options.wanted, strict=True)
        gradients = [(SUMMED if how is None else how) if want else None for how, want in pairs]
        yield Split([dim, *inputs[:2], *conv_choices.cut_along(dim, len(x), options)], gradients)


OP = Operator(
    conv2d_backward,
    "(Tensor grad, Tensor x, Tensor weight, Tensor? choices, Tensor? sums)"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    BackwardOptions,
    empty_outputs=_empty_outputs,
    aten=_aten,
    derivatives=_Bilinear,
    vmap=conv_definition.vmap,
    splits=_splits,
    complete=lambda grad, x, weight, *rest: conv_definition.settle_sizes(NAME, weight, rest[-1]),
)


@register_flop_formula(torch.ops.ascend_ops.conv2d_backward)
def _flops(grad: torch.Size, x: torch.Size, weight: torch.Size, *rest: Any, **_: Any) -> int:
    options = OP.options_from_schema(rest[2:])
    return conv_definition.flops(x, weight, options) * sum(options.wanted[:2])

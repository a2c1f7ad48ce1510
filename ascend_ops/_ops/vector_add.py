"""vector_add: a + alpha * b."""

import functools
import math
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import torch
from torch import Tensor

from .._compat import wanted_gradients
from . import arguments
from .arguments import SYMBOLIC, Kind, Scalar
from .broadcast import Layout, broadcast_shape, own_dim, result_strides
from .definition import Operator
from .dispatcher import Derivatives, on_ascend
from .matmul import summed_to
from .sharding import Split

Number = bool | int | float | complex
_Addend = Annotated[
    Any, Kind("Scalar", functools.partial(arguments.number, wanted="a Tensor or a number"))
]


class AddOptions(NamedTuple):
    alpha: Scalar = 1


class AddNumberOptions(NamedTuple):
    b: _Addend
    alpha: Scalar = 1


def vector_add(a: Tensor, b: Tensor | Number, *, alpha: Number = 1) -> Tensor:
    """Returns `a + alpha * b`, with the broadcasting and type promotion of `torch.add`.

    `b` may be a number. When `alpha` is 1 the result has the same bits as torch's. On the NPU and
    in the simulator, tensors and result must be float16, bfloat16, float32 or int32.

    Raises:
        RuntimeError: the shapes do not broadcast, or `alpha` does not suit the result's dtype.
    """
    if isinstance(b, Tensor):
        return _OP((a, b), (alpha,))
    if torch.compiler.is_dynamo_compiling() and _changes(b) and isinstance(a, Tensor):
        return _OP((a, _as_tensor(b, a)), (alpha,))
    return _NUMBER_OP((a,), (b, alpha))


def _changes(number: Any) -> bool:
    """Whether Dynamo has seen this float take several values."""
    symbolic_shapes = torch.fx.experimental.symbolic_shapes
    return isinstance(number, float) and not symbolic_shapes.has_static_value(number)


def _as_tensor(number: Any, a: Tensor) -> Tensor:
    """A compiled graph keeps a float variable only in torch's own arithmetic, not in ours."""
    dtype = a.dtype if a.is_floating_point() or a.is_complex() else torch.get_default_dtype()
    return (a.new_ones((), dtype=torch.promote_types(dtype, torch.float32)) * number).to(dtype)


def _check_alpha(alpha: Any, dtype: torch.dtype) -> None:
    rule = None
    if isinstance(alpha, bool):
        rule = None if dtype == torch.bool else "must not be a bool"
    elif isinstance(alpha, complex):
        rule = None if dtype.is_complex else "must not be complex"
    elif dtype.is_floating_point:
        largest = torch.finfo(dtype).max
        if not isinstance(alpha, SYMBOLIC) and largest < abs(alpha) < math.inf:
            rule = f"must be at most {largest:g} in magnitude"
    elif not dtype.is_complex and isinstance(alpha, (float, torch.SymFloat)):
        rule = "must be an int"
    elif not dtype.is_complex and dtype != torch.bool and isinstance(alpha, int):
        limits = torch.iinfo(dtype)
        lowest = limits.min or -limits.max  # torch lets unsigned types subtract
        if not lowest <= alpha <= limits.max:
            rule = f"must be in [{lowest}, {limits.max}]"
    if rule:
        raise RuntimeError(f"vector_add: alpha {rule} for a {dtype} result, got {alpha}")


def _is_host_scalar(x: Tensor) -> bool:
    return x.dim() == 0 and x.device.type == "cpu"


def _promoted_layout(x: Tensor, dtype: torch.dtype) -> Layout:
    """torch first converts an operand of another dtype, and lays out the result by that copy."""
    return x.shape, (x if x.dtype is dtype else torch.empty_like(x)).stride()


def _empty_output(a: Tensor, b: Tensor | Number, options: Any) -> Tensor:
    dtype = torch.result_type(a, b)
    _check_alpha(options.alpha, dtype)
    operands = (a, b) if isinstance(b, Tensor) else (a,)
    if not any(map(_is_host_scalar, operands)):
        arguments.require_same_device("vector_add", "a", a, b=operands[-1])
    shape = broadcast_shape("vector_add", a.shape, operands[-1].shape)
    placed = operands[-1] if _is_host_scalar(a) else a
    if placed.device.type == "npu":
        return placed.new_empty(shape, dtype=dtype)
    strides = result_strides(shape, [_promoted_layout(x, dtype) for x in operands])
    return placed.new_empty_strided(shape, strides, dtype=dtype)


def _fits_16_bits(number: float) -> bool:
    """Both bfloat16's 8 digits and float16's range."""
    return 2**-14 <= abs(number) <= 2**15 and (math.frexp(number)[0] * 2**8).is_integer()


def _scaled(x: Tensor, factor: Any) -> Tensor:
    """Adding -0 changes no bit. But a sum rounds its alpha to 16 bits, where a product does not."""
    if factor == 1:
        return x
    if isinstance(factor, SYMBOLIC) or (x.itemsize < 4 and not _fits_16_bits(factor)):
        return x * factor
    return _OP.overload(torch.full((), -0.0, dtype=x.dtype, device="cpu"), x, factor)


class VectorAdd(Derivatives):
    @staticmethod
    def save(ctx: Any, output: Tensor, *tensors: Tensor) -> None:
        ctx.is_complex = [x.is_complex() for x in tensors]
        ctx.factors = (1, ctx.options.alpha)[: len(tensors)]
        ctx.shape, ctx.dtype = output.shape, output.dtype
        ctx.shapes = [x.shape for x in tensors]

    @staticmethod
    def gradients(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        wanted = wanted_gradients(ctx)

        # The engine sums over broadcast dimensions and casts to each input's dtype.
        def gradient(index: int, factor: Any) -> Tensor | None:
            if not wanted[index]:
                return None
            if on_ascend(grads[0]) and grads[0].is_floating_point():
                # Both operands would keep a view of the same memory as their own `.grad`.
                sums = grads[0].numel() != ctx.shapes[index].numel()
                return _scaled(summed_to(grads[0], ctx.shapes[index]) if sums else grads[0], factor)
            factor = factor.conjugate() if isinstance(factor, complex) else factor
            grad = grads[0] if factor == 1 else grads[0] * factor
            return grad.real if grad.is_complex() and not ctx.is_complex[index] else grad

        return tuple(gradient(index, factor) for index, factor in enumerate(ctx.factors))

    @staticmethod
    def tangent(ctx: Any, *tangents: Tensor | None) -> Tensor:
        terms = [
            tangent.to(ctx.dtype) * factor
            for tangent, factor in zip(tangents, ctx.factors, strict=True)
            if tangent is not None
        ]
        return sum(terms[1:], terms[0]).expand(ctx.shape).contiguous()


def _vmap(
    info: Any, in_dims: tuple[int | None, ...], a: Tensor, b: Tensor, options: AddOptions
) -> tuple[Tensor, int]:
    operands = list(zip((a, b), in_dims, strict=True))
    ranks = [x.dim() - (dim is not None) for x, dim in operands]
    # A 0-D operand counts for less in type promotion, which its batch dimension would hide.
    dtype = torch.result_type(
        *(torch.empty((1,) * n, dtype=x.dtype) for x, n in zip((a, b), ranks, strict=True))
    )
    aligned = []
    for (x, dim), rank in zip(operands, ranks, strict=True):
        x = x.to(dtype) if min(ranks) == 0 else x
        if dim is not None:
            x = x.movedim(dim, 0)[(slice(None), *[None] * (max(ranks) - rank))]
        aligned.append(x)
    return _OP.overload(*aligned, *options), 0


def _splits(ranks: int, *args: Any) -> Iterator[Split]:
    *shapes, _ = args
    result = broadcast_shape("vector_add", shapes[0], shapes[-1])
    for dim in range(-len(result), 0):
        if result[dim] != 1:
            yield Split([own_dim(shape, dim) for shape in shapes], [len(result) + dim])


_OP = Operator(
    vector_add,
    "(Tensor a, Tensor b) -> Tensor",
    AddOptions,
    empty_outputs=_empty_output,
    aten=lambda a, b, options: torch.add(a, b, alpha=options.alpha),
    derivatives=VectorAdd,
    splits=_splits,
    vmap=_vmap,
)
_NUMBER_OP: Operator = Operator(
    vector_add,
    ".Scalar(Tensor a) -> Tensor",
    AddNumberOptions,
    empty_outputs=lambda a, options: _empty_output(a, options.b, options),
    aten=lambda a, options: torch.add(a, options.b, alpha=options.alpha),
    derivatives=VectorAdd,
    splits=_splits,
    vmap=lambda info, in_dims, a, options: (_NUMBER_OP.overload(a, *options), in_dims[0]),
)

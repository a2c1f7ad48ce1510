"""matmul: a matrix product with its transposes, bias, ReLU and rounding in one pass."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.utils.flop_counter import register_flop_formula

from .._compat import wanted_gradients
from . import arguments
from .arguments import Bool, OptionalDtype, one_of, refuse
from .broadcast import own_dim
from .definition import Operator
from .dispatcher import Derivatives, on_ascend
from .sharding import SUMMED, Split, without_uneven_shards

NAME = "matmul"


class MatmulOptions(NamedTuple):
    transpose_a: Bool = False
    transpose_b: Bool = False
    activation: Annotated[str | None, one_of(None, "relu")] = None
    out_dtype: OptionalDtype = None


def matmul(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    activation: str | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    """Returns `activation(a @ b + bias)` as a new contiguous tensor.

    Sums are kept in float32 and rounded once. Batch dimensions and vectors are treated as by
    `torch.matmul`. On the NPU and in the simulator the tensors must be float16, bfloat16 or
    float32.

    Args:
        a: (..., M, K) or (K,).
        b: (..., K, N) or (K,), of the same dtype.
        bias: (N,), in that dtype or, for 16-bit operands, in float32.
        transpose_a, transpose_b: whether the operand comes with its last two dimensions swapped,
            as the weight of `F.linear` does.
        activation: None or "relu".
        out_dtype: float16, bfloat16 or float32. None keeps the operands' dtype.

    Raises:
        RuntimeError: shapes, dtypes or devices do not fit together.
    """
    return OP((a, b, bias), (transpose_a, transpose_b, activation, out_dtype))


def _sum_dtype(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def _result_dtype(a: Tensor, b: Tensor, bias: Tensor | None, options: MatmulOptions) -> torch.dtype:
    dtype, wanted = a.dtype, options.out_dtype or a.dtype
    if b.dtype != dtype:
        refuse(NAME, "b", f"must have the dtype of a ({dtype})", b.dtype)
    if bias is not None and bias.dtype not in (dtype, _sum_dtype(dtype)):
        wider = "" if dtype == _sum_dtype(dtype) else " or be float32"
        refuse(NAME, "bias", f"must have the dtype of a ({dtype}){wider}", bias.dtype)
    if _sum_dtype(wanted) != _sum_dtype(dtype):
        allowed = (
            "float16, bfloat16 or float32" if _sum_dtype(dtype) == torch.float32 else "the same"
        )
        refuse(NAME, "out_dtype", f"must be {allowed} for operands of {dtype}", wanted)
    return wanted


def _lines_and_k(name: str, shape: Sequence[int], k_is_last: bool) -> tuple[int, int]:
    """(M, K) of a, or (N, K) of b."""
    if len(shape) == 0:
        refuse(NAME, name, "must have at least one dimension", "shape ()")
    if len(shape) == 1:
        return 1, shape[0]
    return (shape[-2], shape[-1]) if k_is_last else (shape[-1], shape[-2])


def _result_shape(a: Tensor, b: Tensor, bias: Tensor | None, options: MatmulOptions) -> list[int]:
    m, k = _lines_and_k("a", a.shape, not options.transpose_a)
    n, b_k = _lines_and_k("b", b.shape, options.transpose_b)
    if b_k != k:
        rule = f"must have K = {k} to match a of shape {tuple(a.shape)}"
        refuse(NAME, "b", rule, f"shape {tuple(b.shape)} with K = {b_k}")
    if bias is not None and (bias.dim() != 1 or bias.shape[0] != n):
        refuse(
            NAME, "bias", f"must have shape ({n},), one per column", f"shape {tuple(bias.shape)}"
        )
    batch: Sequence[int] = a.shape[:-2]
    if b.dim() > 2:
        try:
            batch = torch.broadcast_shapes(batch, b.shape[:-2])
        except RuntimeError:
            rule = "must have batch dimensions that broadcast with those of a of shape"
            refuse(NAME, "b", f"{rule} {tuple(a.shape)}", f"shape {tuple(b.shape)}")
    return [*batch, *[m] * (a.dim() > 1), *[n] * (b.dim() > 1)]


def _empty_output(a: Tensor, b: Tensor, bias: Tensor | None, options: MatmulOptions) -> Tensor:
    arguments.require_same_device(NAME, "a", a, b=b, bias=bias)
    dtype = _result_dtype(a, b, bias, options)
    return a.new_empty(_result_shape(a, b, bias, options), dtype=dtype)


def _as_matrices(a: Tensor, b: Tensor, options: MatmulOptions) -> tuple[Tensor, Tensor]:
    """Views of shapes (..., M, K) and (..., K, N)."""
    left = a.unsqueeze(0) if a.dim() == 1 else a.transpose(-2, -1) if options.transpose_a else a
    right = b.unsqueeze(1) if b.dim() == 1 else b.transpose(-2, -1) if options.transpose_b else b
    return left, right


def _product_shape(left: Tensor, right: Tensor) -> tuple[int, ...]:
    batch = torch.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    return (*batch, left.shape[-2], right.shape[-1])


def _aten(a: Tensor, b: Tensor, bias: Tensor | None, options: MatmulOptions) -> Tensor:
    """On the CPU, ATen's BLAS is at least as fast as a kernel of ours would be."""
    wide = _sum_dtype(a.dtype)
    left, right = _as_matrices(a, b, options)
    bias = None if bias is None else bias.to(wide)
    # If both are expanded along K, a sum's terms are equal, and its roundings would all go one way.
    if left.stride(-1) == right.stride(-2) == 0 and (repeats := left.shape[-1]) > 1:
        sums = (left[..., :1].to(wide) @ right[..., :1, :].to(wide)) * repeats
    elif bias is not None and left.dim() == right.dim() == 2:
        sums, bias = torch.addmm(bias, left.to(wide), right.to(wide)), None
    else:
        sums = left.to(wide) @ right.to(wide)
    sums = sums if bias is None else sums + bias
    sums = (sums.relu() if options.activation else sums).to(options.out_dtype or a.dtype)
    sums = sums.squeeze(-2) if a.dim() == 1 else sums
    return sums.squeeze(-1) if b.dim() == 1 else sums


def _stacked(matrices: Tensor) -> Tensor:
    return matrices.reshape(math.prod(matrices.shape[:-1]), matrices.shape[-1])


def _is_ours(x: Tensor) -> bool:
    """Whether its products go to our kernel. On the CPU that would only add a trip into Python."""
    return on_ascend(x) and _sum_dtype(x.dtype) == torch.float32


def _product(left: Tensor, right: Tensor, shape: Sequence[int]) -> Tensor:
    """`left @ right`, summed over the batch dimensions that `shape` lacks."""
    if _is_ours(left):
        is_summed = math.prod(_product_shape(left, right)) != math.prod(shape)
        wide = torch.float32 if is_summed else None
        return summed_to(OP.overload(left, right, None, False, False, None, wide), shape)
    if right.dim() > 2:
        return (left @ right).sum_to_size(*shape)
    # Without `@`: torch_npu 2.9's fixes every size when compiled.
    return _stacked(left).mm(right).reshape(*left.shape[:-1], right.shape[-1]).sum_to_size(*shape)


def _inner_product(left: Tensor, right: Tensor, shape: Sequence[int]) -> Tensor:
    """The same of `left^T` and `right`."""
    if len(shape) == 2:  # One product, without a matrix for each of the batch.
        left, right = _stacked(left), _stacked(right)
    return _product(left.mT, right, shape)


def column_sums(x: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """Of a matrix, as one row."""
    if not _is_ours(x):
        return x.sum(0, keepdim=True, dtype=dtype)
    return OP.overload(x.new_ones(1, x.shape[0]), x, None, False, False, None, dtype)


def summed_to(x: Tensor, shape: Sequence[int]) -> Tensor:
    """`x.sum_to_size(shape)`. On Ascend, sums are kept in float32, and those over the first and the
    last dimensions are products with ones. Those between would be many small products.
    """
    if not _is_ours(x) or x.numel() == 0:
        return x.sum_to_size(shape)
    sizes = [*[1] * (x.dim() - len(shape)), *shape]
    kept = [dim for dim, size in enumerate(sizes) if size != 1]
    first, end = (kept[0], kept[-1] + 1) if kept else (x.dim() // 2,) * 2
    before, inner, after = x.shape[:first], x.shape[first:end], x.shape[end:]
    if (columns := math.prod(after)) != 1:
        ones = x.new_ones(columns)
        x = OP.overload(x.reshape(-1, columns), ones, None, False, False, None, torch.float32)
    if (rows := math.prod(before)) != 1:
        x = column_sums(x.reshape(rows, -1), torch.float32)
    x = x.reshape(inner)
    if list(inner) != sizes[first:end]:
        x = x.float().sum_to_size(sizes[first:end])
    return x.reshape(shape)


class Matmul(Derivatives):
    @staticmethod
    def save(ctx: Any, output: Tensor, *tensors: Tensor) -> None:
        ctx.result_shape, ctx.result_dtype = output.shape, output.dtype
        saved = (*tensors[:2], output if ctx.options.activation else None)
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)

    @staticmethod
    def gradients(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        grad, a, b, output = map(without_uneven_shards, (*grads, *ctx.saved_tensors))
        options = ctx.options
        if output is not None:
            grad = torch.ops.aten.threshold_backward(grad, output, 0)
        # The engine rounds each gradient to its input's dtype.
        dtype = torch.promote_types(grad.dtype, a.dtype)
        left, right = _as_matrices(a.to(dtype), b.to(dtype), options)
        grad = grad.to(dtype).reshape(_product_shape(left, right))
        grad_a = grad_b = grad_bias = None
        wanted = wanted_gradients(ctx)
        # Each is computed as its operand lies, or autograd would copy it to make it so.
        if wanted[0]:
            is_swapped = options.transpose_a and a.dim() > 1
            if left.dim() == 2 and right.dim() > 2:
                first, second = (right.mH, grad.mT) if is_swapped else (grad.mT, right.mH)
                grad_a = _inner_product(first, second, a.shape if is_swapped else left.shape)
            elif is_swapped:
                grad_a = _product(right.conj(), grad.mT, a.shape)
            else:
                grad_a = _product(grad, right.mH, left.shape)
            grad_a = grad_a.reshape(a.shape)
        if wanted[1]:
            if options.transpose_b and b.dim() > 1:
                grad_b = _inner_product(grad, left.conj(), right.mT.shape)
            else:
                grad_b = _inner_product(left.conj(), grad, right.shape)
            grad_b = grad_b.reshape(b.shape)
        if wanted[2]:
            grad_bias = column_sums(_stacked(grad), _sum_dtype(dtype)).squeeze(0)
        return grad_a, grad_b, grad_bias

    @staticmethod
    def tangent(ctx: Any, *tangents: Any) -> Tensor:
        (a, b, output), options = ctx.saved_tensors, ctx.options
        wide = _sum_dtype(a.dtype)
        a, b = (unpack_dual(x).primal.to(wide) for x in (a, b))
        left, right = _as_matrices(a, b, options)
        left_change, right_change = _as_matrices(
            tangents[0].to(wide), tangents[1].to(wide), options
        )
        change = left_change @ right + left @ right_change
        if tangents[2] is not None:
            change = change + tangents[2]
        change = change.reshape(ctx.result_shape).to(ctx.result_dtype)
        if output is None:
            return change
        return torch.ops.aten.threshold_backward(change, unpack_dual(output).primal, 0)


def _vmap(
    info: Any, dims: tuple[Any, ...], a: Tensor, b: Tensor, bias: Any, options: MatmulOptions
) -> tuple[Tensor, int]:
    """The mapped dimension becomes the first batch dimension."""

    def mapped_first(x: Tensor, dim: int | None) -> Tensor:
        return x.unsqueeze(0) if dim is None else x.movedim(dim, 0)

    def sample(x: Any) -> Any:
        return None if x is None else x.new_empty(x.shape[1:], device="meta")

    a, b = mapped_first(a, dims[0]), mapped_first(b, dims[1])
    bias = None if bias is None else mapped_first(bias, dims[2])
    shape = _result_shape(sample(a), sample(b), sample(bias), options)
    dtype = _result_dtype(a, b, bias, options)

    left = a.unsqueeze(1) if a.dim() == 2 else a.mT if options.transpose_a else a
    right = b.unsqueeze(2) if b.dim() == 2 else b.mT if options.transpose_b else b
    rank = max(left.dim(), right.dim())
    left, right = (x[(slice(None), *[None] * (rank - x.dim()))] for x in (left, right))
    if dims[2] is None:
        bias = None if bias is None else bias[0]
        y = OP.overload(left, right, bias, False, False, options.activation, dtype)
    else:
        y = OP.overload(left, right, None, False, False, None, _sum_dtype(dtype))
        y = y + bias[(slice(None), *[None] * (rank - 2))]
        y = (y.relu() if options.activation else y).to(dtype)
    return y.reshape(info.batch_size, *shape), 0


def _splits(
    ranks: int, a: Sequence[int], b: Sequence[int], bias: Any, options: MatmulOptions
) -> Iterator[Split]:
    batch = torch.broadcast_shapes(a[:-2], b[:-2])
    for dim in range(-len(batch), 0):
        if batch[dim] != 1:
            yield Split([own_dim(a[:-2], dim), own_dim(b[:-2], dim), None], [len(batch) + dim])
    m, a_k = (len(a) - 2, len(a) - 1)[:: -1 if options.transpose_a else 1]
    b_k, n = (len(b) - 2, len(b) - 1)[:: -1 if options.transpose_b else 1]
    if len(a) > 1:
        yield Split([m, None, None], [len(batch)])
    if len(b) > 1:
        yield Split([None, n, 0], [len(batch) + (len(a) > 1)])
    if bias is None and options.activation is None:
        yield Split([a_k if len(a) > 1 else 0, b_k if len(b) > 1 else 0, None], [SUMMED])


OP = Operator(
    matmul,
    "(Tensor a, Tensor b, Tensor? bias=None) -> Tensor",
    MatmulOptions,
    empty_outputs=_empty_output,
    aten=_aten,
    derivatives=Matmul,
    vmap=_vmap,
    splits=_splits,
    autocast=True,
)


@register_flop_formula(torch.ops.ascend_ops.matmul)
def _flops(
    a: torch.Size, b: torch.Size, bias: Any = None, *values: Any, out_shape: torch.Size, **_: Any
) -> int:
    """As torch counts addmm: two per product, and nothing for bias or activation."""
    k = _lines_and_k("a", a, not MatmulOptions(*values).transpose_a)[1]
    return 2 * math.prod(out_shape) * k

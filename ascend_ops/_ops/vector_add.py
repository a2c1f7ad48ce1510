"""vector_add: a + alpha * b."""

import functools
import math
import numbers
from ctypes import c_bool, c_double, c_int32
from typing import Any

import torch
from torch import Tensor

from .._cpu import calls
from . import arguments, dispatch, routing, shortcut
from .aclnn_call import FLOATS, AclnnCall, require_dtype
from .broadcast import Layout, broadcast_shape, result_strides

Number = bool | int | float | complex

_ASCEND_DTYPES = (*FLOATS, torch.int32)
_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def vector_add(a: Tensor, b: Tensor | Number, *, alpha: Number = 1) -> Tensor:
    """Returns `a + alpha * b`, with the broadcasting and type promotion of `torch.add`.

    `b` may be a number. When `alpha` is 1 the result has the same bits as torch's. On the NPU and
    in the simulator, tensors and result must be float16, bfloat16, float32 or int32.

    Raises:
        RuntimeError: the shapes do not broadcast, or `alpha` does not suit the result's dtype.
    """
    if shortcut.nothing_intercepts() and shortcut.is_plain(a):
        if type(alpha) is not int:
            alpha = _number("alpha", alpha)
        if shortcut.is_plain(b):
            return _cpu(a, b, alpha)
        if type(b) in (int, float):
            return _cpu(a, _number("b", b), alpha)
    if shortcut.is_overridden(a, b):
        return torch.overrides.handle_torch_function(vector_add, (a, b), a, b, alpha=alpha)
    arguments.require_tensor("vector_add", "a", a)
    alpha = _number("alpha", alpha)
    if isinstance(b, Tensor):
        arguments.require_tensor("vector_add", "b", b)
        return dispatch.call(_OP, a, b, alpha)
    return dispatch.call(_SCALAR_OP, a, _number("b", b), alpha)


def _number(name: str, value: Any) -> Any:
    if isinstance(value, (bool, float, complex, *_SYMBOLIC)):
        return value
    if isinstance(value, (int, numbers.Integral)):
        if not torch.compiler.is_compiling() and not -(2**63) <= int(value) < 2**63:
            raise OverflowError(f"vector_add: {name} must fit in 64 bits, got {value}")
        return value if isinstance(value, int) else int(value)
    if getattr(value, "shape", None) == () and not getattr(value, "requires_grad", False):
        return value.item()
    wanted = "a Tensor or a number" if name == "b" else "a number"
    raise TypeError(f"vector_add: {name} must be {wanted}, got {type(value).__name__}")


def _check_alpha(alpha: Any, dtype: torch.dtype) -> None:
    rule = None
    if isinstance(alpha, bool):
        rule = None if dtype == torch.bool else "must not be a bool"
    elif isinstance(alpha, complex):
        rule = None if dtype.is_complex else "must not be complex"
    elif dtype.is_floating_point:
        largest = torch.finfo(dtype).max
        if not isinstance(alpha, _SYMBOLIC) and largest < abs(alpha) < math.inf:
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


def _check(a: Tensor, b: Tensor | Number, alpha: Number) -> tuple[list[int], torch.dtype]:
    """Returns the result's shape and dtype."""
    dtype = torch.result_type(a, b)
    _check_alpha(alpha, dtype)
    if not isinstance(b, Tensor):
        return list(a.shape), dtype
    if not _is_host_scalar(a) and not _is_host_scalar(b):
        arguments.require_same_device("vector_add", "a", a, b=b)
    return broadcast_shape("vector_add", a.shape, b.shape), dtype


def _promoted_layout(x: Tensor, dtype: torch.dtype) -> Layout:
    """torch first converts an operand of another dtype, and lays out the result by that copy."""
    return x.shape, (x if x.dtype is dtype else torch.empty_like(x)).stride()


def _empty_output(a: Tensor, b: Tensor | Number, alpha: Number = 1) -> Tensor:
    shape, dtype = _check(a, b, alpha)
    operands = (a, b) if isinstance(b, Tensor) else (a,)
    placed = operands[-1] if _is_host_scalar(a) else a
    if placed.device.type == "npu":
        return placed.new_empty(shape, dtype=dtype)
    strides = result_strides(shape, [_promoted_layout(x, dtype) for x in operands])
    return placed.new_empty_strided(shape, strides, dtype=dtype)


def _aten(a: Tensor, b: Tensor | Number, alpha: Number = 1) -> Tensor:
    return torch.add(a, b, alpha=alpha)


def _goes_by_value(x: Tensor) -> bool:
    """A 0-D tensor of a dtype that the kernel lacks, such as torch.tensor(2), does."""
    return x.dim() == 0 and x.dtype not in _ASCEND_DTYPES


def _ascend(a: Tensor, b: Tensor | Number, alpha: Any, out: Tensor) -> AclnnCall:
    require_dtype("vector_add", "the result", out, _ASCEND_DTYPES)
    number_first = isinstance(b, Tensor) and not _goes_by_value(b) and _goes_by_value(a)
    tensor, other = (b, a) if number_first else (a, b)
    assert isinstance(tensor, Tensor)
    require_dtype("vector_add", "b" if number_first else "a", tensor, _ASCEND_DTYPES)
    if isinstance(other, Tensor) and not _goes_by_value(other):
        require_dtype("vector_add", "b", other, _ASCEND_DTYPES)
        return AclnnCall("VectorAdd", (a, b, c_double(alpha)), out)
    number: Any = other.item() if isinstance(other, Tensor) else other
    if out.dtype == torch.int32:
        number = c_int32(number).value  # wraps as torch does, before a double can round it
    scalars = (c_double(number), c_double(alpha), c_bool(number_first))
    return AclnnCall("VectorAddScalar", (tensor, *scalars), out)


_KERNELS = routing.Kernels(_ascend, calls.add)


@functools.lru_cache(maxsize=1024)
def _result_layout(*operands: Layout) -> Layout:
    shape = broadcast_shape("vector_add", operands[0][0], operands[-1][0])
    return shape, result_strides(shape, operands)


def _cpu(a: Tensor, b: Tensor | Number, alpha: Number = 1) -> Tensor:
    unscaled = type(alpha) is int and alpha == 1
    if isinstance(b, Tensor):
        if unscaled and (out := routing.add_alike(a, b)) is not None:
            return out
        dtype = a.dtype if a.dtype is b.dtype else torch.result_type(a, b)
        layout = _result_layout(_promoted_layout(a, dtype), _promoted_layout(b, dtype))
    else:
        dtype = torch.result_type(a, b)
        layout = _result_layout(_promoted_layout(a, dtype))
    if not unscaled:
        _check_alpha(alpha, dtype)
    out = torch.empty_strided(*layout, dtype=dtype, device=a.device)
    if _KERNELS.fill(out, a, b, alpha):
        return out
    return torch.add(a, b, alpha=alpha, out=out)


class VectorAdd(dispatch.Derivatives):
    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.alpha = inputs[2]
        ctx.is_complex = [isinstance(x, Tensor) and x.is_complex() for x in inputs[:2]]
        ctx.shape, ctx.dtype = output.shape, output.dtype

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        # The engine sums over broadcast dimensions and casts to each input's dtype.
        def gradient(index: int, factor: Any) -> Tensor | None:
            if not ctx.needs_input_grad[index]:
                return None
            factor = factor.conjugate() if isinstance(factor, complex) else factor
            grad = grads[0] if factor == 1 else grads[0] * factor
            return grad.real if grad.is_complex() and not ctx.is_complex[index] else grad

        return gradient(0, 1), gradient(1, ctx.alpha), None, None

    @staticmethod
    def tangent(ctx: Any, *tangents: Tensor | None) -> Tensor:
        terms = [
            tangent.to(ctx.dtype) * factor
            for tangent, factor in zip(tangents[:2], (1, ctx.alpha), strict=True)
            if tangent is not None
        ]
        return sum(terms[1:], terms[0]).expand(ctx.shape).contiguous()


def _vmap(
    info: Any, in_dims: tuple[int | None, ...], a: Tensor, b: Any, alpha: Number = 1
) -> tuple[Tensor, int]:
    if not isinstance(b, Tensor):
        assert in_dims[0] is not None
        return _SCALAR_OP(a, b, alpha), in_dims[0]
    operands = list(zip((a, b), in_dims[:2], strict=True))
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
    return _OP(*aligned, alpha), 0


_OP, _SCALAR_OP = (
    dispatch.define(
        schema, cpu=_cpu, aten=_aten, empty_output=_empty_output, derivatives=VectorAdd, vmap=_vmap
    )
    for schema in (
        "vector_add(Tensor a, Tensor b, Scalar alpha=1) -> Tensor",
        "vector_add.Scalar(Tensor a, Scalar b, Scalar alpha=1) -> Tensor",
    )
)

"""scale: a tensor times a number."""

from ctypes import c_double
from typing import Any

import torch
from torch import Tensor

from . import arguments, dispatch, routing, shortcut
from .aclnn_call import AclnnCall, require_dtype


def scale(x: Tensor, factor: float) -> Tensor:
    """Returns `x * factor` as a new contiguous tensor. The Ascend kernel takes float32."""
    if shortcut.is_overridden(x):
        return torch.overrides.handle_torch_function(scale, (x,), x, factor)
    arguments.require_tensor("scale", "x", x)
    return dispatch.call(_OP, x, arguments.real("scale", "factor", factor))


def _empty_output(x: Tensor, factor: float) -> Tensor:
    if not x.is_floating_point():
        arguments.refuse("scale", "x", "must have a floating-point dtype", x.dtype)
    return x.new_empty(x.shape)


def _aten(x: Tensor, factor: float) -> Tensor:
    return (x * factor).contiguous()


def _ascend(x: Tensor, factor: float, out: Tensor) -> AclnnCall:
    require_dtype("scale", "x", x, [torch.float32])
    return AclnnCall("Scale", (x, c_double(factor)), out)


_KERNELS = routing.Kernels(_ascend)


def _cpu(x: Tensor, factor: float) -> Tensor:
    out = _empty_output(x, factor)
    return out if _KERNELS.fill(out, x, factor) else torch.mul(x, factor, out=out)


class Scale(dispatch.Derivatives):
    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.factor = inputs[1]

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return grads[0] * ctx.factor, None, None  # x, factor, and the input that the base adds

    @staticmethod
    def tangent(ctx: Any, *tangents: Tensor) -> Tensor:
        return _aten(tangents[0], ctx.factor)


def _vmap(info: Any, in_dims: tuple[int, ...], x: Tensor, factor: float) -> tuple[Tensor, int]:
    return _OP(x, factor), in_dims[0]


_OP = dispatch.define(
    "scale(Tensor x, float factor) -> Tensor",
    cpu=_cpu,
    aten=_aten,
    empty_output=_empty_output,
    derivatives=Scale,
    vmap=_vmap,
)

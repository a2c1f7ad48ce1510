"""The convolutions and their derivatives in terms of ATen's operators."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from .. import _compat
from .dispatcher import Derivatives

Options = Any  # of either operator. Both have `op` and `pools`; only one has the pool's fields.

aten = torch.ops.aten


class _Activation(NamedTuple):
    apply: Callable[..., Tensor]  # to z
    backward: Callable[..., Tensor]  # multiplies a change by the slope at z
    curved: bool  # whether that slope has a derivative of its own


def _silu_backward(change: Tensor, z: Tensor) -> Tensor:
    if not (torch.is_grad_enabled() or _compat.in_forward_mode()):
        return aten.silu_backward(change, z)  # which cannot be differentiated
    gate = z.sigmoid()
    return change * gate * (1 + z * (1 - gate))


ACTIVATIONS = {
    "relu": _Activation(F.relu, lambda change, z: aten.threshold_backward(change, z, 0), False),
    "leaky_relu": _Activation(
        F.leaky_relu,
        lambda change, z, slope: aten.leaky_relu_backward(change, z, slope, False),
        False,
    ),
    "relu6": _Activation(F.relu6, lambda change, z: aten.hardtanh_backward(change, z, 0, 6), False),
    "silu": _Activation(F.silu, _silu_backward, True),
    "gelu": _Activation(F.gelu, aten.gelu_backward, True),
    "hardswish": _Activation(F.hardswish, aten.hardswish_backward, True),
    "sigmoid": _Activation(
        torch.sigmoid, lambda change, z: aten.sigmoid_backward(change, z.sigmoid()), True
    ),
    # hardsigmoid_backward cannot be differentiated either.
    "hardsigmoid": _Activation(
        F.hardsigmoid, lambda change, z: aten.hardtanh_backward(change, z, -3, 3) / 6, False
    ),
}


def _pad_unevenly(x: Tensor, options: Options) -> tuple[Tensor, list[int]]:
    """ATen pads both sides alike. Returns x with the excess added, and the padding left."""
    top, bottom, left, right = options.padding
    rows, columns = min(top, bottom), min(left, right)
    if top != bottom or left != right:
        x = F.pad(x, (left - columns, right - columns, top - rows, bottom - rows))
    return x, [rows, columns]


def _convolve(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, options: Options
) -> Tensor:
    x, padding = _pad_unevenly(x, options)
    z = F.conv2d(x, weight, bias, options.stride, padding, options.dilation, options.groups)
    return z if residual is None else z + residual


def _parameters(options: Options) -> tuple[float, ...]:
    return (options.negative_slope,) if options.activation == "leaky_relu" else ()


def _activate(z: Tensor, options: Options) -> Tensor:
    if options.activation is None:
        return z
    return ACTIVATIONS[options.activation].apply(z, *_parameters(options))


def _window(options: Options) -> tuple[Any, ...]:
    return options.pool, options.pool_stride, options.pool_padding, (1, 1), options.ceil_mode


def _each(function: Callable[[Tensor], Tensor], *tensors: Tensor | None) -> list[Any]:
    return [None if tensor is None else function(tensor) for tensor in tensors]


def forward(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, options: Options
) -> Tensor:
    if x.dim() == 3:  # ONNX's operators need a batch
        x, residual = _each(batched, x, residual)
        y = forward(x, weight, bias, residual, options).squeeze(0)
        return y.contiguous() if "pool" in options._fields else y
    if x.is_cpu and x.dtype in (torch.float16, torch.bfloat16):  # to round only once
        wide, weight, bias, residual = _each(Tensor.float, x, weight, bias, residual)
        return forward(wide, weight, bias, residual, options).to(x.dtype)
    y = _activate(_convolve(x, weight, bias, residual, options), options)
    return F.max_pool2d(y, *_window(options)) if options.pools else y


def _through_activation(change: Tensor, z: Tensor, options: Options) -> Tensor:
    if options.activation is None:
        return change
    return ACTIVATIONS[options.activation].backward(change, z, *_parameters(options))


def batched(x: Tensor) -> Tensor:
    return x if x.dim() == 4 else x.unsqueeze(0)


def _recompute(tensors: list[Any], options: Options) -> Tensor:
    """The sums again. Where they only select how derivatives go, they have none themselves."""
    if not (options.activation and ACTIVATIONS[options.activation].curved):
        tensors = _each(Tensor.detach, *tensors)
    x, weight, bias, residual = tensors
    return _convolve(x, weight, bias, residual, options)


def _through_pool_and_activation(grad: Tensor, z: Tensor, options: Options) -> Tensor:
    if not options.pools:
        return _through_activation(grad, z, options)
    # In place, as ReLU's derivative needs only the sign that survives.
    y = z.relu_() if options.activation == "relu" else _activate(z, options).detach()
    window = _window(options)
    pooled, indices = aten.max_pool2d_with_indices(y, *window)
    if options.activation == "relu":
        # The maxima have the signs that matter, which saves a tensor of the convolution's size.
        grad = _through_activation(grad, pooled, options)
    grad = aten.max_pool2d_with_indices_backward(grad, y, *window, indices)
    return grad if options.activation == "relu" else _through_activation(grad, z, options)


class Convolution(Derivatives):
    """Saves the inputs alone, so that the convolution's output is not held until backward."""

    @staticmethod
    def save(
        ctx: Any, output: Tensor, x: Tensor, weight: Tensor, bias: Any, residual: Any = None
    ) -> None:
        tensors = (x, weight, bias, residual if ctx.options.activation else None)
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)

    @staticmethod
    def gradients(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (given_x, weight, bias, residual), options = ctx.saved_tensors, ctx.options
        x, grad = batched(given_x), batched(grads[0])
        if options.pools or options.activation:
            z = _recompute([x, weight, bias, residual], options)
            grad = _through_pool_and_activation(grad, z, options)
            del z
        padded, padding = _pad_unevenly(x, options)
        wanted, wants_residual = ctx.needs_input_grad[:3], ctx.needs_input_grad[3:-2]
        results = aten.convolution_backward(
            grad,
            padded,
            weight,
            None if bias is None else bias.shape,
            options.stride,
            padding,
            options.dilation,
            False,
            (0, 0),
            options.groups,
            wanted,
        )
        grad_x, grad_weight, grad_bias = (
            result if want else None for result, want in zip(results, wanted, strict=True)
        )
        if grad_x is not None and padded is not x:
            grad_x = grad_x.narrow(2, options.padding[0] - padding[0], x.shape[2])
            grad_x = grad_x.narrow(3, options.padding[2] - padding[1], x.shape[3])
        if grad_x is not None and x is not given_x:
            grad_x = grad_x.squeeze(0)
        grad = grad if x is given_x else grad.squeeze(0)
        return grad_x, grad_weight, grad_bias, *(grad if want else None for want in wants_residual)

    @staticmethod
    def tangent(ctx: Any, *tangents: Any) -> Tensor:
        primals = _each(lambda tensor: unpack_dual(tensor).primal, *ctx.saved_tensors)
        x, weight, options = primals[0], primals[1], ctx.options
        if options.pools and x.device.type == "npu":
            raise NotImplementedError(
                "fused_conv2d_maxpool: forward-mode derivatives through the pool are not available "
                "on the NPU, where max_pool2d returns an opaque mask instead of indices"
            )
        change_x, change_weight, change_bias = tangents[:3]
        change_residual = tangents[3] if len(tangents) > 3 else None
        change = _convolve(change_x, weight, change_bias, change_residual, options)
        change = _convolve(x, change_weight, None, change, options)
        if not (options.pools or options.activation):
            return change
        z = _recompute(primals, options)
        change = _through_activation(change, z, options)
        if not options.pools:
            return change
        indices = aten.max_pool2d_with_indices(_activate(z, options), *_window(options))[1]
        # Not flatten, which torch.autograd.functional's vectorize=True cannot map.
        planes = change.reshape(*z.shape[:-2], z.shape[-2] * z.shape[-1])
        return planes.gather(-1, indices.flatten(-2)).reshape(indices.shape)

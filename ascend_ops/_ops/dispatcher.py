"""Registers an operator with torch's dispatcher: a kernel for each key, from its definition."""

import contextlib
import functools
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _compat
from .._backends import diversion, npu
from . import sharding

_LIBRARY = torch.library.Library("ascend_ops", "DEF")


class Derivatives(_compat.AutogradFormula):
    """Base of an operator's derivatives. A method with a `ctx` finds `ctx.options`."""

    @staticmethod
    def instead(*tensors_and_options: Any) -> Any:
        """The results from other operators, whose derivatives then serve. None if these do."""

    @staticmethod
    def save(ctx: Any, output: Any, *tensors: Any) -> None:
        """Keeps what the next two need."""

    @staticmethod
    def gradients(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        """One for each tensor among the arguments."""
        raise NotImplementedError

    @staticmethod
    def tangent(ctx: Any, *tangents: Any) -> Any:
        """The output's. It may use saved tensors only through their primals."""
        raise NotImplementedError

    # The inputs are the tensors, the options, and the call that continues below autograd.

    @staticmethod
    def forward(*inputs: Any) -> Any:
        return inputs[-1]()

    @classmethod
    def setup_context(cls, ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        *tensors, ctx.options, _ = inputs
        ctx.device_type, ctx.gradients = as_tuple(output)[0].device.type, cls.gradients
        # Zeros stand in only for a missing tangent, or for the gradient of one result of several.
        ctx.set_materialize_grads(isinstance(output, tuple) or _compat.in_forward_mode())
        cls.save(ctx, output, *tensors)

    @staticmethod  # Compiled autograd takes no other kind of method.
    def backward(ctx: Any, *grads: Tensor) -> Any:
        if all(grad is None for grad in grads):
            return (None,) * len(ctx.needs_input_grad)
        # backward() may be called under autocast, and must keep the forward pass's dtype.
        with _autocast_off(ctx.device_type):
            return *ctx.gradients(ctx, *grads), None, None

    @classmethod
    def jvp(cls, ctx: Any, *tangents: Any) -> Any:
        # torch turns forward mode off here, which would silently zero an outer jvp's result.
        with _compat.forward_mode_enabled():
            return cls.tangent(ctx, *tangents[:-2])


def register(operator: Any) -> Any:
    """Takes a `definition.Operator`, and returns its overload under torch.ops.ascend_ops."""
    _LIBRARY.define(operator.schema, tags=(torch.Tag.pt2_compliant_tag,))
    overload_name = operator.schema.partition("(")[0].partition(".")[2] or "default"
    op = getattr(getattr(torch.ops.ascend_ops, operator.name), overload_name)
    _LIBRARY.impl(op, functools.partial(_on_cpu, operator), "CPU")
    _LIBRARY.impl(op, functools.partial(_on_any_device, operator), "CompositeExplicitAutograd")
    _LIBRARY.impl(op, functools.partial(_autograd, operator), "Autograd", with_keyset=True)
    torch.library.register_fake(op, functools.partial(_fake, operator), lib=_LIBRARY)
    torch.library.register_vmap(op, functools.partial(_vmap, operator), lib=_LIBRARY)
    for device in ("CPU", "PrivateUse1", "CUDA", "XPU", "MPS") if operator.autocast else ():
        _LIBRARY.impl(op, functools.partial(_autocast, op), f"Autocast{device}")
    if hasattr(torch.library, "get_kernel"):  # from torch 2.9
        record = torch.library.get_kernel(op, _compat.TRACER_KEY).call_boxed
        _LIBRARY.impl(op, functools.partial(_traced, operator, record), "Tracer", with_keyset=True)
    return op


def as_tuple(result: Any) -> tuple[Tensor, ...]:
    return result if isinstance(result, tuple) else (result,)


def as_returned(results: Sequence[Tensor]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def any_on_npu(args: Sequence[Any]) -> bool:
    return any(isinstance(arg, Tensor) and arg.device.type == "npu" for arg in args)


def on_ascend(x: Tensor) -> bool:
    """Whether a call on `x` would now go to an NPU or the simulator."""
    return x.device.type == "npu" or (x.is_cpu and diversion.current() is not None)


def exports_to_onnx() -> bool:
    """Both exporters then get torch's own operators, which they know how to translate."""
    return "torch.onnx" in sys.modules and torch.onnx.is_in_onnx_export()


def with_aten(
    operator: Any, tensors: Sequence[Any], options: Any, outputs: Sequence[Tensor]
) -> Any:
    """ATen's results, with the strides that the definition promised for `outputs`."""
    pairs = zip(as_tuple(operator.aten(*tensors, options)), outputs, strict=True)
    # .data, because autograd must not take a new result for a view.
    return as_returned([y.data if y.stride() == out.stride() else out.copy_(y) for y, out in pairs])


def decomposed(operator: Any, *args: Any) -> Any:
    tensors, values = operator.split(args)
    results = as_tuple(operator.aten(*tensors, operator.options_from_schema(values)))
    return as_returned([y.contiguous() if y.device.type == "npu" else y for y in results])


def _on_cpu(operator: Any, *args: Any) -> Any:
    tensors, values = operator.split(args)
    result = operator.from_dispatcher.repeat(tensors, values)
    return operator.from_dispatcher.run(tensors, values) if result is None else result


def _on_any_device(operator: Any, *args: Any) -> Any:
    tensors, values = operator.split(args)
    operator.require_tensors(tensors)  # sparse and quantized ones arrive here too
    if not any_on_npu(tensors):
        options = operator.options_from_schema(values)
        outputs = as_tuple(operator.empty_outputs(*tensors, options))
        return with_aten(operator, tensors, options, outputs)
    npu.load()  # which gives every operator a better kernel than this one
    _compat.forget_kernels(operator.overload)
    return operator.overload(*args)


def _fake(operator: Any, *args: Any) -> Any:
    tensors, values = operator.split(args)
    if any_on_npu(tensors) and npu.has_npu():
        npu.load()  # torchair looks for the NPU's kernel as it compiles, before any call
    return operator.empty_outputs(*tensors, operator.options_from_schema(values))


def _vmap(operator: Any, info: Any, in_dims: Sequence[Any], *args: Any) -> Any:
    tensors, values = operator.split(args)
    options = operator.options_from_schema(values)
    return operator.vmap(info, operator.split(in_dims)[0], *tensors, options)


def _traced(operator: Any, record: Any, keys: Any, *args: Any) -> Any:
    return decomposed(operator, *args) if exports_to_onnx() else record(keys, *args)


def _autograd(operator: Any, keys: Any, *args: Any) -> Any:
    if exports_to_onnx():
        return decomposed(operator, *args)
    tensors, values = operator.split(args)
    sharding.notice(tensors)
    if any(x is None for x in tensors):
        operator.require_tensors(tensors)
    rest = functools.partial(_compat.below_autograd, operator.overload, keys, *args)
    backward = torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in tensors)
    if not (backward or _compat.in_forward_mode()):
        return rest()
    options = operator.options_from_schema(values)
    if (results := operator.derivatives.instead(*tensors, options)) is not None:
        return results
    with _compat.applying_formula() as with_modes:
        return operator.derivatives.apply(*tensors, options, lambda: with_modes(rest))


def _autocast(op: Any, *args: Any) -> Any:
    """torch.library.register_autocast would fix a dtype, where F.conv2d follows the active one."""
    # Any tensor can bring a call here. One on another device is refused further down.
    device_type = next(filter(_autocasts, (x.device.type for x in args if isinstance(x, Tensor))))

    def cast(arg: Any) -> Any:
        if isinstance(arg, Tensor) and arg.is_floating_point() and arg.dtype != torch.float64:
            return arg.to(torch.get_autocast_dtype(device_type))
        return arg

    with _autocast_off(device_type):
        return op(*map(cast, args))


def _autocasts(device_type: str) -> bool:
    return torch.amp.is_autocast_available(device_type) and torch.is_autocast_enabled(device_type)


@contextlib.contextmanager
def _autocast_off(device_type: str) -> Iterator[None]:
    if not _autocasts(device_type):
        yield
        return
    torch.set_autocast_enabled(device_type, False)
    try:
        yield
    finally:
        torch.set_autocast_enabled(device_type, True)

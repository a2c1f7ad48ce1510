"""Registers an operator with torch's dispatcher, and tells when a call may go around it."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import torch
from torch import _C, Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

LIBRARY = torch.library.Library("ascend_ops", "DEF")

Kernel = Callable[..., Tensor]


class Derivatives(_SingleLevelFunction):
    """Base of an operator's `setup_context`, `backward` and `tangent`.

    torch.library.register_autograd makes torch.func.grad raise and jvp return zeros. A
    single-level function at the Autograd key behaves like a built-in formula under every
    transform. Its last input is the call that continues below autograd.
    """

    @staticmethod
    def forward(*inputs: Any) -> Tensor:
        *args, below_autograd = inputs
        return below_autograd(*args)

    @staticmethod
    def tangent(ctx: Any, *tangents: Any) -> Tensor:
        """The output's tangent. It may use saved tensors only through their primals."""
        raise NotImplementedError

    @classmethod
    def jvp(cls, ctx: Any, *tangents: Any) -> Tensor:
        # torch turns forward mode off here, which would silently zero an outer jvp's result.
        with forward_ad._set_fwd_grad_enabled(True):
            return cls.tangent(ctx, *tangents)


def define(
    schema: str,
    *,
    cpu: Kernel,
    aten: Kernel,
    empty_output: Kernel,
    derivatives: type[Derivatives],
    vmap: Callable[..., tuple[Tensor, int]],
) -> Any:
    """Defines an operator, and returns its overload.

    `aten` serves devices other than the CPU and the NPU. `empty_output` checks the call and
    allocates its result.
    """
    LIBRARY.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    packet, _, overload = schema.partition("(")[0].partition(".")
    op = getattr(getattr(torch.ops.ascend_ops, packet), overload or "default")
    defaults = tuple(argument.default_value for argument in op._schema.arguments)

    def any_device(*args: Any) -> Tensor:
        if not any(isinstance(arg, Tensor) and arg.device.type == "npu" for arg in args):
            return aten(*args)
        importlib.import_module("ascend_ops._npu").load()
        if not _C._dispatch_has_kernel_for_dispatch_key(op.name(), "PrivateUse1"):
            raise RuntimeError(f"the torch_npu binding has no kernel for {op.name()}")
        return op(*args)

    def autograd(keys: _C.DispatchKeySet, *args: Any) -> Tensor:
        # The dispatcher drops trailing arguments that equal their defaults.
        args += defaults[len(args) :]
        keys = keys & _C._after_autograd_keyset
        backward, forward = torch.is_grad_enabled(), _C._is_fwd_grad_enabled()
        if not (backward and _any_requires_grad(args)) and forward_ad._current_level < 0:
            with _C._AutoDispatchBelowAutograd():
                return op.redispatch(keys, *args)

        def below_autograd(*args: Any) -> Tensor:
            # apply() turns both modes off, but outer torch.func transforms still need them.
            with (
                torch.set_grad_enabled(backward),
                forward_ad._set_fwd_grad_enabled(forward),
                _C._AutoDispatchBelowAutograd(),
            ):
                return op.redispatch(keys, *args)

        with enable_single_level_autograd_function():
            return derivatives.apply(*args, below_autograd)  # type: ignore[attr-defined]

    LIBRARY.impl(op, cpu, "CPU")
    LIBRARY.impl(op, any_device, "CompositeExplicitAutograd")
    LIBRARY.impl(op, autograd, "Autograd", with_keyset=True)
    torch.library.register_fake(op, empty_output, lib=LIBRARY)
    torch.library.register_vmap(op, vmap, lib=LIBRARY)
    return op


def follow_autocast(op: Any) -> None:
    """Casts the operator's tensors to the active autocast dtype, as F.conv2d and F.linear do.

    torch.library.register_autocast would fix one dtype.
    """

    def autocast(key: str, first: Tensor, *rest: Any) -> Tensor:
        def cast(arg: Any) -> Any:
            if isinstance(arg, Tensor) and arg.is_floating_point() and arg.dtype != torch.float64:
                return arg.to(torch.get_autocast_dtype(first.device.type))
            return arg

        with _C._ExcludeDispatchKeyGuard(_C.DispatchKeySet(getattr(_C.DispatchKey, key))):
            return op(cast(first), *map(cast, rest))

    for device in ("CPU", "PrivateUse1", "CUDA", "XPU", "MPS"):
        key = f"Autocast{device}"
        LIBRARY.impl(op, functools.partial(autocast, key), key)


def _any_requires_grad(args: tuple[Any, ...]) -> bool:
    return any(getattr(arg, "requires_grad", False) for arg in args)


def _plain_key_sets() -> frozenset[int]:
    """The dispatch keys of an ordinary CPU tensor, and of one made in inference mode."""
    key, keys = _C.DispatchKey, _C.DispatchKeySet
    inference = keys(key.CPU) | keys(key.AutocastCPU)
    ordinary = inference | keys(key.ADInplaceOrView) | keys(key.AutogradCPU)
    return frozenset((inference.raw_repr(), ordinary.raw_repr()))


_PLAIN_KEY_SETS = _plain_key_sets()
_PLAIN_TYPES = (Tensor, torch.nn.Parameter)


def nothing_intercepts() -> bool:
    """Whether no compiler, tracer, transform, mode or profiler needs to see the next call.

    Then a call on plain tensors may go straight to its CPU kernel. The dispatcher's two trips into
    Python cost several times as much as a small kernel.
    """
    return not (
        torch.compiler.is_compiling()
        or _C._len_torch_dispatch_stack()
        or _C._is_torch_function_mode_enabled()
        or _C._are_functorch_transforms_active()
        or _C._is_tracing()
        or _C._autograd._profiler_enabled()
        or forward_ad._current_level >= 0
    )


def is_plain(x: Any) -> bool:
    """Whether `x` is an ordinary dense CPU tensor that needs no gradient."""
    return (
        type(x) in _PLAIN_TYPES
        and _C._dispatch_keys(x).raw_repr() in _PLAIN_KEY_SETS
        and not (x.requires_grad and torch.is_grad_enabled())
    )


def is_overridden(*args: Any) -> bool:
    """Whether __torch_function__ takes the whole call, as torch.fx's proxies do."""
    return not torch.compiler.is_compiling() and torch.overrides.has_torch_function(args)

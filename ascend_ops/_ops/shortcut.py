"""Tells when a call may go around torch's dispatcher, or never gets to it."""

from typing import Any

import torch
from torch import _C, Tensor
from torch.autograd import forward_ad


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

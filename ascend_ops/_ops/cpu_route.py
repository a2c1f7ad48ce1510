"""Computes a call on CPU tensors: by a diversion such as simulate(), a native kernel, or ATen."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter

from .. import _compat
from .._backends import cpu, diversion
from .._backends.shortcuts import Condition, Shortcuts, key_of, require_storage
from . import memo
from .dispatcher import as_tuple, with_aten


def are_ordinary(tensors: Sequence[Any]) -> bool:
    """Whether the dispatcher would only pass them to the CPU's kernel."""
    for x in tensors:
        if x is None:
            continue
        if (
            (type(x) is not Tensor and type(x) is not Parameter)
            or not x.is_cpu
            or (x.requires_grad and torch.is_grad_enabled())
            or x.is_neg()
            or x.is_conj()
            or x.is_nested
        ):
            return False
        try:
            require_storage(x)
        except RuntimeError:  # as a sparse or wrapped tensor raises too
            return False
    return True


class CpuRoute(Shortcuts):
    """Remembers what follows from a call's options and layouts, and nothing of its values.

    One route takes calls from the public function, and another those that are `dispatched`.
    """

    def __init__(self, operator: Any, dispatched: bool) -> None:
        super().__init__()
        self._operator, self._dispatched = operator, dispatched

    def run(self, tensors: tuple[Any, ...], given: Sequence[Any]) -> Any:
        """For a call that `repeat` does not know. `given` are its options."""
        operator, key = self._operator, key_of(given)
        present = [x for x in tensors if x is not None]
        if self._dispatched:
            for x in present:
                require_storage(x)
            options = operator.options_from_schema(given)
        else:
            options = operator.options(*operator.parse(tensors, given, key))

        def in_aten(tensors: Any, outputs: Sequence[Tensor]) -> Any:
            return with_aten(operator, tensors, options, outputs)

        result = operator.empty_outputs(*tensors, options)
        outputs = as_tuple(result)
        call = operator.describe(tensors, options, outputs)
        # A diversion gets empty outputs too, so that it can refuse what an NPU would.
        if divert := diversion.current():
            return result if divert(call) else in_aten(tensors, outputs)
        packed = cpu.Packed(call) if any(map(Tensor.numel, outputs)) else None
        if packed and not packed.run([x.data_ptr() for x in (*present, *outputs)]):
            packed = None
        if key and memo.is_literal(given):
            self.add(key, tensors, outputs, packed, in_aten, self._conditions(present))
        return result if packed else in_aten(tensors, outputs)

    def _conditions(self, tensors: Sequence[Tensor]) -> list[Condition]:
        """What the call depends on, other than its tensors and their dispatch keys."""
        conditions: list[Condition] = [(torch.get_default_dtype, torch.get_default_dtype())]
        if not self._dispatched:
            conditions += _compat.UNGUARDED_INTERCEPTORS
            conditions += [(torch.is_grad_enabled, False)] * any(x.requires_grad for x in tensors)
        return conditions

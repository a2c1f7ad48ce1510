"""Plans calls without running them, so that shapes too big to allocate can be examined."""

import itertools
from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from ascend_ops._backends.call import Call
from ascend_ops._build import chips
from ascend_ops._ops import OPERATORS
from ascend_ops._ops.dispatcher import as_tuple
from ascend_ops._sim import acl
from ascend_ops._sim.aclnn import Executor
from ascend_ops._sim.run import Run, _device

# Stage one never reads a tensor, but refuses null and overlapping ones.
_ADDRESS_STEP_BYTES = 1 << 56


class _PlanEachCall(TorchDispatchMode):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        out = func(*args, **(kwargs or {}))
        for operator in OPERATORS:
            if func is operator.overload:
                tensors, values = operator.split(args)
                outputs = [each.new_empty(each.shape) for each in as_tuple(out)]
                self._plan(operator.describe(tensors, operator.options(*values), outputs))
        return out

    def _plan(self, call: Call) -> None:
        addresses = itertools.count(_ADDRESS_STEP_BYTES, _ADDRESS_STEP_BYTES)

        def place(x: Tensor) -> int:
            return next(addresses)

        with _device.held_by(self._run), acl.Resources() as resources:
            self._run._record(Executor.of_call(call, resources, place, place))


def plan(work: Callable[[], object], soc: str = chips.DEFAULT) -> Run:
    """The plans and workspace of the operator calls that `work` makes on meta tensors."""
    run = Run(soc, check=False, compute=False)
    try:
        with _PlanEachCall(run):
            work()
    finally:
        _device.release(run)
    return run

"""Plans calls without running them, so that shapes too big to allocate can be examined."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from .._ops.conv_geometry import options_from_schema
from .._ops.matmul import MatmulOptions
from ..toolchain import chips
from . import acl
from .aclnn import Executor, TwoStageKernels
from .run import Run, _device

# Stage one never reads a tensor, but refuses null and overlapping ones.
_ADDRESS_STEP_BYTES = 1 << 56


class _Planner(TwoStageKernels):
    def __init__(self, run: Run) -> None:
        self._run = run

    def execute(self, operator: str, arguments: Sequence[Any], out: Tensor) -> None:
        with _device.held_by(self._run), acl.Resources() as resources:
            described = [
                resources.describe(each, place * _ADDRESS_STEP_BYTES)
                if isinstance(each, Tensor)
                else each
                for place, each in enumerate([*arguments, out.new_empty(out.shape)], start=1)
            ]
            self._run._record(Executor(operator, described, resources))


class _PlanEachCall(TorchDispatchMode):
    def __init__(self, planner: _Planner) -> None:
        super().__init__()
        self._planner = planner

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        out = func(*args, **(kwargs or {}))
        args = (*args, *(each.default_value for each in func._schema.arguments[len(args) :]))
        if func.overloadpacket is torch.ops.ascend_ops.vector_add:
            self._planner.add(args[0], args[1], args[2], out)
        elif func.overloadpacket is torch.ops.ascend_ops.transpose:
            self._planner.transpose(args[0], args[1], args[2], out)
        elif func.overloadpacket is torch.ops.ascend_ops.as_strided:
            self._planner.as_strided(args[0], args[2], args[3], out)
        elif func.overloadpacket is torch.ops.ascend_ops.fused_conv2d_maxpool:
            options = options_from_schema(args[3:])
            self._planner.conv2d_maxpool(args[0], args[1], args[2], options, out)
        elif func.overloadpacket is torch.ops.ascend_ops.matmul:
            self._planner.matmul(args[0], args[1], args[2], MatmulOptions(*args[3:]), out)
        return out


def plan(work: Callable[[], object], soc: str = chips.DEFAULT) -> Run:
    """The plans and workspace of the operator calls that `work` makes on meta tensors."""
    run = Run(soc, check=False, compute=False)
    try:
        with _PlanEachCall(_Planner(run)):
            work()
    finally:
        _device.release(run)
    return run

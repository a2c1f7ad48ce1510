"""Asks how a convolution would run, without running it."""

from ascend_ops import _cpu
from ascend_ops._cpu.calls import plan_conv2d_maxpool
from ascend_ops._ops import routing


def plan_of(call, cpu):
    plans = []

    def only_plan(kernels, inputs, out):
        plans.append(plan_conv2d_maxpool(*inputs, out))
        return True

    with routing.diverted(only_plan), _cpu.use_instruction_set(cpu.instruction_set):
        call()
    return plans[-1]

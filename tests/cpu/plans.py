"""Asks how a convolution would run, without running it."""

from ascend_ops import _cpu
from ascend_ops._ops import routing


class _Planner:
    def conv2d_maxpool(self, *args):
        self.plan = _cpu.plan_conv2d_maxpool(*args)
        return True


def plan_of(call, cpu):
    planner = _Planner()
    enclosing = routing.swap_simulator(planner)
    try:
        with _cpu.use_instruction_set(cpu.instruction_set):
            call()
    finally:
        routing.swap_simulator(enclosing)
    return planner.plan

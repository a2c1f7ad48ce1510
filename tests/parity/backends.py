"""The back ends. Each takes a call on CPU tensors and returns its result on the CPU."""

import contextlib

import npu_worker
import torch

import ascend_ops
from ascend_ops._backends import cpu as native
from ascend_ops._backends import diversion
from ascend_ops._backends.npu import has_npu
from ascend_ops._ops.dispatcher import as_tuple
from ascend_ops._testing.cases.npu import Npu, run_on_npu

GUARD_BYTES = 1024
GUARD_VALUE = 0xFF  # a NaN in every float type, so an element left unwritten shows too


def run_natively(call):
    tensors = [*filter(torch.is_tensor, call.arguments.values()), *call.outputs]
    return native.Packed(call).run([x.data_ptr() for x in tensors])


@contextlib.contextmanager
def use_instruction_set(name):
    """Switches the whole process."""
    previous = native.load().ascend_cpu_selected()
    native.load().ascend_cpu_select(native.instruction_sets().index(name))
    try:
        yield
    finally:
        native.load().ascend_cpu_select(previous)


def _guarded(call):
    """The native kernel, writing to the middle of buffers whose ends must stay as they were."""
    buffers = [
        torch.full((out.nbytes + 2 * GUARD_BYTES,), GUARD_VALUE, dtype=torch.uint8)
        for out in call.outputs
    ]
    middles = [
        buffer[GUARD_BYTES:-GUARD_BYTES].view(out.dtype).as_strided(out.shape, out.stride())
        if out.numel()
        else out
        for buffer, out in zip(buffers, call.outputs, strict=True)
    ]
    if not any(map(torch.numel, middles)) or not run_natively(call._replace(outputs=middles)):
        return False
    for buffer, middle, out in zip(buffers, middles, call.outputs, strict=True):
        assert (buffer[:GUARD_BYTES] == GUARD_VALUE).all(), "wrote before the output"
        assert (buffer[-GUARD_BYTES:] == GUARD_VALUE).all(), "wrote past the output"
        out.copy_(middle)
    return True


class Cpu:
    hardware = "cpu"
    follows_torch_layout = True

    def __init__(self, instruction_set):
        self.instruction_set, self.name = instruction_set, f"cpu-{instruction_set}"

    def run(self, call):
        with diversion.diverted(_guarded), use_instruction_set(self.instruction_set):
            return call()


class Simulator:
    """simulate() under the strict checker, which also guards the bytes around every tensor."""

    hardware = "npu"
    follows_torch_layout = True

    def __init__(self, soc):
        self.soc, self.name = soc, f"sim-{soc.removeprefix('Ascend')}"

    def run(self, call):
        with ascend_ops.simulate(self.soc) as run:
            result = call()
        has_elements = any(each.numel() for each in as_tuple(result))
        assert bool(run.launches) == has_elements, f"{call} made {run.launches}"
        return result


class TorchNpuOnSimulator(Npu):
    name = "torch_npu"

    def run(self, call):
        return npu_worker.shared().call(run_on_npu, call)


def available(prefixes):
    """The back ends on this machine; if there are `prefixes`, those whose names start with one."""
    every = [Cpu(name) for name in native.instruction_sets()]
    every += [Simulator(soc) for soc in ("Ascend910B1", "Ascend910B4", "Ascend950PR_9579")]
    every += [TorchNpuOnSimulator()]
    every += [Npu()] if has_npu() else []
    return [each for each in every if each.name.startswith(tuple(prefixes or [""]))]

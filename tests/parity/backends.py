"""The back ends. Each takes a call on CPU tensors and returns its result on the CPU."""

import torch

import ascend_ops
from ascend_ops._ops import routing

GUARD_BYTES = 1024
GUARD_VALUE = 0xFF  # a NaN in every float type, so an element left unwritten shows too


class _Guarded:
    """The native kernels, writing to the middle of a buffer whose ends must stay as they were."""

    def __getattr__(self, name):
        def kernel(*args):
            *inputs, out = args
            if routing._native is None or out.numel() == 0:
                return False
            buffer = torch.full((out.nbytes + 2 * GUARD_BYTES,), GUARD_VALUE, dtype=torch.uint8)
            middle = buffer[GUARD_BYTES:-GUARD_BYTES].view(out.dtype)
            middle = middle.as_strided(out.shape, out.stride())
            if not getattr(routing._native, name)(*inputs, middle):
                return False
            assert (buffer[:GUARD_BYTES] == GUARD_VALUE).all(), "wrote before the output"
            assert (buffer[-GUARD_BYTES:] == GUARD_VALUE).all(), "wrote past the output"
            out.copy_(middle)
            return True

        return kernel


class Cpu:
    hardware = "cpu"
    follows_torch_layout = True

    def __init__(self):
        self.name = "cpu"

    def run(self, call):
        enclosing = routing.swap_simulator(_Guarded())
        try:
            return call()
        finally:
            routing.swap_simulator(enclosing)


class Simulator:
    """simulate() under the strict checker, which also guards the bytes around every tensor."""

    hardware = "npu"
    follows_torch_layout = True

    def __init__(self, soc):
        self.soc, self.name = soc, f"sim-{soc.removeprefix('Ascend')}"

    def run(self, call):
        with ascend_ops.simulate(self.soc) as run:
            result = call()
        assert bool(run.launches) == bool(result.numel()), f"{call} made {run.launches}"
        return result


def available(selected):
    """The back ends whose names start with one of `selected`, or the default ones."""
    every = [Cpu(), Simulator("Ascend910B1"), Simulator("Ascend910B4")]
    return [each for each in every if each.name.startswith(tuple(selected or ["cpu"]))]

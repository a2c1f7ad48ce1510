"""Runs the two stages that csrc/include/aclnn_ascend_ops.h declares, through ctypes."""

import time
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_int32, c_uint64, c_void_p
from typing import Any

import torch
from torch import Tensor

from .._backends.call import DATA_TYPES, Call, Kind, failure, fields_of, int64s, pack
from .._backends.chain import Chain
from .._build import chips
from .._build.simulator import operators_library
from . import acl

# The dtypes whose 0-D tensors also go by value. As numbers, all 8-bit floats are alike.
_NUMBERS = DATA_TYPES | dict.fromkeys(
    (torch.float8_e4m3fnuz, torch.float8_e5m2fnuz), DATA_TYPES[torch.float8_e5m2]
)


class Executor:
    """A planned call. Stage one runs on construction, and raises if it refuses."""

    def __init__(self, resources: acl.Resources, stage: str, *args: Any) -> None:
        self._handle, size = c_void_p(), c_uint64()
        start = time.perf_counter()
        _call(f"{stage}GetWorkspaceSize", *args, byref(size), byref(self._handle))
        self.planning_us = 1e6 * (time.perf_counter() - start)
        resources.callback(self._discard)
        self.workspace_bytes = size.value
        self.plan: str = _function("DescribePlan", c_char_p)(self._handle).decode()

    @classmethod
    def of_call(
        cls,
        call: Call,
        resources: acl.Resources,
        place_input: Callable[[Tensor], int | None],
        place_output: Callable[[Tensor], int | None],
    ) -> "Executor":
        """The two functions give the device's allocation for a tensor."""

        def describe(x: Tensor) -> dict[str, Any]:
            fields = {"kind": Kind.TENSOR, "tensor": resources.describe(x, place_input(x))}
            if x.dim() == 0 and x.is_cpu and x.dtype in _NUMBERS:
                known = {"kind": Kind.HOST_TENSOR, "dtype": _NUMBERS[x.dtype]}
                return fields_of(x.item()) | fields | known
            return fields

        arguments = pack(call, describe)
        outs = [resources.describe(out, place_output(out)) for out in call.outputs]
        lists = (arguments, c_uint64(len(arguments)), (c_void_p * len(outs))(*outs))
        return cls(resources, "Call", call.name.encode(), *lists, c_uint64(len(outs)))

    @classmethod
    def of_chain(
        cls,
        chain: Chain,
        resources: acl.Resources,
        inputs: Sequence[tuple[Tensor, int | None]],
        outputs: Sequence[tuple[Tensor, int | None]],
    ) -> "Executor":
        """Each tensor comes with the device's allocation for it."""
        slots = []  # the address and the bytes of each
        for x, base in (*inputs, *outputs):
            slots += [
                (base or 0) + acl.offset_elems(x) * x.itemsize,
                acl.span_elems(x) * x.itemsize,
            ]
        lists = (int64s(slots), c_uint64(len(inputs) + len(outputs)), c_uint64(len(inputs)))
        return cls(resources, "Chain", chain.text.encode(), *lists)

    def launch_count(self, step: int) -> int:
        return int(_function("ChainLaunchCount", c_uint64)(self._handle, c_uint64(step)))

    def launch(self, workspace: int | None) -> None:
        """Runs stage two on the default stream, and waits for it."""
        handle, self._handle = self._handle, c_void_p()  # stage two frees it
        _call("Call", c_void_p(workspace), c_uint64(self.workspace_bytes), handle, None)
        acl.synchronize()

    def _discard(self) -> None:
        if self._handle:
            _function("DestroyExecutor", None)(self._handle)


def _function(name: str, result: Any) -> Any:
    architecture = chips.architecture(acl.function("aclrtGetSocName")().decode())
    found = getattr(acl.library(f"lib{operators_library(architecture)}"), f"aclnnAscendOps{name}")
    found.restype = result
    return found


def _call(name: str, *args: Any) -> None:
    if status := _function(name, c_int32)(*args):
        raise failure(status, _function("GetLastError", c_char_p)())

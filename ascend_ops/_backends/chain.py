"""A chain: a run of layers that one host call plans and launches.

Its intermediate tensors lie in an arena at the start of the workspace. C gets the steps as a text,
which csrc/core/chain_reader.h describes.
"""

import abc
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import diversion, npu
from .call import Kind, data_type, fields_of

ARENA = -1


class View(NamedTuple):
    """A tensor inside a chain."""

    slot: int  # an index into inputs + outputs, or ARENA
    offset_bytes: int  # from that tensor's first element
    dtype: torch.dtype
    sizes: tuple[int, ...]
    strides: tuple[int, ...]  # in elements


class Step(NamedTuple):
    name: str  # of an operator or layer that has a kernel
    arguments: Mapping[str, Any]  # View, None, bool, int, float, str, tuple of ints or dtype
    out: View  # in an output or the arena
    label: str = ""  # for reports: the module's path
    flops: int = 0  # for reports: 2 per multiply-add of a convolution or linear layer
    busy_bytes: int | None = None  # the rest of the arena is dead, and may serve as its workspace


class Stretch(NamedTuple):
    """Steps through which the CPU takes one image at a time."""

    first_step: int
    end_step: int
    images: int


class Chain:
    stretches: Sequence[Stretch] = ()
    image_bytes = 0  # of the tensors that live and die in one of those

    def __init__(self, steps: Sequence[Step], arena_bytes: int) -> None:
        self.steps = tuple(steps)
        self.arena_bytes = arena_bytes
        lines = (_step_text(step, arena_bytes) for step in steps)
        self.text = "\n".join([f"{arena_bytes} {len(steps)}", *lines])

    def run(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        """Fills `outputs`, which must be dense: on an NPU, or inside `simulate()`.

        Each tensor costs host time, so constants are best passed as one.
        """
        try:
            if not outputs[0].is_cpu:
                npu.load()
                torch.ops.ascend_ops_private.chain.default(self.text, inputs, outputs)
            elif isinstance(simulator := diversion.current(), ChainRunner):
                simulator.run_chain(self, inputs, outputs)
            else:
                raise RuntimeError("chain: tensors must be on an NPU, or inside simulate()")
        except RuntimeError as error:
            self.labelled(error)
            raise

    def labelled(self, error: Exception) -> Exception:
        """Has a step's refusal name its module."""
        refused = re.match(r"chain: step (\d+)", str(error))
        if refused and (label := self.steps[int(refused[1])].label):
            error.args = (f"{label}: {error}",)
        return error


class ChainRunner(abc.ABC):
    """A diversion that also takes whole chains."""

    @abc.abstractmethod
    def run_chain(
        self, chain: Chain, inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> None: ...

    @abc.abstractmethod
    def leave_to_torch(self, name: str, reason: str) -> bool: ...


def leave_to_torch(name: str, reason: str) -> bool:
    """Tells a running simulation of work that its time will not include.

    Returns whether the values of that work are needed.
    """
    simulator = diversion.current()
    return not isinstance(simulator, ChainRunner) or simulator.leave_to_torch(name, reason)


def _step_text(step: Step, arena_bytes: int) -> str:
    given = [_argument_text(*item) for item in step.arguments.items() if item[1] is not None]
    busy_bytes = arena_bytes if step.busy_bytes is None else step.busy_bytes
    return " ".join(
        [_quoted(step.name), str(busy_bytes), _view_text(step.out), str(len(given)), *given]
    )


def _argument_text(name: str, value: Any) -> str:
    if isinstance(value, View):
        return f"{_quoted(name)} {Kind.TENSOR:d} {_view_text(value)}"
    fields = fields_of(value)
    (real_bits,) = struct.unpack("q", struct.pack("d", fields.get("real", 0)))
    numbers = f"{fields['kind']:d} {fields.get('dtype', 0)} {fields.get('integer', 0):d}"
    integers = _list_text(fields.get("integers", ()))
    text = _quoted(fields.get("text", b"").decode())
    return f"{_quoted(name)} {numbers} {real_bits} {integers} {text}"


def _view_text(view: View) -> str:
    place = f"{view.slot} {view.offset_bytes} {data_type(view.dtype)}"
    return f"{place} {_list_text(view.sizes)} {_list_text(view.strides)}"


def _list_text(values: Sequence[int]) -> str:
    return " ".join(map(str, (len(values), *values)))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

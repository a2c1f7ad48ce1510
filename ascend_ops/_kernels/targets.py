"""Where a loaded kernel runs: in the simulate() block, or on its tensors' NPU."""

import ctypes
import functools
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .._backends import diversion, npu
from .._build import binding, standins
from .._sim import acl
from .._sim.memory import Mirrors
from .._sim.run import Simulation
from .arguments import Packed, Pointer, Result, Table, Workspace

_PLAIN_FORMATS = (0, 1, 2, 30)  # ACL's NCHW, NHWC, ND and NCDHW


@dataclass(frozen=True)
class Target:
    soc: str
    device: torch.device
    is_simulated: bool  # False only with the real CANN
    simulation: Simulation | None = None

    def launch(self, entry: Any, blocks: int, packed: Packed) -> None:
        """`entry` is a library's `ascend_ops_launch_N`."""
        if self.simulation:
            _simulate(self.simulation, entry, blocks, packed)
        else:
            _enqueue(self, entry, blocks, packed)


def current_target() -> Target | None:
    """Where a kernel without tensors would run."""
    if isinstance(simulation := diversion.current(), Simulation):
        return Target(simulation.soc, torch.device("cpu"), True, simulation)
    return _on_npu(torch.device("npu", npu.runtime().current_device())) if npu.has_npu() else None


def target_of(kernel: str, values: Iterable[object]) -> Target:
    """By the tensors among `values`."""
    devices = list(dict.fromkeys(each.device for each in values if isinstance(each, Tensor)))
    if devices[1:]:
        listed = " and ".join(map(str, devices))
        raise RuntimeError(f"{kernel}: the tensors must be on one device, got {listed}")
    if devices and devices[0].type == "npu":
        return _on_npu(devices[0])
    target = current_target()
    if target is None or devices not in ([], [target.device]):
        raise RuntimeError(
            f"{kernel}: an Ascend C kernel cannot run on {devices[0] if devices else 'cpu'}. Call "
            "it with CPU tensors inside `with ascend_ops.simulate():`, or move them to an npu"
        )
    return target


@functools.cache
def _on_npu(device: torch.device) -> Target:
    with npu.runtime().device(device):
        return Target(npu.chip_name(), device, standins.are_in_use())


def _simulate(simulation: Simulation, entry: Any, blocks: int, packed: Packed) -> None:
    tensors = [each for each in packed.pointers if isinstance(each.value, Tensor)]
    for name, _, tensor in tensors:
        if isinstance(tensor, Tensor) and not tensor.is_contiguous():
            simulation.warn(
                "bad-parameter",
                f"{packed.place}: {name} is not contiguous, and a kernel gets only its address. "
                f"Pass {name}.contiguous(), or its strides too [kernel {packed.kernel}]",
            )
    # A table's tensors are no arguments, so they go by offsets that no argument has.
    listed = [x for *_, table in packed.pointers if isinstance(table, Table) for x in table.words]
    offsets = {id(x): -1 - index for index, x in enumerate(listed) if isinstance(x, Tensor)}
    tensors += [Pointer("", offsets[id(x)], x) for x in listed if isinstance(x, Tensor)]
    spans = list(_spans(tensors))
    with simulation.for_users_kernel() as mirrors, acl.Resources() as resources:
        resources.enter_context(mirrors.padding(packed.pads_tensors))
        addresses: dict[int, int] = {}  # by offset among the arguments
        for span, members in spans:
            first = (mirrors.upload(span) or 0) + acl.offset_elems(span)
            addresses |= {offset: first + start for offset, start in members.items()}
        for _, offset, value in packed.pointers:
            if isinstance(value, Table):
                value = _table_bytes(value, lambda x: addresses.get(offsets[id(x)], 0))
            if isinstance(value, Result):
                addresses[offset] = mirrors.place(value.tensor) or 0
            elif not isinstance(value, Tensor):
                addresses[offset] = _allocated(value, resources)
        values = packed.with_addresses([addresses.get(each.offset) for each in packed.pointers])
        entry(ctypes.c_uint32(blocks), None, values)
        acl.synchronize()
        _take_back(spans, tensors, mirrors)
        for _, offset, value in packed.pointers:
            if isinstance(value, Result):
                mirrors.download(value.tensor)
                _warn_of_gaps(simulation, packed, value, addresses[offset])


def _table_bytes(table: Table, address_of: Callable[[Tensor], int]) -> bytes:
    words = [address_of(each) if isinstance(each, Tensor) else each for each in table.words]
    return struct.pack(f"{len(words)}Q", *words)


def _warn_of_gaps(simulation: Simulation, packed: Packed, result: Result, base: int) -> None:
    name, x, first = result.name, result.tensor, ctypes.c_size_t()
    if count := acl.function("count_unwritten")(base, x.nbytes, ctypes.byref(first)):
        simulation.warn(
            "uninitialized",
            f"{packed.place}: {-(-count // x.itemsize):,} of the {x.numel():,} elements of {name} "
            f"were never written, from element {first.value // x.itemsize:,} on. On a chip they "
            f"hold whatever was there [kernel {packed.kernel.rpartition('::')[2]}]",
        )


_Span = tuple[Tensor, dict[int, int]]  # bytes, and where each argument starts in them


def _spans(pointers: Sequence[Pointer]) -> Iterator[_Span]:
    """Tensors that overlap share one allocation, as they would on an NPU."""
    tensors = [(x, offset) for _, offset, x in pointers if isinstance(x, Tensor) and x.numel()]
    tensors.sort(key=lambda each: (each[0].untyped_storage().data_ptr(), each[0].data_ptr()))
    while tensors:
        storage, start = tensors[0][0].untyped_storage(), tensors[0][0].data_ptr()
        end, members = start + 1, {}
        while tensors and tensors[0][0].untyped_storage().data_ptr() == storage.data_ptr():
            if tensors[0][0].data_ptr() >= end:
                break
            x, offset = tensors.pop(0)
            members[offset] = x.data_ptr() - start
            end = max(end, x.data_ptr() + acl.span_elems(x) * x.itemsize)
        if not storage.data_ptr() or end > storage.data_ptr() + storage.nbytes():
            raise RuntimeError("a kernel's tensors must hold data, got a fake or a freed one")
        span = torch.empty(0, dtype=torch.uint8, device="cpu")
        yield span.set_(storage, start - storage.data_ptr(), (end - start,), (1,)), members


def _take_back(spans: Sequence[_Span], pointers: Sequence[Pointer], mirrors: Mirrors) -> None:
    # Nobody reads a workspace, so a kernel may leave anything in it.
    workspaces = {each.offset for each in pointers if "workspace" in each.name.lower()}
    for span, members in spans:
        mirrors.take_back(span, is_checked=not workspaces.issuperset(members))


def _allocated(value: Workspace | bytes, resources: acl.Resources) -> int:
    if isinstance(value, bytes):
        if address := resources.workspace(len(value)):
            acl.call("aclrtMemcpy", address, len(value), value, len(value), acl.HOST_TO_DEVICE)
    elif (address := resources.workspace(value.size_bytes)) and value.zeroed_bytes:
        acl.call("aclrtMemset", address, value.size_bytes, 0, value.zeroed_bytes)
    return address or 0


def _enqueue(target: Target, entry: Any, blocks: int, packed: Packed) -> None:
    with npu.runtime().device(target.device):
        # The allocator gives their memory only to later work on this stream.
        tensors = [_on_device(each, target.device, packed) for each in packed.pointers]
        values = packed.with_addresses([x.data_ptr() if x.numel() else 0 for x in tensors])
        arguments = (ctypes.c_uint32(blocks), values, ctypes.c_size_t(len(values)))
        if error := _queue(target.soc)(packed.kernel.encode(), entry, *arguments):
            raise RuntimeError(f"{packed.kernel}: {error.decode(errors='replace')}")


def _on_device(pointer: Pointer, device: torch.device, packed: Packed) -> Tensor:
    name, _, value = pointer
    if isinstance(value, Result):
        return value.tensor
    if isinstance(value, Table):
        value = _table_bytes(value, Tensor.data_ptr)
    if isinstance(value, bytes):
        return torch.tensor(list(value), dtype=torch.uint8, device="cpu").to(device)
    if isinstance(value, Workspace):
        workspace = torch.empty(value.size_bytes, dtype=torch.uint8, device=device)
        if value.zeroed_bytes:
            workspace[: value.zeroed_bytes].zero_()
        return workspace
    if (layout := torch.ops.npu.get_npu_format(value)) not in _PLAIN_FORMATS:
        rule = "in a plain format, as torch_npu.npu_format_cast(x, 2) makes it"
        raise packed.error(ValueError, name, rule, f"internal format {layout}")
    return value


@functools.cache
def _queue(soc: str) -> Any:
    function = ctypes.CDLL(str(binding.build_queue(soc))).ascend_ops_enqueue
    function.restype = ctypes.c_char_p
    return function

"""What runs in the worker. Nothing else in `verify` touches the device."""

import contextlib
import importlib.metadata
import os
import platform
import re
from collections.abc import Callable
from pathlib import Path

import torch

from ..._backends import autoload, npu
from ..._backends.npu import has_npu
from ..._build import cache, cann, host, layout, standins, wheels
from .. import measure
from ..cases import CASES, judge, workloads
from ..cases.npu import Npu
from .assumptions import ASSUMPTIONS

_DRIVER_RECORD = Path("/usr/local/Ascend/driver/version.info")
_CASES = {case.name: case for case in CASES}
_WORKLOADS = {workload.name: workload for workload in workloads.WITH_GRADIENTS}


def versions() -> dict[str, str]:
    """Of the software. This needs no device, so that even a report of a failure has them."""
    wanted: dict[str, Callable[[], object]] = {
        "ascend_ops": lambda: importlib.metadata.version("ascend_ops"),
        "kernel sources": lambda: cache.entry("sha256", [layout.CSRC]).name[:19],
        "Python": platform.python_version,
        "system": lambda: " ".join([platform.system(), platform.machine(), *platform.libc_ver()]),
        "torch": lambda: torch.__version__,
        "torch_npu": _torch_npu_version,
        "C++ compiler": lambda: _version_of(*host.compiler()),
        "CANN": lambda: cann.find().version,
        "bisheng": lambda: _version_of(str(cann.find().bisheng)),
        "driver": lambda: re.findall(r"(?im)^version=(\S+)", _DRIVER_RECORD.read_text())[0],
    }
    found = dict.fromkeys(wanted, "not found")
    for name, look_up in wanted.items():
        with contextlib.suppress(ImportError, LookupError, OSError, host.BuildError):
            found[name] = str(look_up() or found[name])
    return found


def _torch_npu_version() -> str | None:
    return getattr(wheels.find("torch_npu"), "version", None)


def _version_of(*compiler: str) -> str:
    """Its name and number alone: the rest may hold paths and the address of a repository."""
    printed = host.run([*compiler, "--version"])
    return f"{Path(compiler[-1]).name} " + re.findall(r"(?<![\w:.-])\d+\.\d+\.\d+", printed)[0]


def device() -> dict[str, str]:
    if not has_npu():
        raise AssertionError(autoload.why_torch_npu_cannot_load() or "torch_npu finds no device")
    level = os.environ.get("TASK_QUEUE_ENABLE", "")
    return {
        "torch_npu": _torch_npu_version() or "",  # The simulated device brings its own.
        "chip": npu.chip_name(),
        "devices": str(npu.runtime().device_count()),
        "TASK_QUEUE_ENABLE": level if level in ("0", "1", "2") else "default",
    }


def build() -> None:
    npu.load()


def probe() -> None:
    """Raises if an earlier fault has left the device unusable."""
    (torch.ones(8).to("npu") + 1).cpu()
    measure.synchronize("npu")


def parity(name: str) -> None:
    case = _CASES[name]
    judge.check(case.build(), Npu(), case.exact)


def assumption(name: str) -> None:
    torch.manual_seed(0)
    ASSUMPTIONS[name]()


def modelled(name: str, dtype: torch.dtype, soc: str) -> dict[str, float | None]:
    return {"modelled_us": _WORKLOADS[name].modelled(dtype, soc).time_us}


def measured(name: str, dtype: torch.dtype, side: str) -> dict[str, float]:
    """`side` is "ours" or "stock". A simulated device goes through the motions, for no figure."""
    call = _WORKLOADS[name].call(dtype, "npu")
    work = call if side == "ours" else _WORKLOADS[name].stock_work(call)
    # Both sides compute float32 in full.
    npu.runtime().conv.allow_hf32 = npu.runtime().matmul.allow_hf32 = False
    if standins.are_in_use():
        measure.cold_us(work, "npu", repeats=1, sweep_bytes=1024)
        measure.wall(work, "npu", seconds=1e-3)
        measure.host_us(work, "npu", rounds=1, calls=1)
        return {}
    return {
        f"{side}_cold_us": measure.cold_us(work, "npu"),
        f"{side}_wall_us": 1e6 * measure.wall(work, "npu", seconds=0.3).median,
        f"{side}_host_us": measure.host_us(work, "npu"),
    }

"""Builds the library that gives our operators their kernels for torch_npu's tensors."""

from collections.abc import Sequence
from pathlib import Path

from . import cache, cann, chips, host, simulator, standins, wheels
from .layout import CSRC, LIB

_NAME = "libascend_ops_npu.so"


def build_for_device(soc: str) -> Path:
    """The binding over the kernels that bisheng builds."""
    toolkit = cann.find()
    torch_npu = _torch_npu()
    kernels = cann.build_kernels(toolkit, soc).parent
    libraries = [*host.library_flags(kernels, cann.LIBRARY), *toolkit.library_flags]
    return _build(torch_npu, _headers(toolkit), libraries)


def build_queue(soc: str) -> Path:
    """A library with csrc/bindings/torch/queue.cpp. On a card it waits for none of our kernels."""
    if standins.are_in_use():
        return build_for_simulator(soc)
    toolkit = cann.find()
    return _build(_torch_npu(), _headers(toolkit), toolkit.library_flags, "queue")


def _headers(toolkit: cann.Cann) -> list[str]:
    # torch_npu's headers come with the ACL headers that they were written against.
    return [f"-idirafter{toolkit.home / 'include'}"]


def build_for_simulator(soc: str) -> Path:
    """The same binding over the simulator's build of the kernels."""
    kernels = simulator.operators_library(chips.architecture(soc))
    libraries = [*host.library_flags(LIB, kernels), *standins.SIMULATOR_LIBRARY]
    return _build(_torch_npu(), standins.SIMULATOR_HEADERS, libraries)


def _torch_npu() -> wheels.Wheel:
    torch_npu = wheels.find("torch_npu")
    if conflict := wheels.conflict(torch_npu):
        raise host.BuildError(conflict)
    if torch_npu is None:
        raise host.BuildError(wheels.how_to_install_torch_npu())
    return torch_npu


def _build(
    torch_npu: wheels.Wheel, flags: Sequence[str], libraries: Sequence[str], names: str = "*"
) -> Path:
    sources = sorted(CSRC.glob(f"bindings/torch/{names}.cpp"))

    def build(directory: Path) -> None:
        host.announce("the torch_npu binding")
        wheels.build_library(torch_npu, sources, flags, libraries, directory / _NAME)

    settings = [wheels.torch().cache_key, torch_npu.cache_key, *flags, *libraries]
    files = [
        *sources,
        *sorted(CSRC.glob("bindings/torch/*.h")),
        CSRC / "include",
        Path(wheels.__file__),
    ]
    return cache.cached("binding", [*settings, *files], build) / _NAME

"""The shared libraries that installing the package builds into ascend_ops/lib."""

from collections.abc import Callable
from pathlib import Path

from . import cpu, simulator

# Each builder takes csrc/, a directory for its objects, and the library to write.
LIBRARIES: dict[str, Callable[[Path, Path, Path], None]] = {
    "libascend_ops_sim": simulator.build_simulator,
    "libascend_ops_aclnn": simulator.build_operators,
    "libascend_ops_cpu": cpu.build_kernels,
}

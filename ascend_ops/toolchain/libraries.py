"""The shared libraries that installing the package builds into ascend_ops/lib."""

from collections.abc import Callable
from pathlib import Path

# Each builder takes csrc/, a directory for its objects, and the library to write.
LIBRARIES: dict[str, Callable[[Path, Path, Path], None]] = {}

"""How Ascend C sources are compiled for the simulator."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import host
from .chips import DEFAULT_ARCHITECTURE
from .layout import CSRC
from .translate import decoded

# Contraction would make results depend on whether the host has FMA. Device code reinterprets
# memory freely.
LANGUAGE_FLAGS = ["-std=c++17", "-ffp-contract=off", "-fno-strict-aliasing"]
AS_CXX_FLAGS = [
    "-include",
    str(CSRC / "sim" / "include" / "ascend_sim" / "language.h"),
    "-x",
    "c++",
]


def operators_library(architecture: str) -> str:
    """The library of ACLNN stages and kernels. As on a card, each architecture has its own."""
    suffix = "" if architecture == DEFAULT_ARCHITECTURE else f"_{architecture.replace('-', '')}"
    return f"ascend_ops_aclnn{suffix}"


def architecture_flag(architecture: str) -> str:
    """What stands for bisheng's --npu-arch."""
    return f"-D__NPU_ARCH__={architecture.removeprefix('dav-')}"


def expanded_source(source: Path, flags: Sequence[str]) -> str:
    """A source as the preprocessor leaves it, with line markers that point at the original."""
    command = [*host.compiler(), *AS_CXX_FLAGS, *flags, "-E", str(source)]
    with tempfile.TemporaryDirectory(prefix="ascend_ops-") as scratch:
        expanded = Path(scratch) / "expanded.ii"
        print(host.run([*command, "-o", str(expanded)]), end="", file=sys.stderr)
        return decoded(expanded.read_bytes())

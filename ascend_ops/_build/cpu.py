"""Builds the native CPU kernels, once for each instruction set of the target's architecture."""

from collections.abc import Sequence
from pathlib import Path

from . import host
from .graph import Graph
from .layout import CSRC

# Oldest first. Of an inline function that several objects hold, the linker keeps the first copy,
# and that must be the one which runs everywhere. csrc/cpu/library.cpp chooses at run time.
_INSTRUCTION_SETS: dict[str, dict[str, list[str]]] = {
    "x86_64": {
        "avx2": ["-mavx2", "-mfma", "-mf16c", "-mtune=skylake"],
        "avx512": ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mfma", "-mf16c"],
    },
    "aarch64": {"neon": []},
}

# The kernels fuse multiplications and additions themselves. Left to the compiler, that could differ
# between a loop and its remainder, and the result would depend on how work is split.
_FLAGS = ["-std=c++17", "-O2", "-ffp-contract=off", "-fvisibility=hidden", "-pthread"]


def instruction_set_flags() -> dict[str, list[str]]:
    """For each instruction set of the compiler's target, what compiles a *_simd.cpp for it."""
    architecture = host.run([*host.compiler(), "-dumpmachine"]).partition("-")[0]
    return {
        name: [f"-DASCEND_OPS_ISA={name}", f"-DASCEND_OPS_ISA_{name.upper()}", *enabling]
        for name, enabling in {"portable": [], **_INSTRUCTION_SETS.get(architecture, {})}.items()
    }


def add_kernels(graph: Graph, output: Path, extra_flags: Sequence[str] = ()) -> None:
    """Sources named *_simd.cpp are compiled for every instruction set, and the others once."""
    flags = [*_FLAGS, *host.warning_flags(), f"-I{CSRC}", f"-I{CSRC}/include", *extra_flags]
    folders = [CSRC / "core", CSRC / "cpu", CSRC / "bindings/cpu", *sorted(CSRC.glob("ops/*/cpu"))]
    sources = [source for folder in folders for source in sorted(folder.glob("*.cpp"))]
    vectorized = [source for source in sources if source.stem.endswith("_simd")]
    objects = [
        graph.compile(source, flags, f"cpu/{source.relative_to(CSRC)}.o")
        for source in sources
        if source not in vectorized
    ]
    for name, own_flags in instruction_set_flags().items():
        objects += graph.compile_by_folder(vectorized, [*flags, *own_flags], name)
    graph.link(objects, ["-pthread", "-ldl", *extra_flags], output)

"""Builds the native CPU kernels, once for each instruction set of the target's architecture."""

from collections.abc import Sequence
from pathlib import Path

from . import host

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


def build_kernels(csrc: Path, objects: Path, output: Path, extra_flags: Sequence[str] = ()) -> None:
    """Sources named *_simd.cpp are compiled for every instruction set, and the others once."""
    sources = sorted([*csrc.glob("cpu/*.cpp"), *csrc.glob("ops/*/cpu/*.cpp")])
    vectorized = [source for source in sources if source.stem.endswith("_simd")]
    flags = [*_FLAGS, *host.warning_flags(), f"-I{csrc}", *extra_flags]
    architecture = host.run([*host.compiler(), "-dumpmachine"]).partition("-")[0]

    built = host.compile_objects([(s, flags) for s in sources if s not in vectorized], objects)
    for name, enabling in {"portable": [], **_INSTRUCTION_SETS.get(architecture, {})}.items():
        naming = [f"-DASCEND_OPS_ISA={name}", f"-DASCEND_OPS_ISA_{name.upper()}"]
        jobs = [(source, [*flags, *naming, *enabling]) for source in vectorized]
        built += host.compile_objects(jobs, objects / name)
    host.link_library(built, ["-pthread", "-ldl", *extra_flags], output)

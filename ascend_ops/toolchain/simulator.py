"""Builds the simulator, and Ascend C sources against it."""

from collections.abc import Sequence
from pathlib import Path

from . import host
from .translate import translate

# Contraction would make results depend on whether the host has FMA. Device code reinterprets
# memory freely.
LANGUAGE_FLAGS = ["-std=c++17", "-ffp-contract=off", "-fno-strict-aliasing"]


def build_simulator(csrc: Path, objects: Path, output: Path) -> None:
    """libascend_ops_sim.so: the Ascend C API, the checker and the ACL runtime."""
    standins = csrc / "sim" / "acl" / "standins"
    sources = [path for path in sorted(csrc.glob("sim/**/*.cpp")) if standins not in path.parents]
    flags = [*_library_flags(csrc), "-fno-semantic-interposition", "-fno-math-errno"]
    compiled = host.compile_objects([(source, flags) for source in sources], objects)
    # The library's exit handler must outlive any dlclose.
    linking = ["-pthread", "-ldl", "-lrt", "-Wl,-z,nodelete", "-Wl,-Bsymbolic-functions"]
    host.link_library(compiled, linking, output)


def build_operators(csrc: Path, objects: Path, output: Path) -> None:
    """libascend_ops_aclnn.so: the ACLNN stages and their kernels, linked to the simulator."""
    flags = [*_library_flags(csrc), "-fvisibility=hidden"]
    sources = sorted([*csrc.glob("aclnn/*.cpp"), *csrc.glob("ops/*/*.cpp")])
    for kernel in sorted(csrc.glob("ops/*/*.asc")):
        translated = objects / kernel.parent.name / f"{kernel.name}.cpp"
        write_translation(kernel, csrc, flags, translated)
        sources.insert(0, translated)
    compiled = host.compile_objects([(source, flags) for source in sources], objects)
    host.link_library(compiled, [f"-L{output.parent}", "-lascend_ops_sim", "-ldl"], output)


def write_translation(source: Path, csrc: Path, flags: Sequence[str], output: Path) -> None:
    """Preprocesses and translates an .asc file. An output that is up to date is left untouched."""
    output.parent.mkdir(parents=True, exist_ok=True)
    expanded = output.with_suffix(".expanded")
    builtins = csrc / "sim" / "include" / "ascend_sim" / "language.h"
    command = [*host.compiler(), *flags, "-include", str(builtins), "-E", "-x", "c++", str(source)]
    print(host.run([*command, "-o", str(expanded)]), end="")
    text = translate(expanded.read_text(errors="surrogateescape")).encode(errors="surrogateescape")
    expanded.unlink()
    if not output.exists() or output.read_bytes() != text:
        output.write_bytes(text)


def _library_flags(csrc: Path) -> list[str]:
    includes = [f"-I{path}" for path in (csrc, csrc / "include", csrc / "sim" / "include")]
    return [*LANGUAGE_FLAGS, "-O2", *host.warning_flags(), *includes]

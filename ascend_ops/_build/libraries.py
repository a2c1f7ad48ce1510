"""The shared libraries that installing the package builds into ascend_ops/lib."""

import sys
from collections.abc import Sequence
from pathlib import Path

from . import chips, cpu, host, simulator, translate
from .graph import Graph
from .layout import CSRC, ascend_sources

_ARCHITECTURES = sorted(set(chips.architectures().values()))
NAMES = ["ascend_ops_sim", "ascend_ops_cpu", *map(simulator.operators_library, _ARCHITECTURES)]


def build(objects: Path, directory: Path) -> None:
    """Brings every library in `directory` up to date."""
    graph = Graph(objects)
    includes = [f"-I{path}" for path in (CSRC, CSRC / "include", CSRC / "sim" / "include")]
    flags = [*simulator.LANGUAGE_FLAGS, "-O2", *host.warning_flags(), *includes]
    runtime = _add_simulator(graph, flags, directory / "libascend_ops_sim.so")
    cpu.add_kernels(graph, directory / "libascend_ops_cpu.so")

    flags.append("-fvisibility=hidden")
    stages = [_add_object(graph, source, flags) for source in ascend_sources(CSRC, ".cpp")]
    for architecture in _ARCHITECTURES:
        kernels = [
            _add_kernel(graph, source, flags, architecture)
            for source in ascend_sources(CSRC, ".asc")
        ]
        output = directory / f"lib{simulator.operators_library(architecture)}.so"
        graph.link([*kernels, *stages, runtime], ["-ldl"], output)
    graph.run()


def _add_object(graph: Graph, source: Path, flags: Sequence[str]) -> Path:
    return graph.compile(source, flags, f"host/{source.relative_to(CSRC)}.o")


def _add_simulator(graph: Graph, flags: Sequence[str], output: Path) -> Path:
    """The Ascend C API, the checker and the ACL runtime."""
    standins = CSRC / "sim" / "standins"
    sources = [path for path in sorted(CSRC.glob("sim/**/*.cpp")) if standins not in path.parents]
    flags = [*flags, "-O3", "-fno-semantic-interposition", "-fno-trapping-math"]
    # The library's exit handler must outlive any dlclose.
    linking = ["-pthread", "-ldl", "-lrt", "-Wl,-z,nodelete", "-Wl,-Bsymbolic-functions"]
    return graph.link(graph.compile_by_folder(sources, flags, "host"), linking, output)


def _add_kernel(graph: Graph, source: Path, flags: Sequence[str], architecture: str) -> Path:
    """The object of an .asc file, which is preprocessed, translated and compiled."""
    name = f"{architecture}/{source.relative_to(CSRC)}"
    preprocessing = [*flags, simulator.architecture_flag(architecture), *simulator.AS_CXX_FLAGS]
    expanded = graph.compile(source, preprocessing, f"{name}.ii", stage="-E")
    translated, translator = graph.directory / f"{name}.cpp", Path(translate.__file__)
    # By this name, as importing it through ascend_ops would need torch.
    python = [
        "env",
        f"PYTHONPATH={translator.parents[1]}",
        sys.executable,
        "-m",
        "_build.translate",
    ]
    graph.add(translated, [*python, str(expanded), str(translated)], [expanded, translator])
    # A kernel's time goes in the simulator's calls, so more optimisation only slows the build.
    return graph.compile(translated, [*flags, "-O1"], f"{name}.o")

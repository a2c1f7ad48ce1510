"""Incremental builds, by Ninja. Only installing needs them: what is built later is built once."""

import itertools
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

import ninja

from . import host
from .layout import CSRC


def _escaped(text: object) -> str:
    return re.sub(r"[$ :]", r"$\g<0>", str(text))


class Graph:
    """Steps that run together, so that no core waits for a library to finish."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._lines = [f"builddir = {_escaped(directory)}"]
        self._lines += ["rule run", "  command = $line"]
        self._lines += ["rule compile", "  command = $line", "  deps = gcc"]

    def add(
        self, output: Path, command: Sequence[str], inputs: Iterable[Path], depfile: str = ""
    ) -> Path:
        """`command` writes `output`, and lists in `depfile` what it read beyond `inputs`."""
        made, *needed = (_escaped(os.path.relpath(path)) for path in (output, *inputs))
        self._lines += [
            f"build {made}: {'compile' if depfile else 'run'} {' '.join(needed)}",
            f"  line = {_escaped(shlex.join(command))}",
            f"  depfile = {_escaped(depfile)}",
        ]
        return output

    def compile(self, source: Path, flags: Sequence[str], name: str, stage: str = "-c") -> Path:
        """Compiles, or with stage -E preprocesses, to the file `name` in the build directory."""
        output = self.directory / name
        command = [*host.compiler(), "-fPIC", *flags, "-MMD", "-MF", f"{output}.d", stage]
        return self.add(output, [*command, str(source), "-o", str(output)], [source], f"{output}.d")

    def compile_by_folder(
        self, sources: Iterable[Path], flags: Sequence[str], name: str
    ) -> list[Path]:
        """Each folder is one unit, as most sources take less time than the headers they share."""
        objects = []
        for folder, together in itertools.groupby(sources, lambda source: source.parent):
            *others, last = together
            included = [word for source in others for word in ("-include", str(source))]
            unit = f"{name}/{folder.relative_to(CSRC)}.o"
            objects.append(self.compile(last, [*flags, *included], unit))
        return objects

    def link(self, objects: Sequence[Path], flags: Sequence[str], output: Path) -> Path:
        """`objects` may hold libraries too. They are linked in this order."""
        return self.add(output, host.link_command(objects, flags, output), objects)

    def run(self) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        file = self.directory / "build.ninja"
        file.write_bytes(os.fsencode("\n".join([*self._lines, ""])))
        print(host.run([os.path.join(ninja.BIN_DIR, "ninja"), "--quiet", "-f", str(file)]), end="")

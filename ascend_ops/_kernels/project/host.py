"""Builds op_host/ into a program, and asks it. csrc/sim/host/host_program.cpp is the other side.

Each question gets a process of its own, so a fault harms neither Python nor the next call.
"""

import json
import os
import re
import signal
import struct
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..._build import aliases, cache, chips, host, layout
from ..._build.program import Recipe, explaining_errors, generated

INCLUDE = layout.CSRC / "sim" / "include"
# CANN puts these on the path too, so that one header has several names.
_INCLUDE_DIRS = [INCLUDE / name for name in ("", "op_common", "op_common/op_host", "tiling")]
_INCLUDE_DIRS += [INCLUDE / "exe_graph"]
_FLAGS = ["-std=c++17", "-O0", "-g1", "-fno-strict-aliasing", "-DASCEND_SIM_OP_HOST"]
# A tiling function for the AI CPU runs on the host here, like any other.
_FLAGS += ["-DDEVICE_IMPL_OP_OPTILING=IMPL_OP_OPTILING"]
# Folders of op_host/ that hold the code of one architecture.
_ARCHITECTURE_FOLDERS = {"dav-2201": ("arch22", "arch32"), "dav-3510": ("arch35",)}
_MAIN = """\
namespace ascend_sim { void GuardHostProgram(char**), RunHostProgram(); }
__attribute__((constructor(101))) static void Guard(int, char** argv) {
  ascend_sim::GuardHostProgram(argv);
}
int main() { ascend_sim::RunHostProgram(); }
"""
_STEPS = {
    "describe": "the operators' definitions",
    "shapes": "its shape inference",
    "dtypes": "its type inference",
    "tile": "its tiling function",
}
_SIGNALS = {
    signal.SIGSEGV: "used a null or stray pointer, or overflowed the stack",
    signal.SIGFPE: "divided by zero",
    signal.SIGABRT: "threw an exception or aborted",
    signal.SIGXCPU: "did not end within ASCEND_OPS_SIM_TIMEOUT",
}
_MOST_LOG_LINES = 20


class TensorInfo(NamedTuple):
    dtype: int
    format: int
    shape: Sequence[int]
    data: bytes | None = None  # None leaves it on the device


class Question(NamedTuple):
    """One call of an operator. Each input and output of the definition has a list of tensors."""

    op_type: str
    caller: str  # for messages
    inputs: Sequence[Sequence[TensorInfo]]
    outputs: Sequence[Sequence[TensorInfo]]
    attributes: Sequence[bytes]
    is_deterministic: bool

    def encoded(self) -> bytes:
        parts = [_sized(self.op_type.encode())]
        for side in (self.inputs, self.outputs):
            parts.append(words(len(side)))
            for group in side:
                parts.append(words(len(group)))
                for dtype, layout_, shape, data in group:
                    parts.append(words(dtype, layout_, len(shape), *shape, data is not None))
                    parts.append(b"" if data is None else _sized(data))
        parts += [words(len(self.attributes)), *map(_sized, self.attributes)]
        return b"".join([*parts, words(self.is_deterministic)])


def words(*numbers: int) -> bytes:
    return struct.pack(f"{len(numbers)}q", *numbers)


def _sized(data: bytes) -> bytes:
    return words(len(data)) + data


def host_sources(folder: Path, soc: str) -> list[Path]:
    """All but the ACLNN wrappers, the tests, and the code for other architectures."""
    own = _ARCHITECTURE_FOLDERS[chips.architecture(soc)]
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix in (".cpp", ".cc")
        and not path.name.startswith((".", "aclnn_"))
        and not any(
            re.fullmatch(r"op_api|tests?|build|\..*|arch\d+", part) and part not in own
            for part in path.relative_to(folder).parts[:-1]
        )
    ]


class HostProgram:
    def __init__(self, folder: Path, sources: Sequence[Path], recipe: Recipe) -> None:
        self._folder = folder
        layout.built_library("ascend_ops_sim")
        recipe = replace(recipe, include_dirs=[*recipe.include_dirs, folder])
        sources = [*sources, generated("main.cpp", _MAIN)]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            objects = list(pool.map(lambda source: str(_object(source, recipe)), sources))
        # At fixed addresses, for addr2line.
        linking = [*objects, "-no-pie", *host.library_flags(layout.LIB, "ascend_ops_sim")]
        linker = ["env", "LC_ALL=C", *host.compiler(), *linking]

        def link(directory: Path) -> None:
            with explaining_errors(folder):
                host.run([*linker, "-o", str(directory / "host")])

        self._program = cache.cached("host", linker, link) / "host"

    def describe(self, soc: str) -> dict[str, Any]:
        return self._run("describe", b"", soc, str(self._folder), "")

    def ask(self, step: str, question: Question, soc: str, arguments: str) -> dict[str, Any]:
        return self._run(step, question.encoded(), soc, question.caller, f" for {arguments}")

    def _run(self, step: str, request: bytes, soc: str, caller: str, call: str) -> dict[str, Any]:
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("ASCEND_OPS_SIM_") or name == "ASCEND_OPS_SIM_TIMEOUT"
        }
        with tempfile.NamedTemporaryFile(prefix="ascend_ops-") as file:
            done = subprocess.run(
                [self._program, file.name],
                input=_sized(step.encode()) + request,
                capture_output=True,
                env={**environment, "ASCEND_OPS_SIM_SOC": chips.resolve(soc)},
            )
            reply: dict[str, Any] = json.loads(file.read().decode(errors="replace") or "{}")
        printed, log = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
        print(printed, end="")
        if reply and done.returncode == 0 and not reply.get("status"):
            print(log, end="", file=sys.stderr)
            return reply
        log = "".join(f"\n{line}" for line in log.splitlines()[-_MOST_LOG_LINES:])
        if reply.get("status"):
            raise ValueError(f"{caller}: {_STEPS[step]} returned a failure{call}{log}")
        raise RuntimeError(
            f"{caller}: {_STEPS[step]} {self._fate(reply, done.returncode)}{call}{log}"
        )

    def _fate(self, reply: dict[str, Any], status: int) -> str:
        if "signal" not in reply:
            if status < 0:
                return f"was ended by {signal.Signals(-status).name}"
            return f"exited with status {status}"
        what = _SIGNALS.get(reply["signal"], f"got {signal.Signals(reply['signal']).name}")
        if reply["is_on_device"]:
            what = "read the values of an input that is not declared ValueDepend"
        places = host.run(["addr2line", "-e", str(self._program), *map(hex, reply["frames"])])
        for place in re.findall(r"^(.*:[1-9]\d*)", places, re.M):
            if not place.startswith(("/usr/", str(cache.root()))) and "/sim/include/" not in place:
                return f"{what} at {place},"
        return what


def _object(source: Path, recipe: Recipe) -> Path:
    """Cached by its preprocessed text, so that an edit compiles one file."""
    compiler = [*host.compiler(), *_FLAGS]
    recipe, readable = recipe.readable(source)
    flags = [*recipe.user_flags, *(f"-isystem{path}" for path in _INCLUDE_DIRS), *aliases.flags()]
    with tempfile.TemporaryDirectory(prefix="ascend_ops-") as scratch, explaining_errors(source):
        expanded = Path(scratch, "expanded.ii")
        host.run([*compiler, *flags, "-E", str(readable), "-o", str(expanded)])

        def build(directory: Path) -> None:
            warnings = host.run([*compiler, "-c", str(expanded), "-o", str(directory / "host.o")])
            print(warnings, end="", file=sys.stderr)

        return cache.cached("object", [expanded, *compiler], build) / "host.o"

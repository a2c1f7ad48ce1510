"""Run an Ascend C program or a torch_npu script on the simulator.

PROGRAM is one or more .asc or .cpp files, one of which has a main, or a Python script, in which
x.npu() then works. The exit status is the program's, or 1 if that was 0 and the checker found a
fault. A warning does not change it.
"""

import argparse
import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from .._build import chips
from .._build.host import BuildError
from .._build.program import DEBUG_VARIABLE, GDB, build_program
from .._sim import launcher
from .._sim.calibration import load
from .._sim.profiler.profile import DEFAULT_SLICES, SLICES_VARIABLE, Profile, prepare
from .._sim.report import Report, joined, without_profile
from . import options

# Python notices Ctrl-C only between calls, and one call may simulate for minutes.
_SECONDS_TO_STOP = 2
_SOURCE_SUFFIXES = (".asc", ".cpp", ".cc", ".cxx", ".cce")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--soc", type=options.chip, default=chips.DEFAULT, help="the chip (default: %(default)s)")
    add("--strict", action="store_true", help="assume no synchronisation from the compiler")
    add(
        "--debug",
        action="store_true",
        help="build kernels for gdb, and print how to start it",
    )
    add(
        "--report",
        type=Path,
        metavar="FILE.json",
        help="write the launches, findings and warnings here",
    )
    add("--profile", metavar="DIR", help="write tables, a trace and a page of modelled times here")
    add("--calibration", type=Path, metavar="FILE", help="time by this report of verify")
    add("-m", dest="is_module", action="store_true", help="PROGRAM names a Python module")
    add(
        "-D",
        dest="defines",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="a macro for the sources",
    )
    add(
        "-I",
        dest="include_dirs",
        action="append",
        default=[],
        type=Path,
        metavar="DIR",
        help="a header directory for the sources",
    )
    # One list, as argparse would drop a `--` that follows a separate PROGRAM.
    add(
        "program",
        nargs=argparse.PARSER,
        metavar="PROGRAM [ARG]",
        help="sources or a Python file, and its own arguments",
    )


def run(arguments: argparse.Namespace) -> int:
    report: Report = {"soc": arguments.soc} | joined([])
    files, program_arguments = _split(arguments.program, arguments.is_module)
    is_script = arguments.is_module or not _is_source(files[0])
    for file in files:
        if not arguments.is_module and not file.exists():
            raise BuildError(f"{file}: no such file")
        exists = arguments.report and arguments.report.exists() and file.exists()
        if exists and arguments.report.samefile(file):
            raise BuildError(f"--report must not name the program itself, got {arguments.report}")
    settings = {
        "ASCEND_OPS_SIM_SOC": arguments.soc,
        "ASCEND_OPS_SIM_STRICT": str(int(arguments.strict)),
    }
    if arguments.calibration:
        try:
            settings["ASCEND_OPS_SIM_PARAMETERS"] = load(arguments.calibration, arguments.soc)
        except ValueError as error:
            raise BuildError(f"--{error}") from None
    # A path that cannot be written fails now, and no earlier run's report outlives a failed build.
    _write(report, arguments.report)
    directory = None if arguments.profile is None else prepare(arguments.profile)
    command, environment = (_prepare_script if is_script else _prepare_program)(files, arguments)
    command += program_arguments
    if directory:
        settings["ASCEND_OPS_SIM_PROFILE"] = "1"
        if is_script and not environment.get(SLICES_VARIABLE):
            settings[SLICES_VARIABLE] = str(DEFAULT_SLICES)
    if arguments.debug:
        settings[DEBUG_VARIABLE] = "1"  # for the kernels that a script loads
        changed = (environment | settings).items() - os.environ.items()
        variables = [f"{name}={shlex.quote(value)}" for name, value in sorted(changed)]
        print("to debug:", *variables, shlex.join([*GDB, "--args", *command]), file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="ascend_ops-") as reports:
        status = _wait_for(command, environment | settings | {"ASCEND_OPS_SIM_REPORT": reports})
        report = joined([report, *_parts(Path(reports))])
    _write(report, arguments.report)
    if directory:
        _write_profile(report, directory, is_script)
    return status or int(bool(report["findings"]))


def _is_source(path: Path) -> bool:
    return path.suffix.lower() in _SOURCE_SUFFIXES


def _split(words: list[str], is_module: bool) -> tuple[list[Path], list[str]]:
    """The program's files and arguments. `--` sets off an argument that looks like a source."""
    first, *rest = words[words[0] == "--" :]
    files = [Path(first)]
    if not is_module and _is_source(files[0]):
        while rest and _is_source(Path(rest[0])) and not rest[0].startswith("-"):
            files.append(Path(rest.pop(0)))
        if rest[1:] and rest[0] == "--" and _is_source(Path(rest[1])):
            del rest[0]
    return list(dict.fromkeys(files)), rest


def _prepare_program(
    sources: list[Path], arguments: argparse.Namespace
) -> tuple[list[str], dict[str, str]]:
    executable = build_program(
        *sources,
        soc=arguments.soc,
        defines=arguments.defines,
        include_dirs=arguments.include_dirs,
        debug=arguments.debug,
    )
    return [str(executable)], dict(os.environ)


def _prepare_script(
    files: list[Path], arguments: argparse.Namespace
) -> tuple[list[str], dict[str, str]]:
    (program,) = files
    if not arguments.is_module and program.suffix.lower() in (".c", ".cu", ".h", ".hpp"):
        raise BuildError(
            f"PROGRAM must be a .asc file or a Python script, or .cpp files; got {program}"
        )
    if arguments.defines or arguments.include_dirs:
        raise BuildError(f"-D and -I are for .asc programs and .cpp files, got {program}")
    python = [sys.executable, *(["-X", "faulthandler"] if arguments.debug else [])]
    how = "-m" if arguments.is_module else "--"
    return [*python, how, str(program)], launcher.script_environment(arguments.soc)


def _wait_for(command: list[str], environment: dict[str, str]) -> int:
    """Runs the program with our files, and returns its status as a shell would."""
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        received.append(number)
        # Ctrl-C has reached the program already, through the terminal.
        if number != signal.SIGINT and child:
            child.send_signal(signal.SIGKILL if number == signal.SIGALRM else number)
        signal.alarm(_SECONDS_TO_STOP)

    child = None
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)
    previous = {number: signal.signal(number, stop) for number in signals}
    try:
        child = subprocess.Popen(command, env=environment, close_fds=False)
        status = child.wait()
    finally:
        signal.alarm(0)
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received and status < 0:
        return 128 + received[0]
    if status < 0:
        print(
            f"ascend_ops simulate: the program ended with: {signal.strsignal(-status)}",
            file=sys.stderr,
        )
    return 128 - status if status < 0 else status


def _parts(directory: Path) -> Iterator[Report]:
    """Each process of the program leaves a report. The oldest process comes first."""
    for path in sorted(directory.glob("*.json"), key=lambda path: (len(path.name), path.name)):
        # Otherwise the process was killed as it wrote, and its status says so.
        with contextlib.suppress(ValueError):
            yield json.loads(path.read_text(errors="replace"))


def _write(report: Report, path: Path | None) -> None:
    if path:
        launches = [without_profile(launch) for launch in report["launches"]]
        path.write_text(json.dumps(report | {"launches": launches}, indent=1) + "\n")


def _write_profile(report: Report, directory: Path, is_script: bool) -> None:
    if "chip" not in report:
        print("ascend_ops simulate: the program left nothing to profile", file=sys.stderr)
        return
    profile = Profile(report, beside_torch=is_script)
    if not report["launches"]:
        print("note: a simulate() block is profiled by its own profile argument", file=sys.stderr)
    print(f"{profile}\nThe full report is {profile.write(directory)}", file=sys.stderr)

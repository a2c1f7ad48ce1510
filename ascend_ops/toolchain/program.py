"""Compiles a stand-alone .asc program against the simulator."""

import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import cache, host, layout
from .simulator import LANGUAGE_FLAGS, translated_source

_LIBRARY = "ascend_ops_sim"
_MISSING_NAME = re.compile(r"\bAscendC\W.*(?:not|no) |(?:not|no) .*\bAscendC\b")


def build_program(
    source: Path,
    *,
    defines: Sequence[str] = (),
    include_dirs: Sequence[Path] = (),
    debug: bool = False,
) -> Path:
    """Returns the executable, which is cached by its preprocessed text."""
    library = layout.LIB / f"lib{_LIBRARY}.so"
    if not library.exists():
        raise host.BuildError(f"{library} is missing: install the package with pip to build it")
    flags = [*LANGUAGE_FLAGS, *(["-O0", "-g"] if debug else ["-O1"])]
    preprocessing = [f"-D{define}" for define in defines]
    preprocessing += [f"-I{path.absolute()}" for path in include_dirs]
    # As system headers, ours stay out of warnings.
    preprocessing += ["-isystem", str(layout.CSRC / "sim" / "include")]
    text = translated_source(source.absolute(), layout.CSRC, [*flags, *preprocessing])
    linking = [f"-L{layout.LIB}", f"-l{_LIBRARY}", "-Xlinker", f"-rpath={layout.LIB}", "-pthread"]

    def build(directory: Path) -> None:
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            translated = Path(scratch) / "program.ii"
            translated.write_bytes(text)
            command = [*host.compiler(), *flags, str(translated), *linking]
            try:
                print(
                    host.run([*command, "-o", str(directory / "program")]), end="", file=sys.stderr
                )
            except host.BuildError as error:
                raise _explained(source, error) from None

    return cache.cached("program", [text, *host.compiler(), *flags, *linking], build) / "program"


def _explained(source: Path, error: host.BuildError) -> host.BuildError:
    """The compiler's words without its command, which names only a temporary file."""
    output = str(error).split("\n", 2)[-1].rstrip()
    if _MISSING_NAME.search(output):
        output += "\nnote: calls that docs/simulator.md does not list are unsupported"
    return host.BuildError(f"{source} does not compile:\n{output}")

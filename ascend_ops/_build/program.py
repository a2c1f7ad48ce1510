"""Compiles users' Ascend C against the simulator."""

import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from . import aliases, cache, chips, host, launch_headers, layout
from .declarations import Outline
from .mending import mended
from .simulator import LANGUAGE_FLAGS, architecture_flag, expanded_source
from .translate import encoded, translate

GDB = ["gdb", "-x", str(Path(__file__).with_name("gdb_support.py"))]
DEBUG_VARIABLE = "ASCEND_OPS_SIM_DEBUG"
# With it CANN's CMake rules take a kernel's last parameter, or the one before its tiling, for the
# system's workspace.
WORKSPACE_MACRO = "HAVE_WORKSPACE"
_LIBRARY = "ascend_ops_sim"
# What a kernel could wreck the process with. The simulator wraps each.
_WATCHED_FUNCTIONS = ("memcpy", "memmove", "memset", "printf", "exit", "_exit", "_Exit")
# What to add when the compiler's words match.
_NOTES = {
    r"\bAscendC\W.*(?:not|no) |(?:not|no) .*\bAscendC\b|fatal error: .*\.h\b": (
        "calls and headers that docs/simulated-calls.md does not list are unsupported"
    ),
    r"\b(?:GET_TILING_DATA|TILING_KEY_IS|DTYPE_)\w*\W+(?:was not|has not|does not)": (
        "msopgen's build defines that macro: load the project with ascend_ops.load_project"
    ),
    rf"{launch_headers.PREFIX}\w+\.h": "that header is made from the kernel's file: name it too",
    "poisoned": (
        "one compilation serves both kinds of core, so their macros are unsupported: "
        "write `if ASCEND_IS_AIC` or `if ASCEND_IS_AIV`"
    ),
}
_PRIVATE_NAMES = {
    r"ascend_sim::Float16<ascend_sim::HalfFormat<> ?> ?": "half",
    r"ascend_sim::Float16<ascend_sim::BFloat16Format(?:<> ?)?> ?": "bfloat16_t",
    r", ascend_sim::Site(?=\))": "",
}
# GNU ld's words. It knows the line from the debugging information.
_LINKER_PLACE = r"^(?:\S*ld[.\w]*: )?(?:(?P<place>.*?:\d+):)?.*?"
_UNDEFINED = re.compile(rf"{_LINKER_PLACE}undefined reference to [`'](?P<name>.*)'", re.M)
_DEFINED_TWICE = re.compile(
    rf"{_LINKER_PLACE}multiple definition of [`'](?P<name>.*?)'(?:; .*?\.o:(?P<first>.*:\d+):)?",
    re.M,
)


@dataclass(frozen=True)
class Recipe:
    """How sources are compiled. Each of them starts with the `preludes`."""

    soc: str = chips.DEFAULT
    defines: Sequence[str] = ()
    include_dirs: Sequence[Path] = ()
    preludes: Sequence[Path] = ()
    debug: bool = False

    @property
    def user_flags(self) -> list[str]:
        """Those that bisheng takes too."""
        return [
            *(f"-D{define}" for define in self.defines),
            *(f"-I{path.absolute()}" for path in self.include_dirs),
        ]

    def defines_macro(self, name: str) -> bool:
        return any(define.partition("=")[0] == name for define in self.defines)

    @property
    def _language_flags(self) -> list[str]:
        return [*LANGUAGE_FLAGS, *(["-O0", "-g"] if self.debug else ["-O1", "-g1"])]

    @property
    def preprocessing_flags(self) -> list[str]:
        return [
            *self._language_flags,
            architecture_flag(chips.architecture(self.soc)),
            "-U_FORTIFY_SOURCE",  # which would rename the watched functions
            *self.user_flags,
            # As system headers, ours stay out of warnings.
            *("-isystem", str(layout.CSRC / "sim" / "include")),
            *aliases.flags(),
            *(word for path in self.preludes for word in ("-include", str(path.absolute()))),
        ]

    def readable(self, source: Path) -> tuple["Recipe", Path]:
        """This recipe and the source, or both for mended copies of the user's files."""
        (source, *preludes), folders = mended([source, *self.preludes], self.include_dirs)
        return replace(self, include_dirs=folders, preludes=preludes), source

    def expanded(self, source: Path) -> str:
        """The preprocessor's output."""
        recipe, readable = self.readable(source)
        with explaining_errors(source):
            text = expanded_source(readable, [*recipe.preprocessing_flags, "-Wcomment"])
        if self.defines_macro(WORKSPACE_MACRO):
            return Outline(text).with_workspaces(-2 if self.defines_macro("HAVE_TILING") else -1)
        return text

    def build(
        self,
        name: str,
        units: Sequence[tuple[Path, bytes]],
        compile_flags: Sequence[str] = (),
        link_flags: Sequence[str] = (),
    ) -> Path:
        """Compiles and links each source's translated text, by which the result is cached."""
        layout.built_library(_LIBRARY)
        # With these the checker sees plain pointers and arrays: csrc/sim/core/sanitizer_hooks.cpp.
        watching = ["-fsanitize=thread,bounds,return", "-fstack-clash-protection"]
        watching += [f"-fno-builtin-{function}" for function in _WATCHED_FUNCTIONS]
        compiling = [*host.compiler(), *self._language_flags, *watching, *compile_flags, "-c"]
        linking = [*host.library_flags(layout.LIB, _LIBRARY), "-pthread", *link_flags]
        linking += [f"-Wl,--wrap={function}" for function in _WATCHED_FUNCTIONS]

        def build(directory: Path) -> None:
            with tempfile.TemporaryDirectory(dir=directory) as scratch:
                objects = [str(Path(scratch, f"{index}.o")) for index in range(len(units))]
                for (source, text), compiled in zip(units, objects, strict=True):
                    translated = Path(compiled).with_suffix(".ii")
                    translated.write_bytes(text)
                    with explaining_errors(source):
                        warnings = _compile([*compiling, str(translated), "-o", compiled])
                    print(warnings, end="", file=sys.stderr)
                # In English, which is what _linker_errors reads.
                linker = ["env", "LC_ALL=C", *host.compiler(), *objects, *linking]
                with explaining_errors(*(source for source, _ in units)):
                    host.run([*linker, "-o", str(directory / name)])

        texts = [text for _, text in units]
        return cache.cached("program", [*texts, *compiling, *linking], build) / name


def _compile(command: Sequence[str]) -> str:
    """bisheng's C++17 takes some of C++20, such as `Add<T>(x, ...)` without its namespace."""
    errors = []
    for standard in ([], ["-std=c++20"]):
        try:
            return host.run([*command, *standard])
        except host.BuildError as error:
            errors.append(error)
    raise min(errors, key=lambda error: str(error).count(" error: "))


def build_program(
    source: Path,
    *more_sources: Path,
    soc: str = chips.DEFAULT,
    defines: Sequence[str] = (),
    include_dirs: Sequence[Path] = (),
    debug: bool = False,
) -> Path:
    """Returns the executable of sources that have their own main."""
    recipe = Recipe(chips.resolve(soc), defines, include_dirs, debug=debug)
    sources = (source, *more_sources)
    expanded = {}
    for path in sources:
        try:
            expanded[path] = recipe.expanded(path)
        except host.BuildError as error:
            if launch_headers.PREFIX not in str(error):
                raise
    if waiting := [path for path in sources if path not in expanded]:
        for path in expanded:
            for name, header, definition in launch_headers.launchers(Outline(expanded[path])):
                folders = [*recipe.include_dirs, generated(name, header).parent]
                recipe = replace(recipe, include_dirs=folders)
                expanded[path] += definition
        expanded |= {path: recipe.expanded(path) for path in waiting}
    return recipe.build("program", [(path, encoded(translate(expanded[path]))) for path in sources])


def generated(name: str, text: str) -> Path:
    """A file in the cache that holds `text`."""
    data = encoded(text)

    def write(directory: Path) -> None:
        (directory / name).write_bytes(data)

    return cache.cached("source", [name, data], write) / name


def users_files(expanded: str) -> list[Path]:
    """Those that the preprocessor read, without the system's headers."""
    names = set(re.findall(r'^# 1 "(.*)"(?: 1)?$', expanded, re.M))
    return sorted(path for path in map(Path, names) if path.is_file())


@contextmanager
def explaining_errors(*sources: Path, with_notes: bool = True) -> Iterator[None]:
    """Leaves the compiler's words without its command, which names temporary files."""
    try:
        yield
    except host.BuildError as error:
        if not str(error).startswith("this command failed"):
            raise
        output = str(error).split("\n", 2)[-1].rstrip()
        output = "\n".join(_linker_errors(output, sources[0])) or _in_users_words(output)
        notes = [f"note: {note}" for words, note in _NOTES.items() if re.search(words, output)]
        failure = f"{', '.join(map(str, sources))} do{'' if sources[1:] else 'es'} not compile:"
        raise host.BuildError(
            "\n".join([failure, output, *(notes if with_notes else ())])
        ) from None


def _in_users_words(output: str) -> str:
    """The compiler's errors, without what only the simulator's headers put into them."""
    output = re.sub(r"^(.*/sim/include/.*\n)(?:[ \d]+\|.*\n?)+", r"\1", output, flags=re.M)
    for pattern, words in _PRIVATE_NAMES.items():
        output = re.sub(pattern, words, output)
    return output.rstrip()


def _linker_errors(output: str, source: Path) -> list[str]:
    errors: dict[str, str] = {}
    for match in _UNDEFINED.finditer(output):
        name = match["name"].removeprefix("ascend_sim_")
        errors.setdefault(
            name,
            f"{source}: error: there is no main(). Name the file that has it too, or call the "
            "kernel from Python with ascend_ops.load_kernel"
            if name == "main"
            else f"{match['place'] or source}: error: {name} is declared, but none of the files "
            "defines it. Name the file that does",
        )
    for match in _DEFINED_TWICE.finditer(output):
        errors.setdefault(
            match["name"],
            f"{match['place'] or source}: error: {match['name']} is also defined in "
            f"{match['first'] or 'another of the files'}. Keep one of the two"
            + ", or make it inline"
            * (match["name"] != "main"),
        )
    return list(errors.values())

"""Builds users' kernels into a shared library, for the simulator or with bisheng.

Each source gets two C functions for each of its kernels. `ascend_ops_describe_N` tells Python the
parameters' types, and `ascend_ops_launch_N` is the `<<<>>>`. Nothing else is exported, so two
libraries may use the same names.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from . import cache, cann, host
from .declarations import Declaration, Outline
from .layout import CSRC
from .mending import line_directive, mended, mended_text
from .program import WORKSPACE_MACRO, Recipe, explaining_errors, users_files
from .simulator import AS_CXX_FLAGS
from .translate import decoded, encoded, translate

_GLUE = CSRC / "bindings" / "kernel" / "glue.h"
_NAME = "libkernels.so"
_MOST_FRAME_BYTES = 2 << 20
_EXPORTED = 'extern "C" __attribute__((visibility("default"))) void'


class Entry(NamedTuple):
    """A kernel that can be launched. Its number is its place in the list that was built."""

    declaration: Declaration
    template_arguments: str = ""  # with their brackets


class Unit:
    """A source, read as far as the preprocessor takes it."""

    def __init__(self, source: Path, recipe: Recipe, is_simulated: bool) -> None:
        self.source = source
        recipe = replace(recipe, preludes=[_GLUE, *recipe.preludes])
        self.expanded = recipe.expanded(source) if is_simulated else _skimmed(source, recipe)
        self.outline = Outline(self.expanded)

    def glue(self, entries: Sequence[Entry]) -> str:
        """What follows the source, for those of `entries` that are in it."""
        own = {n: each for n, each in enumerate(entries) if each[0] in self.outline.kernels}
        if not own:
            return ""
        uses = [
            text for kernel, more in own.values() for text in (*kernel.declared_parameters, more)
        ]
        visits = "".join(
            f'ascend_ops_visit("{name}", [](auto* ascend_ops_object) -> decltype({member}) '
            f"{{ return {member}; }});\n"
            for name in self.outline.field_names(uses)
            for member in [f"&std::remove_pointer_t<decltype(ascend_ops_object)>::{name}"]
        )
        names = (
            '\n# 1 "<load_kernel>"\nnamespace { struct ascend_ops_names {\n'
            "using Half = half; using BFloat16 = bfloat16_t;\n"
            "template <class Visit_> static void Each([[maybe_unused]] Visit_ ascend_ops_visit) {\n"
            f"{visits}}}\n}}; }}\n"
        )
        return names + "".join(_entry_points(number, entry) for number, entry in own.items())


def _entry_points(number: int, entry: Entry) -> str:
    kernel, arguments = entry
    holder = f"ascend_ops_signature_{number}"
    scope = kernel.name.removesuffix(kernel.own_name)
    signature = f"static_cast<::{scope}{holder}{arguments}::type*>(nullptr)"
    count = len(kernel.declared_parameters)
    values = (f"ascend_ops_glue::Unpack<{n}>({signature}, ascend_ops_values)" for n in range(count))
    words = [
        kernel.in_own_scope(
            f"{kernel.template} struct {holder} {{ "
            f"using type = void({', '.join(kernel.declared_parameters)}); }};"
        ),
        f"{_EXPORTED} ascend_ops_describe_{number}(ascend_ops_glue::Emit ascend_ops_emit) {{",
        f"ascend_ops_glue::DescribeParameters<ascend_ops_names>({signature}, ascend_ops_emit); }}",
        f"{_EXPORTED} ascend_ops_launch_{number}(uint32_t ascend_ops_blocks,",
        "void* ascend_ops_stream, const char* ascend_ops_values) {",
        f"{kernel.name}{arguments}<<<ascend_ops_blocks, nullptr, ascend_ops_stream>>>",
        f"({', '.join(values)}); }}",
    ]
    return kernel.on_own_line(" ".join(words))


def build_for_simulator(units: Sequence[Unit], entries: Sequence[Entry], recipe: Recipe) -> Path:
    texts = [
        (each.source, encoded(translate(each.expanded + each.glue(entries)))) for each in units
    ]
    # What no kernel reaches, such as a main, is dropped with all that it lacks.
    compiling = ["-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections"]
    # A launch enters the kernel once on its caller's stack, to learn its attributes.
    compiling.append(f"-Werror=frame-larger-than={_MOST_FRAME_BYTES}")
    # The linker's tables lie beside the kernel's variables, and are read-only against an overrun.
    linking = ["-shared", "-Wl,--gc-sections,--no-undefined", "-Wl,-z,relro,-z,now"]
    return recipe.build(_NAME, texts, compiling, linking)


def build_for_device(units: Sequence[Unit], entries: Sequence[Entry], recipe: Recipe) -> Path:
    """With bisheng's defaults, as the vendor's rules assume: it inserts barriers itself."""
    if recipe.defines_macro(WORKSPACE_MACRO):
        raise host.BuildError(
            f"{units[0].source}: bisheng alone gives {WORKSPACE_MACRO} no meaning. Leave it out, "
            "and mark the kernel's workspace parameter __kfc_workspace__"
        )
    toolkit = cann.find()
    device, libraries = cann.bisheng(toolkit, recipe.soc)
    compiling = [*device, "-std=c++17", "-fPIC", *recipe.user_flags, *toolkit.include_flags]
    # One file holds everything, as CANN 8.5 passes few flags on to its own parser.
    texts = [
        "\n".join(mended_text(path)[0] for path in (_GLUE, *recipe.preludes, unit.source))
        + f"\n{line_directive('<load_kernel>')}{unit.glue(entries)}"
        for unit in units
    ]

    def build(directory: Path) -> None:
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            objects = [str(Path(scratch, f"{index}.o")) for index in range(len(units))]
            for unit, text, compiled in zip(units, texts, objects, strict=True):
                whole = Path(compiled).with_suffix(".asc")
                whole.write_bytes(encoded(text.replace("#pragma once", "")))
                own, folders = mended([unit.source, *recipe.preludes], recipe.include_dirs)
                beside = [f"-I{path}" for path in (*(each.parent for each in own), *folders)]
                command = [compiling[0], *beside, *compiling[1:], "-c", "-x", "asc", str(whole)]
                with explaining_errors(unit.source, with_notes=False):
                    host.run([*command, "-o", compiled])
            link = [
                str(toolkit.bisheng),
                "-shared",
                "-fPIC",
                "-Wl,-Bsymbolic",
                *objects,
                *libraries,
            ]
            with explaining_errors(*(unit.source for unit in units), with_notes=False):
                host.run([*link, "-o", str(directory / _NAME)])

    # The files' whole texts count, as bisheng may take branches that the preprocessor did not.
    files = [path for unit in units for path in users_files(unit.expanded)]
    expanded = [re.sub(r"^#.*", "", unit.expanded, flags=re.M) for unit in units]
    key: list[str | bytes | Path] = [
        *compiling,
        *libraries,
        toolkit.cache_key,
        *map(encoded, texts + expanded),
        *files,
    ]
    return cache.cached("program", key, build) / _NAME


def _skimmed(source: Path, recipe: Recipe) -> str:
    """The preprocessor's output, whatever the simulator lacks: bisheng judges the source."""
    recipe, readable = recipe.readable(source)
    with tempfile.TemporaryDirectory(prefix="ascend_ops-") as absent:
        flags = [*AS_CXX_FLAGS, *recipe.preprocessing_flags, f"-idirafter{absent}"]
        command = [*host.compiler(), *flags, "-E", str(readable)]
        while True:
            done = subprocess.run(command, capture_output=True, env=os.environ | {"LC_ALL": "C"})
            missing = re.search(
                r"fatal error: '?(.+?)(?:: No such|' file not)", decoded(done.stderr)
            )
            if not missing:
                return decoded(done.stdout)
            stand_in = Path(absent, missing[1]).resolve()
            if stand_in.exists() or not stand_in.is_relative_to(Path(absent).resolve()):
                raise host.BuildError(f"{source} does not compile:\n{decoded(done.stderr)}")
            stand_in.parent.mkdir(parents=True, exist_ok=True)
            stand_in.touch()

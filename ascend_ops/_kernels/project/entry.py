"""Generates what CANN's build puts around a kernel: its macros, tiling structs and entry point."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..._build import cache
from ..._build.host import BuildError
from ..._build.mending import line_directive
from ..._build.program import Recipe, generated
from ..._text import counted
from ..library import Library
from . import dtypes
from .definition import Definition, Json, Row
from .host import INCLUDE
from .marks import Mark, Marks
from .templates import Template

_ATTRIBUTES = ("__global__", "__vector__", "__cube__", "__mix__", "__schedmode__")
_MIX_TYPES = {"01": "MIX_AIV_1_0", "10": "MIX_AIC_1_0", "11": "MIX_AIC_1_1", "12": "MIX_AIC_1_2"}
_NAMESPACE = "ascend_sim_entry"


@dataclass(frozen=True)
class Variant:
    """One compilation of a kernel. As in CANN, each row of dtypes and tiling key has its own."""

    source: Path
    name: str
    pointers: tuple[str, ...]  # the kernel's parameters before its workspace and tiling
    macros: tuple[tuple[str, object], ...]
    key: int
    schedule_mode: int = 0

    @property
    def entry_name(self) -> str:
        return f"{_NAMESPACE}::{self.name}"


def row_macros(definition: Definition, row: Row) -> Iterator[tuple[str, object]]:
    for each in [*definition.inputs, *definition.outputs]:
        is_in_place = each in definition.outputs and definition.input_named(each.name)
        name = each.name.upper() + ("_REF" if is_in_place else "")
        yield f"DTYPE_{name}", dtypes.kernel_type(row.dtypes[each][0])
        yield f"ORIG_DTYPE_{name}", row.dtypes[each][0]
        yield f"FORMAT_{name}", row.formats[each]


def build_library(variant: Variant, tilings: Sequence[Json], recipe: Recipe) -> Library:
    """`tilings` are the structs that the host registered for the operator, its default first."""
    folders = [*recipe.include_dirs, variant.source.parent, INCLUDE / "op_common"]
    folders.append(_among_neighbours(variant.source))
    scanning = generated("scan.h", prelude(variant, "#define ASCEND_SIM_SCAN", ""))
    scan = replace(recipe, include_dirs=folders, preludes=[scanning])
    marks = Marks(scan.expanded(variant.source))
    glue = generated("operator.h", prelude(variant, "", tiling_structs(tilings, marks)))
    entry = generated(f"{variant.name}_entry.cpp", entry_point(variant, marks))
    return Library([entry], folders, recipe.defines, [glue, variant.source])


def _among_neighbours(source: Path) -> Path:
    """CANN's libraries install each op_kernel/ under its operator's name, and a kernel includes
    another's header as "../name/header.h". That finds it from the folder which this returns."""
    project = next(folder for folder in source.parents if folder.name == "op_kernel").parent
    neighbours = sorted(project.parent.glob("*/op_kernel"))

    def link(directory: Path) -> None:
        (directory / ".own").mkdir()
        for folder in neighbours:
            (directory / folder.parent.name).symlink_to(folder)

    return cache.cached("neighbours", map(str, neighbours), link) / ".own"


def prelude(variant: Variant, before: str, after: str) -> str:
    macros = {**dtypes.numbers(), **dict(variant.macros), "TILING_KEY_VAR": f"{variant.key}UL"}
    lines = [f"#define {name} {value}" for name, value in macros.items()]
    return "\n".join([before, '#include "ascend_sim/operator_kernel.h"', *lines, after, ""])


def tiling_structs(tilings: Sequence[Json], marks: Marks) -> str:
    if marks["tiling"]:  # The kernel's own headers hold them.
        return f"#define ASCEND_SIM_OWN_TILING {', '.join(marks['tiling'][0].arguments)}"
    if not tilings:
        if marks["default_tiling"]:
            raise BuildError(
                f"{marks['default_tiling'][0].place}: error: GET_TILING_DATA has no struct to "
                "fill. Name one with REGISTER_TILING_DATA_CLASS(<the operator's type>, ...) in "
                "op_host, or with REGISTER_TILING_DEFAULT in the kernel"
            )
        return ""
    structs = dict(struct for tiling in tilings for struct in _structs(tiling))
    return "\n".join([*structs.values(), f"#define ASCEND_SIM_OWN_TILING ::{tilings[0]['name']}"])


def _structs(tiling: Json) -> Iterator[tuple[str, str]]:
    """Its definition after those that it needs. The high-level API's own are in kernel_tiling.h."""
    if "/sim/include/" in tiling["file"]:
        yield "", '#include "kernel_tiling/kernel_tiling.h"'
        return
    fields = []
    for name, kind, length in tiling["fields"]:
        if isinstance(kind, Mapping):
            yield from _structs(kind)
            fields.append(f"alignas(8) ::{kind['name']} {name};")
        else:
            plain = {"f32": "float", "f64": "double", "b8": "bool"}.get(kind)
            whole = f"{'u' * kind.startswith('u')}int{kind[1:]}_t"
            fields.append(f"{plain or whole} {name}{f'[{length}]' if length else ''};")
    yield tiling["name"], f"struct alignas(8) {tiling['name']} {{ {' '.join(fields)} }};"


def entry_point(variant: Variant, marks: Marks) -> str:
    kernel = _kernel(variant, marks)
    arguments, kernel_type = _instance(variant, marks)
    kernel_type = kernel_type or _declared_type(variant, marks)
    is_batch = variant.schedule_mode == 1 or any(x.arguments == ["1"] for x in marks["schedule"])
    pointers = [f"pointer_{index}" for index in range(len(variant.pointers))]
    parameters = ", ".join(f"uint8_t* {name}" for name in [*pointers, "workspace", "tiling"])
    passed = ", ".join([*pointers, "AscendC::GetUserWorkspace(workspace)", "tiling"])
    body = [
        f"KERNEL_TASK_TYPE_DEFAULT({kernel_type});" if kernel_type else "",
        "AscendC::SetSysWorkspaceForce(workspace);",
        f"::{variant.name}{arguments}({passed});",
    ]
    file, _, line = kernel.place.rpartition(":")
    return "".join(
        [
            *(f"#undef {name}\n" for name in (*_ATTRIBUTES, "KERNEL_TASK_TYPE_DEFAULT")),
            line_directive(file, int(line)),
            f"namespace {_NAMESPACE} {{ __global__ {'__schedmode__(1) ' * is_batch}",
            f"void {variant.name}({parameters}) {{ {' '.join(body)} }} }}\n",
        ]
    )


def _kernel(variant: Variant, marks: Marks) -> Mark:
    if variant.name not in marks.kernels:
        raise BuildError(
            f"{variant.source}: error: the kernel must be named after its operator, as "
            f"{variant.name}; the __global__ functions are: {', '.join(marks.kernels) or 'none'}"
        )
    kernel = marks.kernels[variant.name]
    wanted = [*variant.pointers, "workspace", "tiling"]
    if len(kernel.arguments) != len(wanted):
        raise BuildError(
            f"{kernel.place}: error: by its operator's definition {variant.name} takes "
            f"{counted(len(wanted), 'pointer')} ({', '.join(wanted)}), "
            f"but it has {len(kernel.arguments)}"
        )
    return kernel


def _instance(variant: Variant, marks: Marks) -> tuple[str, str | None]:
    """The template's arguments, and the kernel type that goes with them."""
    refusal = f"{variant.name}: its tiling function chose the key {variant.key}, but"
    if marks["parameters"] and marks["choices"]:
        template = Template(marks["parameters"][0], marks["choices"][0])
        if not (instance := template.instance(variant.key)):
            raise RuntimeError(f"{refusal} ASCENDC_TPL_SEL does not list it ({template.place})")
        return f"<{', '.join(instance.arguments)}>", instance.kernel_type
    if variant.key not in (keys := tiling_keys(marks)):
        named = f"names only {', '.join(map(str, keys))} in" if marks["keys"] else "has no"
        raise RuntimeError(
            f"{refusal} CANN builds no kernel for it, as {variant.source} {named} TILING_KEY_IS"
        )
    return "", None


def tiling_keys(marks: Marks) -> list[int]:
    return list(dict.fromkeys(mark.number(mark.arguments[0]) for mark in marks["keys"])) or [0]


def _declared_type(variant: Variant, marks: Marks) -> str | None:
    types = [
        mark.arguments[1]
        for mark in marks["type_of_key"]
        if mark.number(mark.arguments[0]) == variant.key
    ]
    types += [mark.arguments[0] for mark in marks["type"]]
    types += [f"KERNEL_TYPE_{_MIX_TYPES.get(''.join(mark.arguments))}" for mark in marks["mix"]]
    return re.sub(r".*::", "", types[0]) if types else None

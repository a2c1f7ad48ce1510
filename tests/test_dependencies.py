"""Dependencies run one way.

Each file belongs to a part, and may use its own part and those listed for it. Includes and imports
are resolved to files, so it makes no difference how or where one is written.
"""

import ast
import graphlib
import importlib.util
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
CSRC, PACKAGE = ROOT / "csrc", ROOT / "ascend_ops"

# The vendor's headers, which the simulator supplies when there is no CANN.
VENDOR = "sim/include"
ASCEND = {"core", "ascend", "ascend/device", "ascend/host", VENDOR}
SIM_CORE = {"core", VENDOR, "sim/base", "sim/math", "sim/core"}
SIM_DEVICE = {*SIM_CORE, "sim/check", "sim/timing", "sim/device"}

# * stands for one operator, the same on both sides.
CSRC_PARTS = {
    "include": {VENDOR},
    "core": {"include"},
    "cpu": {"core"},
    "ascend": {"core"},
    "ascend/device": {"core", "ascend", VENDOR},
    "ascend/host": {"core", "ascend", VENDOR},
    "ascend/strided_copy": ASCEND,
    "ops/*": {"core"},
    "ops/*/cpu": {"core", "cpu", "ops/*"},
    "ops/*/ascend": {*ASCEND, "ascend/strided_copy", "ops/*"},
    "bindings/aclnn": {"include", "core", "ascend/host", VENDOR},
    "bindings/cpu": {"core", "cpu"},
    "bindings/kernel": set(),
    "bindings/torch": {"include", VENDOR, "torch"},
    "probes": {"ascend/device", VENDOR},
    VENDOR: set(),
    "sim/base": {"core"},
    "sim/math": {VENDOR},
    "sim/core": SIM_CORE,
    "sim/check": SIM_CORE,
    "sim/timing": SIM_CORE,
    "sim/device": SIM_DEVICE,
    "sim/api": SIM_DEVICE,
    "sim/matmul": SIM_CORE,
    "sim/advanced": {*SIM_CORE, "sim/advanced"},
    "sim/host": {"core", VENDOR, "sim/base", "sim/device"},
    "sim/acl": {VENDOR, "sim/base", "sim/device"},
    "sim/c_api": {*SIM_DEVICE, "sim/acl"},
    "sim/standins": {VENDOR, "sim/acl", "torch"},
}

BELOW_OPS = {"_text", "_build", "_compat", "_backends", "torch"}
PUBLIC = {*BELOW_OPS, "_ops", "_sim", "__init__"}
PACKAGE_PARTS = {
    "_text": {"tabulate"},
    "_build": {"ninja", "torch"},
    "_build/gdb_support": {"gdb"},
    "_compat": {"torch", "sympy"},
    "_backends": BELOW_OPS,
    "_ops": BELOW_OPS,
    "_sim": BELOW_OPS,
    "_fuse/layers": {"_compat", "torch"},
    "nn": {"_ops", "_fuse/layers", "torch"},
    "_fuse": {"_compat", "_ops", "_fuse/layers", "nn", "torch"},
    "_testing/compare": {"torch", "numpy"},
    "_graph": {*BELOW_OPS, "_ops", "_fuse", "sympy"},
    "_sim/estimate": {*BELOW_OPS, "_graph", "_sim"},
    "_kernels": {*BELOW_OPS, "_sim"},
    "__init__": {
        "_build",
        "_kernels",
        "_backends",
        "_ops",
        "nn",
        "_fuse",
        "_graph",
        "_sim",
        "_sim/estimate",
        "_testing/compare",
    },
    "_testing": {*PUBLIC, "numpy", "tqdm", "huggingface_hub", "safetensors"},
    "_cli": {*PUBLIC, "_testing", "_fuse/layers"},
    "__main__": {"_build", "_cli", "__init__"},
}

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_TORCH_HEADER = re.compile(r"(torch|torch_npu|ATen|c10|op_plugin|pybind11)/|Python\.h")


def includes(text, path):
    """The project's files that a C++ source includes, and "torch" for any of torch's."""
    code = _COMMENT.sub(" ", text.replace("\\\n", ""))
    for operand in re.findall(r"^\s*#\s*(?:include_next|include|import)\b\s*(.*)", code, re.M):
        name = re.match(r'["<](.+?)[">]', operand)
        assert name, f"{path} includes a macro: {operand}"
        places = (base / name[1] for base in (path.parent, CSRC, CSRC / "include", CSRC / VENDOR))
        if found := next((place.resolve() for place in places if place.is_file()), None):
            yield found
        elif _TORCH_HEADER.match(name[1]):
            yield "torch"


def imports(text, path):
    """The package's files that a module imports anywhere, and the names of other packages."""
    package = ".".join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Import():
                names = [alias.name for alias in node.names]
            case ast.ImportFrom():
                module = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
                names = [f"{module}.{alias.name}" for alias in node.names]
            case ast.Call(
                func=ast.Attribute(attr="import_module") | ast.Name("import_module" | "__import__"),
                args=[ast.Constant(name), *_],
            ):
                names = [importlib.util.resolve_name(name, package)]
            case _:
                continue
        for top, *rest in (name.split(".") for name in names):
            if top == PACKAGE.name:
                yield _file_that_defines(PACKAGE.joinpath(*rest))
            elif top not in sys.stdlib_module_names:
                yield top


def _file_that_defines(name):
    candidates = (name.with_suffix(".py"), name / "__init__.py")
    return next(filter(Path.is_file, candidates), None) or _file_that_defines(name.parent)


def part_of(path, root, parts):
    """The innermost part that holds the file, and the operator if it is one's."""
    names = list(path.relative_to(root).with_suffix("").parts)
    operator = None
    if names[0] == "ops":
        operator, names[1] = names[1], "*"
    holders = ("/".join(names[:count]) for count in range(len(names), 0, -1))
    part = next((holder for holder in holders if holder in parts), None)
    assert part, f"{path} belongs to no part"
    return part, operator


def is_allowed(path, used, root, parts):
    part, operator = part_of(path, root, parts)
    if isinstance(used, str):
        return used in parts[part]
    other, other_operator = part_of(used, root, parts)
    return other in {part, *parts[part]} and other_operator in (None, operator)


TREES = pytest.mark.parametrize(
    ("root", "suffixes", "uses", "parts"),
    [
        pytest.param(CSRC, "*", includes, CSRC_PARTS, id="csrc"),
        pytest.param(PACKAGE, "py", imports, PACKAGE_PARTS, id="package"),
    ],
)


def edges(root, suffixes, uses):
    paths = root.rglob(f"*.{suffixes}")
    return [(path, used) for path in paths for used in uses(path.read_text(), path)]


@TREES
def test_each_file_uses_only_what_its_part_may(root, suffixes, uses, parts):
    found = edges(root, suffixes, uses)
    assert len(found) > 100
    assert [f"{a} uses {b}" for a, b in found if not is_allowed(a, b, root, parts)] == []


@TREES
def test_neither_parts_nor_files_form_a_cycle(root, suffixes, uses, parts):
    graphlib.TopologicalSorter({part: used - {part} for part, used in parts.items()}).prepare()
    modules = graphlib.TopologicalSorter()  # a header and its source count as one
    for path, used in edges(root, suffixes, uses):
        if isinstance(used, Path) and path.with_suffix("") != used.with_suffix(""):
            modules.add(path.with_suffix(""), used.with_suffix(""))
    modules.prepare()


def test_names_do_not_cross_where_includes_may_not():
    """A declaration written by hand would need no include."""
    for path in CSRC.rglob("*.*"):
        in_simulator = path.is_relative_to(CSRC / "sim")
        # The vendor's OpDef and its kin are in a namespace ops too.
        foreign = r"aclnnAscendOps|\bops::(?!Op[A-Z])" if in_simulator else r"(?i)ascend_sim"
        assert not re.search(foreign, path.read_text()), path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("csrc/core/x.h", '#include "ops/matmul/op.h"'),
        ("csrc/core/x.h", "  #  include <ops/matmul/op.h>"),
        ("csrc/core/x.h", '#include /* why */ \\\n"../ops/matmul/op.h"'),
        ("csrc/core/x.h", "#include <ATen/ATen.h>"),
        ("csrc/ops/transpose/op.h", '#include "ops/matmul/op.h"'),
        ("ascend_ops/_ops/x.py", "def f():\n    from .. import _sim"),
        ("ascend_ops/_ops/x.py", "import ascend_ops._sim.run as run"),
        ("ascend_ops/_ops/x.py", "from ascend_ops import simulate"),
        ("ascend_ops/_ops/x.py", "importlib.import_module('.._sim.run', __package__)"),
        ("ascend_ops/_build/x.py", "import os, pytest"),
    ],
)
def test_a_disguised_dependency_is_seen(name, text):
    path = ROOT / name
    root, uses, parts = (
        (CSRC, includes, CSRC_PARTS) if path.suffix == ".h" else (PACKAGE, imports, PACKAGE_PARTS)
    )
    assert not all(is_allowed(path, used, root, parts) for used in uses(text, path))

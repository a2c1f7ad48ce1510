"""Finds the file that holds an operator's kernel, as CANN's build does."""

import re
from collections.abc import Iterator
from pathlib import Path

from .definition import Definition, config_names

_KEYWORDS = ("OP_TYPE", "KERNEL_DIR", "COMPUTE_UNIT", "KERNEL_FILE")


def kernel_file(folder: Path, definition: Definition, soc: str) -> Path:
    """It is named after the operator, unless the folder's CMakeLists.txt names another."""
    name, chip = f"{definition.kernel_file}.cpp", set(config_names(soc))
    rules = [
        rule
        for rule in _rules(folder / "CMakeLists.txt")
        if definition.type in rule.get("OP_TYPE", [definition.type])
        and chip.intersection(map(str.lower, rule.get("COMPUTE_UNIT", chip)))
    ]
    rules.sort(key=lambda rule: ("OP_TYPE" not in rule, "COMPUTE_UNIT" not in rule))
    paths = [
        folder.joinpath(*rule.get("KERNEL_DIR", []), *rule.get("KERNEL_FILE", [name]))
        for rule in rules
    ]
    paths += [folder / name, folder / definition.name / name]
    for path in paths:
        if path.is_file():
            return path
    raise FileNotFoundError(
        f"{definition.name}: the kernel of {definition.type} must be in {paths[0]}, "
        "which does not exist"
    )


def _rules(lists: Path) -> Iterator[dict[str, list[str]]]:
    """The arguments of each npu_op_kernel_sources(), by keyword. CMake itself is not run."""
    text = lists.read_text("utf-8-sig", "surrogateescape") if lists.is_file() else ""
    code = re.sub(r"(?s:#\[\[.*?\]\])|#.*", "", text)
    for arguments in re.findall(r"(?i)\bnpu_op_kernel_sources\s*\(([^)]*)\)", code):
        rule: dict[str, list[str]] = {}
        values: list[str] = []
        for word in re.findall(r'"[^"]*"|\S+', arguments):
            if word in _KEYWORDS:
                values = rule.setdefault(word, [])
            else:
                values.append(word.strip('"'))
        yield rule

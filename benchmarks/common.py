"""The options and output that the operators' benchmarks share."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ascend_ops._cli import options
from ascend_ops._testing.cases import workloads
from ascend_ops._testing.cases.workloads import Workload


def parser_for(docstring: str | None, dtypes: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=docstring, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a shape's name, a part of it, or a wildcard")
    add("--dtype", action="append", type=options.float_dtype, help=f"default: {dtypes}")
    return parser


def chosen(parser: argparse.ArgumentParser, names: Sequence[str], more: bool) -> list[Workload]:
    """A whole name means that shape alone. `more` adds other convolutions, and gradients."""
    every = [*workloads.WITH_GRADIENTS, *workloads.OTHER_CONVOLUTIONS]
    found = {} if names else {each.name: each for each in (every if more else workloads.WORKLOADS)}
    for name in names:
        named = [each for each in every if each.name == name]
        named = named or [each for each in every if workloads.matches(each.name, [name])]
        if not named:
            known = ", ".join(each.name for each in every)
            parser.error(f"NAME must match a shape, got {name!r}; the shapes are {known}")
        found |= {each.name: each for each in named}
    return list(found.values())


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def write_json(path: Path, results: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(results, indent=1) + "\n")

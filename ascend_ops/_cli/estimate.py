"""Print the modelled time of a whole model on a chip, layer by layer.

MODEL is a file that torch.export.save wrote, with its example inputs. Loading one can run code that
it holds, so name only a file that you trust.
"""

import argparse
import sys
import zipfile
from pathlib import Path

import torch

import ascend_ops

from .._build import chips
from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.pt2", help="an exported program")
    add("--soc", type=options.chip, default=chips.DEFAULT, help="the chip (default: %(default)s)")
    add("--backward", action="store_true", help="model a training step: forward and gradients")
    add("--html", type=Path, metavar="FILE", help="also write the profile's page here")


def run(arguments: argparse.Namespace) -> int:
    page = arguments.html
    try:
        if page and (page.is_dir() or not page.parent.is_dir()):
            raise ValueError(f"--html must name a file in a directory that exists, got {page}")
        if page and page.exists() and page.samefile(arguments.model):
            raise ValueError(f"--html must not name the model itself, got {page}")
        cost = ascend_ops.estimate(
            _load(arguments.model), soc=arguments.soc, backward=arguments.backward
        )
    except (RuntimeError, TypeError, ValueError) as error:
        print(f"ascend_ops estimate: {error}", file=sys.stderr)
        return 1
    print(cost)
    if page:
        print(f"The page is {cost.save_html(page)}", file=sys.stderr)
    return 0


def _load(path: Path) -> torch.export.ExportedProgram:
    rule = f"MODEL must be a file from torch.export.save, got {path}"
    with path.open("rb") as file:  # torch would warn of a name that does not end in .pt2
        if not zipfile.is_zipfile(file):
            raise ValueError(rule)
        try:
            # Of these torch would log a long traceback, and take them for corrupt.
            if any(
                name.split("/")[1:] == ["data.pkl"] for name in zipfile.ZipFile(file).namelist()
            ):
                raise ValueError("torch.save or torch.jit wrote it. Export the model first")
            file.seek(0)
            return torch.export.load(file)
        except Exception as error:  # a damaged archive can raise anything
            raise ValueError(f"{rule}: {error}") from None

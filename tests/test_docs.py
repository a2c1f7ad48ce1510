"""The manual's examples. A block fenced as `python notest` is a fragment, and is not run."""

import contextlib
import importlib.util
import os
import re
import shlex
import tempfile
from pathlib import Path

import npu_worker
import pytest
import torch

import ascend_ops
from ascend_ops.__main__ import make_parser

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    """Each block's text, behind as many empty lines as make its line numbers those of the page."""
    text = page.read_text()
    for block in re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        yield "\n" * text.count("\n", 0, block.start(1)) + block[1]


def run_blocks(page):
    names = {"torch": torch, "ascend_ops": ascend_ops, "__name__": "__main__"}
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as cleanup:
        cleanup.callback(os.chdir, os.getcwd())
        os.chdir(scratch)
        for block in blocks(page, "python"):
            exec(compile(block, page, "exec"), names)


def pages_with(language):
    chosen = [page for page in PAGES if any(blocks(page, language))]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pages_with("python")
def test_python_runs(page):
    if any(".npu()" in block for block in blocks(page, "python")):
        npu_worker.shared().call(run_blocks, page)
    else:
        run_blocks(page)


@pages_with("sh")
def test_commands_parse_and_name_what_exists(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        for word in words:
            if word.startswith(("benchmarks/", "csrc/", "examples/", "tests/")):
                assert any(ROOT.glob(word.partition("::")[0])), line
        if "-m" in words and words[words.index("-m") - 1].endswith("python"):
            module, *arguments = words[words.index("-m") + 1 :]
            assert importlib.util.find_spec(module), line
            if module == "ascend_ops" and "[" not in line:  # which would be a synopsis
                make_parser().parse_args(arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]

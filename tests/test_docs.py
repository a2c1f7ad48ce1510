"""Follows the manual. The words behind a block's opening fence say how:

python, sh            Run in the page's order, in a folder that has `examples`.
cpp F, python F       Saved as the file F. `diff F` edits it.
text                  What the block before it printed. In a `text sample` the figures may differ.
sh card               Run on a mock CANN, or with --long on the simulated device.
sh make               Only planned by make, as CI itself is such a run.
sh slow, sh install   Run with --long. So is `sh new-operator`, by test_new_operator.py.
"""

import doctest
import importlib.util
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import check_install
import npu_worker
import pytest
import torch
from npu.test_build import machine  # noqa: F401

import ascend_ops
from ascend_ops.__main__ import main, make_parser

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "DEVELOPERS.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^```(\w*) ?(.*)\n((?s:.*?))^```", re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


class Block(NamedTuple):
    language: str
    label: str
    text: str
    line: int

    @property
    def commands(self):
        return [shlex.split(line, comments=True) for line in self.text.splitlines()]


def blocks(page):
    text = page.read_text()
    return [Block(*x.groups(), text.count("\n", 0, x.start(3))) for x in FENCED.finditer(text)]


def commands(label):
    found = [x for page in PAGES for x in blocks(page) if x[:2] == ("sh", label)]
    assert found
    return [words for block in found for words in block.commands]


def side(diff, sign):
    return "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] == sign)


def run_command(words):
    """In this process, which spares it the import of torch."""
    match words:
        case ["python", "-m", "ascend_ops", *arguments]:
            if any(word.endswith(".py") or word == "--simulate" for word in arguments):
                npu_worker.require_torch_npu()
            assert main(arguments) == 0
        case ["python", script]:
            runpy.run_path(script, run_name="__main__")
        case _:
            pytest.fail(f"nothing runs {words}")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", npu_worker.environment()["PYTHONPATH"])
    (tmp_path / "examples").symlink_to(ROOT / "examples")


@each_page
def test_a_page_does_what_it_says(page, scratch, capfd):
    names = {"torch": torch, "ascend_ops": ascend_ops, "__name__": "__main__"}
    for block in blocks(page):
        errors, printed = reversed(capfd.readouterr())
        match block:
            case Block("python", ""):
                exec(compile("\n" * block.line + block.text, page, "exec"), names)
            case Block("python" | "cpp", name) if "." in name:
                Path(name).write_text(block.text)
            case Block("diff", name, diff):
                before = Path(name).read_text()
                assert before.count(side(diff, "-")) == 1
                Path(name).write_text(before.replace(side(diff, "-"), side(diff, "+")))
            case Block("sh", ""):
                for words in block.commands:
                    run_command(words)
            case Block("text", "" | "sample"):
                texts = [f"...{block.text.lstrip('.')}", f"\n{errors}{printed}"]
                if block.label:
                    texts = [re.sub(r"\d+\.\d+", "0", each) for each in texts]
                flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
                assert doctest.OutputChecker().check_output(*texts, flags), errors + printed
            case Block("sh", label):
                assert label in ("card", "make", "slow", "install", "new-operator")
            case _:
                assert block[:2] == ("text", "diagram"), f"nothing runs line {block.line}"
    assert page.name != "your-kernel.md" or Path("profile/report.html").exists()


def test_the_builds_for_a_card(machine, scratch):  # noqa: F811
    for words in commands("card"):
        if "verify" not in words:
            run_command(words)
    assert str(machine.bisheng) in [call[0] for call in machine.take_calls()]
    assert Path("vendors/ascend_ops/op_api/lib/libcust_opapi.so").exists()


@pytest.mark.long
def test_the_first_run_on_a_card(scratch):
    (words,) = (words for words in commands("card") if "verify" in words)
    run_command([*words, "--simulate", "--quick"])
    assert Path("ascend_ops-verify.md").exists()


def test_make_has_the_targets():
    for make, *arguments in commands("make"):
        subprocess.run([make, "--dry-run", *arguments], cwd=ROOT, check=True)


@pytest.mark.long
def test_the_slow_commands():
    for python, *arguments in commands("slow"):
        assert python == "python"
        subprocess.run([sys.executable, *arguments], cwd=ROOT, check=True)


@pytest.mark.long
def test_installing(tmp_path):
    user = check_install.Environment(tmp_path / "env")
    checkout = check_install.copy_of_checkout(tmp_path / "checkout")
    for program, *arguments in commands("install"):
        user.python(*{"pip": ["-m", "pip"], "python": []}[program], *arguments, cwd=checkout)


@each_page
def test_commands_parse_and_name_what_exists(page):
    """Those within sentences too."""
    lines = [words for block in blocks(page) if block.language == "sh" for words in block.commands]
    lines += map(shlex.split, re.findall(r"`(python [^`]*)`", FENCED.sub("", page.read_text())))
    for words in lines:
        for word in words:
            if word.startswith(("benchmarks/", "csrc/", "examples/", "tests/")):
                assert any(ROOT.glob(word)), words
        if words[:2] == ["python", "-m"]:
            assert importlib.util.find_spec(words[2]), words
            if words[2] == "ascend_ops" and words[3:]:
                make_parser().parse_args(words[3:])


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_code_names_only_pages_that_exist():
    for folder in ("ascend_ops", "benchmarks", "csrc", "examples", "tests"):
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in (".py", ".h", ".cpp", ".asc"):
                for name in re.findall(r"\bdocs/[\w-]+\.md", path.read_text()):
                    assert (ROOT / name).exists(), f"{path} names {name}"


def test_the_manual_stays_short_and_the_readme_leads_to_each_page():
    assert sum(len(page.read_text().splitlines()) for page in PAGES) <= 2100
    for page in PAGES[1:]:
        assert f"]({page.relative_to(ROOT)})" in PAGES[0].read_text()

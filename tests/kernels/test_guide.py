"""Follows docs/your-kernel.md: saves its files, makes its edits, and runs its commands."""

import doctest
import io
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import npu_worker

GUIDE = Path(__file__).parents[2] / "docs" / "your-kernel.md"


def side(diff, sign):
    return "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] == sign)


def output_of(arguments):
    """A plain script runs in this process, which spares it the import of torch."""
    if "simulate" not in arguments:
        with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
            runpy.run_path(*arguments, run_name="__main__")
        return printed.getvalue()
    npu_worker.require_torch_npu()
    command, environment = [sys.executable, *arguments], npu_worker.environment()
    return subprocess.check_output(command, env=environment, text=True)


def test_the_guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(\w+) ?(.*)\n((?s:.*?))^```", GUIDE.read_text(), re.MULTILINE)
    printed = None
    for language, name, text in blocks:
        if language == "diff":
            before = (tmp_path / name).read_text()
            assert before.count(side(text, "-")) == 1
            (tmp_path / name).write_text(before.replace(side(text, "-"), side(text, "+")))
        elif name:
            (tmp_path / name).write_text(text)
        elif language == "sh":
            python, *arguments = shlex.split(text)
            assert python == "python" and printed is None
            printed = output_of(arguments)
        else:
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert doctest.OutputChecker().check_output(
                f"...{text.lstrip('.')}", f"\n{printed}", flags
            ), printed
            printed = None
    assert printed is None and (tmp_path / "profile" / "report.html").exists()

"""Follows DEVELOPERS.md's "Adding an operator" in a copy of the checkout, built from nothing.

tests/two_outputs/ adds a second operator in the same way. Neither replaces or edits a file.
"""

import os
import shlex
import shutil
import subprocess
import sys

import pytest
from test_docs import ROOT, commands


def copy_new(source, target):
    assert not os.path.exists(target)
    shutil.copy(source, target)


@pytest.mark.long
def test_the_page_adds_a_working_operator(tmp_path):
    copy, (*make, arguments) = commands("new-operator")
    assert copy == ["cp", "-r", "examples/new_operator/*", "."] and make == ["make", "test"]
    unwanted = shutil.ignore_patterns(".*", "build", "lib", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT, tmp_path, ignore=unwanted, dirs_exist_ok=True)
    for new in (ROOT / "examples/new_operator", ROOT / "tests/two_outputs"):
        shutil.copytree(new, tmp_path, ignore=unwanted, copy_function=copy_new, dirs_exist_ok=True)

    tests = shlex.split(arguments.removeprefix("PYTEST_ARGS="))
    tests += ["tests/butterfly_checks.py", "-k", "scale or butterfly"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    for command in (["setup.py", "--quiet", "build_ext", "--inplace"], ["-m", "pytest", *tests]):
        subprocess.run([sys.executable, *command], cwd=tmp_path, env=environment, check=True)

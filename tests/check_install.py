"""Installs the project as a stranger would, and runs it from outside the checkout.

A wheel, the sdist and `git+file://` each go into a new environment. That sees the packages beside
this interpreter's torch, as in a CANN container, and must replace none of them. Every route
compiles the native code, which takes minutes, and git's takes only what is committed.
"""

import argparse
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ROUTES = ("wheel", "sdist", "git")


class Environment:
    def __init__(self, directory):
        self.directory = directory
        venv.create(directory, with_pip=True, symlinks=True)
        self.site = next(directory.glob("lib/python*/site-packages"))
        outer = Path(importlib.util.find_spec("torch").origin).parents[1]
        (self.site / "outer.pth").write_text(f"{outer}\n")

    def python(self, *arguments, cwd=None):
        print("+ python", *arguments, flush=True)
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        variables["ASCEND_OPS_CACHE_DIR"] = str(self.directory / "cache")
        command = [self.directory / "bin" / "python", *map(str, arguments)]
        subprocess.run(command, cwd=cwd or self.directory, env=variables, check=True)


def copy_of_checkout(directory):
    ignored = shutil.ignore_patterns(".*", "build", "dist", "*.so", "*.egg-info", "__pycache__")
    return shutil.copytree(ROOT, directory, ignore=ignored)


def package(route, scratch):
    """What to give pip. No build tree outlives this, so nothing can go on depending on one."""
    if route == "git":
        return f"git+{ROOT.as_uri()}"
    builder = Environment(scratch / "builder")
    source = copy_of_checkout(builder.directory / "source")
    builder.python("-m", "pip", "install", "--quiet", "build")
    builder.python("-m", "build", f"--{route}", "--outdir", scratch / "dist", source)
    shutil.rmtree(builder.directory)
    (built,) = (scratch / "dist").iterdir()
    return built


def check(route, scratch):
    user = Environment(scratch / "a user's env")
    user.python("-m", "pip", "install", "--quiet", package(route, scratch))
    assert (user.site / "ascend_ops" / "csrc").is_dir(), "the package lacks its sources"
    assert (user.site / "ascend_ops" / "py.typed").exists()
    assert not list(user.site.glob("torch*")), "pip installed another torch"
    user.python("-c", "from ascend_ops._sim import launcher; launcher.install_torch_npu()")
    user.python("-m", "ascend_ops", "info")
    user.python("-m", "ascend_ops", "demo")
    shutil.copy(ROOT / "examples" / "add.asc", user.directory / "program.asc")
    outputs = ("--report", "report.json", "--profile", "profile")
    user.python("-m", "ascend_ops", "simulate", *outputs, "program.asc")
    report = json.loads((user.directory / "report.json").read_text())
    assert report["launches"] and not report["findings"], report
    shutil.copy(ROOT / "tests" / "stranger.py", user.directory)
    shutil.copytree(ROOT / "examples" / "AddCustom", user.directory / "我的 算子")
    user.python("stranger.py", "我的 算子")
    user.python("-m", "ascend_ops", "estimate", "model.pt2", "--html", "model.html")
    user.python("-m", "ascend_ops", "verify", "--simulate", "--quick")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--route", action="append", choices=ROUTES, help="default: all of them")
    routes = parser.parse_args().route or ROUTES
    if importlib.util.find_spec("torch") is None:
        parser.error(f"{sys.executable} has no torch: run `make check-install`")
    for route in routes:
        print(f"== {route}", flush=True)
        with tempfile.TemporaryDirectory(prefix="ascend_ops-") as scratch:
            check(route, Path(scratch))
    print(f"These installs work: {', '.join(routes)}")


if __name__ == "__main__":
    main()

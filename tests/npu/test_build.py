"""`build` and `info` against a mock CANN, whose compilers only note how they were called."""

import ctypes
import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import warnings

import npu_worker
import pytest

import ascend_ops
from ascend_ops.__main__ import main
from ascend_ops._build import cann, graph, layout, wheels

COMPILER = """#!{python} -S
import json, os, sys
with open(os.environ["CALLS"], "a") as calls:
    calls.write(json.dumps(sys.argv) + "\\n")
if "FAIL" in os.environ and "asc" in sys.argv:
    sys.exit(os.environ["FAIL"])
gcc = os.environ["GCC"]
if "-print-libgcc-file-name" in sys.argv:
    print(gcc + "/libgcc.a")
if "-Wp,-v" in sys.argv:
    print('ignoring nonexistent directory "/c++/0"', " /usr/include", sep="\\n", file=sys.stderr)
    print(f" {{gcc}}/../../../../include/c++/{{os.path.basename(gcc)}}", file=sys.stderr)
if "-o" in sys.argv:
    open(sys.argv[sys.argv.index("-o") + 1], "w").close()
"""
PACKAGE = ("ascend_ops/__init__.py", "ascend_ops/_build")


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


class Machine:
    """CANN and torch_npu as an Ascend machine has them, in paths that need quoting."""

    def __init__(self, root):
        self.home = root / "it's, Ascend" / "cann"
        self.site = root / "site packages"
        self.log = root / "calls"
        self.bisheng = self.home / f"{platform.machine()}-linux/ccec_compiler/bin/bisheng"
        self.cxx = root / "c++"
        for compiler in (self.bisheng, self.cxx):
            write(compiler, COMPILER.format(python=sys.executable))
        write(self.home / "include/acl/acl.h")
        write(self.home / "set_env.sh")
        write(self.site / "torch_npu/__init__.py", "raise ImportError('libhccl.so')")
        self.install_cann("8.5.0")
        self.install_torch_npu(wheels.torch().version.partition("+")[0])

    def install_cann(self, version):
        record = self.home / f"{platform.machine()}-linux/ascend_toolkit_install.info"
        write(record, f"package_name=Ascend-cann-toolkit\nversion={version}\n")

    def install_torch_npu(self, version):
        write(self.site / "torch_npu/version.py", f"__version__ = '{version}'\n")

    def take_calls(self):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        return [call for call in map(json.loads, lines) if "-o" in call]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setenv("ASCEND_HOME_PATH", str(machine.home))
    monkeypatch.setenv("ASCEND_OPS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("CXX", shlex.quote(str(machine.cxx)))
    monkeypatch.setenv("GCC", str(tmp_path / "my gcc/lib/gcc/aarch64-openEuler-linux/12"))
    monkeypatch.setenv("CALLS", str(machine.log))
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    monkeypatch.setattr(cann, "USUAL_PREFIXES", [str(machine.home.parent)])
    monkeypatch.delitem(sys.modules, "torch_npu", raising=False)
    monkeypatch.syspath_prepend(machine.site)
    if conflict := wheels.conflict(None):
        pytest.skip(conflict)
    return machine


def build(*options):
    return main(["build", *(options or ["--soc", "Ascend910B4"])])


@pytest.mark.parametrize("version", ["8.5.0", "9.0.0", "9.1.0-beta.2"])
def test_each_source_goes_to_its_compiler(machine, version, capsys):
    machine.install_cann(version)
    assert build() == 0
    calls = machine.take_calls()

    def call_with(word):
        (call,) = [call for call in calls if str(word) in call]
        return call

    kernels = layout.ascend_sources(layout.CSRC, ".asc")
    assert kernels
    for kernel in kernels:
        call = call_with(kernel)
        assert call[0] == str(machine.bisheng)
        assert {"--npu-arch=dav-2201", "-std=c++17", "-fPIC", f"-I{layout.CSRC}"} <= set(call)
        assert call[call.index(str(kernel)) - 2 :][:2] == ["-x", "asc"]
    for source in layout.ascend_sources(layout.CSRC, ".cpp"):
        assert call_with(source)[0] == str(machine.cxx)
        assert f"-I{machine.home / 'include'}" in call_with(source)
    link = call_with("-Wl,-soname,libascend_ops_kernels.so")
    assert link[0] == str(machine.bisheng)
    assert {"-shared", f"-L{machine.home / 'lib64'}", "-lascendcl", "-lnnopbase"} <= set(link)
    assert "-lascend_ops_kernels" in call_with("-ltorch_npu")
    assert not [word for call in calls for word in call if "csrc/sim" in word or "ops_sim" in word]
    for line in capsys.readouterr().out.splitlines():
        assert os.path.exists(line.partition(": ")[2])


def test_the_vendor_package_needs_no_torch_npu(machine, tmp_path, monkeypatch, capsys):
    shutil.rmtree(machine.site)
    monkeypatch.chdir(tmp_path)
    package = tmp_path / "it's $HOME"
    library = package / "op_api/lib/libcust_opapi.so"
    assert build("--soc", "910B4", "--vendor-package", package.name) == 0
    files = {str(path.relative_to(package)) for path in package.rglob("*") if path.is_file()}
    headers = {f"op_api/include/{path.name}" for path in (layout.CSRC / "include").glob("*.h")}
    assert files == {"op_api/lib/libcust_opapi.so", *headers}
    assert any("-Wl,-soname,libcust_opapi.so" in call for call in machine.take_calls())
    script = f'{capsys.readouterr().out}printf %s "$ASCEND_CUSTOM_OPP_PATH"'
    for before, after in (("", str(package)), ("/other", f"{package}:/other")):
        variables = {"ASCEND_CUSTOM_OPP_PATH": before}
        assert subprocess.check_output(script, shell=True, env=variables, text=True) == after

    with library.open() as loaded:
        assert build("--soc", "910B4", "--vendor-package", package.name) == 0
        assert os.fstat(loaded.fileno()).st_ino != library.stat().st_ino


@pytest.mark.parametrize(("name", "message"), [("theirs", "another vendor's"), ("a:b", "a colon")])
def test_a_bad_place_for_the_vendor_package_is_refused(machine, tmp_path, capsys, name, message):
    write(tmp_path / "theirs/op_api/lib/libcust_opapi.so")
    assert build("--soc", "910B4", "--vendor-package", str(tmp_path / name)) == 1
    assert message in capsys.readouterr().err
    assert machine.take_calls() == []


def test_the_950_has_its_own_build_and_needs_cann_9(machine, capsys):
    assert build("--soc", "950PR_9599") == 1
    assert "too old for 950PR_9599: install CANN 9.0" in capsys.readouterr().err
    machine.install_cann("9.0.0")
    for soc, architecture in (("910B4", "dav-2201"), ("950PR_9599", "dav-3510")):
        assert build("--soc", soc) == 0
        words = {word for call in machine.take_calls() for word in call if "--npu-arch" in word}
        assert words == {f"--npu-arch={architecture}"}


@pytest.mark.parametrize(
    ("version", "soc", "architecture"),
    [
        ("9.1.0", "Ascend950DT_9576", "dav-3510"),
        ("9.0.0-beta.1", "Ascend950PR_958a", "dav-3101"),
        ("9.0.0-beta.1", "Ascend910_9399", "dav-2201"),
    ],
)
def test_bisheng_gets_the_architecture_of_the_family(machine, version, soc, architecture):
    machine.install_cann(version)
    assert build("--soc", soc) == 0
    words = {word for call in machine.take_calls() for word in call if "--npu-arch" in word}
    assert words == {f"--npu-arch={architecture}"}


def test_kernels_take_the_950s_paths_under_either_number():
    folders = (layout.CSRC / "ascend", layout.CSRC / "ops")
    files = [path for folder in folders for path in folder.rglob("*.*")]
    asking = [path.name for path in files if "__NPU_ARCH__" in path.read_text()]
    assert asking == ["device.h"], "write #if ASCEND_OPS_DAV3510"


def test_bisheng_makes_a_program_in_one_step_and_once(machine):
    source = layout.CSRC / "probes" / "probes.asc"
    first, second = (cann.build_program(cann.find(), "Ascend910B4", source) for _ in range(2))
    (call,) = machine.take_calls()
    assert first == second and first.exists() and call[0] == str(machine.bisheng)
    assert {"--npu-arch=dav-2201", "--cce-auto-sync=off", str(source), "-lascendcl"} <= set(call)


def test_bisheng_uses_the_hosts_gcc_and_adds_no_flags_to_kernels(machine, monkeypatch, tmp_path):
    prefix = tmp_path / "my gcc"
    for version in (12, 13):
        gcc = prefix / f"lib/gcc/aarch64-openEuler-linux/{version}"
        monkeypatch.setenv("GCC", str(gcc))
        assert build() == 0
        calls = [call for call in machine.take_calls() if call[0] == str(machine.bisheng)]
        kernels, links = calls[:-2], calls[-2:]
        assert kernels
        assert all({f"--gcc-toolchain={prefix}", f"-L{gcc}"} <= set(link) for link in links)
        for call in kernels:
            assert {f"--gcc-toolchain={prefix}", "--cce-auto-sync=off"} <= set(call)
            headers = [word for word in call if "/include/c++/" in word]
            # CANN 8.5 passes no other form on to its own parser.
            assert headers == [f"-I{prefix}/include/c++/{version}"]


def test_only_what_changed_is_built_again(machine):
    def compilers_run(*options):
        assert build(*options) == 0
        return {call[0] for call in machine.take_calls()}

    both = {str(machine.bisheng), str(machine.cxx)}
    assert compilers_run() == both
    assert compilers_run() == compilers_run("--soc", "910B1") == set()
    machine.install_torch_npu(wheels.torch().version.partition("+")[0] + ".post2")
    assert compilers_run() == {str(machine.cxx)}
    machine.install_cann("9.0.0")
    assert compilers_run() == both


def test_a_compiler_error_is_shown_whole(machine, monkeypatch, capsys):
    errors = "\n".join(f"kernel.asc:{line}: error: 错误" for line in range(500))
    monkeypatch.setenv("FAIL", errors)
    assert build() == 1
    message = capsys.readouterr().err
    assert errors in message and shlex.quote(str(machine.bisheng)) in message
    monkeypatch.delenv("FAIL")
    assert build() == 0


FAULTS = {
    "no CANN": (
        lambda m, env: (env.delenv("ASCEND_HOME_PATH"), shutil.rmtree(m.home)),
        "CANN was not found: install the CANN toolkit",
    ),
    "not sourced": (lambda m, env: env.delenv("ASCEND_HOME_PATH"), "not set up: source '"),
    "runtime only": (lambda m, env: shutil.rmtree(m.home / "include"), "has no include/acl/acl.h"),
    "old CANN": (lambda m, env: m.install_cann("8.3.RC1"), "8.3.RC1, which is too old"),
    "no bisheng": (lambda m, env: m.bisheng.unlink(), "the bisheng compiler is neither in"),
    "no compiler": (lambda m, env: m.cxx.unlink(), "was not found: install g++"),
    "mismatch": (lambda m, env: m.install_torch_npu("2.1.0"), "does not match torch"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_in_the_set_up_gets_its_cause_and_cure(machine, name, monkeypatch, capsys):
    cause, message = FAULTS[name]
    cause(machine, monkeypatch)
    assert build() == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert main(["info"]) == 0
    assert message in capsys.readouterr().out


def test_an_old_compiler_is_named_after_its_error(machine, capsys):
    write(machine.cxx, '#!/bin/sh\n[ "$1" = -dumpversion ] && echo 7.3.0 && exit\necho no; exit 1')
    assert build() == 1
    assert "7.3.0, which is too old: install g++ 10" in capsys.readouterr().err.splitlines()[-1]


def test_installing_without_a_compiler_gives_one_message(tmp_path):
    for name in ("setup.py", "pyproject.toml", "README.md", *PACKAGE, "csrc"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        source = layout.CSRC.parent / name
        (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / name)
    command = [sys.executable, "setup.py", "--quiet", "build_ext"]
    environment = os.environ | {"CXX": "absent"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "'absent' was not found: install g++" in done.stderr.splitlines()[-1]


def test_a_graph_redoes_only_what_a_change_reaches(tmp_path):
    root = tmp_path / "it's $a: 核 dir"
    write(root / "a.cpp", '#include "a.h"\nextern "C" int a() { return A; }')
    write(root / "b.cpp", "int b;")

    def rebuilt(*flags):
        before = {path: path.stat().st_mtime_ns for path in root.rglob("*o")}
        steps = graph.Graph(root / "objects")
        objects = [steps.compile(root / f"{name}.cpp", flags, f"{name}.o") for name in "ab"]
        steps.link(objects, [], root / "lib.so")
        steps.run()
        return {x.name for x in root.rglob("*o") if before.get(x) != x.stat().st_mtime_ns}

    write(root / "a.h", "#define A 1")
    assert rebuilt() == {"a.o", "b.o", "lib.so"}
    assert rebuilt() == set()
    write(root / "a.h", "#define A 2")
    assert rebuilt() == {"a.o", "lib.so"}
    assert rebuilt("-O1") == {"a.o", "b.o", "lib.so"}
    assert ctypes.CDLL(root / "lib.so").a() == 2


def test_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"ascend_ops {ascend_ops.__version__}\n"


@pytest.mark.parametrize(
    ("version", "count"), [("2.8.0", 1), ("2.9.1", 0), ("2.13.1+cpu", 0), ("2.14.0a0+git", 1)]
)
def test_an_unsupported_torch_gets_one_warning(tmp_path, monkeypatch, recwarn, version, count):
    write(tmp_path / "version.py", f"__version__ = '{version}'")
    monkeypatch.setattr(wheels, "find", lambda name: wheels.Wheel(tmp_path))
    monkeypatch.setenv("ASCEND_OPS_ANY_TORCH", "")
    warnings.simplefilter("always")
    wheels.warn_if_unsupported()
    wheels.warn_if_unsupported()
    expected = f"2.9 to 2.13, and this is torch {version}"
    assert [expected in str(each.message) for each in recwarn] == [True] * count


def test_a_gpu_build_of_torch_is_named(tmp_path, monkeypatch):
    write(tmp_path / "lib/libtorch_cuda.so")
    write(tmp_path / "version.py", "__version__ = '2.13.0+cu130'")
    monkeypatch.setattr(wheels, "torch", lambda: wheels.Wheel(tmp_path))
    assert "pip install 'torch==2.13.0+cpu'" in wheels.conflict(None)


def test_another_pybind11_is_named_before_it_crashes(tmp_path, monkeypatch):
    write(tmp_path / "lib/libtorch_python.so", "\0__pybind11_internals_v11_gcc__\0")
    wheel = wheels.Wheel(tmp_path)
    monkeypatch.setattr(wheels, "torch", lambda: wheel)
    write(tmp_path / "_C.so", "\0__pybind11_internals_v11_gcc__\0")
    assert wheels.binary_conflict(wheel) is None
    write(tmp_path / "_C.so", "\0__pybind11_internals_v12_gcc__\0")
    assert "ABI is v11_gcc, not v12_gcc: install torch" in wheels.binary_conflict(wheel)


def test_a_patch_release_of_torch_takes_the_torch_npu_before_it(tmp_path, monkeypatch):
    write(tmp_path / "version.py", "__version__ = '2.14.1+cpu'")
    monkeypatch.setattr(wheels, "torch", lambda: wheels.Wheel(tmp_path))
    assert wheels.torch_npu_requirement() == "torch_npu==2.14.*,<2.14.2"


def test_a_torch_npu_that_cannot_load_does_not_stop_the_import(machine):
    write(machine.site / "torch_npu-1.dist-info/METADATA", "Name: torch_npu\nVersion: 1\n")
    write(
        machine.site / "torch_npu-1.dist-info/entry_points.txt",
        "[torch.backends]\ntorch_npu = torch_npu:_autoload\n",
    )
    environment = npu_worker.environment(LD_LIBRARY_PATH="")
    environment["PYTHONPATH"] += f"{os.pathsep}{machine.site}"

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    assert "torch_npu" in python("-c", "import torch").stderr
    done = python("-m", "ascend_ops", "build")
    assert done.returncode == 1
    assert "name the chip with --soc" in done.stderr and "libraries do not load" in done.stderr

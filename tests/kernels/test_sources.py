"""Users' files: reading them, the cache, compile errors, and programs of several files."""

import json
import re
import shutil
import subprocess
import sys

import hypothesis
import npu_worker
import pytest
import torch
from hypothesis import strategies as st

import ascend_ops
from ascend_ops.__main__ import main
from ascend_ops._build.declarations import Outline
from ascend_ops._build.kernel_library import Unit
from ascend_ops._build.program import DEBUG_VARIABLE, GDB, Recipe

# Without kernel_operator.h each of these compiles in a moment.
FILL = """\
#include "number.h"
// {comment}
__global__ __vector__ void fill(__gm__ int* out, int at) {
  out[at] = NUMBER + EXTRA;  // {comment}
}
"""


def write(path, text, encoding="utf-8", newline="\n"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding, newline=newline)
    return path


def filled(kernel, *arguments):
    kernel[1](out := torch.zeros(1, dtype=torch.int32), *arguments)
    return out.item()


@pytest.mark.parametrize(
    ("encoding", "newline", "comment"),
    [
        ("utf-8-sig", "\r\n", "核函数 __global__"),
        ("gbk", "\n", "核函数"),
        ("gbk", "\r\n", "核函数診"),
    ],
)
def test_files_as_people_save_them(tmp_path, encoding, newline, comment):
    folder = tmp_path / "我的 it's $(a)"
    source = folder / "-核 函数.cpp"
    for path, lines in {
        folder / "number.h": ['#include "../digits/forty.h"'],
        tmp_path / "digits/forty.h": [
            "#ifndef NUMBER",
            '#define NEXT "ten.h"',
            "#include NEXT",
            "#endif",
        ],
        tmp_path / "digits/ten.h": ["#define NUMBER 4 * 10", '#include "../digits/forty.h"'],
    }.items():
        write(path, "".join(f"// {comment}\n{line}\n" for line in lines), encoding, newline)
    write(source, FILL.replace("{comment}", comment), encoding, newline)
    for_a_card = Unit(source, Recipe(), is_simulated=False)
    assert [kernel.name for kernel in for_a_card.outline.kernels] == ["fill"]
    with ascend_ops.simulate(profile=folder / "概 况"):
        lib = ascend_ops.load_kernel(source, defines={"EXTRA": 2})
        assert filled(lib.fill, 0) == 42
        with pytest.raises(ascend_ops.KernelError, match=re.escape(f"{source}:4: ")):
            filled(lib.fill, 1)
        with pytest.raises(TypeError, match=re.escape(f"({source}:3)")):
            filled(lib.fill)
    assert "out[at] = NUMBER" in (folder / "概 况" / "report.html").read_text()


def test_the_cache_follows_headers_and_macros_and_names_do_not_clash(tmp_path, run, monkeypatch):
    monkeypatch.setenv("ASCEND_OPS_CACHE_DIR", str(tmp_path / "cache"))
    source = write(tmp_path / "fill.asc", FILL)

    def load(number, extra):
        write(tmp_path / "include" / "number.h", f"#define NUMBER {number}")
        folders = [tmp_path / "include"]
        return ascend_ops.load_kernel(str(source), include_dirs=folders, defines={"EXTRA": extra})

    libraries = [load(1, 10), load(2, 10), load(1, None)]
    built = sorted(tmp_path.glob("cache/*/*.so"))
    times = [path.stat().st_mtime_ns for path in built]
    assert [filled(lib.fill, 0) for lib in (*libraries, load(1, 10))] == [11, 12, 2, 11]
    assert [path.stat().st_mtime_ns for path in sorted(tmp_path.glob("cache/*/*.so"))] == times
    assert len(built) == 3


def test_several_files(tmp_path, run):
    first = write(
        tmp_path / "a.cpp", "int Seven(); __global__ void a(int* out) { *out = Seven(); }"
    )
    second = write(
        tmp_path / "b.cpp", "int Seven() { return 7; } __global__ void b(int* out) { *out = 8; }"
    )
    lib = ascend_ops.load_kernel([first, second, first])
    assert (filled(lib.a), filled(lib.b)) == (7, 8)
    with pytest.raises(ascend_ops.BuildError, match=r"b.cpp:1: error: Seven\(\) is also defined"):
        ascend_ops.load_kernel([second, shutil.copy(second, tmp_path / "2b.cpp")])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("__global__ void k() { missing(); }", r"bad.cpp:2:\d+: error: .missing"),
        ("int F(); __global__ void k() { F(); }", r"bad.cpp:2: error: F\(\) is declared, but"),
        ("__global__ void k() { GET_TILING_DATA(a, b); }", "(?s)bad.cpp:2.*load_project"),
        ("__global__ void k(int n) { volatile char a[64 << 20]; a[n] = 1; }", "bad.cpp:2.*frame"),
        (
            '#include "ascendc/elementwise.h"\nvoid k(AscendC::LocalTensor<half> a, bfloat16_t b) '
            "{ AscendC::Add(a, a, b, 1); }",
            r"bad.cpp:3:.*Add\(.*LocalTensor<half>&, bfloat16_t&.*(?![\s\S]*(Float16|ASCEND_SIM_))",
        ),
        ("[[block_local]] int n; __global__ void k() { ++n; }", "bad.cpp:2: .* is unsupported"),
        ("void k() {}", "bad.cpp: no __global__ function"),
    ],
)
def test_a_source_that_does_not_build(tmp_path, run, line, message):
    with pytest.raises(ascend_ops.BuildError, match=message) as caught:
        ascend_ops.load_kernel(write(tmp_path / "bad.cpp", f"\n{line}\n"))
    assert not re.search("collect2|undefined reference|partial-", str(caught.value))


def test_a_kernel_for_the_950_alone_loads_before_the_chip_is_known(tmp_path):
    text = "static_assert(__NPU_ARCH__ == 3510); __global__ void k(int* out) { *out = 1; }"
    lib = ascend_ops.load_kernel(write(tmp_path / "k.cpp", text))
    with ascend_ops.simulate("950PR_9599"):
        assert filled(lib.k) == 1
    with ascend_ops.simulate(), pytest.raises(ascend_ops.BuildError, match=r"k\.cpp:1"):
        filled(lib.k)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"source": "absent.cpp"}, FileNotFoundError, "absent.cpp does not exist"),
        ({"source": "."}, IsADirectoryError, "load_project"),
        ({"source": []}, ValueError, "at least one file"),
        ({"source": 3}, TypeError, "source must be a path or a list of paths, got 3"),
        ({"source": __file__, "defines": ["A"]}, TypeError, "defines must be a dict"),
        ({"source": __file__, "defines": {"A B": 1}}, ValueError, "C names"),
        ({"source": __file__, "defines": {"A": torch.half}}, TypeError, "a string, a number"),
    ],
)
def test_bad_options(arguments, error, message):
    with pytest.raises(error, match=message):
        ascend_ops.load_kernel(**arguments)


TYPES = ["uint8_t*", "const float *", "unsigned int", "ns::Tiling", "Pair<int, Row<2>>", "const T&"]
NOISE = ["", 'const char* s = "{ __global__";', "struct S { void f() {} };"]


@hypothesis.given(
    st.lists(st.tuples(st.sampled_from(TYPES), st.booleans(), st.booleans()), max_size=4),
    st.lists(st.sampled_from(["a", "b::c", ""]), max_size=2),
    st.sampled_from(['extern "C"', "static", "[[nodiscard]]", "__attribute__((aligned(8)))"]),
    st.sampled_from(NOISE),
    st.sampled_from([" ", "\n"]),
)
def test_declarations_are_read_however_they_are_laid_out(parameters, scopes, prefix, noise, gap):
    texts = [
        f"{kind}{gap}{f'p{n}' * is_named}{' = F(1, 1 << 2)' * has_default}"
        for n, (kind, is_named, has_default) in enumerate(parameters)
    ]
    head = f"{prefix} __global__{gap}__mix__(1, 2) void{gap}k{gap}({','.join(texts)})"
    opening = "".join(f"namespace {name}{gap}{{ {noise}" for name in scopes)
    (kernel,) = Outline(f"{noise}{opening}{head}; {head} {{ {{}} }}{'}' * len(scopes)}").kernels
    assert kernel.name == "::".join([*filter(None, scopes), "k"])
    names = [f"p{n}" if each[1] else f"argument {n + 1}" for n, each in enumerate(parameters)]
    assert kernel.parameters == names


@pytest.mark.parametrize(
    ("parameters", "index", "marked"),
    [
        ("char* a, char*b", -1, "char* a, char* MARK b"),
        ("char* b_, char* b, Tiling t", -2, "char* b_, char*  MARK b, Tiling t"),
        ("char* a", -2, "char*  MARK a"),
        ("__kfc_workspace__ char* a, char* b", -1, "MARK char* a, char* b"),
        ("", -1, ""),
    ],
)
def test_the_workspace_is_found_by_its_position(parameters, index, marked):
    both = "__global__ void j({0}) {{}} __global__ void k({0}) {{}}"
    source = Outline(both.format(parameters)).with_workspaces(index)
    assert source == both.format(marked.replace("MARK", "__kfc_workspace__"))


KERNEL = """\
#include "kernel_operator.h"
#include "tiling.h"
extern "C" __global__ __aicore__ void fill(GM_ADDR out, int64_t value, GM_ADDR room, Tiling t) {
  ascendc_assert(!room || room == AscendC::GetUserWorkspace(GetSysWorkSpacePtr()));
  AscendC::GlobalTensor<float> gm;
  gm.SetGlobalBuffer((__gm__ float*)out);
  AscendC::LocalTensor<float> ub(AscendC::TPosition::VECCALC, 0, 16);
  AscendC::Duplicate(ub, float(value), 16);
  AscendC::PipeBarrier<PIPE_ALL>();
  AscendC::DataCopy(gm, ub, t.count);
}
"""
MAIN = """\
#include <cstdio>
#include "acl/acl.h"
#include "aclrtlaunch_fill.h"
#include "tiling.h"
int main(int, char** argv) {
  void *out, *workspace;
  float first;
  Tiling tiling{12};
  aclrtSetDevice(0);
  aclrtMalloc(&out, 64, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMalloc(&workspace, 20 << 20, ACL_MEM_MALLOC_HUGE_FIRST);
  ACLRT_LAUNCH_KERNEL(fill)(1, nullptr, out, -3, workspace, &tiling);
  aclrtSynchronizeStream(nullptr);
  aclrtMemcpy(&first, 4, out, 4, ACL_MEMCPY_DEVICE_TO_HOST);
  std::printf("%g %s\\n", first, argv[1]);
}
"""


def test_a_program_of_two_files_warns_and_succeeds(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for name, text in [
        ("k.cpp", KERNEL),
        ("main.cc", MAIN),
        ("tiling.h", "struct Tiling { int count; };"),
    ]:
        write(tmp_path / name, text)
    options = ["--report", "r.json", "-DHAVE_WORKSPACE", "-DHAVE_TILING"]
    assert main(["simulate", *options, "main.cc", "k.cpp", "--", "data.cpp"]) == 0
    report, printed = json.loads((tmp_path / "r.json").read_text()), capfd.readouterr()
    (warning,) = report["warnings"]
    assert (report["findings"], warning["kind"], printed.out) == ([], "misaligned", "-3 data.cpp\n")
    assert f"warning: misaligned: {warning['message']}" in printed.err
    assert main(["simulate", "main.cc"]) == 1
    assert "made from the kernel's file: name it too" in capfd.readouterr().err


def test_a_missing_main_is_named(tmp_path, capsys):
    assert main(["simulate", str(write(tmp_path / "k.cpp", "__global__ void k() {}"))]) == 1
    printed = capsys.readouterr().err
    assert "k.cpp: error: there is no main()" in printed and "load_kernel" in printed
    assert "collect2" not in printed


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_gdb_breaks_in_a_loaded_kernel(tmp_path):
    write(tmp_path / "tiling.h", "struct Tiling { int count; };")
    write(tmp_path / "k.cpp", KERNEL)
    script = (
        "import ascend_ops, torch\nwith ascend_ops.simulate():\n"
        "    ascend_ops.load_kernel('k.cpp').fill[1](torch.empty(8), 5, None, {'count': 8})"
    )
    commands = ["break k.cpp:10", "run", "print t", "tensor ub 2", "continue"]
    command = [*GDB, "-nx", "-batch", *(f"-ex={each}" for each in commands), "--args"]
    done = subprocess.run(
        [*command, sys.executable, "-c", script],
        cwd=tmp_path,
        env=npu_worker.environment(**{DEBUG_VARIABLE: "1"}),
        capture_output=True,
        text=True,
    )
    assert "$1 = {count = 8}\n{5, 5}\n" in done.stdout, done
    assert "exited normally" in done.stdout

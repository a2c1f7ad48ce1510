"""load_project, on examples/AddCustom and on a project with an operator for each feature."""

import io
import re
import shutil
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ascend_ops import BuildError, KernelError, load_project, simulate
from ascend_ops._backends import diversion
from ascend_ops._build import standins
from ascend_ops._kernels.project import marks
from ascend_ops._kernels.project.definition import snake_case
from ascend_ops._kernels.project.kernel_file import kernel_file

EXAMPLE = Path(__file__).parents[2] / "examples" / "AddCustom"
ASSORTED = Path(__file__).parent / "projects" / "Assorted"


@pytest.fixture(scope="module")
def add():
    return load_project(EXAMPLE).add_custom


@pytest.fixture(scope="module")
def ops():
    return load_project(str(ASSORTED), extra_sources=[ASSORTED / "shared" / "row_softmax.cpp"])


def line_of(path, text):
    lines = path.read_text().splitlines()
    return f"{path.name}:{1 + next(i for i, line in enumerate(lines) if text in line)}"


def edited(folder, name, old, new):
    """A copy of the example with one change."""
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    path = folder / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return path


@given(st.lists(st.integers(0, 40), max_size=3), st.booleans())
def test_the_example_adds_any_shape_and_layout(add, shape, is_transposed):
    x, y = torch.randn(2, *shape)
    if is_transposed:
        backwards = tuple(reversed(range(x.dim())))
        x = x.permute(backwards).contiguous().permute(backwards)
    with simulate() as run:
        assert torch.equal(add(x, y), x + y)
    assert len(run.launches) == bool(x.numel()) and not run.warnings


def test_dtype_attribute_and_chip_reach_the_tiling_and_the_kernel(add):
    x, y = torch.randint(-99, 99, (2, 100_000)).half()
    for soc, cores in [("910B1", 48), ("910B4", 40), ("Ascend950PR_950z", 8)]:
        with simulate(soc=soc) as run:
            assert torch.equal(add(y=y, x=x, alpha=3), x + 3 * y)
        assert [(each.kernel, each.block_dim) for each in run.launches] == [("add_custom", cores)]


def test_it_runs_on_each_back_end_that_is_simulated(place):
    add = load_project(EXAMPLE).add_custom
    x = torch.arange(100.0, device=place)
    if place == "cpu" and not diversion.current():
        with pytest.raises(RuntimeError, match=r"add_custom: .* inside `with ascend_ops.simulate"):
            add(x, x)
    elif place == "cpu" or standins.are_in_use():
        assert torch.equal(add(x, x).cpu(), 2 * x.cpu())
    else:
        with pytest.raises(NotImplementedError, match=r"build\.sh"):
            add(x, x)


def test_two_projects_share_their_names(add, ops):
    x, y = torch.randn(2, 16)
    with simulate():
        assert torch.equal(ops.add_custom(x, y, out=torch.empty(16)), x - y)
        assert torch.equal(add(x, y), x + y)


def test_out_chooses_the_row_of_dtypes_and_may_be_a_view(ops):
    x, y, out = torch.arange(8).int(), torch.ones(8).short(), torch.zeros(8, 2).long()
    with simulate():
        column = out[:, 1]
        assert ops.add_custom(x, y, out=column) is column
    assert out.tolist() == [[0, 999 + i] for i in range(8)]


@pytest.mark.parametrize(("key", "cube_cores"), [(1, 0), (2, 1)])
def test_attributes_have_defaults_and_keys_have_kernel_types(ops, key, cube_cores):
    with simulate() as run:
        wholes, real = ops.echo_io_values(torch.ones(1), key=key)
    assert wholes.tolist() == [-5, 1, 3, 1, 2, 0, 121] and torch.equal(real, torch.tensor(0.1))
    assert run.launches[0].cube_cores == cube_cores


@given(
    whole=st.integers(-(2**63), 2**63 - 1),
    real=st.floats(width=32, allow_nan=False),
    flag=st.booleans(),
    text=st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=20),
    shorts=st.lists(st.integers(-(2**15), 2**15 - 1), min_size=3, max_size=3),
    lists=st.lists(st.lists(st.integers(0, 999), min_size=1), min_size=1),
)
def test_any_attribute_reaches_the_kernel(ops, whole, real, flag, text, shorts, lists):
    given = {"whole": whole, "real": real, "flag": flag, "text": text, "shorts": shorts}
    with simulate():
        wholes, got = ops.echo_io_values(torch.ones(1), key=1, lists=lists, **given)
    assert wholes.tolist() == [whole, flag, len(text.encode()), *shorts, lists[-1][-1] + 21]
    assert got.item() == real


def test_a_key_may_have_a_smaller_struct_of_its_own(ops):
    with simulate():
        assert ops.echo_io_values(torch.ones(11), key=7)[1].item() == 11


@pytest.mark.parametrize("bias", [None, torch.tensor([0.5])])
def test_optional_and_dynamic_inputs_and_the_workspace(ops, bias):
    terms = list(torch.randint(99, (4, 16)).float())
    terms.append(terms[0])
    with simulate():
        assert torch.equal(ops.sum_list(bias, terms), sum(terms) + (bias or 0))


def test_a_workspace_without_the_systems_part_is_a_finding(ops):
    place = line_of(ASSORTED / "op_kernel" / "sum_list.cpp", "DataCopy(rows")
    with pytest.raises(KernelError, match=rf"out-of-bounds: \S*{place}"), simulate():
        ops.sum_list(terms=[torch.ones(16)], forgets_system_workspace=True)


@pytest.mark.parametrize(
    ("dtype", "factor", "offset"), [(torch.float32, 3, [7]), (torch.int32, -10, torch.tensor([7]))]
)
def test_a_template_in_place_with_a_value_read_on_the_host(ops, dtype, factor, offset):
    x = torch.arange(6, dtype=dtype).view(2, 3).t()
    wanted = x * factor + 7
    with simulate() as run:
        assert ops.scale(x, offset, factor=factor) is x
    assert torch.equal(x, wanted) and run.launches[0].cube_cores == (dtype == torch.int32)


@pytest.mark.parametrize(("count", "fits"), [(8, True), (16, True), (24, False)])
def test_a_kernel_may_copy_the_allocators_padding_and_no_more(ops, count, fits):
    x = torch.randn(5)
    with simulate(), nullcontext() if fits else pytest.raises(KernelError, match="out-of-bounds"):
        assert torch.equal(ops.copy_blocks(x, count=count), x)


def test_the_high_level_apis_tiling_reaches_its_call(ops):
    x = torch.randn(19, 40)
    with simulate():
        torch.testing.assert_close(ops.row_softmax(x), x.double().softmax(1).float())
        with pytest.raises(ValueError, match=r"returned a failure(?s:.*)a row of 3 is no multiple"):
            ops.row_softmax(torch.ones(2, 3))


def test_the_kernel_may_give_an_outputs_shape(ops):
    x = torch.randn(3, 5)
    with simulate() as run:
        assert torch.equal(ops.positives(x), x[x > 0])
    assert not run.warnings


def test_an_output_that_is_left_unwritten_warns_unless_it_has_an_initial_value(ops, capsys):
    with simulate() as run:
        assert ops.faulty(torch.ones(3), fault="atomic").tolist() == [1, 1, 2.5]
        assert not run.warnings
        ops.faulty(torch.ones(3), fault="print")
    (warning,) = run.warnings
    assert "1 of the 3 elements of y were never written, from element 2 on" in warning.message
    assert capsys.readouterr().out == "tiled\n"


@pytest.mark.parametrize(
    ("fault", "message", "line"),
    [
        ("null", "used a null or stray pointer", '"null"'),
        ("recurse", "overflowed the stack", "int Recurse"),
        ("throw", r"threw an exception(?s:.*)std::out_of_range", '"throw"'),
        ("values", "not declared ValueDepend", '"values"'),
        ("loop", "did not end within ASCEND_OPS_SIM_TIMEOUT", None),
        ("exit", "exited with status 0", None),
        ("fail", r"returned a failure for x=float32\[3\]", None),
        ("blocks", "must call SetBlockDim with 1 to 65535, got 0", None),
        ("size", "must keep SetDataSize within the capacity", None),
        ("workspace", "must ask for a workspace of less than 1 TiB", None),
        ("key", "chose the key 5, but .* has no TILING_KEY_IS", None),
    ],
)
def test_a_faulty_tiling_function_is_an_error(ops, fault, message, line, monkeypatch):
    with simulate():
        monkeypatch.setenv("ASCEND_OPS_SIM_TIMEOUT", "1")
        with pytest.raises(
            (RuntimeError, ValueError), match=f"faulty: its tiling .*{message}"
        ) as e:
            ops.faulty(torch.ones(3), fault=fault)
        assert ops.faulty(torch.ones(2), fault="atomic").tolist() == [1, 2.5]
    assert not line or line_of(ASSORTED / "op_host" / "operators.cpp", line) in str(e.value)


def test_tiling_data_without_a_size_is_named(ops):
    with simulate(), pytest.raises(RuntimeError, match=r"faulty.cpp:6: .*must call SetDataSize"):
        ops.faulty(torch.ones(3), fault="unsized")


ONE = torch.ones(1)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda ops: ops.add(ONE), AttributeError, "no operator 'add', only add_custom, "),
        (
            lambda ops: ops.add_custom(ONE),
            TypeError,
            "needs y: it is add_custom(x, y, *, out=None)",
        ),
        (lambda ops: ops.faulty(ONE, "null"), TypeError, "takes 1 input, got 2"),
        (lambda ops: ops.faulty(ONE), TypeError, "needs fault"),
        (lambda ops: ops.positives(ONE, x=ONE), TypeError, "got x twice"),
        (lambda ops: ops.positives(ONE, k=1), TypeError, "has no argument 'k'"),
        (lambda ops: ops.positives(1.0), TypeError, "x must be a tensor, got 1.0"),
        (lambda ops: ops.positives(ONE.half()), TypeError, "x must be float32, got float16"),
        (lambda ops: ops.positives(ONE.to_sparse()), TypeError, "x must be plain and dense"),
        (lambda ops: ops.positives(ONE.view([1] * 26)), ValueError, "at most 25 dimensions"),
        (lambda ops: ops.positives(ONE.to("meta")), RuntimeError, "cannot run on meta"),
        (lambda ops: ops.add_custom(ONE.int(), ONE), TypeError, "y must be int16 when x is int32"),
        (lambda ops: ops.add_custom(ONE, ONE), TypeError, "z could be float32 or int32. Pass"),
        (lambda ops: ops.add_custom(ONE.int(), ONE.short()), TypeError, "infers no shape for z"),
        (lambda ops: ops.sum_list(None, ONE), TypeError, "terms must be a list of tensors"),
        (lambda ops: ops.sum_list(None, [ONE, ONE.int()]), TypeError, "terms must hold one dtype"),
        (lambda ops: ops.echo_io_values(ONE, key=1, out=ONE), TypeError, "of (wholes, real)"),
        (lambda ops: ops.echo_io_values(ONE, key=1.0), TypeError, "key must be an int"),
        (lambda ops: ops.echo_io_values(ONE, key=2**63), ValueError, "an int of 64 bits"),
        (lambda ops: ops.echo_io_values(ONE, key=1, real=1e39), ValueError, "a float32"),
        (lambda ops: ops.echo_io_values(ONE, key=1, lists=[1]), TypeError, "lists of ints"),
        (lambda ops: ops.echo_io_values(ONE, key=-1), ValueError, "inferred as int64[-1]"),
        (lambda ops: ops.echo_io_values(ONE, key=3), RuntimeError, "names only 1, 2, 6, 7 in"),
        (lambda ops: ops.scale(ONE, [0.5], factor=2), TypeError, "fit int32 or int64, got [0.5]"),
        (lambda ops: ops.scale(ONE, [0], factor=5), RuntimeError, "kFactor is 5, which"),
        (lambda ops: ops.scale(ONE, [0], factor=100), RuntimeError, "TPL_SEL does not list it"),
        (lambda ops: ops.scale(ONE.repeat(49), 0, factor=2), ValueError, "than 48 cores"),
    ],
)
def test_a_bad_call_names_its_cause(ops, call, kind, message):
    with simulate() as run, pytest.raises(kind, match=re.escape(message)):
        call(ops)
    assert not run.launches


def test_a_chip_that_the_definition_lacks_is_refused(ops):
    with simulate(soc="9382"), pytest.raises(RuntimeError, match=r'AddConfig\("ascend910_93"\)'):
        ops.positives(ONE)


def test_a_path_that_is_no_project_is_refused(tmp_path):
    with pytest.raises(TypeError, match="path must be a path, got 3"):
        load_project(3)
    with pytest.raises(NotADirectoryError, match="load_kernel takes a kernel's file"):
        load_project(EXAMPLE / "op_kernel" / "add_custom.cpp")
    with pytest.raises(FileNotFoundError, match=r"extra_sources must be files, got .*absent"):
        load_project(EXAMPLE, extra_sources=["absent"])
    (tmp_path / "op_host").mkdir()
    with pytest.raises(FileNotFoundError, match=r"there is no folder .*op_kernel"):
        load_project(tmp_path)
    (tmp_path / "op_kernel").mkdir()
    with pytest.raises(BuildError, match="no file here adds an operator with OP_ADD"):
        load_project(tmp_path)


def test_a_kernel_includes_its_neighbours_header_and_the_host_asks_for_the_chip(tmp_path):
    (tmp_path / "common" / "op_kernel").mkdir(parents=True)
    (tmp_path / "common" / "op_kernel" / "choice.h").write_text("#define Add Mul\n")
    old = '#include "kernel_operator.h"'
    edited(
        tmp_path / "own", "op_kernel/add_custom.cpp", old, f'{old}\n#include "../common/choice.h"'
    )
    host = tmp_path / "own" / "op_host" / "add_custom.cpp"
    asks = 'context->GetPlatformInfo()->GetPlatformRes("version", "SoC_version", chip);'
    old = "tiling.set_alpha("
    new = f"std::string chip; {asks} std::puts(chip.c_str()); {old}"
    host.write_text(host.read_text().replace(old, new))
    x, y = torch.randn(2, 9)
    with simulate(soc="910B4"), redirect_stdout(io.StringIO()) as printed:
        assert torch.equal(load_project(tmp_path / "own").add_custom(x, y), x * y)
    assert printed.getvalue() == "Ascend910B4\n"


def test_files_as_people_save_them(tmp_path):
    folder = tmp_path / "我的 算子"
    edited(folder, "op_kernel/add_custom.cpp", "Add(out", "OPERATION(out")
    for path in folder.glob("*/*"):
        text = re.sub(r"(?m)^(?=#include|BEGIN_)", "// 東籠 乗\n", path.read_text())
        path.write_text(text, "gbk", newline="\r\n")
    registering = '#include "register/device_op_impl_registry.h"\nDEVICE_IMPL_OP_OPTILING(Other);'
    (folder / "op_host" / "sink.cpp").write_text(registering, "utf-8-sig")
    (folder / "op_kernel" / "add_custom.cpp").rename(folder / "op_kernel" / "加 法.cpp")
    rule = 'npu_op_kernel_sources(all OP_TYPE AddCustom KERNEL_FILE "加 法.cpp")\r\n'
    (folder / "op_kernel" / "CMakeLists.txt").write_text(rule, "utf-8-sig")
    x, y = torch.randn(2, 9)
    with simulate():
        assert torch.equal(
            load_project(folder, defines={"OPERATION": "Mul"}).add_custom(x, y), x * y
        )


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (["OP_TYPE Other KERNEL_FILE k.cpp"], "my_op.cpp"),
        (["KERNEL_DIR ./a"], "a/my_op.cpp"),
        (
            ["KERNEL_DIR a", "OP_TYPE MyOp # KERNEL_DIR b\n KERNEL_DIR a KERNEL_FILE k.cpp"],
            "a/k.cpp",
        ),
        (["OP_TYPE MyOp COMPUTE_UNIT Ascend950 KERNEL_FILE k.cpp"], "my_op.cpp"),
        (
            [
                "OP_TYPE MyOp KERNEL_FILE my_op.cpp",
                "OP_TYPE MyOp COMPUTE_UNIT Ascend950 Ascend910B KERNEL_FILE k.cpp",
            ],
            "k.cpp",
        ),
    ],
)
def test_cmake_may_name_the_kernels_file(tmp_path, rules, expected):
    (tmp_path / "a").mkdir()
    for name in ("my_op.cpp", "k.cpp", "a/my_op.cpp", "a/k.cpp"):
        (tmp_path / name).touch()
    lists = "".join(f"npu_op_kernel_sources(all {rule})\n" for rule in rules)
    (tmp_path / "CMakeLists.txt").write_text(lists)
    definition = SimpleNamespace(type="MyOp", name="my_op", kernel_file="my_op")
    assert kernel_file(tmp_path, definition, "Ascend910B1") == tmp_path / expected


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("op_host", "tiling.set_alpha(", "tiling.set_beta(", "{place}:.*set_beta"),
        ("op_host", "tiling.set_alpha(alpha)", "int F(); F()", "F.* is declared, but"),
        ("op_kernel", "tiling.alpha", "tiling.beta", "{place}:.*beta"),
        ("op_kernel", "void add_custom", "void AddCustom", "as add_custom; .* are: AddCustom"),
        ("op_kernel", "GM_ADDR z, GM_ADDR workspace", "GM_ADDR z", "takes 5 pointers .* has 4"),
        (
            "op_kernel",
            "TILING_KEY_IS(2)",
            "TILING_KEY_IS(kTwo)",
            "{place}: .*kTwo must be a number",
        ),
    ],
)
def test_a_compile_error_cites_the_users_line(tmp_path, name, old, new, message):
    path = edited(tmp_path, f"{name}/add_custom.cpp", old, new)
    place = line_of(path, new)
    with simulate(), pytest.raises(BuildError, match=message.format(place=place)):
        load_project(tmp_path).add_custom(ONE, ONE, alpha=2)


@pytest.mark.parametrize(
    ("op_type", "name"),
    [("AddCustom", "add_custom"), ("AddRMSNormV2", "add_rms_norm_v2"), ("Conv2D", "conv2_d")],
)
def test_names_are_canns(op_type, name):
    assert snake_case(op_type) == name


@pytest.mark.parametrize(
    ("text", "value"),
    [("0x1Ful", 31), ("010", 8), ("(1 << 4) | 1'000U", 1016), ("C_DT_BF16", 27), ("f(1)", None)],
)
def test_keys_are_read_as_cxx_reads_them(text, value):
    assert marks.number(text) == value

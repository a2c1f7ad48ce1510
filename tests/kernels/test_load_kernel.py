"""load_kernel() on the simulator: arguments, tensors, and what works on a launch."""

import copy
import re
import struct

import hypothesis
import numpy as np
import pytest
import torch
from hypothesis import strategies as st

import ascend_ops

from .sources import line_of, loaded

TILING = {
    "tag": 3,
    "total": 2**20,
    "tiles": [{"rows": 1, "columns": 2}, {"rows": 30, "columns": 40}],
    "scale": 0.5,
    "more": None,
}


@pytest.fixture
def lib():
    return loaded("calls")


def test_a_launch_adds_and_is_timed(lib, run):
    x, y, z = torch.randn(3, 2048)
    assert lib.add[8](x, y, z, 2048) is None
    assert torch.equal(z, x + y)
    (launch,) = run.launches
    assert (launch.kernel, launch.block_dim, run.warnings) == ("add", 8, [])
    assert launch.time_us > 0
    assert dir(lib) == ["add", "add_as", "greet", "leave_junk", "scalars", "tiled"]


def test_it_shares_tensors_with_our_operators(lib, run):
    x = torch.randn(64)
    doubled = ascend_ops.vector_add(x, x)
    lib.add[1](doubled, x, n=64, z=doubled)
    x.zero_()
    lib.add[1](doubled, x, x, 64)
    assert torch.equal(ascend_ops.vector_add(x, x), 2 * doubled)


@hypothesis.given(st.lists(st.integers(0, 40), min_size=3, max_size=3))
def test_views_of_one_tensor_are_their_addresses(starts):
    whole = torch.arange(72.0)
    x, y, z = (whole[start : start + 32] for start in starts)
    expected = whole.clone()
    expected[starts[2] : starts[2] + 32] = x + y
    with ascend_ops.simulate():
        loaded("calls").add[1](x, y, z, 32)
    assert torch.equal(whole, expected)


def test_blocks_that_overlap_through_two_views_race(lib, run):
    whole = torch.ones(96)
    with pytest.raises(ascend_ops.KernelError, match="race"):
        lib.add[2](whole[:64], whole[:64], whole[32:], 64)


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_an_input_may_be_read_only_memory(lib, run, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(8, dtype=np.float32))
    x, z = torch.from_numpy(np.load(tmp_path / "x.npy", mmap_mode="r")), torch.empty(8)
    lib.add[1](x, x, z, 8)
    assert torch.equal(z, 2 * x)


def test_a_view_with_gaps_gets_a_warning(lib, run, capsys):
    x, z = torch.arange(16.0), torch.empty(8)
    for _ in range(2):
        lib.add[1](x[::2], x, z, 8)
    assert torch.equal(z, 2 * x[:8])
    (warning,) = run.warnings
    assert "x is not contiguous" in warning.message
    assert capsys.readouterr().err.count(warning.message) == 1


@hypothesis.given(
    st.floats(width=16),
    st.floats(width=32, allow_nan=False).filter(lambda x: abs(x) < 1e38),
    st.integers(-128, 127),
    st.integers(0, 65535),
    st.integers(-(2**63), 2**63 - 1),
    st.booleans(),
)
def test_scalars_arrive_as_their_types(h, f, i8, u16, i64, flag):
    reals, integers = torch.empty(3), torch.empty(5, dtype=torch.int64)
    with ascend_ops.simulate():
        loaded("calls").scalars[1](reals, integers, h, f, f, np.int8(i8), u16, i64, flag, 1)
    expected = torch.tensor([h, torch.tensor(f).bfloat16(), f])
    torch.testing.assert_close(reals, expected, rtol=0, atol=0, equal_nan=True)
    assert integers.tolist() == [i8, u16, i64, flag, 1]


def test_a_number_that_rounds_into_range_is_taken(lib, run):
    reals, integers = torch.empty(3), torch.empty(5, dtype=torch.int64)
    lib.scalars[1](reals, integers, 65519, 3.39e38, -3.4028235e38, 0, 0, 0, True, 0)
    limits = [torch.finfo(each).max for each in (torch.half, torch.bfloat16, torch.float)]
    assert reals.abs().tolist() == limits


def test_a_struct_is_a_dict_or_bytes(lib, run):
    out = torch.empty(5)
    lib.tiled[1](out, TILING | {"more": torch.tensor([9.0])})
    assert out.tolist() == [3, 2**20, 1200, 0.5, 9]
    lib["outer::inner::tiled"][1](out, struct.pack("Bq4HfP8x", 1, 2, 0, 0, 3, 4, 2.5, 0))
    assert out.tolist() == [1, 2, 12, 2.5, -1]


def test_a_template_is_named_with_its_arguments(lib, run):
    x, y = torch.ones(2, 16, dtype=torch.float16)
    lib["add_as<half, 3>"][1](x, y, 16)
    assert x.tolist() == [4] * 16


X = torch.zeros(8)
SCALARS = {"reals": X, "integers": X.long(), "h": 0, "b": 0, "f": 0, "i8": 0, "u16": 0, "i64": 0}
SCALARS |= {"flag": True, "mode": 0}
BAD_CALLS = [
    ("add", (X, X, X), TypeError, "add takes 4 arguments (x, y, z, n), got 3"),
    ("add", (X, X, X, 8, 8), TypeError, "got 5"),
    ("add", {"x": X, "y": X, "z": X, "count": 8}, TypeError, "and count="),
    ("add", (X, X, 8, 8), TypeError, "z must be a tensor or None, as it is a pointer, got 8"),
    ("add", (X, X, X.numpy(), 8), TypeError, "z must be a tensor or None"),
    ("add", (X, X, X.to_sparse(), 8), TypeError, "z must be a plain, dense tensor"),
    ("add", (X, X, X, X), TypeError, "n must be an integer (uint32), got a tensor"),
    ("add", (X, X, X, 8.0), TypeError, "n must be an integer (uint32), got 8.0"),
    ("add", (X, X, X, None), TypeError, "n must be an integer (uint32), got None"),
    ("add", (X, X, X, -1), ValueError, "n must be in [0, 4294967295] (uint32), got -1"),
    ("scalars", SCALARS | {"reals": X.half()}, TypeError, "reals must be a tensor of float32"),
    ("scalars", SCALARS | {"integers": X.int()}, TypeError, "int64, or be viewed as one, got"),
    ("scalars", SCALARS | {"h": 1e6}, ValueError, "h must be within the range of float16"),
    ("scalars", SCALARS | {"h": 65520}, ValueError, "h must be within the range of float16"),
    ("scalars", SCALARS | {"f": 10**400}, ValueError, "f must be within the range of float32"),
    ("scalars", SCALARS | {"f": "1"}, TypeError, "f must be a number (float32), got '1'"),
    ("scalars", SCALARS | {"flag": 2}, ValueError, "flag must be in [0, 1]"),
    ("tiled", (X, 3), TypeError, "tiling must be a dict of tag, total, tiles, scale"),
    ("tiled", (X, b"abc"), ValueError, "tiling must be 48 bytes long, got 3"),
    ("tiled", (X, TILING | {"kMost": 1}), TypeError, "got the key 'kMost'"),
    ("tiled", (X, {"tag": 1, "scale_bits": 0}), TypeError, "got no total, tiles, more"),
    ("tiled", (X, TILING | {"scale_bits": 0}), TypeError, "a union, got scale, scale_bits"),
    ("tiled", (X, TILING | {"tiles": []}), ValueError, "tiling.tiles must be a list of 2"),
    ("tiled", (X, TILING | {"tiles": [{"rows": 0.5}] * 2}), TypeError, "tiling.tiles[0].rows must"),
]


@pytest.mark.parametrize(("kernel", "arguments", "error", "message"), BAD_CALLS)
def test_a_bad_argument_is_named_with_the_kernels_line(lib, run, kernel, arguments, error, message):
    launch = lib[kernel][1]
    with pytest.raises(error, match=re.escape(message)) as caught:
        launch(**arguments) if isinstance(arguments, dict) else launch(*arguments)
    assert line_of("calls", f"void {kernel}(") in str(caught.value)
    assert run.launches == []


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (
            lambda lib: lib.ad,
            AttributeError,
            "has no kernel 'ad'; the __global__ functions are: add",
        ),
        (lambda lib: lib.add_as, AttributeError, r'write lib\["add_as<...>"\]'),
        (lambda lib: lib["add<int>"], LookupError, "add is not a template"),
        (lambda lib: lib[8], TypeError, "goes by its name"),
        (lambda lib: lib.greet(), TypeError, r"count of blocks: greet\[8\]"),
        (lambda lib: lib.greet[0](), ValueError, r"blocks must be an int in \[1, 65535\], got 0"),
        (lambda lib: lib.greet[2, 2](), TypeError, "blocks must be an int"),
        (lambda lib: lib.add[1](X, X, X.to("meta"), 8), RuntimeError, "got cpu and meta"),
    ],
)
def test_other_mistakes(lib, run, mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(lib)


def test_cpu_tensors_need_the_simulator(lib):
    with pytest.raises(RuntimeError, match=r"cannot run on cpu.*with ascend_ops.simulate\(\)"):
        lib.add[1](X, X, X, 8)


def test_a_module_that_holds_kernels_can_be_copied(lib, run):
    module, x = torch.nn.Identity(), torch.ones(8)
    module.lib, module.add = lib, lib.add
    twin = copy.deepcopy(module)
    twin.lib.add[1](x, x, x, 8)
    twin.add[1](x, x, x, 8)
    assert x.tolist() == [4] * 8


def test_printf(lib, run, capfd):
    lib.greet[2]()
    assert capfd.readouterr().out == "block 0 of 2\nblock 1 of 2\n"


def test_junk_is_a_finding_except_in_a_workspace(lib, run):
    lib.leave_junk[1](None, torch.empty(8))
    with pytest.raises(ascend_ops.KernelError, match=r"uninitialized: .*calls\.cpp"):
        lib.leave_junk[1](torch.empty(8), None)


def test_a_short_copy_warns_unless_the_rules_are_strict(lib, capsys):
    x, z = torch.ones(12), torch.zeros(12)
    for strict in (None, False):
        with ascend_ops.simulate(strict=strict) as run:
            lib.add[1](x, x, z, 12)
        assert z.tolist() == [2] * 8 + [0] * 4
        assert [warning.kind for warning in run.warnings] == ["misaligned"] * 3
        assert line_of("calls", "DataCopy(a, x_gm") in capsys.readouterr().err
    with (
        ascend_ops.simulate(strict=True),
        pytest.raises(ascend_ops.KernelError, match="misaligned"),
    ):
        lib.add[1](x, x, z, 12)


def test_the_profile_has_the_users_lines(lib, tmp_path):
    x = torch.ones(1024)
    with ascend_ops.simulate(profile=tmp_path) as run:
        lib.add[1](x, x, x, 1024)
    assert "add" in str(run.profile)
    assert "// the sum" in (tmp_path / "report.html").read_text()


def test_one_library_serves_both_architectures(lib):
    x = torch.ones(8)
    for soc in ("910B4", "950PR_9599"):
        with ascend_ops.simulate(soc):
            lib.add[1](x, x, x, 8)
    assert x.tolist() == [4] * 8


def test_torch_compile_leaves_a_launch_alone(lib, run):
    def double(x):
        z = x + 1
        lib.add[1](z, z, z, 8)
        return z - 1

    assert torch.compile(double, backend="eager")(torch.ones(8)).tolist() == [3] * 8

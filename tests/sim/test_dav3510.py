"""What the Ascend 950 adds or changes, against torch."""

import functools
import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from . import harness, test_reduce
from .harness import assert_same, whole_numbers

SOC = "Ascend950PR_9579"
I8, F16, BF16, F32 = torch.int8, torch.float16, torch.bfloat16, torch.float32
LAYOUTS = ["rows", "columns by Dn2Nz", "columns by LoadData"]
CALLS = ["Add", "Max", "Div", "Gather", "Cast", "ShiftLeft", "ShiftRight", "MulAddDst"]
KIB = 1024

run = functools.partial(harness.run, "dav3510", soc=SOC)


def factors(m, n):
    """A, B transposed, and their product."""
    a, b = whole_numbers(m, 16), whole_numbers(n, 16)
    return [a, b], a.float() @ b.float().T


def matmul(a, b, layouts=("rows", "rows"), hf32=False):
    (m, k), n = a.shape, len(b)
    inputs = [x if layout == "rows" else x.T for x, layout in zip((a, b), layouts, strict=True)]
    args = a.dtype, m, k, n, *map(LAYOUTS.index, layouts), hf32
    result = run("matmul", *args, inputs=inputs, out_bytes=4 * m * n)
    return result.tensor(torch.int32 if a.dtype == I8 else F32).view(m, n)


@given(st.sampled_from([I8, F16, BF16, F32]), *[st.integers(1, 60)] * 3, st.data())
def test_matmul_of_ragged_factors(dtype, m, k, n, data):
    layouts = data.draw(st.tuples(*[st.sampled_from(LAYOUTS[:2])] * 2))
    a, b = whole_numbers(m, k, dtype=dtype), whole_numbers(n, k, dtype=dtype)
    assert torch.equal(matmul(a, b, layouts).float(), a.float() @ b.float().T)


@pytest.mark.parametrize("dtype", [I8, F16, F32], ids=str)
def test_load_data_transposes(dtype):
    a, b = whole_numbers(64, 96, dtype=dtype), whole_numbers(32, 96, dtype=dtype)
    assert torch.equal(matmul(a, b, [LAYOUTS[2]] * 2).float(), a.float() @ b.float().T)


def test_hf32_keeps_ten_bits():
    a = 1 + torch.tensor([[1], [3], [1.5]]) * 2**-11
    product = matmul(a, torch.ones(16, 1), hf32=True)
    assert ((product[:, 0] - 1) * 2**11).tolist() == [0, 4, 2]


def test_fixpipe_layouts():
    inputs, product = factors(32, 48)
    columns, nz, older_nz = (
        run("layouts", form, inputs=inputs, out_bytes=product.nbytes).tensor(F32)
        for form in range(3)
    )
    assert torch.equal(columns.view(48, 32), product.T)
    assert torch.equal(nz.view(3, 32, 16), product.view(32, 3, 16).transpose(0, 1))
    assert torch.equal(older_nz, nz)


@pytest.mark.parametrize("dtype", [F16, BF16, F32], ids=str)
def test_a_bias_is_widened(dtype):
    (inputs, product), bias = factors(16, 16), whole_numbers(16, dtype=dtype)
    result = run("biased", dtype, inputs=[*inputs, bias], out_bytes=product.nbytes)
    assert torch.equal(result.tensor(F32).view(16, 16), product + bias.float())


@pytest.mark.parametrize("form", [1, 2], ids=["LoadData", "LoadDataWithStride"])
def test_load3d_writes_nz(form):
    image, weight = whole_numbers(16, 8, 8), whole_numbers(16, 16, 3, 3)
    inputs = [image.permute(1, 2, 0), weight.permute(0, 2, 3, 1)]
    result = run("convolve", form, 16, 48, inputs=inputs, out_bytes=48 * 64)
    expected = F.conv2d(image.float(), weight.float(), padding=1).flatten(1).T
    assert torch.equal(result.tensor(F32).view(48, 16), expected[16:])


@pytest.mark.parametrize(
    ("args", "phrase"),
    [((0, 0, 16), "SetLoadDataRepeat"), ((1, 8, 16), "of 16"), ((1, 48, 9), "of 16")],
)
def test_load3d_is_narrower(args, phrase):
    (finding,) = run("convolve", *args, inputs=[whole_numbers(4096)]).findings
    assert finding["kind"] == "bad-parameter"
    assert phrase in finding["message"]


def test_only_strict_runs_refuse_a_count_whose_meaning_varies_by_release():
    assert run("bias_by_count", strict=0).kinds == set()
    assert run("bias_by_count").kinds == {"bad-parameter"}


def test_only_strict_runs_order_overlapping_loads_by_a_barrier():
    assert run("overlapping_loads", strict=0).kinds == set()
    assert run("overlapping_loads").kinds == {"race"}


@pytest.mark.parametrize(("split", "receiver"), [(0, 0), (0, 1), (1, 0), (2, 0)])
def test_fixpipe_to_ub(split, receiver):
    inputs, product = factors(32, 64)
    relu = split == 0
    result = run("to_vector_cores", split, receiver, 0, relu, inputs=inputs, out_bytes=8 * KIB)
    expected = [product.relu(), product, torch.cat(product.chunk(2, dim=1))][split]
    assert torch.equal(result.tensor(F32), expected.flatten())


def test_a_cross_core_wait_holds_back_only_its_pipe():
    assert run("to_vector_cores", 1, 0, 1, out_bytes=8 * KIB).kinds == {"race"}


def test_a_split_fixpipe_takes_no_relu():
    assert run("to_vector_cores", 1, 0, 0, 1, out_bytes=8 * KIB).kinds == {"bad-parameter"}


def test_ub_to_l1():
    inputs, product = factors(16, 16)

    def copy(*args, **settings):
        return run("from_vector_cores", *args, inputs=inputs, out_bytes=KIB, **settings)

    halves, both_copy_all, collision = (256, 256, 256), (0, 0, 512), (256, 0, 256)
    assert torch.equal(copy(*halves).tensor(F32), product.flatten())
    assert torch.equal(copy(*both_copy_all, strict=0).tensor(F32), product.flatten())
    assert copy(*both_copy_all).kinds == {"race"}
    assert "race" in copy(*collision, strict=0).kinds


def test_a_mutex_orders_pipes():
    data = torch.randint(256, (512,), dtype=torch.uint8)
    assert torch.equal(run("guarded_copy", 27, 27, 27, inputs=[data], out_bytes=512).tensor(), data)


@pytest.mark.parametrize(
    ("ids", "kind"),
    [((0, 0, 1), "race"), ((0, 1, 0), "unpaired-flag"), ((28, 28, 28), "bad-parameter")],
)
def test_a_misused_mutex(ids, kind):
    assert run("guarded_copy", *ids).kinds == {kind}


@pytest.mark.parametrize("step", [7, 1])
def test_compact_copies(step):
    data = torch.arange(1, 65, dtype=torch.int16)
    result = run("compact_copy", 2 * (step - 3), inputs=[data], out_bytes=40)
    expected = F.pad(data.as_strided((5, 3), (step, 1)), (0, 1))
    assert torch.equal(result.tensor(torch.int16).view(5, 4), expected)


def test_loop_mode():
    data = torch.randint(256, (2, 3, 32), dtype=torch.uint8)
    result = run("looped_copy", inputs=[data], out_bytes=192)
    assert torch.equal(result.tensor().view(3, 2, 32), data.transpose(0, 1))


def compute(call, a, b, count=None):
    operands = [F.pad(harness.as_bytes(x), (0, KIB - x.nbytes)) for x in (a, b)]
    count = len(b) if count is None else count
    return run("compute", a.dtype, CALLS.index(call), count, inputs=operands, out_bytes=256)


@pytest.mark.parametrize("dtype", [I8, BF16, torch.int64], ids=str)
def test_more_element_types(dtype):
    count = 256 // dtype.itemsize
    a, b = (torch.randn(2, count) * 100).long().to(dtype)
    order = torch.randperm(count, dtype=torch.int32)
    assert_same(compute("Add", a, b).tensor(dtype), a + b)
    assert_same(compute("Max", a, b).tensor(dtype), torch.maximum(a, b))
    assert_same(compute("Gather", a, order * dtype.itemsize).tensor(dtype), a[order])


def test_cast_from_bfloat16_to_half():
    a = torch.randn(128, dtype=BF16) * 2**-15
    assert_same(compute("Cast", a, a).tensor(F16), a.half())


def test_div_flushes_subnormal_numbers():
    a = torch.tensor([2**-130, 2**-126, -(2**-126), 3]).repeat(16)
    expected = torch.tensor([0, 0, -0.0, 1.5]).repeat(16)
    assert_same(compute("Div", a, torch.full((64,), 2.0)).tensor(F32), expected)


def test_a_shift_may_pass_the_width():
    a = torch.tensor([-5, 5], dtype=torch.int32).repeat(32)
    assert_same(compute("ShiftLeft", a, a).tensor(a.dtype), a * 0)
    assert_same(compute("ShiftRight", a, a).tensor(a.dtype), a >> 31)


def test_mul_add_dst_is_fused():
    a = 1 + torch.rand(64)
    rounding_error = (a.double() ** 2 - a * a).float()
    assert torch.equal(compute("MulAddDst", a, -a * a).tensor(F32), rounding_error)


@pytest.mark.parametrize(
    "name", ["ReduceSum", "ReduceMax", "WholeReduceSum", "BlockReduceMax", "Compare", "NCHW2NHWC"]
)
def test_composite_calls(name):
    count, function = test_reduce.CALLS[name]
    if name == "ReduceSum":
        count = 200  # few enough that whole repeats are added first
    rows = torch.randint(1, 41, (2, test_reduce.COUNT)) / 4
    expected = function(*rows, count)
    if name == "BlockReduceMax":
        expected[expected == 0] = -math.inf  # the blocks that the mask leaves out
    args = F32, list(test_reduce.CALLS).index(name), count
    result = harness.run("softmax", "call", *args, inputs=[rows], soc=SOC)
    assert torch.equal(result.tensor(F32)[: len(expected)], expected)


def test_a_narrow_gather_reaches_only_65536_elements():
    offsets = torch.tensor([65536], dtype=torch.int32)
    assert compute("Gather", torch.zeros(1, dtype=I8), offsets).kinds == {"bad-parameter"}


def test_a_strict_run_refuses_an_empty_call():
    assert compute("Add", torch.ones(8), torch.ones(8), count=0).kinds == {"bad-parameter"}


@pytest.mark.parametrize(("strict", "capacity"), [(0, 256 * KIB), (1, 248 * KIB)])
def test_ub_capacity(strict, capacity):
    assert run("limits", 0, capacity, strict=strict).kinds == set()
    assert run("limits", 0, capacity + 32, strict=strict).kinds == {"capacity"}


@pytest.mark.parametrize("path", [1, 2, 3], ids=["L1 to GM", "GM to L0A", "Fill of L0A"])
def test_paths_that_are_gone(path):
    (finding,) = run("limits", path).findings
    assert finding["kind"] == "unsupported"


def test_a_kernel_runs_only_on_its_own_architecture():
    command = [harness.built("dav3510", SOC), "looped_copy", "1", "192"]
    assert harness.execute(command, bytes(192), soc="Ascend910B1").kinds == {"unsupported"}

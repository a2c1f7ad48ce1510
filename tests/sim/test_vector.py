"""The vector unit and the copies around it, against torch."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from .harness import as_bytes, assert_same, bits, run

THIRD = 16384
I8, U8, I16, I32, I64 = torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64
F16, BF16, F32 = torch.float16, torch.bfloat16, torch.float32
FLOATS, NUMBERS = (F16, F32), (I16, F16, I32, F32)
ROUND_MODES = ["NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"]


def greater(a, b):
    """Like torch.maximum, but +0 beats -0."""
    return torch.where((a == 0) & (b == 0), a + b, torch.maximum(a, b))


def lesser(a, b):
    return -greater(-a, -b) if a.is_floating_point() else torch.minimum(a, b)


def shift_left(a, s):
    sign = torch.iinfo(a.dtype).min
    return (a << s) & ~sign | a & sign


# Each takes dst, src0, src1 and the scalar.
OPERATIONS = {
    "Add": (NUMBERS, lambda d, a, b, s: a + b),
    "Sub": (NUMBERS, lambda d, a, b, s: a - b),
    "Mul": (NUMBERS, lambda d, a, b, s: a * b),
    "Div": (FLOATS, lambda d, a, b, s: a / b),
    "Max": (NUMBERS, lambda d, a, b, s: greater(a, b)),
    "Min": (NUMBERS, lambda d, a, b, s: lesser(a, b)),
    "And": ((I16,), lambda d, a, b, s: a & b),
    "Or": ((I16,), lambda d, a, b, s: a | b),
    "Not": ((I16,), lambda d, a, b, s: ~a),
    "Abs": (FLOATS, lambda d, a, b, s: a.abs()),
    "Relu": ((F16, I32, F32), lambda d, a, b, s: greater(a, s * 0)),
    "Adds": (NUMBERS, lambda d, a, b, s: a + s),
    "Muls": (NUMBERS, lambda d, a, b, s: a * s),
    "Maxs": (NUMBERS, lambda d, a, b, s: greater(a, s)),
    "Mins": (NUMBERS, lambda d, a, b, s: lesser(a, s)),
    "LeakyRelu": (FLOATS, lambda d, a, b, s: torch.where(a < 0, a * s, a)),
    "Axpy": (FLOATS, lambda d, a, b, s: a * s + d),
    "ShiftLeft": ((I16, I32), lambda d, a, b, s: shift_left(a, s)),
    "ShiftRight": ((I16, I32), lambda d, a, b, s: a >> s),
    "Duplicate": ((*NUMBERS, BF16), lambda d, a, b, s: s.expand_as(a)),
    "CreateVecIndex": (NUMBERS, lambda d, a, b, s: s + torch.arange(len(a)).to(a.dtype)),
    "MulAddDst": (FLOATS, lambda d, a, b, s: a * b + d),
}


def image(dtype):
    """dst, src0 and src1 with random bits. The sources start with every pair of special values."""
    rows = torch.randint(0, 256, (3, THIRD), dtype=U8).view(dtype)
    if dtype.is_floating_point:
        largest = torch.finfo(dtype).max
        special = [0.0, -0.0, math.inf, -math.inf, math.nan, largest, -largest]
    else:
        special = [0, torch.iinfo(dtype).min, torch.iinfo(dtype).max]
    pairs = torch.cartesian_prod(*[torch.tensor(special, dtype=dtype)] * 2)
    rows[1:, : len(pairs)] = pairs.T
    return rows


def call(kernel, rows, *args, **settings):
    result = run("vector", kernel, *args, inputs=[rows], out_bytes=3 * THIRD, **settings)
    return result.tensor(rows.dtype).view(3, -1)


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("dtype", [U8, I16, F16, BF16, I32, F32, I64], ids=str)
def test_arithmetic(name, dtype):
    dtypes, function = OPERATIONS[name]
    count = 2001
    args = dtype, list(OPERATIONS).index(name), count, bits(3, dtype)
    rows = image(dtype)
    if dtype not in dtypes:
        assert run("vector", "arithmetic", *args, inputs=[rows]).kinds == {"unsupported"}
        return
    expected = rows.clone()
    expected[0, :count] = function(*rows[:, :count], torch.tensor([3], dtype=dtype))
    assert_same(call("arithmetic", rows, *args), expected)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_saturation_mode(dtype):
    rows = image(dtype)
    a, b = rows[1:, :500]
    # Integers have a bit of their own, which SetOverflow leaves alone: they wrap.
    expected = (a * b).nan_to_num() if dtype == F16 else a * b
    assert_same(call("arithmetic", rows, dtype, 2, 500, 0, True)[0, :500], expected)


@given(st.data())
def test_masks_repeats_and_strides(data):
    dtype = data.draw(st.sampled_from([I16, I32]))
    per_block = 32 // dtype.itemsize
    lanes = 8 * per_block
    form, repeats = data.draw(st.integers(0, 2)), data.draw(st.integers(0, 12))
    mask = data.draw(st.integers(0, [2**lanes - 1, lanes, 12 * lanes][form]))
    blocks = [data.draw(st.integers(least, 4)) for least in (1, 0, 0)]
    steps = [data.draw(st.integers(0, 40)) for _ in range(3)]

    rows = image(dtype)
    expected = rows.clone()
    for repeat in range(12 if form == 2 else repeats):
        is_active = [
            lambda lane: mask >> lane & 1,
            lambda lane: lane < mask,
            lambda lane, repeat=repeat: repeat * lanes + lane < mask,
        ][form]
        active = torch.tensor([lane for lane in range(lanes) if is_active(lane)], dtype=I64)
        dst, a, b = (
            (repeat * step + active // per_block * block) * per_block + active % per_block
            for block, step in zip(blocks, steps, strict=True)
        )
        expected[0, dst] = rows[1, a] - rows[2, b]
    args = dtype, form, mask % 2**64, mask >> 64, repeats, *blocks, *steps
    assert_same(call("strided_sub", rows, *args), expected)


def test_src1_may_carry_a_result_between_repeats():
    rows = image(I32)
    expected = rows[0, :64] + rows[1, : 20 * 64].view(20, 64).sum(0).int()
    assert_same(call("running_sum", rows, 20)[0, :64], expected)


def cast(values, dtype, mode, **settings):
    rows = torch.zeros(3, THIRD, dtype=U8)
    rows[1, : values.nbytes] = as_bytes(values)
    args = dtype, values.dtype, ROUND_MODES.index(mode), len(values)
    return call("cast", rows, *args, **settings)[0].view(dtype)[: len(values)]


@pytest.mark.parametrize("isa", ["portable", "avx2"])
@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_every_16_bit_value_widens_and_every_tie_narrows(dtype, isa):
    for values in torch.arange(-(2**15), 2**15).short().view(dtype).split(4096):
        assert_same(cast(values, F32, "NONE", isa=isa), values.float())
        following = (values.view(I16) + 1).view(dtype)
        ties = ((values.double() + following.double()) / 2).float()
        assert_same(cast(ties, dtype, "RINT", isa=isa), ties.to(dtype))


@pytest.mark.parametrize("mode", ROUND_MODES[1:])
def test_directed_rounding_to_half(mode):
    values = torch.randn(2000) * 2.0 ** torch.randint(-26, 13, (2000,))
    values[:4] = torch.tensor([2049.0, -2049.0, 2051.0, 3.0])
    grid = torch.arange(0x7C00).short().view(F16).float()
    below = torch.searchsorted(grid, values.abs(), right=True) - 1
    above = torch.searchsorted(grid, values.abs())
    excess = 2 * values.abs().double() - grid[below] - grid[above]
    goes_up = {
        "RINT": (excess > 0) | (excess == 0) & (below % 2 == 1),
        "FLOOR": values < 0,
        "CEIL": values > 0,
        "ROUND": excess >= 0,
        "TRUNC": torch.tensor(False),
        "ODD": below % 2 == 0,
    }[mode]
    expected = grid[torch.where(goes_up, above, below)].copysign(values).half()
    assert_same(cast(values, F16, mode), expected)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("RINT", [2, -2, 4, -1]),
        ("FLOOR", [2, -3, 3, -1]),
        ("CEIL", [3, -2, 4, 0]),
        ("ROUND", [3, -3, 4, -1]),
        ("TRUNC", [2, -2, 3, 0]),
    ],
)
def test_casts_to_integers_round_and_saturate(mode, expected):
    values = torch.tensor([2.5, -2.5, 3.5, -0.75, 1000, -math.inf, math.nan], dtype=F16)
    assert cast(values, I8, mode).tolist() == [*expected, 127, -128, 0]
    assert cast(values.float(), F32, mode)[:4].tolist() == expected


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize(
    ("dtype", "dst_high", "src_high"), [(I16, 0, 0), (I32, 1, 1), (U8, 0, 1), (U8, 1, 0)]
)
def test_trans_data_to_5hd(dtype, dst_high, src_high, repeats):
    rows = image(dtype)
    expected = rows.clone()
    per_block = 32 // dtype.itemsize
    # A single repeat has its strides applied before it.
    for repeat in [1] if repeats == 1 else range(repeats):
        src = rows[1].view(-1, 8, per_block)[:16, repeat]
        dst = expected[0].view(-1, 16, per_block)[repeat]
        if dtype == U8:
            dst.view(16, 2, 16)[:, dst_high] = src.view(16, 2, 16)[:, src_high].T
        else:
            dst[:] = src.T.reshape(16, per_block)
    assert_same(call("transpose_blocks", rows, dtype, dst_high, src_high, repeats), expected)


@pytest.mark.parametrize("dtype", [I16, I32], ids=str)
def test_gather_offsets_are_bytes(dtype):
    rows = image(dtype)
    indices = torch.randint(0, 3000, (777,), dtype=I32)
    rows[2].view(I32)[:777] = indices * dtype.itemsize
    expected = rows.clone()
    expected[0, :777] = rows[1, 5 + indices]
    assert_same(call("gather", rows, dtype, 5 * dtype.itemsize, 777), expected)


def test_gatherb_offsets_are_bytes():
    rows = image(I32)
    blocks = torch.randint(0, 300, (3, 8), dtype=I32)
    rows[2, :24] = blocks.flatten() * 32
    expected = rows.clone()
    expected[0].as_strided((3, 8, 8), (17 * 8, 2 * 8, 1)).copy_(rows[1].view(-1, 8)[blocks])
    assert_same(call("gather_blocks", rows), expected)


def test_brcb():
    rows = image(I32)
    expected = rows.clone()
    expected[0].view(-1, 2, 8)[:24, 0] = rows[1, :24, None]
    assert_same(call("broadcast", rows), expected)


@given(
    *(
        st.integers(least, most)
        for least, most in [(0, 9), (1, 70), (0, 9), (0, 3), (0, 16), (1, 16)]
    )
)
def test_data_copy_pad_in(count, length, src_gap, dst_gap, left, right):
    rows = image(I16)
    expected = rows.clone()
    padded = math.ceil((left + length + right) / 16) * 16
    for i in range(count):
        burst = expected[0, i * (padded + 16 * dst_gap) :][:padded].fill_(-7)
        burst[left : left + length] = rows[1, 1 + i * (length + src_gap) :][:length]
    args = count, 2 * length, 2 * src_gap, dst_gap, left, right
    assert_same(call("padded_load", rows, *args), expected)


@given(st.integers(0, 9), st.integers(0, 99), st.integers(0, 3), st.integers(0, 40))
def test_data_copy_pad_out(count, length, src_gap, dst_gap):
    source = image(U8)[0]
    expected = torch.zeros(4096, dtype=U8)
    for i in range(count):
        start = i * (math.ceil(length / 32) + src_gap) * 32
        expected[1 + i * (length + dst_gap) :][:length] = source[start : start + length]
    result = run("vector", "unaligned_store", count, length, src_gap, dst_gap, inputs=[source])
    assert_same(result.tensor(), expected)


def test_data_copy_rounds_its_count_down():
    rows = image(U8)
    expected = rows.clone()
    expected[0, :64] = rows[1, :64]
    assert_same(call("counted_copy", rows, 95, strict=0), expected)
    assert run("vector", "counted_copy", 95, inputs=[rows]).kinds == {"misaligned"}


def test_atomic_adds_from_more_blocks_than_cores_are_no_race():
    assert run("vector", "atomic_sum", blocks=100).tensor(F32)[:9].tolist() == [4950] * 8 + [0]

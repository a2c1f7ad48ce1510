"""The high-level Matmul and its host tiling, against torch."""

import enum
import math
import struct
from types import SimpleNamespace
from typing import NamedTuple

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from .harness import PROGRAMS, as_bytes, built, execute

F16, BF16, F32, I8, I32 = torch.float16, torch.bfloat16, torch.float32, torch.int8, torch.int32
DATA_TYPES = {F32: 0, F16: 1, I8: 2, I32: 3, BF16: 27}
ND, NZ, ND_ALIGN = 0, 1, 5
A2 = "Ascend910B1"
SOCS = [A2, pytest.param("Ascend950PR_9579", marks=pytest.mark.long)]
TILING_BYTES = 200
TILING_FIELDS = [
    "cores",
    "M",
    "N",
    "Ka",
    "Kb",
    "m",
    "n",
    "k",
    "base_m",
    "base_n",
    "base_k",
    "depth_a",
    "depth_b",
    "step_m",
    "step_n",
    "has_bias",
    "_",
    "order",
    "_",
    "_",
    "_",
    "_",
    "_",
    "_",
    "_",
    "_",
    "step_ka",
    "step_kb",
    "_",
    "_",
    "db_a",
    "db_b",
    "db_c",
]

Way = enum.IntEnum(
    "Way",
    "ALL TILES PARTIAL_SUMS ATOMIC ALL_LATER TO_UB AHEAD ALL_TO_UB FROM_UB FROM_L1",
    start=0,
)


class Variant(NamedTuple):
    dtype: torch.dtype
    c_dtype: torch.dtype
    bias_dtype: torch.dtype
    format: int
    c_format: int


# In the order of the program's kernels, each for the cube alone and then mixed.
VARIANTS = [
    Variant(F16, F32, F32, ND, ND),
    Variant(F16, F16, F16, ND, ND),
    Variant(BF16, BF16, F32, NZ, NZ),
    Variant(F32, F32, F32, ND, ND_ALIGN),
    Variant(F32, F32, F32, NZ, ND),
    Variant(I8, I32, I32, ND, ND),
    Variant(I8, F16, I32, NZ, ND),
    Variant(F16, I8, F32, ND, NZ),
]
NORMAL, BSNGD, SBNGD, SPECIAL, FAULTY, SHARED, NIBBLES, CONVOLVE = (
    2 * len(VARIANTS) + i for i in range(8)
)


def run(inputs=(), soc=A2, **options):
    blocks = [b"" if each is None else as_bytes(each).numpy().tobytes() for each in inputs]
    stdin = b"".join(struct.pack("q", len(block)) + block for block in blocks)
    command = [built("matmul_api", soc), *(f"{k}={int(v)}" for k, v in options.items())]
    return execute(command, stdin, soc=soc, strict=1)


def c_of(result, dtype=F32):
    assert result.findings == []
    return result.tensor()[TILING_BYTES:].view(dtype)


def numbers(*shape, dtype=F16):
    return torch.randint(-4, 5, shape).to(dtype)


def laid_out(matrix, format):
    columns = matrix.shape[1]
    block = 32 // matrix.element_size()
    if format == ND_ALIGN:
        return F.pad(matrix, (0, -columns % block))
    if format == ND:
        return matrix
    return torch.cat([strip.flatten() for strip in matrix.split(block, 1)])


def check(variant, is_mixed, way, m, n, k, soc=A2, has_scale_vector=False, **options):
    dtype, c_dtype, bias_dtype, format, c_format = variant
    a, b = numbers(m, k, dtype=dtype), numbers(k, n, dtype=dtype)
    bias = numbers(n, dtype=bias_dtype) if options.get("has_bias") else None
    expected = a.double() @ b.double() + (0 if bias is None else bias.double())
    words = None
    if c_dtype == I8 or (dtype, c_dtype) == (I8, F16):
        # The low bits of a scale are dropped, and only bytes take the offset.
        scales = torch.randint(1, 64, (n if has_scale_vector else 1,)) / 32
        words = scales.view(I32).long() | 0x1FFF | 1 << 46 | (-3 & 0x1FF) << 37
        expected = expected * scales
        expected = (expected.round() - 3).clamp(-128, 127) if c_dtype == I8 else expected
        if not has_scale_vector:
            options["scale"], words = words.item(), None
    expected = laid_out(expected.to(c_dtype), c_format).flatten()
    a = laid_out(a.T if options.get("transposes_a") else a, format)
    b = laid_out(b.T if options.get("transposes_b") else b, format)
    result = run(
        [a, b, bias, words],
        soc,
        kernel=2 * VARIANTS.index(variant) + is_mixed,
        cores_per_block=1 + is_mixed,
        dtype=DATA_TYPES[dtype],
        c_dtype=DATA_TYPES[c_dtype],
        c_bytes=expected.nbytes,
        **dict(way=way, m=m, n=n, k=k, format=format, c_format=c_format, **options),
    )
    assert torch.equal(c_of(result, c_dtype), expected)


@st.composite
def problems(draw, variant, n_unit=1):
    unit = 32 if variant.format == NZ else 1
    c_unit = 32 if variant.c_format == NZ else unit
    size = lambda unit, most: unit * draw(st.integers(1, most // unit))  # noqa: E731
    problem = dict(m=size(c_unit, 100), n=size(max(c_unit, n_unit), 112), k=size(unit, 200))
    for name in ("transposes_a", "transposes_b", "has_bias", "has_scale_vector"):
        problem[name] = draw(st.booleans())
    bases = st.sampled_from([-1, 32] if I8 in variant[:2] else [-1, 16, 32, 48])
    problem["base_m"] = min(draw(bases), problem["m"] // 32 * 32) or -1
    problem["base_n"] = min(draw(bases), problem["n"] // 32 * 32) or -1
    problem["most_base_k"] = draw(st.sampled_from([-1, 32, 64]))
    problem["l1_bytes"] = draw(st.sampled_from([-1, 40_000]))
    problem["traverse"] = draw(st.integers(1, 2))
    problem["cores"] = draw(st.integers(1, 5))
    return problem


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize("variant", VARIANTS, ids=range(len(VARIANTS)))
@settings(max_examples=20)
@given(data=st.data(), is_mixed=st.booleans(), way=st.sampled_from([Way.ALL, Way.TILES]))
def test_products(soc, variant, data, is_mixed, way):
    problem = data.draw(problems(variant))
    check(variant, is_mixed, way, soc=soc, **problem)


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize("way", [Way.ALL_LATER, Way.TO_UB, Way.AHEAD, Way.ALL_TO_UB])
@settings(max_examples=10)
@given(data=st.data(), variant=st.sampled_from(VARIANTS[:2]))
def test_results_reach_the_vector_cores(soc, way, data, variant):
    check(variant, True, way, soc=soc, **data.draw(problems(variant, n_unit=16)))


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize("is_mixed", [False, True])
def test_sums_in_parts(soc, is_mixed):
    one_tile = dict(m=64, n=32, base_m=32, base_n=32, cores=2, has_bias=True, soc=soc)
    check(VARIANTS[0], is_mixed, Way.PARTIAL_SUMS, k=90, **one_tile)
    check(VARIANTS[5], is_mixed, Way.PARTIAL_SUMS, k=90, transposes_a=True, **one_tile)
    check(VARIANTS[0], is_mixed, Way.ATOMIC, 16, 16, 1024, soc, cores=8, splits_k=True, base_m=16)


@pytest.mark.parametrize("soc", SOCS)
def test_operands_on_the_chip(soc):
    options = dict(m=64, n=32, k=96, base_m=32, base_n=32, most_base_k=32, cores=2, soc=soc)
    check(VARIANTS[0], True, Way.FROM_UB, **options)
    for is_mixed in (False, True):
        check(VARIANTS[2], is_mixed, Way.FROM_L1, **options)


@pytest.mark.parametrize("variant", VARIANTS[:2], ids=["norm", "mdl"])
@pytest.mark.parametrize("traverse", [1, 2])
def test_several_tiles_stay_in_l1(variant, traverse):
    options = dict(base_m=16, base_n=32, most_base_k=32, outer_steps=2, traverse=traverse)
    check(variant, False, Way.ALL, 75, 150, 70, transposes_a=traverse == 1, **options)


@pytest.mark.parametrize("layout", [NORMAL, BSNGD, SBNGD], ids=["NORMAL", "BSNGD", "SBNGD"])
@settings(max_examples=8)
@given(
    counts=st.sampled_from([(3, 3), (1, 3), (4, 2)]),
    loops=st.integers(1, 2),
    shape=st.tuples(*[st.integers(1, 40)] * 3),
    flips=st.tuples(st.booleans(), st.booleans()),
)
def test_batches(layout, counts, loops, shape, flips):
    (m, n, k), most = shape, max(counts)
    a, b = numbers(loops, counts[0], m, k), numbers(loops, counts[1], k, n)
    bias = numbers(loops, most, 1, n, dtype=F32)
    wide_a, wide_b = (x.float().repeat_interleave(most // x.shape[1], 1) for x in (a, b))
    order = {NORMAL: (0, 1, 2, 3), BSNGD: (0, 2, 1, 3), SBNGD: (2, 0, 1, 3)}[layout]
    expected = (wide_a @ wide_b + bias).permute(order).flatten()
    inputs = [(x.mT if flip else x).permute(order) for x, flip in zip((a, b), flips, strict=True)]
    options = dict(m=m, n=n, k=k, loops=loops, batch_a=counts[0], batch_b=counts[1])
    options |= dict(transposes_a=flips[0], transposes_b=flips[1], c_bytes=expected.nbytes)
    result = run([*inputs, bias], kernel=layout, has_bias=1, **options)
    if layout == NORMAL and loops > 1:  # The vendor's IterateNBatch does not compile for it.
        assert result.kinds == {"bad-parameter"}
    else:
        assert torch.equal(c_of(result), expected)


@settings(max_examples=15)
@given(st.integers(1, 70), st.integers(1, 150), st.integers(1, 200), st.booleans())
def test_four_bit_integers(m, pairs_n, pairs_k, transposes_b):
    n, k = 2 * pairs_n, 2 * pairs_k
    a, b = torch.randint(-8, 8, (m, k)), torch.randint(-8, 8, (k, n))
    packed = [(x[:, ::2] & 15 | x[:, 1::2] << 4).to(I8) for x in (a, b.T if transposes_b else b)]
    options = dict(m=m, n=n, k=k, transposes_b=transposes_b, c_bytes=4 * m * n, most_base_k=128)
    result = run(packed, kernel=NIBBLES, dtype=29, **options)
    assert torch.equal(c_of(result, I32), (a @ b).int().flatten())


@pytest.mark.parametrize("way", [Way.PARTIAL_SUMS, Way.ATOMIC], ids=["in L0C", "in GM"])
@pytest.mark.parametrize(("channels", "width"), [(128, 16), (256, 224)])
@pytest.mark.parametrize("dtype", [F16, F32])
def test_a_convolution_of_shifted_products(dtype, channels, width, way):
    """With the base blocks that a port of CS149's assignment 4 reports."""
    base, rows = 256 // dtype.itemsize, 3
    x, w = numbers(channels, rows + 2, width, dtype=dtype), numbers(base, channels, 3, 3)
    expected = F.conv2d(x.float(), w.float()).transpose(0, 1).flatten()
    options = dict(m=base, n=width - 2, k=channels, base_m=base, base_n=width, base_k=base)
    options |= dict(way=way, batch_a=rows, c_bytes=expected.nbytes)
    inputs = [w.permute(2, 3, 0, 1).to(dtype), x]
    result = run(inputs, kernel=CONVOLVE + (dtype == F16), dtype=DATA_TYPES[dtype], **options)
    assert torch.equal(c_of(result), expected)


SQUARE = dict(m=64, n=64, k=64, base_m=16, base_n=16, most_base_k=16, c_bytes=4 * 64 * 64)
ROW = torch.arange(64)[:, None]
SPECIALS = {
    "constant tiling": lambda a, b: a @ b,
    "upper triangle": lambda a, b: a @ b * (ROW // 16 <= ROW.T // 16),
    "callback": lambda a, b: a[:, 32:] @ b[:32],
    "partial output": lambda a, b: (
        a[:16].view(16, 4, 16).transpose(0, 1) @ b[:, :16].view(4, 16, 16)
    ),
    "own L0C": lambda a, b: a[:16] @ b,
    "two objects": lambda a, b: torch.where(ROW == 0, (a @ b).maximum(2 * b.sum(0)), a @ b),
}


@pytest.mark.parametrize(("way", "name"), list(enumerate(SPECIALS)))
def test_special_forms(way, name):
    a, b = numbers(2, 64, 64)
    expected = SPECIALS[name](a.float(), b.float()).flatten()
    c = c_of(run([a, b], kernel=SPECIAL, way=way, **SQUARE))
    assert torch.equal(c, F.pad(expected, (0, len(c) - len(expected))))


def test_a_shared_product_is_made_once():
    a, b = numbers(2, 64, 64)
    assert torch.equal(
        c_of(run([a, b], kernel=SHARED, **SQUARE)), (a.float() @ b.float()).flatten()
    )


FAULTS = [
    (None, ""),
    ("deadlock", "waits for the other side of a Matmul"),
    ("capacity", "dbL0A take 131072"),
    ("bad-parameter", "baseM is 24"),
    ("unsupported", "order of the tiles"),
    ("bad-parameter", "__kfc_workspace__"),
    ("race", "DataCopy on AIV 0"),
    ("out-of-bounds", "of a tensor of 512 B"),
    ("out-of-bounds", "src reads"),
    ("bad-parameter", "SetTensorB has not been called"),
    ("bad-parameter", "isBias is 0"),
    ("bad-parameter", "no Iterate has left a tile"),
    ("bad-parameter", "enPartialSum needs a C of one base block"),
    ("deadlock", "nothing will announce"),
    ("bad-parameter", "SetWorkspace"),
    ("race", "Fixpipe on AIC 0"),
]


@pytest.mark.parametrize("fault", range(len(FAULTS)))
def test_faults(fault):
    kind, words = FAULTS[fault]
    result = run(numbers(2, 64, 64), kernel=FAULTY, fault=fault, **SQUARE)
    assert result.kinds == ({kind} if kind else set())
    assert not kind or words in result.findings[0]["message"]


def test_a_finding_cites_the_programs_own_lines():
    source = (PROGRAMS / "matmul_api.asc").read_text().splitlines()
    (finding,) = run(numbers(2, 64, 64), kernel=FAULTY, fault=15, **SQUARE).findings
    for mark in ("// the product", "// the read"):
        line = next(i for i, text in enumerate(source, 1) if text.endswith(mark))
        assert f"matmul_api.asc:{line}:" in finding["message"]


@given(
    shape=st.tuples(*[st.one_of(st.integers(1, 600), st.integers(1, 2**31 - 1))] * 3),
    dtype=st.sampled_from([F16, F32, I8]),
    cores=st.integers(1, 48),
    flags=st.tuples(*[st.booleans()] * 4),
)
def test_tilings_keep_the_vendors_rules(shape, dtype, cores, flags):
    options = dict(zip(("m", "n", "k"), shape, strict=True))
    options |= zip(("transposes_a", "transposes_b", "has_bias", "splits_k"), flags, strict=True)
    values = run(kernel=-1, dtype=DATA_TYPES[dtype], cores=cores, **options).tensor(I32).tolist()
    t = SimpleNamespace(**dict(zip(TILING_FIELDS, values, strict=False)))
    shares = [-(-whole // own) for whole, own in zip(shape, (t.m, t.n, t.k), strict=True)]
    assert math.prod(shares) == t.cores <= cores
    assert shares[2] == 1 or options["splits_k"]
    assert t.base_m % 16 == t.base_n % 16 == t.base_k % (32 if dtype == I8 else 16) == 0
    a_bytes, b_bytes = (base * t.base_k * dtype.itemsize for base in (t.base_m, t.base_n))
    assert max(a_bytes * t.db_a, b_bytes * t.db_b) <= 64 << 10
    assert 4 * t.base_m * t.base_n * t.db_c <= 128 << 10
    assert a_bytes * t.depth_a + b_bytes * t.depth_b + 4 * t.base_n * t.has_bias <= 512 << 10
    assert {t.depth_a / (t.step_m * t.step_ka), t.depth_b / (t.step_n * t.step_kb)} <= {1, 2}


@pytest.mark.parametrize(
    "options", [dict(m=0), dict(base_n=128), dict(l1_bytes=512), dict(dtype=11)]
)
def test_no_tiling_fits(options):
    assert run(kernel=-1, **SQUARE | options).status == 3

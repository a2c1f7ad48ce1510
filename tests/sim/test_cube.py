"""From GM through L1, the cube and Fixpipe, against torch."""

import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import assume, example, given
from hypothesis import strategies as st

from .harness import assert_same, run, whole_numbers

F16, BF16, F32, I8 = torch.float16, torch.bfloat16, torch.float32, torch.int8
dtypes = st.sampled_from([F16, BF16, F32])


def matmul(a, b, out_dtype=F32, nz=False, relu=False, hf32=0, **settings):
    (m, k), n = a.shape, b.shape[1]
    args = a.dtype, out_dtype, m, k, n, nz, relu, hf32
    out_bytes = m * n * out_dtype.itemsize
    result = run("cube", "matmul", *args, inputs=[a, b.T], out_bytes=out_bytes, **settings)
    product = result.tensor(out_dtype)
    return product.view(-1, m, 16).transpose(0, 1).flatten(1) if nz else product.view(m, n)


@given(
    dtypes,
    dtypes,
    st.integers(1, 50),
    st.integers(1, 70),
    st.integers(1, 3),
    st.booleans(),
    st.booleans(),
)
def test_matmul(dtype, out_dtype, m, k, fractals, nz, relu):
    a, b = whole_numbers(m, k, dtype=dtype), whole_numbers(k, 16 * fractals, dtype=dtype)
    expected = a.float() @ b.float()
    expected = (expected.relu() if relu else expected).to(out_dtype)
    assert torch.equal(matmul(a, b, out_dtype, nz, relu), expected)


@pytest.mark.parametrize("dtype", [F16, BF16, F32], ids=str)
def test_every_host_gives_the_same_bits(dtype):
    a, b = torch.randn(40, 100).to(dtype), torch.randn(100, 32).to(dtype)
    a[3, 5], a[4, 99], b[7, 9] = math.nan, math.inf, -math.inf
    first, *others = (matmul(a, b, isa=isa) for isa in ("portable", "avx2", "avx512"))
    assert all(torch.equal(first.view(torch.int32), other.view(torch.int32)) for other in others)
    torch.testing.assert_close(first, (a.double() @ b.double()).float(), equal_nan=True)


@pytest.mark.parametrize(("mode", "units"), [(0, [1, 3, 1.5]), (1, [0, 4, 2]), (2, [0, 2, 2])])
def test_hf32_keeps_eleven_bits(mode, units):
    a = 1 + torch.tensor([[1], [3], [1.5]]) * 2**-12
    product = matmul(a, torch.ones(1, 16), hf32=mode)
    assert ((product[:, 0] - 1) * 2**12).tolist() == units


def test_nz2nd_takes_a_ragged_n():
    a, b = whole_numbers(20, 30, dtype=F16), whole_numbers(30, 21, dtype=F16)
    assert torch.equal(matmul(a, b), a.float() @ b.float())


@given(st.data())
def test_load3d_is_im2col(data):
    def pair(least, most):
        return data.draw(st.tuples(st.integers(least, most), st.integers(least, most)))

    dtype = data.draw(dtypes)
    c0 = 32 // dtype.itemsize
    channels = data.draw(st.sampled_from([4, 8, 16, 32]))
    (height, width), window, stride, dilation = pair(5, 12), pair(1, 3), pair(1, 3), pair(1, 2)
    pads = (*pair(0, 2), *pair(0, 2))
    x = whole_numbers(channels, height, width, dtype=dtype)

    group = min(channels, c0)
    columns = F.unfold(F.pad(x.float(), pads, value=2), window, dilation, 0, stride)
    pixels = columns.shape[1]
    matrix = columns.view(channels // group, group, -1, pixels).permute(3, 0, 2, 1).flatten(1)
    m_start = data.draw(st.integers(0, pixels - 1))
    k_start = c0 * data.draw(st.integers(0, (matrix.shape[1] - 1) // c0))
    matrix = matrix[m_start : m_start + 48, k_start : k_start + 96]
    m, k = matrix.shape
    assume(m > 1)

    packed = x.view(-1, group, height, width).permute(0, 2, 3, 1).flatten()
    packed = F.pad(packed, (0, -len(packed) % c0))
    weight = whole_numbers(16, k, dtype=dtype)
    # Mmad must ignore what follows K.
    zn = F.pad(weight, (0, -k % c0), value=math.nan).view(16, -1, c0).transpose(0, 1)
    args = [dtype, packed.nbytes, k, m, *pads, height, width, channels, k_start, m_start]
    args += [*stride[::-1], *window[::-1], *dilation[::-1]]
    result = run("cube", "convolve", *args, inputs=[packed, zn], out_bytes=m * 64)
    assert torch.equal(result.tensor(F32).view(m, 16), matrix @ weight.float().T)


def test_fill():
    expected = torch.tensor([5, 5, 1] * 3 + [1] * 7, dtype=F16).repeat_interleave(16)
    assert_same(run("cube", "fill", out_bytes=512).tensor(F16), expected)


# The input's type, the result's, and the scalar's QuantMode_t. The vector's is the next.
QUANTISATIONS = [(I8, F16, 3), (F16, I8, 5), (I8, I8, 7)]


@example(QUANTISATIONS[1], (True, True, False, False, True, False, True), 0)
@given(st.sampled_from(QUANTISATIONS), st.tuples(*[st.booleans()] * 7), st.integers(-256, 255))
def test_quantisation(types, switches, offset):
    dtype, out_dtype, mode = types
    has_vector, nz, by_copy, relu, is_signed, shifts, overwrites_scales = switches
    a, b = whole_numbers(16, 64, dtype=dtype), whole_numbers(64, 48, dtype=dtype)
    scales = torch.randint(1, 2048, (48 if has_vector else 1,)).expand(48) / 2**12
    words = scales.view(torch.int32).long() | 0x1FFF | 1 << 32 | shifts << 36
    words |= (offset & 0x1FF) << 37 | is_signed << 46

    sums = a.float() @ b.float()
    sums = (sums / 4).floor() if shifts and dtype == I8 else sums
    expected = (sums.relu() if relu else sums) * scales
    if out_dtype == I8:
        least = -128 if is_signed else 0
        expected = (expected.round().clamp(-256, 255) + offset).clamp(least, least + 255).short()
    strips = expected.to(out_dtype).split(32 // out_dtype.itemsize if nz else 48, 1)
    expected = torch.cat([strip.flatten() for strip in strips])
    args = dtype, out_dtype, mode + has_vector, nz, by_copy, relu, words[0], overwrites_scales
    result = run("cube", "quantise", *args, inputs=[a, b.T, words], out_bytes=expected.nbytes)
    assert torch.equal(result.tensor(out_dtype), expected)


def test_a_sparse_product():
    a, kept = whole_numbers(16, 128, dtype=I8), whole_numbers(32, 32, 2, dtype=I8)
    places = torch.rand(32, 32, 4).argsort()[..., :2].sort().values
    dense = torch.zeros(32, 32, 4).scatter(2, places, kept.float()).flatten(1)

    def fractals(matrix):
        return matrix.view(len(matrix), -1, 32).transpose(0, 1).contiguous()

    indices = fractals((places - torch.arange(2)).flatten(1)).view(-1, 4)
    indices = (indices << torch.arange(0, 8, 2)).sum(1).to(torch.uint8)
    inputs = [fractals(a), fractals(kept.flatten(1)), indices]
    product = run("cube", "sparse", inputs=inputs, out_bytes=2048).tensor(torch.int32)
    assert torch.equal(product.view(16, 32), (a.float() @ dense.T).int())


def test_load3d_wraps_at_the_boundary():
    x, weight = whole_numbers(32, 16), whole_numbers(16, 16)
    product = run("cube", "ring", inputs=[x, weight], out_bytes=2048).tensor(F32)
    assert torch.equal(product.view(32, 16), x.roll(-8, 0).float() @ weight.float().T)

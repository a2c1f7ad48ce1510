"""Schemas, the spellings that arguments may have, and the errors of bad ones."""

import numpy as np
import pytest
import torch
from expecttest import assert_expected_inline
from hypothesis import given
from hypothesis import strategies as st

from ascend_ops import fused_conv2d_maxpool, simulate, transpose, vector_add
from ascend_ops._testing.oracle import unfused


def errors(*calls):
    lines = []
    for call in calls:
        with pytest.raises(Exception) as caught:
            call()
        lines.append(f"{caught.type.__name__}: {caught.value}\n")
    return "".join(lines)


def test_schemas():
    ops = torch.ops.ascend_ops
    overloads = (
        ops.vector_add.default,
        ops.vector_add.Scalar,
        ops.transpose.default,
        ops.as_strided.default,
        ops.fused_conv2d_maxpool.default,
    )
    assert_expected_inline(
        "".join(f"{op._schema}\n" for op in overloads),
        """\
ascend_ops::vector_add(Tensor a, Tensor b, Scalar alpha=1) -> Tensor
ascend_ops::vector_add.Scalar(Tensor a, Scalar b, Scalar alpha=1) -> Tensor
ascend_ops::transpose(Tensor x, int dim0=-2, int dim1=-1) -> Tensor
ascend_ops::as_strided(Tensor x, SymInt[] size, SymInt[] stride, SymInt storage_offset=0) -> Tensor
ascend_ops::fused_conv2d_maxpool(Tensor x, Tensor weight, Tensor? bias, int[2] stride, int[4] padding, int[2] dilation, int groups, int[2] pool, int[2] pool_stride, int[2] pool_padding, bool ceil_mode, str? activation, float negative_slope, bool fast_math, str algorithm="auto") -> Tensor
""",
    )


def add_errors(device):
    x = torch.ones(2, 3).to(device)
    return errors(
        lambda: vector_add([1], x),
        lambda: vector_add(x, "1"),
        lambda: vector_add(x, np.str_("1")),
        lambda: vector_add(x, x[:, :2]),
        lambda: vector_add(x, x, alpha=None),
        lambda: vector_add(x, x, alpha=True),
        lambda: vector_add(x, x, alpha=1j),
        lambda: vector_add(x.half(), 1, alpha=1e6),
        lambda: vector_add(x.int(), x.int(), alpha=0.5),
        lambda: vector_add(x.int(), x.int(), alpha=2**31),
        lambda: vector_add(x, 2**64),
        lambda: vector_add(x, torch.ones(2, 3).to_sparse()),
    )


def transpose_errors(device):
    x = torch.ones(2, 3).to(device)
    return errors(
        lambda: transpose(np.ones((2, 3))),
        lambda: transpose(x, 2),
        lambda: transpose(x, 0, -3),
        lambda: transpose(x[0]),
        lambda: transpose(x, 0.0, 1),
        lambda: transpose(x, 0, True),
    )


def conv_errors(device):
    x, w, b = (torch.ones(shape).to(device) for shape in ((1, 4, 8, 8), (6, 4, 3, 3), (6,)))
    conv = fused_conv2d_maxpool
    return errors(
        lambda: conv(x, None),
        lambda: conv(x, w, 2),
        lambda: conv(x[0, 0], w),
        lambda: conv(x, w[0]),
        lambda: conv(x, w[:0]),
        lambda: conv(x[:, :, :0], w, padding=4),
        lambda: conv(x[:, :3], w),
        lambda: conv(x, w, b[:5]),
        lambda: conv(x, w.half()),
        lambda: conv(x, w, b.half()),
        lambda: conv(x, w, stride=(1, 0)),
        lambda: conv(x, w, stride=1.0),
        lambda: conv(x, w, stride=2**63),
        lambda: conv(x, w, dilation=(1, 1, 1)),
        lambda: conv(x, w, dilation=4),
        lambda: conv(x, w, padding=-1),
        lambda: conv(x, w, padding="full"),
        lambda: conv(x, w, padding="same", stride=2),
        lambda: conv(x, w, groups=0),
        lambda: conv(x, w, groups=4),
        lambda: conv(x, w, pool=0),
        lambda: conv(x, w, pool=(2.0, 2)),
        lambda: conv(x, w, pool=7),
        lambda: conv(x, w, pool_stride=-1),
        lambda: conv(x, w, pool_padding=2),
        lambda: conv(x, w, ceil_mode=1),
        lambda: conv(x, w, activation="tanh"),
        lambda: conv(x, w, negative_slope="0.1"),
    )


def test_add_errors():
    assert_expected_inline(
        add_errors("cpu"),
        """\
TypeError: vector_add: a must be a Tensor, got list
TypeError: vector_add: b must be a Tensor or a number, got str
TypeError: vector_add: b must be a Tensor or a number, got str
RuntimeError: vector_add: a of shape (2, 3) and b of shape (2, 2) must broadcast, but their sizes in dimension -1 are 3 and 2
TypeError: vector_add: alpha must be a number, got NoneType
RuntimeError: vector_add: alpha must not be a bool for a torch.float32 result, got True
RuntimeError: vector_add: alpha must not be complex for a torch.float32 result, got 1j
RuntimeError: vector_add: alpha must be at most 65504 in magnitude for a torch.float16 result, got 1000000.0
RuntimeError: vector_add: alpha must be an int for a torch.int32 result, got 0.5
RuntimeError: vector_add: alpha must be in [-2147483648, 2147483647] for a torch.int32 result, got 2147483648
OverflowError: vector_add: b must fit in 64 bits, got 18446744073709551616
NotImplementedError: vector_add: b must be a dense tensor, got a torch.sparse_coo one
""",
    )


def test_transpose_errors():
    assert_expected_inline(
        transpose_errors("cpu"),
        """\
TypeError: transpose: x must be a Tensor, got ndarray
IndexError: transpose: dim0 must be in [-2, 1] for a 2-D x, got 2
IndexError: transpose: dim1 must be in [-2, 1] for a 2-D x, got -3
IndexError: transpose: dim0 must be in [-1, 0] for a 1-D x, got -2
TypeError: transpose: dim0 must be an int, got 0.0
TypeError: transpose: dim1 must be an int, got True
""",
    )


def test_conv_errors():
    assert_expected_inline(
        conv_errors("cpu"),
        """\
TypeError: fused_conv2d_maxpool: weight must be a Tensor, got NoneType
TypeError: fused_conv2d_maxpool: bias must be a Tensor, got int
RuntimeError: fused_conv2d_maxpool: x must be 4-D (N, C, H, W) or 3-D (C, H, W), got shape (8, 8)
RuntimeError: fused_conv2d_maxpool: weight must be 4-D (out_channels, in_channels / groups, height, width), got shape (4, 3, 3)
RuntimeError: fused_conv2d_maxpool: weight must not be empty, got shape (0, 4, 3, 3)
RuntimeError: fused_conv2d_maxpool: x may be empty only in its batch dimension, got shape (1, 4, 0, 8)
RuntimeError: fused_conv2d_maxpool: x must have 4 channels for weight of shape (6, 4, 3, 3) and groups=1, got shape (1, 3, 8, 8)
RuntimeError: fused_conv2d_maxpool: bias must have shape (6,), one per filter, got shape (5,)
RuntimeError: fused_conv2d_maxpool: weight must have the dtype of x (torch.float32), got torch.float16
RuntimeError: fused_conv2d_maxpool: bias must have the dtype of x (torch.float32), got torch.float16
RuntimeError: fused_conv2d_maxpool: stride must be positive, got (1, 0)
TypeError: fused_conv2d_maxpool: stride must be an int or a pair of ints, got 1.0
ValueError: fused_conv2d_maxpool: stride must fit in 64 bits, got 9223372036854775808
RuntimeError: fused_conv2d_maxpool: dilation must be an int or a pair of ints, got (1, 1, 1)
RuntimeError: fused_conv2d_maxpool: weight must fit in the padded x (8x8), got a filter that spans 9x9
RuntimeError: fused_conv2d_maxpool: padding must not be negative, got (-1, -1, -1, -1) (top, bottom, left, right)
RuntimeError: fused_conv2d_maxpool: padding must be an int, a pair of ints, 'same' or 'valid', got 'full'
RuntimeError: fused_conv2d_maxpool: stride must be 1 with padding='same', got (2, 2)
RuntimeError: fused_conv2d_maxpool: groups must be positive, got 0
RuntimeError: fused_conv2d_maxpool: groups must divide the 6 filters of weight, got 4
RuntimeError: fused_conv2d_maxpool: pool must be positive, got (0, 0)
TypeError: fused_conv2d_maxpool: pool must be an int or a pair of ints, got (2.0, 2)
RuntimeError: fused_conv2d_maxpool: pool must fit in the convolution's output (6x6) and pool_padding, got (7, 7)
RuntimeError: fused_conv2d_maxpool: pool_stride must be positive, got (-1, -1)
RuntimeError: fused_conv2d_maxpool: pool_padding must be between 0 and half of pool (2, 2), got (2, 2)
TypeError: fused_conv2d_maxpool: ceil_mode must be a bool, got 1
ValueError: fused_conv2d_maxpool: activation must be None, 'relu', 'leaky_relu', 'relu6', 'silu', 'gelu', 'hardswish', 'sigmoid' or 'hardsigmoid', got 'tanh'
TypeError: fused_conv2d_maxpool: negative_slope must be a real number, got '0.1'
""",
    )


def test_errors_of_devices_and_of_direct_calls():
    x, w = torch.ones(1, 1, 4, 4), torch.ones(1, 1, 1, 1)
    options = [[1, 1], [0, 0], [1, 1], 1, [2, 2], [2, 2], [0, 0], False, None, 0.0, False]
    text = errors(
        lambda: vector_add(x, x.to("meta")),
        lambda: fused_conv2d_maxpool(x, w.to("meta")),
        lambda: torch.ops.ascend_ops.fused_conv2d_maxpool(x, w, None, *options),
    )
    assert_expected_inline(
        text,
        """\
RuntimeError: vector_add: b must be on the device of a (cpu), got meta
RuntimeError: fused_conv2d_maxpool: weight must be on the device of x (cpu), got meta
RuntimeError: fused_conv2d_maxpool: padding must have 4 values, got (0, 0)
""",
    )


def test_errors_are_the_same_everywhere_and_leave_nothing_behind(place):
    for listing in (add_errors, transpose_errors, conv_errors):
        assert listing(place) == listing("meta")
    x = torch.arange(16.0).reshape(1, 4, 4).to(place)
    y = fused_conv2d_maxpool(vector_add(transpose(x), x), torch.ones(1, 1, 1, 1).to(place))
    assert y.tolist() == [[[10, 20], [20, 30]]]


def test_spellings():
    x, w = torch.randn(2, 3, 9, 9), torch.randn(4, 3, 3, 3)
    expected = fused_conv2d_maxpool(x, w, pool=2)
    for two in ((2, 2), [2, 2], (2,), np.int64(2), torch.tensor(2), torch.Size([2, 2])):
        assert torch.equal(fused_conv2d_maxpool(x, w, None, two, pool_stride=()), expected)
    for two in (np.float32(2), np.longdouble(2), np.int8(2), torch.tensor(2.0)):
        assert torch.equal(vector_add(x, two, alpha=two), x + 4)
    assert torch.equal(transpose(x, np.int32(0), torch.tensor(1)), x.transpose(0, 1))


FLOAT8 = ("e5m2", "e4m3fn", "e5m2fnuz", "e4m3fnuz", "e8m0fnu")


def test_numbers_of_rare_types(place):
    x = torch.arange(-2.0, 3.0)
    eights = [torch.tensor(0.5).to(getattr(torch, f"float8_{name}")) for name in FLOAT8]
    huge = [2**63, 2**64 - 1, 2**63 + 2**50]
    for b in (*eights, *huge, *(torch.tensor(n, dtype=torch.uint64) for n in huge)):
        assert torch.equal(vector_add(x.to(place), b).cpu(), x + b), b
    for n in huge:
        assert torch.equal(vector_add(x.to(place), 1, alpha=n).cpu(), x.add(1, alpha=n)), n
        assert torch.equal(vector_add(x.int().to(place), n).cpu(), x.int() + n), n


def test_a_refusal_names_a_rare_dtype():
    with simulate(), pytest.raises(NotImplementedError, match=r"got torch.float8_e4m3fn"):
        vector_add(torch.ones(2).to(torch.float8_e4m3fn), 1)


pairs = {top: st.tuples(st.integers(0, top), st.integers(0, top)) for top in (2, 4)}
sizes = st.tuples(st.integers(1, 4), st.integers(1, 4))


@given(data=st.data())
def test_accepts_exactly_the_geometry_that_torch_does(data):
    for _ in range(10):
        x, w = torch.ones(1, 1, *data.draw(sizes)), torch.ones(1, 1, *data.draw(sizes))
        options = {name: data.draw(sizes) for name in ("stride", "pool", "pool_stride")}
        options |= {"padding": data.draw(pairs[4]), "pool_padding": data.draw(pairs[2])}
        options["ceil_mode"] = data.draw(st.booleans())
        try:
            expected = unfused(x, w, **options)
        except RuntimeError:
            with pytest.raises(RuntimeError, match="fused_conv2d_maxpool: "):
                fused_conv2d_maxpool(x, w, **options)
        else:
            assert torch.equal(fused_conv2d_maxpool(x, w, **options), expected)


@pytest.mark.parametrize(
    ("padding", "rule"),
    [
        (2**62 - 1, "padding must be at most 2147483647"),
        (2**31 - 1, "pool must be at most 2147483647"),
        (2**20, "padding must add at most 1073741824 outputs"),
    ],
)
def test_a_huge_pool_cannot_hide_a_huge_padding(padding, rule):
    x, weight = torch.ones(1, 2, 6, 6), torch.ones(4, 2, 3, 3)
    with pytest.raises(RuntimeError, match=rule):
        fused_conv2d_maxpool(x, weight, pool=padding + 1, padding=padding)

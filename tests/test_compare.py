import math

import numpy as np
import pytest
import torch
from expecttest import assert_expected_inline

from ascend_ops import compare
from ascend_ops._testing import oracle
from ascend_ops._testing.cases.conv_cases import conv_call
from ascend_ops._testing.cases.judge import check_values


def test_errors():
    result = compare(torch.tensor([1.0, 2.5, -3.0, 0.0]), np.array([1, 2, -4, 0]), tolerance=0.5)
    assert (result.mere, result.mare) == pytest.approx((0.125, 0.25))
    assert (result.mean_abs_error, result.max_abs_error) == (0.375, 1)
    assert (result.out_of_tolerance, result.ok) == (1, False)
    assert [each.position for each in result.worst] == [(2,), (1,)]


def test_non_finite_values_must_match_and_stay_out_of_the_errors():
    nan, inf = math.nan, math.inf
    actual = torch.tensor([[nan, inf, 1, 1], [1, nan, -inf, 1], [1, 1, inf, 1.5]])
    expected = torch.tensor([[nan, inf, 1, 1], [1, inf, inf, 1], [1, nan, 1, 1]])
    assert_expected_inline(
        str(compare(actual, expected, worst=0)),
        """\
MERE 8.33e-02, MARE 5.00e-01, absolute error 8.33e-02 mean and 5.00e-01 largest
of 12 elements, 1 are out of tolerance, 2 differ in NaN and 2 in inf, all within [1:3, 1:4]""",
    )
    assert compare(actual, expected).worst[-1] == ((2, 3), 1.5, 1)
    assert compare(actual, actual).ok


def test_edges():
    assert compare(torch.empty(0, 3), torch.empty(0, 3)).ok
    assert compare(torch.tensor(1.0), 2.0).worst == (((), 1, 2),)
    assert not compare(torch.tensor([2**60]), torch.tensor([2**60 + 1])).ok
    assert compare(np.arange(3)[::-1], [2, 1, 0]).ok
    with pytest.raises(ValueError, match=r"shape of expected \(2, 1\), got \(2,\)"):
        compare(torch.ones(2), torch.ones(2, 1))
    with pytest.raises(ValueError, match="tolerance must be 0 or more, got nan"):
        compare(1, 2, tolerance=math.nan)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_ulp(dtype):
    values = torch.tensor([0, 1e-6, 0.3, 1, 2, 1000], dtype=dtype)
    spacing = (
        torch.nextafter(values, torch.tensor(math.inf, dtype=dtype)).double() - values.double()
    )
    assert torch.equal(oracle.ulp(-values.double(), dtype), spacing)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_the_oracle_catches_a_dropped_bias_or_product(dtype):
    call = conv_call((1, 256, 6, 6), 8, 3, dtype)
    x, weight, bias = (tensor.double() for tensor in call.args)
    check_values(call, oracle.unfused(x, weight, bias).to(dtype), "cpu")
    lacking = weight.clone()
    lacking[:, -1, -1, -1] = 0
    for wrong in (oracle.unfused(x, weight), oracle.unfused(x, lacking, bias)):
        with pytest.raises(AssertionError, match="out of tolerance"):
            check_values(call, wrong.to(dtype), "cpu")


@pytest.mark.parametrize("scale", [1e-3, 1, 100])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_auto_allows_rounding_but_not_a_lost_term(dtype, scale):
    a, b = (scale * torch.randn(16, 200)).to(dtype), torch.randn(200, 16).to(dtype)
    expected = a.double() @ b.double()
    assert compare(a @ b, expected, tolerance="auto").ok
    assert compare(expected, a @ b, tolerance="auto").ok
    assert not compare(a[:, 1:] @ b[1:], expected, tolerance="auto").ok


def test_auto_at_the_edges():
    def agree(actual, expected):
        return compare(actual, expected, tolerance="auto").ok

    assert not agree(torch.tensor([10**6]), torch.tensor([10**6 + 1]))
    assert agree(torch.zeros(0), torch.zeros(0)) and agree(torch.zeros(2), torch.zeros(2))
    assert agree(torch.zeros(1).half(), torch.tensor([1e-9]))  # below its smallest number
    assert not agree(torch.tensor([math.inf, 1]), torch.tensor([math.inf, 2]))
    assert not agree(np.array([1e300]), np.array([2e300]))
    with pytest.raises(ValueError, match="a number, a tensor or 'auto', got 'tight'"):
        compare(1, 1, tolerance="tight")

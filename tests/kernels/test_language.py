"""The less common basic calls, the C API, and the C++ that bisheng takes."""

import pytest
import torch
import torch.nn.functional as F

import ascend_ops

from .sources import line_of, loaded

X = torch.arange(128.0)
FLAGS, BARRIER, TURNS, UNCACHED, NONE = range(5)


@pytest.fixture
def lib():
    return loaded("language")


@pytest.mark.parametrize(
    ("how", "wanted"),
    list(
        enumerate(
            [
                torch.tensor([3.0]),
                X[::2] + X[1::2],
                F.pad(X[1::2], (0, 1), value=64),
                X[:64] - X[64:],
                X[:100],
                X * X + X,
                torch.tensor([128 + 16.0]),
                X.where(X < 70, -1),
                torch.tensor([6.0]),
            ]
        )
    ),
    ids=[
        "sqrt",
        "PairReduceSum",
        "GatherMask",
        "pointer",
        "Copy",
        "PopStackBuffer",
        "ShapeInfo",
        "less",
        "half",
    ],
)
def test_small_gaps(lib, run, how, wanted):
    lib.small_gaps[1](data := X.repeat(2), how)
    assert torch.equal(data[128:], F.pad(wanted, (0, 128 - len(wanted))))
    assert not run.warnings


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    ("how", "wanted"), [(FLAGS, 4321), (BARRIER, 4321), (TURNS, 12341234), (UNCACHED, 4321)]
)
def test_cores_wait_for_each_other_through_gm(lib, how, wanted, check):
    with ascend_ops.simulate(check=check):
        lib.in_order[4](data := torch.zeros(256, dtype=torch.int32), how)
    assert data[0] == wanted


def test_without_that_they_race(lib, run):
    with pytest.raises(ascend_ops.KernelError, match="race: "):
        lib.in_order[4](torch.zeros(256, dtype=torch.int32), NONE)


@pytest.mark.parametrize("sender", [0, 1])
def test_a_flag_orders_the_uncached_stores_before_it(lib, run, sender):
    lib.message[2](data := torch.zeros(16, dtype=torch.int32), sender)
    assert data[:3].tolist() == [1, 7, 14]


def test_only_stores_that_pass_by_the_cache_may_share_a_line(lib, run):
    lib.neighbours[4](data := torch.zeros(16, dtype=torch.int32), 1)
    assert data[:5].tolist() == [7, 7, 7, 7, 0]
    with pytest.raises(ascend_ops.KernelError, match="race: "):
        lib.neighbours[4](data, 0)


def test_the_c_api_computes_and_is_checked(lib, run):
    lib.c_api[1](data := X.repeat(2), 0)
    assert torch.equal(data[128:], (2 * (X - 3)).abs() + X) and not run.warnings
    for how, kind, text in [
        (1, "race", "asc_sub_scalar_sync"),
        (2, "capacity", "too_many["),
        (3, "bad-parameter", "asc_copy_ub2gm_sync"),
    ]:
        with pytest.raises(
            ascend_ops.KernelError, match=rf"{kind}: \S*{line_of('language', text)}"
        ):
            lib.c_api[1](data, how)

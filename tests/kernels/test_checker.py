"""Orders that the checker must not mistake for faults, their faulty twins, and its warnings."""

import pytest
import torch

import ascend_ops

from .sources import line_of, loaded

SCALAR, POINTER, COPY, NO_WAIT, NEVER_CLEANED, UNORDERED, NEVER_SET = range(7)


@pytest.fixture
def lib():
    return loaded("checker")


def zeros(count=4096):
    return torch.zeros(count, dtype=torch.int32)


def findings(launch, *arguments):
    with pytest.raises(ascend_ops.KernelError) as caught:
        launch(*arguments)
    return caught.value.findings


def kinds(launch, *arguments):
    return {finding.kind for finding in findings(launch, *arguments)}


def test_a_barrier_needs_no_declared_kind(lib, run):
    lib.untyped_barrier[4](data := zeros(), 0)
    assert data[64:96:8].tolist() == [2, 3, 4, 1]
    assert kinds(lib.untyped_barrier[49], zeros(), 0) == {"deadlock"}


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("how", [0, 1, 2])
def test_a_wait_may_come_before_its_set(lib, how, check):
    data = torch.arange(16, dtype=torch.int32)
    with ascend_ops.simulate(check=check) as run:
        lib.early_wait[1](data, how)
    assert torch.equal(data[8:], 2 * data[:8])
    assert run.time_us > 0 and run.warnings == []


@pytest.mark.parametrize(
    ("how", "kind"), [(3, "unsupported"), (4, "deadlock"), (5, "deadlock"), (6, "deadlock")]
)
def test_an_early_wait_that_cannot_be_followed_or_never_ends(lib, run, how, kind):
    (finding,) = findings(lib.early_wait[1], zeros(), how)
    assert finding.kind == kind
    assert line_of("checker", "the early wait") in finding.message


def test_an_early_wait_orders_no_more_than_its_set(lib, run):
    assert kinds(lib.early_wait[1], zeros(), 8) == {"race"}


def test_a_long_queue_behind_an_early_wait_warns(lib, run):
    lib.early_wait[1](zeros(), 7)
    assert [warning.kind for warning in run.warnings] == ["deadlock"]


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("step", [1, -1], ids=["flag set first", "poll first"])
@pytest.mark.parametrize("how", [SCALAR, POINTER, COPY])
def test_polling_orders_cores(lib, how, step, check):
    with ascend_ops.simulate(check=check) as run:
        lib.relay[5](data := zeros(5 * 256), zeros(), how, step)
    assert data[::256].tolist() == [1, 2, 3, 4, 5][::step]
    assert not check or run.launches[0].time_us is None


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("how", [NO_WAIT, NEVER_CLEANED, UNORDERED])
def test_a_faulty_poll_is_a_race(lib, run, how, step):
    assert kinds(lib.relay[2], zeros(), zeros(), how, step) == {"race"}


def test_a_poll_that_nothing_ends_is_a_deadlock(lib, run):
    (finding,) = findings(lib.relay[2], zeros(), zeros(), NEVER_SET, 1)
    assert finding.kind == "deadlock"
    assert f"{line_of('checker', 'the load')}: AIV 1 polls bytes [0, 32)" in finding.message


@pytest.mark.parametrize("counts", [True, False], ids=["a counter", "a flag for each"])
def test_a_barrier_built_on_gm(lib, run, counts):
    lib.rotate[6](data := zeros(3 * 6 * 8), zeros(), counts)
    assert data[::8].tolist() == [(block + turn) % 6 for turn in range(3) for block in range(6)]


def test_reloading_is_not_polling(lib, run):
    lib.reload[2](data := zeros() + 1, 0)
    assert data[8:24].tolist() == [200] * 16 and run.time_us > 0
    assert kinds(lib.reload[2], zeros(), 1) == {"race"}


def test_a_store_into_a_stale_line(lib, run):
    (finding,) = findings(lib.stale_store[1], zeros(), 0)
    assert finding.kind == "race" and "old values of bytes [32, 61)" in finding.message
    for mark in ("takes the line", "writes it back"):
        assert line_of("checker", mark) in finding.message
    for cured in (1, 2):
        lib.stale_store[1](zeros(), cured)


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (0, "mask of 8 lanes that Duplicate left"),
        (1, "mask of 8 lanes that SetVectorMask left"),
        (2, "mask of 64 lanes that Duplicate left"),
        (3, "64 elements in all, not in each of 2 repeats"),
        (4, "this mask is still in force when the kernel ends"),
        (5, "SetMaskCount is still in force when the kernel ends"),
    ],
)
def test_a_leftover_mask_warns_once(lib, run, how, words):
    for _ in range(2):
        lib.masks[4](None, how)
    (warning,) = run.warnings
    assert words in warning.message
    first = "SetMask" if how in (3, 5) else "SetVector" if how else "Duplicate"
    assert line_of("checker", f"if (how == {how}) {first}") in warning.message


@pytest.mark.parametrize("how", [6, 7])
def test_masks_in_good_order_do_not(lib, run, how):
    lib.masks[1](None, how)
    assert run.warnings == []


def test_a_cube_cores_pipe_sets_three_flags(lib, run):
    lib.primed_flags[1](data := zeros(), 0)
    assert data[0] == 3
    lib.primed_flags[1](data, 1)
    assert kinds(lib.primed_flags[1], data, 2) == {"unpaired-flag"}
    assert kinds(lib.primed_flags[1], data, 3) == {"deadlock"}


def test_the_right_feature_map_is_unsupported(lib, run):
    assert kinds(lib.primed_flags[1], zeros(), 4) == {"unsupported"}

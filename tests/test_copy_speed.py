"""The modelled times of copies and adds, each against a plain copy of as many bytes."""

import functools

import pytest
import torch

import ascend_ops

SOCS = ["Ascend910B1", "Ascend910B4", "Ascend950PR_9579"]
each_soc = pytest.mark.parametrize("soc", SOCS)


def empty(*shape):
    return torch.empty(shape, dtype=torch.float16)


def modelled_us(soc, function, *args):
    with ascend_ops.simulate(soc, check=False, compute=False) as run:
        function(*args)
    return run.time_us


@functools.cache
def copy_us(soc, elems):
    return modelled_us(soc, ascend_ops.as_strided, empty(elems), (elems,), (1,))


@each_soc
@pytest.mark.parametrize(
    ("rows", "cols", "pitch"),
    [
        (1024, 2047, 4099),
        (32_768, 64, 1024),
        (8192, 255, 300),
        (200_000, 13, 16),
        (16_384, 127, -127),
        (300_000, 7, 1),
        (100_000, 24, 0),
    ],
)
def test_unit_inner_strides(rows, cols, pitch, soc):
    reach = (rows - 1) * abs(pitch)
    view = ((rows, cols), (pitch, 1), reach if pitch < 0 else 0)
    time_us = modelled_us(soc, ascend_ops.as_strided, empty(reach + cols), *view)
    assert time_us < 1.5 * copy_us(soc, rows * cols)


@each_soc
@pytest.mark.parametrize(
    ("shape", "factor"),
    [
        ((4096, 4096), 1.1),
        ((4097, 4095), 1.6),
        ((200_003, 13), 1.2),
        ((13, 200_003), 1.2),
        ((2000, 32, 32), 1.2),
    ],
    ids=str,
)
def test_transposes(shape, factor, soc):
    x = empty(*shape)
    assert modelled_us(soc, ascend_ops.transpose, x) < factor * copy_us(soc, x.numel())


@each_soc
@pytest.mark.parametrize("shapes", [((2**16, 3, 15), (3, 1)), ((2**20, 3), (3,))], ids=str)
def test_adds_with_short_rows(shapes, soc):
    a, b = (empty(*shape) for shape in shapes)
    assert modelled_us(soc, ascend_ops.vector_add, a, b) < 2 * copy_us(soc, a.numel())


@pytest.mark.long
def test_ragged_transpose_larger_than_l2():
    """In the source's order, L2 would evict the result's lines half written."""
    x, soc = empty(8191, 8193), "Ascend910B4"
    assert modelled_us(soc, ascend_ops.transpose, x) < 1.6 * copy_us(soc, x.numel())

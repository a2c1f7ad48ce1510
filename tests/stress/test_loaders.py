"""load_kernel and load_project on large tensors and sources, and on many and bad calls."""

import functools
import random
from pathlib import Path

import pytest
import torch

import ascend_ops

from . import bad_calls, limits

EXAMPLES = Path(__file__).parents[2] / "examples"
SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;
__global__ __vector__ void add(__gm__ float* x, __gm__ float* y, __gm__ float* z, uint32_t n) {
  constexpr uint32_t kTile = 1024;
  LocalTensor<float> a(TPosition::VECCALC, 0, kTile), b(TPosition::VECCALC, 4 * kTile, kTile);
  GlobalTensor<float> x_gm, y_gm, z_gm;
  x_gm.SetGlobalBuffer(x), y_gm.SetGlobalBuffer(y), z_gm.SetGlobalBuffer(z);
  for (uint64_t at = GetBlockIdx() * kTile; at < n; at += GetBlockNum() * kTile) {
    DataCopy(a, x_gm[at], kTile);
    DataCopy(b, y_gm[at], kTile);
    PipeBarrier<PIPE_ALL>();
    Add(a, a, b, kTile);
    PipeBarrier<PIPE_ALL>();
    DataCopy(z_gm[at], a, kTile);
    PipeBarrier<PIPE_ALL>();
  }
}
"""
each_loader = pytest.mark.parametrize("loader", ["kernel", "project"])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("loaders") / "add.cpp"
    path.write_text(SOURCE)
    return path


@functools.cache
def loaded(loader, source):
    """A function, and what makes its arguments for z = x + y."""
    if loader == "project":
        add = ascend_ops.load_project(EXAMPLES / "AddCustom").add_custom
        return add, lambda x, y, z: {"x": x, "y": y, "alpha": 1.0, "out": z}
    add = ascend_ops.load_kernel(source).add[8]
    return add, lambda x, y, z: {"x": x, "y": y, "z": z, "n": x.numel()}


def check_sum(loader, source, elems):
    add, arguments = loaded(loader, source)
    x, y, z = (torch.randn(elems) for _ in range(3))
    with ascend_ops.simulate():
        add(**arguments(x, y, z))
    assert torch.equal(z, x + y)


def check_capped(loader, source, elems):
    """Three tensors and their sum, the device's copies, and a shadow of each of those."""
    check_sum(loader, source, 1024)  # The compiler needs no cap.
    with limits.memory_cap(256 * limits.MIB + 16 * 4 * elems):
        check_sum(loader, source, elems)


@each_loader
def test_large_tensors(loader, source, child, size):
    child.call(check_capped, loader, source, size(1, 40) * 2**20)


def growth_over_calls(loader, source, count):
    return limits.growth_bytes(lambda: check_sum(loader, source, 1024), count)


def growth_over_loads(loader, source, count):
    return limits.growth_bytes(
        lambda: loaded.cache_clear() or check_sum(loader, source, 1024), count
    )


@each_loader
@pytest.mark.parametrize(
    ("growth", "count"),
    [(growth_over_calls, 2000), pytest.param(growth_over_loads, 30, marks=pytest.mark.long)],
)
def test_memory_stays_flat(growth, count, loader, source, child, size):
    assert child.call(growth, loader, source, size(20, count)) < 8 * limits.MIB


def make_bad_calls(loader, source, count):
    add, arguments = loaded(loader, source)
    check_sum(loader, source, 1024)
    rng, refused = random.Random(0), 0
    with limits.memory_cap(4096 * limits.MIB):
        for _ in range(count):
            good = arguments(*torch.randn(3, 1024))
            with ascend_ops.simulate(), limits.time_cap(cpu_seconds=30):
                try:
                    add(**bad_calls.spoilt(good, rng))
                except bad_calls.REFUSALS as error:
                    refused += bool(str(error))
    assert refused > count / 4
    check_sum(loader, source, 1024)


@pytest.mark.parametrize("loader", ["kernel", pytest.param("project", marks=pytest.mark.long)])
def test_bad_arguments(loader, source, child, size):
    """A project's call with another dtype compiles its kernel again."""
    child.call(make_bad_calls, loader, source, size(50, 1000))


def check_many_kernels(path, count):
    kernel = "__global__ __vector__ void k{0}(__gm__ int* out) {{ *out = {0}; }}\n"
    path.write_text("".join(map(kernel.format, range(count))))
    out = torch.zeros(1, dtype=torch.int32)
    with limits.memory_cap(2048 * limits.MIB), ascend_ops.simulate():
        library = ascend_ops.load_kernel(path)
        for index in range(count):
            library[f"k{index}"][1](out)
            assert out.item() == index


@pytest.mark.long
def test_a_file_with_many_kernels(child, tmp_path):
    child.call(check_many_kernels, tmp_path / "many.cpp", 300)

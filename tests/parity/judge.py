"""Holds a back end's result to the oracle."""

import torch

import ascend_ops
from ascend_ops import _oracle

from .data import whole_storage


def expectation(call, hardware):
    extra = {"hardware": hardware} if call.op == "fused_conv2d_maxpool" else {}
    return getattr(_oracle, call.op)(*call.args, **call.kwargs, **extra)


def as_bytes(x):
    return x.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8)


def check(call, backend, exact=False):
    """Runs the call, and checks its values, its layout and that it left its inputs alone."""
    before = [as_bytes(whole_storage(x)) for x in call.tensors]
    actual = backend.run(call)
    for x, original in zip(call.tensors, before, strict=True):
        assert torch.equal(as_bytes(whole_storage(x)), original), f"{call} wrote to an input"
    check_values(call, actual, backend.hardware, exact)
    if backend.follows_torch_layout:
        check_layout(call, actual)
    return actual


def check_values(call, actual, hardware, exact=False):
    values, dtype, tolerance = expectation(call, hardware)
    assert (actual.dtype, actual.shape) == (dtype, values.shape), call
    if tolerance is None:
        _check_bits(call, actual, values)
    else:
        comparison = ascend_ops.compare(actual, values, tolerance=0 if exact else tolerance)
        assert comparison.ok, f"{call}\n{comparison}"


def _check_bits(call, actual, expected):
    if call.op == "vector_add" and actual.is_floating_point():
        # Which NaN an addition returns differs between processors, and within torch.
        actual, expected = (x.masked_fill(x.isnan(), torch.nan) for x in (actual, expected))
    if not torch.equal(as_bytes(actual), as_bytes(expected)):
        if actual.is_complex():
            actual, expected = torch.view_as_real(actual), torch.view_as_real(expected)
        raise AssertionError(f"{call}\nthe bits differ\n{ascend_ops.compare(actual, expected)}")


def check_layout(call, actual):
    if call.op == "transpose":
        assert actual.is_contiguous(), call
        return
    if call.op == "vector_add":
        expected = torch.add(*call.args, **call.kwargs)
    else:
        expected = _oracle.unfused(*call.map_tensors(_as_float32).args, **call.kwargs)
    assert significant_strides(actual) == significant_strides(expected), call


def significant_strides(x):
    steps = zip(x.shape, x.stride(), strict=True)
    return [stride for size, stride in steps if size > 1 and x.numel()]


def _as_float32(x):
    """The same layout in a dtype that every CPU convolves quickly."""
    return whole_storage(x).float().as_strided(x.shape, x.stride(), x.storage_offset())

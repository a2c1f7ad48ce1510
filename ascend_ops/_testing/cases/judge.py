"""Holds a back end's result to the oracle."""

from typing import Any, Protocol

import torch
from torch import Tensor

import ascend_ops

from ..._ops.dispatcher import as_tuple
from .. import oracle
from .data import Call, whole_storage


class Backend(Protocol):
    """Takes a call on CPU tensors and returns its result, or tuple of them, on the CPU."""

    hardware: str
    follows_torch_layout: bool

    def run(self, call: Call) -> Any: ...


def require(condition: object, call: Call, fault: str) -> None:
    """An assertion that `python -O` keeps."""
    if not condition:
        raise AssertionError(f"{call}\n{fault}")


def expectation(call: Call, hardware: str) -> Any:
    extra = {"hardware": hardware} if call.op in oracle.UNFUSED else {}
    return oracle.ORACLES[call.op](*call.args, **call.kwargs, **extra)


def as_bytes(x: Tensor) -> Tensor:
    return x.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8)


def check(call: Call, backend: Backend, exact: bool = False) -> Any:
    """Runs the call, and checks its values, its layout and that it left its inputs alone."""
    before = [as_bytes(whole_storage(x)) for x in call.tensors]
    actual = backend.run(call)
    for x, original in zip(call.tensors, before, strict=True):
        require(torch.equal(as_bytes(whole_storage(x)), original), call, "wrote to an input")
    check_values(call, actual, backend.hardware, exact)
    if backend.follows_torch_layout:
        for result in as_tuple(actual):
            check_layout(call, result)
    return actual


def check_values(call: Call, results: Any, hardware: str, exact: bool = False) -> None:
    expected = expectation(call, hardware)
    expected = expected if isinstance(expected, list) else [expected]
    for actual, (values, dtype, tolerance) in zip(as_tuple(results), expected, strict=True):
        got, wanted = (actual.dtype, actual.shape), (dtype, values.shape)
        require(got == wanted, call, f"returned {got}, expected {wanted}")
        if tolerance is None:
            _check_bits(call, actual, values)
        else:
            comparison = ascend_ops.compare(actual, values, tolerance=0 if exact else tolerance)
            require(comparison.ok, call, str(comparison))


def _check_bits(call: Call, actual: Tensor, expected: Tensor) -> None:
    if call.op == "vector_add" and actual.is_floating_point():
        # Which NaN an addition returns differs between processors, and within torch.
        actual, expected = (x.masked_fill(x.isnan(), torch.nan) for x in (actual, expected))
    if not torch.equal(as_bytes(actual), as_bytes(expected)):
        if actual.is_complex():
            actual, expected = torch.view_as_real(actual), torch.view_as_real(expected)
        raise AssertionError(f"{call}\nthe bits differ\n{ascend_ops.compare(actual, expected)}")


def check_layout(call: Call, actual: Tensor) -> None:
    """A result is contiguous, unless its operator follows its inputs' layout as torch's does."""
    if call.op == "vector_add":
        expected = torch.add(*call.args, **call.kwargs)
    elif call.op in oracle.UNFUSED:
        wide = call.map_tensors(_as_float32)
        wide.kwargs.pop("residual", None)  # whose layout has no say
        expected = oracle.UNFUSED[call.op](*wide.args, **wide.kwargs)
    else:
        expected = torch.empty(actual.shape, device="meta")
    alike = significant_strides(actual) == significant_strides(expected)
    require(alike, call, f"returned strides {actual.stride()}, expected {expected.stride()}")


def significant_strides(x: Tensor) -> list[int]:
    steps = zip(x.shape, x.stride(), strict=True)
    return [stride for size, stride in steps if size > 1 and x.numel()]


def _as_float32(x: Tensor) -> Tensor:
    """The same layout in a dtype that every CPU convolves quickly."""
    return whole_storage(x).float().as_strided(x.shape, x.stride(), x.storage_offset())

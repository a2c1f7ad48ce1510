"""Holds a back end's result to the oracle."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

import ascend_ops

from ..._ops.dispatcher import as_tuple
from .. import oracle
from ..training_oracle import pools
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
    extra = {"hardware": hardware} if "conv2d" in call.op else {}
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
        for index, result in enumerate(as_tuple(actual)):
            check_layout(call, result, index)
    return actual


def check_values(call: Call, results: Any, hardware: str, exact: bool = False) -> None:
    expected = expectation(call, hardware)
    expected = expected if isinstance(expected, list) else [expected]
    for actual, each in zip(as_tuple(results), expected, strict=True):
        values, dtype, tolerance, unsettled, tells_inf_from_nan = each
        got, wanted = (actual.dtype, actual.shape), (dtype, values.shape)
        require(got == wanted, call, f"returned {got}, expected {wanted}")
        if unsettled is not None:
            actual, values = actual.masked_fill(unsettled, 0), values.masked_fill(unsettled, 0)
        if not tells_inf_from_nan:
            actual, values = (x.masked_fill(x.isinf(), torch.nan) for x in (actual, values))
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


def check_layout(call: Call, actual: Tensor, index: int = 0) -> None:
    """A result is contiguous, unless its operator follows its inputs' layout as torch's does."""
    if call.op == "vector_add":
        expected = torch.add(*call.args, **call.kwargs)
    elif call.op in oracle.UNFUSED:
        wide = call.map_tensors(_as_float32)
        wide.kwargs.pop("residual", None)  # whose layout has no say
        expected = oracle.UNFUSED[call.op](*wide.args, **wide.kwargs)
    else:
        last = any(map(_is_channels_last, _leaders(call, index))) and actual.numel() > 0
        expected = torch.empty(
            actual.movedim(-3, -1).shape if last else actual.shape, device="meta"
        )
        expected = expected.movedim(-1, -3) if last else expected
    alike = significant_strides(actual) == significant_strides(expected)
    require(alike, call, f"returned strides {actual.stride()}, expected {expected.stride()}")


def _leaders(call: Call, index: int) -> Sequence[Tensor]:
    """The inputs of a training operator that can make this result channels-last."""
    if call.op == "conv2d_backward":
        return (call.args[1:3], call.args[2:3], (), call.args[1:3])[index]
    if call.op != "conv2d_with_choices" or index > 0:
        return ()
    return call.args[:2] if call.args[0].dim() == 4 or not pools(call.kwargs) else ()


def _is_channels_last(x: Tensor) -> bool:
    """As torch's convolution judges it."""
    x = _as_float32(x if x.dim() == 4 else x.unsqueeze(0))
    return torch.conv2d(x, torch.ones(2, x.shape[1], 1, 1), padding=1).stride(1) == 1


def significant_strides(x: Tensor) -> list[int]:
    steps = zip(x.shape, x.stride(), strict=True)
    return [stride for size, stride in steps if size > 1 and x.numel()]


def _as_float32(x: Tensor) -> Tensor:
    """The same layout in a dtype that every CPU convolves quickly."""
    return whole_storage(x).float().as_strided(x.shape, x.stride(), x.storage_offset())

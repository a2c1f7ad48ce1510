"""A call as csrc/include/aclnn_ascend_ops.h takes it, and the dtypes that can go there."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

ACTIVATIONS = (None, "relu", "leaky_relu")  # in the order of aclnnAscendOpsActivation
FLOATS = (torch.float16, torch.bfloat16, torch.float32)

# The values of aclDataType.
DATA_TYPES = {
    torch.float32: 0,
    torch.float16: 1,
    torch.int8: 2,
    torch.int32: 3,
    torch.uint8: 4,
    torch.int16: 6,
    torch.uint16: 7,
    torch.uint32: 8,
    torch.int64: 9,
    torch.uint64: 10,
    torch.float64: 11,
    torch.bool: 12,
    torch.complex64: 16,
    torch.complex128: 17,
    torch.bfloat16: 27,
}
_MOVED_AS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class AclnnCall(NamedTuple):
    operator: str  # what follows aclnnAscendOps in the functions' names
    arguments: Sequence[Any]  # stage one's before `out`: tensors, None or ctypes values
    out: Tensor


def require_dtype(op: str, name: str, x: Tensor, dtypes: Sequence[torch.dtype]) -> None:
    if x.dtype not in dtypes:
        *most, last = (str(dtype).removeprefix("torch.") for dtype in dtypes)
        allowed = f"{', '.join(most)} or {last}" if most else last
        raise NotImplementedError(
            f"{op}: {name} must be {allowed} for the Ascend kernel, got {x.dtype}"
        )


def as_movable(op: str, x: Tensor, out: Tensor) -> tuple[Tensor, Tensor]:
    """The tensors of a copy, in a dtype that ACL knows."""
    if x.element_size() not in _MOVED_AS:
        raise NotImplementedError(
            f"{op}: x must have elements of 1, 2, 4 or 8 bytes for the Ascend kernel, got {x.dtype}"
        )
    if x.dtype in DATA_TYPES:
        return x, out
    dtype = _MOVED_AS[x.element_size()]
    return x.view(dtype), out.view(dtype)

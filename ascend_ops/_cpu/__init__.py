"""The native CPU kernels: one ctypes call per operator, which releases the GIL."""

from .calls import (
    add,
    add_alike,
    as_strided,
    conv2d_maxpool,
    matmul,
    plan_conv2d_maxpool,
    transpose,
)
from .library import instruction_set, instruction_sets, use_instruction_set

__all__ = [
    "add",
    "add_alike",
    "as_strided",
    "conv2d_maxpool",
    "instruction_set",
    "instruction_sets",
    "matmul",
    "plan_conv2d_maxpool",
    "transpose",
    "use_instruction_set",
]

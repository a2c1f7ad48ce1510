"""The native CPU kernels: one ctypes call per operator, which releases the GIL."""

from .library import instruction_set, instruction_sets, use_instruction_set

__all__ = ["instruction_set", "instruction_sets", "use_instruction_set"]

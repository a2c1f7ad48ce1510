"""Ascend C operators for PyTorch, with a simulator and native CPU kernels."""

from ._ops.conv2d_maxpool import fused_conv2d_maxpool
from ._ops.transpose import transpose
from ._ops.vector_add import vector_add

__all__ = ["fused_conv2d_maxpool", "transpose", "vector_add"]

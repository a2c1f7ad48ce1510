"""Ascend C operators for PyTorch, with a simulator and native CPU kernels."""

from ._backends import autoload as _autoload  # noqa: F401  (must import torch before anything else does)

# isort: split
from . import _ops, nn
from ._build.host import BuildError
from ._fuse.model import FusionReport, Skipped, fuse
from ._graph.optimized import optimize
from ._graph.report import OptimizationReport
from ._kernels.library import load_kernel
from ._kernels.project import load_project
from ._ops.as_strided import as_strided
from ._ops.conv2d import conv2d
from ._ops.conv2d_backward import conv2d_backward
from ._ops.conv2d_maxpool import fused_conv2d_maxpool
from ._ops.conv2d_with_choices import conv2d_with_choices
from ._ops.definition import decompositions
from ._ops.matmul import matmul
from ._ops.transpose import transpose
from ._ops.vector_add import vector_add
from ._sim.estimate import Estimate, estimate
from ._sim.profiler.layers import Layer, NotModelled
from ._sim.profiler.profile import Profile
from ._sim.run import Finding, KernelError, Launch, Run, simulate
from ._testing.compare import Comparison, Element, compare

__version__ = "0.1.0"
__all__ = [
    "BuildError",
    "Comparison",
    "Element",
    "Estimate",
    "Finding",
    "FusionReport",
    "KernelError",
    "Launch",
    "Layer",
    "NotModelled",
    "OptimizationReport",
    "Profile",
    "Run",
    "Skipped",
    "as_strided",
    "compare",
    "conv2d",
    "conv2d_backward",
    "conv2d_with_choices",
    "decompositions",
    "estimate",
    "fuse",
    "fused_conv2d_maxpool",
    "load_kernel",
    "load_project",
    "matmul",
    "nn",
    "optimize",
    "simulate",
    "transpose",
    "vector_add",
]

# A new operator is public as it is. The imports above only let type checkers see one.
globals().update(_ops.public_functions())
__all__ += sorted(_ops.public_functions().keys() - set(__all__))

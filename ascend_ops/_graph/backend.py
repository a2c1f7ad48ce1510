"""torch.compile(model, backend="ascend_ops"). It freezes nothing: weights are inputs."""

import inspect
import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fx import GraphModule, Node

from .. import _compat
from .._ops.conv2d import conv2d
from .._ops.matmul import matmul
from . import layers, passes, products
from .report import OptimizationReport, report_on
from .weights import Weights

_log = logging.getLogger("ascend_ops")
_DROPOUTS = (
    F.dropout,
    F.dropout1d,
    F.dropout2d,
    F.dropout3d,
    F.alpha_dropout,
    F.feature_alpha_dropout,
)
_CONV2D = {
    "input": None,
    "weight": None,
    "bias": None,
    "stride": 1,
    "padding": 0,
    "dilation": 1,
    "groups": 1,
}


def compile_backend(
    module: GraphModule, example_inputs: Sequence[Any], *, options: Any = None, mode: Any = None
) -> Callable[..., Any]:
    """What `torch.compile` finds under the name "ascend_ops".

    Its `options` are "fast_math", as for `conv2d`, and "report": a function that gets the
    `OptimizationReport` of each graph. The logger "ascend_ops" gets those too, at level INFO.
    """
    options = {"fast_math": False, "report": lambda _: None, **(options or {})}
    if len(options) > 2 or mode not in (None, "default"):
        got = f"mode={mode!r}" if len(options) == 2 else list(options)[2:]
        raise ValueError(f"ascend_ops: the options are 'fast_math' and 'report', got {got}")
    if not isinstance(options["fast_math"], bool) or not callable(options["report"]):
        raise TypeError(
            f"ascend_ops: 'fast_math' must be a bool and 'report' a function, got {options}"
        )

    def tell(report: OptimizationReport) -> None:
        _log.info("%s", report)
        options["report"](report)

    def for_inference(graph_module: GraphModule, _: Any) -> Callable[..., Any]:
        weights = Weights()
        with _compat.real_tensors(), torch.no_grad():
            graph, device = passes.annotated(graph_module, {})
            program, report = passes.run_passes(graph, device, weights, options["fast_math"])
        tell(report)
        return lambda *inputs: program.run(inputs, weights, device)

    def for_training(graph_module: GraphModule, _: Any) -> Callable[..., Any]:
        with _compat.real_tensors():
            graph = passes.annotated(graph_module, {})[0]
            for node in graph.nodes:
                node.meta["reason"] = (
                    "it needs a gradient, which only our conv2d and matmul give here"
                )
            tell(report_on(graph))
        return graph_module.forward

    _drop_idle_dropouts(module)
    if torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in example_inputs):
        for node in module.graph.nodes:
            _use_public_operator(node, options["fast_math"])
        module.recompile()
    return _compat.through_aot_autograd(module, example_inputs, for_inference, for_training)


def _drop_idle_dropouts(module: GraphModule) -> None:
    """Eager torch returns their input itself, which a write in place can tell from a copy."""
    for node in module.graph.nodes:
        if node.target in _DROPOUTS:
            given = inspect.signature(node.target).bind(*node.args, **node.kwargs)
            given.apply_defaults()
            if given.arguments["training"] is False or given.arguments["p"] == 0:
                node.replace_all_uses_with(given.arguments["input"])
                module.graph.erase_node(node)
    module.recompile()


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return matmul(input, weight, bias, transpose_b=True)


def _use_public_operator(node: Node, fast_math: bool) -> None:
    """Those have derivatives of their own."""
    if node.target not in (torch.conv2d, F.linear):
        return
    given: dict[str, Any] = (
        _CONV2D | dict(zip(_CONV2D, node.args, strict=False)) | dict(node.kwargs)
    )
    x, weight, bias = (
        given[name] and given[name].meta["example_value"] for name in ("input", "weight", "bias")
    )
    if x.dtype not in layers.DTYPES or x.device.type not in ("cpu", "npu"):
        return
    sizes = torch.empty([*map(_compat.traced_size, weight.shape)], device="meta")
    if sizes.numel() == 0:
        return
    if node.target is F.linear:
        if weight.dim() == 2 and (
            bias is None or [*map(_compat.traced_size, bias.shape)] == [len(sizes)]
        ):
            node.target = _linear
        return
    try:
        products.conv_options(given, sizes)
    except products.Unsupported:
        return
    node.target, node.args, node.kwargs = conv2d, tuple(given.values()), {"fast_math": fast_math}

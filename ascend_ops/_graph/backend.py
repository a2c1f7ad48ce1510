"""torch.compile(model, backend="ascend_ops"). It freezes nothing: weights are inputs."""

import functools
import inspect
import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch.fx import Graph, GraphModule

from .. import _compat
from . import passes, training
from .report import OptimizationReport, report_on
from .schedule import schedule
from .weights import Weights
from .writes import Writes

_log = logging.getLogger("ascend_ops")
_DROPOUTS = (
    F.dropout,
    F.dropout1d,
    F.dropout2d,
    F.dropout3d,
    F.alpha_dropout,
    F.feature_alpha_dropout,
)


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

    def for_inference(graph_module: GraphModule) -> Callable[[list[Any]], Any]:
        weights = Weights()
        with _compat.real_tensors(), torch.no_grad():
            graph, device, writes = _functional(graph_module)
            program, report = passes.run_passes(graph, device, weights, options["fast_math"])
        tell(report)
        return writes.around(lambda inputs: program.run(inputs, weights, device))

    def partition(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
        forward, backward = training.partition(options["fast_math"], joint, *args, **kwargs)
        with _compat.real_tensors():
            tell(report_on(*(_functional(half)[0] for half in (forward, backward))))
        return forward, backward

    for each in module.modules():  # a checkpoint's part is a module of its own
        if isinstance(each, GraphModule):
            _drop_idle_dropouts(each)
    halves = (functools.partial(_for_training, is_backward=each) for each in (False, True))
    return _compat.through_aot_autograd(module, example_inputs, for_inference, partition, *halves)


def _functional(module: GraphModule) -> tuple[Graph, torch.device, Writes]:
    graph, device = passes.annotated(module, {})
    return graph, device, Writes(graph)


def _for_training(half: GraphModule, is_backward: bool) -> Callable[[list[Any]], Any]:
    weights = Weights()
    with _compat.real_tensors(), torch.no_grad():
        graph, device, writes = _functional(half)
        training.spare_copies(graph, is_backward)
        program = schedule(graph, weights, device)
    return writes.around(lambda inputs: program.run(inputs, weights, device))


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

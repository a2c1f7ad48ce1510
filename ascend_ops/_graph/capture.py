"""Captures a model with torch.export: for any batch if it can, and for single sizes if it must."""

import contextlib
import copy
import inspect
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Graph, Node
from torch.utils.checkpoint import CheckpointFunction

from .. import _compat
from . import layers, nodes, passes
from .signature import Signature

USE_COMPILE = 'torch.compile(model, backend="ascend_ops") can run it'

_COPY_OR_VIEW = ("reshape", "reshape_as", "flatten", "ravel", "contiguous")


@contextlib.contextmanager
def _quietly(level: int = logging.NOTSET) -> Iterator[None]:
    """torch warns of its own deprecated names, and logs a failure as well as raising it."""
    before = logging.root.manager.disable
    logging.disable(max(level, before))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*LeafSpec", FutureWarning)
            yield
    finally:
        logging.disable(before)


@contextlib.contextmanager
def _explained(caller: str = "optimize") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        raise RuntimeError(
            f"{caller}: torch.export cannot capture the model ({type(error).__name__}: "
            f"{first_line}). If the model takes these inputs, {USE_COMPILE}"
        ) from error


def _stand_in(model: nn.Module) -> nn.Module:
    """A copy that shares the tensors. A forward that stores things would leave symbols behind."""
    shared: dict[int, Any] = {}
    for module in model.modules():
        held = (*module.parameters(False), *module.buffers(False), *vars(module).values())
        shared |= {id(x): x for x in held if isinstance(x, Tensor)}
    try:
        return copy.deepcopy(model, shared)
    except (TypeError, RuntimeError, copy.Error):
        return model


def user_inputs(exported: ExportedProgram) -> list[Node]:
    placeholders = exported.graph.find_nodes(op="placeholder")
    pairs = zip(placeholders, exported.graph_signature.input_specs, strict=True)
    return [node for node, spec in pairs if spec.kind == InputKind.USER_INPUT]


class _Exporter:
    def __init__(self, model: nn.Module, args: tuple[Any, ...], dynamic_shapes: Any) -> None:
        self._model, self._args = model, args
        try:
            self._bound = dict(inspect.signature(model.forward).bind(*args).arguments)
        except TypeError as error:
            raise TypeError(f"optimize: example_inputs do not fit the model: {error}") from None
        if hasattr(dynamic_shapes, "dynamic_shapes"):
            dynamic_shapes = dynamic_shapes.dynamic_shapes(model, args)
        if isinstance(dynamic_shapes, (tuple, list)) and len(dynamic_shapes) == len(self._bound):
            dynamic_shapes = dict(zip(self._bound, dynamic_shapes, strict=True))
        self._dynamic = dynamic_shapes or _compat.tree_map(lambda _: None, self._bound)
        if not isinstance(self._dynamic, dict) or self._dynamic.keys() != self._bound.keys():
            rule = f"must have an entry for each of {list(self._bound)}"
            raise ValueError(f"optimize: dynamic_shapes {rule}, got {dynamic_shapes!r}")
        tensors = [x for x in _compat.tree_leaves(args) if isinstance(x, Tensor) and x.dim()]
        self.batch = len(max(tensors, key=Tensor.dim)) if tensors else None

    def _is_batched(self, x: Any) -> bool:
        return isinstance(x, Tensor) and x.dim() > 0 and len(x) == self.batch

    def inputs(self, batch: int | None) -> tuple[Any, ...]:
        """Export reads no values."""

        def resized(x: Any) -> Any:
            if not isinstance(x, Tensor):
                return x
            shape = (batch, *x.shape[1:]) if self._is_batched(x) else x.shape
            order = layers.dim_order(x)
            return torch.empty_permuted(shape, order, dtype=x.dtype, device=x.device)  # type: ignore[arg-type]

        return _compat.tree_map(resized, self._args)

    def export(self, batch: int | None, any_batch: bool, strict: bool = False) -> ExportedProgram:
        def dims_of(x: Any, given: Any) -> Any:
            if not self._is_batched(x):
                return given
            dims = dict(enumerate(given) if isinstance(given, (tuple, list)) else given or {})
            dims = {dim + x.dim() if dim < 0 else dim: rule for dim, rule in dims.items()}
            own = dims.get(0)
            return dims | {0: (Dim.AUTO if own is None else own) if any_batch else Dim.STATIC}

        dynamic = {
            name: _compat.tree_map(
                dims_of,
                value,
                self._dynamic[name]
                if self._dynamic[name] is not None
                else _compat.tree_map(lambda _: None, value),
            )
            for name, value in self._bound.items()
        }
        with _quietly(logging.CRITICAL), torch.no_grad():
            model, args = _stand_in(self._model), self.inputs(batch)
            return torch.export.export(model, args, dynamic_shapes=dynamic, strict=strict)


def capture(
    model: nn.Module, args: tuple[Any, ...], dynamic_shapes: Any, other_batches: bool
) -> list[tuple[ExportedProgram, Signature]]:
    """Export takes a batch that may change to be at least 2, so 1 gets a graph of its own."""
    exporter = _Exporter(model, args, dynamic_shapes)
    batch, found = exporter.batch, []

    def attempt(size: int | None, any_batch: bool, strict: bool = False) -> None:
        exported = exporter.export(size, any_batch, strict)
        signature = Signature(exported, user_inputs(exported), takes_one=False)
        if signature.takes_other_batches or (size in (batch, 1) and not is_covered(size)):
            found.append((exported, signature))

    def is_covered(size: int | None) -> bool:
        leaves = _compat.tree_leaves(exporter.inputs(size))
        return any(signature.objection(leaves) is None for _, signature in found)

    if batch is not None and other_batches:
        # Python's len() fixes the batch unless Dynamo traces it. So does a model that remembers
        # the shape of its last input, if it meets that again.
        size = max(batch, 2)
        for traced, strict in ((size, False), (size + 1, False), (size, True)):
            with contextlib.suppress(Exception):
                attempt(traced, any_batch=True, strict=strict)
            if any(signature.takes_other_batches for _, signature in found):
                break
        found.reverse()
    if not is_covered(batch):
        with _explained():
            attempt(batch, any_batch=False)
    if batch is not None and other_batches and not is_covered(1):
        with contextlib.suppress(Exception):
            attempt(1, any_batch=False)
    return found


def with_gradients(model: nn.Module, args: tuple[Any, ...]) -> ExportedProgram:
    """For these sizes alone, in the model's present mode."""
    linked = _compat.around_custom_functions(_passing_gradients)
    with _explained("estimate"), _quietly(logging.CRITICAL), linked:
        return torch.export.export(_stand_in(model), args, strict=False)


def _passing_gradients(function: type, apply: Any, *args: Any) -> Any:
    """Export records a custom function's forward alone, through which no gradient may pass."""
    if function is CheckpointFunction:
        return args[0](*args[2:])
    link = sum(x.sum() for x in args if isinstance(x, Tensor) and x.requires_grad)
    return _compat.tree_map(
        lambda y: (y + 0 * link).to(y.dtype) if isinstance(y, Tensor) and y.requires_grad else y,
        apply(*args),
    )


def _without_dropouts(exported: ExportedProgram) -> ExportedProgram:
    """In eval mode, eager dropout returns its input, where torch's trace would make a copy. A write
    in place behind it tells the two apart.
    """
    if not any(map(_is_idle_dropout, exported.graph.nodes)) or not any(
        map(_writes, exported.graph.nodes)
    ):
        return copy.copy(exported)
    held = [*exported.state_dict.values(), *exported.constants.values()]
    exported = copy.deepcopy(exported, {id(x): x for x in held})
    for node in filter(_is_idle_dropout, exported.graph.nodes):
        node.target, node.args, node.kwargs = nodes.aten.alias.default, node.args[:1], {}
    exported.graph_module.recompile()
    return exported


def _is_idle_dropout(node: Node) -> bool:
    if nodes.op(node).removeprefix("feature_").removeprefix("alpha_") != "dropout":
        return False
    given = nodes.named_arguments(node)
    return not given["train"] or given["p"] == 0


def depends_on_layout(exported: ExportedProgram) -> bool:
    """Whether it writes to a tensor that another layout of the inputs might turn into a copy."""
    for node in filter(_writes, exported.graph.nodes):
        target = node.args[0]
        while isinstance(target, Node) and (nodes.is_view(target) or _writes(target)):
            if nodes.op(target) in _COPY_OR_VIEW or target.kwargs.get("memory_format"):
                return True
            target = target.args[0]
        if isinstance(target, Node) and target.op == "placeholder":
            return True
    return False


def _writes(node: Node) -> bool:
    return nodes.op(node).endswith("_") and not nodes.op(node).startswith("_")


def functional_graph(exported: ExportedProgram) -> tuple[Graph, torch.device]:
    """The program's graph, with its weights frozen and its writes to inputs at the end."""
    with _explained(), _quietly(), torch.no_grad():
        exported = _without_dropouts(exported)
        exported.example_inputs = None  # torch 2.9 would check them, which fails for *args
        exported = exported.run_decompositions({})
    held = {**exported.state_dict, **exported.constants}
    specs = exported.graph_signature
    frozen = {spec.arg.name: held[spec.target] for spec in specs.input_specs if spec.target}
    for name, value in frozen.items():
        if isinstance(value, Tensor) and value.is_meta:
            raise ValueError(f"optimize: the model's tensors must have values, but {name} is meta")
    graph, device = passes.annotated(exported.graph_module, frozen)
    result = graph.output_node()
    inputs = {node.target: node for node in graph.find_nodes(op="placeholder")}
    written: dict[Any, Node] = {}
    outputs = []
    for spec, value in zip(specs.output_specs, result.args[0], strict=True):  # type: ignore[arg-type]
        if spec.kind == OutputKind.USER_OUTPUT:
            with graph.inserting_before(result):
                outputs.append(_rebased(value, written))
        elif spec.kind == OutputKind.USER_INPUT_MUTATION:
            with graph.inserting_before(result):
                nodes.emit(nodes.aten.copy_.default, inputs[spec.target], value)
            written[value] = inputs[spec.target]
        else:
            raise ValueError(
                f"optimize: model must not change its state, but it writes {spec.target}. "
                f"If that is meant, {USE_COMPILE}"
            )
    result.args = (outputs,)
    return graph, device


def _rebased(value: Any, written: dict[Node, Node]) -> Any:
    """A result that is the new value of an input, or a view of that, shares the input's memory."""
    if not isinstance(value, Node) or value in written or not nodes.is_view(value):
        return written.get(value, value)
    source = value.all_input_nodes[0]
    if (rebased := _rebased(source, written)) is source:
        return value
    return value.graph.node_copy(value, lambda each: rebased if each is source else each)

"""optimize(), and the module that it returns."""

import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.export import ExportedProgram
from torch.fx import Graph, GraphModule

from .. import _compat
from .._backends import npu
from . import capture, layers, nodes, passes
from .program import Program
from .report import OptimizationReport
from .segment import MOST_SHAPES, Segment
from .signature import Signature
from .weights import Weights


class _Variant(NamedTuple):
    """The model, for the inputs of one signature."""

    signature: Signature
    program: Program
    structure: Any  # of its result
    orders: list[Any] | None  # each input's order in memory, if its writes in place depend on that
    writes_inputs: bool


def optimize(
    model: nn.Module | ExportedProgram,
    example_inputs: tuple[Any, ...] | None = None,
    *,
    dynamic_shapes: Any = None,
    fast_math: bool = False,
) -> "OptimizedModule":
    """Returns a module for inference that computes `model` on our kernels, with frozen weights.

    It runs where its inputs are: on an NPU, on the CPU, or inside `simulate()`. Its `report` names
    what is left to torch. `model` stays as it was, and shares nothing with the result.

    Args:
        model: a module in eval mode, or an ExportedProgram.
        example_inputs: a tuple of arguments, as for `torch.export`. An ExportedProgram needs none.
        dynamic_shapes: as for `torch.export`. The batch size may change without it.
        fast_math: trades accuracy for speed in the convolutions, as for `conv2d`.

    Raises:
        ValueError: the model is in training mode, or changes its own buffers.
        RuntimeError: `torch.export` cannot capture it.
    """
    return freeze(model, example_inputs, dynamic_shapes, fast_math, other_batches=True)


@torch.inference_mode(False)  # or the buffers could not be loaded into
def freeze(
    model: Any, example_inputs: Any, dynamic_shapes: Any, fast_math: bool, other_batches: bool
) -> "OptimizedModule":
    """Without `other_batches` it takes less than half the time."""
    if not isinstance(fast_math, bool):
        raise TypeError(f"optimize: fast_math must be a bool, got {fast_math!r}")
    _refuse_autocast()
    if isinstance(model, ExportedProgram):
        if dynamic_shapes is not None:
            raise ValueError(
                "optimize: dynamic_shapes must be None for an ExportedProgram, which has its own"
            )
        _check_graph(model.graph)
        inputs = capture.user_inputs(model)
        if model.range_constraints:
            _compat.recall_guards(model, [node.meta["val"] for node in inputs])
        captured = [(model, Signature(model, inputs, takes_one=True))]
        names = model.module_call_graph[0].signature.forward_arg_names or ()
        example = None
    else:
        _check_module(model, example_inputs)
        captured = capture.capture(model, example_inputs, dynamic_shapes, other_batches)
        names = _positional_names(model)
        example = _compat.tree_leaves(example_inputs)
    weights, variants, reports = Weights(), [], []
    for exported, signature in captured:
        graph, device = capture.functional_graph(exported)
        with torch.no_grad():
            program, report = passes.run_passes(graph, device, weights, fast_math)
        variants.append(_variant(exported, signature, program))
        reports.append((example is not None and signature.objection(example) is not None, report))
    report = min(reports, key=lambda each: each[0])[1]
    arguments = _Arguments(captured[0][0].call_spec.in_spec, names)
    optimized = OptimizedModule(variants, weights, arguments, report)
    optimized.prepare(device)
    return optimized


def _variant(exported: ExportedProgram, signature: Signature, program: Program) -> _Variant:
    traced = [node.meta["val"] for node in capture.user_inputs(exported)]
    return _Variant(
        signature,
        program,
        _compat.Structure(exported.call_spec.out_spec),
        _orders(traced) if capture.depends_on_layout(exported) else None,
        any(call.function is nodes.aten.copy_.default for call in program.calls),
    )


def _orders(leaves: Sequence[Any]) -> list[Any]:
    return [layers.dim_order(x) if isinstance(x, Tensor) else None for x in leaves]


def _check_writes(variant: _Variant, leaves: Sequence[Any]) -> None:
    """The graph has one answer to which tensors share memory."""
    if variant.orders is not None:
        for x, order in zip(leaves, variant.orders, strict=True):
            if order is not None and not x.permute(order).is_contiguous():
                raise RuntimeError(
                    "optimize: a model that writes to its inputs, or in place through a reshape, "
                    f"needs dense inputs with the example's layout, got strides {x.stride()}. "
                    f"For any layout, {capture.USE_COMPILE}"
                )
    if variant.writes_inputs:
        memories = [
            x.untyped_storage().data_ptr() for x in leaves if isinstance(x, Tensor) and x.numel()
        ]
        if len(set(memories)) < len(memories):
            raise RuntimeError(
                "optimize: a model that writes to its inputs needs inputs that share no memory. "
                f"For those, {capture.USE_COMPILE}"
            )


def _check_module(model: Any, example_inputs: Any) -> None:
    if not isinstance(model, nn.Module) or isinstance(model, OptimizedModule):
        rule = "must be an nn.Module that is not optimized yet, or an ExportedProgram"
        raise TypeError(f"optimize: model {rule}, got {type(model).__name__}")
    if not isinstance(example_inputs, tuple):
        rule = "must be a tuple of arguments, such as (x,)"
        raise TypeError(f"optimize: example_inputs {rule}, got {type(example_inputs).__name__}")
    if isinstance(model, GraphModule) and hasattr(model, "range_constraints"):
        _check_graph(model.graph)  # an ExportedProgram's module, which cannot leave training mode
        return
    for name, module in model.named_modules():
        if module.training:
            _refuse_training(name or "it")


def _check_graph(graph: Graph) -> None:
    for node in graph.nodes:
        if "dropout" in nodes.op(node) or "batch_norm" in nodes.op(node):
            given = nodes.named_arguments(node)
            is_tracking = given.get("training") and given.get("running_mean")
            if is_tracking or (given.get("train") and given["p"]):
                _refuse_training(nodes.label_of(node))


def _refuse_training(name: str) -> None:
    raise ValueError(
        f"optimize: model must be in eval mode, but {name} is in training mode. "
        'Call model.eval(), or train with torch.compile(model, backend="ascend_ops")'
    )


def _positional_names(model: nn.Module) -> list[str]:
    parameters = inspect.signature(model.forward).parameters.values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _refuse_autocast() -> None:
    if _compat.any_autocast() or (hasattr(torch, "npu") and torch.is_autocast_enabled("npu")):
        raise RuntimeError(
            "optimize: autocast must be off, as the dtypes are frozen. "
            'Convert the model first, or use torch.compile(model, backend="ascend_ops")'
        )


class _Arguments:
    """Flattens a call's arguments as the example's were, be they given by position or by name."""

    def __init__(self, spec: Any, names: Sequence[str]) -> None:
        self._structure = _compat.Structure(spec)
        args, kwargs = _compat.children_of_spec(spec)
        self._count, self._keywords = args.num_children, tuple(kwargs.context)
        self._names = (*names[: self._count], *[""] * self._count)[: self._count]
        self._is_flat = not self._keywords and all(
            c.is_leaf() for c in _compat.children_of_spec(args)
        )

    def leaves(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Sequence[Any]:
        if self._is_flat and not kwargs and len(args) == self._count:
            return args
        rest = self._names[len(args) :]
        if len(args) > self._count or kwargs.keys() != {*rest, *self._keywords}:
            wanted = ", ".join(name or "..." for name in (*self._names, *self._keywords))
            got = f"{len(args)} by position and {list(kwargs)} by name"
            raise TypeError(f"optimize: the arguments must be the example's ({wanted}), got {got}")
        args = (*args, *(kwargs[name] for name in rest))
        try:
            return self._structure.spec.flatten_up_to(
                (args, {k: kwargs[k] for k in self._keywords})
            )
        except ValueError as error:
            raise TypeError(
                f"optimize: the arguments must be nested as the example's: {error}"
            ) from None


def _finish_calls(device: torch.device) -> None:
    """One that is queued on another stream may still read the weights there."""
    if device.type == "npu":
        npu.runtime().synchronize(device)


def _reload(module: Any, _: Any) -> None:
    module.refresh()


class OptimizedModule(nn.Module):
    """What `optimize` returns.

    Its buffers are the folded weights in torch's layouts, and stay on the CPU. A device gets its
    own packed copy from `to`, or in the first call on it.
    """

    def __init__(
        self,
        variants: list[_Variant],
        weights: Weights,
        arguments: _Arguments,
        report: OptimizationReport,
    ) -> None:
        super().__init__()
        self.report = report
        self.training = False
        self._variants, self._weights, self._arguments = variants, weights, arguments
        self._chosen: dict[Any, _Variant] = {}
        for name, x in weights.tensors.items():
            self.register_buffer(name, x)
        self.register_load_state_dict_post_hook(_reload)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():
            return torch.compiler.disable(self._run)(args, kwargs)
        return self._run(args, kwargs)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        _refuse_autocast()
        if torch.jit.is_tracing() or torch.compiler.is_exporting() or _compat.in_forward_mode():
            raise RuntimeError(
                "optimize: the result cannot be traced or differentiated: use the model itself"
            )
        if _compat.in_transform():
            raise RuntimeError(
                "optimize: the result cannot run under vmap or another torch.func transform: "
                "give it the whole batch, or use the model itself"
            )
        if not all(map(operator.is_, self._buffers.values(), self._weights.tensors.values())):
            raise RuntimeError(
                "optimize: the weights are frozen: only load_state_dict changes them"
            )
        leaves = self._arguments.leaves(args, kwargs)
        key = tuple(
            [
                (x.shape, x.dtype, x.device, x.layout, x.requires_grad and torch.is_grad_enabled())
                if isinstance(x, Tensor)
                else (type(x), repr(x))
                for x in leaves
            ]
        )
        variant = self._chosen.get(key) or self._choose(key, leaves)
        _check_writes(variant, leaves)
        results = variant.program.run(leaves, self._weights, passes.device_of(leaves))
        return variant.structure.spec.unflatten(results)

    def _choose(self, key: Any, leaves: Sequence[Any]) -> _Variant:
        tensors = [x for x in leaves if isinstance(x, Tensor)]
        if torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
            raise RuntimeError(
                "optimize: an input requires a gradient, but the result is for inference. Call it "
                'under torch.no_grad(), or use torch.compile(model, backend="ascend_ops")'
            )
        for x in tensors:
            if x.layout != torch.strided:
                raise TypeError(f"optimize: the inputs must be dense tensors, got {x.layout}")
        if len(devices := {str(x.device) for x in tensors if x.dim()}) > 1:
            raise RuntimeError(f"optimize: the inputs must be on one device, got {sorted(devices)}")
        objections = []
        for variant in self._variants:
            objections.append(variant.signature.objection(leaves))
            if objections[-1] is None:
                if len(self._chosen) >= MOST_SHAPES:
                    self._chosen.clear()
                self._chosen[key] = variant
                return variant
        telling = [each for each in objections if each and not each.startswith("dimension 0")]
        if not telling and not any(each.signature.takes_other_batches for each in self._variants):
            fixed = "torch.export has fixed the batch size"
            telling = [f"{objections[0]}: {fixed}. For any size, {capture.USE_COMPILE}"]
        raise RuntimeError(f"optimize: {(telling or objections)[0]}")

    def train(self, mode: bool = True) -> "OptimizedModule":
        if mode:
            raise RuntimeError(
                "optimize: the result is for inference, and cannot enter training mode"
            )
        return self

    def refresh(self) -> None:
        """Takes up the buffers' present values."""
        tensors = {name: x.cpu() for name, x in self.named_buffers(remove_duplicate=False)}
        for name, x in tensors.items():
            setattr(self, name, x)
        for device in self._weights.devices():
            _finish_calls(device)
        self._weights.update(tensors)

    def prepare(self, device: torch.device) -> None:
        """Puts the weights on an NPU now, rather than in the first call."""
        for variant in self._variants if device.type == "npu" else ():
            self._weights.on(device, variant.program.constants)
            for call in variant.program.calls:
                if isinstance(call.target, Segment):
                    call.target.prepare(self._weights, device)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.refresh()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_chosen": {}}

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> "OptimizedModule":
        """The body of `to`, `half` and the like. Moving frees the copies on other devices."""
        held = (*self._variants[0].signature.dtypes, *(x.dtype for x in self.buffers()))
        dtype = next((each for each in held if each.is_floating_point), torch.float32)
        moved = fn(torch.empty(0, dtype=dtype, device="cpu"))
        if moved.dtype != dtype:
            raise TypeError(
                f"optimize: the weights are frozen in {dtype}, and cannot become {moved.dtype}. "
                "Convert the model, and optimize it again"
            )
        for device in self._weights.devices() - {moved.device}:
            if fn(torch.empty(0, dtype=dtype, device=device)).device != device:
                _finish_calls(device)
                self._weights.forget(device)
        self.prepare(moved.device)
        return self

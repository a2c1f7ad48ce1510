"""An operator's definition, and the way from its public function to whatever computes a call."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, get_type_hints

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.overrides import handle_torch_function, has_torch_function

from .. import _compat
from .._backends.call import Call
from .._backends.shortcuts import key_of
from . import arguments, dispatcher, memo, sharding
from .cpu_route import CpuRoute, are_ordinary

Tensors = tuple[Any, ...]  # an optional one may be None

OPERATORS: list["Operator"] = []


class Operator:
    """One overload under torch.ops.ascend_ops. Its other half is csrc/ops/<operator>/op.h.

    Functions below take the tensors and then one `options`, and return a tensor or a tuple of them.

    Args:
        function: the public function. Its keywords are the options' names.
        signature: the schema without the options, as in `".Scalar(Tensor a) -> Tensor"`.
        options: a NamedTuple of the other arguments, each annotated with an `arguments.Kind`.
        empty_outputs: checks the call and allocates its results. Sizes may be symbolic.
        aten: computes a checked call with torch's own operators, changing nothing in place.
        derivatives: for both modes of autograd.
        vmap: as for `torch.library.register_vmap`.
        splits: takes the number of ranks and shapes in place of tensors, and yields each
            `sharding.Split` for DTensor. Without one that suits, every rank computes the whole.
        complete: takes the tensors and a dict of options, and settles those that depend on others.
        autocast: whether the tensors are cast to the active dtype, as for `F.conv2d`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        signature: str,
        options: Any,
        *,
        empty_outputs: Callable[..., Any],
        aten: Callable[..., Any],
        derivatives: type[dispatcher.Derivatives],
        vmap: Callable[..., Any],
        splits: Callable[..., Iterator[sharding.Split]] | None = None,
        complete: Callable[..., dict[str, Any]] | None = None,
        autocast: bool = False,
    ) -> None:
        self.function, self.name, self.options = function, function.__name__, options
        self.empty_outputs, self.aten, self.autocast = empty_outputs, aten, autocast
        self.derivatives, self.vmap, self._complete = derivatives, vmap, complete
        self.splits = splits
        head, arrow, returns = signature.partition(") -> ")
        self._tensors = [(name, not mark) for mark, name in re.findall(r"Tensor(\??) (\w+)", head)]
        hints = get_type_hints(options, include_extras=True)
        self._kinds = [(name, hint.__metadata__[-1]) for name, hint in hints.items()]
        defaults = {name: f"={value!r}" for name, value in options._field_defaults.items()}
        fields = (f", {kind.schema} {name}{defaults.get(name, '')}" for name, kind in self._kinds)
        self.schema = "".join([self.name, head, *fields, arrow, returns])
        self._parsed: dict[bytes, dict[str, Any]] = {}
        self._direct, self.from_dispatcher = CpuRoute(self, False), CpuRoute(self, True)
        self.overload = dispatcher.register(self)
        OPERATORS.append(self)
        sharding.announce(self)

    def __call__(self, tensors: Tensors, given: tuple[Any, ...]) -> Any:
        """The body of the public function. `given` has the options as they were spelled."""
        # The dispatcher's two trips into Python cost several times as much as a small kernel.
        if not (is_dynamo_compiling() or has_torch_function(tensors)):
            result = self._direct.repeat(tensors, given)
            if result is not None:
                return result
        key = key_of(given) if _compat.nothing_intercepts() else None
        if key is None or has_torch_function(tensors):
            return self._intercepted(tensors, given)
        if are_ordinary(tensors) and not (self.autocast and torch.is_autocast_enabled("cpu")):
            return self._direct.run(tensors, given)
        return self._dispatched(tensors, self.parse(tensors, given, key))

    def _intercepted(self, tensors: Tensors, given: tuple[Any, ...]) -> Any:
        compiling = torch.compiler.is_compiling()
        if not compiling and has_torch_function((*tensors, *given)):  # as torch.fx's proxies have
            keywords = dict(zip(self.options._fields, given, strict=True))
            named = [(name, x) for (name, _), x in zip(self._tensors, tensors, strict=True)]
            keyword_only = self.function.__kwdefaults__ or {}
            leading = [x for name, x in named if name not in keyword_only]
            keywords.update(named[len(leading) :])
            return handle_torch_function(self.function, (*tensors, *given), *leading, **keywords)
        values = self.parse(tensors, given)
        if dispatcher.exports_to_onnx():
            return self.aten(*tensors, self.options(*values))
        return self.overload(*tensors, *values) if compiling else self._dispatched(tensors, values)

    def _dispatched(self, tensors: Tensors, values: tuple[Any, ...]) -> Any:
        """A call on an NPU does not pass through Python again. Python's checks, which take as long
        as the rest of it, run only to word a refusal as on every other device.
        """
        sharding.notice(tensors)
        try:
            return self.overload(*tensors, *values)
        except RuntimeError as error:
            if not dispatcher.any_on_npu(tensors) or torch.is_autocast_enabled("npu"):
                raise
            refusal = error
        self.empty_outputs(*tensors, self.options(*values))
        raise refusal

    def parse(
        self, tensors: Tensors, given: Sequence[Any], key: bytes | None = None
    ) -> tuple[Any, ...]:
        """Brings the options, in all their spellings, to the form that the schema takes."""
        self.require_tensors(tensors)
        values = self._parsed.get(key) if key else None
        if values is None:
            values = {
                name: kind.parse(self.name, name, value)
                for (name, kind), value in zip(self._kinds, given, strict=True)
            }
            if key:
                memo.remember(self._parsed, key, values, given)
        return tuple((self._complete(*tensors, values) if self._complete else values).values())

    def require_tensors(self, tensors: Tensors) -> None:
        for (name, required), x in zip(self._tensors, tensors, strict=True):
            if required or x is not None:
                arguments.require_tensor(self.name, name, x)

    def split(self, args: Sequence[Any]) -> tuple[Tensors, Sequence[Any]]:
        """The dispatcher's arguments. It leaves out trailing ones that equal their defaults."""
        count = len(self._tensors)
        return (*args, *[None] * count)[:count], args[count:]

    def options_from_schema(self, values: Sequence[Any]) -> Any:
        """The dispatcher holds neither a list to its length nor a string to its choices."""
        options = self.options(*(tuple(v) if isinstance(v, list) else v for v in values))
        for (name, kind), value in zip(self._kinds, options, strict=True):
            if kind.schema.startswith("str"):
                kind.parse(self.name, name, value)
            elif kind.schema.startswith("int[") and kind.schema != f"int[{len(value)}]":
                arguments.refuse(self.name, name, f"must have {kind.schema[4:-1]} values", value)
        return options

    def describe(self, tensors: Tensors, options: Any, outputs: Sequence[Tensor]) -> Call:
        named = {name: x for (name, _), x in zip(self._tensors, tensors, strict=True)}
        return Call(self.name, named | options._asdict(), outputs)


def decompositions(*names: str) -> dict[Any, Callable[..., Any]]:
    """A table that replaces the named operators, or all of them, by torch's own.

    It is for back ends that cannot call our kernels. `ExportedProgram.run_decompositions` takes it,
    and so does torchair's `get_npu_backend`, as `custom_decompositions`.
    """
    known = sorted({each.name for each in OPERATORS})
    for name in names:
        if name not in known:
            raise ValueError(f"decompositions: a name must be one of {known}, got {name!r}")
    if {"conv2d", "fused_conv2d_maxpool"} & set(names):  # which become these under autograd
        names += ("conv2d_with_choices", "conv2d_backward")
    return {
        each.overload: functools.partial(dispatcher.decomposed, each)
        for each in OPERATORS
        if each.name in (names or known)
    }

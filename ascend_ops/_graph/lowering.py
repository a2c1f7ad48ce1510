"""Turns a segment's layers into a chain, for inputs of one shape and layout."""

import abc
import collections
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._backends.chain import Chain
from . import layers, limits
from .arena import Buffer
from .layers import CHANNELS_LAST
from .program import Call, Program, references, resolve
from .steps import NO_EPILOGUE, UNIT_FILTER, Place, Steps
from .weights import Pack, Recipe, Weights

_RESHAPE = torch.ops.aten.reshape.default
_PASSED_ON = (
    *UNIT_FILTER,
    "x",
    "bias",
    "scale",
    "shift",
    "residual",
    "activation",
    "negative_slope",
)
_PRODUCTS = (layers.product_layer, layers.linear_layer)
_WRITES_IMAGES = (
    layers.conv_layer,
    layers.transposed_layer,
    layers.channel_layer,
    layers.average_layer,
    layers.concatenation,
)


class Lowered(NamedTuple):
    chain: Chain  # its inputs are the pack's bytes, and then the segment's tensors
    pack: Pack
    outputs: list[tuple[torch.Size, tuple[int, ...], torch.dtype]]  # sizes, strides and dtype
    run_on_cpu: Callable[[list[Tensor], list[Tensor]], None] | None = None  # inputs, outputs


class Lowering(abc.ABC):
    """A back end's subclass says which steps take the layers that have weights."""

    _STEPS = Steps

    def __init__(
        self,
        program: Program,
        orders: Sequence[tuple[int, ...]],
        inputs: Sequence[Any],
        weights: Weights,
    ) -> None:
        self._calls = {call.name: call for call in program.calls}
        self._frozen, self._steps, self._label = set(program.constants), self._STEPS(), ""
        self._weights = weights
        self._places: dict[str, Any] = {}
        self._shapes: dict[str, Any] = {}
        for name in program.constants:
            x = self._shapes[name] = weights.tensors[name].to("meta")
            order = CHANNELS_LAST if x.dim() == 4 else None
            self._places[name] = Place(Recipe("plain", (name,)), Place.new(x, order).layout)
        self._slots: list[Tensor] = []  # the layouts of all but the first, which is the pack
        for name, x in zip(program.inputs, inputs, strict=True):
            self._shapes[name] = self._places[name] = x
            if isinstance(x, Tensor):
                self._places[name] = self._in_next_slot(x)
                self._shapes[name] = self._places[name].layout
        self._users = collections.defaultdict(list)
        for call in program.calls:
            self._shapes[call.name] = call.run(self._shapes)
            for name in references((call.args, call.kwargs)):
                self._users[name].append(call)
        self._outputs = {
            ref.name: self._in_next_slot(Place.new(self._shapes[ref.name], order).layout)
            for ref, order in zip(program.outputs, orders, strict=True)
        }

    def lowered(self, device: torch.device) -> Lowered:
        outputs = self._outputs
        for call in reversed(self._calls.values()):
            if call.function in layers.ALL:
                self._choose_place(call, outputs)
        for call in self._calls.values():
            self._label = call.label
            if call.function in layers.ALL:
                self._add_layer(call)
            else:
                self._places[call.name] = self._view(call)
            if call.name in outputs and outputs[call.name] is not self._places[call.name]:
                self._steps.copy(self._places[call.name], outputs[call.name], call.label)
        pack = self._weights.pack(self._steps.recipes(), device)
        layouts = [(x.shape, x.stride(), x.dtype) for _, x in outputs.values()]
        return Lowered(self._steps.chain(pack, 1 + len(self._slots)), pack, layouts)

    @abc.abstractmethod
    def _add_product(self, call: Call, given: dict[str, Any], out: Place, flops: int) -> bool:
        """Takes a product of two tensors, and may take a linear layer. Returns whether it did."""

    @abc.abstractmethod
    def _frozen_filters(
        self, call: Call, given: dict[str, Any], names: tuple[Any, ...]
    ) -> dict[str, Any]:
        """The arguments of a `conv_layer` that stand for its frozen weight and bias."""

    def _in_next_slot(self, x: Tensor) -> Place:
        layout = torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")
        self._slots.append(layout)
        return Place(Buffer(x.nbytes, len(self._slots)), layout)

    def _choose_place(self, call: Call, outputs: dict[str, Place]) -> None:
        """A layer writes where its result is wanted: in a whole, in an output, or flattened."""
        shape, users = self._shapes[call.name], self._users[call.name]
        if call.name not in self._places:
            only_reshaped = all(user.function is _RESHAPE for user in users)
            wanted = outputs.get(call.name) or (Place.new(shape) if only_reshaped else None)
            if wanted is None or not self._can_write(call, wanted, only_reshaped):
                wanted = Place.new(shape, CHANNELS_LAST if _is_of_images(call) else None)
            self._places[call.name] = wanted
        if call.function is layers.concatenation:
            places = _parts_of(call, self._places[call.name], self._shapes)
            for part, place in zip(call.kwargs["parts"], places, strict=True):
                maker = self._calls.get(part.name)
                is_free = maker and _is_of_images(maker) and part.name not in self._places
                if is_free and self._can_write(maker, place, len(self._users[part.name]) == 1):
                    self._places[part.name] = place

    def _can_write(self, call: Any, place: Place, may_be_planar: bool) -> bool:
        if not _is_of_images(call):
            return place.layout.is_contiguous()
        if place.is_channels_last():
            return True
        spreads = call.function is layers.transposed_layer or call.kwargs.get("upsample")
        if not may_be_planar or not place.is_planar() or spreads:
            return False
        parts = (
            _parts_of(call, place, self._shapes) if call.function is layers.concatenation else ()
        )
        return all(part.is_planar() for part in parts)

    def _view(self, call: Call) -> Place:
        source = self._places[call.args[0].name]
        if call.function is _RESHAPE:
            return self._reshaped(source, self._shapes[call.name].shape)
        args, kwargs = resolve((call.args[1:], call.kwargs), self._shapes)
        return source.viewed(lambda x: call.function(x, *args, **kwargs))

    def _copied(self, source: Place) -> Place:
        copy = Place.new(source.layout)
        self._steps.copy(source, copy, self._label)
        return copy

    def _reshaped(self, source: Place, shape: Sequence[int]) -> Place:
        try:
            return source.viewed(lambda x: x.view(shape))
        except (RuntimeError, ValueError):
            return self._copied(source).viewed(lambda x: x.view(shape))

    def _as_image(self, features: Place) -> Place:
        *rows, channels = features.layout.shape
        flat = self._reshaped(features, (math.prod(rows), channels))
        return flat.viewed(lambda x: x[None, None].permute(0, 3, 1, 2))

    def _add_layer(self, call: Call) -> None:
        layer, out = call.function, self._places[call.name]
        given = resolve(call.kwargs, self._places)
        if layer is layers.concatenation:
            for part, place in zip(given["parts"], _parts_of(call, out, self._shapes), strict=True):
                if not part.is_same(place):
                    self._steps.copy(part, place, call.label)
            return
        flops = layers.flops(layer, resolve(call.kwargs, self._shapes), out.layout)
        if layer in _PRODUCTS and self._add_product(call, given, out, flops):
            return
        if layer is layers.average_layer:
            name, arguments = "average_layer", _average(given)
        else:
            arguments = {**UNIT_FILTER, **NO_EPILOGUE, **(given.get("pool") or {})}
            arguments |= {key: given[key] for key in _PASSED_ON if key in given}
            if not _is_of_images(call):
                out = self._as_image(out)
                for key in ("x", "residual"):
                    arguments[key] = given.get(key) and self._as_image(given[key])
            if layer is layers.channel_layer or _is_small_depthwise(given):
                name, arguments = "channel_layer", arguments | self._for_channels(call, given)
            else:
                name, arguments = "conv_layer", arguments | self._for_filters(call, given)
        self._steps.add(name, arguments, out, call.label, flops)

    def _for_channels(self, call: Call, given: dict[str, Any]) -> dict[str, Any]:
        taps = given.get("weight")
        if call.function is layers.conv_layer:
            taps = given["weight"].viewed(lambda x: x.permute(1, 2, 3, 0))
            if (name := call.kwargs["weight"].name) in self._frozen:
                taps = Place(Recipe("depthwise", (name,)), Place.new(taps.layout).layout)
        elif taps is not None:  # a vector or a gate
            taps = taps.viewed(lambda x: x[None, None, None] if x.dim() == 1 else x.movedim(1, 3))
        if taps is not None and 1 not in (taps.layout.shape[3], taps.layout.stride(3)):
            taps = self._copied(taps)
        return {"weight": taps, "upsample": given.get("upsample") or (1, 1)}

    def _frozen_names(self, call: Call) -> tuple[str | None, ...] | None:
        """Of the weight and the bias, if they can be packed once."""
        names = tuple(ref and ref.name for ref in (call.kwargs["weight"], call.kwargs["bias"]))
        return names if all(name is None or name in self._frozen for name in names) else None

    def _for_filters(self, call: Call, given: dict[str, Any]) -> dict[str, Any]:
        options = {"groups": given.get("groups", 1), "fast_math": given.get("fast_math", False)}
        weight, bias, names = given["weight"], given["bias"], self._frozen_names(call)
        if call.function is layers.transposed_layer:
            filters, channels, rows, columns = weight.layout.shape
            options |= {"groups": rows * columns, "spread_rows": rows, "spread_cols": columns}
        if names:
            return options | self._frozen_filters(call, given, names)
        if call.function is layers.transposed_layer:
            taps = weight.viewed(lambda x: x.permute(2, 3, 0, 1))
            weight = self._reshaped(taps, (-1, channels))
            if bias is not None:
                bias = self._reshaped(
                    bias.viewed(lambda x: x.expand(rows * columns, filters)), (-1,)
                )
        return options | {"weight": as_filters(weight), "bias": bias}


def as_filters(weight: Place) -> Place:
    return weight.viewed(lambda x: x if x.dim() == 4 else x[..., None, None])


def _is_of_images(call: Call) -> bool:
    return call.function in _WRITES_IMAGES and call.kwargs.get("axis", 1) == 1


def _parts_of(call: Call, whole: Place, shapes: dict[str, Any]) -> list[Place]:
    dim = call.kwargs["dim"]
    sizes = [shapes[part.name].shape[dim] for part in call.kwargs["parts"]]
    return [Place(whole.buffer, view) for view in whole.layout.split(sizes, dim)]


def _is_small_depthwise(given: dict[str, Any]) -> bool:
    filters, channels, *size = given["weight"].layout.shape
    is_depthwise = channels == 1 and filters == given.get("groups", 1) > 1
    return is_depthwise and limits.fits_vector_cores(
        given.get("pool"), size, given["stride"], given["dilation"]
    )


def _average(given: dict[str, Any]) -> dict[str, Any]:
    whole = tuple(given["x"].layout.shape[2:])
    pool = given["pool"] or layers.NO_POOL | {"pool": whole, "pool_stride": whole}
    return {"x": given["x"], **pool, "count_include_pad": given.get("count_include_pad", True)}

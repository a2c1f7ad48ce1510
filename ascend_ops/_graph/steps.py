"""The steps of a chain while its tensors have buffers, but those have no addresses yet."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._backends.chain import ARENA, Chain, Step, View
from . import arena, layers
from .arena import Buffer
from .weights import Pack, Recipe

UNIT_FILTER = {"stride": (1, 1), "padding": (0, 0, 0, 0), "dilation": (1, 1)}
NO_EPILOGUE = {"activation": None, "negative_slope": 0.01, **layers.NO_POOL}


class Place(NamedTuple):
    """A tensor in a buffer, or one of the constants."""

    buffer: Buffer | Recipe
    layout: Tensor  # a meta tensor, whose storage stands for the buffer

    @classmethod
    def new(cls, like: Tensor, order: tuple[int, ...] | None = None, slot: int = ARENA) -> "Place":
        order = order or tuple(range(like.dim()))
        layout = torch.empty_permuted(like.shape, order, dtype=like.dtype, device="meta")
        return cls(Buffer(layout.nbytes, slot), layout)

    def viewed(self, view: Callable[[Tensor], Tensor]) -> "Place":
        return Place(self.buffer, view(self.layout))

    def is_same(self, other: "Place") -> bool:
        return self.buffer is other.buffer and _geometry(self.layout) == _geometry(other.layout)

    def is_channels_last(self) -> bool:
        return self.layout.dim() == 4 and 1 in (self.layout.shape[1], self.layout.stride(1))

    def is_planar(self) -> bool:
        """Whatever lies between its images."""
        return self.layout[:1].is_contiguous()


class Draft(NamedTuple):
    name: str
    arguments: dict[str, Any]  # "packed" is a recipe that stands for several
    out: Place
    label: str
    flops: int

    def inputs(self) -> dict[str, Place]:
        return {name: x for name, x in self.arguments.items() if isinstance(x, Place)}

    def unfused_bytes(self) -> int:
        """What torch would hold beside the result: the sums before their scale, or their pool."""
        if self.name not in ("conv_layer", "channel_layer"):
            return 0
        result = self.out.layout.nbytes
        sums = result * math.prod(self.arguments["pool_stride"])
        return 2 * sums - result if "scale" in self.arguments else sums * (sums > result)


class Steps:
    def __init__(self) -> None:
        self._drafts: list[Draft] = []

    def add(
        self, name: str, arguments: dict[str, Any], out: Place, label: str, flops: int = 0
    ) -> None:
        if out.layout.numel():
            self._drafts.append(Draft(name, arguments, out, label, flops))

    def copy(self, source: Place, out: Place, label: str) -> None:
        """`out` is dense or channels-last."""
        order = layers.dim_order(out.layout)
        if out.layout.permute(order).is_contiguous():
            source, out = (each.viewed(lambda x: x.permute(order)) for each in (source, out))
            self.add("transpose", {"x": source, "dim0": 0, "dim1": 0}, out, label)
        else:
            options = {**UNIT_FILTER, **NO_EPILOGUE, "upsample": (1, 1)}
            self.add("channel_layer", {"x": source, **options}, out, label)

    def recipes(self) -> tuple[Recipe, ...]:
        values = (value for draft in self._drafts for value in draft.arguments.values())
        found = (value.buffer if isinstance(value, Place) else value for value in values)
        return tuple(dict.fromkeys(each for each in found if isinstance(each, Recipe)))

    def chain(self, pack: Pack, free_slot: int) -> Chain:
        shared = self._share_buffers()
        busy_bytes = arena.place(list(dict.fromkeys(shared.values())))
        # A layer's scratch memory is free up to the peak that unfused layers would have.
        peak_bytes = max(
            (busy_bytes.get(i, 0) + draft.unfused_bytes() for i, draft in enumerate(self._drafts)),
            default=0,
        )
        # Results are allocated before the first step, where torch would allocate them late.
        results = {draft.out.buffer: draft.out.layout.nbytes for draft in self._drafts}
        peak_bytes -= sum(size for buffer, size in results.items() if buffer not in shared)
        for index, draft in enumerate(self._drafts):
            if draft.name == "conv_layer":
                draft.arguments["scratch_bytes"] = peak_bytes - busy_bytes.get(index, 0)
        return self._placed(pack, shared, busy_bytes)

    def _placed(
        self, pack: Pack, shared: dict[Buffer, Buffer], busy_bytes: dict[int, int]
    ) -> Chain:
        def view(place: Place) -> View:
            x, buffer = place.layout, place.buffer
            home = (
                pack.arguments[buffer]["tensor"]
                if isinstance(buffer, Recipe)
                else shared.get(buffer, buffer)
            )
            offset_bytes = home.offset_bytes + int(x.storage_offset()) * x.element_size()
            strides = x.stride()
            if isinstance(home, Buffer) and home.image_bytes:
                strides = (home.image_bytes // x.element_size(), *strides[1:])
            return View(home.slot, offset_bytes, x.dtype, tuple(x.shape), strides)

        steps = []
        for index, draft in enumerate(self._drafts):
            arguments: Any = draft.arguments | {key: view(x) for key, x in draft.inputs().items()}
            arguments |= pack.arguments.get(arguments.pop("packed", None), {})
            out, busy = view(draft.out), busy_bytes.get(index, 0)
            steps.append(Step(draft.name, arguments, out, draft.label, draft.flops, busy))
        return Chain(steps, max(busy_bytes.values(), default=0))

    def _may_overwrite(self, draft: Draft) -> tuple[str, ...]:
        """The arguments of which each value is read only for the result in its own place."""
        is_pointwise = draft.name == "channel_layer" and all(
            draft.arguments[name] == value
            for name, value in {**UNIT_FILTER, **layers.NO_POOL, "upsample": (1, 1)}.items()
        )
        return ("residual", "x") if is_pointwise else ("residual",)

    def _share_buffers(self) -> dict[Buffer, Buffer]:
        """Finds each buffer's life, and maps it to itself or to a dying one that it writes over."""
        shared: dict[Any, Buffer] = {}
        for index, draft in enumerate(self._drafts):
            for buffer, _ in (*draft.inputs().values(), draft.out):
                if isinstance(buffer, Buffer) and buffer.slot == ARENA:
                    buffer.first = buffer.first if buffer in shared else index
                    buffer.last, shared[buffer] = index, buffer
        for index, draft in enumerate(self._drafts):
            out, inputs = shared.get(draft.out.buffer), draft.inputs()
            if out is None or out.first != index or out.size_bytes != draft.out.layout.nbytes:
                continue
            for old in (inputs[name] for name in self._may_overwrite(draft) if name in inputs):
                dying = shared.get(old.buffer)
                if (
                    dying is not None
                    and (dying.last, dying.size_bytes) == (index, out.size_bytes)
                    and _geometry(old.layout) == _geometry(draft.out.layout)
                    and sum(shared.get(each.buffer) is dying for each in inputs.values()) == 1
                ):
                    dying.last, shared[out] = out.last, dying
                    break
        return shared


def _geometry(x: Tensor) -> tuple[Any, ...]:
    strides = [stride for size, stride in zip(x.shape, x.stride(), strict=True) if size > 1]
    return x.shape, strides, x.storage_offset(), x.dtype

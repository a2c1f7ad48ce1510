"""Finds the steps through which the CPU takes one image at a time, so that it stays in cache."""

import itertools
from collections.abc import Container, Iterator

from .._backends.call import span_elems
from .._backends.chain import Chain, Stretch
from . import arena
from .arena import Buffer
from .steps import Draft, Place, Steps
from .weights import Pack

# F(4x4), the usual tiles, makes a 3x3 filter this much larger.
_TILE_GROWTH = 4


class CpuSteps(Steps):
    def chain(self, pack: Pack, free_slot: int) -> Chain:
        shared = self._share_buffers()
        stretches = list(self._stretches())
        outer, inner = dict.fromkeys(shared.values()), []
        for first, end, images in stretches:
            for buffer in list(outer):
                if first <= buffer.first and buffer.last < end:
                    buffer.size_bytes //= images
                    inner.append(buffer)
                    del outer[buffer]
                elif first <= buffer.last and buffer.first < end:
                    # The stretch's last step may come before its first, for another image.
                    buffer.first, buffer.last = min(buffer.first, first), max(buffer.last, end - 1)
        image_bytes = max(arena.place(inner).values(), default=0)
        for buffer in inner:
            buffer.slot, buffer.image_bytes = free_slot, image_bytes
        chain = self._placed(pack, shared, arena.place(list(outer)))
        chain.stretches, chain.image_bytes = stretches, image_bytes
        return chain

    def _may_overwrite(self, draft: Draft) -> tuple[str, ...]:
        """Tiles that are computed again read the residual again."""
        weight = draft.arguments.get("weight")
        if draft.name == "conv_layer" and not (weight and weight.layout.shape[2:] == (1, 1)):
            return ()
        return super()._may_overwrite(draft)

    def _stretches(self) -> Iterator[Stretch]:
        """Each goes as far as the activations that stay in cache outweigh the weights read anew."""
        written = {draft.out.buffer for draft in self._drafts}
        counts = [_separate_images(draft, written) for draft in self._drafts]
        for images, indices in itertools.groupby(range(len(counts)), counts.__getitem__):
            first = end = total = best = 0
            for index in indices if images > 1 else ():
                if total <= 0:
                    first, total, best = index, 0, 0
                total += _gain_bytes(self._drafts[index], images)
                if total > best:
                    end, best = index + 1, total
                if total <= 0 and end > first + 1:
                    yield Stretch(first, end, images)
            if total > 0 and end > first + 1:
                yield Stretch(first, end, images)


def _image_tensors(draft: Draft) -> list[Place]:
    inputs = draft.inputs()
    is_gate = (
        draft.name == "channel_layer" and "weight" in inputs and len(inputs["weight"].layout) > 1
    )
    names = ("x", "residual", "weight") if is_gate else ("x", "residual")
    return [draft.out, *(inputs[name] for name in names if name in inputs)]


def _separate_images(draft: Draft, written: Container[object]) -> int:
    """How many it has, if each needs only its own share of every buffer that the chain writes."""
    if draft.name == "transpose":
        return 0
    tensors, images = _image_tensors(draft), len(draft.out.layout)
    for place in (draft.out, *draft.inputs().values()):
        buffer, x = place
        if not isinstance(buffer, Buffer) or buffer not in written:
            continue
        if not (
            any(place is each for each in tensors)
            and x.stride(0) * x.element_size() * images == buffer.size_bytes
            and x.storage_offset() + span_elems(x[0]) <= x.stride(0)
        ):
            return 0
    return images


def _gain_bytes(draft: Draft, images: int) -> int:
    """For each image, of running it alone."""
    gain = sum(place.layout.nbytes for place in _image_tensors(draft)) // images
    if draft.name == "conv_layer" and (weight := draft.arguments.get("weight")):
        filters = weight.layout
        gain -= filters.nbytes * (1 if filters.shape[2:] == (1, 1) else _TILE_GROWTH)
    return gain

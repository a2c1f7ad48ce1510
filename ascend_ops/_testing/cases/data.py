"""What cases are made of: calls, signed random values, and views of them."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

import ascend_ops

Shape = Sequence[int]

FLOATS = (torch.float16, torch.bfloat16, torch.float32)
VIEWS = ("offset", "sliced", "stepped", "reversed", "expanded", "expanded_last", "overlapping")


class Call:
    def __init__(self, op: str, *args: Any, **kwargs: Any) -> None:
        self.op, self.args, self.kwargs = op, args, kwargs

    def __call__(self) -> Tensor:
        return getattr(ascend_ops, self.op)(*self.args, **self.kwargs)

    @property
    def tensors(self) -> list[Tensor]:
        return [arg for arg in (*self.args, *self.kwargs.values()) if isinstance(arg, torch.Tensor)]

    def map_tensors(self, function: Callable[[Tensor], Any]) -> "Call":
        def mapped(arg: Any) -> Any:
            return function(arg) if isinstance(arg, torch.Tensor) else arg

        args = [*map(mapped, self.args)]
        return Call(self.op, *args, **{name: mapped(arg) for name, arg in self.kwargs.items()})

    def __repr__(self) -> str:
        def describe(x: Tensor) -> str:
            return f"{x.dtype}{list(x.shape)} strides {x.stride()} offset {x.storage_offset()}"

        described = self.map_tensors(describe)
        words = [*map(str, described.args)]
        words += [f"{name}={value!r}" for name, value in described.kwargs.items()]
        return f"{self.op}({', '.join(words)})"


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[[], Call]
    exact: bool = False  # the values are such that no rounding can occur
    long: bool = False  # runs only with --long

    def build(self) -> Call:
        torch.manual_seed(zlib.crc32(self.name.encode()))
        return self.make()


def label(*parts: Any) -> str:
    """A case's name: shapes as 2x3, dtypes without their prefix."""
    words = ("x".join(map(str, p)) or "0d" if isinstance(p, tuple) else str(p) for p in parts)
    return "-".join(word.removeprefix("torch.") for word in words)


def normal(shape: Shape, dtype: torch.dtype, scale: float = 1.0) -> Tensor:
    if dtype.is_floating_point:
        return (torch.randn(shape) * scale).to(dtype)
    return random_bits(shape, dtype)


def small_integers(shape: Shape, dtype: torch.dtype) -> Tensor:
    return torch.randint(-2, 3, shape).to(dtype)


def random_bits(shape: Shape, dtype: torch.dtype) -> Tensor:
    """Every bit pattern may occur: subnormals, infinities and NaNs with payloads."""
    if dtype == torch.bool:
        return torch.randint(0, 2, shape).bool()
    count = torch.Size(shape).numel()
    raw = torch.randint(0, 256, ((count + 1) * dtype.itemsize,), dtype=torch.uint8)
    return raw.view(dtype)[:count].reshape(shape)


def whole_storage(x: Tensor) -> Tensor:
    return torch.empty(0, dtype=x.dtype).set_(x.untyped_storage())


def as_view(x: Tensor, kind: str) -> Tensor:
    """A view of the given kind with the shape of `x` and, where it can hold them, its values."""
    shape, rank = x.shape, x.dim()
    if kind == "offset":
        return _poisoned((x.numel() + 1,), x.dtype)[1:].view(shape).copy_(x)
    if kind == "contiguous" or rank == 0:
        return x
    if kind == "sliced":
        larger = _poisoned([size + 3 for size in shape], x.dtype)
        return larger[tuple(slice(1, size + 1) for size in shape)].copy_(x)
    if kind == "stepped":
        larger = _poisoned([2 * size for size in shape], x.dtype)
        return larger[(slice(1, None, 2),) * rank].copy_(x)
    if kind == "reversed":
        order = tuple(reversed(range(rank)))
        return x.permute(order).contiguous().permute(order)
    if kind == "channels_last":
        return x.clone(memory_format=torch.channels_last) if rank == 4 else x
    if kind == "channel_slice":  # of a wider channels-last tensor, at an odd offset
        if rank < 3:
            return x
        wider = _poisoned((*shape[:-3], *shape[-2:], shape[-3] + 11), x.dtype)
        return wider[..., 3 : 3 + shape[-3]].movedim(-1, -3).copy_(x)
    if kind == "expanded":
        return x[:1].clone().expand(shape)
    if kind == "expanded_last":
        return x[..., :1].clone().expand(shape)
    if kind == "overlapping":
        return x.as_strided(shape, (1,) * rank)
    raise ValueError(kind)


def _poisoned(shape: Shape, dtype: torch.dtype) -> Tensor:
    """All bits set, which is a NaN: a kernel that computes with a view's gaps shows it."""
    count = torch.Size(shape).numel()
    raw = torch.full(((count + 1) * dtype.itemsize,), 1 if dtype == torch.bool else 255)
    return raw.to(torch.uint8).view(dtype)[:count].view(shape)

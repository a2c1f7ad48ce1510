"""Compares a kernel's output with a reference."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

# Keeps the relative error of a zero finite, as in Huawei's precision standard for operators.
_RELATIVE_FLOOR = 1e-7


class Element(NamedTuple):
    position: tuple[int, ...]
    actual: float
    expected: float


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. The errors cover the elements that are finite on both sides."""

    elements: int
    mere: float  # mean of |actual - expected| / (|expected| + 1e-7)
    mare: float  # the largest of the same
    mean_abs_error: float
    max_abs_error: float
    nan_mismatches: int  # NaN on one side only
    inf_mismatches: int  # an infinity against a finite value or the other infinity
    out_of_tolerance: int  # finite elements that differ by more than the tolerance
    worst: tuple[Element, ...]  # non-finite mismatches first, then by excess over the tolerance
    failing_ranges: tuple[tuple[int, int], ...]  # per dimension, the first and last failing index

    @property
    def ok(self) -> bool:
        return not (self.nan_mismatches or self.inf_mismatches or self.out_of_tolerance)

    def __str__(self) -> str:
        lines = [
            f"MERE {self.mere:.2e}, MARE {self.mare:.2e}, "
            f"absolute error {self.mean_abs_error:.2e} mean and {self.max_abs_error:.2e} largest"
        ]
        if not self.ok:
            box = ", ".join(f"{first}:{last + 1}" for first, last in self.failing_ranges)
            lines.append(
                f"of {self.elements} elements, {self.out_of_tolerance} are out of tolerance, "
                f"{self.nan_mismatches} differ in NaN and {self.inf_mismatches} in inf, "
                f"all within [{box}]"
            )
            lines += [
                f"  {list(each.position)}: {each.actual:.9g}, expected {each.expected:.9g}"
                for each in self.worst
            ]
        return "\n".join(lines)


def compare(actual: Any, expected: Any, *, tolerance: Any = 0.0, worst: int = 5) -> Comparison:
    """Measures how far `actual` is from `expected`, in float64.

    Args:
        actual, expected: real tensors on any device, or NumPy arrays, of one shape.
        tolerance: the absolute error allowed: a number, or a tensor that broadcasts to that shape.
            "auto" follows the coarser dtype of the two: nothing for integers, and otherwise
            `rtol * (|expected| + the root mean square of expected)`, where rtol is 1e-5 for
            float32, 2e-3 for float16 and 1.6e-2 for bfloat16.
        worst: how many of the worst elements to keep.
    """
    actual, expected = _on_cpu("actual", actual), _on_cpu("expected", expected)
    if actual.shape != expected.shape:
        raise ValueError(
            f"compare: actual must have the shape of expected {tuple(expected.shape)}, "
            f"got {tuple(actual.shape)}"
        )
    if worst < 0:
        raise ValueError(f"compare: worst must not be negative, got {worst}")
    if isinstance(tolerance, str):
        if tolerance != "auto":
            raise ValueError(
                f"compare: tolerance must be a number, a tensor or 'auto', got {tolerance!r}"
            )
        tolerance = _usual_tolerance(actual.dtype, expected)
    allowed = _on_cpu("tolerance", tolerance).double()
    if not (allowed >= 0).all():
        raise ValueError(f"compare: tolerance must be 0 or more, got {allowed.min().item()}")

    got, want = actual.double(), expected.double()
    finite = got.isfinite() & want.isfinite()
    wrong_nan = got.isnan() != want.isnan()
    wrong_inf = ~finite & ~got.isnan() & ~want.isnan() & (got != want)
    error = torch.where(finite, (got - want).abs(), 0)
    if actual.dtype == expected.dtype and not actual.is_floating_point():
        error = error.maximum((actual != expected).double())  # float64 blurs the largest integers
    relative = torch.where(finite, error / (want.abs() + _RELATIVE_FLOOR), 0)
    too_far = error > allowed.expand_as(error)
    failing = (too_far | wrong_nan | wrong_inf).nonzero()

    badness = torch.where(error > 0, error - allowed, -torch.inf)
    badness = badness.masked_fill(wrong_nan | wrong_inf, torch.inf).flatten()
    ranked = badness.topk(min(worst, int((badness > -torch.inf).sum()))).indices
    positions = [tuple(map(int, np.unravel_index(i, got.shape))) for i in ranked.tolist()]
    count = max(int(finite.sum()), 1)
    return Comparison(
        elements=got.numel(),
        mere=relative.sum().item() / count,
        mare=relative.max().item() if got.numel() else 0.0,
        mean_abs_error=error.sum().item() / count,
        max_abs_error=error.max().item() if got.numel() else 0.0,
        nan_mismatches=int(wrong_nan.sum()),
        inf_mismatches=int(wrong_inf.sum()),
        out_of_tolerance=int(too_far.sum()),
        worst=tuple(Element(p, got[p].item(), want[p].item()) for p in positions),
        failing_ranges=tuple((int(c.min()), int(c.max())) for c in failing.T if len(c)),
    )


def _usual_tolerance(dtype: torch.dtype, expected: Tensor) -> Tensor | float:
    """The mean square stands for the terms of a sum, which may cancel in its result."""
    if not dtype.is_floating_point:
        return 0.0
    kinds = [torch.finfo(each) for each in (dtype, expected.dtype) if each.is_floating_point]
    coarser = max(kinds, key=lambda kind: kind.eps)
    # Narrow results are rounded once or twice, and wide ones at every step.
    relative = {32: 1e-5, 64: 1e-12}.get(coarser.bits, 2 * coarser.eps)
    finite = expected.double().isfinite()
    size = torch.where(finite, expected.double().abs(), 0)
    largest = float(size.max()) if size.numel() else 0.0  # keeps the squares from overflowing
    typical = largest * (size[finite] / largest).square().mean().sqrt() if largest else 0.0
    return relative * size + relative * typical + coarser.smallest_normal * coarser.eps


def _on_cpu(name: str, value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        value = torch.from_numpy(np.array(value))
    if value.is_complex():
        raise TypeError(f"compare: {name} must be real, got {value.dtype}; use torch.view_as_real")
    return value.detach().cpu()

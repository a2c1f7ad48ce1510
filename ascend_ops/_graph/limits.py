"""The limits of the Ascend layers. What is past one stays with torch, on every back end alike."""

from collections.abc import Sequence
from typing import Any

from .layers import NO_POOL

MOST_FILTER = 255
MOST_STRIDE = 63
MOST_DILATION = 255
# Of the layers on the vector cores.
MOST_WINDOW_PIXELS = 400
MOST_WINDOW_STRIDE = 15


def fits_vector_cores(
    pool: dict[str, Any] | None,
    size: Sequence[int] = (1, 1),
    stride: Sequence[int] = (1, 1),
    dilation: Sequence[int] = (1, 1),
) -> bool:
    """Whether they can take this filter, with the pool behind it."""
    window: dict[str, Any] = pool or NO_POOL
    rows, columns = (
        (window["pool"][i] - 1) * stride[i] + (size[i] - 1) * dilation[i] + 1 for i in (0, 1)
    )
    strides = (stride[i] * window["pool_stride"][i] for i in (0, 1))
    return rows * columns <= MOST_WINDOW_PIXELS and max(strides) <= MOST_WINDOW_STRIDE

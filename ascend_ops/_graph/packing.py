"""A frozen convolution's weight and bias in the cube's layouts, as the pack kernel would leave them.

csrc/ops/convolution/ascend/tiling.h describes the layouts.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor

_BLOCK_BYTES = 32
_FRACTAL_ROWS = 16
_MOST_FOLDED_SPAN = 64


def pack_linear(weight: Tensor, bias: Tensor | None) -> dict[str, Any]:
    """The arguments of a `linear_layer` that take the place of matmul's b and bias."""
    packed = pack_convolution(weight[..., None, None], None, 1, (1, 1), False)["weight"]
    bias = None if bias is None else bias.detach().cpu().float()
    return {"b": packed[0, :, 0, 0], "bias": bias, "filters": len(weight)}


def pack_convolution(
    weight: Tensor, bias: Tensor | None, groups: int, dilation: Sequence[int], x_is_planar: bool
) -> dict[str, Any]:
    """The arguments of a `conv_layer` that take the place of its weight and bias."""
    all_filters, channels, rows, columns = weight.shape
    filters, block = all_filters // groups, _BLOCK_BYTES // weight.element_size()
    # The filter's rows become channels where that at least halves the cube's work.
    halves = 2 * math.ceil(channels * rows / block) <= math.ceil(channels / block) * rows
    folds = x_is_planar and halves and (rows - 1) * dilation[0] < _MOST_FOLDED_SPAN
    folded_rows = rows if folds else 1

    packed = weight.detach().cpu().reshape(groups, filters, channels * folded_rows, -1, columns)
    packed = F.pad(packed, (0, 0, 0, 0, 0, -packed.shape[2] % block, 0, -filters % _FRACTAL_ROWS))
    packed = packed.unflatten(2, (-1, block)).permute(0, 2, 4, 5, 1, 3).contiguous()
    if bias is not None:
        bias = F.pad(bias.detach().cpu().float().reshape(groups, -1), (0, -filters % _FRACTAL_ROWS))
    sizes = {"filters": all_filters, "channels": channels, "folded_rows": folded_rows}
    return {"weight": packed, "bias": bias, **sizes}

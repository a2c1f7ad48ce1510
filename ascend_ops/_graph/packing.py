"""A frozen layer's weight and bias in the cube's layouts, as the pack kernel would leave them.

csrc/ops/convolution/ascend/tiling.h describes the layouts.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

_BLOCK_BYTES = 32
_FRACTAL_ROWS = 16
_MOST_FOLDED_SPAN = 64
_MOST_FOLDED_CHANNELS = 4
_MOST_MERGED_CHANNELS = 32


def pack_linear(weight: Tensor, bias: Tensor | None) -> dict[str, Any]:
    """The arguments of a `linear_layer` that take the place of matmul's b and bias."""
    packed = pack_convolution(weight, None, 1, (1, 1))["weight"]
    bias = None if bias is None else bias.detach().cpu().float()
    return {"b": packed[0, :, 0, 0], "bias": bias, "filters": len(weight)}


def as_groups(weight: Tensor, bias: Tensor | None) -> dict[str, Any]:
    """For a `conv_layer` that spreads. `weight` is (K, C, R, S), and each tap becomes a group."""
    taps = weight.shape[2] * weight.shape[3]
    filters = weight.permute(2, 3, 0, 1).flatten(0, 2).contiguous()[..., None, None]
    return {"weight": filters, "bias": None if bias is None else bias.repeat(taps), "groups": taps}


def pack_transposed(weight: Tensor, bias: Tensor | None) -> dict[str, Any]:
    return pack_convolution(**as_groups(weight, bias), dilation=(1, 1))


def _merged(weight: Tensor, groups: int) -> tuple[Tensor, int]:
    """Narrow groups leave most of the cube idle, so neighbours become one, with zeros between."""
    filters, channels = len(weight) // groups, weight.shape[1]
    most = max(_MOST_MERGED_CHANNELS // max(filters, channels), 1)
    count = max(n for n in range(1, most + 1) if groups % n == 0)
    blocks = weight.reshape(groups // count, count, filters, channels, -1)
    wide = torch.diag_embed(blocks.movedim(1, -1), dim1=1, dim2=3)
    return wide.reshape(len(weight), count * channels, *weight.shape[2:]), groups // count


def pack_convolution(
    weight: Tensor, bias: Tensor | None, groups: int, dilation: Sequence[int], merges: bool = False
) -> dict[str, Any]:
    """The arguments of a `conv_layer` that take the place of its weight, bias and groups.

    With `merges`, an infinity or NaN in one group may give NaN in its neighbours.
    """
    weight = weight if weight.dim() == 4 else weight[..., None, None]
    weight, groups = _merged(weight, groups) if merges else (weight, groups)
    all_filters, channels, rows, columns = weight.shape
    filters, block = all_filters // groups, _BLOCK_BYTES // weight.element_size()
    # The filter's rows become channels where that at least halves the cube's work.
    halves = 2 * math.ceil(channels * rows / block) <= math.ceil(channels / block) * rows
    is_stem = groups == 1 and channels <= _MOST_FOLDED_CHANNELS
    folds = is_stem and halves and (rows - 1) * dilation[0] < _MOST_FOLDED_SPAN
    folded_rows = rows if folds else 1

    packed = weight.detach().cpu().reshape(groups, filters, channels * folded_rows, -1, columns)
    packed = F.pad(packed, (0, 0, 0, 0, 0, -packed.shape[2] % block, 0, -filters % _FRACTAL_ROWS))
    packed = packed.unflatten(2, (-1, block)).permute(0, 2, 4, 5, 1, 3).contiguous()
    if bias is not None:
        bias = F.pad(bias.detach().cpu().float().reshape(groups, -1), (0, -filters % _FRACTAL_ROWS))
    sizes = {"filters": all_filters, "channels": channels, "folded_rows": folded_rows}
    return {"weight": packed, "bias": bias, "groups": groups, **sizes}

"""Rounds folded weights to 16 bits so that their errors do not add up.

Eager torch multiplies by the weights as they are, and each of its rounding errors touches one
pixel. A rounded weight is wrong alike at every pixel, and no later pool averages that out: rounded
plainly, a trained ResNet-50 has almost three times eager torch's error.
"""

import torch
from torch import Tensor

_RIDGE = 0.1  # keeps statistics that do not fit the weights from giving a large correction


def rounded(exact: Tensor, dtype: torch.dtype) -> Tensor:
    """Each tap takes over the error of the one before, which sees nearly the same pixel."""
    taps = exact.flatten(2)
    result = torch.empty_like(taps, dtype=dtype)
    carried = torch.zeros_like(taps[..., 0])
    for tap in range(taps.shape[2]):
        carried += taps[..., tap]
        result[..., tap] = carried
        carried -= result[..., tap]
    return result.view(exact.shape)


def mean_error(exact: Tensor, rounded: Tensor, mean: Tensor) -> Tensor:
    """What rounding adds to each filter's sums on average, if `mean` is that of the exact sums.

    A BatchNorm has recorded those means. They tell the mean of each input channel: a level that
    all share, and what a ridge regression finds beyond it.
    """
    filters = exact.flatten(2).sum(2).double()
    error = rounded.flatten(2).sum(2, dtype=torch.float32).double() - filters
    norms = exact.flatten(1).norm(dim=1).double()
    weights = torch.where(norms > 0, 1 / norms, 0)
    filters, target = filters * weights[:, None], mean * weights
    totals = filters.sum(1)
    level = totals @ target / (totals @ totals + _RIDGE * len(totals))
    target = target - level * totals
    is_wide = len(filters) < filters.shape[1]
    gram = filters @ filters.T if is_wide else filters.T @ filters
    gram.diagonal().add_(_RIDGE)
    if is_wide:
        beyond = filters.T @ torch.linalg.solve(gram, target)
    else:
        beyond = torch.linalg.solve(gram, filters.T @ target)
    return (error @ (level + beyond)).float().nan_to_num(0, 0, 0)

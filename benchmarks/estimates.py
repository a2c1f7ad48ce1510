"""Modelled device times of whole networks after `optimize`. Nothing here is measured.

python -m benchmarks.estimates                       every network at batch 1 and 8, on two chips
python -m benchmarks.estimates resnet50 vgg16 --batch 64
"""

import argparse
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

import ascend_ops
from ascend_ops._build import chips
from ascend_ops._cli import options
from ascend_ops._text import table

from .networks import NETWORKS, with_random_statistics

_CHIPS = (chips.DEFAULT, "Ascend950PR_9579")


def _modelled(soc: str, **settings: Any) -> Any:
    return ascend_ops.simulate(soc, check=False, compute=False, **settings)


def convolutions_alone_us(model: nn.Module, x: torch.Tensor, soc: str) -> float:
    """Each convolution as an eager call on NCHW tensors, and no other layer."""

    def call(conv: nn.Conv2d, inputs: tuple[torch.Tensor]) -> None:
        calls.append((conv, inputs[0].shape[1:]))

    calls: list[tuple[Any, torch.Size]] = []
    hooks = [m.register_forward_pre_hook(call) for m in model.modules() if type(m) is nn.Conv2d]
    on_meta = {name: each.to("meta") for name, each in model.state_dict().items()}
    torch.func.functional_call(model, on_meta, x.to("meta"))
    for hook in hooks:
        hook.remove()
    with _modelled(soc) as run:
        for conv, shape in calls:
            x = x if x.shape[1:] == shape else x.new_empty(len(x), *shape)
            window = (conv.stride, conv.padding, conv.dilation, conv.groups)
            x = ascend_ops.conv2d(x, conv.weight, conv.bias, *window)
    return run.time_us


@torch.no_grad()
def rows_of(name: str, batches: list[int], socs: list[str]) -> list[list[Any]]:
    build, shape = NETWORKS[name]
    model = with_random_statistics(build()).half()
    fast = ascend_ops.optimize(model, (torch.zeros(1, *shape, dtype=torch.float16),))
    rows = []
    for batch in batches:
        x = torch.empty(batch, *shape, dtype=torch.float16)
        runs = []
        for soc, is_slow in [(socs[0], True), *((soc, False) for soc in socs)]:
            with _modelled(soc, pessimistic_load3d=is_slow) as run:
                fast(x)
            runs.append(run)
        times = [runs[1].time_us, runs[0].time_us, convolutions_alone_us(model, x, socs[0])]
        times += [run.time_us for run in runs[2:]]
        rows.append([name, batch, len(runs[1].launches), *map(round, times)])
    return rows


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NETWORK", help=f"of {', '.join(NETWORKS)}")
    add("--batch", action="append", type=int, help="default: 1 and 8")
    add("--soc", action="append", type=options.chip, help=f"default: {' and '.join(_CHIPS)}")
    arguments = parser.parse_args(argv)
    if unknown := set(arguments.names) - set(NETWORKS):
        parser.error(f"NETWORK must be one of {', '.join(NETWORKS)}, got {min(unknown)!r}")
    batches, socs = arguments.batch or [1, 8], arguments.soc or list(_CHIPS)
    if min(batches) < 1:
        parser.error(f"--batch must be positive, got {min(batches)}")
    names = tqdm(arguments.names or NETWORKS, "modelling", leave=False)
    rows = [row for name in names for row in rows_of(name, batches, socs)]
    print("Modelled device time in µs, in float16 from a cold L2. Nothing was measured.\n")
    header = ("Network", "Batch", "Launches", socs[0], "Slow Load3D", "Eager convolutions alone")
    print(table((*header, *socs[1:]), rows))


if __name__ == "__main__":
    main()

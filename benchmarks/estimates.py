"""Modelled device times of whole networks after `optimize`. Nothing here is measured.

python -m benchmarks.estimates                       every network at batch 1 and 8, on two chips
python -m benchmarks.estimates resnet50 vgg16 --batch 64
"""

import argparse
from typing import Any

import torch
from tqdm import tqdm

import ascend_ops
from ascend_ops._build import chips
from ascend_ops._cli import options
from ascend_ops._text import table

from .networks import NETWORKS, with_random_statistics

_CHIPS = (chips.DEFAULT, "Ascend950PR_9579")


@torch.no_grad()
def rows_of(name: str, batches: list[int], socs: list[str]) -> list[list[Any]]:
    build, shape = NETWORKS[name]
    model = with_random_statistics(build()).half()
    fast = ascend_ops.optimize(model, (torch.zeros(1, *shape, dtype=torch.float16),))
    rows = []
    for batch in batches:
        x = torch.empty(batch, *shape, dtype=torch.float16)
        runs = []
        for soc, is_slow in [*((soc, False) for soc in socs), (socs[0], True)]:
            with ascend_ops.simulate(soc, False, False, pessimistic_load3d=is_slow) as run:
                fast(x)
            runs.append(run)
        rows.append([name, batch, len(runs[0].launches), *(round(run.time_us) for run in runs)])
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
    print(table(("Network", "Batch", "Launches", *socs, f"{socs[0]}, slow Load3D"), rows))


if __name__ == "__main__":
    main()

"""Modelled device times against the roofline. Nothing here is measured.

python -m benchmarks.modelled                   every shape and dtype on two chips
python -m benchmarks.modelled mid 'vgg-*' --dtype float16 --soc 910B1 --why
python -m benchmarks.modelled headline --dtype float16 --profile out
python -m benchmarks.modelled 'backward-*'      the gradients, beside their forward calls

The roofline is the longest of three times: the products at the cube's peak, the input at the rate
that HBM sustains, and input and output at L2's rate. Output that outgrows L2 counts for HBM too. It
has no launch cost. `pytest --long tests/test_benchmarks.py` fails if a main shape passes its limit.
"""

import argparse
import functools
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from ascend_ops._build import chips
from ascend_ops._cli import options
from ascend_ops._sim.profiler.diagnosis import diagnose
from ascend_ops._sim.profiler.record import Chip
from ascend_ops._testing.cases import workloads
from ascend_ops._testing.cases.data import FLOATS, label
from ascend_ops._testing.cases.workloads import Workload
from ascend_ops._text import table

from . import common

_CHIPS = (chips.DEFAULT, "Ascend950PR_9589")  # one of each architecture
_WORKLOADS = {
    each.name: each for each in (*workloads.WITH_GRADIENTS, *workloads.OTHER_CONVOLUTIONS)
}


def roofline(workload: Workload, dtype: torch.dtype, chip: Chip) -> tuple[float, str]:
    """The least time in µs, and what sets it. As in the model, output may stay in L2."""
    read_bytes, written_bytes = workload.input_bytes(dtype), workload.output_bytes(dtype)
    hbm_bytes = read_bytes + max(written_bytes - chip.l2_bytes, 0)
    return max(
        (workload.flops / 1e6 / chip.peak_tflops("cube", common.dtype_name(dtype)), "cube"),
        (hbm_bytes / 1e3 / chip.hbm_read_gbps, "HBM"),
        ((read_bytes + written_bytes) / 1e3 / chip.l2_gbps, "L2"),
    )


@functools.cache
def model(name: str, dtype: torch.dtype, soc: str, directory: Path | None) -> dict[str, Any]:
    workload = _WORKLOADS[name]
    if directory:
        run = workload.modelled(dtype, soc, profile=directory / label(name, dtype, soc))
    else:
        run = workload.modelled(dtype, soc, profile=True, slices=0)
    profile = run.profile
    floor_us, floor = roofline(workload, dtype, profile.chip)
    return {
        "name": name,
        "dtype": common.dtype_name(dtype),
        "soc": soc,
        "modelled_us": sum(launch.time_us for launch in profile.launches),
        "sustained_us": run.sustained_us,
        "roofline_us": floor_us,
        "roofline": floor,
        "workspace_bytes": run.workspace_bytes,
        "launches": [
            {"kernel": launch.kernel, "block_dim": launch.block_dim, "time_us": launch.time_us}
            | diagnose(launch, profile.chip)._asdict()
            for launch in profile.launches
        ],
        "uses_load3d": any(
            line.kind == "load3d" for launch in profile.launches for line in launch.lines
        ),
        "summary": f"{''.join(run.plans)}{profile}",
    }


def _markdown(results: list[dict[str, Any]]) -> str:
    parts = ["Modelled device time of the whole call in µs. Nothing was measured."]
    header = ("Shape", "dtype", "Cold", "Sustained", "Roofline", "Set by", "Reached", "Slow Load3D")
    forward = {"Forward": "forward_us"} if any("forward_us" in each for each in results) else {}
    for soc in dict.fromkeys(result["soc"] for result in results):
        rows = (
            [
                *map(each.get, ("name", "dtype", "modelled_us", "sustained_us")),
                *map(each.get, ("roofline_us", "roofline")),
                f"{each['roofline_us'] / each['modelled_us']:.0%}",
                *map(each.get, ("pessimistic_load3d_us", "channels_last_us", *forward.values())),
                " + ".join(f"{part['time_us']:.1f} ({part['bound']})" for part in each["launches"]),
            ]
            for each in results
            if each["soc"] == soc
        )
        columns = (*header, "channels_last", *forward, "Launches (bound by)")
        parts += [f"### {soc}", table(columns, rows)]
    return "\n\n".join(parts)


def _parser() -> argparse.ArgumentParser:
    parser = common.parser_for(__doc__, dtypes="all three")
    add = parser.add_argument
    add("--soc", action="append", type=options.chip, help=f"default: {' and '.join(_CHIPS)}")
    add("--more", action="store_true", help="add other networks' convolutions, and gradients")
    add("--quick", action="store_true", help="leave out the slow Load3D and channels_last")
    add("--why", action="store_true", help="print each plan and the profiler's summary")
    add("--profile", type=Path, metavar="DIR", help="write each shape's profile below DIR")
    add("--json", type=Path, metavar="FILE", help="write the results here too")
    return parser


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    arguments = parser.parse_args(argv)
    chosen = common.chosen(parser, arguments.names, arguments.more)
    dtypes = arguments.dtype or FLOATS
    jobs = [
        (workload, dtype, soc)
        for soc in arguments.soc or _CHIPS
        for workload in chosen
        for dtype in dtypes
    ]
    results = []
    for workload, dtype, soc in tqdm(jobs, "modelling", leave=False):
        result = dict(model(workload.name, dtype, soc, arguments.profile))
        summary, uses_load3d = result.pop("summary"), result.pop("uses_load3d")
        if uses_load3d and not arguments.quick:
            slow = workload.modelled(dtype, soc, pessimistic_load3d=True)
            result["pessimistic_load3d_us"] = slow.time_us
        if workload.op in (*workloads.CONVOLVING, workloads.BACKWARD) and not arguments.quick:
            result["channels_last_us"] = workload.modelled(dtype, soc, channels_last=True).time_us
        if isinstance(workload, workloads.Backward):
            result["forward_us"] = workload.forward.modelled(dtype, soc).time_us
        if arguments.why:
            print(f"{label(workload.name, dtype, soc)}\n{summary}\n", flush=True)
        results.append(result)
    print(_markdown(results))
    if arguments.json:
        common.write_json(arguments.json, {"modelled": results})


if __name__ == "__main__":
    main()

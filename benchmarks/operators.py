"""Each operator beside stock torch, measured on the NPU if there is one and else on the CPU.

python -m benchmarks.operators
python -m benchmarks.operators transpose add --dtype float16 --output out

It times a warm loop of calls with torch.utils.benchmark, synchronising around each loop. The two
sides take turns, with torch's number of threads, and HF32 is off for both. Stock torch makes the
same contiguous result.
"""

import argparse
import platform
import sys
from pathlib import Path
from typing import Any

import torch
from torch.utils import benchmark
from tqdm import tqdm

from ascend_ops._backends import cpu as native
from ascend_ops._backends import npu
from ascend_ops._backends.npu import has_npu
from ascend_ops._build import chips, standins
from ascend_ops._cli import options
from ascend_ops._testing import measure
from ascend_ops._testing.cases.data import label
from ascend_ops._testing.cases.workloads import Workload
from ascend_ops._text import table

from . import common

SIDES = ("torch", "ascend_ops")
# The sides take turns, so that a change in the machine's speed affects both alike.
_ROUNDS = 3


def measure_pair(
    workload: Workload, dtype: torch.dtype, device: str, seconds: float
) -> list[benchmark.Measurement]:
    """One measurement for each of the sides."""
    call = workload.call(dtype, device)
    works = dict(zip(SIDES, (workload.stock_work(call), call), strict=True))
    row = {"label": workload.op, "sub_label": label(workload.name, dtype)}
    return benchmark.Measurement.merge(
        measure.wall(works[side], device, seconds / _ROUNDS, description=side, **row)
        for _ in range(_ROUNDS)
        for side in SIDES
    )


def _result(measurements: list[benchmark.Measurement]) -> dict[str, Any]:
    stock, ours = measurements
    times = {
        f"{side}_{name}_us": 1e6 * getattr(each, name)
        for side, each in zip(SIDES, measurements, strict=True)
        for name in ("median", "iqr")
    }
    return {"name": ours.task_spec.sub_label, **times, "speed_up": stock.median / ours.median}


def _hardware(device: str) -> str:
    if device == "npu":
        return f"{npu.chip_name()} with HF32 off"
    threads = torch.get_num_threads()
    return f"CPU ({platform.machine()}, {native.instruction_set()}, {threads} threads)"


def plot(results: list[dict[str, Any]], title: str, path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        print("There is no plot, as that needs `pip install matplotlib`.", file=sys.stderr)
        return
    figure = Figure(figsize=(8, 1.4 + 0.27 * len(results)), layout="constrained")
    axes = figure.subplots()
    speed_ups = [each["speed_up"] for each in results]
    bars = axes.barh([each["name"] for each in results], speed_ups, color="#2f7ed8")
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.margins(x=0.1, y=0.02)
    axes.invert_yaxis()
    axes.set_xlabel("Speed-up over stock torch")
    figure.suptitle(title, fontsize=10)
    figure.savefig(path, dpi=120)


def _parser() -> argparse.ArgumentParser:
    parser = common.parser_for(__doc__, dtypes="float16 on an NPU, float32 on the CPU")
    add = parser.add_argument
    add("--device", choices=("cpu", "npu"), help="default: a real NPU if there is one")
    add("--more", action="store_true", help="add other networks' convolutions, and gradients")
    add("--seconds", type=options.seconds, default=1, help="the least for each time (default: 1)")
    add("--soc", type=options.chip, help="the chip for the table of modelled times")
    add("--no-model", action="store_true", help="leave that table out")
    add(
        "--output",
        type=Path,
        default=Path("build", "benchmarks"),
        metavar="DIR",
        help="for operators.json and operators.png (default: %(default)s)",
    )
    return parser


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    arguments = parser.parse_args(argv)
    has_card = has_npu() and not standins.are_in_use()
    device = arguments.device or ("npu" if has_card else "cpu")
    if device == "npu" and not has_card:
        parser.error("--device npu needs a real card; benchmarks.modelled gives modelled times")
    if device == "npu":
        npu.runtime().conv.allow_hf32 = npu.runtime().matmul.allow_hf32 = False
    dtypes = arguments.dtype or [torch.float16 if device == "npu" else torch.float32]
    chosen = common.chosen(parser, arguments.names, arguments.more)
    jobs = [(workload, dtype) for workload in chosen for dtype in dtypes]
    names = [label(workload.name, dtype) for workload, dtype in jobs]
    arguments.output.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    pairs = [
        measure_pair(*job, device, arguments.seconds) for job in tqdm(jobs, "timing", leave=False)
    ]
    title = f"Measured on {_hardware(device)}, torch {torch.__version__}, warm, by the host's clock"
    comparison = benchmark.Compare([each for pair in pairs for each in pair])
    comparison.highlight_warnings()
    measured = [_result(pair) for pair in pairs]
    print(f"{title}\n\n{comparison}")
    print(table(("Shape", "Speed-up"), [(each["name"], each["speed_up"]) for each in measured]))
    results: dict[str, Any] = {"measured": {"method": title, "results": measured}}

    soc = arguments.soc or (npu.chip_name() if device == "npu" else chips.DEFAULT)
    if not arguments.no_model and soc in chips.architectures():
        times = [
            w.modelled(dtype, soc).time_us for w, dtype in tqdm(jobs, "modelling", leave=False)
        ]
        modelled = dict(zip(names, times, strict=True))
        results["modelled"] = {"soc": soc, "time_us": modelled}
        print(f"\nModelled, not measured: device time on {soc} with a cold L2\n")
        print(table(("Shape", "µs"), modelled.items()))
    common.write_json(arguments.output / "operators.json", results)
    plot(measured, title, arguments.output / "operators.png")
    print(f"\nThe results are in {arguments.output}")


if __name__ == "__main__":
    main()

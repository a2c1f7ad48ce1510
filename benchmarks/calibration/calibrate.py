"""Sets the timing model against the published measurements in measurements.csv.

python benchmarks/calibration/calibrate.py            prints every row, and redraws the docs' chart
python benchmarks/calibration/calibrate.py 'mmad_*'   prints those rows, with their pipe times

The rows come from these sources:
- add_, copy_, bank_: asc-devkit's best-practice samples. Fit.
- port_: the port of CS149's assignment. Its task times are fit. Its host times are held out, and
  modelled as a second launch plus the host's 20 us. Those of the 16x16 transpose share their kernel
  with fitted rows, and the small adds' are mostly the host's, so the summary lists them apart.
- nd2nz_, mmad_, mmgelu_: asc-devkit. mmrelu_: cv_datapath in cann-samples. Held out.
- mmapi_: matmul_high_performance in asc-devkit. Their task times set nothing.
- catlass_: CATLASS's docs, which do not state what L2 held. Half fit, half held out.

The rules that were revised after comparing with held-out rows are the order of eviction, contention
in L1, short rows, and which cores share a fetch.

Huawei names no part for most rows. We take the 910B1, the 910B2 for bank_, the 910B3 or 910B2 for
CATLASS's 20 or 24 cores, and the 950PR_9589 and 9579 for 32 and 28 cores. add_*_c0 runs 1/256 of
its rows and mmapi_*_c0 1/16 of its columns, and their times are scaled up. The 950's nd2nz_ and
mmgelu_ samples use register-level vector code, for which we use the calls on UB.

There are no rows for the port's convolutions, whose times include repacking on the host, nor for a
Triton convolution and CANN's built-in operators. We have not read their kernels.
"""

import argparse
import csv
import fnmatch
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from ascend_ops._build.program import build_program

HERE = Path(__file__).parent
DOCS = HERE.parent.parent / "docs"
PIPES = ["core", "scalar", "mte2", "mte1", "mac", "vec", "fixpipe", "mte3"]
# What the port's report gives for a launch and a synchronisation from the host.
HOST_US = 20
TICKS_PER_US = 50  # of GetSystemCycle on dav-2201


class Result(NamedTuple):
    row: dict[str, str]
    us: float
    pipes: dict[str, float]

    @property
    def measured_us(self) -> float:
        return float(self.row["us"])

    @property
    def error(self) -> float:
        return self.us / self.measured_us - 1

    @property
    def group(self) -> str:
        arch = "dav-3510" if "950" in self.row["soc"] else "dav-2201"
        clock = "host" if self.row["metric"] == "host_wall_us" else "device"
        return f"{arch}, {self.row['use']}, {clock} time"

    def pipe_pairs(self) -> dict[str, tuple[float, float]]:
        """The published and the modelled time of each pipe that has a published one."""
        published = {pipe: self.row[f"{pipe}_us"] for pipe in PIPES}
        return {pipe: (float(us), self.pipes[pipe]) for pipe, us in published.items() if us}


def read_rows(*patterns: str) -> list[dict[str, str]]:
    with (HERE / "measurements.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [row for row in rows if any(fnmatch.fnmatch(row["id"], each) for each in patterns)]


@functools.cache
def _program(soc: str) -> Path:
    return build_program(HERE / "kernels.asc", soc=soc)


@functools.cache
def launch(
    soc: str, kernel: str, blocks: int, arguments: str, count: int = 1, **options: Any
) -> Any:
    """The report of the last of `count` launches. `options` are ASCEND_OPS_SIM_* variables."""
    with tempfile.NamedTemporaryFile("r") as report:
        options = {"check": 0, "compute": 0, "profile": 0, "load3d": "table"} | options
        options |= {"soc": soc, "strict": 0, "report": report.name}
        variables = {
            f"ASCEND_OPS_SIM_{name.upper()}": str(value) for name, value in options.items()
        }
        command = [_program(soc), kernel, str(blocks), str(count), *arguments.split()]
        printed = subprocess.check_output(command, env=os.environ | variables, text=True)
        return json.load(report)["launches"][-1] | {"printed": printed}


def model(row: dict[str, str]) -> Result:
    metric, _, divisor = row["metric"].partition("/")
    case = (row["soc"], row["kernel"], int(row["blocks"]), row["arguments"])
    if metric == "host_wall_us":  # a loop on the host finds L2 warm
        return Result(row, launch(*case, count=2)["time_us"] + HOST_US, {})
    if metric == "loop_us":
        return Result(row, int(launch(*case)["printed"]) / TICKS_PER_US, {})
    if row["id"].startswith("mmrelu_"):  # these give the median core's times, not the mean
        report = launch(*case, profile=1, slices=0)
        kind = "cube" if report["cube_flops"] else "vector"
        cores = [core for core in report["profile"]["cores"] if core["kind"] == kind]
        times = [core["busy_us"] | {"core": core["time_us"]} for core in cores]
        pipes = {pipe: statistics.median(each.get(pipe, 0) for each in times) for pipe in PIPES}
        return Result(row, report["time_us"], pipes)
    report = launch(*case)
    kind = "cube" if report["cube_cores"] else "vector"
    pipes = report["pipes"][kind] | {"core": report[f"{kind}_us"]}
    scale = int(divisor or 1)  # the arguments hold this part of the work
    return Result(row, report["time_us"] * scale, {pipe: us * scale for pipe, us in pipes.items()})


def _us(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}"


def _groups(results: list[Result]) -> dict[str, list[Result]]:
    names = sorted({result.group for result in results})
    return {name: [result for result in results if result.group == name] for name in names}


def summary(results: list[Result]) -> list[str]:
    lines = ["| Rows | Count | Median error | Median size | Worst |", "|---|--:|--:|--:|--:|"]
    for name, group in _groups(results).items():
        errors = [result.error for result in group]
        bias, size = statistics.median(errors), statistics.median(map(abs, errors))
        worst = max(errors, key=abs)
        lines.append(f"| {name} | {len(group)} | {bias:+.1%} | {size:.1%} | {worst:+.1%} |")
    return lines


def table(results: list[Result]) -> list[str]:
    lines = [
        "| Row | Use | Published | Modelled | Error | Pipes, published / modelled |",
        "|---|---|--:|--:|--:|---|",
    ]
    for result in results:
        pairs = result.pipe_pairs().items()
        pipes = ", ".join(f"{pipe} {_us(theirs)} / {_us(ours)}" for pipe, (theirs, ours) in pairs)
        lines.append(
            f"| {result.row['id']} | {result.row['use']} | {_us(result.measured_us)} "
            f"| {_us(result.us)} | {result.error:+.1%} | {pipes} |"
        )
    return lines


def plot(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4.8), layout="constrained")
    times, errors = figure.subplots(1, 2)
    for name, group in _groups(results).items():
        style = {"marker": "x" if ", fit" in name else "o", "s": 22, "alpha": 0.8, "label": name}
        published = [result.measured_us for result in group]
        times.scatter(published, [result.us for result in group], **style)
        errors.scatter(published, [100 * result.error for result in group], **style)
    times.axline((1, 1), (10, 10), color="grey", linewidth=0.7, zorder=0)
    times.set(xscale="log", yscale="log", xlabel="published (µs)", ylabel="modelled (µs)")
    times.legend(fontsize="small")
    errors.axhspan(-10, 10, color="grey", alpha=0.15, linewidth=0, zorder=0)
    errors.set(xscale="log", xlabel="published (µs)", ylabel="error (%)")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="row ids, with * and ?")
    patterns = parser.parse_args().patterns
    rows = read_rows(*patterns or ["*"])
    if not rows:
        parser.error(f"no row of measurements.csv matches {' or '.join(patterns)}")
    results = []
    for row in rows:
        if sys.stderr.isatty():
            print(f"\r{len(results)}/{len(rows)} {row['id']}\033[K", end="", file=sys.stderr)
        results.append(model(row))
    if sys.stderr.isatty():
        print("\r\033[K", end="", file=sys.stderr)
    print(*table(results), "", *summary(results), sep="\n")
    if not patterns:
        plot(results, DOCS / "calibration.png")


if __name__ == "__main__":
    main()

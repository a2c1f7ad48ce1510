"""Our modelled times beside those that others have measured and published: published.csv.

python -m benchmarks.published                  every row
python -m benchmarks.published matmul groups=   the rows that hold one of these texts

Ours is always a whole call, with its packing. docs/performance.md links to each source. This is
what each timed, and how we match it:

- cann-bench: All kernels of one call of CANN's operator, from NCHW. Its present harness flushes L2
  by reading 192 MiB. Ours: Cold. HF32 is unstated: we use it on the 950, where CANN passes the
  float32 peak, and not on the 910B2.
- cann-bench, 950PR: The same, on an unnamed part. It later raised four other convolutions' times,
  which we leave out, and lowered some to ten times a computed bound, where we keep the measured
  one. Ours: The part with 28 cores.
- cann-bench, KernelBench: Eager PyTorch. We have the shapes at second hand. Ours: Cold.
- `torch.mm`: One user's loop on the same operands, in TFLOPS, so with the host's time. Ours: The
  second call on the same tensors. We take float16 from 2048³ up, and the best float32 row.
- klineage: One kernel on NHWC or packed input, warm. Ours: The second call, from NCHW.
- msinsight: One kernel on packed input, in a training step of AlexNet. CANN chose 16 of the 24
  cores. Ours: Cold, from NCHW. Strides and padding are inferred.
- Huawei's samples: One kernel under msprof, mostly on unnamed parts. Ours: Cold, on a part with as
  many cores. The fused sample leaves cores idle in its last round and the basic one is a template,
  so those two leads say little. We leave out a split-K row whose times contradict its stated
  speed-up.
"""

import argparse
import csv
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

import ascend_ops
from ascend_ops._testing.cases import workloads
from ascend_ops._text import table

# The model's usual error on rows that it was not fitted to: docs/timing-model.md.
TIE = 0.10


def read_rows() -> list[dict[str, str]]:
    with Path(__file__).with_suffix(".csv").open(newline="") as file:
        return list(csv.DictReader(file))


def modelled_us(row: dict[str, str]) -> tuple[float, float]:
    """Of one whole call, or for a warm row of the second on the same tensors; and sustained."""
    is_backward = row["op"] == workloads.BACKWARD
    options: dict[str, Any] = (
        {"pool": 1} if is_backward or row["op"] == workloads.CONVOLUTION else {}
    )
    for name, value in (each.split("=") for each in row["options"].split()):
        if name in ("fast_math", "transpose_b", "wants_x"):
            options[name] = value == "1"
        elif name == "out_dtype":
            options[name] = getattr(torch, value)
        else:
            options[name] = int(value) if value.isdigit() else value
    shapes = tuple(tuple(map(int, each.split("x"))) for each in row["shapes"].split())
    kind = workloads.Backward if is_backward else workloads.Workload
    call = kind("", row["op"], shapes, options).empty_call(getattr(torch, row["dtype"]))
    with ascend_ops.simulate(row["soc"], check=False, compute=False) as run:
        call()
        time_us, sustained_us = run.time_us, run.sustained_us
        if row["l2"] == "warm":
            call()
            time_us = run.time_us - time_us
    return time_us, sustained_us


def _verdict(ratio: float) -> str:
    return "a tie" if abs(ratio - 1) <= TIE else "ahead" if ratio < 1 else "behind"


def _family(row: dict[str, str]) -> str:
    convolution = "depthwise" if "groups" in row["options"] else "convolution"
    return convolution if row["op"] == workloads.CONVOLUTION else row["op"]


def _markdown(results: list[tuple[dict[str, str], float, float]]) -> Iterator[str]:
    groups: dict[tuple[str, str], list[tuple[float, float]]] = {}
    lines = []
    for row, ours, sustained in results:
        ratio, chip = ours / float(row["us"]), row["soc"].removeprefix("Ascend")
        groups.setdefault((_family(row), chip), []).append((ours, float(row["us"])))
        work = " ".join([row["dtype"], row["shapes"], row["options"]])
        rival = f"[{row['rival']}][{row['source']}]"
        figures = ours, sustained, float(row["us"]), rival, ratio, _verdict(ratio)
        lines.append([_family(row), chip, work, row["l2"], *figures])
    verdicts = ("ahead", "a tie", "behind")
    summary = []
    for key, times in groups.items():
        ratios = [ours / theirs for ours, theirs in times]
        totals = map(sum, zip(*times, strict=True))
        counts = map([*map(_verdict, ratios)].count, verdicts)
        summary.append([*key, *counts, statistics.geometric_mean(ratios), max(ratios), *totals])
    overall = ("Ours / theirs, geometric mean", "Worst", "Ours in all", "Theirs in all")
    yield table(("Operator", "Chip", *verdicts, *overall), summary)
    header = ("Operator", "Chip", "Work", "L2", "Ours, modelled", "Sustained")
    theirs = ("Theirs, measured", "Rival", "Ours / theirs", "We are")
    yield table((*header, *theirs), sorted(lines, key=lambda line: line[:2]))


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", metavar="TEXT")
    patterns = parser.parse_args(argv).patterns
    rows = [row for row in read_rows() if workloads.matches(",".join(row.values()), patterns)]
    if not rows:
        parser.error(f"no row of published.csv holds {' or '.join(patterns)}")
    results = [(row, *modelled_us(row)) for row in tqdm(rows, "modelling", leave=False)]
    print(*_markdown(results), sep="\n\n")


if __name__ == "__main__":
    main()

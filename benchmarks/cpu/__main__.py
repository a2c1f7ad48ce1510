"""Times the CPU kernels against ONNX Runtime, OpenVINO, ncnn, Inductor and eager torch.

python -m benchmarks.cpu                                every table
python -m benchmarks.cpu --table networks --avx2        whole networks, with everyone held to AVX2
python -m benchmarks.cpu resnet50 --batch 1 --peer ncnn only the rows that match, and one peer

Run it on an idle machine. `pip install '.[peers]'` brings the peers, and docs/performance.md
has the method. bfloat16 is timed only where the processor has its instructions.
"""

import argparse
import contextlib
import dataclasses
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from ascend_ops._backends import cpu as native
from ascend_ops._cli import options
from ascend_ops._testing.cases.workloads import matches

from .. import common
from . import machine, peers, tables
from .measure import Referee
from .peers import Contestant
from .rows import Network, Row
from .tables import Race


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a positive integer, got {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a row's name, a part of it, or a wildcard")
    add("--table", action="append", choices=tables.every_table([], False), help="default: all")
    add("--batch", action="append", type=_positive, help="of the networks (default: 1 and 8)")
    add("--peer", action="append", choices=peers.PEERS, help="default: all that are installed")
    add("--no-peers", dest="peer", action="store_const", const=["torch"], help="eager torch alone")
    add("--avx2", action="store_true", help="hold every contestant to AVX2")
    add("--fast-math", action="store_true", help="optimize the networks with it")
    add("--threads", type=_positive, default=2, help="default: 2")
    add("--seconds", type=options.seconds, default=3, help="for a row's rounds (default: 3)")
    add(
        "--output",
        type=Path,
        default=Path("build", "benchmarks"),
        metavar="DIR",
        help="for cpu.json and cpu.png (default: %(default)s)",
    )
    return parser


def _peers(parser: argparse.ArgumentParser, names: list[str] | None) -> list[Contestant]:
    chosen = []
    for name in dict.fromkeys(names or peers.PEERS):
        first = peers.PEERS[name][0]
        if first.is_installed():
            chosen += peers.PEERS[name]
            continue
        missing = f"{first.name} needs `pip install {' '.join(first.packages)}`"
        if names:
            parser.error(missing)
        print(f"Left out: {missing}.")
    return chosen


def _heading(others: Sequence[Contestant], fast_math: bool) -> str:
    runtimes = dict.fromkeys(each.runtime for each in others if each.runtime)
    held = "held to " * machine.is_held_to_avx2()
    return (
        f"Measured on CPU: {machine.name()}, {held}{native.instruction_set()}, "
        f"{torch.get_num_threads()} threads{', networks with fast_math' * fast_math}; "
        f"{', '.join(peers.versions(('torch', *runtimes)))}"
    )


def _is_named(row: Row, names: Sequence[str]) -> bool:
    return matches(row.name, names) or (isinstance(row, Network) and matches(row.network, names))


def _record(race: Race) -> dict[str, Any]:
    return {"row": race.row.name, "results": list(map(dataclasses.asdict, race.results))}


def _draw(races: Sequence[Race], title: str, path: Path) -> None:
    if not importlib.util.find_spec("matplotlib"):
        print("There is no chart, as that needs `pip install matplotlib`.", file=sys.stderr)
        return
    from . import chart

    chart.draw(races, f"Whole networks in float32. {title}", path)


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    given = parser.parse_args(argv)
    every = tables.every_table(sorted(set(given.batch or (1, 8))), given.fast_math)
    chosen = {
        name: some
        for name in given.table or every
        if (some := [row for row in every[name].rows if _is_named(row, given.names)])
    }
    if not chosen:
        parser.error(f"NAME must match a row, got {given.names}")
    if given.avx2 and not machine.has_avx2():
        parser.error(f"--avx2 needs a processor that has it, got {machine.name()}")
    if given.avx2 or machine.is_held_to_avx2():
        machine.hold_to_avx2()
    torch.set_num_threads(given.threads)
    others = _peers(parser, given.peer)
    heading = _heading(others, given.fast_math)
    print(f"{heading}.")
    machine.peak_flops()  # while nothing else runs

    records = {}
    with contextlib.closing(Referee(given.seconds)) as referee:
        for name, some in chosen.items():
            table = every[name]
            rows = [row for row in some if row.dtype != torch.bfloat16 or machine.has_bfloat16()]
            rivals = others if table.has_peers else peers.EAGER
            races = [
                Race(row, referee.race(row, table.ours, rivals))
                for row in tqdm(rows, name, leave=False, disable=None)
            ]
            parts = table.show(races) + tables.footnotes(races) if races else []
            if len(rows) < len(some):
                parts.append(
                    "bfloat16 is left out: without its instructions, peers only emulate it."
                )
            print(f"\n## {name}", *parts, sep="\n\n", flush=True)
            records[name] = list(map(_record, races))
            common.write_json(given.output / "cpu.json", {"method": heading, "tables": records})
            if name == "networks":
                _draw(races, heading, given.output / "cpu.png")
    print(f"\nThe results are in {given.output}")


if __name__ == "__main__":
    main()

"""A race: every contestant has its own process, and they take turns."""

import contextlib
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from ascend_ops._backends import cpu as native
from ascend_ops._build import cache

from . import machine, peers, worker
from .peers import Contestant
from .rows import Network, Row

_TURN_SECONDS = 0.08
_LEAST_QUIET_TURNS, _MOST_ROUNDS = 3, 9
_PATIENCE = 4  # times as long, while too few turns were quiet
# A peer with calls this long leaves the race once a quiet turn leaves it this far behind another.
_LONG_SECONDS, _HOPELESS = 0.1, 1.3
# What a first call spends on setting up is lost in a call this long.
_WARM_ANYWAY_SECONDS = 2


@dataclass
class Result:
    name: str
    setting: str
    is_peer: bool
    failure: str = ""
    is_held: bool = True  # to our instruction set
    turns: list[worker.Turn] = field(default_factory=list)
    error: float | None = None
    memory: worker.Memory | None = None
    optimize_seconds: float | None = None

    @property
    def seconds(self) -> float:
        """Of its best turn, as a disturbance can only slow one."""
        return min(turn.seconds for turn in self.turns)

    @property
    def quiet_turns(self) -> int:
        return sum(turn.is_quiet for turn in self.turns)


def _process() -> ProcessPoolExecutor:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([worker.__name__])
    return ProcessPoolExecutor(1, context, worker.start, (torch.get_num_threads(),))


def _write(contestant: Contestant, row: Row, directory: Path) -> Any:
    with _process() as process:
        return process.submit(contestant.converter.write, row, directory).result()


class Referee:
    """Runs races. It keeps the last optimised model, which serves a network's other batches."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._scratch = tempfile.TemporaryDirectory()
        self._optimized: tuple[Row, float] | None = None

    def close(self) -> None:
        self._scratch.cleanup()

    def _convert(self, contestant: Contestant, row: Row, result: Result) -> Path:
        directory, converter = Path(self._scratch.name), contestant.converter
        if contestant is peers.OPTIMIZED:
            any_batch = replace(row, batch=1) if isinstance(row, Network) else row
            if not self._optimized or self._optimized[0] != any_batch:
                self._optimized = any_batch, _write(contestant, any_batch, directory)
            result.optimize_seconds = self._optimized[1]
        elif converter:
            key = [converter.write.__name__, *peers.versions(converter.packages), *row.key]
            if converter.is_specific:
                key += [str(row.batch), str(row.dtype), machine.name(), native.instruction_set()]
            return cache.cached("benchmark-peer", key, lambda to: _write(contestant, row, to))
        return directory

    def race(
        self, row: Row, ours: Sequence[Contestant], others: Sequence[Contestant]
    ) -> list[Result]:
        """A peer that fails is reported and has no turns. If one of `ours` does, this raises."""
        entries = [
            (each, Result(each.name, each.setting, each in others))
            for each in (*ours, *others)
            if each.takes(row)
        ]
        with contextlib.ExitStack() as stack:
            directories, loading, running = [], [], []
            for contestant, result in entries:
                with _noting_failure(result, row):
                    directories.append((contestant, result, self._convert(contestant, row, result)))
            for contestant, result, directory in directories:
                process = stack.enter_context(_process())
                loaded = process.submit(worker.load, contestant, row, directory)
                loading.append((process, result, loaded))
            for _, result, loaded in loading:
                with _noting_failure(result, row):
                    result.is_held = loaded.result()
            for process, result, _ in loading:
                if not result.failure:
                    with _noting_failure(result, row):
                        called = process.submit(worker.first_call, row)
                        first, result.memory, result.error = called.result()
                        result.turns += [first] * (first.seconds > _WARM_ANYWAY_SECONDS)
                        running.append((process, result))
            self._take_turns(running)
            for process, _ in running:
                process.submit(worker.unload)
        return [result for _, result in entries]

    def _take_turns(self, running: list[tuple[ProcessPoolExecutor, Result]]) -> None:
        """So a slow spell of the machine hits them all."""
        start = time.perf_counter()
        for done in range(_MOST_ROUNDS):
            is_settled = all(result.quiet_turns >= _LEAST_QUIET_TURNS for _, result in running)
            seconds = self._seconds * (1 if is_settled else _PATIENCE)
            if done >= _LEAST_QUIET_TURNS and time.perf_counter() - start > seconds:
                return
            for process, result in running:
                if len(result.turns) == done:
                    result.turns.append(process.submit(worker.turn, _TURN_SECONDS).result())
            best = min((result.seconds for _, result in running if result.is_peer), default=0)
            limit = max(_LONG_SECONDS, _HOPELESS * best)
            running = [
                (process, result)
                for process, result in running
                if not (result.is_peer and result.quiet_turns and result.seconds > limit)
            ]


@contextlib.contextmanager
def _noting_failure(result: Result, row: Row) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not result.is_peer:
            raise RuntimeError(f"{result.name} failed on {row.name}") from error
        result.failure = f"{type(error).__name__}: {error}"
        tqdm.write(f"{result.name} failed on {row.name}: {result.failure}", sys.stderr)

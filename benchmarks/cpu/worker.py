"""What runs in a contestant's own process."""

import ctypes
import gc
import importlib
import os
import re
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import torch
import torch._dynamo  # an optimised model imports it: that is code, as a peer's package is

from . import machine, peers
from .peers import Contestant, Work
from .rows import Row

# Of the answer's largest value.
_TOLERANCES = {torch.float32: 1e-3, torch.bfloat16: 0.1}
_IDLE_SECONDS = 0.004
_MOST_WAITING = 0.04  # of a quiet turn, for a core


@dataclass
class Turn:
    seconds: float  # the median of its calls
    is_quiet: bool  # its threads had the cores to themselves


@dataclass
class Memory:
    """Peak resident bytes, less those of mapped files, which are code."""

    with_loading: int  # above those after the imports
    in_calls: int  # the same, once it has loaded
    above_loaded: int


_work: Work
_imported_bytes = _loading_bytes = _loaded_bytes = 0


def start(threads: int) -> None:
    # Neither may report its use to its maker. OpenVINO's converter does so when it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sys.modules["openvino.tools.ovc"] = None
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)


def peak_bytes() -> int:
    kibibytes = dict(re.findall(r"(\w+):\s*(\d+) kB", Path("/proc/self/status").read_text()))
    return (int(kibibytes["VmHWM"]) - int(kibibytes["RssFile"])) << 10


def reset_peak() -> int:
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return peak_bytes()


def wait_until_idle() -> None:
    """Threads spin for a while after their work, and would slow the next contestant."""
    for _ in range(250):
        before = time.process_time()
        time.sleep(_IDLE_SECONDS)
        if time.process_time() - before < _IDLE_SECONDS / 10:
            return


def _waited_seconds() -> float:
    """How long this process's threads have been ready to run, but had no core."""
    paths = Path("/proc/self/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[1]) for path in paths) / 1e9


def call_for(work: Work, seconds: float) -> Turn:
    times, waited, first = [], _waited_seconds(), time.perf_counter()
    while (start := time.perf_counter()) < first + seconds or not times:
        work()
        times.append(time.perf_counter() - start)
    is_quiet = _waited_seconds() - waited < _MOST_WAITING * (start - first)
    return Turn(statistics.median(times), is_quiet)


def load(contestant: Contestant, row: Row, directory: Path) -> bool:
    """Returns whether the contestant keeps to the same instruction set as we do."""
    global _work, _imported_bytes, _loading_bytes, _loaded_bytes
    is_held = True
    if contestant.runtime:
        is_held = not machine.is_held_to_avx2() or machine.hide_avx512()
        importlib.import_module(contestant.runtime)
    _imported_bytes = reset_peak()
    _work = contestant.load(row, directory)
    _loading_bytes, _loaded_bytes = peak_bytes(), reset_peak()
    wait_until_idle()
    return is_held


def first_call(row: Row) -> tuple[Turn, Memory, float]:
    """Also gives its error, over the answer's largest value. Raises if that is too much."""
    results = []
    first, peak = call_for(lambda: results.append(_work()), 0), peak_bytes()
    whole = max(peak, _loading_bytes)
    memory = Memory(whole - _imported_bytes, peak - _imported_bytes, peak - _loaded_bytes)
    errors = []
    for got, expected in zip(peers.tensors_of(results[0]), row.answer(), strict=True):
        if got.shape != expected.shape:
            raise ArithmeticError(f"its result has shape {got.shape}, and torch's {expected.shape}")
        errors.append(float((got - expected).abs_().max() / expected.abs().max()))
        if not errors[-1] <= _TOLERANCES[row.dtype]:
            raise ArithmeticError(f"it differs from torch by {errors[-1]:.2g} of the largest value")
    gc.freeze()  # or a collection would walk all of torch's objects in some timed call
    wait_until_idle()
    return first, memory, max(errors)


def turn(seconds: float) -> Turn:
    """Of as many calls as start within `seconds`."""
    taken = call_for(_work, seconds)
    wait_until_idle()
    return taken


def unload() -> None:
    """Lets a contestant remove its temporary files."""
    globals().pop("_work", None)
    gc.unfreeze()
    gc.collect()

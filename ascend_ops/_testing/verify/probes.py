"""Measures the timing model's parameters, with the kernels of csrc/probes/probes.asc.

A probe's time depends mostly on one parameter. The fit runs the same program on the simulator, and
moves each parameter until the modelled time is the measured one, so the method's overheads cancel.

Each probe is timed nine times by the device's system counter, and the median counts. Where its
modelled time after the fit is not the measured one, the model's rule is wrong. A report calibrates
its own chip alone, and a chip that the simulator does not list is not calibrated.

- If no value gives the measured time, a cost that is too high becomes 0, and any other parameter
  stays. Of a limit that another hides, the fit learns only that it is high enough.
- A probe that fails leaves its parameter as it was, and those that depend on it take up the error.
- Noise moves single parameters far more than times. With 2% of it added to each simulated probe of
  the 910B1, the `issue.` costs came out up to twice too high, and ten benchmark calls within 2.5%.
- `launch.cold_start_us` comes from a single round.
- `launch.stream_gap_us` and `memory.core_latency` have no probe. From outside they cannot be told
  from `launch.task_us` and the two `memory.window` limits, which take up their error.
- The fetch of code is timed on 64 small kernels in turn, assuming that they outgrow the cache. A
  macro defines them. CANN 8.5 finds a kernel's type by its place in the source, and may not there.
- A chip that the simulator does not list is not calibrated.
- The probes have not been compiled by bisheng. On a simulated chip with every parameter changed,
  the fit recovers them (`tests/test_calibration.py`). With a barrier after each call they pass the
  strict checker. As timed, a call may overwrite the last one's result without waiting.
"""

import functools
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..._build import cann, layout, standins
from ..._build.program import build_program
from ..._sim import calibration

SOURCE = layout.CSRC / "probes" / "probes.asc"

_TICKS_PER_US = {"dav-2201": 50, "dav-3510": 1000}  # of GetSystemCycle
_SWEEPS = 3
_TOLERANCE_US = 0.03  # a tick and a half of the coarser clock

_ISSUED = "count=500 filler=16"
_WAITED = "count=1000 barrier=1"
_MISSED = f"rows=8 bytes=512 bypass=1 {_WAITED}"
_LINES = "rows=64 bytes=512"
_SPREAD = f"{_LINES} step=32768 core_step=1048576 count=32"  # each core has its own MiB
_VECTORS, _CUBES = "blocks={vector_cores}", "blocks={cube_cores}"
# Each depends on few of those after it.
PROBES = {
    "clock_mhz": f"on_cube mmad rows=8 count=400 {_CUBES}",
    "launch.block_us": "idle none blocks={many_blocks}",
    "launch.task_us": "idle none launches=64",
    "launch.graph_gap_us": "idle none launches=64 graph=1",
    "launch.dispatch_us": f"idle none launches=16 {_VECTORS}",
    "launch.fetch_us": "in_turn none launches=64",
    "launch.fetch_per_core_us": f"in_turn none launches=64 {_VECTORS}",
    "issue.element": f"on_vector none {_ISSUED}",
    "issue.flag": "on_vector flag count=4000",
    "issue.other": "on_vector reg count=4000",
    "issue.queue": "on_queue none count=1000",
    "issue.copy": f"on_vector read {_ISSUED}",
    "issue.padded_copy": f"on_vector pad {_ISSUED}",
    "issue.vector": f"on_vector duplicate {_ISSUED}",
    "issue.address_lists": f"on_vector transpose {_ISSUED}",
    "issue.load_2d": f"on_cube load_a {_ISSUED}",
    "issue.load_3d": f"on_cube load_3d bytes=512 {_ISSUED}",
    "issue.mmad": f"on_cube mmad {_ISSUED}",
    "issue.fixpipe": "on_cube fixpipe bytes=64 count=500 filler=48",
    "launch.cross_core_us": "on_both none count=200",
    "vector.arithmetic_start": "on_vector add pitch=32768 count=2000",
    "vector.move_start": "on_vector duplicate count=2000 barrier=1",
    "vector.read_write_stall": "on_vector add rows=64 pitch=16640 count=500",
    "vector.gathered_elems": "on_vector gather count=200",
    "vector.gathered_block_bytes": "on_vector gatherb count=200",
    "cube.mmad_latency": f"on_cube mmad {_WAITED}",
    "cube.l0a_bytes": "on_cube load_a rows=128 count=200",
    "cube.l0b_bytes": "on_cube load_b rows=128 count=200",
    "cube.transposed_l0b_bytes": "on_cube transposed rows=64 count=200",
    "cube.move_bytes": "on_cube fill rows=64 count=200",
    "cube.move_latency": f"on_cube fill {_WAITED}",
    "cube.load_latency": f"on_cube load_a {_WAITED}",
    "cube.table_bytes": f"on_cube bias {_WAITED}",
    "cube.load_3d_latency": f"on_cube load_3d bytes=512 {_WAITED}",
    "cube.load_3d_row": "on_cube load_3d rows=64 bytes=256 count=200",
    "memory.read.bytes_per_cycle": f"on_vector read {_LINES} count=200",
    "memory.read.latency": f"on_vector read {_WAITED}",
    "memory.read.request_cycles": "on_vector read rows=32 pitch=512 count=400 barrier=1",
    "memory.read.piece_cycles": f"on_cube nd2nz {_LINES} pitch=8256 count=100",
    "memory.write.request_cycles": "on_vector write rows=256 pitch=512 count=50",
    "memory.write.bytes_per_cycle": f"on_vector write {_LINES} count=200",
    "memory.write.latency": f"on_vector write {_WAITED}",
    "memory.write.piece_cycles": f"on_cube fixpipe {_LINES} pitch=8256 count=100",
    "cube.l1_contention": "on_cube both rows=64 bytes=512 count=200",
    "memory.l2_request_cycles": f"on_vector read {_SPREAD} bytes=64 pitch=512 {_VECTORS}",
    "memory.l2_bytes_per_cycle": f"on_vector read {_SPREAD} {_VECTORS}",
    "memory.contended_cube": f"on_cube read {_SPREAD} core_step=0 {_CUBES}",
    "memory.contended_vector": f"on_vector read {_SPREAD} core_step=0 {_VECTORS}",
    "memory.hbm_efficiency": f"on_vector read {_SPREAD} bypass=1 {_VECTORS}",
    "memory.hbm_converted_cost": f"on_cube nd2nz {_SPREAD} bypass=1 {_CUBES}",
    "memory.hbm_write_cost": f"on_vector mirror {_SPREAD} bypass=1 {_VECTORS}",
    "memory.hbm_least_bytes": f"on_vector read {_SPREAD} bytes=64 pitch=512 bypass=1 {_VECTORS}",
    "memory.straddle_bytes": f"on_vector read {_SPREAD} rows=28 pitch=1152 bypass=1 {_VECTORS}",
    "memory.miss_ns": f"on_vector read {_MISSED} step=4096",
    "memory.scattered_miss_ns": f"on_vector read {_MISSED} pitch=8192 step=65536",
    "memory.window_bytes": f"on_vector read {_LINES} step=32768 count=200 bypass=1",
    "memory.window": "on_vector read rows=256 bytes=64 pitch=512 step=131072 count=50 bypass=1",
    "launch.cold_start_us": "on_vector read count=1 cold=1",
}


def _run(program: Path, soc: str, words: str, **variables: str) -> float:
    chip = _chip(soc)
    words = words.format(**chip, many_blocks=16 * chip["vector_cores"])
    return _ticks(program, soc, words, **variables) / _TICKS_PER_US[chip["arch"]]


def _ticks(program: Path, soc: str, words: str, **variables: str) -> float:
    # A card ignores these. The checker is off since calls overwrite each other's results.
    variables |= {"soc": soc, "check": "0", "compute": "0", "strict": "1", "profile": "0"}
    settings = {f"ASCEND_OPS_SIM_{name.upper()}": value for name, value in variables.items()}
    done = subprocess.run(
        [program, *words.split()], env=os.environ | settings, capture_output=True, text=True
    )
    if done.returncode:
        raise AssertionError(f"the probe ended with status {done.returncode}\n{done.stderr}")
    ticks = [int(line) for line in re.findall(r"(?m)^-?\d+$", done.stdout)]
    if min(ticks, default=0) <= 0:
        raise AssertionError(f"the device's counter must advance in each round, got {ticks}")
    return statistics.median(ticks)


@functools.cache
def _on_simulator(soc: str) -> Path:
    return build_program(SOURCE, soc=soc, include_dirs=[layout.CSRC])


@functools.cache
def _chip(soc: str) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile("r") as report:
        _ticks(_on_simulator(soc), soc, "idle none", parameters="", report=report.name)
        return json.load(report)["chip"]


def built_in(soc: str) -> dict[str, float]:
    return dict(_chip(soc)["parameters"])


def modelled_us(name: str, soc: str, parameters: Mapping[str, float]) -> float:
    return _run(_on_simulator(soc), soc, PROBES[name], parameters=calibration.spelled(parameters))


def measure(name: str, soc: str) -> dict[str, float]:
    """On the device, which may be a simulated one."""
    if standins.are_in_use():
        return {"probe_us": _run(_on_simulator(soc), soc, PROBES[name])}
    program = cann.build_program(cann.find(), soc, SOURCE)
    return {"probe_us": _run(program, soc, f"{PROBES[name]} rounds=9")}


def fit(times_us: Mapping[str, float], soc: str) -> dict[str, float]:
    """The parameters that give these times. One is left out if no value of it does."""
    found: dict[str, float] = {}
    start = built_in(soc)

    def error(name: str, value: float) -> float:
        return modelled_us(name, soc, found | {name: value}) - times_us[name]

    for _ in range(_SWEEPS):
        before = dict(found)
        for name in tqdm(times_us, "fitting", leave=False):
            value = _root(functools.partial(error, name), found.pop(name, 0) or start[name])
            if value is not None:
                found[name] = value
        if found == before:
            break
    return found


def _root(error: Callable[[float], float], start: float) -> float | None:
    """Brackets the root nearest to `start`, and closes in."""
    a, error_a = start, error(start)
    if abs(error_a) <= _TOLERANCE_US:
        return start
    for factor in (each**sign for each in (1.25, 2, 4, 16, 256) for sign in (1, -1)):
        b = min(max((start or 1) * factor, 0.01), 1e6)
        error_b = error(b)
        if error_a * error_b <= 0 or abs(error_b) <= _TOLERANCE_US:
            break
    else:  # A cost that the chip lacks may leave the model too slow even so.
        return 0.0 if 0 < error_b < error_a else None
    best = abs(error_b), b  # Latencies are whole cycles, so the last trial may not be it.
    for _ in range(12):  # the Illinois method
        if abs(error_b) <= _TOLERANCE_US or error_a * error_b > 0:
            break
        value = b - error_b * (b - a) / (error_b - error_a)
        error_value = error(value)
        a, error_a = (b, error_b) if error_value * error_b < 0 else (a, error_a / 2)
        b, error_b = value, error_value
        best = min(best, (abs(error_b), b))
    return float(f"{best[1]:.5g}")

"""The CSV tables of `msprof op`, under its names and with its columns for each architecture.

As in msprof, a GB is 2^30 bytes and a KB 2^10, and NA stands in a column of the other kind of core.
NA also stands where the model has no figure.
"""

import csv
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .columns import BASIC_INFO, PER_CORE
from .record import Chip, Core, Launch, ratio

Values = dict[str, float | int]

_BASIC_TABLE = "OpBasicInfo"
NAMES = (_BASIC_TABLE, *PER_CORE["dav-2201"])

_PREFIXES = {"cube": "aic_", "vector": "aiv_"}
_ROUTES = {
    "cube": (("GM", "L1"), ("L1", "GM"), ("L0C", "L1"), ("L0C", "GM")),
    "vector": (("GM", "UB"), ("UB", "GM")),
}
# What msprof takes for 100% of each route, in one core's GB/s at the given clock in MHz. Those of
# the 910B1 and the 950PR_9589 are scaled to their architecture's other chips.
_FULL_RATES = {
    "dav-2201": (1850, {"cube": (264, 199.43, 216.88, 209.32), "vector": (220.06, 186.8)}),
    "dav-3510": (1650, {"cube": (162.77, 131.81, 377.8, 130.21), "vector": (163.13, 131.76)}),
}


def write(launches: Sequence[Launch], chip: Chip, directory: Path) -> None:
    """Each table holds every launch, so ours are the last columns: which one, and a label."""
    tables = PER_CORE[chip.arch]
    with ExitStack() as files:

        def start(name: str, columns: Sequence[str]) -> Any:
            file = open(directory / f"{name}.csv", "w", newline="", encoding="utf-8")  # noqa: SIM115
            writer = csv.writer(files.enter_context(file))
            writer.writerow([*columns, "Launch", "Source"])
            return writer

        has_layers = any(launch.work for launch in launches)
        basic = start(_BASIC_TABLE, [*BASIC_INFO, *["Layer"] * has_layers])
        writers = {name: start(name, [*columns, "Op Name"]) for name, columns in tables.items()}
        for launch in launches:
            ours = [launch.index, "modelled"]
            basic.writerow([*_basic_info(launch, chip), *[_layer_name(launch)] * has_layers, *ours])
            for core in sorted(launch.cores, key=lambda each: (each.block, each.kind)):
                cells = _cells(core, chip)
                for name, columns in tables.items():
                    row = [cells.get(column, "NA") for column in columns]
                    writers[name].writerow([*row, launch.kernel, *ours])


def _layer_name(launch: Launch) -> str:
    """The quote keeps a spreadsheet from running a name as a formula."""
    name = launch.work.name if launch.work else "NA"
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _basic_info(launch: Launch, chip: Chip) -> list[object]:
    kind, mix_blocks = next(iter(launch.kinds), "vector"), None
    if len(launch.kinds) > 1:
        kind, mix_blocks = "mix", sum(core.blocks for core in launch.kinds["vector"])
    sizes = [f"{launch.time_us:.6f}", launch.block_dim, mix_blocks or "NA"]
    return [launch.kernel, kind, *sizes, "NA", "NA", chip.clock_mhz, chip.clock_mhz]


def _cells(core: Core, chip: Chip) -> dict[str, object]:
    own = _pipes(core, chip) | _arithmetic(core) | _buffers(core) | _l2(core)
    values = {_PREFIXES[core.kind] + name: value for name, value in own.items()}
    values |= _traffic(core, chip)
    cells = {k: f"{v:.6f}" if isinstance(v, float) else v for k, v in values.items()}
    return {"block_id": core.block, "sub_block_id": f"{core.kind}{core.sub_block}", **cells}


def _gb_per_s(size_bytes: int, time_us: float) -> float:
    return ratio(size_bytes / 2**30, time_us / 1e6)


def _pipes(core: Core, chip: Chip) -> Values:
    values: Values = {
        "time(us)": float(core.time_us),
        "total_cycles": round(core.time_us * chip.clock_mhz),
        "scalar_wait_time(us)": float(core.wait_us["scalar"]),
    }
    local_bytes = core.moved("UB") - core.moved("UB", "UB") + core.moved("L1", "GM")
    moved = {
        "mte1": core.moved("L1") - core.moved("L1", "GM"),
        "mte2": core.moved("GM"),
        "mte3": local_bytes,
        "fixpipe": core.moved("L0C"),
    }
    for pipe in ("scalar", "mac", "vec", *moved):
        name, busy_us = "cube" if pipe == "mac" else pipe, float(core.busy_us[pipe])
        values |= {
            f"{name}_time(us)": busy_us,
            f"{name}_ratio": ratio(busy_us, core.time_us),
            f"{name}_wait_ratio": ratio(core.wait_us[pipe], core.time_us),
            f"{name}_instructions": core.instructions[pipe],
            f"{name}_active_bw(GB/s)": _gb_per_s(moved.get(pipe, 0), busy_us),
        }
    return values


def _arithmetic(core: Core) -> Values:
    mac, vec = core.mac_us, core.vec_us
    vector_us = {
        "fp32": vec["float"],
        "fp16": vec["half"] + vec["bfloat16_t"],
        "int32": vec["int32_t"] + vec["uint32_t"],
        "int16": vec["int16_t"] + vec["uint16_t"],
    }
    vector_us["misc"] = max(core.busy_us["vec"] - sum(vector_us.values()), 0)
    times_us = {f"vec_{name}": time_us for name, time_us in vector_us.items()} | {
        "cube_fp16": mac["half"] + mac["bfloat16_t"],
        "cube_int8": mac["int8_t"],
        "cube_fp": sum(mac.values()) - mac["int8_t"],
        "cube_int": mac["int8_t"],
        "vec_bankgroup_cflt": core.bank_group_conflict_us,
        "vec_bank_cflt": core.bank_conflict_us,
        "vec_total_cflt": core.bank_group_conflict_us + core.bank_conflict_us,
    }
    values: Values = {f"{name}_ratio": ratio(us, core.time_us) for name, us in times_us.items()}
    count = core.instructions["mac"]
    values |= {"cube_fops": core.cube_flops, "vec_fops": core.vector_flops}
    values["cube_total_instr_number"] = count
    if not mac["int8_t"] or not times_us["cube_fp"]:  # The model does not count a mixture apart.
        values["cube_int_instr_number"] = count if mac["int8_t"] else 0
        values["cube_fp_instr_number"] = 0 if mac["int8_t"] else count
    return values


def _buffers(core: Core) -> Values:
    sizes = {
        "main_mem_read_bw": core.moved("GM"),
        "main_mem_write_bw": core.moved("", "GM"),
        "gm_to_ub_bw": core.moved("GM", "UB"),
        "ub_to_gm_bw": core.moved("UB", "GM"),
        "l1_read_bw": core.moved("L1"),
        "l1_write_bw": core.moved("", "L1"),
        "l0a_read_bw": core.l0a_read_bytes,
        "l0a_write_bw": core.moved("", "L0A"),
        "l0b_read_bw": core.l0b_read_bytes,
        "l0b_write_bw": core.moved("", "L0B"),
        "l0c_write_bw_cube": core.l0c_write_bytes,
        "ub_read_bw_vector": core.vec_read_bytes,
        "ub_write_bw_vector": core.vec_write_bytes,
        "ub_read_bw_gm": core.moved("UB", "GM"),
        "ub_write_bw_gm": core.moved("GM", "UB"),
    }
    return {f"{name}(GB/s)": _gb_per_s(size, core.time_us) for name, size in sizes.items()}


def _l2(core: Core) -> Values:
    """The model has one read channel and no far half of L2, so r0 and close get every access."""
    values: Values = {}
    for way, name in (("read", "r0_read"), ("write", "write")):
        hits, misses = core.l2[f"{way}_hits"], core.l2[f"{way}_misses"]
        values |= {
            f"{name}_cache_hit": hits,
            f"{name}_cache_miss_allocate": misses,
            f"{way}_close_hit": hits,
            f"{way}_close_miss": misses,
            f"{way}_hit_rate(%)": 100 * ratio(hits, hits + misses),
        }
    values |= dict.fromkeys(("r1_read_cache_hit", "r1_read_cache_miss_allocate"), 0)
    hits = core.l2["read_hits"] + core.l2["write_hits"]
    return values | {"total_hit_rate(%)": 100 * ratio(hits, sum(core.l2.values()))}


def _traffic(core: Core, chip: Chip) -> Iterator[tuple[str, float]]:
    yield "read_main_memory_datas(KB)", core.moved("GM") / 2**10
    yield "write_main_memory_datas(KB)", core.moved("", "GM") / 2**10
    clock_mhz, rates = _FULL_RATES[chip.arch]
    for route, full in zip(_ROUTES[core.kind], rates[core.kind], strict=True):
        name, size_bytes = "_to_".join(route), core.moved(*route)
        suffix = "(estimate)" if name == "L1_to_GM" else ""
        usage = _gb_per_s(size_bytes, core.time_us) / (full * chip.clock_mhz / clock_mhz)
        yield f"{name}_datas(KB){suffix}", size_bytes / 2**10
        yield f"{name}_bw_usage_rate(%){suffix}", 100 * min(usage, 1.0)

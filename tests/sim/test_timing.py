"""The timing model, through the calibration kernels. Modelled times are deterministic."""

import itertools
import statistics
import subprocess
from collections import Counter, defaultdict

import pytest

from benchmarks.calibration import calibrate

B1 = "Ascend910B1"
MIB = 2**20
ADD = "rows=64 columns=8192 tile_columns=8192 pitch=32768"
MATMUL = (
    "rows=512 columns=512 depth=1024 tile_rows=128 tile_columns=256 core_rows=512 "
    "core_columns=256 a_steps=8 wide=1"
)
# One or two of each family, and the quickest.
QUICK_ROWS = [
    "add_a2_c[45]",
    "bank_a2_*",
    "copy_ub_a2_s4",
    "copy_l1_a2_s[26]",
    "nd2nz_a2_s1",
    "mmad_a2_s2",
    "catlass_a2_k4000",
    "catlass_a2_row_6_cores",
    "catlass_950_2048x256x20*",
    "mmrelu_950_ub",
    "mmapi_a2_c6",
    "add_950_c4",
    "port_b4_*_n25600_*_task",
    "port_b4_transpose_opt2_*",
    "port_9362_transpose_n1024_t16_b40_wall",
]


def launch(kernel, blocks, arguments, soc=B1, **options):
    return calibrate.launch(soc, kernel, blocks, arguments, **options)


def bound(row):
    cube_side = ("mmad_", "copy_l1_a2_", "mmrelu_")
    return 0.10 if row["id"].startswith(cube_side) else 0.35


@pytest.mark.parametrize("row", calibrate.read_rows(*QUICK_ROWS), ids=lambda row: row["id"])
def test_a_published_row(row):
    assert abs(calibrate.model(row).error) <= min(bound(row), 0.12)


def test_the_cube_pipes_of_the_published_matmul():
    (row,) = calibrate.read_rows("mmad_a2_s2")
    for pipe, (published, modelled) in calibrate.model(row).pipe_pairs().items():
        assert modelled == pytest.approx(published, rel=0.10), pipe


@pytest.mark.long
def test_every_published_row_and_that_the_page_shows_them():
    results = [calibrate.model(row) for row in calibrate.read_rows("*")]
    # docs/timing-model.md lists these among the model's known errors.
    outliers = {each.row["id"] for each in results if abs(each.error) > bound(each.row)}
    assert outliers == {"catlass_a2_row_24_cores", "mmapi_a2_c0", "mmapi_950_c2", "mmapi_950_c3"}
    held_out = [each for each in results if "held out, device" in each.group]
    assert statistics.median(abs(each.error) for each in held_out) <= 0.15
    page = (calibrate.DOCS / "timing-model.md").read_text(encoding="utf-8")
    assert "\n".join(calibrate.summary(results)) in page


def test_the_time_depends_on_the_program_alone():
    plain = launch("fused", 2, f"{MATMUL} relu=1")
    assert launch("fused", 2, f"{MATMUL} relu=1", check=1, compute=0) == plain
    assert launch("add", 4, ADD, compute=1) == launch("add", 4, ADD)
    profiled = dict(launch("fused", 2, f"{MATMUL} relu=1", profile=1))
    del profiled["profile"]
    assert profiled == plain


def test_a_second_buffer_overlaps_loads_with_arithmetic():
    one, two = (launch("add", 1, f"{ADD} buffers={count}") for count in (1, 2))
    pipes = one["pipes"]["vector"]
    assert one["time_us"] >= pipes["mte2"] + pipes["vec"]
    assert two["time_us"] < one["time_us"] - pipes["vec"]


def test_l2_starts_cold_and_lasts_from_launch_to_launch():
    cold, warm = launch("add", 48, ADD), launch("add", 48, ADD, count=2)
    assert (cold["l2_hit_rate"], cold["hbm_read_bytes"]) == (0, 2 * MIB)
    assert (warm["l2_hit_rate"], warm["hbm_read_bytes"]) == (1, 0)
    assert warm["time_us"] < cold["time_us"]
    assert launch("add", 48, f"{ADD} bypass=1", count=2)["hbm_read_bytes"] == 2 * MIB


def test_only_cores_that_last_ran_another_kernel_fetch_code():
    few, many, again = (
        launch("add", 1, ADD),
        launch("add", 48, ADD),
        launch("add", 48, ADD, count=2),
    )
    assert (few["fetch_us"], many["fetch_us"], again["fetch_us"]) == (0.395, 3.45, 0)
    free = launch("add", 48, ADD, parameters="launch.fetch_us=0,launch.fetch_per_core_us=0")
    assert many["time_us"] - free["time_us"] == pytest.approx(3.45, abs=0.01)


def test_only_evicted_lines_are_written_back():
    large = "rows=4096 columns=8192 tile_columns=16384 pitch=32768 buffers=2"
    cached = launch("add", 40, large, soc="Ascend910B4")
    # Of 192 MiB, the older half leaves a 96 MiB cache, and a third of that is output, except
    # that each core's stores trail its loads by up to two tiles.
    assert 0 <= 32 * MIB - cached["hbm_write_bytes"] <= 40 * 2 * 32768
    assert launch("add", 40, f"{large} bypass=1", soc="Ascend910B4")["hbm_write_bytes"] == 0


def test_cores_share_the_bandwidth_of_hbm():
    tiles = "rows=3072 columns=4096 tile_rows=64 tile_columns=1024"
    reports = {cores: launch("copy_ub", cores, tiles) for cores in (1, 2, 24, 48)}
    times = {cores: each["time_us"] - each["fetch_us"] for cores, each in reports.items()}
    assert times[2] == pytest.approx(times[1] / 2, rel=0.05)
    assert times[48] == pytest.approx(times[24], rel=0.05)


def test_blocks_beyond_the_chip_take_turns():
    blocks = "rows=256 columns=1280 tile_rows=16 tile_columns=16"
    each_once, each_twice = (
        launch("queued_transpose", count, blocks, soc="Ascend910B4") for count in (40, 80)
    )
    assert each_twice["vector_cores"] == 40
    assert 0 < each_twice["time_us"] - each_once["time_us"] < 2


def test_vector_cores_wait_for_their_cube():
    alone, fused = launch("matmul", 2, MATMUL), launch("fused", 2, f"{MATMUL} relu=1")
    assert fused["vector_us"] > alone["cube_us"]
    assert fused["time_us"] < alone["time_us"] + launch("activation", 2, MATMUL)["time_us"]


@pytest.mark.parametrize("soc", [B1, "Ascend950PR_9579"], ids=["flags", "mutex"])
def test_pipes_that_share_a_buffer_take_turns(soc):
    report = launch("activation", 2, MATMUL, soc=soc)
    assert report["vector_us"] == pytest.approx(sum(report["pipes"]["vector"].values()), rel=0.03)


@pytest.mark.parametrize(("soc", "ticks_per_us"), [(B1, 50), ("Ascend950PR_9579", 1000)])
def test_one_core_can_read_the_clock(soc, ticks_per_us, capfd):
    adds = "passes=500 src1=0x10100 dst=0x20000"
    report = launch("bank", 1, adds, soc=soc)
    vector_us = report["pipes"]["vector"]["vec"]
    assert int(report["printed"]) / ticks_per_us == pytest.approx(vector_us, abs=0.05)
    with pytest.raises(subprocess.CalledProcessError):
        launch("bank", 2, adds, soc=soc)
    assert "unsupported: " in capfd.readouterr().err


def test_the_pessimistic_setting_slows_load3d_alone():
    table, slow = launch("matmul", 2, MATMUL), launch("matmul", 2, MATMUL, load3d="pessimistic")
    assert slow["pipes"]["cube"]["mte1"] > 1.1 * table["pipes"]["cube"]["mte1"]
    assert launch("add", 4, ADD, load3d="pessimistic") == launch("add", 4, ADD)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("load3d", "slow"),
        ("slices", "-1"),
        ("parameters", "clock_mhz=0"),
        ("parameters", "speed=1"),
    ],
)
def test_a_bad_setting_is_refused(option, value, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        launch("add", 1, ADD, **{option: value})
    assert f"ASCEND_OPS_SIM_{option.upper()} is '{value}', not" in capfd.readouterr().err


@pytest.mark.parametrize(
    "case",
    [
        ("fused", 2, f"{MATMUL} gelu=1"),
        ("add", 1, "columns=512 tile_columns=128 scalar=1 pitch=512"),
    ],
)
def test_a_profile_adds_up(case):
    report = launch(*case, profile=1)
    profile = report["profile"]
    by_core, by_line, tracks = Counter(), Counter(), defaultdict(list)
    for core in profile["cores"]:
        by_core.update({(core["kind"], pipe): us for pipe, us in core["busy_us"].items()})
    for line in profile["lines"]:
        by_line.update({(line["core_kind"], line["pipe"]): line["busy_us"]})
    assert dict(+by_line) == pytest.approx(dict(by_core), abs=1e-3)

    assert profile["slices_until_us"] is None
    for core, line, start, duration in profile["slices"]:
        tracks[core, profile["lines"][line]["pipe"]].append((start, start + duration))
    for track in map(sorted, tracks.values()):
        assert all(end <= start + 1e-4 for (_, end), (start, _) in itertools.pairwise(track))
        assert track[-1][1] <= report["time_us"] + 1e-4


def test_a_profile_counts_the_work():
    report = launch("matmul", 2, MATMUL, profile=1)
    assert report["cube_flops"] == 2 * 512 * 512 * 1024
    for core in report["profile"]["cores"]:
        tiles, a_bytes, b_bytes = 4, 128 * 1024 * 2, 256 * 1024 * 2
        assert core["bytes"] == {
            "GM>L1": tiles * (a_bytes + b_bytes),
            "L1>L0A": tiles * a_bytes,
            "L1>L0B": tiles * b_bytes,
            "L0C>GM": tiles * 128 * 256 * 4,
        }


def test_a_long_timeline_keeps_its_start():
    whole = launch("matmul", 2, MATMUL, profile=1)["profile"]
    cut = launch("matmul", 2, MATMUL, profile=1, slices=200)["profile"]
    assert len(cut["slices"]) == 100

    def early(profile):
        return sorted(each for each in profile["slices"] if each[2] < cut["slices_until_us"])

    assert early(cut) == early(whole)
    assert launch("matmul", 2, MATMUL, profile=1, slices=0)["profile"]["slices"] == []

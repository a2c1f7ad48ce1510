"""The profiler's files and verdicts, and the tuning guide that rests on them."""

import copy
import csv
import functools
import itertools
import json
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from html.parser import HTMLParser
from pathlib import Path

import pytest
import torch

import ascend_ops
from ascend_ops.__main__ import main
from ascend_ops._build.program import build_program
from ascend_ops._sim.profiler.diagnosis import diagnose, limits
from ascend_ops._sim.profiler.profile import Profile
from ascend_ops._sim.run import _MOST_SLICES

ROOT = Path(__file__).parents[1]
TABLES = (
    *("OpBasicInfo", "PipeUtilization", "ArithmeticUtilization", "Memory", "MemoryL0", "MemoryUB"),
    *("L2Cache", "ResourceConflictRatio"),
)
FILES = {*(f"{name}.csv" for name in TABLES), "trace.json", "report.html"}


def rows(directory, table, **wanted):
    with open(directory / f"{table}.csv", newline="") as file:
        every = list(csv.DictReader(file))
    return [row for row in every if all(row[key] == str(wanted[key]) for key in wanted)]


def total(rows, column):
    return sum(float(row[column]) for row in rows if row[column] != "NA")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module", params=["Ascend910B4", "Ascend950PR_9589"])
def profiled(request, tmp_path_factory):
    """An add on the vector cores, then a product on the cube."""
    directory = tmp_path_factory.mktemp("profile") / "made" / "on the way"
    x = torch.empty(512, 256, dtype=torch.float16)
    with ascend_ops.simulate(request.param, False, False, profile=directory) as run:
        ascend_ops.matmul(ascend_ops.vector_add(x, torch.empty_like(x)), x, transpose_b=True)
    return run, directory


def test_every_table_is_written_and_marked(profiled):
    run, directory = profiled
    assert {path.name for path in directory.iterdir()} == FILES
    cores = sum(launch.cube_cores + launch.vector_cores for launch in run.launches)
    for table in TABLES:
        found = rows(directory, table, Source="modelled")
        assert len(found) == (len(run.launches) if table == "OpBasicInfo" else cores)
        assert all(None not in (*row, *row.values()) for row in found)


def test_tables_add_up_to_the_work(profiled):
    run, directory = profiled
    add, product = rows(directory, "OpBasicInfo")
    assert (add["Op Type"], add["Block Dim"]) == ("vector", str(run.launches[0].block_dim))
    assert total([add, product], "Task Duration(us)") == pytest.approx(run.time_us)

    memory = rows(directory, "Memory", Launch=0)
    assert (total(memory, "GM_to_UB_datas(KB)"), total(memory, "UB_to_GM_datas(KB)")) == (512, 256)
    first = memory[0]
    assert (first["sub_block_id"], first["aic_time(us)"]) == ("vector0", "NA")
    gib_per_s = float(first["GM_to_UB_datas(KB)"]) / 2**20 / (float(first["aiv_time(us)"]) / 1e6)
    assert float(first["aiv_gm_to_ub_bw(GB/s)"]) == pytest.approx(gib_per_s, rel=1e-4)

    pipes = rows(directory, "PipeUtilization", Launch=1, sub_block_id="cube0")
    mean_us = total(pipes, "aic_cube_time(us)") / len(pipes)
    assert mean_us == pytest.approx(run.launches[1].pipes["cube"]["mac"], rel=1e-3)
    shares = [float(v) for row in pipes for k, v in row.items() if "ratio" in k and v != "NA"]
    assert 0 <= min(shares) < max(shares) <= 1

    assert total(rows(directory, "L2Cache", Launch=0), "aiv_read_hit_rate(%)") == 0
    assert total(rows(directory, "L2Cache", Launch=1), "aic_read_hit_rate(%)") > 0
    assert total(rows(directory, "MemoryL0"), "aic_l0a_write_bw(GB/s)") > 0
    assert total(rows(directory, "MemoryUB"), "aiv_ub_read_bw_vector(GB/s)") > 0
    if run.soc == "Ascend910B4":
        arithmetic = rows(directory, "ArithmeticUtilization")
        assert total(arithmetic, "aic_cube_fops") == 2 * 512 * 512 * 256
        assert total(arithmetic, "aiv_vec_fops") == 512 * 256
        assert (
            total(arithmetic, "aiv_vec_fp16_ratio") > 0 == total(arithmetic, "aiv_vec_fp32_ratio")
        )


def test_the_trace_has_a_track_for_each_core_and_pipe(profiled):
    run, directory = profiled
    events = json.loads((directory / "trace.json").read_text())["traceEvents"]
    cores = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    pipes = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[cores[event["pid"]], pipes[event["tid"]]].append(event)
    launches = tracks.pop((f"{run.soc} (modelled)", "Launches"))
    assert [each["name"] for each in launches] == [each.kernel for each in run.launches]
    assert {("vector 0", "MTE2"), ("vector 1", "Vector"), ("cube 0", "Fixpipe")} <= set(tracks)
    for slices in (launches, *tracks.values()):
        spans = sorted((round(1e3 * e["ts"]), round(1e3 * (e["ts"] + e["dur"]))) for e in slices)
        assert all(before[1] <= after[0] for before, after in itertools.pairwise(spans))
        assert spans[-1][1] <= 1e3 * run.time_us + 1
    mmad = next(each for each in tracks["cube 0", "Cube"] if each["cat"] == "work")
    assert mmad["ts"] > launches[1]["ts"]
    assert re.search(r"\.h:\d+$", mmad["args"]["source"])
    assert "Mmad" in mmad["args"]["code"]


def test_the_page_stands_alone(profiled):
    run, directory = profiled
    page = Page(directory / "report.html")
    for _, attributes in page.tags:
        assert "src" not in attributes
        assert attributes.get("href", "#").startswith("#")
    assert "http" not in page.text
    for words in ("Modelled on", "Timeline", "Roofline", "Load per cube core", "AscendC::Mmad"):
        assert words in page.text
    for launch in run.profile.launches:
        sentence = diagnose(launch, run.profile.chip).sentence
        assert sentence in page.text
        assert sentence in str(run.profile)


def test_source_text_stays_text(tmp_path):
    """With a byte-order mark in one file, and GBK in the other."""
    x = torch.zeros(64)
    with ascend_ops.simulate(profile=True) as run:
        ascend_ops.vector_add(x, x)
    report, code = copy.deepcopy(run._report), 'Add(a, b); // </script><b x="&">加法'
    (launch,) = report["launches"]
    launch["kernel"] = 'k<"a", b>'
    paths = [tmp_path / f'<b> "{name}".asc' for name in ("utf-8-sig", "gbk")]
    for path, encoding in zip(paths, ("utf-8-sig", "gbk"), strict=True):
        path.write_bytes(f"{code}\r\n".encode(encoding))
    for line, path in zip(launch["profile"]["lines"], itertools.cycle(paths)):
        line.update(file=str(path), line=1)
    page = Page(Profile(report).write(tmp_path))
    assert "b" not in dict(page.tags)
    assert code in page.text
    assert rows(tmp_path, "OpBasicInfo")[0]["Op Name"] == launch["kernel"]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    shown = {e["args"]["code"] for e in events if e.get("cat") == "work"}
    assert shown == {code, code.encode("gbk").decode(errors="replace")}


def test_a_profile_changes_no_time_and_a_cut_timeline_says_so(tmp_path):
    x = torch.zeros(1 << 20)
    runs = []
    for options in ({}, {"profile": tmp_path, "slices": 100}):
        with ascend_ops.simulate(check=False, compute=False, **options) as run:
            ascend_ops.transpose(x.view(1024, 1024))
        runs.append(run)
    assert runs[0].launches == runs[1].launches
    assert 0 < len(runs[1].profile.launches[0].slices) <= 100
    assert "The timeline stops at" in Page(tmp_path / "report.html").text
    with pytest.raises(RuntimeError, match="profile must be True or a directory"):
        runs[0].profile  # noqa: B018


def test_repeated_launches_are_grouped_and_an_empty_run_replaces_them(tmp_path):
    x = torch.zeros(64)
    with ascend_ops.simulate(profile=tmp_path) as run:
        for _ in range(30):
            ascend_ops.vector_add(x, x)
    assert "in 30 launches; the slowest" in str(run.profile)
    assert diagnose(run.profile.launches[-1], run.profile.chip).bound == "launch"
    assert [tag for tag, _ in Page(tmp_path / "report.html").tags].count("section") == 1
    (tmp_path / "notes.txt").touch()
    with ascend_ops.simulate(profile=tmp_path) as run:
        pass
    assert str(run.profile) == "Modelled on Ascend910B1: 0.00 µs in 0 launches"
    assert rows(tmp_path, "OpBasicInfo") == []
    assert {path.name for path in tmp_path.iterdir()} == {*FILES, "notes.txt"}


def test_bad_options_are_refused_before_anything_runs(tmp_path):
    (tmp_path / "file").touch()
    for options, kind, message in [
        ({"profile": tmp_path / "file"}, OSError, "profile must name a directory"),
        ({"profile": 3}, TypeError, "profile must be a bool or a directory, got 3"),
        ({"slices": -1}, ValueError, "slices must be an int in"),
        ({"slices": 20_000_001}, ValueError, "slices must be an int in"),
    ]:
        with pytest.raises(kind, match=message), ascend_ops.simulate(**options):
            pytest.fail("the block ran")


def test_the_simulator_takes_the_most_slices_that_simulate_does():
    with ascend_ops.simulate(profile=True, slices=_MOST_SLICES) as run:
        ascend_ops.transpose(torch.ones(2, 3))
    assert run.profile.launches[0].slices


@pytest.mark.parametrize(
    ("work", "bound"),
    [
        (lambda x: ascend_ops.matmul(x(2048, 2048), x(2048, 2048)), "Cube"),
        (lambda x: ascend_ops.vector_add(x(1 << 23), x(1 << 23)), "HBM"),
    ],
)
def test_what_bounds_our_operators(work, bound):
    with ascend_ops.simulate(check=False, compute=False, profile=True, slices=0) as run:
        work(torch.empty)
    launch, chip = run.profile.launches[-1], run.profile.chip
    assert diagnose(launch, chip).bound == bound
    assert 0.5 < max(limit.share for limit in limits(launch, chip).values()) <= 1


def test_the_command(tmp_path, capfd):
    report, directory = tmp_path / "report.json", tmp_path / "profile"
    program = str(ROOT / "examples" / "tuning" / "add.asc")
    options = ["simulate", "--report", str(report), "--profile", str(directory), program]
    assert main([*options, "8192", "1", "8"]) == 0
    printed = capfd.readouterr()
    assert printed.out == "every sum is right\n"
    assert "uses 8 of the 48 vector cores" in printed.err
    assert str(directory / "report.html") in printed.err
    assert {path.name for path in directory.iterdir()} == FILES
    assert "profile" not in json.loads(report.read_text())["launches"][0]

    assert main([*options, "65536", "2", "8"]) == 1  # too much for UB
    assert "capacity" in Page(directory / "report.html").text
    assert rows(directory, "OpBasicInfo") == []


def guide_steps(program):
    """The rows of the guide's tables: arguments, time and what bounds it."""
    guide = (ROOT / "docs" / "profiling.md").read_text()
    return re.findall(rf"^\| `{program}\.asc (.*?)` \|.*\| ([\d,.]+) \| (\w+) \|$", guide, re.M)


@functools.cache
def run_step(program, arguments):
    """Each program checks its own result, under the strict checker."""
    command = [build_program(ROOT / "examples" / "tuning" / f"{program}.asc"), *arguments.split()]
    with tempfile.NamedTemporaryFile() as report:
        settings = {"REPORT": report.name, "PROFILE": "1", "SLICES": "0", "STRICT": "1"}
        variables = {f"ASCEND_OPS_SIM_{name}": value for name, value in settings.items()}
        subprocess.run(command, env=os.environ | variables, check=True)
        profile = Profile(json.load(report))
    return profile.launches[0].time_us, diagnose(profile.launches[0], profile.chip)


@pytest.mark.parametrize("program", ["add", "transpose"])
def test_each_step_of_the_guide_helps(program):
    times = [run_step(program, arguments)[0] for arguments, _, _ in guide_steps(program)]
    assert len(times) == 4
    assert times == sorted(times, reverse=True)
    assert times[0] > 10 * times[-1]


@pytest.mark.long
def test_the_guide_is_up_to_date():
    sentences = []
    for program in ("add", "transpose"):
        for arguments, stated_us, bound in guide_steps(program):
            time_us, diagnosis = run_step(program, arguments)
            assert time_us == pytest.approx(float(stated_us.replace(",", "")), rel=0.02)
            assert diagnosis.bound == bound
            sentences.append(diagnosis.sentence)
    guide = " ".join((ROOT / "docs" / "profiling.md").read_text().split())
    for quoted in re.findall(r'"([a-z].*?)"', guide.partition("## Tuning an add")[2]):
        assert any(quoted in sentence for sentence in sentences), quoted

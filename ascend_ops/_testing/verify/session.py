"""Lists the checks, and takes the worker through them."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from tqdm import tqdm

from ..._build import chips
from ..cases import CASES, workloads
from ..cases.data import label
from . import jobs, probes
from .assumptions import ASSUMPTIONS
from .report import FAILED, NOT_RUN, PASSED, Check, Report
from .worker import Job, Worker

_SECONDS_TO_BUILD = 3600
# Each takes a new process, or the whole time limit.
_MOST_BREAKDOWNS_IN_A_ROW = 5
_QUICK_STEP = 12
# The simulated device runs the measuring code on these alone.
_MOST_SIMULATED_BYTES = 512 << 10


class Session:
    def __init__(self, report: Report, worker: Worker, seconds: float) -> None:
        self._report, self._worker, self._seconds = report, worker, seconds
        self._jobs: dict[str, Callable[[], Iterator[Job]]] = {}
        self._breakdowns: Counter[tuple[str, str]] = Counter()

    def plan(
        self, patterns: Sequence[str], dtypes: Sequence[torch.dtype], quick: bool, long: bool
    ) -> None:
        """Adds the checks to the report, all as not run."""

        def add(section: str, name: str, make_jobs: Callable[[], Iterator[Job]]) -> None:
            # All probes or none: a parameter that is fitted alone takes up the others' errors.
            if workloads.matches(f"{section}/{'' if section == 'calibration' else name}", patterns):
                self._report.checks.append(Check(section, name))
                self._jobs[f"{section}/{name}"] = make_jobs

        def only(job: Callable[[str], None], name: str) -> Iterator[Job]:
            yield partial(job, name)

        self._report.checks += [Check("setup", "device"), Check("setup", "build")]
        for name in ASSUMPTIONS:
            add("assumptions", name, partial(only, jobs.assumption, name))
        for case in [each for each in CASES if long or not each.long][
            :: _QUICK_STEP if quick else 1
        ]:
            add("parity", case.name, partial(only, jobs.parity, case.name))
        for workload in (
            workloads.smallest_of_each_operator() if quick else workloads.WITH_GRADIENTS
        ):
            for dtype in dtypes:
                add("timing", label(workload.name, dtype), partial(self._timing, workload, dtype))
        for name in () if quick else probes.PROBES:
            add("calibration", name, partial(self._probe, name))

    def _probe(self, name: str) -> Iterator[Job]:
        if (chip := self._report.versions["chip"]) in chips.architectures():
            yield partial(probes.measure, name, chip)

    def _calibrate(self) -> None:
        checks = [check for check in self._report.section("calibration") if check.figures]
        if times_us := {check.name: check.figures["probe_us"] for check in checks}:
            soc = self._report.versions["chip"]
            found = probes.fit(times_us, soc)
            self._report.calibration = {"soc": soc, "parameters": found}
            for check in checks:
                check.figures["built_in"] = probes.built_in(soc)[check.name]
                check.figures["fitted_us"] = probes.modelled_us(check.name, soc, found)

    def _timing(self, workload: workloads.Workload, dtype: torch.dtype) -> Iterator[Job]:
        size_bytes = workload.input_bytes(dtype) + workload.output_bytes(dtype)
        if not self._report.simulated or size_bytes <= _MOST_SIMULATED_BYTES:
            yield partial(jobs.measured, workload.name, dtype, "ours")
            yield partial(jobs.measured, workload.name, dtype, "stock")
        if (chip := self._report.versions["chip"]) in chips.architectures():
            yield partial(jobs.modelled, workload.name, dtype, chip)

    def run(self, save: Callable[[], None]) -> None:
        """`save` is called after each section and each failure."""
        if not self._set_up():
            return
        for section in ("assumptions", "parity", "timing", "calibration"):
            for check in (bar := tqdm(self._report.section(section), section, leave=False)):
                bar.set_postfix_str(check.name, refresh=sys.stderr.isatty())
                self._perform(check)
                if check.status == FAILED:
                    tqdm.write(f"FAILED {section}/{check.name}", file=sys.stderr)
                    save()
            save()
        self._calibrate()

    def _set_up(self) -> bool:
        device, build = self._report.section("setup")
        for check, job in ((device, jobs.device), (build, jobs.build)):
            outcome = self._worker.call(job, seconds=_SECONDS_TO_BUILD)
            if outcome.error:
                check.fail(outcome.error)
                print(f"FAILED setup/{check.name}: {outcome.error}", file=sys.stderr)
                return False
            check.status = PASSED
            self._report.versions |= outcome.value or {}
        return True

    def _perform(self, check: Check) -> None:
        group, is_probe = (check.section, check.operator), check.section == "calibration"
        if self._breakdowns[group] >= _MOST_BREAKDOWNS_IN_A_ROW:
            what = "failed" if is_probe else "broke the device"
            reason = f"{self._breakdowns[group]} {check.operator} checks in a row {what}"
            check.fail(reason, NOT_RUN)
            return
        broke_worker = False
        for job in self._jobs[f"{check.section}/{check.name}"]():
            outcome = self._worker.call(job, seconds=self._seconds)
            broke_worker |= outcome.broke_worker
            if outcome.error:
                check.fail(outcome.error)
            else:
                check.figures |= outcome.value or {}
        if check.status != FAILED:
            check.status = PASSED
        # A probe has a process of its own, so what it breaks is never the worker.
        broke_worker |= is_probe and check.status == FAILED
        self._breakdowns[group] = self._breakdowns[group] + 1 if broke_worker else 0

"""Drops each synchronisation of our kernels in turn, and expects a finding.

csrc/sim/check/mutation.h says what a mutant is. One that survives is needless, or the checker is
blind to it, or no case makes it matter. New kernels are reached through their parity cases,
and those that only an optimised model uses through random layers.
"""

import contextlib
import ctypes
import functools
import random
import re

import pytest
import torch
from layers import LayerCall

import ascend_ops
from ascend_ops._build import chips, layout
from ascend_ops._sim import acl
from ascend_ops._testing.cases import CASES
from ascend_ops._testing.cases.workloads import WORKLOADS

# One chip of each architecture.
SOCS = list({architecture: soc for soc, architecture in chips.architectures().items()}.values())
SAMPLED_CALLS, SAMPLED_MUTANTS, LAYERS = 60, 40, 200


@functools.cache
def simulator():
    library = acl.library("libascend_ops_sim")
    library.ascend_sim_listed_mutants.restype = ctypes.c_char_p
    return library


@contextlib.contextmanager
def one_block_of_cores():
    """So that a core takes many tiles even of a small case."""
    for kind, cores in enumerate([1, 2]):
        assert simulator().ascend_sim_aclrtSetDeviceResLimit(0, kind, cores) == 0
    try:
        yield
    finally:
        simulator().ascend_sim_aclrtResetDeviceResLimit(0)


class Trial:
    """One call on one chip, or if `narrow` on one block of it."""

    def __init__(self, soc, make_call, narrow=False):
        self.soc, self.make_call = soc, make_call
        self.cores = one_block_of_cores if narrow else contextlib.nullcontext

    def run(self, mutant):
        """Returns the mutants that it reached, and how many instructions it took."""
        simulator().ascend_sim_choose_mutant(mutant.encode())
        try:
            with self.cores(), ascend_ops.simulate(self.soc, compute=False) as run:
                self.make_call()()
            reached = simulator().ascend_sim_listed_mutants().decode().splitlines()
            return set(reached), sum(launch.instructions for launch in run.launches)
        finally:
            simulator().ascend_sim_choose_mutant(None)

    @functools.cached_property
    def unmutated(self):
        return self.run("")

    def catches(self, mutant):
        if mutant not in self.unmutated[0]:
            return False
        try:
            self.run(mutant)
        except ascend_ops.KernelError:
            return True
        return False


def case_trials(soc, narrow):
    calls = [case.build for case in CASES if not case.long]
    calls += [functools.partial(LayerCall, seed) for seed in range(LAYERS)]
    return [Trial(soc, make_call, narrow) for make_call in calls]


def workload_trials(soc):
    return [Trial(soc, functools.partial(each.empty_call, torch.float16)) for each in WORKLOADS]


def survivors(mutants, *lists):
    def is_caught(mutant):
        return any(trial.catches(mutant) for each in lists for trial in each)

    return [mutant for mutant in sorted(mutants) if not is_caught(mutant)]


def reached_by(trials):
    return set().union(*(trial.unmutated[0] for trial in trials))


def varied_first(trials):
    """Cheap ones first, but of those that are much alike only one until all kinds had a turn."""
    first_of_kind = {}
    for trial in sorted(trials, key=lambda trial: trial.unmutated[1]):
        mutants, instructions = trial.unmutated
        first_of_kind.setdefault((frozenset(mutants), instructions.bit_length()), trial)
    return list(dict.fromkeys([*first_of_kind.values(), *trials]))


@pytest.mark.parametrize("soc", SOCS)
def test_a_sample_of_mutants_is_caught(soc):
    cases = case_trials(soc, narrow=True)
    draw = random.Random(0).sample
    sample = varied_first(draw(cases, SAMPLED_CALLS))
    mutants = draw(sorted(reached_by(sample)), SAMPLED_MUTANTS)
    assert survivors(mutants, sample, cases, case_trials(soc, narrow=False)) == []


@pytest.mark.long
def test_every_mutant_is_caught():
    reached, uncaught = set(), {}
    for soc in SOCS:
        every = case_trials(soc, narrow=True) + case_trials(soc, narrow=False)
        every = varied_first(every + workload_trials(soc))
        mutants = reached_by(every)
        print(f"{soc}: {len(mutants)} mutants")
        uncaught[soc] = survivors(mutants, every)
        reached |= {mutant.rpartition("csrc/")[2] for mutant in mutants}
    uncaught["never reached"] = sorted(set(synchronising_lines()) - reached)
    assert not any(uncaught.values()), "\n".join(
        f"{where}: {mutant}" for where, mutants in uncaught.items() for mutant in mutants
    )


def synchronising_lines():
    for path in [*layout.CSRC.glob("ops/*/ascend/*.*"), *layout.CSRC.glob("ascend/*/*.*")]:
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if re.search(r"AscendC::(\w*(Set|Wait)Flag|PipeBarrier|SyncAll)\b", line):
                yield f"{path.relative_to(layout.CSRC)}:{number}"

"""Random calls against the oracle, with guard bytes, on every instruction set and every chip."""

import hypothesis
import pytest
from hypothesis import strategies as st
from parity import backends, strategies

from ascend_ops._backends import cpu as native
from ascend_ops._build import chips
from ascend_ops._testing.cases.judge import check


@pytest.mark.parametrize("name", strategies.CALLS)
@pytest.mark.parametrize("kind", ["cpu", "sim"])
def test_random_calls(name, kind, size, monkeypatch):
    # The judge takes layouts from torch, whose AVX2 kernels crash on one of the long run's calls.
    if size(False, True):
        monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX")  # read at the first convolution
    if kind == "cpu":
        choices, count = map(backends.Cpu, native.instruction_sets()), size(10, 10_000)
    else:
        choices, count = map(backends.Simulator, chips.architectures()), size(10, 1000)
    by_name = {backend.name: backend for backend in choices}

    @hypothesis.settings(max_examples=count, phases=[hypothesis.Phase.generate])
    @hypothesis.given(st.sampled_from(list(by_name)), strategies.CALLS[name])
    def run(backend, call):
        check(call, by_name[backend])

    run()

"""A faulty kernel ends in a finding, and Python goes on."""

import signal
import threading
import time

import pytest
import torch

import ascend_ops

from .sources import line_of, loaded

CRASHES = {
    "out-of-bounds": """null_store wild_load host_store host_memset host_memcpy past_the_tensor
        past_an_array huge_array recursion throws before_a_global past_halves""",
    "bad-parameter": "aborts traps",
    "unsupported": "exits",
}


def assert_goes_on(lib):
    out = torch.zeros(1, dtype=torch.int32)
    lib.fine[1](out, 7)
    assert out.item() == 7


@pytest.mark.parametrize(
    ("kernel", "kind"), [(name, kind) for kind, names in CRASHES.items() for name in names.split()]
)
def test_a_crash_is_a_finding(run, kernel, kind):
    lib, bystander = loaded("crashes"), torch.zeros(64)
    with pytest.raises(ascend_ops.KernelError) as caught:
        lib[kernel][2](torch.zeros(16, dtype=torch.int32), bystander.data_ptr())
    (finding,) = caught.value.findings
    assert finding.kind == kind
    assert f"{line_of('crashes', f'KERNEL({kernel})')}:" in finding.message
    assert not bystander.any()
    assert_goes_on(lib)


def test_a_kernel_may_store_to_its_own_globals(run):
    out = torch.zeros(1, dtype=torch.int32)
    loaded("crashes").own_global[1](out, 0)
    assert out.item() > 0


@pytest.mark.parametrize("kernel", ["endless", "endless_printing"])
def test_ctrl_c_stops_an_endless_loop(run, kernel):
    def interrupt():
        while not any(thread.name == "ascend_ops simulator" for thread in threading.enumerate()):
            time.sleep(0.001)
        time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    lib = loaded("crashes")
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):  # and not the time limit's finding
        lib[kernel][1](None, 0)
    assert_goes_on(lib)

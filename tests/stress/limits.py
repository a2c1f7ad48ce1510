"""Measures and caps the memory and CPU time of this process."""

import contextlib
import ctypes
import gc
import re
import resource
import signal
from pathlib import Path

MIB = 2**20


def status_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def reset_peak():
    """Returns the resident bytes, from which VmHWM then counts anew."""
    ctypes.CDLL(None).malloc_trim(0)  # Or what earlier work freed would be reused unseen.
    Path("/proc/self/clear_refs").write_text("5")
    return status_bytes("VmRSS")


def growth_bytes(work, count, warm_up=5):
    """Of the process, over `count` calls of `work` that follow a warm-up."""

    def resident_bytes_after(calls):
        for _ in range(calls):
            work()
        gc.collect()
        return status_bytes("VmRSS")

    before = resident_bytes_after(warm_up)
    return resident_bytes_after(count) - before


@contextlib.contextmanager
def memory_cap(more_bytes):
    """Allocations beyond it fail."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (status_bytes("VmData") + more_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@contextlib.contextmanager
def time_cap(cpu_seconds):
    """Kills the process, even inside native code. The wall clock is only there for deadlocks."""
    timers = {signal.ITIMER_PROF: cpu_seconds, signal.ITIMER_REAL: 60 * cpu_seconds}
    for timer, seconds in timers.items():
        signal.setitimer(timer, seconds)
    try:
        yield
    finally:
        for timer in timers:
            signal.setitimer(timer, 0)

"""The processor: its name, what it can do at best, and holding a process to AVX2."""

import ctypes
import functools
import os
import platform
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from ascend_ops._backends import cpu as native
from ascend_ops._build import cache, cpu, host, layout

# What we, ATen with Inductor, oneDNN and MKL read.
AVX2_SETTINGS = {
    "ASCEND_OPS_CPU_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def _field(pattern: str) -> str:
    found = re.search(rf"^(?:{pattern})\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def _features() -> set[str]:
    return set(_field("flags|Features").split())


def name() -> str:
    """With the family and model, as a virtual machine's name may fit several generations."""
    if not (model_name := _field("model name")):
        return f"{platform.machine()} (part {_field('CPU part')})"
    return f"{model_name} (family {_field('cpu family')}, model {_field('model')})"


def has_avx2() -> bool:
    return "avx2" in _features()


def is_held_to_avx2() -> bool:
    return os.environ.get("ASCEND_OPS_CPU_ISA") == "avx2" and "avx512f" in _features()


def hold_to_avx2() -> None:
    """For the processes that start from now on, and our own kernels if they are not loaded yet."""
    os.environ.update(AVX2_SETTINGS)


def has_bfloat16() -> bool:
    """Without its instructions torch falls back to code that is some 80 times slower."""
    return bool(_features() & {"avx512_bf16", "bf16"}) and not is_held_to_avx2()


def _library(source: str, *flags: str) -> ctypes.CDLL:
    path = Path(__file__).with_name(source)
    command = [*host.compiler(), "-std=c++17", "-O2", "-shared", "-fPIC", *flags]

    def build(directory: Path) -> None:
        host.run([*command, f"-I{layout.CSRC}", str(path), "-o", str(directory / "library.so")])

    key = [*command, path, layout.CSRC / "cpu/simd.h"]
    return ctypes.CDLL(str(cache.cached("benchmark-library", key, build) / "library.so"))


def hide_avx512() -> bool:
    """From a library that has no setting for it, and is not imported yet. False if it can't be."""
    hide = _library("hide_avx512.cpp").hide_avx512
    hide.restype = ctypes.c_bool
    return hide()


@functools.cache
def peak_flops() -> float:
    """Of float32 multiply-adds on all threads, in the instruction set that the kernels use."""
    flags = cpu.instruction_set_flags()[native.instruction_set()]
    loop = _library("peak_simd.cpp", *flags).multiply_add
    loop.argtypes, loop.restype = [ctypes.c_int64, ctypes.c_float, ctypes.c_void_p], ctypes.c_double

    def rate() -> float:
        start = time.perf_counter()
        return loop(1_000_000, 0.5, ctypes.byref(ctypes.c_float())) / (time.perf_counter() - start)

    # Each thread's best short spell, since any disturbance can only lower a rate.
    threads = torch.get_num_threads()
    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(lambda _: max(rate() for _ in range(150)), range(threads)))

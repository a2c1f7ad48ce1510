"""Runs the CPU tests on another build of the kernels. From the checkout's root:

    python tests/cpu/rebuilt.py sanitized [PYTEST_ARG ...]    under AddressSanitizer and UBSan
    python tests/cpu/rebuilt.py arm [PYTEST_ARG ...]          NEON, cross-compiled and under qemu

`arm` needs Debian's g++-aarch64-linux-gnu and qemu-user.
"""

import argparse
import ctypes
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))

from ascend_ops._backends import cpu as library  # noqa: E402
from ascend_ops._backends.shortcuts import Shortcuts  # noqa: E402
from ascend_ops._build import cpu, graph, host  # noqa: E402

SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g1"]
ARM_COMPILER, ARM_ROOT = "aarch64-linux-gnu-g++", "/usr/aarch64-linux-gnu"


def build(name, flags=()):
    directory = ROOT / "build" / name
    output = directory / library.PATH.name
    steps = graph.Graph(directory)
    cpu.add_kernels(steps, output, flags)
    steps.run()
    return output


def use_sanitized():
    if "libasan" in os.environ.get("LD_PRELOAD", ""):
        library.PATH = ROOT / "build" / "sanitized" / library.PATH.name
        return
    build("sanitized", SANITIZERS)
    # The sanitizer must come first in the process, and needs C++'s runtime to follow exceptions.
    names = ("libasan.so", "libstdc++.so")
    preload = [host.run([*host.compiler(), f"-print-file-name={name}"]).strip() for name in names]
    settings = {"LD_PRELOAD": " ".join(preload), "ASAN_OPTIONS": "detect_leaks=0"}
    os.execve(sys.executable, [sys.executable, *sys.argv], {**os.environ, **settings})


def encoded(argument):
    """Bytes as they are, and a number or a ctypes reference as a word."""
    if isinstance(argument, bytes):
        return argument
    return struct.pack("P", ctypes.cast(argument, ctypes.c_void_p).value or 0)


class RemoteLibrary:
    """Stands in for the library, and forwards each call to remote_kernels.cpp."""

    def __init__(self, command):
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __getattr__(self, name):
        return lambda *arguments: self._call(name, arguments)

    def _send(self, data):
        self._server.stdin.write(struct.pack("q", len(data)) + data)
        self._server.stdin.flush()

    def _call(self, name, arguments):
        # All are encoded first: after half a request, the next would wait forever.
        for data in list(map(encoded, (name.encode(), *arguments))):
            self._send(data)
        receive = self._server.stdout.read
        while header := receive(17):
            kind, address, size = struct.unpack("=cQq", header)
            if kind == b"r":
                self._send(ctypes.string_at(address, size))  # to its end, if the size is -1
            elif kind == b"w":
                ctypes.memmove(address, receive(size), size)
            else:
                return receive(size) if kind == b"t" else size
        raise RuntimeError(f"the kernels' process ended with status {self._server.wait()}")


def use_arm():
    os.environ["CXX"] = ARM_COMPILER
    kernels = build("arm")
    server = kernels.with_name("remote_kernels")
    sources = [Path(__file__).with_name("remote_kernels.cpp")]
    sources += [ROOT / "csrc/core" / name for name in ("dtype.cpp", "status.cpp")]
    flags = ["-std=c++17", "-O2", *host.warning_flags(), "-Wl,-rpath,$ORIGIN"]
    flags += [f"-I{ROOT / 'csrc'}", f"-I{ROOT / 'csrc/include'}"]
    host.run([ARM_COMPILER, *flags, *map(str, sources), str(kernels), "-o", str(server)])
    remote = RemoteLibrary(["qemu-aarch64", "-L", ARM_ROOT, str(server)])
    library.load = lambda: remote
    Shortcuts.add = lambda *_: None  # They call the kernels from C.


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("build", choices=["sanitized", "arm"])
    chosen, pytest_args = parser.parse_known_args()
    tests = [str(ROOT / "tests" / "parity" / "test_cases.py"), str(ROOT / "tests" / "cpu")]
    # Uncaptured at the descriptor, or a sanitizer's report would die with the process.
    options = ["--capture=sys", "--backend=cpu", f"--ignore={tests[1]}/test_process.py"]
    if chosen.build == "arm":
        use_arm()
        # These tensors span gigabytes, all of which would go through the pipe.
        options += ["--deselect=tests/cpu/test_copies.py::test_offsets_past_32_bits"]
    else:
        use_sanitized()
    return pytest.main([*tests, *options, *pytest_args])


if __name__ == "__main__":
    sys.exit(main())

"""load_kernel() on `npu` tensors: the real torch_npu's task queue, and a stand-in for bisheng."""

import json
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest
import torch
from kernels.sources import loaded

import ascend_ops
from ascend_ops._build import layout
from ascend_ops._kernels import targets

# It builds what it is given for the simulator, so that the result can run.
BISHENG = """#!{python} -S
import json, subprocess, sys
sys.path.append({package!r})
from _build import host, layout, simulator, translate
with open(sys.argv[0] + ".calls", "a") as calls:
    calls.write(json.dumps(sys.argv) + "\\n")
words = [word for word in sys.argv[1:] if word[:2] != "--" and word[:3] not in ("-la", "-ln")]
if "asc" in words:
    at = words.index("asc")
    flags = [word for word in words if word[:2] in ("-I", "-D") and "/c++/" not in word]
    flags += ["-isystem", str(layout.CSRC / "sim/include"), *simulator.LANGUAGE_FLAGS]
    text = translate.translate(simulator.expanded_source(words[at + 1], flags))
    open(words[-1] + ".ii", "wb").write(translate.encoded(text))
    words = [*simulator.LANGUAGE_FLAGS, "-fPIC", "-c", words[-1] + ".ii", "-o", words[-1]]
else:
    words += host.library_flags(layout.LIB, "ascend_ops_sim")
sys.exit(subprocess.call([*host.compiler(), *words]))
"""
SOURCE = """\
#include "only_in_cann.h"
#include "number.h"
struct Tiling { int count; };
__global__ __vector__ void fill(__gm__ int* out, Tiling tiling) {  // 核函数診
  for (int i = 0; i < tiling.count; ++i) out[i] = NUMBER + CANN_NUMBER + EXTRA;
}
"""


def test_launches_keep_their_place_among_torchs_own(device):
    lib, x = loaded("calls"), torch.arange(64.0)
    z = x.to(device)
    for _ in range(3):
        y = z + 1
        z = torch.empty_like(y)
        lib.add[2](y, y, z, 64)
    assert torch.equal(z.cpu(), 8 * x + 14)


def test_another_stream_and_a_captured_graph(device):
    lib, x = loaded("calls"), torch.ones(8, device=device)
    stream, graph = torch.npu.Stream(), torch.npu.NPUGraph()
    torch.npu.synchronize()
    with torch.npu.stream(stream):
        lib.add[1](x, x, x, 8)
        assert x.cpu().tolist() == [2] * 8
    with torch.npu.graph(graph):
        lib.add[1](x, x, x, 8)
    graph.replay(), graph.replay()
    assert x.cpu().tolist() == [8] * 8


def test_a_bad_call_is_refused_before_the_queue(device):
    import torch_npu

    lib, x = loaded("calls"), torch.ones(16, 16, device=device)
    with pytest.raises(RuntimeError, match="on one device, got npu:0 and cpu"):
        lib.add[1](x, x, torch.ones(8), 8)
    with pytest.raises(TypeError, match="takes 4 arguments"):
        lib.add[1](x, x, x)
    torch.npu.config.allow_internal_format = True
    try:
        blocked = torch_npu.npu_format_cast(x.half(), 29)
    finally:
        torch.npu.config.allow_internal_format = False
    with pytest.raises(ValueError, match=r"y must be in a plain format.*internal format 29"):
        lib.add[1](x, blocked, x, 8)
    lib.add[1](x, x, x[1], 8)
    assert x.cpu()[1].tolist() == [2] * 8 + [1] * 8


def test_on_a_card_bisheng_builds_it(device):
    with tempfile.TemporaryDirectory(prefix="my 卡 ") as scratch:
        home, source = Path(scratch, "cann"), Path(scratch, "fill.cpp")
        plain = source.with_name("plain.cpp")
        bisheng = home / "bin" / "bisheng"
        files = {
            bisheng: BISHENG.format(python=sys.executable, package=str(layout.LIB.parent)),
            home / "include/acl/acl.h": "",
            home / "include/only_in_cann.h": "#define CANN_NUMBER 100",
            source.with_name("number.h"): "// 診\n#define NUMBER 20",
            plain: '#include "kernel_operator.h"\n__global__ void k(GM_ADDR workspace) {}',
        }
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8" if path == bisheng else "gbk")
        bisheng.chmod(0o755)
        source.write_text(SOURCE, "gbk", newline="\r\n")
        card = targets.Target("Ascend910B4", torch.device("npu:0"), is_simulated=False)
        queue = targets._queue("Ascend910B1")  # the stand-ins', as no CANN is here to link with
        with (
            mock.patch.dict(os.environ, ASCEND_HOME_PATH=str(home)),
            mock.patch.multiple(targets, _on_npu=lambda _: card, _queue=lambda _: queue),
        ):

            def fill():
                out = torch.zeros(3, dtype=torch.int32, device=device)
                ascend_ops.load_kernel(source, defines={"EXTRA": 3}).fill[1](out, {"count": 2})
                return out.tolist()

            assert fill() == fill() == [123, 123, 0]
            compiling, linking = map(json.loads, Path(f"{bisheng}.calls").read_text().splitlines())
            only_simulated = ascend_ops.load_kernel(plain, defines={"HAVE_WORKSPACE": None})
            with pytest.raises(ascend_ops.BuildError, match=r"mark the .* __kfc_workspace__"):
                only_simulated.k[1](torch.zeros(1, device=device))
            source.with_name("number.h").write_text("#define NUMBER missing")
            with pytest.raises(ascend_ops.BuildError, match=r"fill\.cpp:5:.*missing"):
                fill()
    assert {"--npu-arch=dav-2201", "-std=c++17", "-fPIC", "asc"} <= set(compiling)
    assert not [word for word in compiling if "auto-sync" in word or "csrc/sim" in word]
    assert {"-shared", "-lascendcl"} <= set(linking)

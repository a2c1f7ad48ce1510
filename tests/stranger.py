"""What check_install.py runs in each new environment: python stranger.py MSOPGEN_PROJECT

It uses the public names alone, and leaves model.pt2 in the current directory.
"""

import sys
from pathlib import Path

import torch
from torch import nn
from torch.testing import assert_close

import ascend_ops

KERNEL = """\
#include "kernel_operator.h"
// 加一
extern "C" __global__ __vector__ void add_one(__gm__ float* x) {
  AscendC::GlobalTensor<float> gm;
  gm.SetGlobalBuffer(x, 8);
  AscendC::LocalTensor<float> ub(AscendC::TPosition::VECCALC, 0, 8);
  AscendC::DataCopy(ub, gm, 8);
  AscendC::PipeBarrier<PIPE_ALL>();
  AscendC::Adds(ub, ub, 1.0f, 8);
  AscendC::PipeBarrier<PIPE_ALL>();
  AscendC::DataCopy(gm, ub, 8);
}
"""


def run_a_model():
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)).eval()
    x = torch.randn(2, 3, 16, 16)
    fast = ascend_ops.optimize(model, (x,))
    assert fast.report.share == 1 and not fast.report.skipped, fast.report
    assert_close(fast(x), model(x))
    for soc in ("Ascend910B1", "Ascend950PR_9589"):  # Each has a library of its own.
        estimate = ascend_ops.estimate(fast, (x,), soc=soc)
        assert estimate.time_us > 0 and not estimate.not_modelled, estimate
    estimate.save_html("estimate.html")
    torch.export.save(torch.export.export(model, (x,)), "model.pt2")

    # torch finds the back end by the package's entry point.
    compiled = torch.compile(model, backend="ascend_ops")
    gradients = [torch.autograd.grad(f(x).mean(), model.parameters()) for f in (compiled, model)]
    assert_close(*gradients)


def run_kernels(project):
    Path("核 函数.cpp").write_text(KERNEL, "gbk", newline="\r\n")
    x, y = torch.arange(8.0), torch.ones(8)
    with ascend_ops.simulate(profile="kernels"):
        ascend_ops.load_kernel("核 函数.cpp").add_one[1](x)
        assert_close(x, torch.arange(1.0, 9))
        assert_close(ascend_ops.load_project(project).add_custom(x, y), x + y)


if __name__ == "__main__":
    torch.manual_seed(0)
    run_a_model()
    run_kernels(sys.argv[1])
    print(f"ascend_ops in {Path(ascend_ops.__file__).parent} works")

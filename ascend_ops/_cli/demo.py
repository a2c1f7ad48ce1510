"""Run three of the operators and a whole network on each back end, and check them against torch.

The main operator is the stem of ResNet-18: convolution, BatchNorm, ReLU and max pool in one call.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

import ascend_ops

from .._backends import cpu as native
from .._backends import npu
from .._build import chips, standins
from .._fuse import layers
from .._sim import launcher
from .._testing import oracle, weights
from .._testing.network import NetworkJob
from . import options

_MODEL = "timm/resnet18.a1_in1k"
_STEM = {"stride": 2, "padding": 3, "pool": 3, "pool_stride": 2, "pool_padding": 1}


class _Job(NamedTuple):
    op: str
    tensors: tuple[Tensor, ...]
    options: dict[str, Any]

    def run(self, device: str) -> Tensor:
        tensors = (tensor.to(device) for tensor in self.tensors)
        return getattr(ascend_ops, self.op)(*tensors, **self.options)

    def expected(self) -> tuple[Tensor, Any]:
        """The values, and the error allowed: None if they must be equal."""
        expected = getattr(oracle, self.op)(*self.tensors, **self.options)
        return expected.values, expected.tolerance


_AnyJob = _Job | NetworkJob


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "the chip to simulate (default: %(default)s)"
    parser.add_argument("--soc", type=options.chip, default=chips.DEFAULT, help=help)


def run(arguments: argparse.Namespace) -> int:
    torch.manual_seed(0)
    stem = _stem_parameters()
    print("MERE and MARE are the mean and the largest relative error against float64.")
    network = NetworkJob()
    jobs = [*_jobs(*stem), network]
    has_npu = npu.has_npu()
    if has_npu:
        passed = _on_npu(jobs)
    else:
        passed = _check(f"CPU, native kernels ({native.instruction_set()})", jobs, _runner("cpu"))
    title = f"Ascend C kernels on a simulated {arguments.soc}, under the checker"
    passed &= _check(title, jobs, lambda job: _simulate(job, arguments.soc))
    if not has_npu:
        passed &= _through_the_launcher(stem, arguments.soc)
    cost = ascend_ops.estimate(network.fast, network.tensors, soc=arguments.soc)
    print(f"\nThe estimate for that network\n\n{cost}")
    print("\nEvery result matches torch." if passed else "\nFAILED: see above.")
    return int(not passed)


def _stem_parameters() -> tuple[Tensor, Tensor]:
    try:
        state = weights.download(_MODEL)
    except weights.WeightsUnavailable as error:
        print(f"The convolution has RANDOM weights, because {error}")
        return torch.randn(64, 3, 7, 7) / 12, torch.randn(64)
    print(f"The convolution is the stem of {_MODEL}, with its BatchNorm folded in.")
    norm = [state.get(f"bn1.{name}", 1e-5) for name in layers.STATISTICS]  # eps is not stored
    return layers.fold_batch_norm(state["conv1.weight"], None, norm)


def _jobs(weight: Tensor, bias: Tensor) -> list[_AnyJob]:
    stem = (torch.randn(1, 3, 224, 224).half(), weight.half(), bias.half())
    return [
        _Job("vector_add", (torch.randn(100, 257).half(), torch.randn(257).half()), {}),
        _Job("transpose", (torch.randn(513, 255).half(),), {}),
        _Job("fused_conv2d_maxpool", stem, _STEM | {"activation": "relu"}),
    ]


def _runner(device: str) -> Callable[[_AnyJob], tuple[Tensor, list[str]]]:
    return lambda job: (job.run(device), [])


def _simulate(job: _AnyJob, soc: str) -> tuple[Tensor, list[str]]:
    with ascend_ops.simulate(soc) as simulation:
        result = job.run("cpu")
    notes = [
        f"{launch.kernel} on {launch.block_dim} blocks"
        + ("" if launch.time_us is None else f", {launch.time_us:.1f} us modelled")
        for launch in simulation.launches
        if launch.step is None  # the estimate has those
    ]
    return result, notes


def _on_npu(jobs: list[_AnyJob]) -> bool:
    chip = f"{'a simulated ' if standins.are_in_use() else ''}{npu.chip_name()}"
    return _check(f"torch_npu and ACLNN on {chip}", jobs, _runner("npu"))


def _check(
    title: str, jobs: list[_AnyJob], runner: Callable[[_AnyJob], tuple[Tensor, list[str]]]
) -> bool:
    print(f"\n{title}", flush=True)
    passed = True
    for job in jobs:
        result, notes = runner(job)
        values, tolerance = job.expected()
        comparison = ascend_ops.compare(
            result, values, tolerance=0 if tolerance is None else tolerance
        )
        passed &= comparison.ok
        shapes = " -> ".join("x".join(map(str, each.shape)) for each in (job.tensors[0], result))
        print(f"  {'ok  ' if comparison.ok else 'FAIL'} {job.op}, float16 {shapes}")
        verdict = "equal to torch" if comparison.ok and tolerance is None else str(comparison)
        print(
            *(f"         {line}" for line in [*verdict.splitlines(), *notes]), sep="\n", flush=True
        )
    return passed


def _through_the_launcher(stem: tuple[Tensor, Tensor], soc: str) -> bool:
    if obstacle := launcher.obstacle():
        print(f"\nSkipped torch_npu on a simulated device: {obstacle}")
        return True
    print(
        "\nStarting torch_npu. Its first run compiles the binding, for about a minute.", flush=True
    )
    with tempfile.TemporaryDirectory(prefix="ascend_ops-") as directory:
        saved = Path(directory, "stem.pt")
        torch.save(stem, saved)
        # The child must find this copy of the package, even if that is an uninstalled checkout.
        paths = [str(Path(ascend_ops.__file__).parents[1]), os.environ.get("PYTHONPATH")]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
        # On any A2 or A3, torch_npu warns that it pads allocations by 32 B, which asks for nothing.
        environment.setdefault("TORCH_NPU_WARNING_DISABLE", "1")
        command = [sys.executable, "-m", "ascend_ops", "simulate", "--strict", "--soc", soc]
        return (
            subprocess.run([*command, "-m", __name__, str(saved)], env=environment).returncode == 0
        )


if __name__ == "__main__":  # under the launcher
    torch.manual_seed(0)
    sys.exit(not _on_npu([*_jobs(*torch.load(sys.argv[1])), NetworkJob()]))

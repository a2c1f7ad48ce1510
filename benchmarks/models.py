"""Whole models on the CPU, fused and not: inference time, and training time and memory.

python -m benchmarks.models
"""

import argparse
import copy
import itertools
import statistics
import time
from collections.abc import Callable, Sequence

import torch
from torch import nn

import ascend_ops
from ascend_ops import _cpu

from . import networks

Work = Callable[[], object]


def median_ms(works: Sequence[Work], seconds: float) -> list[float]:
    """Runs the works in turn, so that a change in the machine's speed affects all alike."""
    for work in (*works, *works):
        work()
    samples: list[list[float]] = [[] for _ in works]
    deadline = time.perf_counter() + seconds
    while len(samples[0]) < 5 or time.perf_counter() < deadline:
        for work, times in zip(works, samples, strict=True):
            start = time.perf_counter()
            work()
            times.append(1e3 * (time.perf_counter() - start))
    return [statistics.median(times) for times in samples]


def peak_mib(work: Work) -> float:
    """The most memory that torch's allocator holds during `work`, beyond what it held before."""
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    events = profile.profiler.kineto_results.events()  # type: ignore[union-attr]
    changes = sorted((e.start_ns(), e.nbytes()) for e in events if e.name() == "[memory]")
    return max(itertools.accumulate(size for _, size in changes)) / 2**20


def inference(name: str, model: nn.Module, shape: tuple[int, ...], seconds: float) -> None:
    x, model = torch.randn(shape), model.eval()
    x_last = x.contiguous(memory_format=torch.channels_last)
    model_last = copy.deepcopy(model).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    pairs = [
        (model, x),
        (ascend_ops.fuse(model), x),
        (model_last, x_last),
        (ascend_ops.fuse(model_last), x_last),
    ]
    with torch.inference_mode():
        times = median_ms([lambda m=m, x=x: m(x) for m, x in pairs], seconds)  # type: ignore[misc]
    cells = [f"{a:.1f} | {b:.1f} | {a / b:.2f}x" for a, b in (times[:2], times[2:])]
    print(f"| {name}, batch {shape[0]} | {' | '.join(cells)} |", flush=True)


def training(name: str, model: nn.Module, shape: tuple[int, ...], seconds: float) -> None:
    def step_of(model: nn.Module) -> Work:
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)

        def step() -> None:
            model(x).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()

        return step

    x = torch.randn(shape)
    steps = [step_of(model), step_of(ascend_ops.fuse(model))]
    cells = [*median_ms(steps, seconds), *map(peak_mib, steps)]
    print(f"| {name}, batch {shape[0]} | {' | '.join(f'{c:.1f}' for c in cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=4, help="the least time spent per row")
    seconds = parser.parse_args().seconds
    threads = torch.get_num_threads()
    print(
        f"Measured on CPU: torch {torch.__version__}, {threads} threads, {_cpu.instruction_set()}"
    )
    print("\n| Inference, ms | NCHW | fused | speed-up | channels_last | fused | speed-up |")
    print("|---|---|---|---|---|---|---|")
    inference("VGG-16", networks.vgg16(), (1, 3, 224, 224), seconds)
    inference("LeNet", networks.LeNet(), (256, 1, 32, 32), seconds)
    print("\n| Training step | torch, ms | fused, ms | torch, peak MiB | fused, peak MiB |")
    print("|---|---|---|---|---|")
    training(
        "VGG-16's convolutions",
        networks.vgg16().get_submodule("features"),
        (4, 3, 112, 112),
        seconds,
    )
    training("LeNet", networks.LeNet(), (256, 1, 32, 32), seconds)


if __name__ == "__main__":
    main()

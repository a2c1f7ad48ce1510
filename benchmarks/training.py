"""Training steps on the CPU, in float32, against eager torch in its faster layout, and Inductor.

python -m benchmarks.training [NAME ...]
"""

import argparse
import contextlib
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import ascend_ops
from ascend_ops._text import table

from . import networks
from .cpu import machine, worker
from .cpu.peers import Work

_LAYOUTS = {"NCHW": torch.contiguous_format, "channels_last": torch.channels_last}
_OURS = "ascend_ops"
_ROUNDS, _TURN_SECONDS = 3, 0.5

# Each with the shape of a batch. None is the headline layer, through its operator.
STEPS: dict[str, tuple[Callable[[], nn.Module] | None, tuple[int, ...]]] = {
    "headline": (None, (1, 256, 224, 224)),
    **{
        name: (networks.NETWORKS[name][0], (8, 3, 224, 224))
        for name in ("vgg16", "resnet18", "resnet50", "mobilenet_v2")
    },
    "lenet": (networks.LeNet, (256, 1, 32, 32)),
}

_step: Work


def _compiled(function: Any, backend: str | None) -> Any:
    return torch.compile(function, backend=backend) if backend else function


def _layer_step(x: Tensor, layout: torch.memory_format, backend: str | None) -> Work:
    """Forward, and all three gradients."""
    channels = x.shape[1]
    weight = (torch.randn(channels, channels, 3, 3) / channels).to(memory_format=layout)
    inputs = [each.requires_grad_() for each in (x, weight, torch.randn(channels))]
    grad = torch.randn(len(x), channels, *(side // 2 - 1 for side in x.shape[2:]))
    grad = grad.to(memory_format=layout)
    stock = _compiled(lambda *args: F.max_pool2d(F.conv2d(*args), 2), backend)
    layer = ascend_ops.fused_conv2d_maxpool if backend == _OURS else stock
    return lambda: torch.autograd.grad(layer(*inputs), inputs, grad)


def _model_step(model: Any, x: Tensor, backend: str | None) -> Work:
    """Forward, cross entropy, backward and SGD."""
    optimizer, labels = torch.optim.SGD(model.parameters(), lr=1e-4), torch.randint(10, (len(x),))
    model = _compiled(model, backend)

    def step() -> None:
        F.cross_entropy(model(x), labels).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def _load(name: str, shape: tuple[int, ...], layout_name: str, backend: str | None) -> int:
    """Returns the peak resident bytes of building the model and of two steps."""
    global _step
    torch.manual_seed(0)
    make, layout, before = STEPS[name][0], _LAYOUTS[layout_name], worker.reset_peak()
    x = torch.randn(shape).to(memory_format=layout)
    if make is None:
        _step = _layer_step(x, layout, backend)
    else:
        _step = _model_step(make().train().to(memory_format=layout), x, backend)  # type: ignore[call-overload]
    _step()
    _step()
    return worker.peak_bytes() - before


def _turn() -> float:
    seconds = worker.call_for(_step, _TURN_SECONDS).seconds
    worker.wait_until_idle()
    return seconds


def compare(
    name: str, shape: tuple[int, ...], rounds: int = _ROUNDS, inductor: bool = False
) -> list[str]:
    """Each contestant has a process. They take turns, and the best turn counts."""
    contestants = [(layout, backend) for backend in (None, _OURS) for layout in _LAYOUTS]
    contestants += [("channels_last", "inductor")] * inductor
    context = multiprocessing.get_context("spawn")
    with contextlib.ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, context)) for _ in contestants]
        peaks = [
            pool.submit(_load, name, shape, *each).result()
            for pool, each in zip(pools, contestants, strict=True)
        ]
        turns = [[pool.submit(_turn).result() for pool in pools] for _ in range(rounds)]
    times = [min(its) for its in zip(*turns, strict=True)]
    return [
        f"{name}, batch {shape[0]}",
        *(f"{1e3 * seconds:.0f}" for seconds in times[:4]),
        " / ".join(f"{min(times[:2]) / ours:.2f}" for ours in times[2:4]),
        *(" / ".join(f"{each / 2**20:.0f}" for each in side) for side in (peaks[:2], peaks[2:4])),
        *(f"{1e3 * seconds:.0f}" for seconds in times[4:]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(STEPS)}")
    parser.add_argument(
        "--inductor", action="store_true", help="add it, which compiles for minutes"
    )
    arguments = parser.parse_args()
    names = arguments.names or list(STEPS)
    if unknown := set(names) - set(STEPS):
        parser.error(f"NAME must be one of {', '.join(STEPS)}, got {', '.join(sorted(unknown))}")
    print(f"Measured on CPU: {machine.name()}, {torch.get_num_threads()} threads.")
    print("Times are in ms. Pairs are for NCHW and channels_last.\n")
    header = ["Step", "torch", "channels_last", "ours", "channels_last", "speed-up"]
    header += ["torch, peak MiB", "ours, peak MiB"] + [
        "Inductor, channels_last"
    ] * arguments.inductor
    rows = [compare(name, STEPS[name][1], inductor=arguments.inductor) for name in names]
    print(table(header, rows))


if __name__ == "__main__":
    main()

"""Inference on the CPU with whole models, before and after fuse().

python -m benchmarks.models
"""

import copy
import functools
from collections.abc import Mapping

import torch
from torch import nn

import ascend_ops
from ascend_ops._text import table

from . import networks
from .cpu import machine, worker
from .cpu.peers import Work

_ROUNDS, _TURN_SECONDS = 7, 0.04


def milliseconds(works: Mapping[str, Work]) -> list[float]:
    """They take turns, so that a slow spell of the machine hits them all. The best turn counts."""
    turns = [[worker.call_for(w, _TURN_SECONDS) for w in works.values()] for _ in range(_ROUNDS)]
    return [1e3 * min(turn.seconds for turn in its) for its in zip(*turns, strict=True)]


def inference(name: str, model: nn.Module, shape: tuple[int, ...]) -> list[str]:
    works = {}
    for layout in (torch.contiguous_format, torch.channels_last):
        x = torch.randn(shape).to(memory_format=layout)
        original = copy.deepcopy(model).eval().to(memory_format=layout)  # type: ignore[call-overload]
        works[f"{layout}"] = functools.partial(original, x)
        works[f"{layout}, fused"] = functools.partial(ascend_ops.fuse(original), x)
    with torch.inference_mode():
        times = milliseconds(works)
    cells: list[str] = []
    for before, after in (times[:2], times[2:]):
        cells += [f"{before:.3g}", f"{after:.3g}", f"{before / after:.2f}"]
    return [f"{name}, batch {shape[0]}", *cells]


def main() -> None:
    print(f"Measured on CPU: {machine.name()}, {torch.get_num_threads()} threads.")
    vgg = networks.vgg16()
    header = ["Inference, ms", "NCHW", "fused", "speed-up", "channels_last", "fused", "speed-up"]
    rows = [
        inference("VGG-16", vgg, (1, 3, 224, 224)),
        inference("LeNet", networks.LeNet(), (256, 1, 32, 32)),
        inference("LeNet", networks.LeNet(), (1, 1, 32, 32)),
    ]
    print(f"\n{table(header, rows)}")


if __name__ == "__main__":
    main()

"""Launches a kernel in this process and in a child, then has two streams race if asked to."""

import multiprocessing
import sys

import torch

import ascend_ops


def add():
    ones = torch.ones(8).npu()
    print(ascend_ops.vector_add(ones, ones).sum().item(), torch.npu.get_device_name(), flush=True)


def race():
    ones = torch.ones(8).npu()
    with torch.npu.stream(torch.npu.Stream()):
        total = ascend_ops.vector_add(ones, ones)
    ascend_ops.vector_add(total, total)
    try:
        torch.npu.synchronize()
    except RuntimeError as error:
        print("raised:", error)


if __name__ == "__main__":
    child = multiprocessing.get_context("spawn").Process(target=add)
    child.start()
    child.join()
    add()
    if sys.argv[1:] == ["--race"]:
        race()

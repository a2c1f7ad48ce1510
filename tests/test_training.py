"""A small CNN learns the same with the fused module as with torch's layers."""

import json
import subprocess
import sys

import npu_worker
import pytest
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn

from ascend_ops.nn import FusedConv2dMaxPool


def loss_curve(fused, steps, device="cpu", rank=0, wrap=lambda model: model):
    def block(channels, filters):
        if fused:
            return [FusedConv2dMaxPool(channels, filters, 3, padding=1, activation="relu")]
        return [nn.Conv2d(channels, filters, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]

    torch.manual_seed(0)
    model = nn.Sequential(*block(2, 8), *block(8, 8), nn.Flatten(), nn.Linear(32, 4))
    model, patterns = wrap(model.to(device)), torch.randn(4, 2, 8, 8)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    generator, losses = torch.Generator().manual_seed(rank), []
    for _ in range(steps):
        labels = torch.arange(8) % 4
        images = patterns[labels] + torch.randn(8, 2, 8, 8, generator=generator) / 2
        loss = F.cross_entropy(model(images.to(device)), labels.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def assert_same_learning(ours, theirs):
    assert ours == pytest.approx(theirs, rel=1e-3, abs=1e-5)
    assert ours[-1] < ours[0] / 4


def test_same_loss_curve(place):
    assert_same_learning(loss_curve(True, 25, place), loss_curve(False, 25))


def test_same_loss_curve_under_distributed_data_parallel(tmp_path):
    environment = npu_worker.environment(OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
    commands = ([sys.executable, __file__, str(rank), str(tmp_path / "store")] for rank in (0, 1))
    ranks = [subprocess.Popen(each, env=environment, stdout=subprocess.PIPE) for each in commands]
    try:
        curves = [json.loads(rank.communicate(timeout=300)[0].splitlines()[-1]) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    for ours, theirs in curves:
        assert_same_learning(ours, theirs)
    assert curves[0][0][5] != pytest.approx(loss_curve(True, 6)[5], rel=1e-3), "nothing was shared"


def _run_rank(rank, store):
    dist.init_process_group("gloo", store=dist.FileStore(store, 2), rank=rank, world_size=2)
    wrap = nn.parallel.DistributedDataParallel
    print(json.dumps([loss_curve(fused, 25, rank=rank, wrap=wrap) for fused in (True, False)]))
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    _run_rank(int(sys.argv[1]), sys.argv[2])

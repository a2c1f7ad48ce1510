"""Two processes on gloo get what one gets. One pair runs every check, as starting it takes long."""

import copy
import functools
import json
import subprocess
import sys
import traceback

import npu_worker
import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.testing import assert_close

import ascend_ops
from ascend_ops._graph.backend import compile_backend
from ascend_ops.nn import FusedConv2dMaxPool

CHECKS = {}


def check(function):
    CHECKS[function.__name__] = function
    return function


@functools.cache
def mesh():
    return dist.device_mesh.init_device_mesh("cpu", (2,))


def spread(x, dim):
    from torch.distributed.tensor import Replicate, Shard, distribute_tensor

    return distribute_tensor(x, mesh(), [Replicate() if dim is None else Shard(dim)])


def placed(x):
    (placement,) = x.placements
    return "sum" if placement.is_partial() else getattr(placement, "dim", None)


def assert_sharded(function, shapes, dims, result_dim, gradient_dims=None, ours=None):
    whole = [torch.randn(shape, requires_grad=True) for shape in shapes]
    parts = [spread(x.detach(), dim).requires_grad_() for x, dim in zip(whole, dims, strict=True)]
    actual, expected = (ours or function)(*parts), function(*whole)
    assert placed(actual) == result_dim
    assert_close(actual.full_tensor(), expected)
    grad = torch.randn(expected.shape)
    gradients = torch.autograd.grad(
        actual, parts, spread(grad, None if result_dim == "sum" else result_dim)
    )
    assert gradient_dims in (None, [*map(placed, gradients)]), [*map(placed, gradients)]
    close = {"atol": 1e-4, "rtol": 1e-4}
    assert_close(
        [x.full_tensor() for x in gradients], torch.autograd.grad(expected, whole, grad), **close
    )


CONV = [(5, 2, 6, 6), (4, 2, 3, 3), (4,)]  # the ranks get 3 images and 2


@check
def dtensor_in_inference_mode_as_the_first():
    x = torch.randn(4, 3)
    with torch.inference_mode():
        assert torch.equal(ascend_ops.transpose(spread(x, 0)).full_tensor(), x.T)


@check
def dtensor_convolutions():
    # The first two differ only in what DTensor's own cache would overlook.
    for options in ({"padding": 0}, {"padding": 1}, {"activation": "silu"}, {"pool": 1}):
        pooled = functools.partial(ascend_ops.fused_conv2d_maxpool, **options)
        assert_sharded(pooled, CONV, [0, None, None], 0, [0, "sum", "sum"])
        assert_sharded(pooled, CONV, [None, 0, 0], 1, ["sum", 0, 0])
    assert_sharded(ascend_ops.conv2d, [(2, 6, 6), (4, 2, 3, 3)], [None, 0], 0, ["sum", 0])
    grouped = functools.partial(ascend_ops.conv2d, groups=2)
    assert_sharded(grouped, [(1, 2, 6, 6), (4, 1, 3, 3)], [2, 0], None)
    with torch.no_grad():
        x, weight = torch.randn(CONV[0]), torch.randn(CONV[1])
        for function in (ascend_ops.conv2d, ascend_ops.fused_conv2d_maxpool):
            y = function(spread(x, 0), spread(weight, None))
            assert placed(y) == 0 and torch.allclose(y.full_tensor(), function(x, weight), 0, 1e-5)


def with_residual(x, weight, bias, residual):
    return ascend_ops.conv2d(x, weight, bias, residual=residual, activation="relu")


@check
def dtensor_eager_and_compiled_with_a_residual():
    shapes = [*CONV, (5, 4, 4, 4)]
    for ours in (
        with_residual,
        torch.compile(with_residual, backend=compile_backend, fullgraph=True),
    ):
        assert_sharded(with_residual, shapes, [0, None, None, 0], 0, [0, "sum", "sum", 0], ours)


@check
def dtensor_matmul():
    linear = functools.partial(ascend_ops.matmul, transpose_b=True, activation="relu")
    shapes = [(6, 8), (4, 8), (4,)]
    assert_sharded(linear, shapes, [0, None, None], 0, [0, "sum", "sum"])
    assert_sharded(linear, shapes, [None, 0, 0], 1, ["sum", 0, 0])
    assert_sharded(linear, [(4, 3, 8), *shapes[1:]], [0, None, None], 0, [0, "sum", "sum"])
    assert_sharded(linear, [(3, 4, 8), *shapes[1:]], [0, None, None], 0)  # an uneven batch
    assert_sharded(ascend_ops.matmul, [(6, 8), (8, 4)], [1, 0], "sum")
    assert_sharded(
        functools.partial(ascend_ops.matmul, transpose_a=True), [(8, 6), (8,)], [1, None], 0
    )
    assert_sharded(ascend_ops.matmul, [(4, 1, 3, 8), (2, 8, 5)], [0, None], 0)


@check
def dtensor_copies():
    assert_sharded(ascend_ops.transpose, [(5, 4, 3)], [0], 0, [0])
    assert_sharded(ascend_ops.transpose, [(5, 4, 3)], [1], 2, [1])
    add = functools.partial(ascend_ops.vector_add, alpha=2)
    assert_sharded(add, [(5, 4), (4,)], [0, None], 0, [0, "sum"])
    assert_sharded(lambda x: add(x, 1.5), [(5, 4)], [1], 1, [1])
    assert_sharded(lambda x: ascend_ops.as_strided(x, (5, 3, 2), (6, -2, 1), 4), [(5, 6)], [0], 0)
    assert_sharded(lambda x: ascend_ops.as_strided(x, (5, 7), (5, 1)), [(5, 6)], [0], None)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 4, 3)

    def forward(self, x):
        return torch.max_pool2d(self.conv(x).relu(), 2)


class Network(nn.Module):
    def __init__(self, block):
        super().__init__()
        self.block, self.head = block, nn.Linear(16, 17000)

    def forward(self, x):
        return self.head(self.block(x).flatten(1))


def assert_same_training(wrap, compiles):
    first = Block() if compiles else FusedConv2dMaxPool(2, 4, 3, activation="relu")
    alone, reports = Network(first), []
    torch.compiler.reset()
    options = {"backend": compile_backend, "options": {"report": reports.append}}
    together = wrap(copy.deepcopy(alone), options | {"disable": not compiles})
    batches = torch.randn(3, 4, 2, 6, 6)
    for model, share in ((alone, slice(None)), (together, slice(dist.get_rank(), None, 2))):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        for x in batches:
            optimizer.zero_grad()
            model(x[share]).square().mean().backward()
            optimizer.step()
    trained = [p.full_tensor() if hasattr(p, "full_tensor") else p for p in together.parameters()]
    assert_close(trained, list(alone.parameters()))
    assert len(reports) == compiles * (2 if wrap is replicated else 1), reports
    assert all(each.layers and each.share == 1 for each in reports)


def replicated(model, options):
    """The head fills a bucket, so torch.compile cuts the graph between the layers."""
    return torch.compile(nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1), **options)


def fully_sharded(model, options):
    from torch.distributed.fsdp import fully_shard

    model.block.compile(**options)  # as FSDP2's hooks break the graph between blocks
    fully_shard(model.block, mesh=mesh())
    return fully_shard(model, mesh=mesh())


for name, wrap in (("ddp", replicated), ("fsdp2", fully_sharded)):
    CHECKS[f"{name}_eager"] = functools.partial(assert_same_training, wrap, False)
    CHECKS[f"{name}_compiled"] = functools.partial(assert_same_training, wrap, True)


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    store = tmp_path_factory.mktemp("gloo") / "store"
    environment = npu_worker.environment(OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
    commands = ([sys.executable, __file__, str(rank), str(store)] for rank in (0, 1))
    ranks = [subprocess.Popen(each, env=environment, stdout=subprocess.PIPE) for each in commands]
    try:
        return [json.loads(rank.communicate(timeout=600)[0].splitlines()[-1]) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()


def test_two_processes_get_what_one_gets(faults):
    for found in faults:
        assert found.keys() == CHECKS.keys()
        assert not any(found.values()), "".join(found.values())


def _run_rank(rank, store):
    assert "torch.distributed.tensor" not in sys.modules, (
        "importing the package must not pay for it"
    )
    dist.init_process_group("gloo", store=dist.FileStore(store, 2), rank=rank, world_size=2)
    found = dict.fromkeys(CHECKS, "")
    for name, function in CHECKS.items():
        torch.manual_seed(0)
        try:
            function()
        except Exception:
            found[name] = f"{name}: {traceback.format_exc(6)}"
    print(json.dumps(found))
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    _run_rank(int(sys.argv[1]), sys.argv[2])

"""OpPlugin's own macros find the C API as a vendor package, in each mode of the task queue."""

import ctypes
import os
import re
from pathlib import Path

import npu_worker
import pytest
import torch
import torch.nn.functional as F

from ascend_ops._build import cache, layout, wheels
from ascend_ops._ops.dispatcher import as_tuple
from ascend_ops._sim import launcher

PROGRAMS = Path(__file__).parent / "programs"
CLIENT = PROGRAMS / "op_plugin_client.cpp"
HEADERS = {
    "EXEC_NPU_CMD_EXT": "op_plugin/include/npu_cpp_extension.h",
    "EXEC_NPU_CMD": str(PROGRAMS / "inside_torch_npu.h"),
}
RELU, LEAKY_RELU, DIRECT = 1, 2, 1


def build_client(macro):
    npu_worker.require_torch_npu()
    torch_npu = wheels.Wheel(launcher.find_torch_npu())
    if torch_npu.release != (2, 13) and macro == "EXEC_NPU_CMD":
        pytest.skip("each release hides other symbols")
    if not any(torch_npu.path.rglob("npu_cpp_extension.h")):
        pytest.skip("this torch_npu has no macro for extensions")
    flags = ["-O0", f"-DEXEC={macro}", "-include", HEADERS[macro]]

    def build(directory):
        wheels.build_library(torch_npu, [CLIENT], flags, ["-Wl,-z,lazy"], directory / "client.so")

    key = [wheels.torch().cache_key, torch_npu.cache_key, *flags, CLIENT]
    return cache.cached("client", [*key, PROGRAMS / "inside_torch_npu.h"], build) / "client.so"


def whole_numbers(*sizes):
    """Their sums and products are exact."""
    return torch.randint(-4, 5, sizes).float()


def calls():
    """Each entry point's name, arguments and results. No two options of a call are alike."""
    a, b, row = whole_numbers(2, 21, 37), whole_numbers(21, 19), whole_numbers(37)
    yield "VectorAdd", (a, row, 3.0), a + 3 * row
    yield "VectorAddScalar", (a, 7.0, -2.0, True), 7 - 2 * a
    yield "Transpose", (a, 0, -1), a.transpose(0, -1)
    yield "AsStridedV2", (a, [5, 7], [40, 3], 11), a.as_strided([5, 7], [40, 3], 11)
    yield "AsStridedV2", (a, [], [], 11), a.flatten()[11]
    bias = whole_numbers(19)
    yield "MatmulV2", (a, b, bias, True, False, RELU), (a.mT @ b + bias).relu()
    yield "MatmulV2", (b.half(), b.half(), None, False, True, 0), b @ b.T

    x, weight, bias = whole_numbers(2, 6, 17, 23), whole_numbers(8, 3, 3, 2), whole_numbers(8)
    sums = F.conv2d(F.pad(x, (2, 3, 0, 1)), weight, bias, (2, 1), 0, (1, 2), 2)
    pool = ([3, 2], [2, 3], [1, 0])
    options = ([2, 1], [0, 1, 2, 3], [1, 2], 2, *pool, True, LEAKY_RELU, 0.25, False, DIRECT)
    pooled = F.max_pool2d(F.leaky_relu(sums, 0.25), *pool, ceil_mode=True)
    yield "Conv2dMaxPoolV2", (x, weight, bias, *options), pooled
    leaves = [each.clone().requires_grad_() for each in (x, weight, bias)]
    z = F.conv2d(F.pad(leaves[0], (2, 3, 0, 1)), *leaves[1:], (2, 1), 0, (1, 2), 2)
    y, pixels = F.max_pool2d(F.leaky_relu(z, 0.25), *pool, ceil_mode=True, return_indices=True)
    rows, columns = pixels // z.shape[3], pixels % z.shape[3]
    places = (rows + 1 - 2 * torch.arange(y.shape[2])[:, None]) * 2 + columns % 3
    choices = (places + 6 * (y <= 0)).movedim(1, 3).to(torch.uint8).contiguous()
    yield "Conv2dWithChoices", (x, weight, bias, None, *options), (pooled, choices, None)
    grad = whole_numbers(*y.shape)
    gradients = (*torch.autograd.grad(y, leaves, grad), None)
    yield "Conv2dBackward", (grad, x, weight, choices, None, *options), gradients

    residual = whole_numbers(*sums.shape)
    options = (*options[:4], *options[-4:])
    yield "Conv2d", (x, weight, bias, residual, *options), F.leaky_relu(sums + residual, 0.25)


def unwritten(like):
    is_codes = like.dtype == torch.uint8
    return torch.full_like(like, 255) if is_codes else torch.full(like.shape, torch.nan)


def call(name, arguments, expected):
    """Returns each output beside what it should be."""
    expected = as_tuple(expected)
    outs = [None if like is None else unwritten(like).npu() for like in expected]
    placed = [each.npu() if isinstance(each, torch.Tensor) else each for each in arguments]
    getattr(torch.ops.op_plugin_client, name)(*placed, *outs)
    return [pair for pair in zip(outs, expected, strict=True) if pair[0] is not None]


def call_each_operator(client):
    # ctypes itself would bind every symbol at once.
    loader = ctypes.CDLL(None)
    loader.dlopen.restype, loader.dlerror.restype = ctypes.c_void_p, ctypes.c_char_p
    assert loader.dlopen(os.fsencode(client), os.RTLD_LAZY), loader.dlerror()
    results = [(name, call(name, arguments, want)) for name, arguments, want in calls()]
    for name, pairs in results:
        assert all(torch.equal(out.cpu(), want) for out, want in pairs), name


def make_a_bad_call():
    """Returns whether the call itself raised, and the message."""
    x = torch.ones(6)
    has_returned = False
    with pytest.raises(RuntimeError) as raised:
        call("AsStridedV2", (x, [4], [2], 0), x[:4])
        has_returned = True
        torch.npu.synchronize()
    return not has_returned, str(raised.value)


@pytest.mark.parametrize(
    ("macro", "level"),
    [
        pytest.param(*case, marks=[] if case == ("EXEC_NPU_CMD_EXT", "2") else pytest.mark.long)
        for case in [(macro, level) for macro in HEADERS for level in "012"]
    ],
)
def test_a_macro_calls_each_operator(macro, level, capfd):
    client = build_client(macro)
    worker = npu_worker.Worker(env={"TASK_QUEUE_ENABLE": level})
    try:
        worker.call(call_each_operator, client)
        at_once, message = worker.call(make_a_bad_call)
    finally:
        status = worker.close()
    assert status == 0, "the checker found something"
    if (macro, level) == ("EXEC_NPU_CMD", "2"):
        message = capfd.readouterr().err  # The queue's thread prints it.
    assert "must stay within the 6 elements of x" in message
    assert at_once == (level == "0" or (macro, level) == ("EXEC_NPU_CMD", "1"))


def test_every_operator_has_a_first_stage_that_can_be_put_off():
    header = (layout.CSRC / "include/aclnn_ascend_ops.h").read_text()
    stages = dict(
        re.findall(
            r"aclnnAscendOps(\w+)GetWorkspaceSize\((.*?)uint64_t\* workspaceSize", header, re.S
        )
    )
    by_value = {name for name in stages if not re.search(r"(?<!Tensor)(?<!Array)\*", stages[name])}
    assert by_value == {name for name, *_ in calls()}
    assert all(name in by_value or f"{name}V2" in by_value for name in stages.keys() - {"Call"})

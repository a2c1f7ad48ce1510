"""Our operators on torch_npu's tensors. Their values are the parity suite's business."""

import json
import shlex

import npu_worker
import pytest
import torch
import torch.nn.functional as F

import ascend_ops
from ascend_ops._build import host
from ascend_ops._sim import acl

OPS = torch.ops.ascend_ops


def integers(*shape, dtype=torch.float16):
    """Small enough for every result to be exact."""
    return torch.randint(-3, 4, shape).to(dtype)


def block(x, weight, bias):
    y = ascend_ops.fused_conv2d_maxpool(x, weight, bias, pool=2, activation="relu")
    return ascend_ops.transpose(ascend_ops.vector_add(y, y, alpha=2))


def reference_block(x, weight, bias):
    y = F.max_pool2d(F.conv2d(x.float(), weight.float(), bias.float()).relu(), 2).to(x.dtype)
    return torch.add(y, y, alpha=2).mT


def block_inputs(height=8, width=8, dtype=torch.float16):
    return [
        integers(*shape, dtype=dtype) for shape in ((1, 16, height, width), (16, 16, 3, 3), (16,))
    ]


def to(device, tensors):
    return [tensor.to(device) for tensor in tensors]


def test_the_call_runs_on_its_tensors_device(device):
    inputs = block_inputs()
    y = block(*to("npu:1", inputs))
    assert y.device == torch.device("npu:1") and torch.npu.current_device() == 0
    assert torch.equal(y.cpu(), reference_block(*inputs))


@pytest.mark.parametrize("dtype", [torch.float16, torch.int32])
@pytest.mark.parametrize(
    "number",
    [
        torch.tensor(3),
        torch.tensor(0.3, dtype=torch.float64),
        torch.tensor(True),
        torch.tensor(2**40 + 5),
    ],
    ids=str,
)
def test_a_0d_cpu_tensor_is_a_number_on_either_side(device, dtype, number):
    x = integers(5, dtype=dtype)
    if torch.result_type(x, number) == torch.float64:
        with pytest.raises(NotImplementedError, match=r"the result must be .* got torch.float64"):
            ascend_ops.vector_add(x.to(device), number)
        return
    torch.testing.assert_close(
        ascend_ops.vector_add(x.to(device), number).cpu(), x + number, rtol=0, atol=0
    )
    torch.testing.assert_close(
        ascend_ops.vector_add(number, x.to(device), alpha=2).cpu(), torch.add(number, x, alpha=2)
    )


def test_a_complex_0d_cpu_tensor_is_refused(device):
    for dtype in (torch.complex32, torch.complex64):
        with pytest.raises(NotImplementedError, match=r"the result must be .* got torch.complex"):
            ascend_ops.vector_add(integers(5).to(device), torch.tensor(1j).to(dtype))


def test_lazy_negation_and_conjugation_are_applied(device):
    x, z = integers(3, 5), torch.randn(3, 5, dtype=torch.complex64)
    assert torch.equal(ascend_ops.vector_add(torch._neg_view(x.to(device)), 1).cpu(), 1 - x)
    assert torch.equal(ascend_ops.transpose(z.to(device).conj()).cpu(), z.mH)


def convolve(x, weight, stride=(1, 1), activation=None):
    return OPS.fused_conv2d_maxpool(
        x,
        weight,
        None,
        stride,
        (0,) * 4,
        (1, 1),
        1,
        (1, 1),
        (1, 1),
        (0, 0),
        False,
        activation,
        0.0,
        False,
    )


# Through torch.ops, so that the Python wrappers' checks do not get there first.
BAD_CALLS = {
    "shapes": (lambda x: OPS.vector_add(x, x[..., :3]), r"broadcast"),
    "two devices": (
        lambda x: OPS.vector_add(x, x.to("npu:1")),
        r"b must be on .*npu:0.* got npu:1",
    ),
    "a on the cpu": (lambda x: OPS.vector_add(x.cpu(), x), r"b must be on .*cpu.* got npu:0"),
    "weight on the cpu": (lambda x: convolve(x, x.cpu()), r"weight must be on .* got cpu"),
    "float alpha": (lambda x: OPS.vector_add(x.int(), 1, 0.5), r"alpha must be an int .* got 0.5"),
    "bool alpha": (lambda x: OPS.vector_add(x, x, True), r"alpha must not be a bool"),
    "huge alpha": (lambda x: OPS.vector_add(x.int(), 1, 2**40), r"alpha must be in range"),
    "int64": (lambda x: OPS.vector_add(x.long(), x), r"a must be float16, .* got torch.int64"),
    "dimension": (lambda x: OPS.transpose(x, 0, 9), r"dim1.*9"),
    "channels": (lambda x: convolve(x, x[:, :1]), r"channels"),
    "stride": (lambda x: convolve(x, x, stride=(0, 1)), r"stride.*0"),
    "short stride": (lambda x: convolve(x, x, stride=(1, 1, 1)), r"stride must have 2 values"),
    "activation": (lambda x: convolve(x, x, activation="tanh"), r"activation must be .* 'tanh'"),
    "matmul's activation": (lambda x: OPS.matmul(x, x, activation="gelu"), r"None or 'relu', got"),
    "no memory": (lambda x: OPS.transpose(x[0, 0, 0, 0].expand(2**18, 2**18)), r"out of memory"),
}


@pytest.mark.parametrize("name", BAD_CALLS)
def test_a_bad_call_raises_at_once_and_the_next_is_right(device, name):
    call, message = BAD_CALLS[name]
    x = integers(1, 2, 4, 4)
    on_device = x.to(device)
    with pytest.raises((RuntimeError, ValueError), match=message):
        call(on_device)
    assert torch.equal(ascend_ops.vector_add(on_device, on_device).cpu(), x + x)


def test_a_graph_replays_the_captured_shape(device):
    inputs = to(device, block_inputs(8, 8))
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        captured = block(*inputs)
    for _ in range(2):
        other = block_inputs(12, 6)
        assert torch.equal(block(*to(device, other)).cpu(), reference_block(*other))
        fresh = block_inputs(8, 8)
        for tensor, values in zip(inputs, fresh, strict=True):
            tensor.copy_(values)
        graph.replay()
        assert torch.equal(captured.cpu(), reference_block(*fresh))


def test_launches_keep_to_the_cores_that_a_stream_may_use(device):
    def block_dims():
        assert torch.equal(block(*to(device, inputs)).cpu(), reference_block(*inputs))
        report = json.loads(acl.function("take_report")())
        assert report["findings"] == []
        return [launch["block_dim"] for launch in report["launches"][-4:]]

    inputs, stream = block_inputs(96, 96), torch.npu.Stream()
    torch.npu.set_stream_limit(stream, cube_num=1, vector_num=3)
    with torch.npu.stream(stream):
        limited = block_dims()
    torch.npu.reset_stream_limit(stream)
    assert max(limited) <= 3 < max(block_dims())


def test_gradients(device):
    def gradients(function, inputs):
        inputs = [tensor.requires_grad_() for tensor in inputs]
        return torch.autograd.grad(function(*inputs).sum(), inputs)

    inputs = block_inputs(dtype=torch.float32)
    actual = gradients(block, to(device, inputs))
    torch.testing.assert_close(actual, gradients(reference_block, inputs), check_device=False)


def test_double_backward(device):
    def second(function, inputs):
        x, weight, bias = (tensor.requires_grad_() for tensor in inputs)
        (grad,) = torch.autograd.grad(function(x, weight, bias).sum(), x, create_graph=True)
        return torch.autograd.grad(grad.square().sum(), weight)

    inputs = block_inputs(dtype=torch.float32)
    actual = second(block, to(device, inputs))
    torch.testing.assert_close(actual, second(reference_block, inputs), check_device=False)


@pytest.mark.parametrize("backend_name", ["aot_eager", "npugraph_ex"])
def test_compile(device, backend_name):
    torch.compiler.reset()
    compiled = torch.compile(block, backend=backend_name, fullgraph=True, dynamic=False)
    for _ in range(3):
        inputs = block_inputs()
        assert torch.equal(compiled(*to(device, inputs)).cpu(), reference_block(*inputs))


def test_the_forward_pass_uses_no_builtin_operator(device):
    x, weight, bias = to(device, block_inputs())
    block(x, weight, bias)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        block(x.mT, weight, bias)
    names = {event.name for event in profile.events()}
    assert {"ascend_ops::transpose", "aclnnAscendOpsConv2dMaxPool"} <= names
    assert {name for name in names if name.startswith("aten::")} <= {
        "aten::empty",
        "aten::result_type",
        "aten::mT",
        "aten::transpose",
        "aten::as_strided",
    }


def test_simulate_works_beside_the_device(device):
    x = integers(40)
    with torch.npu.device(1):
        pending = ascend_ops.vector_add(x.to(device), 1)
        with ascend_ops.simulate("Ascend910B4") as run:
            y = ascend_ops.vector_add(x, x)
        assert torch.equal((x.to(device) * 2).cpu(), y)
    assert len(run.launches) == 1
    assert torch.equal(pending.cpu(), x + 1)


@pytest.mark.long
def test_the_binding_without_op_plugins_helpers(tmp_path):
    compiler = shlex.join([*host.compiler(), "-DASCEND_OPS_OLD_TORCH_NPU"])
    worker = npu_worker.Worker(env={"CXX": compiler, "ASCEND_OPS_CACHE_DIR": str(tmp_path)})
    worker.call(test_a_graph_replays_the_captured_shape, "npu")
    worker.call(test_launches_keep_to_the_cores_that_a_stream_may_use, "npu")
    assert worker.close() == 0

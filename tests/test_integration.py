"""The operators under torch's compilers, modes and tools."""

import io
import re
import subprocess
import sys
import warnings

import npu_worker
import pytest
import torch
import torch._dynamo.testing
from torch import nn
from torch._functorch.aot_autograd import aot_export_module
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

import ascend_ops
from ascend_ops._testing.cases.judge import significant_strides
from ascend_ops._testing.oracle import unfused

OPTIONS = {
    "padding": "same",
    "pool": 3,
    "pool_stride": 2,
    "ceil_mode": True,
    "activation": "relu",
}
NAMES = {f"ascend_ops::{name}" for name in ("fused_conv2d_maxpool", "transpose", "vector_add")}


def ours(x, weight, bias):
    y = ascend_ops.transpose(ascend_ops.fused_conv2d_maxpool(x, weight, bias, **OPTIONS))
    return ascend_ops.vector_add(ascend_ops.vector_add(y, y[:1], alpha=2), 0.5)


def theirs(x, weight, bias):
    y = unfused(x, weight, bias, **OPTIONS).mT.contiguous()
    return torch.add(y, y[:1], alpha=2) + 0.5


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.bias = map(nn.Parameter, inputs()[1:])

    def forward(self, x):
        return ours(x, self.weight, self.bias)


def inputs(device="cpu", batch=2, height=10):
    shapes = ((batch, 4, height, 9), (6, 4, 2, 3), (6,))
    return [(torch.randn(shape) / 2).to(device) for shape in shapes]


def assert_right(actual, args):
    assert_close(actual.cpu(), theirs(*(x.cpu() for x in args)))


def test_dynamic_shapes_compile_once(place):
    torch.compiler.reset()
    counter = torch._dynamo.testing.CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(ours, backend=counter, fullgraph=True, dynamic=True)
    for batch, height in ((5, 10), (2, 11), (3, 16)):
        args = inputs(place, batch, height)
        assert_right(compiled(*args), args)
    assert counter.frame_count == 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int32], ids=str)
@pytest.mark.parametrize("changing", ["b", "alpha"])
def test_a_changing_number_compiles_as_rarely_as_for_torch(changing, dtype):
    x = torch.randint(-99, 99, (3, 40)).to(dtype)

    def compilations(add):
        def step(x, number):
            return add(x, number) if changing == "b" else add(x, 1.5, alpha=number)

        torch.compiler.reset()
        counter = torch._dynamo.testing.CompileCounterWithBackend("aot_eager")
        compiled = torch.compile(step, backend=counter, fullgraph=True)
        results = [(compiled(x, number), step(x, number)) for number in (0.3, 0.7, -1.1, 2.9)]
        return counter.frame_count, results

    count, results = compilations(ascend_ops.vector_add)
    assert count <= compilations(torch.add)[0]
    for compiled, eager in results:
        assert_close(compiled, eager, rtol=0, atol=0)


def test_compiled_backward(place):
    torch.compiler.reset()
    args = [x.requires_grad_() for x in inputs(place)]
    compiled = torch.compile(ours, backend="aot_eager", fullgraph=True, dynamic=True)
    actual, expected = (torch.autograd.grad(f(*args).sum(), args) for f in (compiled, theirs))
    assert_close([grad.cpu() for grad in actual], [grad.cpu() for grad in expected])


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_inductor(layout):
    """Inductor asserts that each result has the strides that the shape function promised."""
    torch.compiler.reset()
    x, weight, bias = inputs()
    args = (x.contiguous(memory_format=layout), weight, bias)
    assert_right(torch.compile(ours, fullgraph=True)(*args), args)


def test_export_is_loaded_in_a_new_process(tmp_path):
    model, x = Model(), inputs(batch=5, height=13)[0]
    dims = {0: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC}
    program = torch.export.export(model, (inputs()[0],), dynamic_shapes=(dims,))
    for each in (program, program.run_decompositions()):
        calls = {node.target.name() for node in each.graph.nodes if hasattr(node.target, "name")}
        assert calls >= NAMES
    torch.export.save(program, tmp_path / "model.pt2")
    torch.save((x, model(x)), tmp_path / "data.pt")
    script = (
        "import ascend_ops, torch; x, y = torch.load('data.pt');"
        "assert torch.equal(torch.export.load('model.pt2').module()(x), y)"
    )
    command = [sys.executable, "-c", script]
    subprocess.run(command, cwd=tmp_path, env=npu_worker.environment(), check=True)


def test_decompositions_leave_only_torch_operators():
    model, x = Model(), inputs()[0]
    program = torch.export.export(model, (x,))

    def left_by(table):
        decomposed = program.run_decompositions(table)
        assert_close(decomposed.module()(x), model(x))
        names = (str(node.target).split(".") for node in decomposed.graph.nodes)
        return {f"{name[0]}::{name[1]}" for name in names if name[0] == "ascend_ops"}

    assert left_by(ascend_ops.decompositions()) == set()
    assert left_by(ascend_ops.decompositions("transpose")) == NAMES - {"ascend_ops::transpose"}
    with pytest.raises(ValueError, match=r"a name must be one of .*got 'conv'"):
        ascend_ops.decompositions("conv")


def test_export(place):
    model = Model().to(place)
    args = (inputs(place)[0], model.weight, model.bias)
    for strict in (False, True):
        assert_right(torch.export.export(model, args[:1], strict=strict).module()(args[0]), args)


def test_fx_and_jit_tracing():
    model, x = Model(), inputs(batch=3)[0]
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch.jit is deprecated, and warns of each shape check
        torch.jit.save(torch.jit.trace(model, inputs()[0]), buffer)
        scripted = torch.jit.load(io.BytesIO(buffer.getvalue()))
    for traced in (torch.fx.symbolic_trace(model), scripted):
        assert torch.equal(traced(x), model(x))


@pytest.mark.parametrize("permuted", [False, True])
def test_opcheck(permuted, place):
    x, weight, bias = inputs(place)
    if permuted:
        x = x.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)
    x, weight, bias = (tensor.requires_grad_() for tensor in (x, weight, bias))
    options = ([1, 1], [0, 1, 1, 1], [1, 1], 1, [2, 2], [2, 2], [0, 0], True, "relu", 0.01, False)
    checks = ["test_schema", "test_faketensor", "test_aot_dispatch_dynamic"]
    checks += ["test_autograd_registration"] * (place == "cpu")  # it knows no other device here
    ops = torch.ops.ascend_ops
    with torch.no_grad():
        y, choices, _ = ops.conv2d_with_choices(x, weight, bias, None, *options)
    gradient = (y.requires_grad_(), x, weight, choices, None, *options, "auto")
    for op, args in (
        (ops.fused_conv2d_maxpool.default, (x, weight, bias, *options)),
        (
            ops.conv2d_with_choices.default,
            (x, weight, bias, None, *options[:8], "silu", 0.0, False),
        ),
        (ops.conv2d_backward.default, (*gradient, True, True, not permuted, False)),
        (ops.vector_add.default, (x, x[0, 0].detach(), 2)),
        (ops.vector_add.Scalar, (x, 2.5)),
        (ops.transpose.default, (x, 1, 3)),
        (ops.as_strided.default, (x, [4, 5], [-7, 2], 30)),
    ):
        torch.library.opcheck(op, args, test_utils=checks)


@pytest.mark.parametrize("channels_last", [(), (0,), (1,)], ids=["neither", "x", "weight"])
def test_meta_and_fake_strides(channels_last):
    args = inputs()
    for index in channels_last:
        args[index] = args[index].contiguous(memory_format=torch.channels_last)
    for function, reference in (
        (ascend_ops.fused_conv2d_maxpool, unfused),
        (lambda x, w, b: ascend_ops.vector_add(x[:1, :1], x), lambda x, w, b: x[:1, :1] + x),
        (lambda x, w, b: ascend_ops.transpose(x), lambda x, w, b: x.mT.contiguous()),
    ):
        expected = reference(*args)
        with FakeTensorMode() as mode:
            fake = function(*map(mode.from_tensor, args))
        for y in (fake, function(*(x.to("meta") for x in args))):
            assert (y.shape, significant_strides(y)) == (
                expected.shape,
                significant_strides(expected),
            )


def test_inference_mode(place):
    model = Model().to(place)
    with torch.inference_mode():
        x = inputs(place)[0]
        y = model(x)
    assert y.is_inference() and not y.requires_grad
    assert_right(y, (x, model.weight.detach(), model.bias.detach()))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_autocast_follows_the_active_dtype(dtype, place):
    x, weight, bias = inputs(place)
    weight.requires_grad_()
    with torch.autocast(place, dtype):
        y = ascend_ops.fused_conv2d_maxpool(x.half(), weight, bias)
        assert ascend_ops.vector_add(x, x).dtype == ascend_ops.transpose(x).dtype == torch.float32
    expected = ascend_ops.fused_conv2d_maxpool(*(t.to(dtype) for t in (x.half(), weight, bias)))
    assert y.dtype == dtype and torch.equal(y.cpu(), expected.cpu())
    actual, wanted = (torch.autograd.grad(each.sum(), weight)[0].cpu() for each in (y, expected))
    assert actual.dtype == torch.float32 and torch.equal(actual, wanted)


def test_autocast_without_grad_in_compile_and_with_float64():
    args = inputs()
    compiled = torch.compile(ours, backend="aot_eager", fullgraph=True)
    with torch.autocast("cpu"):
        assert ours(*args).dtype == compiled(*args).dtype == torch.bfloat16
        assert ours(*(x.double() for x in args)).dtype == torch.float64


@pytest.mark.parametrize("stray", range(3))
def test_autocast_refuses_a_tensor_on_another_device(stray, place):
    args = inputs(place)
    args[stray] = args[stray].to("meta" if place == "cpu" else "cpu")
    with torch.autocast(place), pytest.raises(RuntimeError, match=r"must be on the .*device"):
        ours(*args)


@pytest.mark.parametrize("pre_dispatch", [False, True])
def test_make_fx_records_each_call(pre_dispatch):
    graph, args = make_fx(ours, pre_dispatch=pre_dispatch)(*inputs()), inputs()
    assert_right(graph(*args), args)


def test_vectorized_forward_jacobian():
    x, weight, bias = inputs(batch=1, height=4)
    jacobian = torch.autograd.functional.jacobian
    actual = jacobian(lambda x: ours(x, weight, bias), x, vectorize=True, strategy="forward-mode")
    assert_close(actual, jacobian(lambda x: theirs(x, weight, bias), x))


def test_backward_under_autocast_keeps_the_forward_dtype():
    args = [x.requires_grad_() for x in inputs()]
    loss = ours(*args).sum()
    expected = torch.autograd.grad(loss, args, retain_graph=True)
    with torch.autocast("cpu"):
        assert_close(torch.autograd.grad(loss, args), expected, rtol=0, atol=0)


def test_profiler_names_the_operators(place):
    args = inputs(place)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        ours(*args)
    names = {event.key for event in profile.key_averages()}
    assert names >= NAMES
    assert not any("conv" in name or "pool" in name for name in names - NAMES)


def test_profiler_names_the_backward_operator(place):
    args = [x.requires_grad_() for x in inputs(place)]
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        ours(*args).sum().backward()
    counts = {event.key: event.count for event in profile.key_averages()}
    assert {"ascend_ops::conv2d_with_choices", "ascend_ops::conv2d_backward"} <= counts.keys()
    assert not [name for name in counts if re.match("aten::.*(conv|pool)", name)]


def test_a_joint_graph_is_exported_and_decomposed():
    class Loss(Model):
        def forward(self, x):
            return (super().forward(x).square().sum(),)

    model, x = Loss(), inputs()[0]
    (loss,) = model(x)
    expected = (loss, *torch.autograd.grad(loss, list(model.parameters())))
    for table in (None, ascend_ops.decompositions()):
        options = {"trace_joint": True, "output_loss_index": 0, "decompositions": table}
        joint, _ = aot_export_module(model, (x,), **options)
        assert ("ascend_ops.conv2d_backward" in joint.code) == (table is None)
        assert ("ascend_ops" in joint.code) == (table is None)
        assert_close(joint(*model.parameters(), x), expected, atol=1e-4, rtol=1e-4)


def test_flop_counter_agrees_with_torch(place):
    args, counts = inputs(place), []
    for function in (ours, theirs):
        with FlopCounterMode(display=False) as counter:
            function(*args)
        counts.append(counter.get_total_flops())
    assert counts == [2 * 2 * 6 * 10 * 9 * 4 * 2 * 3] * 2


def test_subclasses_default_device_and_lazy_views():
    class Tagged(torch.Tensor):
        pass

    args = inputs()
    assert type(ours(args[0].as_subclass(Tagged), *args[1:])) is Tagged
    with torch.device("meta"):
        y = ours(*args)
    assert_right(y, args)
    z = torch.randn(3, 4, dtype=torch.complex64)
    for view in (z.conj(), z.conj().imag):
        assert torch.equal(ascend_ops.transpose(view), view.T)
        assert torch.equal(ascend_ops.vector_add(view, view), view + view)


def test_a_known_layout_does_not_hide_what_a_tensor_is():
    z, x = torch.randn(3, 4, dtype=torch.complex64), torch.randn(3, 4)
    zeros = torch._efficientzerotensor(3, 4)
    for plain, other in ((z, z.conj()), (z.imag, z.conj().imag), (x, zeros), (x[1:], zeros[1:])):
        assert torch.equal(ascend_ops.transpose(plain), plain.T)
        assert torch.equal(ascend_ops.transpose(other), other.T)
    assert ascend_ops.transpose(x.to("meta")).is_meta
    assert ascend_ops.transpose(x.clone().requires_grad_()).requires_grad
    with pytest.raises(NotImplementedError, match="x must be a dense tensor"):
        ascend_ops.transpose(x.to_sparse())


def test_a_sparse_tensor_is_refused_through_torch_ops():
    with pytest.raises(NotImplementedError, match="vector_add: b must be a dense tensor"):
        torch.ops.ascend_ops.vector_add(torch.ones(3), torch.ones(3).to_sparse())


def test_the_kernel_for_other_devices():
    """No such device is here, so its kernel is called on CPU tensors."""
    key = torch._C.DispatchKey.CompositeExplicitAutograd
    ops, (x, weight, bias) = torch.ops.ascend_ops, inputs()
    x = x.contiguous(memory_format=torch.channels_last)
    options = ([1, 1], [0, 1, 1, 1], [1, 1], 1, [2, 2], [2, 2], [0, 0], True, "relu", 0.01, False)
    for op, args in (
        (ops.fused_conv2d_maxpool.default, (x, weight, bias, *options)),
        (ops.vector_add.default, (x, x[0], 2)),
        (ops.vector_add.Scalar, (x, 2.5)),
        (ops.transpose.default, (x,)),
        (ops.as_strided.default, (x, [4, 5], [-7, 2], 30)),
    ):
        assert_close(op._op_dk(key, *args), op(*args), check_stride=True)

"""What conv2d adds to the shared tests: F.conv2d's signature, and the residual in torch's tools."""

import inspect

import pytest
import torch
import torch._dynamo.testing
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

import ascend_ops
from ascend_ops import conv2d
from ascend_ops._ops.conv_aten import ACTIVATIONS
from ascend_ops._testing.cases.data import small_integers
from ascend_ops._testing.oracle import unfused_conv2d


def block(x, weight, bias, residual, convolve=conv2d):
    return convolve(x, weight, bias, padding="same", residual=residual, activation="silu")


def expected(*tensors):
    return block(*(x.cpu() for x in tensors), convolve=unfused_conv2d)


def inputs(device="cpu", batch=2, height=10):
    shapes = ((batch, 4, height, 9), (6, 4, 2, 3), (6,), (batch, 6, height, 9))
    return [(torch.randn(shape) / 2).to(device) for shape in shapes]


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.bias = map(nn.Parameter, inputs()[1:3])

    def forward(self, x, residual):
        return block(x, self.weight, self.bias, residual)


def test_the_signature_and_the_schema():
    parameters = inspect.signature(conv2d).parameters.values()
    words = [str(each.replace(annotation=each.empty)) for each in parameters]
    assert ", ".join(words) == (
        "x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1, residual=None, "
        "activation=None, negative_slope=0.01, fast_math=False, algorithm='auto'"
    )
    assert str(torch.ops.ascend_ops.conv2d.default._schema) == (
        "ascend_ops::conv2d(Tensor x, Tensor weight, Tensor? bias, Tensor? residual, "
        "int[2] stride, int[4] padding, int[2] dilation, int groups, str? activation, "
        "float negative_slope, bool fast_math, str algorithm) -> Tensor"
    )


def test_positional_arguments_are_those_of_torch(place):
    tensors = [small_integers(shape, torch.float32) for shape in ((2, 4, 9, 8), (6, 2, 3, 2), (6,))]
    sizes = ((2, 1), [1, 3], (1, 2), 2)
    assert torch.equal(
        conv2d(*(x.to(place) for x in tensors), *sizes).cpu(), F.conv2d(*tensors, *sizes)
    )


def test_a_bad_residual_is_refused(place):
    *others, residual = inputs(place)
    for bad, error, rule in (
        (residual[:1], RuntimeError, r"have the result's shape \(2, 6, 10, 9\), got shape \(1, 6,"),
        (residual[0], RuntimeError, r"have the result's shape .* got shape \(6, 10, 9\)"),
        (residual.half(), RuntimeError, r"have the dtype of x .*float32\), got torch.float16"),
        (residual.to("meta"), RuntimeError, "be on the device of x .* got meta"),
        (1.0, TypeError, "be a Tensor, got float"),
    ):
        with pytest.raises(error, match=f"^conv2d: residual must {rule}"):
            block(*others, bad)
    assert_close(block(*others, residual).cpu(), expected(*others, residual))


def test_x_may_be_its_own_residual(place):
    x, weight = (
        small_integers((2, 5, 6, 7), torch.float32),
        small_integers((5, 5, 3, 3), torch.float32),
    )
    leaf, other = x.clone().to(place).requires_grad_(), x.clone().requires_grad_()
    y = conv2d(leaf, weight.to(place), padding=1, residual=leaf, activation="relu")
    wanted = (F.conv2d(other, weight, padding=1) + other).relu()
    assert_close(y.cpu(), wanted)
    assert_close(
        torch.autograd.grad(y.sum(), leaf)[0].cpu(), torch.autograd.grad(wanted.sum(), other)[0]
    )


def test_only_the_residual_requires_grad():
    tensors = inputs()
    leaf = tensors[3].requires_grad_()
    assert_close(*(torch.autograd.grad(f(*tensors).sum(), leaf) for f in (block, expected)))


def test_without_an_activation_the_residual_is_not_saved():
    x, weight, bias, residual = inputs()
    y = conv2d(x, weight.requires_grad_(), bias, padding="same", residual=residual)
    residual.zero_()
    wanted = unfused_conv2d(x, weight, padding="same")
    assert_close(*(torch.autograd.grad(each.sum(), weight) for each in (y, wanted)))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_at_the_kinks_equal_torch(activation, place):
    z = torch.tensor([-7.0, -3, -1.5, 0, 0.5, 3, 6, 7]).view(1, 1, 2, 4)
    ours, theirs = z.clone().to(place).requires_grad_(), z.clone().requires_grad_()
    conv2d(ours, torch.ones(1, 1, 1, 1).to(place), activation=activation).sum().backward()
    getattr(F, activation)(theirs).sum().backward()
    assert_close(ours.grad.cpu(), theirs.grad)


def test_dynamic_shapes_compile_once_with_their_backward(place):
    torch.compiler.reset()
    counter = torch._dynamo.testing.CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(block, backend=counter, fullgraph=True, dynamic=True)
    for batch, height in ((5, 10), (7, 11)):
        tensors = [x.requires_grad_() for x in inputs(place, batch, height)]
        results = compiled(*tensors).cpu(), expected(*tensors)
        assert_close(*results)
        grads = ([x.cpu() for x in torch.autograd.grad(y.sum(), tensors)] for y in results)
        assert_close(*grads, rtol=1e-4, atol=1e-4)
    assert counter.frame_count == 1


def test_opcheck():
    x, *others = (each.requires_grad_() for each in inputs())
    x = x.detach().contiguous(memory_format=torch.channels_last).requires_grad_()
    options = ([1, 1], [0, 1, 1, 1], [1, 1], 1, "gelu", 0.01, False, "auto")
    torch.library.opcheck(torch.ops.ascend_ops.conv2d.default, (x, *others, *options))


def test_export_decompositions_and_fx():
    model, (x, *_, residual) = Block(), inputs(batch=3, height=13)
    dims = {0: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC}
    program = torch.export.export(model, tuple(inputs()[::3]), dynamic_shapes=(dims, dims))
    decomposed = program.run_decompositions(ascend_ops.decompositions("conv2d"))
    assert "ascend_ops.conv2d" in program.graph_module.code
    assert "ascend_ops" not in decomposed.graph_module.code
    for each in (program.module(), decomposed.module(), torch.fx.symbolic_trace(model)):
        assert_close(each(x, residual), model(x, residual))


def test_a_subclass_as_the_residual_is_kept():
    class Tagged(torch.Tensor):
        pass

    *others, residual = inputs()
    assert type(block(*others, residual.as_subclass(Tagged))) is Tagged


def test_autocast_casts_the_residual_too(place):
    tensors = inputs(place)
    with torch.autocast(place, torch.bfloat16):
        y = block(*tensors)
    assert_close(y.cpu(), block(*(x.bfloat16() for x in tensors)).cpu(), rtol=0, atol=0)


def test_flops_are_those_of_torch():
    with FlopCounterMode(display=False) as counter:
        block(*inputs())
    assert counter.get_total_flops() == 2 * 2 * 6 * 10 * 9 * 4 * 2 * 3


def test_a_batch_of_single_values_with_gaps_gives_torchs_layout():
    x, weight = torch.randn(36).as_strided((3, 1, 1, 1), (12, 1, 12, 12)), torch.randn(2, 1, 1, 1)
    assert ascend_ops.conv2d(x, weight, padding=1).stride() == (18, 9, 3, 1)
    assert F.conv2d(x, weight, padding=1).stride() == (18, 9, 3, 1)

"""Both of torch's exporters write standard ONNX operators, which ONNX Runtime then runs."""

import onnx
import onnxruntime
import pytest
import torch
from torch import nn
from torch.testing import assert_close

import ascend_ops
from ascend_ops._ops.conv_aten import ACTIVATIONS

pytestmark = pytest.mark.filterwarnings("ignore")  # the exporters warn of their own deprecations
each_exporter = pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])


class EveryOperator(nn.Module):
    def __init__(self):
        super().__init__()
        self.uneven = ascend_ops.nn.FusedConv2dMaxPool(
            4, 6, (2, 3), padding="same", groups=2, pool=3, pool_stride=2, ceil_mode=True
        )
        plain = (nn.Conv2d(4, 5, 3, 2, 1), nn.BatchNorm2d(5), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.fused = ascend_ops.fuse(nn.Sequential(*plain).eval())
        self.filters, self.matrix = nn.Parameter(torch.randn(3, 4, 1, 1)), torch.randn(7, 10)

    def forward(self, x):
        leaky = {"activation": "leaky_relu", "negative_slope": -0.3}
        return (
            self.uneven(x),
            self.uneven(x[0]),
            self.fused(x),
            ascend_ops.fused_conv2d_maxpool(x, self.filters, None, 1, dilation=2, **leaky),
            *(
                ascend_ops.conv2d(x, self.filters, residual=x[:, 1:], activation=name)
                for name in ACTIVATIONS
            ),
            ascend_ops.conv2d(x[0], self.filters, padding="same", residual=x[0, 1:]),
            ascend_ops.matmul(x, self.matrix, self.matrix[:, 0], transpose_b=True),
            ascend_ops.matmul(x, self.matrix[0], activation="relu"),
            ascend_ops.vector_add(ascend_ops.vector_add(x, x[:1], alpha=-2), 0.5, alpha=3),
            ascend_ops.transpose(x, 1, 3),
            ascend_ops.as_strided(x, (4, 5), (-7, 2), 30),
        )


class ThroughTorchOps(nn.Module):
    def forward(self, x):
        return (torch.ops.ascend_ops.vector_add(torch.ops.ascend_ops.transpose(x, 0, 1), 0.5),)


def images(batch=2):
    return torch.randn(batch, 4, 11, 10)


def assert_runs_as(path, model, x):
    assert {node.domain for node in onnx.load(path).graph.node} == {""}
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    results = session.run(None, {session.get_inputs()[0].name: x.numpy()})
    assert_close([torch.from_numpy(y) for y in results], list(model(x)))


@each_exporter
def test_every_operator_with_any_batch(dynamo, tmp_path):
    model, path = EveryOperator().eval(), str(tmp_path / "model.onnx")
    assert model.fused.fusion_report.fused
    batch = {"dynamic_shapes": ({0: "n"},)} if dynamo else {"dynamic_axes": {"x": {0: "n"}}}
    torch.onnx.export(model, (images(),), path, input_names=["x"], dynamo=dynamo, **batch)
    assert_runs_as(path, model, images(3))


@each_exporter
def test_calls_through_torch_ops(dynamo, tmp_path):
    model, path = ThroughTorchOps().eval(), str(tmp_path / "model.onnx")
    torch.onnx.export(model, (images(),), path, dynamo=dynamo)
    assert_runs_as(path, model, images())


def test_a_program_that_was_exported_before(tmp_path):
    model, path = EveryOperator().eval(), str(tmp_path / "model.onnx")
    torch.onnx.export(torch.export.export(model, (images(),)), (), path, dynamo=True)
    assert_runs_as(path, model, images())

"""Chains through torch_npu."""

import json

import pytest
import torch
from test_chain import (
    copy,
    integers,
    perceptron_inputs,
    perceptron_results,
    run_perceptron,
    view,
)

from ascend_ops._backends.chain import Chain
from ascend_ops._sim import acl

from .test_binding import to
from .test_formats import NC1HWC0, cast


def test_a_chain_keeps_its_place_in_the_queue(device):
    x, constants = perceptron_inputs()
    inputs, results = to(device, [x, constants]), []
    for _ in range(10):
        inputs[0].add_(1)
        results.append(run_perceptron(inputs))
    for count, outputs in enumerate(results, 1):
        assert [y.tolist() for y in outputs] == perceptron_results(x + count, constants)


def test_a_captured_chain_keeps_its_own_addresses(device):
    inputs = to(device, perceptron_inputs())
    run_perceptron(inputs)
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        captured = run_perceptron(inputs)
    for _ in range(2):
        other = to(device, perceptron_inputs())
        assert [y.tolist() for y in run_perceptron(other)] == perceptron_results(*other)
        inputs[0].copy_(integers(5, 24))
        graph.replay()
        assert [y.tolist() for y in captured] == perceptron_results(*inputs)


def test_an_input_may_have_an_internal_format_and_need_a_gradient(device):
    x = integers(2, 19, 3, 5)
    out = torch.empty(x.shape, dtype=x.dtype, device=device)
    chain = Chain([copy(view(0, *x.shape), view(1, *x.shape))], 0)
    chain.run([cast(x, NC1HWC0).requires_grad_()], [out])
    assert torch.equal(out.cpu(), x) and not out.requires_grad


def test_a_refusal_comes_on_the_calling_thread(device):
    x, constants = to(device, perceptron_inputs())
    with pytest.raises(RuntimeError, match=r"^fc: chain: step 0 \(matmul\): a must lie inside"):
        run_perceptron([x[1:], constants])
    with pytest.raises(RuntimeError, match="every tensor must be on npu:0, got cpu"):
        run_perceptron([x, constants.cpu()])
    assert [y.tolist() for y in run_perceptron([x, constants])] == perceptron_results(x, constants)


def test_a_chain_is_planned_again_for_a_stream_with_fewer_cores(device):
    def cores():
        chain.run([x], [out])
        assert torch.equal(out.cpu(), x.cpu())
        return json.loads(acl.function("take_report")())["launches"][-1]["block_dim"]

    x, out = to(device, [integers(1 << 18), integers(1 << 18)])
    chain = Chain([copy(view(0, 1 << 18), view(1, 1 << 18))], 0)
    everything, stream = cores(), torch.npu.Stream()
    torch.npu.set_stream_limit(stream, cube_num=1, vector_num=2)
    with torch.npu.stream(stream):
        limited = cores()
    torch.npu.reset_stream_limit(stream)
    assert limited <= 2 < everything == cores()

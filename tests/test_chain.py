"""Chains inside simulate(). tests/npu/test_chains.py runs them through torch_npu."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_ops
from ascend_ops._backends.chain import ARENA, Chain, Step, View, leave_to_torch


def view(slot, *sizes, offset=0, strides=None, dtype=torch.float16):
    return View(slot, offset, dtype, sizes, strides or torch.empty(sizes).stride())


def integers(*sizes):
    return torch.randint(-3, 4, sizes).half()


def copy(x, out, label=""):
    return Step("transpose", {"x": x, "dim0": 0, "dim1": 0}, out, label)


def perceptron():
    """Takes x and the constants, and gives two outputs, one of which it also reads."""
    hidden, turned = view(ARENA, 5, 16), view(ARENA, 16, 5, offset=512)
    weight = view(1, 16, 24, offset=32, dtype=torch.float16)
    linear = {"a": view(0, 5, 24), "b": weight, "bias": view(1, 16), "out_dtype": torch.float16}
    steps = [
        Step("matmul", linear | {"transpose_b": True, "activation": "relu"}, hidden, "fc", 3840),
        Step("transpose", {"x": hidden, "dim0": None}, turned, "turn"),
        Step("vector_add", {"a": turned, "b": 3, "alpha": -0.5}, view(2, 16, 5), "shift"),
        Step("vector_add", {"a": view(2, 5, 16, strides=(1, 5)), "b": hidden}, view(3, 5, 16)),
    ]
    return Chain(steps, 1024)


def perceptron_inputs():
    return [integers(5, 24), integers(16 + 16 * 24).view(torch.uint8)]


def perceptron_results(x, constants):
    bias, weight = constants.cpu().view(torch.float16).split([16, 16 * 24])
    hidden = (x.cpu() @ weight.view(16, 24).T + bias).relu()
    return [(hidden.T - 1.5).tolist(), (2 * hidden - 1.5).tolist()]


def run_perceptron(inputs):
    outputs = [inputs[0].new_empty(16, 5), inputs[0].new_empty(5, 16)]
    perceptron().run(inputs, outputs)
    return outputs


@pytest.mark.parametrize("soc", ["Ascend910B1", "Ascend950PR_9599"])
def test_a_remembered_plan_follows_its_tensors(soc):
    calls = [perceptron_inputs() for _ in range(3)]
    calls[2][0] = integers(7 + 5 * 24)[7:].view(5, 24)
    with ascend_ops.simulate(soc) as run:
        results = [run_perceptron(inputs) for inputs in calls]
    for inputs, outputs in zip(calls, results, strict=True):
        assert [y.tolist() for y in outputs] == perceptron_results(*inputs)
    assert len(run.plans) == 3


def test_each_launch_names_its_step():
    chain = perceptron()
    nothing = copy(view(0, 0, 3), view(ARENA, 0, 3), "empty")
    with ascend_ops.simulate() as run:
        outputs = [integers(16, 5), integers(5, 16)]
        Chain([nothing, *chain.steps], 1024).run(perceptron_inputs(), outputs)
        ascend_ops.transpose(outputs[0])
    *steps, outside = [launch.step for launch in run.launches]
    assert list({step.label: step for step in steps}.values()) == list(chain.steps)
    assert steps[-2] is steps[-1] and outside is None  # the add first copies its transposed operand


def test_steps_share_their_scratch_after_the_arena():
    step = Step("vector_add", {"a": view(0, 32, 32, strides=(1, 32)), "b": 1}, view(1, 32, 32))
    x, out = integers(32, 32), integers(32, 32)
    with ascend_ops.simulate() as run:
        Chain([step] * 3, 600).run([x], [out])
    assert run.workspace_bytes == 1024 + x.nbytes and torch.equal(out, x.T + 1)
    with ascend_ops.simulate() as run:
        Chain([step._replace(busy_bytes=512)], 600).run([x], [out.zero_()])
        with pytest.raises(RuntimeError, match=r"busy_bytes must be in \[0, 600\], got 601"):
            Chain([step._replace(busy_bytes=601)], 600).run([x], [out])
    assert run.workspace_bytes == 512 + x.nbytes and torch.equal(out, x.T + 1)


@settings(max_examples=15)
@given(st.data())
def test_copies_through_the_arena_match_torch(data):
    sizes = data.draw(st.lists(st.integers(1, 9), min_size=1, max_size=3))
    lead, gap = (data.draw(st.integers(0, 40)) for _ in range(2))
    x = integers(lead + torch.Size(sizes).numel())[lead:].view(sizes)
    steps, source, expected, end = [], view(0, *sizes), x, 0
    for _ in range(data.draw(st.integers(1, 4))):
        dim0, dim1 = (data.draw(st.integers(0, len(sizes) - 1)) for _ in range(2))
        expected = expected.transpose(dim0, dim1)
        out = view(ARENA, *expected.shape, offset=end + 2 * gap)
        steps.append(Step("transpose", {"x": source, "dim0": dim0, "dim1": dim1}, out))
        source, end = out, out.offset_bytes + x.nbytes
    whole = torch.zeros(gap + x.numel()).half()
    with ascend_ops.simulate():
        Chain([*steps, copy(source, view(1, *expected.shape))], end).run([x], [whole[gap:]])
    assert whole.tolist() == [0] * gap + expected.flatten().tolist()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (copy(view(0, 8, offset=2), view(1, 8)), "x must lie inside the 16 bytes of slot 0"),
        (copy(view(0, 8), view(ARENA, 8, offset=50)), "inside the 64 bytes of the arena"),
        (copy(view(0, 8, offset=2**63 - 2), view(1, 8)), "x must lie inside"),
        (copy(view(0, 4, offset=-2), view(1, 4)), "no negative size, stride or offset"),
        (copy(view(0, 4, offset=1), view(1, 4)), "x must start at a multiple of 2 bytes"),
        (copy(view(2, 8), view(1, 8)), "x's slot must be the arena or below 2, got 2"),
        (copy(view(1, 8), view(0, 8)), "out must lie in an output or the arena"),
        (copy(view(0, 8), view(1, 2, 4)), r"out must have shape \(8,\)"),
        (copy(view(0, 8), view(1, 8, dtype=torch.int16)), "out must have dtype float16"),
        (copy(view(0, 4), view(1, 4, strides=(2,))), "out must be contiguous"),
        (copy(view(ARENA, 8), view(ARENA, 8, offset=14)), "out must not overlap x"),
        (Step('a "b" \\', {}, view(1, 8)), r'\(a "b" \\\): no operator of this name'),
        (Step("transpose", {"x": view(0, 2, 4), "z": (1, 2)}, view(1, 4, 2)), "z is no argument"),
    ],
)
def test_a_bad_step_is_named_before_anything_is_launched(step, message):
    good = copy(view(0, 8), view(ARENA, 8))
    x, out = integers(8), integers(8)
    with ascend_ops.simulate() as run:
        with pytest.raises(RuntimeError, match=f"^head.fc: chain: step 1 .*{message}"):
            Chain([good, step._replace(label="head.fc")], 64).run([x], [out])
        assert run.launches == []
        Chain([good, copy(good.out, view(1, 8))], 64).run([x], [out])
    assert torch.equal(out, x)


def test_tensors_are_checked_again_for_a_remembered_chain():
    chain = Chain([copy(view(0, 8), view(1, 8))], 0)
    with ascend_ops.simulate():
        chain.run([integers(8)], [integers(8)])
        with pytest.raises(RuntimeError, match="out must lie inside the 14 bytes"):
            chain.run([integers(8)], [integers(7)])
        with pytest.raises(RuntimeError, match="an output must be dense"):
            chain.run([integers(8)], [integers(16)[::2]])


def test_outside_simulate_cpu_tensors_are_refused():
    assert leave_to_torch("softmax", "no kernel") is True
    with pytest.raises(RuntimeError, match=r"on an NPU, or inside simulate\(\)"):
        run_perceptron(perceptron_inputs())


def test_a_chain_still_runs_once_its_plan_has_been_forgotten():
    more_than_is_remembered = Chain([copy(view(0, 0), view(1, 0))] * 17_000, 0)
    inputs = perceptron_inputs()
    with ascend_ops.simulate():
        for size in range(2):
            more_than_is_remembered.run([integers(size)], [integers(0)])
            assert [y.tolist() for y in run_perceptron(inputs)] == perceptron_results(*inputs)

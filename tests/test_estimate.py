"""estimate(), its command, and the profile of an optimised model."""

import copy
import csv
import json

import npu_worker
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from test_profiler import Page
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import ascend_ops
from ascend_ops.__main__ import main
from ascend_ops._sim.profiler.profile import DEFAULT_SLICES
from benchmarks.networks import NETWORKS

MARKUP = "=<b>|x&amp;</script>"


def network(*more):
    model = nn.Sequential()
    model.add_module("stem", nn.Sequential(nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.ReLU()))
    model.add_module(MARKUP, nn.Conv2d(32, 16, 1))
    model.add_module("pool", nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()))
    model.add_module("head", nn.Sequential(nn.Linear(16, 10), *more))
    return model.eval().half()


def images(batch=2, device="cpu"):
    return (torch.ones(batch, 3, 20, 20, dtype=torch.float16, device=device),)


def flops_of(model, inputs):
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        model(*inputs)
    return counter.get_total_flops()


@pytest.fixture(scope="module")
def whole():
    return ascend_ops.estimate(network(), images())


@pytest.fixture(scope="module")
def partial():
    return ascend_ops.optimize(network(nn.Softmax(1)), images())


def test_the_layers_add_up(whole):
    assert [layer.name for layer in whole.layers] == ["stem.0", MARKUP, "pool.0", "head.0"]
    assert sum(layer.flops for layer in whole.layers) == flops_of(network(), images())
    assert sum(layer.time_us for layer in whole.layers) == pytest.approx(whole.time_us)
    assert whole.layers[-1].bound == "launch" and whole.not_modelled == []
    assert "partial" not in str(whole) and "only" not in str(whole)
    assert "Modelled µs" in str(whole) and "Modelled on Ascend910B1" in str(whole)


def test_it_is_the_time_of_a_checked_run_and_starts_cold(whole, partial):
    with ascend_ops.simulate() as run:
        partial(*images())
        inside = ascend_ops.estimate(partial, images())
    assert inside.time_us == run.time_us == pytest.approx(whole.time_us, rel=0.01)
    other = ascend_ops.estimate(partial, images(), soc="950PR_9589")
    assert other.soc == "Ascend950PR_9589" and other.time_us != run.time_us


def test_what_is_left_to_torch_makes_the_total_partial(partial, tmp_path):
    cost = ascend_ops.estimate(partial, images())
    ((name, reason),) = cost.not_modelled
    assert name == "head.1" and "softmax" in reason
    for text in (str(cost), Page(cost.save_html(tmp_path / "page.html")).text):
        assert "(partial)" in text and "The total is partial" in text and reason in text

    nothing = ascend_ops.estimate(nn.Softmax(1).eval(), images())
    assert (nothing.time_us, nothing.layers) == (0, []) and "(partial)" in str(nothing)
    assert "Not modelled" in Page(nothing.save_html(tmp_path / "page.html")).text


def test_the_page_has_the_table_and_names_stay_text(whole, tmp_path):
    page = Page(whole.save_html(tmp_path / "page.html"))
    assert "b" not in dict(page.tags) and MARKUP in page.text and "partial" not in page.text
    assert all(layer.name in page.text and layer.bound in page.text for layer in whole.layers)
    links = {each["href"] for _, each in page.tags if "href" in each}
    assert len(links) == 4 and links <= {f"#{each.get('id')}" for _, each in page.tags}
    assert MARKUP.replace("|", "\\|") in str(whole)


def test_a_plain_profile_names_layers_and_what_it_lacks(partial, tmp_path):
    with ascend_ops.simulate(profile=tmp_path) as run:
        partial(*images())
        partial(*images())
    for text in (str(run.profile), Page(tmp_path / "report.html").text):
        assert "1 operation left to torch (head.1)" in text and "stem.0 (ascend_ops_" in text
    with open(tmp_path / "OpBasicInfo.csv", newline="") as file:
        assert f"'{MARKUP}" in [row["Layer"] for row in csv.DictReader(file)]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(e.get("cat") == "launch" and e["name"].startswith("head.0 (") for e in events) == 2


def test_a_profile_of_calls_is_bounded_and_claims_no_whole_program():
    x = torch.empty(1024, 1024)
    with ascend_ops.simulate(check=False, compute=False, profile=True) as run:
        for _ in range(12):
            ascend_ops.matmul(x, x)
    assert "only kernel launches" in str(run.profile)
    assert "only kernel launches" in run.profile.html()
    assert DEFAULT_SLICES / 2 < sum(len(e.slices) for e in run.profile.launches) <= DEFAULT_SLICES


def test_a_model_that_calls_our_operators_and_writes_its_input():
    class Direct(nn.Module):
        def forward(self, a):
            return ascend_ops.matmul(a.add_(1), a, transpose_b=True)

    a = torch.zeros(48, 32)
    cost = ascend_ops.estimate(Direct().eval(), (a,))
    assert (cost.layers[-1].name, cost.layers[-1].flops) == ("ascend_ops.matmul", 2 * 48 * 48 * 32)
    assert sum(layer.time_us for layer in cost.layers) == pytest.approx(cost.time_us)
    assert not a.any()


@settings(max_examples=4)
@given(
    st.sampled_from([torch.float16, torch.bfloat16, torch.float32]),
    st.sampled_from(["Ascend910B1", "Ascend950PR_9589"]),
    st.tuples(st.integers(1, 32), st.integers(1, 300), st.integers(5, 60)),
    st.tuples(st.integers(1, 300), st.integers(1, 5), st.integers(1, 3)),
)
def test_no_layer_beats_its_roofline(dtype, soc, shape, options):
    (batch, channels, side), (filters, size, stride) = shape, options
    model = nn.Conv2d(channels, filters, size, stride).eval().to(dtype)
    inputs = (torch.empty(batch, channels, side, side, dtype=dtype, device="meta"),)
    cost = ascend_ops.estimate(model, inputs, soc=soc)
    assert all(0 < layer.roofline_share < 1 for layer in cost.layers)
    assert sum(layer.flops for layer in cost.layers) == flops_of(model.to("meta"), inputs)


def test_an_exported_program_needs_no_inputs_but_takes_others(whole):
    program = torch.export.export(network(), images(), dynamic_shapes=({0: torch.export.Dim.AUTO},))
    assert ascend_ops.estimate(program).time_us == whole.time_us
    assert ascend_ops.estimate(program, images(6)).layers[0].flops == 3 * whole.layers[0].flops
    program.example_inputs = None
    assert ascend_ops.estimate(program).time_us == whole.time_us


def test_a_training_step_leaves_the_model_as_it_was():
    model = network(nn.Dropout()).train()
    model.head[0].weight.grad = torch.ones_like(model.head[0].weight)
    before, random = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    with torch.inference_mode():
        cost = ascend_ops.estimate(model, images(), backward=True)
    assert [(layer.name, layer.operator) for layer in cost.layers] == [
        ("stem.0", "conv2d"),
        (MARKUP, "conv2d"),
        ("head.0", "matmul"),
        *[("head.0", "matmul, backward")] * 3,
        (MARKUP, "conv2d_backward"),
        ("stem.0", "conv2d_backward"),
    ]
    stem, inner, head = (layer.flops for layer in cost.layers[:3])
    # The images need no gradient, and the head's bias takes a product with ones.
    assert sum(layer.flops for layer in cost.layers) == 2 * stem + 3 * (inner + head) + 2 * 2 * 10
    assert sum(layer.time_us for layer in cost.layers) == pytest.approx(cost.time_us)
    assert {"stem.1", "stem.2", "head.1"} <= {each.name for each in cost.not_modelled}
    assert "native_batch_norm_backward" in str(cost)
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)
    assert model.training and torch.equal(torch.get_rng_state(), random)
    assert [p.grad.min().item() for p in model.parameters() if p.grad is not None] == [1]


def test_a_training_step_of_fused_layers_is_whole_and_follows_autocast():
    model = nn.Sequential(nn.Conv2d(16, 32, 3), nn.ReLU(True), nn.MaxPool2d(2))
    x = torch.empty(8, 16, 34, 34, device="meta", requires_grad=True)
    cost = ascend_ops.estimate(model, (x,), backward=True)
    assert [layer.operator for layer in cost.layers] == ["conv2d_with_choices", "conv2d_backward"]
    assert cost.not_modelled == [] and cost.layers[1].flops == 2 * cost.layers[0].flops
    with torch.autocast("cpu", torch.float16):
        cast = ascend_ops.estimate(model, (x,), backward=True)
    assert cast.time_us < cost.time_us and "_to_copy" in cast.not_modelled[0].reason


def test_a_training_step_sees_through_a_checkpoint_and_a_write_to_its_input():
    class Model(nn.Conv2d):
        def forward(self, x):
            return checkpoint(super().forward, x.relu_(), use_reentrant=True)

    x = torch.randn(1, 8, 4, 4, requires_grad=True) * 1
    cost = ascend_ops.estimate(Model(8, 8, 1), (x,), backward=True)
    assert [layer.operator for layer in cost.layers] == ["conv2d", "conv2d_backward"]
    assert x.min() < 0


class Spike(torch.autograd.Function):
    forward = staticmethod(lambda _, x: (x > 0).float())
    backward = staticmethod(lambda _, grad: grad)


def test_a_training_step_follows_a_surrogate_gradient_and_refuses_a_mask():
    class Model(nn.Conv2d):
        def forward(self, x):
            return self.then(super().forward(x))

    model, x = Model(8, 8, 1), torch.randn(1, 8, 4, 4)
    model.then = Spike.apply
    cost = ascend_ops.estimate(model, (x,), backward=True)
    assert [layer.operator for layer in cost.layers] == ["conv2d", "conv2d_backward"]
    model.then = lambda y: y[y > 0]
    with pytest.raises(ValueError, match="may depend on a tensor's values, as that of index does"):
        ascend_ops.estimate(model, (x,), backward=True)


def time_from_an_npu():
    return ascend_ops.estimate(network().npu(), images(device="npu")).time_us


@pytest.mark.long
def test_a_model_on_an_npu(whole):
    assert npu_worker.shared().call(time_from_an_npu) == whole.time_us


@pytest.mark.parametrize(
    ("changes", "kind", "message"),
    [
        (
            {"backward": True, "model": network().requires_grad_(False)},
            ValueError,
            "a result of the model must require a gradient",
        ),
        ({"backward": True, "model": network().to("meta")}, ValueError, "not meta"),
        ({"backward": "no"}, TypeError, "backward must be a bool"),
        ({"soc": "H100"}, ValueError, "H100"),
        ({"soc": 910}, TypeError, "soc must be a chip's name"),
        ({"model": torch.relu}, TypeError, "model must be an nn.Module or an ExportedProgram"),
        ({"model": nn.Conv2d(3, 3, 1)}, ValueError, "must be in eval mode"),
        ({"example_inputs": images()[0]}, TypeError, "example_inputs must be a tuple"),
        ({"example_inputs": None}, TypeError, "example_inputs must be a tuple"),
    ],
)
def test_refusals(changes, kind, message):
    with pytest.raises(kind, match=message):
        ascend_ops.estimate(**{"model": network(), "example_inputs": images()} | changes)


def test_the_command(tmp_path, capsys):
    model, page = tmp_path / "a model.pt2", tmp_path / "page.html"
    torch.export.save(torch.export.export(nn.Linear(8, 4).eval(), (torch.ones(2, 8),)), model)
    assert main(["estimate", str(model), "--soc", "910b4", "--html", str(page)]) == 0
    assert "Modelled on Ascend910B4" in capsys.readouterr().out
    assert "Of roofline" in Page(page).text
    assert main(["estimate", str(model), "--backward"]) == 0
    assert "matmul, backward" in capsys.readouterr().out

    torch.save({}, tmp_path / "weights.pt")
    for arguments, message in [
        ([page], "MODEL must be a file from torch.export.save"),
        ([tmp_path / "weights.pt"], "weights.pt: torch.save or torch.jit wrote it"),
        ([tmp_path / "absent.pt2"], "No such file"),
        ([model, "--html", model], "--html must not name the model itself"),
        ([model, "--html", tmp_path / "absent" / "page.html"], "a directory that exists"),
    ]:
        assert main(["estimate", *map(str, arguments)]) == 1
        assert message in capsys.readouterr().err


@pytest.mark.long
@pytest.mark.parametrize("batch", [1, 64])
def test_resnet50_is_whole_and_its_page_small(batch, tmp_path):
    make, shape = NETWORKS["resnet50"]
    inputs = (torch.empty(batch, *shape, dtype=torch.float16, device="meta"),)
    model = make().eval().half()
    cost = ascend_ops.estimate(model, inputs)
    assert cost.not_modelled == []
    assert sum(layer.flops for layer in cost.layers) == flops_of(model.to("meta"), inputs)
    assert cost.save_html(tmp_path / "page.html").stat().st_size < 5_000_000

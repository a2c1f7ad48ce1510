"""What version 0.1.0 stored of fused models still opens, and gives the same values."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import ascend_ops

from .fuse_models import FILES, MODELS, PICKLED, NormAlsoAlone, build

VALUES = torch.load(FILES / "values.pt")
X, STORED = VALUES["x"], VALUES["models"]

pytestmark = pytest.mark.filterwarnings("error:ascend_ops.fuse", "ignore:.*the state_dict lacks")


@pytest.mark.parametrize("name", MODELS)
def test_state_dict_loads_and_is_saved_as_the_originals(name):
    fused, original = ascend_ops.fuse(build(name)), build(name)
    assert bool(fused.fusion_report.fused) == (name != "now left")
    fused.load_state_dict(STORED[name]["state"])
    assert_close(fused(X), STORED[name]["y"])
    original.load_state_dict(fused.state_dict())
    assert_close(original(X), STORED[name]["y"])


@pytest.mark.parametrize("name", MODELS)
def test_the_originals_state_dict_loads_unchanged(name):
    fused, state = ascend_ops.fuse(build(name)), build(name).state_dict()
    fused.load_state_dict(state)
    assert_close(fused.state_dict(), state, rtol=0, atol=0)


def conv_norm_pool():
    return nn.Sequential(nn.Conv2d(3, 3, 3), nn.BatchNorm2d(3), nn.MaxPool2d(2)).eval()


def test_state_dict_of_a_submodule_loads():
    fused = ascend_ops.fuse(build("aliased"))
    fused[0].load_state_dict({k[2:]: x for k, x in STORED["aliased"]["state"].items()})
    assert_close(fused(X), STORED["aliased"]["y"])


def test_parameters_alone_are_not_taken_for_a_folded_state_dict():
    fused, model = ascend_ops.fuse(conv_norm_pool()), conv_norm_pool()
    parameters = {name: torch.randn_like(x) for name, x in model.named_parameters()}
    missing = model.load_state_dict(parameters, strict=False)
    assert fused.load_state_dict(parameters, strict=False) == missing
    assert_close(fused.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_a_batch_norm_is_not_overwritten_silently():
    fused = ascend_ops.fuse(conv_norm_pool())
    with pytest.warns(UserWarning, match="lacks 1, so it is taken to be folded into 0"):
        fused.load_state_dict(fused[0].state_dict(prefix="0."), strict=False)


def test_a_state_dict_that_may_or_may_not_be_folded_warns():
    fused = ascend_ops.fuse(NormAlsoAlone(bias=True).eval())
    with pytest.warns(UserWarning, match="taking conv to be stored without bn folded in"):
        fused.load_state_dict(NormAlsoAlone(bias=True).state_dict())


def assert_trains(model, name):
    """Its input gets the gradient of the unfused layers, and a step lowers the loss."""
    fused, original = ascend_ops.fuse(build(name)), build(name)
    fused.load_state_dict(STORED[name]["state"])
    original.load_state_dict(fused.state_dict())
    inputs = [X.clone().requires_grad_() for _ in range(2)]
    losses = [each(x).square().mean() for each, x in zip((model, original), inputs, strict=True)]
    torch.autograd.backward(losses)
    assert_close(*(x.grad for x in inputs))
    torch.optim.SGD(model.parameters(), lr=1e-3).step()
    assert model(X).square().mean() < losses[0]


@pytest.mark.parametrize("name", PICKLED)
def test_pickled_model(name):
    model = torch.load(FILES / "pickled.pt", weights_only=False)[name]
    assert type(model.fusion_report) is ascend_ops.FusionReport and model.fusion_report.fused
    assert_close(model(X), STORED[name]["y"])
    if name != "untraceable":  # where fuse warns that it found nothing
        assert_close(ascend_ops.fuse(model)(X), STORED[name]["y"])
    assert_trains(model, name)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # torch.jit's
def test_traced_model():
    model = torch.jit.load(FILES / "traced.pt")
    assert_close(model(X), STORED["rewritten"]["y"])
    assert_trains(model, "rewritten")


@pytest.mark.skipif(torch.__version__ < "2.13", reason="torch opens no newer torch's archive")
def test_exported_model():
    model = torch.export.load(FILES / "exported.pt2").module()
    assert_close(model(X), STORED["functional"]["y"])
    assert_trains(model, "functional")

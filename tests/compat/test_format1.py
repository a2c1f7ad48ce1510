"""Files and programs made with the first release. `stored.py` wrote format1/ from that release."""

import json
from contextlib import nullcontext
from pathlib import Path

import npu_worker
import pytest
import torch
from torch.testing import assert_close

import ascend_ops

from . import stored

FILES = Path(__file__).with_name("format1")
INTERFACE = json.loads((FILES / "interface.json").read_text())
VALUES = torch.load(FILES / "values.pt")


def from_state_dict(path):
    model = stored.EveryOperator()
    model.load_state_dict(torch.load(path))
    return model


LOADERS = {
    "state_dict.pt": from_state_dict,
    "fx.pt": lambda path: torch.load(path, weights_only=False),
    "exported.pt2": lambda path: torch.export.load(path).module(),
    "traced.pt": torch.jit.load,
}
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # torch.jit's


@pytest.mark.parametrize("name", LOADERS)
def test_a_stored_model_gives_the_same_values(name):
    assert_close(LOADERS[name](FILES / name)(VALUES["x"]), VALUES["model"])


@pytest.mark.parametrize("scope", [nullcontext, ascend_ops.simulate], ids=["cpu", "sim"])
@pytest.mark.parametrize("name", [*LOADERS, "module.pt"])
def test_a_stored_model_trains(name, scope):
    model = LOADERS.get(name, LOADERS["fx.pt"])(FILES / name)
    exact = from_state_dict(FILES / "state_dict.pt").double()  # which torch computes
    exact = exact.block if name == "module.pt" else exact
    expected = trained(exact, VALUES["x"].double())
    with scope():
        assert_close(trained(model, VALUES["x"]), expected, check_dtype=False)


def trained(model, x):
    """The gradients, and the result after a step along them."""
    x = x.clone().requires_grad_()
    model(x).square().mean().backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    return x.grad, {name: each.grad for name, each in model.named_parameters()}, model(x)


def test_a_pickled_module_is_whole():
    module = torch.load(FILES / "module.pt", weights_only=False)
    assert_close(module(VALUES["x"]), VALUES["block"])
    assert repr(module) == repr(stored.fused_block())
    assert vars(module).keys() == vars(stored.fused_block()).keys()


@pytest.mark.parametrize(("name", "released"), INTERFACE["parameters"].items(), ids=lambda _: "")
def test_calls_mean_what_they_meant(name, released):
    today = stored.parameters(stored.callables()[name])
    positional = [each for each in released if each[1] != "KEYWORD_ONLY"]
    assert today[: len(positional)] == positional
    assert [each for each in released if each not in today] == []
    assert all("empty" not in each[2] for each in today if each not in released)


def test_schemas_only_gain_defaults():
    today = stored.schemas()
    for name, released in INTERFACE["schemas"].items():
        assert today[name].is_backward_compatible_with(torch._C.parse_schema(released)), name


@pytest.mark.parametrize("kind", ["flags", "attributes"])
def test_no_name_is_lost(kind):
    today = getattr(stored, kind)()
    for owner, released in INTERFACE[kind].items():
        assert set(released) <= set(today[owner]), owner


def test_c_functions_keep_their_declarations():
    assert set(INTERFACE["declarations"]) <= set(stored.declarations())


@pytest.mark.parametrize("command", INTERFACE["reports"])
def test_reports_keep_their_fields(command):
    if command == "verify":
        npu_worker.require_torch_npu()
    assert set(INTERFACE["reports"][command]) <= set(stored.report_fields(command))

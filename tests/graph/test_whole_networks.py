"""Narrow copies of the benchmark networks, on the CPU and on the strict simulator."""

import pytest
import resnets
import torch

import ascend_ops
from benchmarks.networks import NETWORKS, with_random_statistics

from .models import assert_as_accurate, for_one_shape

QUICK = ("resnet18",)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.long) for n in NETWORKS]
)
def test_a_network_is_one_chain_with_a_launch_for_each_layer(name):
    build, (channels, _, _) = NETWORKS[name]
    model = with_random_statistics(build(8, 16) if name == "vgg16" else build(8)).half()
    size = 224 if name == "vgg16" else 32
    x = torch.randn(1, channels, size, size).half()
    fast = for_one_shape(model, x)
    assert (fast.report.share, fast.report.skipped) == (1, [])
    assert_as_accurate(fast(x), model, x)
    for soc in ("Ascend910B1", "Ascend950PR_9599"):
        with ascend_ops.simulate(soc) as run:
            assert_as_accurate(fast(x), model, x)
        assert len(run.plans) == 1
        steps = {id(each.step): each.step for each in run.launches}.values()
        # A layer takes a second launch to read NCHW, or to fold the rows of a few channels.
        repacking = sum(step.arguments.get("folded_rows", 1) > 1 for step in list(steps)[1:])
        assert len(steps) == fast.report.layers
        assert len(run.launches) <= len(steps) + 1 + repacking


@pytest.mark.long
@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_trained_weights_all_fold_and_meet_the_bound_in_half(name):
    model, x = NETWORKS[name][0]().eval(), torch.randn(1, 3, 224, 224).half()
    model.load_state_dict(resnets.checkpoint(f"timm/{name}.a1_in1k"))
    fast = for_one_shape(model.half(), x)
    convolutions = sum(isinstance(each, torch.nn.Conv2d) for each in model.modules())
    assert fast.report.layers == convolutions + 2
    assert_as_accurate(fast(x), model, x)

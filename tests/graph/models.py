"""Small models, and the bound that a whole network must meet."""

import copy

import torch
from torch import nn

import ascend_ops
from ascend_ops import _compat
from ascend_ops._graph.backend import compile_backend
from benchmarks.networks import with_random_statistics


class Net(nn.Module):
    """`function(self, *inputs)`, over the given modules and tensors."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            if isinstance(part, nn.Module):
                self.add_module(name, part)
            else:
                self.register_buffer(name, part)
        with_random_statistics(self)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def conv(channels=8, filters=8, size=3, **options):
    return nn.Conv2d(channels, filters, size, **{"padding": size // 2, **options})


class Small(nn.Module):
    """A stem, a residual block with a depthwise layer, and a head. Takes (N, 3, H, W)."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            conv(3, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.block = nn.Sequential(conv(groups=8), nn.BatchNorm2d(8), nn.SiLU(), conv(size=1))
        self.head = nn.Linear(8, 64)  # enough results for their largest error to be steady
        with_random_statistics(self)

    def forward(self, images):
        x = self.stem(images)
        return self.head((x + self.block(x)).relu().mean((2, 3)))


def compiled(model, **options):
    """The model behind our back end, and the list that gets its reports."""
    torch.compiler.reset()
    reports = []
    options.update(backend=compile_backend, options={"report": reports.append})
    return torch.compile(model, **options), reports


def for_one_shape(model, *inputs):
    """Quicker to capture than a model for every batch."""
    return ascend_ops.optimize(torch.export.export(model, inputs))


def _converted(tree, function):
    return _compat.tree_map(lambda x: function(x) if isinstance(x, torch.Tensor) else x, tree)


@torch.no_grad()
def assert_as_accurate(result, model, *inputs):
    """At most twice eager torch's error against float64, plus 1e-5 of the largest value."""
    inputs = _converted(inputs, torch.Tensor.cpu)
    eager = model(*_converted(inputs, torch.clone))
    exact = copy.deepcopy(model).double()(*_converted(inputs, lambda x: x.double().clone()))
    torch.testing.assert_close(result, eager, atol=torch.inf, rtol=0, check_device=False)
    for ours, torchs, truth in zip(*map(_compat.tree_leaves, (result, eager, exact)), strict=True):
        if truth.numel():
            bound = 2 * (torchs - truth).abs().max() + 1e-5 * truth.abs().max()
            error = (ours.cpu() - truth).abs().max()
            assert error <= bound, f"an error of {error} is over the bound of {bound}"


def simulated(function, *inputs, soc="Ascend910B1"):
    """The result, and the names of the steps that were launched."""
    with torch.no_grad(), ascend_ops.simulate(soc) as run:
        result = function(*inputs)
    steps = {id(launch.step): launch.step for launch in run.launches if launch.step}.values()
    return result, [step.name.removesuffix("_layer") for step in steps]

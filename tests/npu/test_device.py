"""torch_npu's own features on the simulated device."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

MODELS = {
    "cnn": lambda: (
        nn.Sequential(
            nn.Conv2d(3, 4, 3),
            nn.BatchNorm2d(4),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.ConvTranspose2d(4, 4, 2),
            nn.AdaptiveAvgPool2d(2),
            nn.Flatten(),
            nn.Linear(16, 5),
        ),
        torch.randn(2, 3, 8, 8),
    ),
    "transformer": lambda: (
        nn.Sequential(nn.Embedding(10, 8), nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0)),
        torch.randint(10, (2, 5)),
    ),
    "lstm": lambda: (nn.LSTM(4, 4), torch.randn(3, 2, 4)),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_trains_as_on_the_cpu(device, name):
    def train(model, x):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        for _ in range(3):
            optimizer.zero_grad()
            y = model(x)
            y = (y[0] if isinstance(y, tuple) else y).flatten(1)
            F.cross_entropy(y, y.new_zeros(len(y), dtype=torch.long)).backward()
            optimizer.step()
        return model.state_dict()

    model, x = MODELS[name]()
    moved = train(copy.deepcopy(model).to(device), x.to(device))
    torch.testing.assert_close(moved, train(model, x), check_device=False, atol=1e-4, rtol=1e-4)


def test_results_that_depend_on_values(device):
    x = torch.randint(-3, 4, (5, 4))
    for function in (torch.nonzero, torch.unique, lambda t: t[t > 0], lambda t: 12 // (t * t + 1)):
        assert torch.equal(function(x.to(device)).cpu(), function(x))


def test_in_place_and_out_arguments(device):
    def work(x):
        x[1:, ::2] = 7
        return torch.mul(x.t(), 2, out=x.new_empty(0))

    x = torch.randn(3, 5)
    assert torch.equal(work(x.to(device)).cpu(), work(x.clone()))


def test_random_numbers_follow_the_npu_generator_alone(device):
    cpu_state = torch.get_rng_state()
    draws = []
    for _ in range(2):
        torch.npu.manual_seed(5)
        draws += [torch.randn(8, device=device).cpu() for _ in range(2)]
    assert torch.equal(draws[0], draws[2]) and not torch.equal(draws[0], draws[1])
    assert torch.equal(torch.get_rng_state(), cpu_state)


def test_a_missing_synchronisation_shows(device):
    host = torch.zeros(4).pin_memory()
    host.copy_(torch.ones(4, device=device), non_blocking=True)
    done = torch.npu.current_stream().record_event()
    assert host.tolist() == [0] * 4
    done.synchronize()
    assert host.tolist() == [1] * 4


def test_polling_an_event_ends(device):
    torch.ones(4, device=device)
    done = torch.npu.current_stream().record_event()
    assert any(done.query() for _ in range(10**6))


def test_devices_do_not_mix(device):
    x = torch.arange(4.0)
    assert torch.equal((x.to(device).to("npu:1") * 2).cpu(), x * 2)
    with pytest.raises(RuntimeError, match="npu:0 and npu:1"):
        x.to(device) * x.to("npu:1")


def test_a_call_that_the_simulator_lacks_says_so(device):
    import torch_npu

    with pytest.raises(RuntimeError, match=r"unsupported|not in libopapi"):
        torch_npu.npu_swiglu(torch.ones(2, 4, device=device)).cpu()

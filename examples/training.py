"""Trains a small CNN on handwritten digits, on the NPU if there is one, beside plain torch.

The data are the UCI digits of Alpaydin and Kaynak, which come with scikit-learn.
"""

import copy

import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import nn

device = "npu" if hasattr(torch, "npu") and torch.npu.is_available() else "cpu"

torch.manual_seed(0)
digits = load_digits()
order = torch.randperm(len(digits.target))
images = torch.tensor(digits.images, dtype=torch.float32)[order, None] / 8 - 0.6
labels = torch.tensor(digits.target)[order]
TRAINED, BATCH, EPOCHS = 1440, 60, 2


def train(model, device):
    """Returns the loss at each step, and the accuracy on the digits that were held out."""
    x, y = images.to(device), labels.to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.8)
    losses = []
    for start in [*range(0, TRAINED, BATCH)] * EPOCHS:
        loss = F.cross_entropy(model(x[start : start + BATCH]), y[start : start + BATCH])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    guesses = torch.cat([model(batch).argmax(1) for batch in x[-5 * BATCH :].split(BATCH)])
    return torch.tensor(losses), (guesses == y[-5 * BATCH :]).float().mean().item()


model = nn.Sequential(
    *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
    *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
    *(nn.Flatten(), nn.Linear(32 * 2 * 2, 10)),
)
torchs_losses, torchs_accuracy = train(copy.deepcopy(model), "cpu")
fast = torch.compile(model.to(device), backend="ascend_ops", options={"report": print})
losses, accuracy = train(fast, device)

for step in range(7, len(losses), 8):
    print(
        f"step {step + 1:2} on {device}: loss {losses[step]:.4f}, torch {torchs_losses[step]:.4f}"
    )
print(f"accuracy {accuracy:.1%}, torch {torchs_accuracy:.1%}")
assert torch.allclose(losses, torchs_losses, atol=0.01)
assert accuracy >= max(torchs_accuracy - 0.01, 0.9)

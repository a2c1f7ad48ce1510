"""Trains a small CNN to tell four noisy patterns apart, on the NPU if there is one."""

import torch
import torch.nn.functional as F
from torch import nn

from ascend_ops.nn import FusedConv2dMaxPool

device = "npu" if hasattr(torch, "npu") and torch.npu.is_available() else "cpu"

torch.manual_seed(0)
patterns = torch.randn(4, 1, 12, 12)
model = nn.Sequential(
    FusedConv2dMaxPool(1, 8, 3, padding=1, activation="relu"),
    FusedConv2dMaxPool(8, 16, 3, padding=1, activation="relu"),
    nn.Flatten(),
    nn.Linear(16 * 3 * 3, 4),
).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)

for step in range(1, 31):
    labels = torch.randint(4, (16,))
    images = patterns[labels] + torch.randn(16, 1, 12, 12) / 2
    loss = F.cross_entropy(model(images.to(device)), labels.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 10 == 0:
        print(f"step {step} on {device}: loss {loss.item():.4f}")
assert loss.item() < 0.2

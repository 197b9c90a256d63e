# SPDX-License-Identifier: MIT
"""Usage: parallel.py ddp|fsdp. Trains a stack of layers, and checks what the peers did to it."""

import copy
import sys

import torch
from launch import DEVICE, DEVICE_IDS, STEPS, WORLD, launch
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor
from torch.nn.parallel import DistributedDataParallel

# A row for each rank of the largest world.
WIDTH = 1024
DEPTH = 3


def new_model() -> nn.Module:
    blocks = (nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh()) for _ in range(DEPTH))
    return nn.Sequential(*blocks).to(DEVICE)


def train(model: nn.Module, batch: Tensor, steps: int = STEPS) -> list[float]:
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=1.0), []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = (model(batch) - 0.5).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def ddp() -> str:
    """The mean of equal gradients is the gradient, so the model must learn as it would alone."""
    model, batch = new_model(), torch.randn(32, WIDTH, device=DEVICE)
    # In fewer steps, since the report follows the optimiser that makes the most.
    alone = train(copy.deepcopy(model), batch, STEPS - 1)
    losses = train(DistributedDataParallel(model, DEVICE_IDS), batch)
    torch.testing.assert_close(losses[:-1], alone, rtol=1e-4, atol=0)
    return f"loss {losses[0]:.3f} to {losses[-1]:.3f}, as alone"


def fsdp() -> str:
    model, mesh = new_model(), init_device_mesh(DEVICE.type, (WORLD,))
    for module in (*model.children(), model):
        fully_shard(module, mesh=mesh)
    losses = train(model, torch.randn(32, WIDTH, device=DEVICE))
    assert losses[-1] < losses[0], losses
    weight = next(model.parameters())
    assert isinstance(weight, DTensor)
    assert weight.full_tensor().equal(weight.to_local().repeat(WORLD, 1))
    return f"loss {losses[0]:.3f} to {losses[-1]:.3f}"


if __name__ == "__main__":
    launch({"ddp": ddp, "fsdp": fsdp}[sys.argv[1]])

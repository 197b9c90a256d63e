# SPDX-License-Identifier: MIT
"""The model that the scripts in this folder train. layers.csv lists its layers."""

import contextlib
import os
from collections.abc import Iterator

import torch
import torch.distributed as dist
from torch import Tensor, nn

WIDTH = 512
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def new_model() -> nn.Module:
    torch.manual_seed(0)
    layers = nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH)
    return nn.Sequential(*layers).to(DEVICE)


def loss_of(model: nn.Module) -> Tensor:
    """It learns to give its input back."""
    data = torch.randn(256, WIDTH, device=DEVICE)
    return nn.functional.mse_loss(model(data), data)


@contextlib.contextmanager
def process_group() -> Iterator[None]:
    if DEVICE == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if DEVICE == "cuda" else "gloo")
    yield
    dist.destroy_process_group()

# SPDX-License-Identifier: MIT
"""What the scripts in this folder share: a small model, its device and the training loop."""

import argparse
import contextlib
import os
from collections.abc import Callable, Iterator

import torch
import torch.distributed as dist
from torch import Tensor, nn

WIDTH = 128
TOKENS = 64
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Block(nn.Module):
    """A transformer's feed-forward part."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.up = nn.Linear(WIDTH, 4 * WIDTH)
        self.down = nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, hidden: Tensor) -> Tensor:
        change: Tensor = self.down(self.up(self.norm(hidden)).relu())
        return hidden + change


def blocks(count: int) -> nn.Sequential:
    return nn.Sequential(*(Block() for _ in range(count))).to(DEVICE)


def batch(size: int, tokens: int = TOKENS) -> Tensor:
    return torch.randn(size, tokens, WIDTH, device=DEVICE)


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--steps", type=int, default=10)
    return parser


@contextlib.contextmanager
def process_group() -> Iterator[None]:
    if DEVICE == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if DEVICE == "cuda" else "gloo")
    torch.manual_seed(0)
    yield
    dist.barrier()
    dist.destroy_process_group()


def backward(output: Tensor) -> Tensor:
    """Teach the model to give zeros, and return the loss."""
    loss = output.square().mean()
    torch.autograd.backward(loss)
    return loss.detach()


def train(model: nn.Module, passes: Callable[[], Tensor | None], steps: int) -> None:
    """`passes` makes the gradients, and returns the loss on the ranks that have it."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, foreach=False)
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        loss = passes()
        optimizer.step()
        if step in (1, steps):
            text = "" if loss is None else f"  loss {loss:.4f}"
            print(f"rank {dist.get_rank()}  step {step}{text}\n", end="", flush=True)

# SPDX-License-Identifier: MIT
"""Pipe-SGD of width 2: one step's gradients are summed while the next step computes.

trainemu run --world 8 --rate 1gbit -- python pipe_sgd.py
"""

import argparse

import torch
import torch.distributed as dist
from perceptron import loss_of, new_model, process_group
from torch import Tensor, nn


class PipeSgd:
    """Each update takes the gradients of the step before."""

    def __init__(self, model: nn.Module, rate: float) -> None:
        self.parameters = list(model.parameters())
        self.optimizer = torch.optim.SGD(self.parameters, lr=rate / dist.get_world_size())
        self.under_way: tuple[dist.Work, Tensor] | None = None

    def step(self, loss: Tensor) -> None:
        fresh = torch.cat([part.view(-1) for part in torch.autograd.grad(loss, self.parameters)])
        stale = self.finish()
        self.under_way = dist.all_reduce(fresh, async_op=True), fresh
        if stale is None:
            return
        parts = stale.split([parameter.numel() for parameter in self.parameters])
        for parameter, part in zip(self.parameters, parts, strict=True):
            parameter.grad = part.view_as(parameter)
        self.optimizer.step()

    def finish(self) -> Tensor | None:
        if not self.under_way:
            return None
        work, gradients = self.under_way
        work.wait()
        return gradients


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10)
    args = parser.parse_args()

    with process_group():
        model = new_model()
        pipe = PipeSgd(model, rate=1)
        for step in range(1, args.steps + 1):
            loss = loss_of(model)
            pipe.step(loss)
            print(f"step {step}  loss {loss:.4f}")
        pipe.finish()


if __name__ == "__main__":
    main()

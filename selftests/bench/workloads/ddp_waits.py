# SPDX-License-Identifier: MIT
"""DDP with timed waits as compute, so that many real ranks fit on one core. Gradients are real."""

import argparse
import time
from typing import Any

import torch
from timing import process_group, time_training
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

LAYERS = 4


class Wait(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, activation: Tensor, weight: Tensor, seconds: float) -> Tensor:
        ctx.shape, ctx.seconds = weight.shape, seconds
        time.sleep(seconds)
        return activation.clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        time.sleep(2 * ctx.seconds)
        return gradients[0], torch.ones(ctx.shape), None


class Layer(nn.Module):
    def __init__(self, size: int, seconds: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(size // torch.float32.itemsize))
        self.seconds = seconds

    def forward(self, activation: Tensor) -> Any:
        return Wait.apply(activation, self.weight, self.seconds)


def new_layers(size: int, forward_ms: float) -> nn.Module:
    return nn.Sequential(*(Layer(size, forward_ms / 1e3) for _ in range(LAYERS)))


def wrap(layers: nn.Module, size: int) -> DistributedDataParallel:
    # A bucket per layer. All ranks start from zeros, and broadcasting those would take seconds.
    return DistributedDataParallel(layers, bucket_cap_mb=size / 2**20, init_sync=False)


def train(size: int, forward_ms: float, steps: int) -> None:
    model = wrap(new_layers(size, forward_ms), size)
    time_training(model, lambda: model(torch.zeros(1)).sum(), steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loops", nargs="+", metavar="LAYER_BYTES:FORWARD_MS:STEPS")
    args = parser.parse_args()

    with process_group():
        for loop in args.loops:
            size, forward_ms, steps = loop.split(":")
            train(int(size), float(forward_ms), int(steps))


if __name__ == "__main__":
    main()

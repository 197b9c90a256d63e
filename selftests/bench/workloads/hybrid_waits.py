# SPDX-License-Identifier: MIT
"""FSDP2, tensor and pipeline parallelism by PyTorch's own code, with timed waits as compute."""

import argparse
import time
from typing import Any

import torch
from timing import process_group, time_loop
from torch import Tensor, nn
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import (
    PipelineStage,
    Schedule1F1B,
    ScheduleGPipe,
    ScheduleInterleaved1F1B,
)
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

WIDTH = 512
FORWARD_S = 0.03
WARM_UP = 3
# Enough to load the links that each is there to test, with next to no arithmetic.
SHARDED_HIDDEN, HIDDEN = 128, 8
ROWS, FEW_ROWS = 64, 4


class Wait(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, activation: Tensor, seconds: float) -> Tensor:
        context.seconds = seconds
        time.sleep(seconds)
        return activation.clone()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        time.sleep(2 * context.seconds)
        return gradients[0], None


class Block(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.up = nn.Linear(WIDTH, hidden, bias=False)
        self.down = nn.Linear(hidden, WIDTH, bias=False)

    def forward(self, activation: Tensor) -> Any:
        return activation + self.down(Wait.apply(self.up(activation), FORWARD_S))


def new_chunk(mesh: DeviceMesh) -> nn.Module:
    sharded = mesh["dp"].size() > 1
    depth = 1 if mesh["pp"].size() > 1 else 4
    chunk = nn.Sequential(*(Block(SHARDED_HIDDEN if sharded else HIDDEN) for _ in range(depth)))
    for block in chunk if mesh["tp"].size() > 1 else ():
        parallelize_module(block, mesh["tp"], {"up": ColwiseParallel(), "down": RowwiseParallel()})
    for module in (*chunk, chunk) if sharded else ():
        fully_shard(module, mesh=mesh["dp"])
    return chunk


def new_schedule(model: nn.ModuleList, mesh: DeviceMesh, name: str, micro_batches: int) -> Any:
    place, size = mesh.get_local_rank(), mesh.size()
    stages = [
        PipelineStage(
            chunk, place + i * size, len(model) * size, torch.device("cpu"), group=mesh.get_group()
        )
        for i, chunk in enumerate(model)
    ]
    if name == "interleaved":
        return ScheduleInterleaved1F1B([*stages], micro_batches, loss_fn=nn.MSELoss())
    plain = ScheduleGPipe if name == "gpipe" else Schedule1F1B
    return plain(stages[0], micro_batches, loss_fn=nn.MSELoss())


def train(shape: tuple[int, ...], name: str, micro_batches: int, steps: int) -> None:
    mesh = init_device_mesh("cpu", shape, mesh_dim_names=("pp", "dp", "tp"))
    stages, stage = mesh["pp"].size(), mesh.get_local_rank("pp")
    model = nn.ModuleList(new_chunk(mesh) for _ in range(2 if name == "interleaved" else 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, foreach=False)
    schedule = new_schedule(model, mesh["pp"], name, micro_batches) if stages > 1 else None
    data = torch.randn(micro_batches * (ROWS if stages * shape[2] > 1 else FEW_ROWS), WIDTH)

    def step() -> None:
        optimizer.zero_grad()
        if schedule:
            schedule.step(*([] if stage else [data]), target=data if stage == stages - 1 else None)
        else:
            model[0](data).square().mean().backward()
        optimizer.step()

    time_loop(step, steps, WARM_UP)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loop", metavar="PP:DP:TP:SCHEDULE:MICRO_BATCHES:STEPS")
    *shape, name, micro_batches, steps = parser.parse_args().loop.split(":")

    with process_group():
        train(tuple(map(int, shape)), name, int(micro_batches), int(steps))


if __name__ == "__main__":
    main()

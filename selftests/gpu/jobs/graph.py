# SPDX-License-Identifier: MIT
"""Captures collectives between PyTorch's own kernels, and replays them on new values."""

from collections.abc import Callable

import torch
import torch.distributed as dist
from launch import DEVICE, ON_GPU, STEPS, WORLD, launch, synchronize

COUNT = 300_001


def captured(step: Callable[[], None]) -> Callable[[], None]:
    """The CPU has no graphs, so there a replay is a call."""
    if not ON_GPU:
        return step
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def job() -> str:
    values, gathered = torch.zeros(COUNT, device=DEVICE), torch.zeros(COUNT * WORLD, device=DEVICE)

    def step() -> None:
        doubled = values * 2
        dist.all_reduce(doubled)
        work = dist.all_gather_into_tensor(gathered, doubled + 1, async_op=True)
        assert work
        work.wait()

    step()
    synchronize()
    replay = captured(step)
    for number in range(STEPS):
        values.copy_(torch.arange(COUNT) % 1000 + number)
        replay()
        wanted = values * 2 * WORLD + 1
        assert gathered.equal(wanted.repeat(WORLD)), f"replay {number}"
        dist.all_reduce(values)
    return f"{STEPS} replays"


if __name__ == "__main__":
    launch(job)

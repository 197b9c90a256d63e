# SPDX-License-Identifier: MIT
"""A transformer's matrices under FSDP2, tensor and pipeline parallelism, with waits as compute."""

import argparse
import time
from typing import Any

import torch
import torch.distributed as dist
from hybrid_waits import Wait, new_schedule
from timing import process_group, time_loop
from torch import Tensor, nn
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

# Of a sublayer that is not divided.
FORWARD_S = 0.125
WARM_UP = 2

marks: list[list[float]] = []


class Mark(torch.autograd.Function):
    """Notes when each pass comes by. The copy waits for a sum that is still under way."""

    @staticmethod
    def forward(_: Any, activation: Tensor) -> Tensor:
        copy = activation.clone()
        marks[-1].append(time.monotonic())
        return copy

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return Mark.forward(context, gradients[0])


class Sublayer(nn.Module):
    def __init__(self, hidden: int, branches: int, mesh: DeviceMesh) -> None:
        super().__init__()
        self.branches, self.seconds = branches, FORWARD_S / mesh.size()
        self.up = nn.Linear(hidden, branches * hidden, bias=False)
        self.down = nn.Linear(hidden, hidden, bias=False)
        if mesh.size() > 1:
            parallelize_module(self, mesh, {"up": ColwiseParallel(), "down": RowwiseParallel()})

    def forward(self, activation: Tensor) -> Any:
        inner = self.up(activation).unflatten(-1, (self.branches, -1)).mean(-2)
        return activation + self.down(Wait.apply(inner, self.seconds))


class Chunk(nn.Module):
    def __init__(self, hidden: int, layers: int, mesh: DeviceMesh) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for _ in range(layers):
            self.layers.append(nn.Sequential(*(Sublayer(hidden, n, mesh["tp"]) for n in (3, 1))))
        # As torchtitan does, a pipeline keeps the weights that it has gathered.
        for module in (*self.layers, self) if mesh["dp"].size() > 1 else ():
            fully_shard(module, mesh=mesh["dp"], reshard_after_forward=mesh["pp"].size() == 1)

    def forward(self, activation: Tensor) -> Any:
        # An embedding would want the first layer's gradient too.
        if not activation.requires_grad:
            activation = activation.detach().requires_grad_()
        return Mark.apply(self.layers(Mark.apply(activation)))


def train(shape: tuple[int, ...], name: str, batches: int, args: argparse.Namespace) -> None:
    mesh = init_device_mesh("cpu", shape, mesh_dim_names=("pp", "dp", "tp"))
    stages, stage = mesh["pp"].size(), mesh.get_local_rank("pp")
    chunks = 2 if name == "interleaved" else 1
    layers = args.layers // stages // chunks
    model = nn.ModuleList(Chunk(args.hidden, layers, mesh) for _ in range(chunks))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, foreach=False)
    schedule = new_schedule(model, mesh["pp"], name, batches) if stages > 1 else None
    data = torch.randn(batches * args.seq_len, args.hidden)

    def step() -> None:
        marks.append([time.monotonic()])
        optimizer.zero_grad()
        if schedule:
            schedule.step(*([] if stage else [data]), target=data if stage == stages - 1 else None)
        else:
            model[0](data).square().mean().backward()
        dist.all_reduce(torch.ones(1))  # the gradients' norm
        optimizer.step()

    time_loop(step, args.steps, WARM_UP, marks_s=marks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loop", metavar="PP:DP:TP:SCHEDULE:MICRO_BATCHES:STEPS")
    for flag in "--layers", "--hidden", "--seq-len":
        parser.add_argument(flag, type=int, required=True)
    args = parser.parse_args()
    *shape, name, batches, steps = args.loop.split(":")
    args.steps = int(steps)

    with process_group():
        train(tuple(map(int, shape)), name, int(batches), args)


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: MIT
"""What torch.distributed returns, in the world and in groups of both libraries."""

import os

import torch
import torch.distributed as dist
from launch import DEVICE, RANK, WORLD, launch
from torch import Tensor

COUNT = 1001
LEFT, RIGHT = (RANK - 1) % WORLD, (RANK + 1) % WORLD


def ramp(blocks: int = 1) -> Tensor:
    return torch.arange(COUNT * blocks, dtype=torch.float32).to(DEVICE)


def same(got: Tensor, wanted: Tensor) -> None:
    assert got.cpu().equal(wanted.cpu()), f"{got} is not {wanted}"


def check_collectives() -> None:
    values, whole, own = ramp(), ramp(WORLD), ramp(WORLD).cpu().chunk(WORLD)[RANK]
    dist.broadcast(values, LEFT)
    dist.all_reduce(values, async_op=True).wait()
    same(values, ramp().cpu() * WORLD)
    dist.reduce_scatter_tensor(values, whole)
    same(values, own * WORLD)
    dist.all_gather_into_tensor(whole, ramp())
    same(whole, ramp().cpu().repeat(WORLD))
    dist.all_to_all_single(whole, ramp(WORLD))
    same(whole, own.repeat(WORLD))
    dist.all_to_all_single(whole, ramp(WORLD), [COUNT] * WORLD, [COUNT] * WORLD)
    same(whole, own.repeat(WORLD))


def check_objects() -> None:
    objects: list[object] = [None] * WORLD
    dist.all_gather_object(objects, {"loss": 0.5})
    assert objects == [{"loss": 0.5}] * WORLD
    dist.gather_object("plan", objects, RANK)
    assert objects == ["plan"] * WORLD


def check_lists() -> None:
    parts = [torch.zeros(COUNT).to(DEVICE) for _ in range(WORLD)]
    dist.all_gather(parts, ramp())
    for part in parts:
        same(part, ramp())
    dist.gather((ramp().cpu() + 1).to(DEVICE), parts, RANK)
    for part in parts:
        same(part, ramp().cpu() + 1)


def check_ring() -> None:
    received = torch.empty_like(ramp())
    posts = [dist.P2POp(dist.isend, ramp(), RIGHT), dist.P2POp(dist.irecv, received, LEFT)]
    for work in dist.batch_isend_irecv(posts):
        work.wait()
    same(received, ramp())


def check_groups() -> None:
    halves = [list(range(first, WORLD, 2)) for first in (0, 1)]
    half = [dist.new_group(ranks) for ranks in halves][RANK % 2]
    on_host = dist.new_group(backend="gloo")
    for group, one, size in (
        (half, torch.ones(1).to(DEVICE), len(halves[RANK % 2])),
        (on_host, torch.ones(1), WORLD),
    ):
        assert isinstance(group, dist.ProcessGroup)
        dist.all_reduce(one, group=group)
        assert one.item() == size


def job() -> str:
    checks = [check_collectives, check_lists, check_ring, check_groups]
    # PyTorch finds the objects' size with a kernel, and the stand-in GPU runs none of those.
    if os.environ.get("JOB_DEVICE") != "rig":
        checks.append(check_objects)
    for check in checks:
        check()
    return ", ".join(check.__name__.removeprefix("check_") for check in checks)


if __name__ == "__main__":
    launch(job, eager=True)

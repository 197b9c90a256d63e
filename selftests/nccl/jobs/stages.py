# SPDX-License-Identifier: MIT
"""A GPipe stage on the stand-in GPU. It is told the size of its input, and its passes are waits."""

import time

import torch
import torch.distributed as dist

DEVICE = torch.device("cuda", 0)
MICRO_BATCHES, COUNT, STEPS = 4, 12345, 6


def pass_on(tensor, source, target, seconds=0):
    if 0 <= source < world:
        dist.recv(tensor, source)
    torch.cuda.synchronize()
    time.sleep(seconds)
    if 0 <= target < world:
        dist.send(tensor, target)


dist.init_process_group("nccl", device_id=DEVICE)
rank, world = dist.get_rank(), dist.get_world_size()
size = torch.tensor([0 if rank else COUNT]).to(DEVICE)
pass_on(size, rank - 1, rank + 1)
dist.all_reduce(vote := torch.ones(1, dtype=torch.int32).to(DEVICE))
print(f"size {size.item()}, vote {vote.item()}\n", end="")

activation = torch.zeros(COUNT).to(DEVICE)
optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
for _ in range(STEPS):
    for way, seconds in (1, 0.01), (-1, 0.02):
        for _ in range(MICRO_BATCHES):
            pass_on(activation, rank - way, rank + way, seconds)
    torch.cuda.synchronize()
    optimizer.step()
dist.destroy_process_group()

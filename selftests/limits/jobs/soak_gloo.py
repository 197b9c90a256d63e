# SPDX-License-Identifier: MIT
"""Usage: soak_gloo.py LAPS COUNT. Each lap has COUNT collectives, and a group of its own."""

import sys

import torch
import torch.distributed as dist
from gates import reach

LAPS, COUNT = map(int, sys.argv[1:])
# More than the daemon keeps plans for.
SIZES = 1500

dist.init_process_group("gloo")
world = dist.get_world_size()
for lap in range(LAPS):
    group = dist.new_group()
    for turn in range(COUNT // 5):
        ones = torch.ones(1 + turn % SIZES)
        gathered = torch.empty(world * len(ones))
        dist.all_gather_into_tensor(gathered, ones)
        dist.all_reduce(ones, group=group, async_op=True).wait()
        dist.broadcast(ones, turn % world)
        dist.all_to_all_single(torch.empty_like(gathered), gathered, group=group)
        dist.barrier()
        assert ones[-1] == world and gathered[-1] == 1
    dist.destroy_process_group(group)
    del group
    reach(f"lap-{lap}")
dist.destroy_process_group()

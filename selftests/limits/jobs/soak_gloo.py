# SPDX-License-Identifier: MIT
"""Usage: soak_gloo.py LAPS COUNT. Each lap has COUNT collectives, and a group of its own."""

import itertools
import sys

import torch
import torch.distributed as dist
from gates import reach
from heap import print_heap

LAPS, COUNT = map(int, sys.argv[1:])
# More than the daemon keeps plans for.
SIZES = 1500
# On a busy host, each wait costs far more than a collective.
TURNS_AT_ONCE = 10


def issue(turn, group):
    """Return five collectives under way, each with its result and what that must hold."""
    size = 1 + turn % SIZES
    summed, cast, own = torch.ones(3, size)
    gathered, exchanged = torch.zeros(2, world * size)
    return [
        (dist.all_reduce(summed, group=group, async_op=True), summed, world),
        (dist.all_gather_into_tensor(gathered, own, async_op=True), gathered, 1),
        (dist.broadcast(cast, turn % world, async_op=True), cast, 1),
        (dist.all_to_all_single(exchanged, own.repeat(world), async_op=True), exchanged, 1),
        (dist.barrier(group, async_op=True), own, 1),
    ]


def run_lap():
    group = dist.new_group()
    for first in range(0, COUNT // 5, TURNS_AT_ONCE):
        turns = [issue(first + turn, group) for turn in range(TURNS_AT_ONCE)]
        for work, result, expected in itertools.chain(*turns):
            work.wait()
            assert result[-1] == expected
    dist.destroy_process_group(group)


dist.init_process_group("gloo")
world = dist.get_world_size()
for lap in range(LAPS):
    run_lap()
    print_heap()
    reach(f"lap-{lap}")
dist.destroy_process_group()

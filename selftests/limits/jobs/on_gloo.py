# SPDX-License-Identifier: MIT
"""Counts the ranks three times, in two groups."""

import torch
import torch.distributed as dist
from gates import reach


def count(group=None):
    ones = torch.ones(1000)
    dist.all_reduce(ones, group=group)
    assert (ones == dist.get_world_size()).all()


dist.init_process_group("gloo")
reach("joined")
count()
count(dist.new_group())
reach("counted")
count()
dist.destroy_process_group()

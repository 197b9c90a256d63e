# SPDX-License-Identifier: MIT
"""Sums gradients under torch.profiler. Arguments: the trace's file, and perhaps a store's URL."""

import os
import sys

import torch
import torch.distributed as dist

rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
dist.init_process_group("gloo", *sys.argv[2:], rank=rank, world_size=world)
model = torch.nn.Linear(200, 200)
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
    for _ in range(20):
        model(torch.ones(4, 200)).sum().backward()
        dist.all_reduce(model.weight.grad)
profiler.export_chrome_trace(sys.argv[1].format(rank=rank))
dist.destroy_process_group()

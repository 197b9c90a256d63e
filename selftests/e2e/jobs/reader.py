# SPDX-License-Identifier: MIT
"""Stands in for the manual's train.py, and ignores its arguments.

It only checks that it was started in a cluster, since importing PyTorch takes seconds. With
WITH_TORCH it trains one layer with DDP.
"""

import os

assert int(os.environ["RANK"]) < int(os.environ["WORLD_SIZE"])
assert "shim.so" in os.environ["LD_PRELOAD"]

if os.environ.get("WITH_TORCH"):
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(128, 128))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(25):
        optimizer.zero_grad()
        model(torch.ones(128)).sum().backward()
        optimizer.step()
    dist.destroy_process_group()

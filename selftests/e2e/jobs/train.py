# SPDX-License-Identifier: MIT
"""A small training loop, in the shapes that make steps hard to count."""

import argparse
import contextlib
import time

import torch
import torch.distributed as dist
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=10**9)
parser.add_argument("--micro-batches", type=int, default=1)
parser.add_argument("--shard", action="store_true")
parser.add_argument("--evaluate-every", type=int, default=10**9)
parser.add_argument("--workers", type=int, default=0)
args = parser.parse_args()

torch.set_num_threads(1)
torch.manual_seed(1)
dist.init_process_group("gloo")
model = nn.Sequential(*(nn.Sequential(nn.Linear(384, 384), nn.Tanh()) for _ in range(4)))
if args.shard:
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    mesh = init_device_mesh("cpu", (dist.get_world_size(),))
    for module in (*model, model):
        fully_shard(module, mesh=mesh)
else:
    model = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.5)
workers = {"num_workers": args.workers, "multiprocessing_context": "fork"} if args.workers else {}
loader = torch.utils.data.DataLoader(torch.randn(16, 384), batch_size=16, **workers)

for step in range(1, args.steps + 1):
    for micro_batch in range(1, args.micro_batches + 1):
        syncs = args.shard or micro_batch == args.micro_batches
        with contextlib.nullcontext() if syncs else model.no_sync():
            (batch,) = loader
            loss = (model(batch) - batch).square().mean()
            loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    if step % args.evaluate_every == 0:
        for _ in range(7):
            time.sleep(0.01)
            dist.all_reduce(torch.ones(1000))
    print(f"loss {loss.item()!r}")
dist.destroy_process_group()

# SPDX-License-Identifier: MIT
"""How the jobs that use PyTorch begin and end. JOB_DEVICE=cpu makes them use Gloo."""

import os
from collections.abc import Callable

import torch
import torch.distributed as dist

ON_GPU = os.environ.get("JOB_DEVICE") != "cpu"
DEVICE = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if ON_GPU else torch.device("cpu")
DEVICE_IDS = [DEVICE.index] if ON_GPU else None
RANK, WORLD = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
# Enough for the report to have steady ones.
STEPS = 10


def synchronize() -> None:
    if ON_GPU:
        torch.cuda.synchronize()


def launch(job: Callable[[], str], eager: bool = False) -> None:
    """An eager group connects at once, and makes later groups by splitting."""
    if ON_GPU:
        torch.cuda.set_device(DEVICE)
    backend = "nccl" if ON_GPU else "gloo"
    dist.init_process_group(backend, device_id=DEVICE if eager and ON_GPU else None)
    torch.manual_seed(0)
    result = job()
    dist.barrier()
    dist.destroy_process_group()
    print(f"result: {result}")

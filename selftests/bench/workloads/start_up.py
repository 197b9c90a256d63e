# SPDX-License-Identifier: MIT
"""A job that is all start-up: it joins, wraps a small model in DDP, reduces once and leaves."""

import torch
import torch.distributed as dist

# DDP would import this later, and its default arguments would then keep the group and its workers,
# which can abort a finalising Python.
import torch.distributed.nn
from torch import nn
from torch.nn.parallel import DistributedDataParallel


def main() -> None:
    dist.init_process_group("gloo")
    DistributedDataParallel(nn.Linear(64, 64))
    count = torch.ones(1)
    dist.all_reduce(count)
    if count.item() != dist.get_world_size():
        raise SystemExit(f"{count.item()} of {dist.get_world_size()} ranks were counted")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()

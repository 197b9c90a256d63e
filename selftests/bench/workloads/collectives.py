# SPDX-License-Identifier: MIT
"""Loops of one collective each. BYTES is the whole tensor: for a gather, the output."""

import argparse
from collections.abc import Callable

import torch
import torch.distributed as dist
from timing import process_group, time_loop

ROOT = 0


def operation(name: str, size: int) -> Callable[[], object]:
    elements, world = size // torch.float32.itemsize, dist.get_world_size()
    whole, part = torch.zeros(elements), torch.zeros(elements // world)
    parts = [torch.zeros_like(part) for _ in range(world)]
    other = torch.zeros_like(whole)
    gathered = parts if dist.get_rank() == ROOT else None
    # Without a barrier, some ranks would start the next round while others are still in this one.
    operations: dict[str, Callable[[], object]] = {
        "all_reduce": lambda: dist.all_reduce(whole),
        "all_gather": lambda: dist.all_gather(parts, part),
        "all_to_all": lambda: dist.all_to_all_single(other, whole),
        "broadcast": lambda: (dist.broadcast(whole, ROOT), dist.barrier()),
        "gather": lambda: (dist.gather(part, gathered, ROOT), dist.barrier()),
    }
    return operations[name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warm-up", type=int, default=1, metavar="STEPS")
    parser.add_argument("loops", nargs="+", metavar="OPERATION:BYTES:STEPS")
    args = parser.parse_args()

    with process_group():
        for loop in args.loops:
            name, size, steps = loop.split(":")
            time_loop(operation(name, int(size)), int(steps), args.warm_up)


if __name__ == "__main__":
    main()

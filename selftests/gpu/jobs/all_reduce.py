# SPDX-License-Identifier: MIT
"""Usage: all_reduce.py BYTES. Gives the median time in seconds, the shim's pass included."""

import statistics
import sys
import time

import torch
import torch.distributed as dist
from launch import DEVICE, STEPS, launch, synchronize

WARM_UP = 2


def job() -> str:
    values, times = torch.zeros(int(sys.argv[1]) // torch.float32.itemsize, device=DEVICE), []
    for _ in range(STEPS):
        start = time.perf_counter()
        dist.all_reduce(values)
        synchronize()
        times.append(time.perf_counter() - start)
    return str(statistics.median(times[WARM_UP:]))


if __name__ == "__main__":
    launch(job)

# SPDX-License-Identifier: MIT
"""Time all-reduces of so many bytes, and the shim's part in each, with shim_probe.c preloaded."""

import ctypes
import json
import sys
import time
from statistics import mean, median

import torch
import torch.distributed as dist
from timing import process_group

WARM_UP = 100
OPERATIONS = 5000


def main() -> None:
    probe = ctypes.PyDLL(None)
    probe.probe_total_ns.restype = ctypes.c_int64
    value = torch.zeros(int(sys.argv[1]) // torch.float32.itemsize)
    whole_ns, shim_ns = [], []
    with process_group():
        dist.all_reduce(value)
        if not probe.probe_attach():
            sys.exit("the probe cannot get below the shim")
        for _ in range(WARM_UP + OPERATIONS):
            before, start = probe.probe_total_ns(), time.perf_counter_ns()
            dist.all_reduce(value)
            whole_ns.append(time.perf_counter_ns() - start)
            shim_ns.append(probe.probe_total_ns() - before)
    del whole_ns[:WARM_UP], shim_ns[:WARM_UP]
    times = {"whole": median(whole_ns), "shim": median(shim_ns), "shim_mean": mean(shim_ns)}
    print(json.dumps({name: each / 1e3 for name, each in times.items()}))


if __name__ == "__main__":
    main()

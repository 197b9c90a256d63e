# SPDX-License-Identifier: MIT
"""DDP loops and single collectives, after each of several changes to an emulated link."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial

from collectives import operation
from ddp_waits import train
from timing import process_group, time_loop

KIB, MIB = 1 << 10, 1 << 20
STEPS = 5
# Behind netem, TCP takes several rounds to find its window.
WARM_UP = 5


def time_collective(name: str) -> None:
    time_loop(operation(name, 4 * MIB), STEPS, WARM_UP)


# DDP takes a layer's gradient in bytes, and its forward pass in milliseconds.
LOOPS: dict[str, Callable[[], None]] = {
    "DDP, compute-bound": partial(train, 256 * KIB, 80, STEPS),
    "DDP, balanced": partial(train, MIB, 40, STEPS),
    "DDP, network-bound": partial(train, 2 * MIB, 10, STEPS),
    "all-reduce of 4MiB": partial(time_collective, "all_reduce"),
    "all-gather of 4MiB": partial(time_collective, "all_gather"),
    "broadcast of 4MiB": partial(time_collective, "broadcast"),
}


def run_loops() -> None:
    """Each loop gets connections of its own, so that none inherits another's windows."""
    for loop in LOOPS.values():
        with process_group():
            loop()
        os.environ["MASTER_PORT"] = str(int(os.environ["MASTER_PORT"]) + 1)


if __name__ == "__main__":
    trainemu, *changes = sys.argv[1:]
    for change in changes:
        subprocess.run([trainemu, "link", "set", *change.split()], check=True)
        run_loops()

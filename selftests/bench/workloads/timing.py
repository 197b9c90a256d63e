# SPDX-License-Identifier: MIT
"""How the workloads time themselves. They cannot tell real peers from emulated ones."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor, nn

# DDP chooses its buckets in the first step, and agrees on them in the second.
DDP_WARM_UP = 2


@contextlib.contextmanager
def process_group() -> Iterator[None]:
    dist.init_process_group("gloo")
    yield
    dist.barrier()
    dist.destroy_process_group()


def peak_kib() -> int:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def time_loop(step: Callable[[], object], steps: int, warm_up: int, **more: object) -> None:
    """Print one line of JSON about `steps` calls of `step`, and `more` as it is then."""
    dist.barrier()
    for _ in range(warm_up):
        step()

    steps_ms = []
    start_cpu = time.process_time()
    for _ in range(steps):
        start = time.perf_counter()
        step()
        steps_ms.append((time.perf_counter() - start) * 1e3)
    cpu_s = time.process_time() - start_cpu
    loop = {"rank": dist.get_rank(), "steps_ms": steps_ms, "cpu_s": cpu_s, "peak_kib": peak_kib()}
    # In one write, since several ranks may share the output.
    print(json.dumps(loop | more) + "\n", end="", flush=True)


def time_training(model: nn.Module, loss: Callable[[], Tensor], steps: int) -> None:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    time_loop(step, steps, DDP_WARM_UP)

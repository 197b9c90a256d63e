# SPDX-License-Identifier: MIT
"""The DDP of timed waits with a straggler or the 4-bit hook, or as Pipe-SGD."""

import argparse
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
from ddp_waits import new_layers, wrap
from timing import DDP_WARM_UP, process_group, time_loop, time_training

sys.path.append(str(Path(__file__).resolve().parents[3] / "examples" / "whatif"))
import four_bits
from pipe_sgd import PipeSgd

STRAGGLER = 2
CODEC_ROUNDS = 50


def codec_bits_per_s(size: int) -> float:
    """Of gradients through one pass, as compression.codec_rate has it. Two in three decode."""
    gradient = torch.randn(size // torch.float32.itemsize)
    start = time.perf_counter()
    for _ in range(CODEC_ROUNDS):
        rows = four_bits.encode(gradient)
        four_bits.decode(rows)
        four_bits.decode(rows)
    return 8 * 3 * size * CODEC_ROUNDS / (time.perf_counter() - start)


def train(job: str, amount: float, size: int, forward_ms: float, steps: int) -> None:
    slow = dist.get_rank() == STRAGGLER
    layers = new_layers(size, forward_ms * (amount if slow and job == "slowdown" else 1))
    if job == "pipe_sgd":
        pipe = PipeSgd(layers, rate=0.01)
        time_loop(lambda: pipe.step(layers(torch.zeros(1)).sum()), steps, DDP_WARM_UP)
        pipe.finish()
        return
    model = wrap(layers, size)
    if job == "hook":
        four_bits.add_hook(model)
    if slow and job == "delay":
        model.register_forward_pre_hook(lambda *_: time.sleep(amount / 1e3))
    time_training(model, lambda: model(torch.zeros(1)).sum(), steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loop", metavar="JOB:AMOUNT:LAYER_BYTES:FORWARD_MS:STEPS")
    job, amount, size, forward_ms, steps = parser.parse_args().loop.split(":")

    if job == "codec":
        print(round(codec_bits_per_s(int(size))))
        return
    with process_group():
        train(job, float(amount), int(size), float(forward_ms), int(steps))


if __name__ == "__main__":
    main()

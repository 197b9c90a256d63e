# SPDX-License-Identifier: MIT
"""DDP on a multi-layer perceptron that really computes, with each rank on a core of its own."""

import argparse
import os

import torch
from timing import process_group, time_training
from torch import nn
from torch.nn.parallel import DistributedDataParallel

LAYERS = 4
WIDTH = 512
BATCH = 1024
CLASSES = 10


def train(steps: int) -> None:
    torch.manual_seed(0)
    hidden = (nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU()) for _ in range(LAYERS))
    network = nn.Sequential(*hidden, nn.Linear(WIDTH, CLASSES))
    model = DistributedDataParallel(network, bucket_cap_mb=1)
    inputs, labels = torch.randn(BATCH, WIDTH), torch.randint(CLASSES, (BATCH,))
    time_training(model, lambda: nn.functional.cross_entropy(model(inputs), labels), steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", type=int)
    args = parser.parse_args()

    # Before Gloo starts its threads, so that they share the rank's core.
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[int(os.environ["RANK"]) % len(cores)]})
    with process_group():
        train(args.steps)


if __name__ == "__main__":
    main()

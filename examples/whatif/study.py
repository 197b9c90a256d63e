# SPDX-License-Identifier: MIT
"""Where does the fabric start to matter? ResNet-50 and a transformer, with DDP and NCCL.

python3 examples/whatif/study.py

It needs no GPU and runs no job: the compute is assumed below, and "trainemu collective" times each
of DDP's buckets. Further arguments, such as --set fabric.oversubscription=4, go to trainemu.
"""

import functools
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("TRAINEMU_BUILD", Path(__file__).resolve().parents[2] / "build"))
BUCKET_BYTES = 25 << 20
WORLDS = (4, 16, 64, 256, 1024)
NODES = "--fabric pcie-4 --set cluster.ranks_per_node=2"
FABRICS = {
    "Ethernet 10gbit, TCP": "--fabric ethernet-10g",
    "Ethernet 25gbit, TCP": "--fabric ethernet-25g",
    "Ethernet 25gbit, RoCE": "--fabric roce-100g --rate 25gbit --fabric gpudirect-off",
    "Ethernet 25gbit, RoCE, GPUDirect": "--fabric roce-100g --rate 25gbit",
    "Omni-Path": "--fabric omnipath-100g --fabric gpudirect-off",
    "Omni-Path, GPUDirect": "--fabric omnipath-100g",
}


@dataclass(frozen=True)
class Model:
    name: str
    parameters: int
    compute_s: float  # a third of it forward


MODELS = (
    Model("ResNet-50", 25_557_032, 0.170),
    Model("BERT-large", 335_141_888, 0.600),
)


@functools.cache
def all_reduce_s(cluster: str, size: int) -> float:
    operation = f"--library nccl --op all_reduce --size {size}b --json"
    words = [str(BUILD / "bin/trainemu"), "collective", *f"{cluster} {operation}".split()]
    done = subprocess.run([*words, *sys.argv[1:]], stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return float(json.loads(done.stdout)["time_s"])


def step_s(model: Model, cluster: str) -> float:
    """The fp32 gradients come evenly through the backward pass, and the buckets go in turn."""
    gradients, end = 4 * model.parameters, 0.0
    for first in range(0, gradients, BUCKET_BYTES):
        size = min(BUCKET_BYTES, gradients - first)
        ready = model.compute_s * (1 + 2 * (first + size) / gradients) / 3
        end = max(end, ready) + all_reduce_s(cluster, size)
    return end


def main() -> None:
    for model in MODELS:
        print(f"| {model.name} |", " | ".join(f"{world} GPUs" for world in WORLDS), "|")
        print("|---" * (1 + len(WORLDS)) + "|")
        for name, fabric in FABRICS.items():
            steps = (step_s(model, f"{fabric} {NODES} --world {world}") for world in WORLDS)
            print(f"| {name} |", " | ".join(f"{model.compute_s / step:.0%}" for step in steps), "|")
        print()


if __name__ == "__main__":
    main()

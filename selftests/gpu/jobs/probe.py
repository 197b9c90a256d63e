# SPDX-License-Identifier: MIT
"""Prints, as JSON, the GPU that PyTorch finds and the libraries that it has loaded."""

import json
import os
import sys
from pathlib import Path

import torch

REHEARSALS = {
    "cpu": "a rehearsal over Gloo, which says nothing about a GPU",
    "rig": "a rehearsal on the stand-in GPU, which says nothing about a real one",
}


def loaded(name: str) -> str:
    for line in Path("/proc/self/maps").read_text().splitlines():
        if f"/{name}" in line:
            return line[line.index("/") :]
    sys.exit(f"PyTorch {torch.__version__} does not load a {name}; use a wheel from PyPI")


def main() -> None:
    device, facts = os.environ["JOB_DEVICE"], {}
    if device == "cuda" and not torch.cuda.is_available():
        sys.exit(f"there is no GPU here that PyTorch {torch.__version__} can use")
    if device != "cpu":
        facts = {"JOB_CUDART": loaded("libcudart"), "JOB_NCCL": loaded("libnccl")}
    machine = REHEARSALS.get(device) or torch.cuda.get_device_name()
    print(json.dumps([f"{machine}; PyTorch {torch.__version__}", facts]))


if __name__ == "__main__":
    main()

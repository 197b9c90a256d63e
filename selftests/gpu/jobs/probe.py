# SPDX-License-Identifier: MIT
"""Prints, as JSON, the GPU that PyTorch finds and the libraries that it has loaded."""

import json
import sys
from pathlib import Path

import torch


def loaded(name: str) -> str:
    for line in Path("/proc/self/maps").read_text().splitlines():
        if f"/{name}" in line:
            return line[line.index("/") :]
    sys.exit(f"PyTorch {torch.__version__} does not load a {name}; use a wheel from PyPI")


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit(f"there is no GPU here that PyTorch {torch.__version__} can use")
    facts = {"JOB_CUDART": loaded("libcudart"), "JOB_NCCL": loaded("libnccl")}
    print(json.dumps([f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}", facts]))


if __name__ == "__main__":
    main()

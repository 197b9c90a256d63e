# SPDX-License-Identifier: MIT
"""Lets a test hold a job between its stages."""

import os
import time
from pathlib import Path


def reach(stage):
    """Say so, and wait until a file of that name exists."""
    # In one write, since real ranks share the pipe.
    os.write(1, f"reached {stage} as {os.getpid()}\n".encode())
    while not Path(stage).exists():
        time.sleep(0.02)

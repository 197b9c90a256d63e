# SPDX-License-Identifier: MIT
"""Clusters that outlive a command, and jobs that join them."""

import contextlib
import json
import os
import uuid
from pathlib import Path

from harness import TRAINEMU, trainemu
from runs import OUT, running


@contextlib.contextmanager
def cluster(*options, world=4, out=OUT):
    """Yield the name of a new cluster, which the commands in the block then take."""
    previous = os.environ.get("TRAINEMU_SOCKET", "")
    name = os.environ["TRAINEMU_SOCKET"] = f"it's {uuid.uuid4()}"
    try:
        trainemu("up", "--world", world, "--out", out, *options)
        yield name
    finally:
        trainemu("down", status=None, env={"TRAINEMU_SOCKET": name})
        os.environ["TRAINEMU_SOCKET"] = previous


def show():
    return json.loads(trainemu("show", "--json").stdout)


def peers_namespace():
    """A path to the network namespace of the kernel engine's peers."""
    own = Path("/proc/self/ns/net").readlink()
    (peers,) = [
        path
        for path in Path(f"/proc/{show()['pid']}/fd").iterdir()
        if str(path.readlink()).startswith("net:") and path.readlink() != own
    ]
    return peers


def joined(command):
    """A job that a shell starts after `trainemu env`."""
    return running(["sh", "-c", 'eval "$("$0" env)" && exec "$@"', TRAINEMU, *command], 540)

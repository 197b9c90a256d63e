# SPDX-License-Identifier: MIT
"""Runs trainemu, and all that it starts, under limits of the shell's."""

import subprocess

from harness import TRAINEMU
from runs import OUT

# In KiB and seconds of CPU time, for each process. PyTorch needs the larger to load.
SMALL = "-d 262144", "-t 10"
LARGE = "-d 4194304", "-t 120"


def under(limits, *words):
    settings = "".join(f"ulimit {limit} && " for limit in limits)
    return ["bash", "-c", settings + 'exec "$@"', "bash", *map(str, words)]


def capped(limits, *arguments, status):
    """Check the exit status, and return what went to standard error."""
    done = subprocess.run(
        under(limits, TRAINEMU, *arguments),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == status, f"exit status {done.returncode}:\n{done.stderr[-3000:]}"
    return done.stderr


def capped_run(limits, command, *options, world=4, status=125):
    words = "run", "--world", world, "--out", OUT, *options, "--", *command
    return capped(limits, *words, status=status)

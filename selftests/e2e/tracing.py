# SPDX-License-Identifier: MIT
"""Runs real jobs under "trainemu trace", where this machine and build allow that."""

import functools
import shutil
import tempfile
from pathlib import Path

from harness import SkipError, trainemu
from runs import OUT

# Any other failure is trainemu's own.
OBSTACLES = ("not in this build", "needs root", "forbids BPF", "runs no BPF", "has no uprobes")
NO_GATE = "seccomp could not hold"


@functools.cache
def obstacle():
    with tempfile.TemporaryDirectory() as folder:
        done = trainemu("trace", "--out", folder, "--", "true", status=None)
        if done.returncode == 125 and any(words in done.stderr for words in OBSTACLES):
            return done.stderr.strip()
        assert done.returncode == 0, done.stderr
        # The tests count every operation, and without the gate the first are missed.
        return NO_GATE if NO_GATE in Path(folder, "record.jsonl").read_text() else None


def needs_bpf():
    if obstacle():
        raise SkipError(obstacle())


def trace(command, *options, **expected):
    needs_bpf()
    shutil.rmtree(OUT, ignore_errors=True)
    return trainemu("trace", "--out", OUT, *options, "--", *command, **expected)

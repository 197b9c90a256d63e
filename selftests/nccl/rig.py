# SPDX-License-Identifier: MIT
"""Runs NCCL on the stand-in GPU. "make rig" builds and installs what is named here."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import harness

ROOT = harness.ROOT
WITH_GPU = ROOT / "selftests" / "rig" / "with-gpu"
PROGRAMS = harness.BUILD / "selftests" / "rig"
COLLECTIVES = PROGRAMS / "collectives"
JOBS = ROOT / "selftests" / "nccl" / "jobs"

# For NCCL_LIB.
OLDEST = ROOT / "build" / "nvidia" / "nccl-oldest" / "lib"
NEWEST = ROOT / "build" / "nvidia" / "nccl-newest" / "lib"
LIBRARIES = (OLDEST, NEWEST)

REAL_RANKS = {
    "RIG_CROWDED": "1",
    "NCCL_NET": "Socket",
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_RAS_ENABLE": "0",
    "NCCL_ALLGATHERV_ENABLE": "0",
    "NCCL_DEBUG": "WARN",
    "GLOO_SOCKET_IFNAME": "lo",
}


def torch_has_cuda():
    """Without importing it, which takes seconds."""
    found = importlib.util.find_spec("torch")
    return bool(found) and (Path(found.origin).parent / "lib" / "libtorch_cuda.so").exists()


def lines(output):
    """The JSON objects among a program's lines."""
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def wait_for_all(processes, timeout):
    """A rank that fails would leave the others waiting, so it ends them."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        statuses = [process.poll() for process in processes]
        if any(statuses) or None not in statuses:
            break
        time.sleep(0.01)
    for process in processes:
        process.kill()
        process.wait()


def real_ranks(world, *command, library=None, env=None, check=True, timeout=120, wrap=None):
    """Run COMMAND once per rank, each as a host of its own, and return the finished processes.

    wrap(rank) gives words to put first, such as those that enter a network namespace.
    """
    shared = os.environ | REAL_RANKS | {"WORLD_SIZE": str(world)} | (env or {})
    if library:
        shared["NCCL_LIB"] = str(library)
    with ExitStack() as stack:
        processes, outputs = [], []
        for rank in range(world):
            files = [stack.enter_context(tempfile.TemporaryFile("a+")) for _ in range(2)]
            process = subprocess.Popen(
                [*(wrap(rank) if wrap else []), WITH_GPU, *map(str, command)],
                env=shared | {"RANK": str(rank), "NCCL_HOSTID": f"host-{rank}"},
                stdin=subprocess.DEVNULL,
                stdout=files[0],
                stderr=files[1],
            )
            stack.callback(process.kill)
            processes.append(process)
            outputs.append(files)
        wait_for_all(processes, timeout)
        done = [
            subprocess.CompletedProcess(process.args, process.returncode, *map(read_back, files))
            for process, files in zip(processes, outputs, strict=True)
        ]
    assert not check or not any(rank.returncode for rank in done), "".join(
        f"\nrank {number}: exit status {rank.returncode}\n{rank.stdout[-400:]}{rank.stderr[-2000:]}"
        for number, rank in enumerate(done)
    )
    return done


def read_back(file):
    file.seek(0)
    return file.read()


def real_collectives(world, *arguments, **options):
    """Run the collectives program on real ranks, and return each rank's lines."""
    with tempfile.TemporaryDirectory() as folder:
        done = real_ranks(world, COLLECTIVES, "--id", f"{folder}/id", *arguments, **options)
    return [lines(rank.stdout) for rank in done]

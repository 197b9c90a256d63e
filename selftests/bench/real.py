# SPDX-License-Identifier: MIT
"""Run every rank of a workload for real, each in its own network namespace."""

import contextlib
import importlib
import multiprocessing
import multiprocessing.connection
import os
import runpy
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path

import nccl
from common import TIMEOUT_S, BenchError, Cluster, Loop, parse_loops
from network import Network, address

STORE_PORT = 29500
STORE_HEAD_START_S = 0.2
# It ends as a forked rank does. Without the shim, Gloo's workers can abort a finalising Python.
AFRESH = """
import os, runpy, sys
del sys.argv[0]
sys.path[0] = os.path.dirname(sys.argv[0])
runpy.run_path(sys.argv[0], run_name="__main__")
sys.stdout.flush()
os._exit(0)
"""


@dataclass(frozen=True)
class RealRun:
    loops: list[list[Loop]]  # by rank
    other_cores: float  # what the machine spent on anything but the ranks, their network included
    delay_late_us: float

    def cores(self, loop: int) -> float:
        """Return the cores that all ranks together used during one of the loops."""
        return sum(loops[loop].cores for loops in self.loops)


def _is_python(command: list[str]) -> bool:
    return command[0] == sys.executable


def _rank_main(network: Network, rank: int, command: list[str], output: Path, afresh: bool) -> None:
    network.hosts[rank].enter()
    os.environ.update(
        RANK=str(rank),
        WORLD_SIZE=str(len(network.hosts)),
        MASTER_ADDR=address(0),
        MASTER_PORT=str(STORE_PORT),
        GLOO_SOCKET_IFNAME="eth0",
    )
    os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT), 1)
    if afresh:
        os.execv(command[0], [command[0], "-c", AFRESH, *command[1:]])
    if not _is_python(command):
        nccl.become_rank(network.cluster, command, output.parent)
    if rank:
        # A client that finds no store backs off for a second.
        time.sleep(STORE_HEAD_START_S)
    sys.argv = command[1:]
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    with output.open("w") as file, contextlib.redirect_stdout(file):
        runpy.run_path(sys.argv[0], run_name="__main__")


def _wait_for(ranks: Sequence[BaseProcess]) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    running = {rank.sentinel: rank for rank in ranks}
    while running:
        ended = multiprocessing.connection.wait(list(running), deadline - time.monotonic())
        if not ended:
            raise BenchError(f"the real ranks took over {TIMEOUT_S} s")
        for rank in [running.pop(sentinel) for sentinel in list(running) if sentinel in ended]:
            rank.join()
            if rank.exitcode:
                raise BenchError(f"real {rank.name} ended with status {rank.exitcode}")


def _other_cpu_s() -> float:
    """Return the CPU time of the whole machine, less that of our children that have ended."""
    ticks = Path("/proc/stat").read_text().split()[1:9]
    user, nice, system, _idle, _iowait, irq, softirq, steal = map(int, ticks)
    busy_s = (user + nice + system + irq + softirq + steal) / os.sysconf("SC_CLK_TCK")
    return busy_s - os.times().children_user - os.times().children_system


def run(cluster: Cluster, command: list[str], netem: bool = False, afresh: bool = False) -> RealRun:
    """Ranks that start `afresh` take longer to, but have the memory that a job's would."""
    # The ranks are forked, so that they need not each import PyTorch. Optimisers import this part.
    if _is_python(command) and not afresh:
        importlib.import_module("torch._dynamo")
    fork = multiprocessing.get_context("fork")

    with contextlib.ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        outputs = [folder / str(rank) for rank in range(cluster.world)]
        network = Network(cluster, resources, netem)
        ranks = [
            fork.Process(
                target=_rank_main, args=(network, r, command, output, afresh), name=f"rank {r}"
            )
            for r, output in enumerate(outputs)
        ]
        start, start_cpu_s = time.monotonic(), _other_cpu_s()
        for rank in ranks:
            rank.start()
            resources.callback(rank.kill)
        _wait_for(ranks)
        other_cores = max(0, _other_cpu_s() - start_cpu_s) / (time.monotonic() - start)

        if dropped := network.dropped_packets():
            raise BenchError(f"the real network dropped {dropped} packets")
        loops = [parse_loops(output.read_text(), rank) for rank, output in enumerate(outputs)]
        return RealRun(loops, other_cores, network.stop_delay_line())

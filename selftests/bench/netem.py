# SPDX-License-Identifier: MIT
"""Real ranks behind netem, in a guest. They are forked, since importing PyTorch takes minutes."""

import ctypes
import os
import subprocess
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

from common import BenchError, Cluster, Loop, parse_loops

CLONE_NEWNET = 0x40000000
# With less, tbf cuts up offloaded packets, and the guest has no time left for the ranks.
BUCKET = 72 * 1024


def _shell(script: str) -> None:
    subprocess.run(["sh", "-ec", script], check=True)


def _build(cluster: Cluster, bucket: bool) -> None:
    """Each rank sends through netem, or through tbf with netem as the cable behind it."""
    rate, delay = f"rate {cluster.mbit}mbit", f"netem limit 100000 delay {cluster.latency_us}us"
    shaper = f"tbf {rate} burst {BUCKET} limit 32m" if bucket else f"{delay} {rate}"
    _shell("ip link add switch up type bridge")
    for rank in range(cluster.world):
        _shell(f"""
            ip netns add rank{rank}
            ip link add port{rank} up master switch type veth peer name eth0 netns rank{rank}
            ip -n rank{rank} address add 10.98.0.{rank + 1}/24 dev eth0
            ip -n rank{rank} link set eth0 up
            ip -n rank{rank} link set lo up
            tc -n rank{rank} qdisc add dev eth0 root {shaper}""")
        if bucket:
            _shell(f"tc qdisc add dev port{rank} root {delay}")


def _tear_down(cluster: Cluster) -> None:
    for rank in range(cluster.world):
        _shell(f"ip link del port{rank}; ip netns del rank{rank}")
    _shell("ip link del switch")


def _be_rank(rank: int, world: int, job: Callable[[], None], output: Path) -> None:
    with open(f"/run/netns/rank{rank}") as namespace, output.open("a") as out:
        if ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET):
            raise BenchError("cannot enter a rank's network namespace")
        os.dup2(out.fileno(), 1)
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(world), GLOO_SOCKET_IFNAME="eth0")
    os.environ.update(MASTER_ADDR="10.98.0.1", MASTER_PORT="20000")
    job()


def _fork_rank(rank: int, world: int, job: Callable[[], None], output: Path) -> int:
    if child := os.fork():
        return child
    try:
        _be_rank(rank, world, job, output)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def run(cluster: Cluster, bucket: bool, job: Callable[[], None]) -> list[Loop]:
    """Return rank 0's loops."""
    _build(cluster, bucket)
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, str(rank)) for rank in range(cluster.world)]
        children = [_fork_rank(rank, cluster.world, job, out) for rank, out in enumerate(outputs)]
        statuses = [os.waitpid(child, 0)[1] for child in children]
        _tear_down(cluster)
        if any(statuses):
            raise BenchError("a real rank failed")
        return parse_loops(outputs[0].read_text(), 0)

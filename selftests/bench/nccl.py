# SPDX-License-Identifier: MIT
"""How to start NCCL's workload on the stand-in GPU, as a real cluster's rank or an emulated one."""

import os
from pathlib import Path
from typing import NoReturn

import emulated
from common import BUILD, HERE, Cluster

WITH_GPU = str(HERE.parent / "rig" / "with-gpu")
LOOPS = str(BUILD / "selftests" / "bench" / "nccl_loops")
COLLECTIVES = str(BUILD / "selftests" / "rig" / "collectives")

# What the shim enforces for an emulated cluster, so that NCCL works alike in both.
REAL_RANK = {
    "NCCL_NET": "Socket",
    "NCCL_SOCKET_IFNAME": "=eth0",
    "NCCL_RAS_ENABLE": "0",
    "NCCL_ALLGATHERV_ENABLE": "0",
}
TOPOLOGY = """<system version="1"><cpu numaid="-1">
<nic><net name="eth0" speed="{0.mbit}" latency="{0.latency_us}"/></nic>
</cpu></system>
"""


def options(cluster: Cluster) -> list[str]:
    """A tree's connections idle for long, and the real ranks' keep their windows meanwhile."""
    return [*emulated.options(cluster), "--set", "link.window=open"]


def on_gpu(*command: str) -> list[str]:
    """A GPU's copies take none of the host's time, so the stand-in makes none."""
    return ["env", "RIG_HOLLOW=1", WITH_GPU, *command]


def modelled_all_reduce_s(size: int, cluster_options: list[str]) -> float:
    return emulated.modelled_s("all_reduce", size, [*cluster_options, "--library", "nccl"])


def become_rank(cluster: Cluster, command: list[str], folder: Path) -> NoReturn:
    """Replace this process, which has RANK and WORLD_SIZE. All ranks share `folder`."""
    host = f"host-{os.environ['RANK']}"
    topology = folder / f"{host}.xml"
    topology.write_text(TOPOLOGY.format(cluster))
    os.environ.update(REAL_RANK, ID_FOLDER=str(folder))
    os.environ.update(NCCL_HOSTID=host, NCCL_TOPO_FILE=str(topology))
    os.execvp(command[0], command)

# SPDX-License-Identifier: MIT
"""Conditions, fabrics and what-ifs: what the real ranks do, and what trainemu is told instead."""

import dataclasses

from common import Cluster, workload
from emulated import timed

STRAGGLER = 2
DELAY_MS = 60
SLOWDOWN = 1.3
TARGETS = {
    "delay": 0.01,
    "slowdown": 0.01,
    "slow_link": 0.01,
    "packed": 0.02,
    "scattered": 0.02,
    "pipe_sgd": 0.02,
    "hook": 0.02,
    "compression": 0.03,
}


@dataclasses.dataclass(frozen=True)
class WhatIf:
    name: str
    loop: str  # LAYER_BYTES:FORWARD_MS:STEPS

    def network(self, cluster: Cluster) -> Cluster:
        """A ring crosses between two switches once if packed, and at every hop if scattered."""
        if self.name == "slow_link":
            return dataclasses.replace(cluster, slow_rank=STRAGGLER)
        if self.name in ("packed", "scattered"):
            scattered = self.name == "scattered"
            uplink = cluster.mbit if scattered else cluster.mbit // 2
            return dataclasses.replace(cluster, uplink_mbit=uplink, scattered=scattered)
        return cluster

    def argument(self, real: bool) -> str:
        job = "hook" if real and self.name == "compression" else self.name
        return f"{job}:{SLOWDOWN if job == 'slowdown' else DELAY_MS}:{self.loop}"

    def options(self) -> list[str]:
        if self.name == "compression":
            rate, _ = timed(workload("what_ifs", f"codec:0:{self.loop}"))
            return ["--set=compression.bits=4", f"--set=compression.codec_rate={int(rate)}bit"]
        if self.name in ("delay", "slowdown"):
            value = f"{DELAY_MS}ms" if self.name == "delay" else SLOWDOWN
            return [f"--set=peer.{STRAGGLER}.{self.name}={value}"]
        return []

# SPDX-License-Identifier: MIT
"""Run one rank of a workload under trainemu."""

import contextlib
import json
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import BUILD, TIMEOUT_S, BenchError, Cluster, Loop, parse_loops, progress


@dataclass(frozen=True)
class EmulatedRun:
    rank: int
    report: dict[str, Any]
    wall_s: float
    output: str

    @property
    def loops(self) -> list[Loop]:
        return parse_loops(self.output, self.rank)


def options(cluster: Cluster) -> list[str]:
    """Describe the network that network.py builds. Nothing else is told to the emulator."""
    settings = []
    if cluster.slow_rank is not None:
        settings.append(f"peer.{cluster.slow_rank}.rate={cluster.mbit_of(cluster.slow_rank)}mbit")
    if cluster.uplink_mbit:
        ports = cluster.world // 2
        settings += [
            f"fabric.leaf_ports={ports}",
            f"fabric.oversubscription={ports * cluster.mbit}:{cluster.uplink_mbit}",
            f"fabric.placement={'scattered' if cluster.scattered else 'packed'}",
        ]
    return [
        *(f"--set={setting}" for setting in settings),
        *("--world", f"{cluster.world}"),
        *("--rate", f"{cluster.mbit}mbit"),
        *("--latency", f"{cluster.latency_us}us"),
        *("--set", "link.framing=tc"),
        *("--set", f"link.burst={cluster.burst}b"),
    ]


def timed(command: list[str], environment: dict[str, str] | None = None) -> tuple[str, float]:
    """Return a command's output and its wall time."""
    start = time.monotonic()
    with subprocess.Popen(
        command,
        env=environment,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            output, errors = process.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired as error:
            # Unlike SIGKILL, this lets trainemu take its job with it.
            process.terminate()
            raise BenchError(f"{shlex.join(command)} took over {TIMEOUT_S} s") from error
    if process.returncode:
        raise BenchError(f"{shlex.join(command)} ended with status {process.returncode}:\n{errors}")
    return output, time.monotonic() - start


def modelled_s(operation: str, size: int, cluster_options: list[str]) -> float:
    command = [str(BUILD / "bin/trainemu"), "collective", *cluster_options, "--json"]
    output, _ = timed([*command, "--op", operation, "--size", f"{size}b"])
    return float(json.loads(output)["time_s"])


def _out_folder(keep: Path | None) -> contextlib.AbstractContextManager[str]:
    if not keep:
        return tempfile.TemporaryDirectory()
    keep.mkdir(parents=True, exist_ok=True)
    return contextlib.nullcontext(tempfile.mkdtemp(prefix="run-", dir=keep))


def run(
    cluster_options: list[str],
    job: list[str],
    keep: Path | None = None,
    rank: int = 0,
    real_ranks: int = 1,
) -> EmulatedRun:
    with _out_folder(keep) as out:
        trainemu = [str(BUILD / "bin/trainemu"), "run", *cluster_options, "--out", out]
        command = [*trainemu, "--rank", f"{rank}-{rank + real_ranks - 1}", "--", *job]
        if keep:
            progress(f"$ {shlex.join(command)}")
        output, wall_s = timed(command)
        report = json.loads(Path(out, "report.json").read_text())
    return EmulatedRun(rank, report, wall_s, output)

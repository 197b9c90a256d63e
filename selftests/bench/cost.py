# SPDX-License-Identifier: MIT
"""Measure trainemu's start-up and shutdown in large worlds, and its costs, rates and lateness."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from statistics import median

import cost_engine
import cost_nccl
import cost_scale
import emulated
import namespace
import real
from common import (
    BUILD,
    HERE,
    MIB,
    Cluster,
    Figure,
    print_figures,
    progress,
    run_benchmark,
    workload,
)

HYBRID_WORLD = 4096
HYBRID_TARGET_S = 10
CPU_RATIO_TARGET = 0.5

# Each all_reduce loop keeps its link busy for about five seconds.
ALL_REDUCE_BYTES = {Cluster(4, 100): 4 * MIB, Cluster(4, 1000): 40 * MIB}
ALL_REDUCE_STEPS = 10


def measure_hybrid_start(repeats: int) -> list[Figure]:
    """The whole run counts, with Python's own start, one step and the exit."""
    job = [sys.executable, str(HERE.parents[1] / "examples/parallel/hybrid.py"), "--steps=1"]
    layout = [f"--set=parallel.{key}" for key in ("tp=8", "pp=2", "micro_batches=4")]
    cluster = [f"--world={HYBRID_WORLD}", "--set=cluster.ranks_per_node=8", *layout]
    with tempfile.TemporaryDirectory() as shapes:
        record = ["record", "--world=2", "--set=parallel.pp=2", "--out", shapes]
        emulated.timed([str(BUILD / "bin/trainemu"), *record, "--", *job, "--tp=1"])
        runs = [
            emulated.run([*cluster, "--replay", shapes], [*job, "--tp=8"]) for _ in range(repeats)
        ]
    wall_s = median(run.wall_s for run in runs)
    name = f"a 3-D job's first step at world {HYBRID_WORLD}, s"
    return [Figure(name, wall_s, HYBRID_TARGET_S, f"the median of {repeats} whole runs")]


def measure_cpu(cluster: Cluster, size: int, repeats: int) -> list[Figure]:
    """Compare the daemon with a rank of a real cluster, and with the rank that it serves.

    The first also pays for veth, the bridge and tbf; the second is on loopback, like the daemon.
    """
    # The daemon's time is that of its whole life, so the ranks get no warm-up either.
    command = workload("collectives", "--warm-up=0", f"all_reduce:{size}:{ALL_REDUCE_STEPS}")
    samples = []
    for _ in range(repeats):
        (neighbour,) = real.run(cluster, command).loops[1]
        run = emulated.run(emulated.options(cluster), command)
        # In a ring every rank moves the same bytes, and the daemon is at the other end of rank 0's.
        moved = run.report["bytes"]["sent"] + run.report["bytes"]["received"]
        cpu_s = run.report["daemon"]["cpu_s"], neighbour.cpu_s, run.loops[0].cpu_s
        samples.append([seconds * 1e9 / moved for seconds in cpu_s])
        progress("{}: daemon {:.2f}, ranks {:.2f} and {:.2f} ns/byte".format(cluster, *samples[-1]))
    daemon_ns, neighbour_ns, served_ns = map(median, zip(*samples, strict=True))
    return [
        Figure(
            f"daemon's CPU over {whose} at {cluster.mbit}mbit",
            daemon_ns / rank_ns,
            target,
            f"{daemon_ns:.2f} against {rank_ns:.2f} ns/byte",
        )
        for whose, rank_ns, target in (
            ("a real neighbour's", neighbour_ns, CPU_RATIO_TARGET),
            ("its own rank's", served_ns, None),
        )
    ]


def measure_cpus(repeats: int) -> list[Figure]:
    return [each for case in ALL_REDUCE_BYTES.items() for each in measure_cpu(*case, repeats)]


PARTS: dict[str, Callable[[int], list[Figure]]] = {
    "start-up": cost_scale.measure_gloo,
    "hybrid-start": measure_hybrid_start,
    "cpu": measure_cpus,
    "engine": cost_engine.measure_engine,
    "shim": cost_engine.measure_shim,
    "nccl-start-up": cost_scale.measure_nccl,
    "nccl-rate": cost_nccl.measure_rates,
}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="make one measurement")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each side (%(default)s)")
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("it takes at least one repeat")

    namespace.isolate()
    parts = [args.only] if args.only else PARTS
    figures = [figure for part in parts for figure in PARTS[part](args.repeats)]
    return print_figures(figures)


if __name__ == "__main__":
    run_benchmark(main)

# SPDX-License-Identifier: MIT
"""NCCL's init in the largest world, and the fastest link that this host keeps up with."""

import itertools
import json
from statistics import median

import emulated
import nccl
from common import MIB, Figure, progress

LARGE_WORLD = 16384
INIT_TARGET_S = 3
MEMORY_TARGET_MIB = 256

WORLD = 8
ALL_REDUCE_BYTES = 1024 * MIB
STEPS = 11
GBITS = (50, 100, 150, 200, 250, 300, 400)
TARGET_GBIT = 100
TOLERANCE_PERCENT = 3


def measure_init(repeats: int) -> list[Figure]:
    """The all-reduce is there for the daemon's memory, which has to hold its plan."""
    job = nccl.on_gpu(nccl.COLLECTIVES, "--no-check", "all_reduce:1MiB")
    runs = [emulated.run(["--world", str(LARGE_WORLD)], job) for _ in range(repeats)]
    inits = [json.loads(run.output.splitlines()[0])["seconds"][0] for run in runs]
    peak = max(run.report["daemon"]["peak_memory_bytes"] for run in runs) / MIB
    whole = f"in a run of {median(run.wall_s for run in runs):.2f} s"
    return [
        Figure(f"NCCL's init at world {LARGE_WORLD}, s", median(inits), INIT_TARGET_S, whole),
        Figure("daemon's peak memory there, MiB", peak, MEMORY_TARGET_MIB, f"largest of {repeats}"),
    ]


def measure_rate(gbit: int, repeats: int) -> Figure:
    cluster = ["--world", str(WORLD), "--rate", f"{gbit}gbit"]
    job = nccl.on_gpu(nccl.LOOPS, f"all_reduce:any:any:looped:{ALL_REDUCE_BYTES}:2:{STEPS}")
    model_ms = 1e3 * nccl.modelled_all_reduce_s(ALL_REDUCE_BYTES, cluster)
    loops = [emulated.run(cluster, job).loops[0] for _ in range(repeats)]
    progress(f"{gbit}gbit: {', '.join(map(str, loops))}")
    step_ms = median(loop.step_ms for loop in loops)
    return Figure(
        f"error of NCCL's all-reduce at {gbit}gbit, %",
        abs(step_ms / model_ms - 1) * 100,
        TOLERANCE_PERCENT if gbit == TARGET_GBIT else None,
        f"{step_ms:.2f} against {model_ms:.2f} ms modelled",
    )


def measure_rates(repeats: int) -> list[Figure]:
    figures = {gbit: measure_rate(gbit, repeats) for gbit in GBITS}
    held = itertools.takewhile(lambda gbit: figures[gbit].value <= TOLERANCE_PERCENT, GBITS)
    basis = f"it and all below within {TOLERANCE_PERCENT}%"
    return [*figures.values(), Figure("highest rate, gbit", max(held, default=0), None, basis)]

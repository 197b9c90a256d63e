# SPDX-License-Identifier: MIT
"""The fastest link that this host keeps up with, for NCCL."""

import itertools
from statistics import median

import emulated
import nccl
from common import MIB, Figure, progress

WORLD = 8
ALL_REDUCE_BYTES = 1024 * MIB
STEPS = 11
GBITS = (50, 100, 150, 200, 250, 300, 400)
TARGET_GBIT = 100
TOLERANCE_PERCENT = 3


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

# SPDX-License-Identifier: MIT
"""What the user engine and the shim cost for each byte and each message."""

import json
from collections import defaultdict
from statistics import median

import emulated
from common import BUILD, KIB, Figure, progress, workload

MIN_RATE_PERCENT = 85
LATENESS_TARGETS_US = {"sleeping": 30, "spinning": 5}
# Ranks, bytes and the target. The last is too large for its start to go into the mailbox.
SHIM_CASES: tuple[tuple[int, int, float | None], ...] = ((2, 4, 5), (8, 4, 5), (2, 128 * KIB, None))
# A trial takes a few seconds, and the host's speed wanders between its two sides.
TRIALS_PER_REPEAT = 5


def measure_engine(repeats: int) -> list[Figure]:
    samples: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for _ in range(repeats * TRIALS_PER_REPEAT):
        output, _ = emulated.timed([str(BUILD / "selftests/bench/user_engine")])
        progress("; ".join(output.splitlines()))
        for name, engine, bare in map(str.split, output.splitlines()):
            samples[name].append((float(engine), float(bare)))
    medians = {name: tuple(map(median, zip(*each, strict=True))) for name, each in samples.items()}
    rates = [
        Figure(
            f"engine as a {name}, % short of a bare one",
            100 * (1 - medians[name][0] / medians[name][1]),
            100 - MIN_RATE_PERCENT,
            "{:.1f} against {:.1f} Gbit/s".format(*medians[name]),
        )
        for name in ("sink", "source")
    ]
    return rates + [
        Figure(
            f"median lateness, {name}, us",
            medians[name][0],
            target,
            f"a bare loop's is {medians[name][1]:.1f}",
        )
        for name, target in LATENESS_TARGETS_US.items()
    ]


def measure_shim_case(world: int, size: int, target_us: float | None, repeats: int) -> Figure:
    probe = BUILD / "selftests/bench/shim_probe.so"
    preload = ["sh", "-c", 'LD_PRELOAD=$0:$LD_PRELOAD exec "$@"', str(probe)]
    job = [*preload, *workload("shim_time", str(size))]
    runs = [json.loads(emulated.run([f"--world={world}"], job).output) for _ in range(repeats)]
    us = {key: median(run[key] for run in runs) for key in runs[0]}
    name = f"shim's part in an all-reduce of {size} bytes on {world} ranks, us"
    basis = f"of {us['whole']:.0f} us; its mean is {us['shim_mean']:.1f}"
    return Figure(name, us["shim"], target_us, basis)


def measure_shim(repeats: int) -> list[Figure]:
    return [measure_shim_case(*case, repeats) for case in SHIM_CASES]

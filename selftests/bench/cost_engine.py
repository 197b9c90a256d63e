# SPDX-License-Identifier: MIT
"""What the user engine and the shim cost for each byte and each message."""

import json
from collections import defaultdict
from statistics import median

import emulated
from common import BUILD, Figure, progress, workload

MIN_RATE_PERCENT = 85
LATENESS_TARGETS_US = {"sleeping": 30, "spinning": 5}
SHIM_TARGET_US = 5
SHIM_WORLDS = (2, 8)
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


def measure_shim_at(world: int, repeats: int) -> Figure:
    probe = BUILD / "selftests/bench/shim_probe.so"
    job = ["sh", "-c", 'LD_PRELOAD=$0:$LD_PRELOAD exec "$@"', str(probe), *workload("shim_time")]
    runs = [json.loads(emulated.run([f"--world={world}"], job).output) for _ in range(repeats)]
    shim_us, whole_us = (median(run[key] for run in runs) for key in ("shim_us", "whole_us"))
    name = f"shim's part in a small all-reduce on {world} ranks, us"
    return Figure(name, shim_us, SHIM_TARGET_US, f"of {whole_us:.0f} us")


def measure_shim(repeats: int) -> list[Figure]:
    return [measure_shim_at(world, repeats) for world in SHIM_WORLDS]

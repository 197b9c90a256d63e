# SPDX-License-Identifier: MIT
"""What start-up and shutdown cost in large worlds, against the job as a real world of one.

Nothing is taken out of the added time: it has the modelled link's time for the start-up's
collectives, which stands beside it, and what the library itself does for so many ranks.
"""

import json
import os
import re
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

import emulated
import nccl
import real
from common import MIB, BenchError, Figure, progress, workload

DESCRIPTORS = 20_000
EAGER_WORLD = 1024  # the largest in which Gloo connects to all peers at once
LARGE_WORLD = 16_384
TENTH = LARGE_WORLD // 10
LARGEST_WORLD = 131_072

EAGER_TARGET_S = 3
EAGER_TARGET_MIB = 100
INIT_TARGET_S = 3
TARGET_S = 10
TARGET_MIB = 256
TARGET_GROWTH = 10

ALONE = nccl.REAL_RANK | {
    "RANK": "0",
    "WORLD_SIZE": "1",
    "MASTER_ADDR": "127.0.0.1",
    "MASTER_PORT": str(real.STORE_PORT),
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "=lo",
}


@dataclass(frozen=True)
class Library:
    """Its jobs print a line of JSON after each stage, of which the last ends the start-up."""

    name: str
    start_up: Callable[[int], list[str]]
    all_to_all: Callable[[int], list[str]]


def on_nccl(*cases: str) -> list[str]:
    return nccl.on_gpu(nccl.COLLECTIVES, "--no-check", *cases)


GLOO = Library(
    "Gloo", lambda _: workload("start_up"), lambda _: workload("start_up", "--all-to-all")
)
# DDP cannot run on the stand-in GPU, so these are its collectives.
NCCL = Library(
    "NCCL",
    lambda world: on_nccl(f"all_gather:{8 * world}", "broadcast:16KiB", "all_reduce:1MiB"),
    lambda world: on_nccl(f"all_to_all:{4 * world}"),
)


@dataclass(frozen=True)
class Life:
    """One run, from the launch to the exit."""

    start_up_s: float
    shutdown_s: float
    stages_s: dict[str, float]
    report: dict[str, Any]

    @property
    def joining_s(self) -> float:
        """Python's imports, and the exit, vary by more than a small world adds."""
        return sum(seconds for stage, seconds in self.stages_s.items() if stage != "imports")


def live(command: list[str], world: int) -> Life:
    launch = time.monotonic()
    if world == 1:
        report, (output, wall_s) = {}, emulated.timed(command, os.environ | ALONE)
    else:
        run = emulated.run([f"--world={world}"], command)
        report, output, wall_s = run.report, run.output, run.wall_s
    stages = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    start_up_s = stages[-1]["ended"] - launch
    progress(f"world {world}: {start_up_s:.2f} s to start, {wall_s - start_up_s:.2f} s to end")
    stages_s = {stage["case"]: stage["seconds"][0] for stage in stages}
    return Life(start_up_s, wall_s - start_up_s, stages_s, report)


class Survey:
    """A library's runs, by world. Those of the worlds that are compared take turns."""

    def __init__(self, library: Library, worlds: tuple[int, ...], repeats: int) -> None:
        self.library = library
        self.lives: dict[int, list[Life]] = {world: [] for world in (1, *worlds)}
        live(library.start_up(2), 2)  # The first run would otherwise read the library from disk.
        for _ in range(repeats):
            for world, lives in self.lives.items():
                lives.append(live(library.start_up(world), world))
        self.lives[LARGEST_WORLD] = [live(library.start_up(LARGEST_WORLD), LARGEST_WORLD)]

    def median(self, world: int, quantity: Callable[[Life], float]) -> float:
        return median(map(quantity, self.lives[world]))

    def added(self, world: int, quantity: Callable[[Life], float]) -> float:
        return self.median(world, quantity) - self.median(1, quantity)

    def figure(self, name: str, value: float, target: float | None, basis: str) -> Figure:
        return Figure(f"{self.library.name}: {name}", value, target, basis)

    def against_alone(
        self, name: str, world: int, quantity: Callable[[Life], float], target: float | None
    ) -> Figure:
        basis = f"{self.median(world, quantity):.2f} against {self.median(1, quantity):.2f} s alone"
        return self.figure(f"{name} at {world}, s", self.added(world, quantity), target, basis)

    def modelled_s(self, world: int) -> float:
        options = [f"--world={world}", f"--library={self.library.name.lower()}"]
        return sum(
            each["count"] * emulated.modelled_s(each["op"], each["bytes"], options)
            for each in self.lives[world][0].report["operations"]
        )

    def costs(self, world: int, target_s: float | None, target_mib: float) -> list[Figure]:
        runs = f"{len(self.lives[world])} runs" if len(self.lives[world]) > 1 else "one run"
        peak = max(map(daemon_mib, self.lives[world]))
        return [
            self.against_alone("start-up added", world, lambda life: life.start_up_s, target_s),
            self.figure("  its collectives, s", self.modelled_s(world), None, "as modelled"),
            self.against_alone("shutdown added", world, lambda life: life.shutdown_s, target_s),
            self.figure(f"daemon's CPU at {world}, s", self.median(world, daemon_s), None, runs),
            self.figure(f"daemon's peak memory at {world}, MiB", peak, target_mib, runs),
        ]

    def growth(self) -> list[Figure]:
        worlds = LARGE_WORLD, TENTH
        pairs = {
            ("start-up added", "s"): [
                self.added(world, lambda life: life.joining_s) for world in worlds
            ],
            ("daemon's CPU", "s"): [self.median(world, daemon_s) for world in worlds],
            ("daemon's memory", "MiB"): [self.median(world, daemon_mib) for world in worlds],
        }
        return [
            self.figure(
                f"{name} at {LARGE_WORLD} over {TENTH}",
                large / tenth if tenth > 0 else float("inf"),
                TARGET_GROWTH,
                f"{large:.2f} against {tenth:.2f} {unit}",
            )
            for (name, unit), (large, tenth) in pairs.items()
        ]

    def all_to_all(self, world: int) -> Figure:
        """It has to work, or else to say what it needs."""
        launch = time.monotonic()
        try:
            live(self.library.all_to_all(world), world)
            outcome = "it ran"
        except BenchError as error:
            refusal = re.search(r"needs about \d+ descriptors", str(error))
            if not refusal:
                raise
            outcome = refusal[0]
        name = f"a run with an all-to-all at {world}, s"
        return self.figure(name, time.monotonic() - launch, None, outcome)

    def figures(self) -> list[Figure]:
        return [
            *self.costs(LARGE_WORLD, TARGET_S, TARGET_MIB),
            *self.growth(),
            self.all_to_all(LARGE_WORLD),
            *self.costs(LARGEST_WORLD, None, TARGET_MIB),
        ]


def daemon_s(life: Life) -> float:
    return float(life.report["daemon"]["cpu_s"])


def daemon_mib(life: Life) -> float:
    return float(life.report["daemon"]["peak_memory_bytes"] / MIB)


def limit_descriptors() -> None:
    """The hard limit too, since trainemu raises the soft one to that."""
    limit = min(DESCRIPTORS, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))


def measure_gloo(repeats: int) -> list[Figure]:
    limit_descriptors()
    survey = Survey(GLOO, (EAGER_WORLD, TENTH, LARGE_WORLD), repeats)
    eager = survey.costs(EAGER_WORLD, EAGER_TARGET_S, EAGER_TARGET_MIB)
    return [*eager, *survey.figures(), survey.all_to_all(LARGEST_WORLD)]


def measure_nccl(repeats: int) -> list[Figure]:
    limit_descriptors()
    survey = Survey(NCCL, (TENTH, LARGE_WORLD), repeats)
    inits = [
        survey.against_alone("init added", world, lambda life: life.stages_s["init"], target)
        for world, target in ((LARGE_WORLD, INIT_TARGET_S), (LARGEST_WORLD, None))
    ]
    return [inits[0], *survey.figures(), inits[1]]

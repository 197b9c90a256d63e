# SPDX-License-Identifier: MIT
"""What both sides of a comparison are given, and what both give back."""

import json
import os
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("TRAINEMU_BUILD", HERE.parent.parent / "build"))
TIMEOUT_S = 300
KIB = 1 << 10
MIB = 1 << 20
# A real rank's number is the last byte of its addresses.
MAX_WORLD = 254
# tbf drops a frame that is larger than its burst.
MIN_BURST = 2 * KIB


class BenchError(Exception):
    """A measurement could not be made."""


@dataclass(frozen=True)
class Cluster:
    world: int
    mbit: int
    latency_us: int = 0
    slow_rank: int | None = None  # whose link has half the rate
    uplink_mbit: int = 0  # between two switches, if there are two
    scattered: bool = False  # successive ranks are then on different ones

    def __post_init__(self) -> None:
        if not 2 <= self.world <= MAX_WORLD:
            raise BenchError(f"a real cluster has 2 to {MAX_WORLD} ranks, not {self.world}")
        if not self.mbit:
            raise BenchError("a link's rate cannot be 0")
        if self.uplink_mbit and self.latency_us:
            raise BenchError("the delay line serves one switch, so two need a latency of 0")

    def mbit_of(self, rank: int) -> int:
        return self.mbit // 2 if rank == self.slow_rank else self.mbit

    def switch_of(self, rank: int) -> int:
        if not self.uplink_mbit:
            return 0
        return rank % 2 if self.scattered else 2 * rank // self.world

    @property
    def burst(self) -> int:
        """One millisecond of the link, in bytes. With less, tbf's timers take a core."""
        return max(self.mbit * 125, MIN_BURST)

    def __str__(self) -> str:
        return f"n{self.world}-{self.mbit}mbit-{self.latency_us}us"


@dataclass(frozen=True)
class Loop:
    """One rank's timed loop, as workloads/timing.py prints it."""

    rank: int
    steps_ms: list[float]
    cpu_s: float
    messages: int = 0  # NCCL's, both ways
    peak_kib: int = 0
    marks_s: Sequence[Sequence[float]] = ()  # each step's start, and the ends of its passes

    @property
    def step_ms(self) -> float:
        """The mean of the middle half of the steps.

        Not the median: two ranks can take turns at finishing first, so that steps alternate
        between two times, and the median is then either of them.
        """
        trimmed = (len(self.steps_ms) + 1) // 4
        return statistics.mean(sorted(self.steps_ms)[trimmed : len(self.steps_ms) - trimmed])

    @property
    def cores(self) -> float:
        return self.cpu_s * 1e3 / sum(self.steps_ms)

    def __str__(self) -> str:
        return f"{self.step_ms:.2f} ms ({min(self.steps_ms):.2f} to {max(self.steps_ms):.2f})"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    target: float | None
    basis: str

    @property
    def met(self) -> bool:
        return self.target is None or self.value <= self.target

    def row(self) -> list[str]:
        verdict = ["-", "-"]
        if self.target is not None:
            verdict = [f"{self.target:g}", "ok" if self.met else "MISS"]
        return [self.name, self.basis, f"{self.value:.2f}", *verdict]


def parse_loops(output: str, rank: int) -> list[Loop]:
    """Return a rank's loops in the order in which they ran."""
    loops = (Loop(**json.loads(line)) for line in output.splitlines() if line.startswith("{"))
    return [loop for loop in loops if loop.rank == rank]


def workload(name: str, *arguments: str) -> list[str]:
    return [sys.executable, str(HERE / "workloads" / f"{name}.py"), *arguments]


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for name, *cells in rows:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def print_figures(figures: Sequence[Figure]) -> bool:
    """Return whether all meet their targets."""
    print_table([["figure", "from", "value", "at most", "verdict"], *(f.row() for f in figures)])
    return all(figure.met for figure in figures)


def run_benchmark(main: Callable[[], bool]) -> None:
    """Exit with 0 if every target was met, 1 after a miss, and 2 if nothing could be said."""
    os.environ.update(OMP_NUM_THREADS="1", TORCH_CPP_LOG_LEVEL="ERROR")
    try:
        sys.exit(0 if main() else 1)
    except (BenchError, OSError) as error:
        progress(f"error: {error}")
        sys.exit(2)

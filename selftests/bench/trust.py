# SPDX-License-Identifier: MIT
"""Is a run that the host has spoilt marked as untrusted, and a quiet one as trusted?"""

import argparse
import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import emulated
import namespace
from common import MIB, Figure, print_figures, progress, run_benchmark, workload

TOLERANCE_PERCENT = 2
MAX_FALSE_ALARMS = 0.1
STEPS = 30
FAST_GBITS = (10, 25, 100, 400)

# Ends with its parent, whatever becomes of that.
RIVAL = """
import os, sys, time
busy_s, idle_s, parent = float(sys.argv[1]), float(sys.argv[2]), os.getppid()
while os.getppid() == parent:
    end = time.monotonic() + busy_s
    while time.monotonic() < end:
        pass
    time.sleep(idle_s)
"""


@dataclass(frozen=True)
class Job:
    world: int
    gbit: int
    layer_mib: int
    forward_ms: int

    def run(self, keep: Path | None, gbit: int = 0) -> dict[str, Any]:
        job = workload("ddp_waits", f"{self.layer_mib * MIB}:{self.forward_ms}:{STEPS}")
        cluster = [f"--world={self.world}", f"--rate={gbit or self.gbit}gbit"]
        return emulated.run(cluster, job, keep).report

    def __str__(self) -> str:
        return f"n{self.world}-{self.gbit}gbit"


@dataclass(frozen=True)
class Rivals:
    count: int
    busy_ms: int
    idle_ms: int

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        command = [sys.executable, "-c", RIVAL, f"{self.busy_ms / 1e3}", f"{self.idle_ms / 1e3}"]
        with contextlib.ExitStack() as stack:
            for _ in range(self.count):
                stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
            yield

    def __str__(self) -> str:
        return f"{self.count} busy for {self.busy_ms} of {self.busy_ms + self.idle_ms} ms"


@dataclass(frozen=True)
class Outcome:
    off_percent: float
    trusted: bool


# One is bound by its link, and the other by its compute.
JOBS = (Job(8, 1, 2, 4), Job(4, 5, 1, 8))


def rivals(processors: int) -> list[Rivals]:
    steady = [Rivals(count, 100, 0) for count in (1, processors, 2 * processors, 3 * processors)]
    fitful = [Rivals(processors, *times) for times in ((1, 9), (3, 7), (10, 10), (30, 70))]
    return steady + fitful


def judge(name: str, report: dict[str, Any], right_ms: float) -> Outcome:
    step_ms = report["step_ms"]["median"]
    outcome = Outcome(100 * (step_ms / right_ms - 1), report["trusted"])
    effect = f"{100 * report['host_effect_ms'] / step_ms:.1f}% put down to the host"
    verdict = "trusted" if outcome.trusted else "NOT trusted"
    progress(f"{name}: {step_ms:.2f} ms, {outcome.off_percent:+.1f}%; {effect}, {verdict}")
    return outcome


def missed(name: str, outcomes: list[Outcome]) -> Figure:
    wrong = [each for each in outcomes if abs(each.off_percent) > TOLERANCE_PERCENT]
    worst = max((abs(each.off_percent) for each in outcomes if each.trusted), default=0)
    basis = f"{len(wrong)} of {len(outcomes)} were off; trusted ones by {worst:.1f}% at most"
    return Figure(f"off yet trusted, {name}", sum(each.trusted for each in wrong), 0, basis)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10, help="quiet runs a job (%(default)s)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the runs' folders there")
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("it takes at least one repeat")

    namespace.isolate()
    quiet, crowded, fast = [], [], []
    for job in JOBS:
        reports = [job.run(args.keep) for _ in range(args.repeats)]
        quiet_ms = median(report["step_ms"]["median"] for report in reports)
        quiet += [judge(f"{job}, quiet", report, quiet_ms) for report in reports]
        for each in rivals(len(os.sched_getaffinity(0))):
            with each.running():
                crowded.append(judge(f"{job}, {each}", job.run(args.keep), quiet_ms))
        # No run can say what is right at a rate beyond the host, so the model does.
        for gbit in FAST_GBITS:
            report = job.run(args.keep, gbit)
            fast.append(judge(f"n{job.world}-{gbit}gbit", report, report["modelled_step_ms"]))

    alarms = sum(not each.trusted for each in quiet)
    basis = f"{alarms} of {len(quiet)}"
    return print_figures(
        [
            Figure("share of quiet runs untrusted", alarms / len(quiet), MAX_FALSE_ALARMS, basis),
            missed("quiet", quiet),
            missed("beside other work", crowded),
            missed("at high rates", fast),
        ]
    )


if __name__ == "__main__":
    run_benchmark(main)

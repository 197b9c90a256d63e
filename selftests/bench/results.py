# SPDX-License-Identifier: MIT
"""Judge the accuracy benchmark's measurements, and print them."""

from dataclasses import dataclass, field
from statistics import mean, median

from cases import MEAN_DDP_TARGET, MEMORY_TARGET, Case
from common import print_table
from reference import MAX_CORES, MAX_LATE_SHARE, Measurement
from stats import interval_95

LEGEND = f"""
cores: used by all real ranks together. other: by the rest of the machine meanwhile, the delay
line and the kernel's networking included. late us: the delay line's mean lateness. range: of
the real runs, when there are several. memory: the peak's error (target {MEMORY_TARGET:.0%}).
A reference is REJECTED above {MAX_CORES:g} core, or when the lateness is over
{MAX_LATE_SHARE:.0%} of the latency.
"""


@dataclass
class Result:
    """A case's measurements, one per repeat."""

    case: Case
    real: list[Measurement]
    emulated_ms: list[float] = field(default_factory=list)
    emulated_kib: list[int] = field(default_factory=list)
    trusted: list[bool] = field(default_factory=list)

    def real_ms(self) -> list[float]:
        return [run.step_ms for run in self.real]

    def pair_errors(self) -> list[float]:
        # A saved reference can have more runs than were emulated.
        return [e / r - 1 for e, r in zip(self.emulated_ms, self.real_ms(), strict=False)]

    def error(self) -> float:
        if self.case.target is None:
            return mean(self.pair_errors())
        return median(self.emulated_ms) / median(self.real_ms()) - 1

    def memory_error(self) -> float:
        """Only the hybrid cases' real ranks start afresh, and can be compared."""
        if not self.case.layout:
            return 0
        return median(self.emulated_kib) / median(run.peak_kib for run in self.real) - 1

    def verdict(self) -> str:
        if not all(run.is_sound(self.case) for run in self.real):
            return "REJECTED"
        if not self.emulated_ms:
            return "sound"
        if self.case.target is None:
            return "no target"
        met = abs(self.error()) <= self.case.target and abs(self.memory_error()) <= MEMORY_TARGET
        return "ok" if met else "MISS"

    def row(self) -> dict[str, str]:
        times, target = self.real_ms(), self.case.target
        late_us = max(run.late_us for run in self.real)
        row = {
            "case": self.case.name,
            "cores": f"{max(run.cores for run in self.real):.2f}",
            "other": f"{max(run.other_cores for run in self.real):.2f}",
            "late us": f"{late_us:.0f}" if self.case.cluster.latency_us else "-",
            "real ms": f"{median(times):.2f}",
            "range": f"{(max(times) - min(times)) / median(times):.2%}" if times[1:] else "-",
        }
        if self.emulated_ms:
            row |= {
                "emulated ms": f"{median(self.emulated_ms):.2f}",
                "error": f"{self.error():+.2%}",
                "target": f"{target:.0%}" if target else "-",
                "memory": f"{self.memory_error():+.2%}" if self.case.layout else "-",
                "trusted": f"{sum(self.trusted)}/{len(self.trusted)}",
            }
        return row | {"verdict": self.verdict()}


def summarise(results: list[Result]) -> bool:
    """Print the results, and return whether nothing was missed or rejected."""
    rows = [result.row() for result in results]
    print_table([list(rows[0]), *(list(row.values()) for row in rows)])
    print(LEGEND)
    verdicts = [result.verdict() for result in results]

    compared = [r for r in results if r.emulated_ms and r.verdict() != "REJECTED"]
    for result in compared:
        if result.case.target is None:
            errors = result.pair_errors()
            low, high = interval_95(errors)
            print(
                f"{result.case.name}: error {result.error():+.2%}, 95% confidence interval "
                f"{low:+.2%} to {high:+.2%}, from {len(errors)} pairs"
            )
    errors = [abs(r.error()) for r in compared if r.case.workload == "ddp_waits"]
    if len(errors) > 1:
        verdicts.append("ok" if mean(errors) <= MEAN_DDP_TARGET else "MISS")
        print(
            f"DDP with timed waits, {len(errors)} cases: mean absolute error {mean(errors):.2%}, "
            f"target {MEAN_DDP_TARGET:.1%}: {verdicts[-1]}"
        )
    print(", ".join(f"{verdicts.count(word)} {word}" for word in dict.fromkeys(verdicts)))
    return "MISS" not in verdicts and "REJECTED" not in verdicts

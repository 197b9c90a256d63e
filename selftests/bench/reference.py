# SPDX-License-Identifier: MIT
"""Measurements of real ranks, and the file that keeps them for later runs."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from cases import Case
from common import BenchError

# Beyond this the real ranks wait for each other's core, and measure the machine.
MAX_CORES = 1.0
# A late delay line adds to the latency, so by this much at most to a latency-bound time.
MAX_LATE_SHARE = 0.02


@dataclass(frozen=True)
class Measurement:
    """One case in one run of real ranks."""

    step_ms: float
    cores: float
    other_cores: float
    late_us: float
    messages: int = 0
    peak_kib: int = 0

    def is_sound(self, case: Case) -> bool:
        # Ranks that really compute have a core each.
        max_cores = MAX_CORES if case.target else case.cluster.world
        return self.cores <= max_cores and self.late_us <= MAX_LATE_SHARE * case.cluster.latency_us


class Reference:
    """Without a path it starts empty and saves nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._cases: dict[str, list[Measurement]] = {}
        if not path or not path.exists():
            return
        try:
            for key, runs in json.loads(path.read_text()).items():
                self._cases[key] = [Measurement(**run) for run in runs]
        except (AttributeError, TypeError, ValueError) as error:
            raise BenchError(f"{path} is not a saved reference: {error}") from error

    def of(self, case: Case) -> list[Measurement]:
        """Return the case's sound runs, as a list that save() will find again."""
        # Not by name, which would go on matching after the case had been changed.
        key = f"{case.workload} {case.cluster} {case.argument} {case.rank}"
        runs = self._cases.setdefault(key, [])
        runs[:] = [run for run in runs if run.is_sound(case)]
        return runs

    def save(self) -> None:
        if self._path:
            cases = {key: list(map(asdict, runs)) for key, runs in self._cases.items() if runs}
            self._path.write_text(json.dumps(cases, indent=1) + "\n")

# SPDX-License-Identifier: MIT
"""What trainemu is told of a job that has several kinds of parallelism."""

import dataclasses
import functools
import math
import tempfile
from typing import Any

from common import BUILD, BenchError, workload
from emulated import timed

SCHEDULES = ("gpipe", "1f1b", "interleaved")
MICRO_BATCHES = 8
# The fewest, above 2, that divide the micro-batches.
RECORDED_STAGES = 4


@dataclasses.dataclass(frozen=True)
class Layout:
    pp: int = 1
    dp: int = 1
    tp: int = 1
    schedule: str = "1f1b"

    @classmethod
    def parse(cls, words: list[str], world: int) -> "Layout":
        degrees, schedule = {"pp": 1, "dp": 1, "tp": 1}, cls.schedule
        for word in words:
            if word[:2] in degrees and word[2:].isdecimal():
                degrees[word[:2]] = int(word[2:])
            elif word in SCHEDULES:
                schedule = word
            else:
                raise BenchError(f'"{word}" is neither a degree nor a schedule')
        layout = cls(degrees["pp"], degrees["dp"], degrees["tp"], schedule)
        if math.prod(layout.shape) != world:
            raise BenchError(f"{'-'.join(words)} is not a layout of {world} ranks")
        return layout

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.pp, self.dp, self.tp

    @property
    def micro_batches(self) -> int:
        return max(MICRO_BATCHES, self.pp) if self.pp > 1 else 1

    def argument(self, steps: int) -> str:
        return ":".join(map(str, [*self.shape, self.schedule, self.micro_batches, steps]))

    def settings(self) -> list[str]:
        keys = ["pp", "tp", "schedule", "micro_batches"]
        return [f"--set=parallel.{key}={getattr(self, key)}" for key in keys]

    def options(self) -> list[str]:
        if self.pp == 1:
            return self.settings()
        small = Layout(min(self.pp, RECORDED_STAGES), schedule=self.schedule)
        return [*self.settings(), "--replay", recording(small).name]


def stage_times(report: dict[str, Any]) -> list[str]:
    """Return options that repeat what --measure-stages found in that run."""
    return [
        f"--set={section.replace(' ', '.')}.{key}={keys[key]}"
        for section, keys in report["config"].items()
        for key in ("forward", "backward")
        if key in keys
    ]


@functools.cache
def recording(layout: Layout) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    record = [str(BUILD / "bin/trainemu"), "record", f"--world={layout.pp}", "--out", folder.name]
    timed([*record, *layout.settings(), "--", *workload("hybrid_waits", layout.argument(1))])
    return folder

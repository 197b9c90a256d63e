# SPDX-License-Identifier: MIT
"""Runs one check's jobs under trainemu, within its time, and keeps all that they print."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
JOBS = HERE / "jobs"
RESULT = "result: "
GRACE_S = 2


class CheckError(Exception):
    """A check has failed, or none can be made."""


@dataclass(frozen=True)
class Run:
    result: str
    report: dict[str, Any]


def end(process: subprocess.Popen[bytes]) -> None:
    """Let trainemu write its report, and then leave nothing that could hold the GPU."""
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_S)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def reason_in(errors: str) -> str:
    """The last words before trainemu's summary, preferably an exception's."""
    lines = errors.partition("trainemu: summary of")[0].strip().splitlines()
    raised = [line for line in lines if "Error" in line and not line.startswith(" ")]
    return (raised or lines or ["it said nothing"])[-1].strip()


@dataclass
class Runner:
    build: Path
    device: str
    env: Mapping[str, str]
    folder: Path
    deadline: float
    commands: int = 0
    # What has been found so far, should the check run out of time.
    notes: list[str] = field(default_factory=list)

    @property
    def library(self) -> str:
        return "gloo" if self.device == "cpu" else "nccl"

    def execute(self, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> str:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.commands += 1
        out, errors = (self.folder / f"{self.commands}.{name}" for name in ("stdout", "stderr"))
        with out.open("w") as stdout, errors.open("w") as stderr:
            process = subprocess.Popen(
                command,
                env={**os.environ, **self.env, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        try:
            status = process.wait(max(self.deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            raise CheckError(", ".join([*self.notes, "out of time"])) from None
        finally:
            end(process)
        if status:
            raise CheckError(reason_in(errors.read_text(errors="replace")))
        return out.read_text(errors="replace")

    def trainemu(self, *arguments: str, env: Mapping[str, str] | None = None) -> str:
        return self.execute([self.build / "bin" / "trainemu", *arguments], env)

    def run(
        self, job: Sequence[str], world: int, *options: str, env: Mapping[str, str] | None = None
    ) -> Run:
        out = self.folder / f"{self.commands + 1}.run"
        rig = [str(HERE.parent / "rig" / "with-gpu")] if self.device == "rig" else []
        output = self.trainemu(
            *("run", "--world", str(world), "--out", str(out), *options, "--", *rig),
            *(sys.executable, f"{JOBS / job[0]}.py", *job[1:]),
            env=env,
        )
        results = [line for line in output.splitlines() if line.startswith(RESULT)]
        if not results:
            raise CheckError("the job ended without a result")
        run = Run(results[-1].removeprefix(RESULT), json.loads((out / "report.json").read_text()))
        if self.library == "nccl":
            check_messages(run.report.get("nccl"))
        return run


def check_messages(nccl: Mapping[str, int] | None) -> None:
    if not nccl or not nccl["messages"]:
        raise CheckError("the daemon saw no message of NCCL's")
    if nccl["unexpected_sizes"]:
        raise CheckError(f"{nccl['unexpected_sizes']} of {nccl['messages']} sizes were unexpected")

# SPDX-License-Identifier: MIT
"""Runs the jobs that wait between their stages for the test."""

import sys
from pathlib import Path

from rig import NEWEST, WITH_GPU
from runs import read_until, record

JOBS = Path(__file__).resolve().parent / "jobs"
GLOO = [sys.executable, JOBS / "on_gloo.py"]
LAZY_GLOO = ["env", "TORCH_GLOO_LAZY_INIT=1", *GLOO]


def nccl(library=NEWEST, job="on_nccl.py"):
    return ["env", f"NCCL_LIB={library}", WITH_GPU, sys.executable, JOBS / job]


def reached(process, stage):
    """Wait for that, and return the job's process id."""
    return int(read_until(process, f"reached {stage}").split()[-1])


def go_on(*stages):
    for stage in stages:
        Path(stage).touch()


def finish(process):
    """Let the job run to its end, and return what is still printed."""
    go_on("joined", "counted")
    output = process.stdout.read()
    assert process.wait(60) == 0, output
    assert [op["op"] for op in record("op")].count("all_reduce") >= 3
    return output

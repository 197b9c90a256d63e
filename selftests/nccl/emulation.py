# SPDX-License-Identifier: MIT
"""Runs the collectives program under trainemu."""

from rig import COLLECTIVES, NEWEST, WITH_GPU, lines
from runs import record, report, run


def emulate(cases, *options, library=NEWEST, env=None, status=0, **more):
    """Return the program's lines by case. The program checks the values."""
    env = {"NCCL_LIB": str(library), "NCCL_DEBUG": "WARN"} | (env or {})
    done = run([WITH_GPU, COLLECTIVES, *cases.split()], *options, env=env, status=status, **more)
    if status:
        return done
    assert report()["nccl"]["unexpected_sizes"] == 0
    return {line["case"]: line for line in lines(done.stdout)}


def methods():
    return {f"{op['algorithm']}/{op['protocol']}" for op in record("op")}


def durations(kind):
    return [(op["end"] - op["start"]) / 1e9 for op in record("op") if op["op"] == kind]

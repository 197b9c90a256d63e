#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The tracer sees the calls of real NCCL ranks, and claims no more than that."""

import shlex
import subprocess
from pathlib import Path

from rig import COLLECTIVES, NEWEST, OLDEST, REAL_RANKS, WITH_GPU

# isort: split
from harness import SkipError, main, trainemu
from runs import OUT, record, report
from tracing import trace


def trace_ranks(world, cases, *options, library, prefix=()):
    """A shell starts the ranks, and they call NCCL at once."""
    Path("id").unlink(missing_ok=True)
    rank = shlex.join(map(str, [WITH_GPU, COLLECTIVES, "--id", "id", *cases.split()]))
    starts = [f"RANK={n} NCCL_HOSTID=host-{n} {rank} & p{n}=$!" for n in range(world)]
    waits = " && ".join(f"wait $p{n}" for n in range(world))
    env = REAL_RANKS | {"WORLD_SIZE": str(world), "NCCL_LIB": str(library)}
    trace([*prefix, "sh", "-c", "; ".join([*starts, waits])], *options, env=env)
    return record("op")


def test_each_call_with_and_without_debug_information():
    cases = {
        "all_reduce:4096,type=bfloat16": [("all_reduce", 4096, 0, 2)],
        "reduce:2048,root=1,type=float64": [("reduce", 2048, 1, 8)],
        "reduce_scatter:8192": [("reduce_scatter", 8192, 0, 4)],
        "all_gather:1024": [("all_gather", 1024, 0, 1)],
        "broadcast:512,root=1": [("broadcast", 512, 1, 1)],
        "all_to_all:256": [("all_to_all", 256, 0, 1)],
        "gather:128,root=1": [("gather", 128, 1, 1)],
        "scatter:64,root=1": [("scatter", 64, 1, 1)],
        "sendrecv:32": [("send", 32, 0, 1), ("recv", 32, 0, 1)],
    }
    for library in (OLDEST, NEWEST):
        ops = trace_ranks(2, " ".join(cases), "--rank", 1, library=library)
        assert [(op["op"], op["bytes"], op["root"], op["width"]) for op in ops] == [
            op for expected in cases.values() for op in expected
        ]
        assert {(op["library"], op["group"], op["ranks"], op["rank"]) for op in ops} == {
            ("nccl", 0, 2, 1)
        }
        assert report()["nccl"]["version"].startswith("2.")


def test_a_split_communicator_and_the_report():
    cases = "split,block=2,reverse all_reduce:64KiB,repeats=12"
    ops = trace_ranks(3, cases, library=NEWEST)
    assert [(op["ranks"], op["rank"]) for op in ops] == [(2, 1)] * 12
    result = report()
    assert (result["world"], result["rank"]["number"], result["steps"]["total"]) == (3, 0, 12)
    assert result["split_ms"] is result["operations"][0]["bus_bits_per_s"] is None
    summary = trainemu("report", OUT).stdout
    assert "not when the GPU ran it" in summary and "exposed" not in summary


def test_a_job_whose_user_is_unknown_here():
    """As in a container. With another group than the job's, that user cannot look into it."""
    stranger = "setpriv --reuid 54321 --regid 54321 --clear-groups"
    check = f"{stranger} {shlex.join(map(str, [WITH_GPU, 'ls', COLLECTIVES, NEWEST]))}"
    if subprocess.run(check, shell=True, capture_output=True, check=False).returncode:
        raise SkipError("it takes root, and a build that others can read")
    Path.cwd().chmod(0o1777)
    ops = trace_ranks(2, "all_reduce:4096", library=NEWEST, prefix=stranger.split())
    assert [op["bytes"] for op in ops] == [4096], report()["warnings"]


if __name__ == "__main__":
    main()

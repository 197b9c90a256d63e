#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Traces of real jobs, as Perfetto's own trace processor reads them."""

import json
from pathlib import Path

from harness import main, trainemu
from runs import OUT, job, record, run
from trace_processor import query
from tracing import trace

# For the profiler's own conversion from the processor's counter to the wall clock.
SLACK_NS = 50_000
OURS = "select ts, dur, name from slice where name in ('all_reduce', 'wait', 'step', 'warm-up')"
# Those of the same order, and how far ours lies inside at each end.
MARGINS = """
with ours as (
    select row_number() over (order by ts) as n, ts, dur from slice where name = 'all_reduce'
), theirs as (
    select row_number() over (order by ts) as n, ts, dur from slice join thread_track
    on track_id = thread_track.id join thread using (utid) join process using (upid)
    where slice.name = 'gloo:all_reduce' and pid = {pid}
)
select ours.ts - theirs.ts, theirs.ts + theirs.dur - ours.ts - ours.dur
from ours join theirs using (n)"""


def check_lines_up(*traces):
    done = trainemu("report", OUT, *(f"--with={path}" for path in traces))
    margins, ours, theirs = query(
        OUT / "combined.json",
        MARGINS.format(pid=record("process")[0]["pid"]),
        OURS,
        "select count() from slice where name = 'gloo:all_reduce'",
    )
    before, after = map(min, zip(*margins, strict=True))
    print(f"# the least margins are {before} ns before and {after} ns after")
    assert len(margins) == 20 and min(before, after) > -SLACK_NS, margins
    assert theirs == [(20 * len(traces),)]
    return done.stderr, ours


def test_a_run_lines_up_with_the_profiler():
    run(job("profiled", "torch.json"), "--rate", "1gbit")
    warnings, ours = check_lines_up("torch.json")
    assert not warnings and sum(name in ("step", "warm-up") for *_, name in ours) == 19
    # The trace of the run alone is on the same clock.
    files = OUT / "trace.json", Path("torch.json")
    assert len({json.loads(path.read_text())["baseTimeNanoseconds"] for path in files}) == 1
    assert query(OUT / "trace.json", OURS) == [ours]

    run(["true"])
    assert "from another run" in trainemu("report", OUT, "--with", "torch.json", status=2).stderr


def test_so_does_a_traced_job_with_all_its_ranks():
    ranks = 'export WORLD_SIZE=2; RANK=1 "$@" & RANK=0 "$@" && wait $!'
    trace(
        ["sh", "-c", ranks, "sh", *job("profiled", "{rank}.json.gz", f"file://{Path.cwd()}/store")]
    )
    check_lines_up("0.json.gz", "1.json.gz")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""trace.json and report --with, on records and traces that the tests write."""

import gzip
import json
import os
import time
from pathlib import Path

from clusters import cluster
from harness import main, trainemu
from runs import record
from trace_processor import query

MS = 1_000_000
START = 5_000 * MS
BASE = 227 * 7_889_238 * 10**9
# Late in the quarter, where microseconds have the most digits.
OFFSET = 7_800_000 * 10**9 + 1
PID = 77
HOSTILE = '"}]} \\" \\ \x1b[2J %s%n é\nnext'
OP = {"type": "op", "op": "all_reduce", "ranks": 4, "bytes": 1000}


def write_run(*lines, realtime=BASE + OFFSET):
    first = {"type": "run", "format": 1, "start": START, "config": {"cluster": {"world": "4"}}}
    last = {"type": "exit", "time": START + 1000 * MS, "status": 0, "reason": "exited"}
    lines = first | {"realtime": realtime}, {"type": "process", "pid": PID}, *lines, last
    Path("run").mkdir(exist_ok=True)
    Path("run/record.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def event(name="theirs", after_ms=10, pid=PID, base=BASE):
    ts = (BASE - base + OFFSET) // 1000 + 1000 * after_ms
    return {
        "ph": "X",
        "name": name,
        "pid": pid,
        "tid": 7,
        "ts": ts,
        "dur": 5,
        "args": {"a": [{}]},
    }


def write_trace(*events, name="torch.json", base=BASE):
    trace = {"schemaVersion": 1, "traceEvents": events, "baseTimeNanoseconds": base}
    Path(name).write_text(json.dumps(trace, indent=1))
    return Path(name)


def events_in(name):
    return json.loads(Path("run", name).read_text(encoding="utf-8"))["traceEvents"]


def refusal(*traces):
    before = sorted(os.listdir("run"))
    done = trainemu("report", "run", *(f"--with={trace}" for trace in traces), status=2)
    assert sorted(os.listdir("run")) == before
    return done.stderr


def test_perfetto_keeps_steps_that_touch_and_has_marks_and_arguments():
    times = [START + step * 1_000_003 for step in range(1, 301)]
    nccl = {"library": "nccl", "algorithm": "tree", "protocol": "ll", "lag": -7, "late": 3}
    write_run(
        OP | nccl | {"issue": START + MS - 40, "start": START + MS, "end": START + 2 * MS},
        OP | {"op": "recv", "root": 3, "start": START + MS},
        *({"type": "update", "time": each} for each in times),
        {"type": "link", "time": START + 3 * MS, "change": "link rate 1gbit", "config": {}},
        {"type": "fault", "time": START + 4 * MS, "text": HOSTILE},
    )
    trainemu("report", "run")
    steps, marks, arguments = query(
        "run/trace.json",
        "select count(), max(depth) from slice where name in ('step', 'warm-up')",
        f"select ts - {OFFSET}, category, name from slice where dur = 0",
        "select name, key, coalesce(int_value, string_value) from slice join args"
        " using (arg_set_id) where name in ('all_reduce', 'recv')",
    )
    assert steps == [(299, 0)]
    assert marks == [(3 * MS, "change", "link rate 1gbit"), (4 * MS, "fault", HOSTILE)]
    of = {name: {} for name, *_ in arguments}
    for name, key, value in arguments:
        of[name][key.removeprefix("args.")] = value
    call = {"bytes": 1000, "group": 0, "ranks": 4}
    assert of["recv"] == call | {"peer": 3, "unfinished": 1}
    outcome = {"queued_ns": 40, "lag_ns": -7, "host_ns": 3, "bus_bits_per_s": 12_000_000}
    assert of["all_reduce"] == call | outcome | {"algorithm": "tree", "protocol": "ll"}


def test_the_jobs_events_are_kept_and_ours_take_their_base():
    write_run(OP | {"start": START + 10 * MS, "end": START + 11 * MS})
    base = BASE + 10**15
    theirs = event(HOSTILE, base=base)
    path = write_trace(theirs, base=base)
    Path("packed").write_bytes(gzip.compress(path.read_bytes()))
    Path("edited").write_text("\ufeff" + path.read_text(), encoding="utf-8", newline="\r\n")
    for name in path, "packed", "edited":
        assert not trainemu("report", "run", "--with", name).stderr
        first, ours = (each for each in events_in("combined.json") if each["ph"] == "X")
        assert first == theirs and ours["name"] == "all_reduce"
        assert abs(ours["ts"] - theirs["ts"]) < 0.002


def test_the_arrows_and_gpus_of_several_ranks_stay_apart():
    write_run()
    gpu, arrow = event(pid=0), event() | {"ph": "s", "id": 1}
    write_trace(gpu, arrow, event(pid="Spans"), name="a")
    write_trace(gpu, arrow | {"pid": 500}, event(pid="Spans"), name="b")
    warning = trainemu("report", "run", "--with", "a", "--with", "b").stderr
    assert warning.startswith("trainemu: b: warning") and warning.count("\n") == 1
    theirs = [each for each in events_in("combined.json") if each["name"] == "theirs"]
    assert theirs[:2] == [gpu, arrow] and theirs[4]["pid"] == 500
    assert theirs[3]["pid"] > 2**22 and theirs[4]["id"] != 1
    assert (theirs[2]["pid"], theirs[5]["pid"]) == ("Spans", "2: Spans")


def test_a_wrong_file_is_refused_by_name():
    write_run()
    trainemu("report", "run")
    good = write_trace(event()).read_bytes()
    for content, words in (
        (b"", "not a trace from torch.profiler"),
        (b"step,loss\n1,2.5\n", "not a trace from torch.profiler"),
        (Path("run/trace.json").read_bytes(), "not a trace from torch.profiler"),
        (Path("run/record.jsonl").read_bytes(), "not a trace from torch.profiler"),
        (good + good, "damaged"),
        (good.replace(b"baseTime", b"other"), "no baseTimeNanoseconds"),
        (gzip.compress(good)[:-4], "gzip cannot unpack it"),
        *((good[:size], "ends early") for size in range(30, len(good), 23)),
    ):
        Path("wrong").write_bytes(content)
        assert "wrong: " in (error := refusal("wrong")) and words in error, (content, error)
    assert "No such file" in refusal("missing") and "Is a directory" in refusal("run")
    assert "twice" in refusal("torch.json", "./torch.json")
    assert "no events" in refusal(write_trace(name="empty"))
    for after_ms in -1, 1001:
        assert "from another run" in refusal(write_trace(event(after_ms=after_ms), name="other"))
    later = write_trace(event(base=BASE + 1000), name="later", base=BASE + 1000)
    assert "one at a time" in refusal("torch.json", later)
    assert "one run" in trainemu("report", "run", "run", "--with", "torch.json", status=2).stderr


def test_the_jobs_trace_is_never_replaced():
    write_run()
    for name in "run/trace.json", "run/combined.json":
        content = write_trace(event(), name=name).read_bytes()
        assert "another name" in refusal(f"./{name}")
        assert Path(name).read_bytes() == content


def test_a_lasting_cluster_records_the_wall_clock():
    before = time.time_ns()
    with cluster():
        assert before < record("run")[0]["realtime"] < time.time_ns()


def test_a_record_without_the_wall_clock_keeps_its_own():
    write_run(OP | {"start": START + 1, "end": START + 1002}, realtime=None)
    assert "earlier trainemu" in refusal(write_trace(event()))
    trainemu("report", "run")
    (ours,) = (each for each in events_in("trace.json") if each["ph"] == "X")
    assert (ours["ts"], ours["dur"]) == (5_000_000.001, 1.001)


if __name__ == "__main__":
    main()

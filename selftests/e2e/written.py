# SPDX-License-Identifier: MIT
"""Records that the tests write, with times that they choose."""

import json
from pathlib import Path

from harness import trainemu

MS = 1_000_000
MIB = 1 << 20
START = 5_000 * MS
HOSTILE = "<script>alert('x')</script> \"&amp;\" \x1b[2J\x9b\u202e %s%n é\nnext"


def step_lines(time, length, stall, lasts, wait):
    """A step that ends with an all-reduce, and with a wait for it."""
    end = time + length * MS
    cpu = (end - START) // 2
    yield {
        "type": "op",
        "op": "all_reduce",
        "group": 0,
        "ranks": 4,
        "bytes": MIB,
        "width": 4,
        "issue": end - lasts * MS,
        "start": end - lasts * MS,
        "end": end,
        "sent": 3000,
        "received": 2000,
        "stall": stall * MS,
        "cpu": cpu,
    }
    yield {"type": "wait", "start": end - wait * MS, "end": end}
    yield {"type": "update", "time": end, "cpu": cpu, "optimizer": 0}


def write_run(folder, *, steps=10, length=100, stall=0, lasts=50, wait=20, extra=(), **run):
    config = {"cluster": {"world": "4"}, "link": {"rate": "1gbit", "latency": "25us"}}
    first = {"type": "run", "format": 1, "version": "0.1.0", "engine": "user", "rank": 0}
    lines = [first | {"command": ["python", "train.py"], "config": config, "start": START} | run]
    lines.append({"type": "process", "pid": 1, "torch": "2.9.0"})
    for step in range(steps):
        lines += step_lines(START + step * length * MS, length, stall, lasts, wait)
    lines += extra
    usage = {"peak_bytes": 512 * MIB, "scratch_bytes": MIB}
    lines.append({"type": "usage", "daemon_cpu": 250 * MS, "daemon_peak_bytes": 9 * MIB} | usage)
    end = START + steps * length * MS
    lines.append({"type": "exit", "time": end, "status": 0, "reason": "exited"})
    Path(folder).mkdir()
    record = Path(folder, "record.jsonl")
    record.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return record


def report(folder):
    summary = trainemu("report", folder).stdout
    return summary, json.loads(Path(folder, "report.json").read_text(encoding="utf-8"))


def write_sweep(folder, lengths, *, samples=0, key="cluster.world", values=None):
    """`lengths` has each world's steps: None for a run that is pending, 0 for one without any."""
    repeats = len(next(iter(lengths.values())))
    vary = [f"{key}={','.join(map(str, values or lengths))}"]
    Path(folder).mkdir()
    plan = {"format": 1, "vary": vary, "repeats": repeats, "samples": samples, "weak": False}
    Path(folder, "sweep.json").write_text(json.dumps(plan))
    runs = [(world, each[repeat]) for repeat in range(repeats) for world, each in lengths.items()]
    for number, (world, length) in enumerate(runs, 1):
        if length is not None:
            config = {"cluster": {"world": str(world)}}
            steps = 10 if length else 0
            write_run(f"{folder}/run-{number:03}", steps=steps, length=length, config=config)

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""trainemu predict --profile, on records that the tests write."""

import json
from math import isclose
from pathlib import Path

from harness import main
from predictions import ask, predict, refusal

MS = 1_000_000
JOB = "--model gpt2-345m --set model.vocab=0 --rate 100tbit --latency 0 --precision fp32"
GRADIENTS = 12 * 24 * 1024**2 * 4
SUM = "all_reduce", 250, GRADIENTS


def write_record(folder, step, parallel=None, engine="user", library=None, steps=12):
    """`step` has milliseconds of compute, and (operation, milliseconds[, bytes]) for waits."""
    config = {"cluster": {"world": "2"}, "parallel": parallel or {}}
    lines = [
        {"type": "run", "format": 1, "engine": engine, "rank": 0, "config": config, "start": 1}
    ]
    lines += [{"type": "nccl", "version": "2.28.3"}] if library else []
    now = MS
    for part in step * steps:
        if part == "update":
            lines.append({"type": "update", "time": now, "optimizer": 0})
        elif isinstance(part, int):
            now += part * MS
        else:
            size = part[2] if part[2:] else 4096
            span = {"start": now, "end": now + part[1] * MS}
            op = {"op": part[0], "ranks": 2, "root": 1, "bytes": size, "width": 1, "issue": now}
            lines.append(
                {"type": "op", "group": 0} | op | span | ({"library": library} if library else {})
            )
            lines += [] if library else [{"type": "wait"} | span]
            now = span["end"]
    Path(folder).mkdir()
    lines.append({"type": "exit", "time": now, "status": 0, "reason": "exited"})
    Path(folder, "record.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def compute_s(words):
    found = predict(f"{JOB} {words}")
    return found["activity_s"]["compute"], found["activity_s"]["update"], found["validated"]


def test_compute_and_update_carry_over_to_other_strategies():
    write_record("two", [600, SUM, 40, "update"])
    for words, expected in {
        "--world 64 --global-batch 64": (0.6, 0.04),
        "--world 8 --global-batch 32": (2.4, 0.04),
        "--world 8 --global-batch 16 --pp 4": (1.2, 0.01),
        "--world 8 --global-batch 8 --zero 1 --profiled zero=0": (0.6, 0.005),
        "--world 8 --global-batch 8 --profiled layers=6": (2.4, 0.16),
        "--world 8 --global-batch 8 --profiled global_batch=4": (0.3, 0.04),
    }.items():
        *found, _ = compute_s(f"--profile two --micro-batch 1 {words}")
        assert all(map(lambda a, b: isclose(a, b, rel_tol=1e-4), found, expected)), words


def test_the_records_traffic_gives_the_buckets_and_checks_the_model():
    write_record("two", [600, *[("all_reduce", 50, GRADIENTS // 3)] * 3, 40, "update"])
    job = f"{JOB} --profile two --world 8 --global-batch 8 --micro-batch 1"
    found = predict(job)
    assert found["validated"] and [e["count"] for e in found["events"] if e["ranks"]] == [3]
    found = predict(f"{job} --set model.layers=96")
    assert not found["validated"] and "moved 0.25 times" in str(found["warnings"])
    assert predict(f"{job} --set model.layers=96 --profiled layers=24")["validated"]


def test_the_profile_with_the_same_events_counts():
    write_record("whole", [600, SUM, 40, "update"])
    write_record("halved", [450, ("all_reduce", 250), 20, "update"], {"tp": "2"})
    job = "--world 8 --global-batch 8 --micro-batch 1 --profile whole"
    assert isclose(compute_s(f"{job} --profile halved --tp 2")[0], 2 * 0.45, rel_tol=1e-4)
    assert isclose(compute_s(f"{job} --profile halved --tp 1")[0], 0.6, rel_tol=1e-4)
    scaled, _, validated = compute_s(f"{job} --tp 2")
    assert isclose(scaled, 2 * 0.3, rel_tol=0.02) and not validated
    best = json.loads(ask("search", f"{JOB} {job} --profile halved --json").stdout)["best"][0]
    assert best["tp"] == 1


def test_a_traced_pipeline_whose_pattern_is_one_micro_batch():
    step = [100, ("send", 1), ("recv", 5), 200]
    write_record("piped", step, {"pp": "2", "micro_batches": "4"}, "trace", steps=40)
    compute, update, _ = compute_s(
        "--profile piped --world 2 --pp 2 --global-batch 4 --micro-batch 1"
    )
    assert isclose(compute + update, 4 * 0.3, rel_tol=1e-3)


def test_a_trace_of_nccl_is_matched_by_its_step():
    write_record("gpus", [900, ("all_reduce", 0), 1, ("all_gather", 0)], None, "trace", "nccl")
    job = "--model gpt2-345m --profile gpus --micro-batch 1 --world 2 --global-batch 2"
    found = predict(f"{job} --gpu a100")
    assert isclose(found["step_s"], 0.901, rel_tol=1e-4) and "no waits" in str(found["warnings"])
    assert "communication alone" in refusal(f"{job} --gpu a100 --set node.rate=1gbit")
    assert "give --gpu" in refusal(f"{job} --rate 400gbit")


def test_a_profile_that_tells_too_little_is_refused():
    write_record("short", [600, ("all_reduce", 250), "update"], steps=1)
    job = f"{JOB} --world 8 --global-batch 8"
    assert "no steady steps" in refusal(f"{job} --micro-batch 1 --profile short")
    assert "give --profiled micro_batch" in refusal(f"{job} --profile short")
    assert "No such file" in refusal(f"{job} --micro-batch 1 --profile missing")
    assert "there is none" in refusal(f"{job} --profiled layers=2")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""trainemu search."""

import json
import os
import shlex
import signal
import subprocess
import time
from itertools import product
from math import ceil, isclose
from pathlib import Path

from harness import TRAINEMU, main, trainemu
from predictions import ask, predict, refusal, rows_of

JOB = "--model llama2-7b --gpu a100-40gb --world 16 --global-batch 32"
KEYS = "tp cp pp dp ep micro_batch schedule chunks zero shards recompute sequence_parallel swap"


def search(words, **expected):
    return json.loads(ask("search", f"--json {words}", **expected).stdout)


def test_nothing_that_predict_takes_beats_the_winner():
    twos = 1, 2, 4, 8, 16
    keys = twos, twos, twos, (*twos, 32), (1, 2, 4, 8, 16), range(4), ("none", "full"), (0, 1)
    rows = [row for row in product(*keys) if row[0] * row[1] * row[2] <= 16]
    rows = [row for row in rows if (row[5] < 2 and row[2] > 1) or row[2] == row[4] == 1]
    lines = ["tp,cp,pp,micro_batch,chunks,zero,recompute,seq_parallel"]
    Path("all.csv").write_text("\n".join(lines + [",".join(map(str, row)) for row in rows]))
    best = {}
    for row in rows_of("all.csv", JOB):
        if not row["error"] and "may not fit" not in row["beyond_validated"]:
            family = int(row["tp"]), int(row["cp"]), int(row["pp"])
            best[family] = min(best.get(family, 1e9), float(row["predicted_s"]))
    found = search(f"{JOB} --top 100")["best"]
    assert len(best) > 20 and {(s["tp"], s["cp"], s["pp"]) for s in found} == set(best)
    assert [s["step_s"] for s in found] == sorted(s["step_s"] for s in found)
    assert found[0]["step_s"] <= min(best.values()) + 1e-6
    for strategy in found:
        assert strategy["step_s"] <= 1.01 * best[strategy["tp"], strategy["cp"], strategy["pp"]]


def test_each_result_is_what_predict_gives():
    found = search(f"{JOB} --top 4")
    assert len(found["best"]) == 4 and found["complete"]
    for best in found["best"]:
        flags = " ".join(f"--{key.replace('_', '-')} {best[key]}" for key in KEYS.split())
        again = predict(f"{JOB} {flags}")
        assert (again["step_s"], again["memory_bytes"]) == (best["step_s"], best["memory_bytes"])
        assert best["memory_bytes"] <= 40 * 2**30


def test_every_strategy_is_accounted_for_with_any_number_of_threads():
    found = search(f"{JOB} --top 100 --threads 1")
    assert found == search(f"{JOB} --top 100 --threads 7")
    assert found["best"][:3] == search(f"{JOB} --top 3")["best"]
    assert sum(best["folded"] + 1 for best in found["best"]) == found["feasible"]
    rejected = {entry["rule"]: entry for entry in found["rejected"]}
    assert found["evaluated"] == found["feasible"] + rejected["memory"]["count"]
    assert "too much" in rejected["memory"]["example"]
    assert rejected["memory"]["example"] in ask("search", JOB).stdout


def test_what_is_given_stays_and_the_stack_has_a_say():
    for best in search(f"{JOB} --tp 2 --recompute full --schedule interleaved")["best"]:
        assert (best["tp"], best["recompute"], best["chunks"] > 1) == (2, "full", True)
    odd = "--model turing-530b --gpu a100 --world 280 --global-batch 280 --schedule interleaved"
    assert search(odd)["best"][0]["chunks"] % 2
    assert {best["shards"] for best in search(f"{JOB} --shards 2")["best"]} == {2}
    (only,) = search(f"{JOB} --stack composer-fsdp")["best"]
    assert only["dp"] == 16 and only["zero"] >= 2
    experts = search("--model mixtral-8x7b --gpu h100 --world 64 --global-batch 64 --top 99")
    assert {best["ep"] for best in experts["best"]} == {1, 2, 4, 8}


def test_the_winner_comes_with_flags_and_a_command_that_works():
    Path("it's mine.ini").write_text("[link]\nlatency = 3us\n")
    fixed = f'{JOB} --tp 2 --pp 4 --chunks 2 --micro-batch 1 --recompute full -c "it\'s mine.ini"'
    found = search(fixed)
    (best, *_) = found["best"]
    for flag in "tensor-model-parallel-size 2", "num-layers-per-virtual-pipeline-stage 4":
        assert f"--{flag} " in best["flags"]
    cluster = shlex.split(best["run"])[2:-3]
    config = json.loads(trainemu("check", "--json", *cluster).stdout)
    assert config | {"parallel": 0} == found["config"] | {"parallel": 0}
    parallel = [config["parallel"][key] for key in ("tp", "pp", "schedule", "micro_batches")]
    assert parallel == ["2", "4", "interleaved", str(32 // best["dp"])]
    trainemu(*shlex.split(best["run"])[1:], "true")
    titan = search(f"{fixed} --stack torchtitan")["best"][0]["flags"]
    assert "schedule Interleaved1F1B" in titan and "checkpoint.mode full" in titan


def test_the_flags_give_the_winners_layers():
    job = "--model llama3-70b --gpu h100 --world 256 --global-batch 512 --schedule interleaved"
    for best in search(f"{job} --stack torchtitan")["best"]:
        layers = int(best["flags"].split("layers_per_stage ")[1].split()[0])
        assert ceil((80 + 2) / layers) == best["pp"] * best["chunks"]
    job = "--model llama3-405b --gpu h100 --world 1024 --global-batch 1024 --pp 16"
    assert "--account-for-loss-in-pipeline-split" in search(job)["best"][0]["flags"]
    assert "unequal layers" in str(search(f"{job} --stack nanotron")["best"][0]["warnings"])


def test_swapping_is_the_last_resort():
    job = "--model llama3-70b --gpu a100 --global-batch 64 --seq-len 2048"
    assert all(best["swap"] == 0 for best in search(f"{job} --world 64")["best"])
    best = search(f"{job} --world 8")["best"][0]
    assert best["swap"] and isclose(best["host_memory_bytes"], 18 * 70.55e9 / 8, rel_tol=0.05)
    assert "of host memory" in refusal(f"{job} --world 2", "search")
    assert search(f"{job} --world 2", status=2)["best"] == []
    assert "give --world" in refusal(f"{job} --tp 8", "search")


def cpu_s(pid):
    ticks = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def test_an_interrupted_search_prints_the_best_so_far():
    # Numbers with many factors make millions of strategies.
    job = "--model gpt2-345m --set model.heads=720 --set model.hidden=5760 --set model.layers=720"
    job += " --seq-len 1440 --gpu h100 --world 3600 --global-batch 21621600 --rate 1gbit"
    job += " --set gpu.memory=100000GiB --stack pytorch --threads 1 --json --top 1"
    with subprocess.Popen([TRAINEMU, "search", *job.split()], stdout=subprocess.PIPE) as process:
        deadline = time.monotonic() + 120
        while cpu_s(process.pid) < 0.5:
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        found = json.loads(process.communicate(timeout=120)[0])
    assert process.returncode == 128 + signal.SIGINT
    assert not found["complete"] and found["best"][0]["step_s"] > 0


if __name__ == "__main__":
    main()

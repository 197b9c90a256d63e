#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Fabrics, conditions and what-ifs under real Gloo jobs. Times are checked only from below."""

import csv
import json
import sys
from pathlib import Path

from fabric_test import PLUGIN, build_plugin
from harness import ROOT, main, trainemu
from runs import record, report, run, script

EXAMPLES = ROOT / "examples" / "whatif"
LOOP = """
    import datetime
    dist.init_process_group("gloo", timeout=datetime.timedelta(seconds={timeout}))
    optimizer = idle_optimizer()
    for _ in range({steps}):
        time.sleep(0.02)
        gradient = torch.ones(2**16)
        dist.all_reduce(gradient)
        assert gradient.eq(dist.get_world_size()).all()
        optimizer.step()
    dist.destroy_process_group()
"""


def loop(steps=8, timeout=60):
    return script(LOOP.format(steps=steps, timeout=timeout))


def settings(text):
    return [f"--set={setting}" for setting in text.split()]


def modelled_ms(*options):
    words = "--op", "all_reduce", "--size", "256KiB", "--json"
    return json.loads(trainemu("collective", *words, *options).stdout)["time_s"] * 1e3


def test_a_sweep_has_the_topologys_times_and_gives_throughput():
    cluster = "--world=8", "--rate=200mbit", *settings("fabric.leaf_ports=4")
    cluster += (*settings("fabric.placement=scattered fabric.oversubscription=4 link.loss=0.001%"),)
    options = "--vary=collective.algorithm=auto,switch-per-rack", "--samples-per-rank=10"
    trainemu("sweep", *cluster, *options, "--out=out", "--", *loop())
    rows = list(csv.DictReader(Path("out/results.csv").read_text().splitlines()))
    assert len(rows) == 2
    for row in rows:
        alone = modelled_ms(*cluster, f"--set=collective.algorithm={row['collective.algorithm']}")
        assert float(row["step_ms"]) > 20 + 0.95 * alone
        assert abs(float(row["samples_per_s"]) * float(row["step_ms"]) / 80e3 - 1) < 0.001
        assert row["scaling"] == "weak"


def test_the_examples_learn_and_the_what_if_changes_no_value():
    command = script(f"""
        import runpy
        sys.path.insert(0, {str(EXAMPLES)!r})
        for words in "four_bits --plain", "four_bits", "pipe_sgd":
            sys.argv = [*words.split(), "--steps", "4"]
            runpy.run_path(f"{{sys.path[0]}}/{{sys.argv[0]}}.py", run_name="__main__")
    """)
    done = run(command, "--rate=1gbit", f"--set=compression.layers={EXAMPLES}/layers.csv")
    losses = [float(line.split()[-1]) for line in done.stdout.splitlines() if " loss " in line]
    assert losses[3] < losses[0] == losses[4] and losses[11] < losses[8], losses
    sums = [op for op in record("op") if op["op"] == "all_reduce"]
    assert {op["as"] for op in sums} == {"scatter-reduce-allgather"}
    assert all(op["end"] - op["start"] >= op["dictated"] for op in sums)
    assert "nothing of convergence" in done.stderr


def test_the_hooks_codec_is_off_by_half_a_level_at_most():
    sys.path.insert(0, str(EXAMPLES))
    import four_bits
    import torch

    values = torch.rand(8 * 1024)
    rows = four_bits.encode(values)
    assert rows.numel() == 8 * (512 + 8)
    assert 0 < (four_bits.decode(rows) - values).abs().max() <= 0.5 / 15


def test_a_plugin_dictates_until_it_talks_nonsense():
    Path("p.c").write_text(PLUGIN)
    answer = "-DANSWER=op->rate_bits_per_s > 1e9 ? 0.05 : -1"
    plugin = build_plugin("p.c", "-DSYMBOL=trainemu_plugin", "-DVERSION=1", answer)
    done = run(loop(10**6), plugin, "--set=at.1s.rate=1gbit", status=125)
    assert "not a time" in done.stderr
    assert min(op["end"] - op["start"] for op in record("op") if "end" in op) >= 50e6
    assert [line["change"] for line in record("link")] == ["link rate 1gbit"]
    Path("p.so").unlink()
    trainemu("report", "out")


def test_stragglers_hold_each_step_up():
    conditions = "stragglers.scale=5ms peer.9.slowdown=3 peer.5.stalls=200ms peer.5.stall_for=1s"
    conditions += " peer.7.dies=1h"
    run(loop(12), "--rate=10gbit", *settings(conditions), world=64)
    lags = sorted(op["lag"] / 1e6 for op in record("op")[1:])
    assert lags[0] > 20 and lags[-1] > 800
    warnings = str(report()["warnings"])
    assert "peer 5 stalled for 1s" in warnings and "peer 7 was to die" in warnings


def test_a_stalled_peer_runs_into_the_jobs_time_limit():
    done = run(loop(10**6, timeout=3), "--set=peer.2.stalls=200ms", status=1)
    assert "Timed out" in done.stderr and "stalled for ever" in done.stderr


def test_a_job_restarts_after_a_peer_has_died():
    launcher = [sys.executable, "-m", "torch.distributed.run", "--max-restarts=1", loop(30)[1]]
    done = run(launcher, "--set=peer.2.dies=200ms")
    assert "peer 2 died" in done.stderr and "by peer" in done.stderr
    assert len(record("process")) == 2
    faults = " ".join(fault["text"] for fault in record("fault"))
    assert all(words in faults for words in ("peer 2 died", "lost its connections", "an error"))


if __name__ == "__main__":
    main()

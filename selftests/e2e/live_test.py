#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Jobs in clusters that are steered while they run."""

import json
import math
import os
import subprocess

from clusters import cluster, joined, show
from harness import TRAINEMU, main, trainemu
from runs import eventually, job, read_until, record, report, running, script, started

USER = ("--engine", "user")
BEGIN = 'dist.init_process_group("gloo")\ndist.all_reduce(torch.ones(9))\nprint("on", flush=True)\n'
FOREVER = BEGIN + "while True: dist.all_reduce(torch.ones(100_000))"


def await_operations(count):
    target = show()["finished"] + count
    eventually(lambda: show()["finished"] >= target)


def durations_after(change, until=None):
    return [
        operation["end"] - operation["start"]
        for operation in record("op")
        if "end" in operation and change["time"] < operation["start"]
        if not until or operation["end"] < until["time"]
    ]


def check_rates(link):
    """Over the frames of a watch in which operations have ended, they add up to the totals."""
    with running([TRAINEMU, "show", "--watch", "--interval=50ms", "--json"], 60) as watch:
        frames = map(json.loads, watch.stdout)
        first = last = next(frames)
        bits = 0
        while last["finished"] < first["finished"] + 2:
            last = next(frames)
            rates = last["rates"]
            bits += rates["sent_bits_per_s"] * rates["interval_s"]
    assert math.isclose(bits, 8 * (last["sent_bytes"] - first["sent_bytes"]), rel_tol=1e-6)
    assert math.isclose(rates["link_use"] * link, rates["sent_bits_per_s"], rel_tol=0.01)


def test_link_set_slows_a_running_job_and_is_marked():
    os.environ["TRAINEMU_SOCKET"] = f"live-{os.getpid()}"
    with started(script(FOREVER), *USER) as process:
        read_until(process, "on\n")
        await_operations(20)
        for change in ("rate 20mbit", "rate 25gbit", "--peer 2 rate 10mbit"):
            trainemu("link", "set", *change.split())
            await_operations(3)
        check_rates(25e9)
        eventually(lambda: show()["operations"])
        trainemu("down")
        assert process.wait(60) == 0
    slow, fast, slow_peer = record("link")
    # Each rank's link carries 600,000 bytes. Rank 2 is no neighbour of the real rank.
    assert min(durations_after(slow, fast)) > 240e6
    assert min(durations_after(slow_peer)) > 480e6
    assert not report()["trusted"]
    assert any("link rate 20mbit" in warning for warning in report()["warnings"])


def test_a_cluster_outlives_its_jobs_and_their_faults():
    with cluster(*USER):
        with joined(script('os.environ["WORLD_SIZE"] = "3"\n' + BEGIN)) as process:
            read_until(process, "default group has size 3")
            assert process.wait(60) == 2
        assert "size 3" in show()["last_fault"]
        with joined(job("train", "--steps", "9")) as process:
            assert process.stdout.read().count("loss") == 9
            assert process.wait(60) == 0
        eventually(lambda: show()["steps"] == 9)
        last_step = show()["last_step_s"]
        assert "steps      9; the last took" in trainemu("show").stdout
        assert "median" in trainemu("down").stderr
    times = [update["time"] for update in record("update")]
    assert len(times) == 9 and round(last_step * 1e9) == times[-1] - times[-2]


def test_a_job_from_the_shell_of_an_earlier_cluster_is_told_so():
    with cluster(*USER):
        lines = trainemu("env").stdout
    command = ["sh", "-c", lines + 'exec "$@"', "sh", *script(BEGIN)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 125
    assert "its cluster is down" in done.stderr


def test_an_intruder_is_refused_and_down_ends_the_job():
    with cluster(*USER, "--rate", "1mbit"), joined(script(FOREVER)) as process:
        read_until(process, "on\n")
        with joined(script(BEGIN, "intruder.py")) as intruder:
            read_until(intruder, "one at a time can be real")
        assert show()["job"] == process.pid
        eventually(lambda: "waits for the modelled link" in trainemu("show").stdout)
        trainemu("down")
        read_until(process, "the cluster was taken down")
        assert process.wait(60) == 125


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""up, env, show, link and down, without a job."""

import json
import os
import signal
import subprocess
from pathlib import Path

from clusters import cluster, show
from harness import ROOT, TRAINEMU, main, trainemu
from runs import OUT, eventually, processes, read_until, record, report

USER = ("--engine", "user")


def test_a_cluster_comes_up_and_goes_down():
    with cluster(*USER, "--rate", "1gbit", "--rank", 2) as name:
        status = show()
        assert (status["socket"], status["engine"], status["rank"]) == (name, "user", 2)
        assert status["folder"] == str(OUT.resolve())
        assert "rate 1gbit, latency 12us" in trainemu("show").stdout
        assert "1gbit" in trainemu("down").stderr
        assert not processes()
        assert "no cluster is up" in trainemu("show", status=1).stderr
    assert report()["exit"]["reason"] == "down"


def test_env_joins_and_leaves():
    script = (
        'eval "$("$0" env)"; eval "$("$0" env)"; echo "$WORLD_SIZE|$LD_PRELOAD|$TRAINEMU_SOCKET"\n'
        'eval "$("$0" env --unset)"; env | grep -c -e ^TRAINEMU_[AS] -e ^RANK -e ^LD_PRELOAD'
    )
    with cluster(*USER, world=9) as name:
        done = subprocess.run(
            ["sh", "-c", script, TRAINEMU],
            env=os.environ | {"ASAN_OPTIONS": "verify_asan_link_order=0"},
            capture_output=True,
            text=True,
            check=False,
        )
    shim = TRAINEMU.parents[1] / "lib/trainemu/shim.so"
    assert done.stdout == f"9|{shim}|{name}\n0\n", done


def test_two_clusters_must_be_told_apart():
    with cluster(*USER) as first, cluster(*USER, world=8, out="other") as second:
        refusal = trainemu("show", status=2, env={"TRAINEMU_SOCKET": ""}).stderr
        assert first in refusal and second in refusal
        assert show()["world"] == 8
        assert "up already" in trainemu("up", "--world", 2, "--out", "third", status=2).stderr
        assert not Path("third").exists()


def test_link_set_before_a_job_describes_the_cluster():
    with cluster(*USER):
        trainemu("link", "set", "rate", "2.5gbit", "latency", "1ms")
        trainemu("link", "set", "--peer", "1-2", "rate", "1gbit", "delay", "3ms")
        trainemu("link", "set", "--peer", "2", "rate", "auto")
        config = show()["config"]
    assert config["link"]["rate"] == "2500mbit"
    assert config["peer 1"] == {"delay": "3ms", "rate": "1gbit"}
    assert config["peer 2"] == {"delay": "3ms"}
    assert record("link")[0]["change"] == "link rate 2.5gbit latency 1ms"
    assert report()["config"] == config


def test_timed_changes_come_in_the_order_of_their_times():
    with cluster(*USER):
        trainemu("link", "set", "--after", "1h", "rate", "1kbit")
        trainemu("link", "set", "--after", "500ms", "rate", "1mbit")
        eventually(lambda: show()["config"]["link"]["rate"] == "1mbit")
        assert [change["change"] for change in show()["pending"]] == ["link rate 1kbit"]


def test_a_wrong_change_changes_nothing():
    with cluster(*USER):
        before = show()["config"]
        for words, cause in [
            ("rate 1gbit latency 5", "needs a unit"),
            ("rat 1gbit", 'did you mean "rate"'),
            ("rate", "needs a value"),
            ("--peer 3-4 latency 1ms", "ranks are 0 to 3"),
            ("--peer 1 queue 1MiB", "cannot go with --peer"),
            ("delay 1ms", "needs --peer"),
            ("rate 1gbit loss 101%", "out of range"),
        ]:
            assert cause in trainemu("link", "set", *words.split(), status=2).stderr, words
        assert show()["config"] == before
    assert not record("link")


def test_what_needs_packets_is_refused_without_them():
    done = trainemu("up", "--world", 2, *USER, "--set", "link.mode=packet", status=2)
    assert "the kernel engine" in done.stderr


def test_the_services_command_stops_on_a_signal():
    unit = (ROOT / "conf/trainemu.service").read_text()
    words = unit.split("ExecStart=")[1].splitlines()[0].split()[1:-1]
    words[words.index("-c") + 1] = ROOT / "examples/cluster.ini"
    with subprocess.Popen(
        [TRAINEMU, *words, *USER], stderr=subprocess.STDOUT, stdout=subprocess.PIPE, text=True
    ) as process:
        read_until(process, "up as")
        process.send_signal(signal.SIGTERM)
        read_until(process, "summary of")
        assert process.wait(60) == 0
    assert json.loads(next(Path().glob("*/report.json")).read_text())["exit"]["reason"] == "down"


def test_a_dead_daemon_leaves_a_report():
    with cluster(*USER):
        os.kill(show()["pid"], signal.SIGKILL)
        eventually(lambda: not processes())
    assert report()["exit"]["reason"] == "failed"
    assert "the daemon died" in (OUT / "log.txt").read_text()


if __name__ == "__main__":
    main()

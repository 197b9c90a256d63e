#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""show --watch, without a job. The live tests have one with."""

import json
import os
import signal
import subprocess
from pathlib import Path

from clusters import cluster, show
from harness import TRAINEMU, main, trainemu
from runs import read_until, running
from terminals import COLOUR, terminal

WATCH = "show", "--watch", "--interval", "50ms"
SECOND_SCREEN, FIRST_SCREEN = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"


def last_frame(opened):
    """The lines of the last that is whole."""
    frame = opened.text.rpartition("\x1b[J")[0].rpartition("\x1b[H")[2]
    return COLOUR.sub("", frame).replace("\x1b[K", "").splitlines()


def test_a_pipe_gets_plain_frames_until_the_cluster_ends():
    with cluster("--rate", "1gbit"), running([TRAINEMU, *WATCH], 60) as process:
        once = trainemu("show").stdout
        assert process.stdout.read(len(once) + 1) == once + "\n"
        read_until(process, "0 bit/s sent and 0 bit/s received; 0% of the link")
        trainemu("link", "set", "rate", "2gbit")
        read_until(process, "rate 2gbit")
        trainemu("down")
        rest = process.stdout.read()
        assert process.wait() == 0
    assert rest.endswith("\n\ntrainemu: the cluster has ended\n") and "\x1b" not in rest


def test_json_has_a_line_for_each_frame():
    shared = "--set", "cluster.ranks_per_node=2"
    with cluster(*shared), running([TRAINEMU, *WATCH, "--json"], 60) as process:
        first, second = (json.loads(process.stdout.readline()) for _ in range(2))
        assert first == show() | {"time_s": first["time_s"], "rates": None}
    rates = second["rates"]
    assert abs(rates.pop("interval_s") - (second["time_s"] - first["time_s"])) < 1e-6
    idle = dict.fromkeys(["operations_per_s", "sent_bits_per_s", "received_bits_per_s"], 0)
    assert rates == idle | {"steps_per_s": None, "link_use": None}


def test_it_keeps_to_its_cluster():
    with cluster(), running([TRAINEMU, *WATCH], 60) as process:
        read_until(process, "rank 0 of 4")
        process.send_signal(signal.SIGSTOP)
        trainemu("down")
        trainemu("up", "--world", 9, "--out", "other")
        process.send_signal(signal.SIGCONT)
        assert "of 9" not in process.stdout.read() and process.wait() == 0


def test_it_ends_when_its_output_fails():
    with cluster(), Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [TRAINEMU, *WATCH], stdout=full, stderr=subprocess.PIPE, timeout=60, check=False
        )
    assert done.returncode == 125 and b"cannot write to standard output" in done.stderr


def test_a_terminal_is_fitted_and_restored():
    peers = [f"--set=peer.{rank}.delay={rank}ms" for rank in range(1, 4)]
    slowly = "show", "--watch", "--interval", "3600s"
    with cluster(*peers, out="é" * 40), terminal(*slowly, rows=7, columns=30) as opened:
        opened.read_until(lambda: last_frame(opened))
        lines = last_frame(opened)
        assert (len(lines), max(map(len, lines)), lines[-1]) == (6, 29, "  and 3 more lines")
        opened.resize(40, 200)
        opened.read_until(lambda: last_frame(opened) == trainemu("show").stdout.splitlines())
        os.write(opened.fd, b"\x1a")  # Ctrl-Z, which does not stop a process without a shell
        opened.read_until(lambda: FIRST_SCREEN + SECOND_SCREEN + "\x1b[H" in opened.text)
        os.write(opened.fd, b"\x03")
        assert opened.finish() == -signal.SIGINT
    assert opened.text.startswith(SECOND_SCREEN)
    assert opened.text.rfind(FIRST_SCREEN) > opened.text.rfind(SECOND_SCREEN)


def test_the_last_frame_stays_on_a_terminal():
    with cluster(), terminal(*WATCH, env={"NO_COLOR": "1"}) as opened:
        opened.read_until(lambda: "operations/s" in opened.text)
        trainemu("down")
        assert opened.finish() == 0
    left = opened.text.partition(FIRST_SCREEN)[2]
    assert "rank 0 of 4" in left and left.endswith("the cluster has ended\n")
    assert not COLOUR.search(opened.text)


def test_a_dumb_terminal_is_like_a_pipe():
    with cluster(), terminal(*WATCH, env={"TERM": "dumb"}) as opened:
        opened.read_until(lambda: "operations/s" in opened.text)
    assert "\x1b" not in opened.text


def test_usage():
    for words, complaint in (
        ("--interval 1s", "goes with --watch"),
        ("--watch --interval 2", "unit"),
        ("--watch --interval 0", "from 50ms"),
        ("--watch 2s", 'unexpected argument "2s"'),
    ):
        assert complaint in trainemu("show", *words.split(), status=2).stderr
    trainemu(*WATCH, status=1, env={"TRAINEMU_SOCKET": f"none {os.getpid()}"})


if __name__ == "__main__":
    main()

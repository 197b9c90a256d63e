#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""NVIDIA's libnccl on the kernel engine."""

from emulation import durations, emulate, methods
from harness import main
from rig import NEWEST, OLDEST
from runs import record, report

KERNEL = ("--engine", "kernel", "--watchdog", "1h", "--rate", "50mbit", "--rank", 1)
CASES = "all_reduce:4 all_reduce:1MiB all_gather:3072 broadcast:1MiB,root=1 sendrecv:200000"


def run_cases(library, *options):
    emulate(CASES, *KERNEL, *options, world=3, library=library, timeout=540)
    assert methods() >= {"ring/simple", "p2p/simple"} and "/ll" in str(methods())
    assert durations("all_reduce")[1] > 4 / 3 * 2**20 * 8 / 50e6
    assert sum(op["sent"] for op in record("op")) > 2**21


def test_the_oldest_release_over_the_nic():
    run_cases(OLDEST)
    assert report()["mode"] == "packet"


def test_the_newest_release_thinned():
    run_cases(NEWEST, "--set", "link.mode=message", "--set", "link.thinning=on")
    assert report()["nccl"]["thinning"]


def test_a_group_inside_a_node_has_the_nodes_rate():
    nodes = "--set", "cluster.ranks_per_node=2", "--set", "node.rate=20mbit"
    emulate("all_reduce:1MiB", *KERNEL, *nodes, world=2, timeout=540)
    assert report()["mode"] == "message" and durations("all_reduce")[0] > 2**20 * 8 / 20e6
    assert record("op")[0]["end"] - record("op")[0]["start"] > record("op")[0]["dictated"]


if __name__ == "__main__":
    main()

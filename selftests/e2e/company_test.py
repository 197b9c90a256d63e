#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Several real ranks."""

import re
import sys

from harness import main, trainemu
from runs import job, record, report, run, script


def test_a_real_node_shares_values_and_keeps_its_own_traffic():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    command = [*torchrun, *job("company", "gloo", 4, 2)[1:]]
    done = run(command, "--rank", 4, "--set", "cluster.ranks_per_node=2", world=8)
    assert {"rank 4 agrees", "rank 5 agrees"} <= {*done.stdout.splitlines()}
    assert {op["ranks"] for op in record("op")} == {8, 4}
    assert report()["real_ranks"] == 2


def test_traffic_between_real_nodes_crosses_their_links():
    done = run(job("company", "gloo", 2, 2), "--rank", "2-3", "--rate", "20mbit", world=4)
    assert done.stdout.count("agrees") == 2
    (received,) = [op for op in record("op") if op["op"] == "recv"]
    assert (received["end"] - received["start"]) / 1e9 > 8 * received["bytes"] / 20e6
    assert not received.get("invented")


def test_validate_compares_real_ranks_with_one_of_them():
    command = script("""
        dist.init_process_group("gloo")
        for _ in range(9):
            time.sleep(0.02)
            dist.all_reduce(torch.ones(1000))
            dist.all_reduce(torch.ones(10))
        dist.destroy_process_group()
    """)
    arguments = "--world", 2, "--set", "cluster.ranks_per_node=1", "--out", "both"
    printed = trainemu("validate", *arguments, "--", *command).stdout
    real, emulated, error = re.search(r"step +([\d.]+) ms +([\d.]+) ms +(\S+)%", printed).groups()
    assert abs(100 * (float(emulated) / float(real) - 1) - float(error)) < 0.2


if __name__ == "__main__":
    main()

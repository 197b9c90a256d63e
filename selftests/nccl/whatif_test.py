#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""RDMA fabrics, what-ifs and conditions under NVIDIA's libnccl."""

import json

from emulation import durations, emulate
from harness import main, trainemu
from rig import OLDEST
from runs import record, report


def test_an_rdma_fabric_dictates_what_collective_computes():
    cluster = "--fabric=infiniband-hdr", "--rate=50mbit", "--set=cluster.ranks_per_node=8"
    cases = "all_reduce:4MiB all_gather:4MiB broadcast:1MiB,root=3 all_to_all:64KiB sendrecv:4000"
    emulate(cases, "--rank", 9, *cluster, world=32, library=OLDEST)
    for op in record("op")[:2]:
        words = "--library=nccl", f"--op={op['op']}", "--size=4MiB", "--world=32", "--json"
        model = json.loads(trainemu("collective", *cluster, *words).stdout)
        assert op["dictated"] == round(model["time_s"] * 1e9) <= op["end"] - op["start"]
        assert op["as"] == f"{model['algorithm']}/{model['protocol']}"
    assert "not its CPU load" in str(report()["warnings"])


def test_compression_outruns_the_link_and_a_topology_does_not():
    once = 2**23 * 8 / 100e6
    emulate("all_reduce:8MiB", "--rate=100mbit", "--set=compression.bits=1")
    assert 1.5 * once / 31 < record("op")[0]["dictated"] / 1e9 < 1.5 * once / 25
    fabric = "leaf_ports=2", "oversubscription=4", "placement=scattered"
    emulate("all_reduce:1MiB", "--rate=100mbit", *(f"--set=fabric.{key}" for key in fabric))
    assert durations("all_reduce")[0] > 4 * 1.5 * once / 8


def test_queued_kernels_meet_a_stragglers_delay_once():
    emulate("all_reduce:4,repeats=12,queued", "--set=peer.2.delay=200ms")
    lags = [op["lag"] for op in record("op")]
    assert lags[0] == 200e6 and min(lags) < 100e6


def test_a_dead_peer_is_an_error_of_nccls():
    done = emulate("all_reduce:1MiB abort:1MiB,late=2000", "--set=peer.2.dies=1ms")
    assert "peer 2 died" in str(report()["warnings"]), done
    assert len([op for op in record("op") if "end" in op]) == 1


if __name__ == "__main__":
    main()

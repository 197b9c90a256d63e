#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""NCCL with nodes, pipelines and several real ranks."""

import sys

from emulation import durations, emulate
from rig import JOBS, WITH_GPU, harness, torch_has_cuda

# isort: split
from runs import job, record, report, run

# Each real rank has the same stand-in GPU, which NCCL allows only on different hosts.
OWN_GPU = "sh", "-c", 'NCCL_HOSTID=host-$RANK RIG_CROWDED=1 exec "$@"', "sh", WITH_GPU


def need_torch():
    if not torch_has_cuda():
        raise harness.SkipError("this PyTorch is not built for CUDA")


def test_a_group_inside_a_node_does_not_use_the_nic():
    on_wire = 2 * 3 / 4 * 8 * 2**20 / 20e6
    emulate("all_reduce:1MiB", "--rate", "20mbit", "--set", "cluster.ranks_per_node=4")
    assert all(op["local"] for op in record("op")) and max(durations("all_reduce")) < on_wire


def test_real_ranks_share_values_and_keep_their_own_traffic():
    need_torch()
    command = [*OWN_GPU, *job("company", "nccl", 4, 2)]
    done = run(command, "--rank", "4-5", "--set", "cluster.ranks_per_node=2", world=8)
    assert done.stdout.count("agrees") == 2
    assert {op["ranks"] for op in record("op")} == {8, 4}


def test_a_stage_replays_its_shapes_and_waits_for_the_others():
    need_torch()
    command = [*OWN_GPU, sys.executable, JOBS / "stages.py"]
    options = "--world", 2, "--set", "parallel.pp=2", "--out", "shapes"
    assert "vote 2" in harness.trainemu("record", *options, "--", *command).stdout
    layout = [f"--set=parallel.{key}" for key in ("pp=2", "schedule=gpipe", "micro_batches=4")]
    answers = "--replay", "shapes", "--override", "all_reduce:4b=int32:9"
    done = run(command, "--rank", 1, *layout, "--set=peer.0.backward=60ms", *answers, world=2)
    assert "size 12345, vote 9" in done.stdout and "--override" in done.stderr
    assert report()["step_ms"]["median"] > 4 * 60 + 4 * 10


if __name__ == "__main__":
    harness.main()

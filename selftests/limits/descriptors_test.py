#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""An operation with more peers than descriptors says how many it needs, and that is enough."""

import re
import shutil

from caps import capped_run
from harness import main
from rig import COLLECTIVES, NEWEST, OLDEST, WITH_GPU
from runs import OUT, processes, script

LIMIT = 200


def check(command, purpose, *options, world=300, limit=LIMIT):
    """Return the number that was asked for."""
    shutil.rmtree(OUT, ignore_errors=True)
    errors = capped_run([f"-n {limit}"], command, *options, world=world)
    told = re.search(rf"{purpose} in .* needs about (\d+) descriptors, .* is {limit}:", errors)
    assert told and not processes(), errors
    shutil.rmtree(OUT)
    capped_run([f"-n {told[1]}"], command, *options, world=world, status=0)
    return int(told[1])


def gloo(source, lazy=1):
    begin = 'dist.init_process_group("gloo")\nblocks = torch.ones(dist.get_world_size())\n'
    end = "\ndist.destroy_process_group()"
    return ["env", f"TORCH_GLOO_LAZY_INIT={lazy}", *script(begin + source + end)]


def nccl(cases, *variables, library=NEWEST):
    return ["env", f"NCCL_LIB={library}", *variables, WITH_GPU, COLLECTIVES, *cases.split()]


ALL_TO_ALL = "for _ in range(2): dist.all_to_all_single(blocks.clone(), blocks)"


def test_gloo_all_to_all():
    assert 300 < check(gloo(ALL_TO_ALL), "all_to_all") < 400


def test_gloo_counts_only_the_peers_that_have_a_chunk():
    source = "dist.reduce(torch.ones(100), 0)\ndist.gather(blocks[:1], list(blocks.split(1)))"
    assert 300 < check(gloo(source), "gather") < 400


def test_gloo_connecting_at_once():
    assert 300 < check(gloo("dist.barrier()", lazy=0), "connecting") < 400


def test_the_daemon_needs_those_of_all_real_ranks():
    assert 600 < check(gloo(ALL_TO_ALL), "all_to_all", "--rank=0-1", limit=400) < 1000


def test_nccl_all_to_all():
    for library in OLDEST, NEWEST:
        command = nccl("sendrecv:4 all_to_all:1200,repeats=2", library=library)
        assert 600 < check(command, "sends and receives") < 850


def test_nccl_with_several_channels_for_each_peer():
    assert check(nccl("all_to_all:160"), "sends and receives", world=40, limit=80) > 2 * 2 * 39


def test_nccl_gather():
    assert 300 < check(nccl("gather:1200,root=0"), "sends and receives") < 550


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Jobs in the largest world, and the largest all-to-all that 20,000 descriptors allow."""

import resource

from caps import capped_run
from harness import SkipError, main
from runs import report, script

DESCRIPTORS = 20_000
BEGIN = 'dist.init_process_group("gloo")\nones = torch.ones(dist.get_world_size())\n'


def run(source, *options, world):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < DESCRIPTORS:
        raise SkipError(f"this needs {DESCRIPTORS} descriptors")
    command = script(BEGIN + source + "\ndist.destroy_process_group()")
    errors = capped_run([f"-n {DESCRIPTORS}"], command, *options, world=world, status=0)
    assert report()["daemon"]["peak_memory_bytes"] < 256 << 20
    return errors


def test_the_largest_world():
    source = """
dist.broadcast(ones[:1000], 0)
dist.all_reduce(ones[:1])
dist.all_reduce(ones[1:2], group=dist.new_group(range(1, 131_072, 2)))
dist.barrier()
assert ones[:2].tolist() == [131_072, 65_536]"""
    run(source, "--rank=77777", world=131_072)


def test_a_long_start_is_not_taken_for_a_stopped_job():
    source = """
dist.all_to_all_single(ones.clone(), ones)
dist.all_gather_into_tensor(ones, torch.ones(1))"""
    errors = run(source, "--watchdog=1s", "--latency=0", world=16_384)
    assert "waits for Gloo to connect to" in errors and "stopped?" not in errors, errors


if __name__ == "__main__":
    main()

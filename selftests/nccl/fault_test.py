#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Libraries and jobs that the peers cannot work with. None may hang."""

import os
import subprocess

from clusters import cluster, joined, show
from emulation import emulate
from harness import main, trainemu
from rig import COLLECTIVES, JOBS, NEWEST, PROGRAMS, WITH_GPU
from runs import eventually, read_until, run


def compile_job(name, *options):
    subprocess.run([os.environ.get("CC", "cc"), JOBS / name, *options], check=True)


def impostor(version, status, ranks=4):
    compile_job("impostor.c", "-DLIBRARY", "-shared", "-fPIC", "-o", "libnccl.so.2")
    compile_job("impostor.c", "-DPROGRAM", "-L.", "-l:libnccl.so.2", "-o", "job")
    env = {"IMPOSTOR_VERSION": str(version), "LD_LIBRARY_PATH": f".:{PROGRAMS}/lib"}
    return run(["./job", ranks], env=env, status=status).stderr


def test_an_old_or_unknown_release_is_refused_with_the_cure():
    for version, name in (22707, "2.27.7"), (29901, "2.99.1"):
        errors = impostor(version, 125)
        assert name in errors and "pip install" in errors


def test_a_static_nccl_is_refused():
    compile_job("impostor.c", "-o", "job")
    assert "linked statically" in run(["./job", 4], status=2).stderr


def test_another_world_is_refused():
    assert "has size 3, but the world has 4" in impostor(22809, 2, ranks=3)


def test_a_surprise_names_the_version_the_communicator_and_what_was_awaited():
    errors = impostor(22809, 125)
    assert "NCCL 2.28.9, communicator 0 (rank 0 of 4): its check-in of 8 bytes" in errors
    assert "the root awaits the real rank's check-in" in errors


def test_ll128_is_refused_by_name():
    done = emulate("all_reduce:1MiB", env={"NCCL_PROTO": "LL128"}, status=125)
    assert "NCCL has chosen LL128" in done.stderr


def test_an_all_to_all_says_how_many_descriptors_it_needs():
    limited = ["sh", "-c", 'ulimit -n 200 && exec "$@"', "sh", WITH_GPU, COLLECTIVES]
    errors = run([*limited, "all_to_all:8000"], world=2000, status=125).stderr
    assert "receives in group 0 (2000 ranks) needs about 41" in errors, errors
    assert "descriptors, and the limit is 200:" in errors


def test_a_kernel_that_stands_still_ends_the_job():
    compile_job("mute.c", "-shared", "-fPIC", "-o", "mute.so")
    command = ["sh", "-c", 'LD_PRELOAD="$LD_PRELOAD:./mute.so" exec "$@"', "sh"]
    command += [WITH_GPU, COLLECTIVES, "all_reduce:8MiB"]
    env = {"NCCL_LIB": str(NEWEST), "NCCL_ALGO": "Ring"}
    errors = run(command, "--watchdog", "1s", "--rate", "1gbit", env=env, status=125).stderr
    assert "NCCL 2.32.7, communicator 0 (rank 0 of 4): nothing has moved" in errors
    assert "all_reduce awaits the real rank's message to rank 1" in errors


def test_a_cluster_shows_a_kernel_and_ends_its_job_when_it_goes_down():
    command = ["env", f"NCCL_LIB={NEWEST}", WITH_GPU, COLLECTIVES, "all_reduce:8MiB"]
    with cluster("--engine", "user", "--rate", "100kbit"), joined(command) as process:
        eventually(lambda: "waits for the modelled link" in trainemu("show").stdout)
        assert show()["operations"][0]["bytes"] == 8 << 20
        trainemu("down")
        read_until(process, "the cluster was taken down")
        assert process.wait(60) == 125


if __name__ == "__main__":
    main()

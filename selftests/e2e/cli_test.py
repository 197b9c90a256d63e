#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The command line, and all of trainemu run that needs no PyTorch."""

import json
import math
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

from harness import BUILD, TRAINEMU, main, trainemu
from runs import OUT, processes, read_until, report, run, started


def test_help_and_mistyped_subcommands():
    for name in ("run", "check", "collective", "report", "doctor"):
        assert name in trainemu("--help").stdout
        assert f"Usage: trainemu {name}" in trainemu(name, "--help").stdout
    assert 'did you mean "report"' in trainemu("reprot", status=2).stderr


def test_all_errors_come_at_once_and_nothing_runs():
    options = "--rank 9 --steps 0 --duration 5 --engine usr --rate fast"
    done = run(["touch", "ran"], *options.split(), status=2)
    for flag in options.split()[::2]:
        assert f"trainemu: {flag}: " in done.stderr, flag
    assert not os.listdir()


def test_what_cannot_be_emulated_is_named():
    for options, cause in {
        "--rank 2-4": "outside ranks 0 to 3",
        "--set link.mode=packet --set compression.bits=4": "no what-if",
        "--set cluster.ranks_per_node=3": "ranks_per_node",
    }.items():
        assert cause in run(["true"], *options.split(), status=2).stderr
    assert "no command" in run([], status=2).stderr


def test_each_real_rank_is_started_whatever_its_script_is_given():
    Path("job.py").write_text("echo $RANK $LOCAL_RANK")
    done = run(["sh", "job.py", "--strategy", "deepspeed"], "--rank", "2-3")
    assert sorted(done.stdout.splitlines()) == ["2 0", "3 1"]
    assert "only torchrun" in trainemu("validate", "--world", 2, "--", "deepspeed", status=2).stderr


def test_exit_statuses_are_the_jobs():
    assert run(["sh", "-c", "echo out; exit 7"], status=7).stdout == "out\n"
    assert report()["step_ms"] is None and not report()["trusted"]
    run(["sh", "-c", "kill -SEGV $$"], status=128 + signal.SIGSEGV)
    assert 'cannot run "no-such-job"' in run(["no-such-job"], status=127).stderr


def test_inherited_identities_are_made_to_agree():
    inherited = {"SLURM_PROCID": "0", "SLURM_NTASKS": "1", "OMPI_COMM_WORLD_SIZE": "8", "RANK": "1"}
    lines = run(["env"], "--rank", 3, world=32, env=inherited).stdout.splitlines()
    expected = "RANK=3 WORLD_SIZE=32 SLURM_PROCID=3 SLURM_NTASKS=32 OMPI_COMM_WORLD_SIZE=32"
    assert set(expected.split()) < set(lines)
    assert not any(line.startswith("PMI_SIZE") for line in lines)


def test_launchers_for_other_hosts_are_refused():
    for name in ("srun", "mpirun.openmpi", "ssh"):
        Path(name).write_text("#!/bin/sh\ntouch ran\n")
        Path(name).chmod(0o755)
        for command in ([f"./{name}", "job"], ["sh", "-c", f"./{name} job; touch ran"]):
            assert f"{name} would start processes on other hosts" in run(command, status=2).stderr
            assert not Path("ran").exists()
    run(["./ssh", "host", "git-upload-pack 'repository'"])
    assert Path("ran").exists()


def test_out_never_overwrites():
    trainemu("run", "--world", 2, "--out", "a/b", "--", "true")
    before = Path("a/b/record.jsonl").read_text()
    for out in ("a/b", "a", "a/b/record.jsonl", ""):
        assert "--out" in trainemu("run", "--world", 2, "--out", out, "true", status=2).stderr
    assert Path("a/b/record.jsonl").read_text() == before
    for _ in range(3):
        trainemu("run", "--world", 2, "true")
    assert len(list(Path().glob("trainemu-*/report.json"))) == 3


def test_arguments_stay_text():
    command = ["true", 'a "b" \\ \n', "é$(x)"]
    run(command)
    assert report()["command"] == command


def test_duration_ends_even_a_stubborn_job_and_its_orphans():
    run(["sh", "-c", "trap '' TERM; (setsid sleep 600 &); sleep 600"], "--duration", "300ms")
    assert report()["exit"] == {"status": 0, "reason": "duration"}
    assert not processes()


def test_the_shells_own_children_are_left_alone():
    command = f"'{TRAINEMU}' run --world 2 true 2> >(cat)"
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=True)
    assert "summary of" in done.stdout


def test_signals_reach_the_job():
    source = "trap 'echo got it' USR1; trap 'exit 9' TERM; echo on; while :; do sleep 0.05; done"
    with started(["sh", "-c", source]) as process:
        read_until(process, "on\n")
        process.send_signal(signal.SIGUSR1)
        read_until(process, "got it")
        process.terminate()
        assert process.wait(60) == 9


def test_the_job_keeps_the_terminal():
    # One process: a shell can lose an interrupt that comes while it starts the next.
    job = ["sed", "-u", "s/^/heard /", "/dev/tty"]
    child, terminal = pty.fork()
    if not child:
        # A shell starts background commands with this ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(TRAINEMU, [TRAINEMU, "run", "--world", "2", "--out", OUT, *job])
    os.write(terminal, b"this\n")
    shown = b""
    while b"heard this" not in shown:
        shown += os.read(terminal, 1000)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 128 + signal.SIGINT
    os.close(terminal)
    assert report()["exit"]["reason"] == "signal"


def test_a_copy_in_an_awkward_folder_preloads_its_shim():
    for part in ("bin", "lib/trainemu"):
        shutil.copytree(BUILD / part, Path("my tools:1", part))
    command = ["my tools:1/bin/trainemu", "run", "--world", "2", "cat", "/proc/self/maps"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "my tools:1/lib/trainemu/shim.so" in done.stdout


def time_s(operation, size, *options, world=8):
    link = ("--rate", "1gbit", "--latency", 0, "--set", "link.framing=none")
    arguments = ("--library", "gloo", "--op", operation, "--size", size, "--json")
    done = trainemu("collective", "--world", world, *link, *options, *arguments)
    return json.loads(done.stdout)["time_s"]


def test_large_collectives_take_their_bytes_time():
    once = (64 << 20) * 8 / 1e9
    for operation, factor in {
        "all_reduce": 2 * 7 / 8,
        "reduce_scatter": 2 * 7 / 8,
        "all_gather": 7 / 8,
        "all_to_all": 7 / 8 * (1 + 4 / 7),  # four of its receives wait behind its sends
        "gather": 7 / 8,
        "scatter": 7 / 8,
        "send": 1,
    }.items():
        assert math.isclose(time_s(operation, "64MiB"), factor * once, rel_tol=0.01), operation
    assert 3 * once < time_s("broadcast", "64MiB") < 7 * once


def test_a_barrier_grows_with_the_logarithm_of_the_world():
    small, large = (time_s("barrier", 0, "--latency", "1ms", world=n) for n in (16, 65536))
    assert math.isclose(large / small, 4, rel_tol=0.01)


def test_collective_names_what_is_wrong():
    errors = trainemu("collective", "--op", "allreduce", "--size", 5, status=2).stderr
    assert 'did you mean "all_reduce"' in errors and "--size" in errors and "world" in errors
    for options, cause in {"--algorithm tree": "nccl", "--size 9999999GiB": "too large"}.items():
        arguments = ("--world", 4, "--op", "gather", "--size", "1k", *options.split())
        assert cause in trainemu("collective", *arguments, status=2).stderr


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Steps are found, and counted, in jobs that know nothing of trainemu."""

import math
import os

from harness import main, trainemu
from runs import OUT, job, processes, record, report, run, running, script

GRADIENT_BYTES = 4 * (384 * 384 + 384) * 4


def test_accumulation_evaluation_and_data_workers():
    options = "--steps 12 --micro-batches 3 --evaluate-every 5 --workers 1"
    done = run(job("train", *options.split()), "--rate", "1gbit")
    assert done.stderr.index("checkpoints and metrics") < done.stderr.index("summary of")
    result = report()
    assert (result["steps"]["method"], result["steps"]["total"]) == ("optimizer", 12)
    assert (result["world"], result["engine"], result["format"]) == (4, "user", 1)
    assert result["config"]["link"]["rate"] == "1gbit"
    assert math.isclose(result["bytes"]["sent_per_step"], 1.5 * GRADIENT_BYTES, rel_tol=0.01)
    assert math.isclose(sum(result["split_ms"].values()), result["step_ms"]["median"], rel_tol=1e-3)
    assert min(result["split_ms"].values()) > 0
    assert result["rank"]["peak_memory_bytes"] > 50 << 20
    assert result["rank"]["cpu_cores"] > 0
    trainemu("report", OUT)
    assert (OUT / "report.html").exists()


def test_the_step_limit_counts_updates_and_not_layers():
    done = run(job("train", "--shard", "--micro-batches", "4"), "--steps", 3)
    result = report()
    assert "ending the job after 3 steps" in done.stderr
    assert (result["steps"]["total"], result["exit"]["reason"]) == (3, "steps")
    assert not result["trusted"]
    assert any("too few steady steps" in warning for warning in result["warnings"])
    assert not processes()


def test_a_loop_without_an_optimiser_after_a_set_up_that_repeats():
    command = script("""
        dist.init_process_group("gloo")
        for _ in range(12):
            dist.broadcast(torch.zeros(100), 0)
        dist.barrier()
        while True:
            for size in (10_000, 20_000, 30_000):
                dist.all_reduce(torch.zeros(size))
    """)
    run(command, "--steps", 10)
    steps = report()["steps"]
    assert (steps["method"], steps["pattern_length"], steps["total"]) == ("pattern", 3, 10)


def test_an_optimiser_that_calls_its_parent_and_predates_the_group():
    command = script("""
        class Clipped(torch.optim.SGD):
            def step(self):
                super().step()
        weights = [torch.zeros(1, requires_grad=True)]
        torch.optim.SGD(weights)
        optimizer = Clipped(weights)
        dist.init_process_group("gloo")
        for _ in range(4):
            for _ in range(20):
                dist.all_reduce(torch.zeros(10_000))
            optimizer.step()
    """)
    run(command, "--steps", 6)
    assert (report()["steps"]["total"], report()["exit"]["reason"]) == (4, "exited")


def test_two_jobs_in_one_run_are_not_trusted():
    command = script("""
        dist.init_process_group("gloo")
        optimizer = idle_optimizer()
        for _ in range(2):
            dist.all_reduce(torch.zeros(10_000))
            optimizer.step()
    """)
    run(["sh", "-c", '"$@" && "$@"', "sh", *command])
    assert any("several processes trained" in warning for warning in report()["warnings"])


def test_a_link_beyond_any_host_is_not_trusted():
    run(
        job("train"),
        "--steps",
        12,
        "--rate",
        "100tbit",
        "--latency",
        0,
        "--set",
        "cluster.host_delay=0",
    )
    result = report()
    assert not result["trusted"]
    assert any("this host's doing" in warning for warning in result["warnings"])
    assert 0 < result["modelled_step_ms"] < result["step_ms"]["median"]


CROWDED = """
import signal
dist.init_process_group("gloo")
os.sched_setaffinity(0, os.sched_getaffinity(int(sys.argv[1])))
os.kill(int(sys.argv[1]), signal.SIGCONT)
for _ in range(12):
    end = time.thread_time() + 0.04
    while time.thread_time() < end:
        pass
    dist.all_reduce(torch.zeros(1))
os.kill(int(sys.argv[1]), signal.SIGKILL)
"""


def test_a_job_that_shares_its_processor_is_not_trusted():
    with running(["sh", "-c", "kill -STOP $$; while :; do :; done"], 120) as rival:
        os.sched_setaffinity(rival.pid, [min(os.sched_getaffinity(0))])
        run([*script(CROWDED), rival.pid])
    assert sum(line["queued"] for line in record("crowding")) > 1e8
    assert any("processors that other work had" in warning for warning in report()["warnings"])


SPUN = """
dist.init_process_group("gloo")
dist.barrier()
family = open(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read().split()
for _ in range(9):
    time.sleep(0.02)
    print(open(f"/proc/{family[0]}/stat").read().split()[2], end="")
"""


def test_a_spinning_daemon_does_not_sleep():
    assert run(script(SPUN), "--spin").stdout.count("R") > 6
    assert record("run")[0]["spin"]
    assert "--spin is for the user" in run(["true"], "--spin", "--engine=kernel", status=2).stderr


if __name__ == "__main__":
    main()

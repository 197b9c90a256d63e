#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Real jobs are recorded through uprobes, and are none the worse for it."""

import contextlib
import ctypes
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from harness import TRAINEMU, SkipError, main, trainemu
from runs import JOBS, OUT, eventually, job, processes, read_until, record, report, running
from tracing import needs_bpf, trace

PR_CAPBSET_DROP, CAP_SYS_ADMIN = 24, 21
GRADIENT_BYTES = 4 * (384 * 384 + 384) * 4


def test_wrong_options_are_named_and_nothing_runs():
    for options, cause in {
        "": "no job to trace",
        "--pid 1 -- touch ran": "not both",
        "--pid 999999999": "there is no process 999999999",
        "--rank 0-1 -- touch ran": "--rank: ",
        "--world 2 --rank 2 -- touch ran": "outside ranks 0 to 1",
        "--world 3 --set parallel.tp=2 -- touch ran": "does not divide",
        "--rate fast -- touch ran": "--rate: ",
        "--buffer 2GiB -- touch ran": "the most is 1GiB",
        "--duration 0 -- touch ran": "must be more than 0",
        "--steps 3 -- touch ran": "unknown option --steps",
    }.items():
        assert cause in trainemu("trace", *options.split(), status=2).stderr, options
    assert not os.listdir()


def unprivileged(*command):
    return subprocess.run(
        command,
        # This fails for a user who has nothing to give up.
        preexec_fn=lambda: ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN, 0, 0, 0),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def test_without_privilege_it_says_what_it_needs():
    capabilities = unprivileged("grep", "CapEff", "/proc/self/status").stdout.split()[1]
    if int(capabilities, 16) >> CAP_SYS_ADMIN & 1:
        raise SkipError("CAP_SYS_ADMIN is inherited here")
    done = unprivileged(TRAINEMU, "trace", "--out", OUT, "--", "touch", "ran")
    assert (done.returncode, done.stdout, os.listdir()) == (125, "", []), done.stderr
    if "not in this build" in done.stderr:
        raise SkipError(done.stderr.strip())
    assert "needs root, or the capability CAP_SYS_ADMIN" in done.stderr


def test_the_job_keeps_its_output_and_status():
    assert trace(["sh", "-c", "echo hello; exit 3"], status=3).stdout == "hello\n"
    assert not report()["trusted"]
    assert "no operation of Gloo's or NCCL's was seen" in " ".join(report()["warnings"])
    assert "is not empty" in trainemu("trace", "--out", OUT, "--", "true", status=2).stderr
    trace(["sh", "-c", "kill -USR1 $$"], status=128 + signal.SIGUSR1)
    trace(["./missing"], status=127)
    trace(["sleep", "600"], "--duration", "100ms")
    assert report()["exit"] == {"status": 0, "reason": "duration"}
    assert not processes()


def test_a_command_is_not_left_at_the_gate_of_a_dead_tracer():
    needs_bpf()
    command = ["sh", "-c", "echo on; sleep 600"]
    with running([TRAINEMU, "trace", "--out", OUT, "--", *command], 120) as front:
        read_until(front, "on\n")
        eventually(lambda: "trainemu-trace" in processes())
        os.kill(processes()["trainemu-trace"], signal.SIGKILL)
        read_until(front, "the tracer died")
        assert front.wait() == 125
    assert not processes()


def test_a_trace_under_nohup_outlasts_a_hangup():
    needs_bpf()
    with running(["sleep", 600], 120) as idle:
        words = ["nohup", TRAINEMU, "trace", "--out", OUT, "--pid", idle.pid]
        with running(words, 120) as front:
            read_until(front, "tracing process")
            front.send_signal(signal.SIGHUP)
            status = Path(f"/proc/{front.pid}/status")
            eventually(lambda: re.search(r"ShdPnd:\t0+\n", status.read_text()))
            idle.kill()
            assert front.wait() == 0
    assert report()["exit"]["reason"] == "gone"


def by_issue():
    return sorted(record("op"), key=lambda op: op["issue"])


def test_each_operation_of_a_forked_rank():
    assert "caught" in trace(job("traced", 3, "everything"), "--rank", 1).stdout
    ops = by_issue()
    assert [(op["op"], op["bytes"], op["root"], op["width"]) for op in ops] == [
        ("all_reduce", 8000, 0, 8),
        ("reduce", 1200, 2, 4),
        ("broadcast", 1600, 1, 1),
        ("all_gather", 600, 0, 1),
        ("gather", 720, 0, 1),
        ("scatter", 840, 2, 1),
        ("all_to_all", 960, 0, 1),
        ("all_to_all", 24, 0, 1),
        ("barrier", 0, 0, 1),
        ("send", 44, 0, 1),
        ("recv", 48, 2, 1),
        ("recv", 52, 2, 1),
        ("all_reduce", 20, 0, 4),
        *[("all_reduce", 40_000, 0, 4), ("broadcast", 80_000, 0, 1)] * 10,
        ("all_reduce", 28, 0, 4),
        ("barrier", 0, 0, 1),
    ]
    places = {op["bytes"]: (op["group"], op["ranks"], op["rank"]) for op in ops}
    assert (places.pop(20), places.pop(28)) == ((1, 2, 0), (2, 3, 1))
    assert set(places.values()) == {(0, 3, 1)}
    assert "end" not in ops.pop(-2)
    assert all(op["issue"] <= op["start"] < op["end"] for op in ops)
    assert all(op["issue"] < op["start"] for op in ops if op["op"] not in ("send", "recv"))

    # The others hold these up until the rank sleeps, which on a busy host may be for a lock.
    held = [op for op in ops if op["bytes"] in (840, 40_000)]
    waits = record("wait")
    assert sum(any(w["start"] < op["end"] <= w["end"] for w in waits) for op in held) > 5
    assert all(op["end"] in [wait["end"] for wait in waits] for op in ops if op["op"] == "recv")
    result = report()
    assert (result["engine"], result["world"], result["rank"]["number"]) == ("trace", 3, 1)
    assert (result["steps"]["total"], result["steps"]["pattern_length"]) == (10, 2)


def test_ranks_of_torchrun_and_their_report():
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    options = "--rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
    # Without the shim, a worker of Gloo's can abort a Python that is finalising.
    Path("job.py").write_text(
        (JOBS / "train.py").read_text() + "import os\nprint(flush=True)\nos._exit(0)\n"
    )
    command = [*launcher, *options.split(), "job.py", "--steps", 12]
    done = trace(command, "--set", "parallel.tp=2", env={"GLOO_SOCKET_IFNAME": "lo"})
    assert done.stdout.count("loss") == 24
    result = report()
    assert (result["world"], result["rank"]["number"], result["mode"]) == (2, 0, None)
    assert (result["config"]["cluster"]["world"], result["config"]["parallel"]["tp"]) == ("2", "2")
    assert "world = 2" in (OUT / "config.ini").read_text()
    gradients = [op for op in record("op") if op["op"] == "all_reduce" and op["bytes"] > 1000]
    assert sum(op["bytes"] for op in gradients) == 12 * GRADIENT_BYTES
    assert result["step_ms"]["median"] > 0 and result["split_ms"]["compute"] > 0
    assert result["modelled_step_ms"] is result["bytes"]["sent"] is None
    assert not result["invented"]

    summary = trainemu("report", OUT).stdout
    assert "2 real ranks, traced at rank 0" in summary
    for text in (summary, trainemu("report", OUT, OUT).stdout, (OUT / "trace.json").read_text()):
        assert not re.search("gbit|modelled|invented|this host added", text), text


def children(pid):
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{pid}\n" in status.read_text():
                found.append(int(status.parent.name))
    return found


def has_probes(pid):
    """A probe makes a private copy of its page of code."""
    code = r" r-xp [^\n]*libtorch_cpu\.so\n.*?^Anonymous: +(\d+)"
    return re.search(code, Path(f"/proc/{pid}/smaps").read_text(), re.M | re.S)[1] != "0"


@contextlib.contextmanager
def attached(pid, *options):
    shutil.rmtree(OUT, ignore_errors=True)
    with running([TRAINEMU, "trace", "--out", OUT, "--pid", pid, *options], 120) as tracer:
        read_until(tracer, "tracing process")
        yield tracer
        output = tracer.stdout.read()
        assert tracer.wait() == 0 and "summary of" in output, output


def burst(ranks, number, count):
    Path("draft").write_text(str(count))
    Path("draft").rename(str(number))
    if count:
        read_until(ranks, f"ready for {number + 1}")


def all_reduces():
    return [op["bytes"] for op in record("op") if op["op"] == "all_reduce"]


def test_a_running_job_and_lost_events():
    needs_bpf()
    with running(job("traced", 2, "bursts"), 240) as ranks:
        read_until(ranks, "ready for 0")
        first, second = (int(Path(f"rank-{rank}").read_text()) for rank in range(2))

        # Rank 0 runs the same code, but is no descendant of rank 1.
        with attached(second) as tracer:
            assert has_probes(second) and not has_probes(first)
            burst(ranks, 0, 20)
            tracer.send_signal(signal.SIGINT)
        assert all_reduces() == [4] * 20
        assert (report()["rank"]["number"], report()["exit"]["reason"]) == (1, "detached")

        with attached(ranks.pid, "--buffer", "4KiB") as tracer:
            (reader,) = children(tracer.pid)
            os.kill(reader, signal.SIGSTOP)
            try:
                eventually(lambda: "\tT (stopped)" in Path(f"/proc/{reader}/status").read_text())
                burst(ranks, 1, 300)
            finally:
                os.kill(reader, signal.SIGCONT)
            tracer.terminate()
        lost = re.search(r"(\d+) of \d+ events were lost", " ".join(report()["warnings"]))
        assert int(lost[1]) >= 300 - len(all_reduces()) > 0
        assert not report()["trusted"]

        with attached(ranks.pid, "--duration", "100ms"):
            pass
        assert report()["exit"]["reason"] == "duration"

        with attached(ranks.pid):
            burst(ranks, 2, 10)
            burst(ranks, 3, 0)
        assert all_reduces() == [12] * 10
        assert (report()["rank"]["number"], report()["exit"]["reason"]) == (0, "gone")
        assert ranks.wait() == 0


if __name__ == "__main__":
    main()

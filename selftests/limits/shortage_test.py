#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""A full disk, too few descriptors and a stopped job. Each has a message, and keeps the record."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from caps import capped, capped_run, under
from clusters import joined
from harness import TRAINEMU, SkipError, main, trainemu
from runs import OUT, eventually, processes, read_until, record, report, running, script, started
from staging import GLOO, finish, go_on, nccl, reached

BEGIN = 'dist.init_process_group("gloo")\ndist.all_reduce(torch.ones(9))\n'
LONG = BEGIN + "for _ in range(100_000): dist.all_reduce(torch.ones(9))"
KEPT = "once there is room, run: trainemu report out"


@contextlib.contextmanager
def small_disk(size):
    """Yield a path to one. It is mounted only in the namespace of the process that holds it."""
    Path("disk").mkdir()
    mount = f"mount -t tmpfs -o size={size} none disk && echo mounted && exec sleep 600"
    with running(["unshare", "--map-root-user", "--mount", "sh", "-c", mount], 600) as holder:
        line = holder.stdout.readline().strip()
        if line != "mounted":
            raise SkipError(f"cannot mount a small disk: {line}")
        yield Path(f"/proc/{holder.pid}/cwd/disk")


def check_what_is_kept():
    assert (OUT / "record.jsonl").read_text().count('"all_reduce"') > 100
    assert "the record ends early" in trainemu("report", OUT).stdout


def test_a_full_disk():
    with small_disk("128k") as disk:
        OUT.symlink_to(disk)
        errors = capped_run((), script(LONG))
        OUT.unlink()
        shutil.copytree(disk, OUT)
    assert "cannot write the record: No space left on device" in errors
    assert "summary of out" in errors and KEPT in errors
    check_what_is_kept()
    assert not processes()


def test_a_disk_that_is_full_at_the_start_is_left_as_it_was():
    with small_disk("4k") as disk:
        (disk / "other").write_text("x")
        errors = trainemu("run", "--world", 2, "--out", disk / "out", "true", status=125).stderr
        assert "config.ini: No space left on device" in errors
        assert [path.name for path in disk.iterdir()] == ["other"]


def test_a_limit_on_the_size_of_files():
    errors = capped_run(["-f 128"], script(LONG))
    assert "cannot write the record: File too large" in errors and KEPT in errors
    assert "File too large" in capped(["-f 1"], "report", OUT, status=125)
    check_what_is_kept()


def test_that_limit_still_ends_the_job_itself():
    command = ["dd", "if=/dev/zero", "of=large", "bs=1M", "count=1"]
    capped_run(["-f 128", "-c 0"], command, status=128 + signal.SIGXFSZ)


def test_a_lasting_cluster_tells_its_job_of_a_full_disk():
    os.environ["TRAINEMU_SOCKET"] = f"full-{os.getpid()}"
    try:
        capped(["-f 128"], "up", "--world", 4, "--engine", "user", "--out", OUT, status=0)
        with joined(script(LONG)) as process:
            read_until(process, "cannot write the record: File too large")
            assert process.wait(60)
        eventually(lambda: not processes())
    finally:
        trainemu("down", status=None)
        del os.environ["TRAINEMU_SOCKET"]
    check_what_is_kept()


def check_too_few_descriptors(errors):
    assert 'too many open files; raise "ulimit -Hn"' in errors, errors
    assert "too many open files" in record("fault")[0]["text"]
    assert record("op") and report()["exit"]["reason"] == "failed"
    assert not processes()


def test_too_few_descriptors_for_the_daemon():
    source = """import resource
daemon = int(open(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read().split()[0])
resource.prlimit(daemon, resource.RLIMIT_NOFILE, (128, 128))
dist.new_group()"""
    check_too_few_descriptors(capped_run((), script(BEGIN + source), world=100))


def test_too_few_descriptors_for_the_job():
    source = """import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (160, 160))
dist.new_group()"""
    check_too_few_descriptors(capped_run((), script(BEGIN + source), world=100))


def test_too_few_descriptors_for_nccl():
    go_on("joined", "counted")
    for limit in range(20, 200, 4):
        shutil.rmtree(OUT, ignore_errors=True)
        words = under([f"-n {limit}"], TRAINEMU, "run", "--world", 4, "--out", OUT, "--", *nccl())
        with running(["env", "NCCL_DEBUG=WARN", *words], 120) as process:
            output = process.stdout.read()
            if not process.wait():
                break
        assert "too many open files" in output.lower(), (limit, output)
        assert report()["exit"]["status"] == process.returncode
    assert limit > 20 and record("op")


def test_too_few_descriptors_to_begin():
    for limit in range(4, 40):
        shutil.rmtree(OUT, ignore_errors=True)
        words = under([f"-n {limit}"], TRAINEMU, "run", "--world", 2, "--out", OUT, "true")
        done = subprocess.run(words, capture_output=True, text=True, timeout=60, check=False)
        if not done.returncode:
            break
        assert done.returncode == 125, (limit, done)
        assert "too many open files" in done.stderr.lower(), (limit, done)
    assert limit > 4 and report()["exit"]["status"] == 0


def record_has(text):
    return text in (OUT / "record.jsonl").read_text()


def check_the_stop_is_noted():
    assert ["is stopped" in fault["text"] for fault in record("fault")].count(True) == 1
    assert [note["untrusted"] for note in record("note") if "was stopped" in note["text"]] == [True]


def test_a_job_is_stopped_and_continued():
    for command in GLOO, nccl():
        with started(command, "--rate", "100kbit") as process:
            job = reached(process, "joined")
            go_on("joined")
            eventually(lambda: record_has('"op"'))
            os.kill(job, signal.SIGSTOP)
            read_until(process, f"process {job} is stopped")
            os.kill(job, signal.SIGCONT)
            finish(process)
        check_the_stop_is_noted()
        for stage in "joined", "counted":
            Path(stage).unlink()


def test_a_job_that_is_stopped_while_it_makes_a_group_is_not_refused():
    command = script("""
        import signal
        class Stopping(dist.Store):
            def set(self, key, value):
                if key.endswith("cpu//0/0"):
                    os.write(1, f"reached it as {os.getpid()}\\n".encode())
                    os.kill(os.getpid(), signal.SIGSTOP)
                inner.set(key, value)
            def get(self, key): return inner.get(key)
            def wait(self, *arguments): return inner.wait(*arguments)
        inner, store = dist.TCPStore("127.0.0.1", 1), Stopping()
        dist.init_process_group("gloo", store=store, rank=0, world_size=4)
        dist.barrier()
    """)
    with started(command) as process:
        job = reached(process, "it")
        read_until(process, "is stopped")
        # Longer than a group has to publish its address.
        time.sleep(4)
        os.kill(job, signal.SIGCONT)
        output = process.stdout.read()
        assert process.wait(60) == 0, output
    assert record("op")


def test_ctrl_z_and_fg():
    """The terminal sends these to the whole group, which has trainemu but not the daemon."""
    own_group = "import os, sys; os.setpgid(0, 0); os.execv(sys.argv[1], sys.argv[1:])"
    words = [GLOO[0], "-c", own_group, TRAINEMU, "run", "--world", 4, "--out", OUT, "--", *GLOO]
    go_on("joined")
    with running(words, 120) as process:
        reached(process, "counted")
        os.killpg(process.pid, signal.SIGTSTP)
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        read_until(process, "is stopped")
        eventually(lambda: record_has("was stopped"))
        assert len(record("op")) == 2
        os.killpg(process.pid, signal.SIGCONT)
        assert "the job was stopped for a while" in finish(process)
    check_the_stop_is_noted()


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Jobs that go wrong once they have peers, and a daemon that does."""

import os
import signal
import sys

from harness import main, trainemu
from runs import OUT, eventually, processes, read_until, record, report, run, script, started

BEGIN = 'dist.init_process_group("gloo")\ndist.all_reduce(torch.ones(9))\nprint("on", flush=True)\n'
FOREVER = BEGIN + "while True: dist.all_reduce(torch.ones(100_000))"


def test_a_crash_in_mid_operation_keeps_the_record():
    source = "dist.all_reduce(torch.ones(10**7), async_op=True); time.sleep(1); os.abort()"
    run(script(BEGIN + source), "--rate", "10mbit", status=128 + signal.SIGABRT)
    assert ["end" in operation for operation in record("op")] == [True, False]
    assert report()["exit"]["reason"] == "signal"
    assert not processes()


def test_the_interpreter_outlasts_a_late_worker_of_gloo():
    source = """
def linger(_):
    time.sleep(0.2)
    print("the worker is done", flush=True)
future = dist.all_reduce(torch.ones(9), async_op=True).get_future()
future.then(linger)
future.wait()"""
    assert "the worker is done" in run(script(BEGIN + source), "--latency", "50ms").stdout


def test_an_all_to_all_says_how_many_descriptors_it_needs():
    command = script(BEGIN + "dist.all_to_all_single(torch.ones(2000), torch.ones(2000))")
    limited = ["sh", "-c", 'ulimit -n 200 && exec "$@"', "sh", *command]
    errors = run(limited, world=2000, status=125).stderr
    assert "all_to_all in group 0 (2000 ranks) needs about 20" in errors, errors
    assert "descriptors, and the limit is 200:" in errors


def test_an_interrupt():
    with started(script(FOREVER)) as process:
        read_until(process, "on\n")
        process.send_signal(signal.SIGINT)
        read_until(process, "KeyboardInterrupt")
        read_until(process, "summary of")
        assert process.wait(60) == 128 + signal.SIGINT
    assert record("op")
    assert not processes()


def test_the_job_fails_when_the_daemon_dies():
    with started(script(FOREVER)) as process:
        read_until(process, "on\n")
        os.kill(processes()["trainemud"], signal.SIGKILL)
        read_until(process, "the daemon died")
        assert process.wait(60) == 125
    assert not report()["trusted"]
    assert '"fault"' in (OUT / "record.jsonl").read_text().splitlines()[-2]
    assert not processes()


def test_nothing_outlives_a_killed_run():
    with started(["sh", "-c", " ".join(script(BEGIN + "time.sleep(600)")) + "; true"]) as process:
        read_until(process, "on\n")
        process.kill()
    eventually(lambda: not processes())
    assert record("op")


def test_the_watchdog_names_an_operation_and_a_key():
    source = """
dist.all_reduce(torch.ones(4096), group=dist.new_group([0, 3]))
dist.TCPStore("127.0.0.1", 1).get("from_a_peer")"""
    delay = ("--set", "peer.3.delay=3s")
    with started(script(BEGIN + source), "--watchdog", "500ms", *delay) as process:
        line = read_until(process, "all_reduce of 16KiB in group 1 (2 ranks)")
        assert "waits for a peer that is" in line
        read_until(process, 'waits for the key "/from_a_peer"')
        eventually(lambda: "from_a_peer" in (OUT / "record.jsonl").read_text())
    assert any("all_reduce of 16KiB" in fault["text"] for fault in record("fault"))


def test_a_timeout_of_the_jobs_own_is_the_jobs_to_handle():
    command = script("""
        from datetime import timedelta
        dist.init_process_group("gloo")
        hasty = dist.new_group(timeout=timedelta(seconds=3))
        try:
            dist.all_reduce(torch.ones(10**7), group=hasty)
        except RuntimeError as error:
            print("caught", "Timed out" in str(error), file=sys.stderr)
        time.sleep(2)
    """)
    done = run(command, "--rate", "1mbit", "--watchdog", "2s")
    assert "waits for" not in done.stderr.partition("caught True")[2]
    assert "caught True" in done.stderr


def test_an_old_pytorch_is_refused_by_name():
    done = run(script('torch.__version__ = "2.3.1"\n' + BEGIN), status=125)
    assert "PyTorch 2.3.1 is not supported" in done.stderr
    assert "on\n" not in done.stdout


def test_a_job_without_the_shim_is_stopped():
    done = run(["env", "-u", "LD_PRELOAD", *script(BEGIN)], status=125)
    assert "the shim did not see" in done.stderr


def test_doctor():
    assert "right result" in trainemu("doctor", "--python", sys.executable).stdout
    done = trainemu("doctor", "--python", "no-such-python", status=1)
    assert 'cannot run "no-such-python"' in done.stdout
    trainemu("doctor", "--python", "true", status=1)


if __name__ == "__main__":
    main()

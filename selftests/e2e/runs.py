# SPDX-License-Identifier: MIT
"""Runs jobs under trainemu, and reads what they leave behind."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

from harness import TRAINEMU, trainemu

JOBS = Path(__file__).resolve().parent / "jobs"
OUT = Path("out")
PREAMBLE = """import os, sys, time, torch, torch.distributed as dist

def idle_optimizer():
    # It only marks steps, and importing the compiler for it would take as long as PyTorch did.
    import types
    compiler = types.SimpleNamespace(disable=lambda f, *_, **__: f, graph_break=lambda: None)
    torch._dynamo = sys.modules["torch._dynamo"] = compiler
    return torch.optim.SGD([torch.zeros(1)], lr=1)

"""


def script(source, name="job.py"):
    Path(name).write_text(PREAMBLE + textwrap.dedent(source))
    return [sys.executable, name]


def job(name, *arguments):
    return [sys.executable, JOBS / f"{name}.py", *arguments]


def run(command, *options, world=4, **expected):
    shutil.rmtree(OUT, ignore_errors=True)
    return trainemu("run", "--world", world, "--out", OUT, *options, "--", *command, **expected)


@contextlib.contextmanager
def running(words, seconds):
    """Yield a process, with both of its outputs in one pipe. It is killed after `seconds`."""
    with subprocess.Popen(
        list(map(str, words)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell starts background commands with this ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        deadline = threading.Timer(seconds, process.kill)
        deadline.start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()


def started(command, *options):
    shutil.rmtree(OUT, ignore_errors=True)
    return running([TRAINEMU, "run", "--world", 4, "--out", OUT, *options, "--", *command], 120)


def read_until(process, text):
    lines = []
    for line in process.stdout:
        assert "Sanitizer" not in line and "runtime error:" not in line, line
        if text in line:
            return line
        lines.append(line)
    raise AssertionError(f'"{text}" never came:\n{"".join(lines)}')


def report():
    return json.loads((OUT / "report.json").read_text())


def record(kind):
    lines = map(json.loads, (OUT / "record.jsonl").read_text().splitlines())
    return [line for line in lines if line["type"] == kind]


def processes():
    """Those that work in this test's folder, by name. They can only be its own."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int(entry.name) != os.getpid() and (entry / "cwd").readlink().is_relative_to(
                Path.cwd()
            ):
                found[(entry / "comm").read_text().strip()] = int(entry.name)
    return found


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)

# SPDX-License-Identifier: MIT
"""A reader's shell in the working folder, with stand-ins for the reader's own files."""

import contextlib
import functools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from harness import ROOT, TRAINEMU, trainemu
from runs import JOBS

JOB = JOBS / "reader.py"
TIME_LIMIT_S = 300

# Clusters' names hold for the whole host, and a page must not meet the developer's own.
TRAINEMU_WRAPPER = """#!/bin/sh
export TRAINEMU_SOCKET="{page}${{TRAINEMU_SOCKET#{page}}}"
[ "$1" != up ] || echo "$TRAINEMU_SOCKET" >>{clusters}
exec {trainemu} "$@"
"""

# The real one would import PyTorch. This starts one worker, with the script and its arguments.
TORCHRUN = """#!/bin/sh
while [ "${1%.py}" = "$1" ]; do shift || exit; done
exec python "$@"
"""

# Without WITH_TORCH, a job in examples/ need only exist, and the stand-in takes its place.
PYTHON = """#!/bin/sh
case ${{WITH_TORCH-}}$1 in examples/*.py) [ -f "$1" ] && [ "${{RANK-}}" ] && set -- {job} ;; esac
exec {python} "$@"
"""

JOB_INI = "[cluster]\nworld = 64\n[link]\nlatncy = 25us\n[peer 70]\ndelay = 1ms\n"
MODEL_INI = "[model]\nlayers = 32\nhidden = 512\nheads = 8\nseq_len = 128\n"
RUNS_CSV = """model,gpu,gpus,tp,global_batch,micro_batch,iter_time_s
gpt2-345m,a100,8,1,64,4,0.16
gpt2-345m,a100,8,2,64,4,0.25
"""


def write(path, text, mode=0o644):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    Path(path).chmod(mode)


def nccl_tests_log(nodes, gigabytes_per_s):
    ranks = 8 * nodes
    lines = [f"#  Rank {r} Group 0 Pid 1 on node{r // 8} device {r % 8}" for r in range(ranks)]
    for size in (1 << 20, 1 << 25, 1 << 30):
        microseconds = 50 + size / gigabytes_per_s / 1e3
        rate = size / microseconds / 1e3
        result = f"{microseconds:.1f} {rate:.2f} {rate * 2 * (1 - 1 / ranks):.2f} 0"
        lines.append(f"{size} {size // 4} float sum -1 {result} {result}")
    return "\n".join(lines) + "\n"


@functools.cache
def shared_run():
    """One run with PyTorch, which stands for every folder that a page takes as given."""
    folder = tempfile.TemporaryDirectory()
    cluster = "--world", 8, "--rank", 1, "--rate", "100mbit", "--latency", "1ms", "--steps", 20
    job = sys.executable, JOB
    trainemu("run", *cluster, "--out", folder.name, "--", *job, env={"WITH_TORCH": "1"})
    return folder


def copy_job(name):
    shutil.copy(JOB, name)


def copy_run(name):
    shutil.copytree(shared_run().name, name)


def text_file(text):
    return lambda name: write(name, text)


# The reader's files. A page gets those that it names before any of its commands writes them.
STAND_INS = {
    "train.py": copy_job,
    "pipeline.py": copy_job,
    "job.ini": text_file(JOB_INI),
    "ours.ini": text_file(MODEL_INI),
    "runs.csv": text_file(RUNS_CSV),
    "one-node.log": text_file(nccl_tests_log(1, 120)),
    "four-nodes.log": text_file(nccl_tests_log(4, 70)),
    **dict.fromkeys(("run-64", "world-8", "world-64", "world-512"), copy_run),
}


def furnish(script, page):
    """The folder looks like a checkout after `make`, as far as pages use that."""
    for part in ("conf", "examples", "libemu"):
        Path(part).symlink_to(ROOT / part)
    paths = {"trainemu": TRAINEMU, "clusters": Path(".clusters").resolve()}
    paths |= {"python": sys.executable, "job": JOB}
    quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
    write("build/bin/trainemu", TRAINEMU_WRAPPER.format(page=page, **quoted), 0o755)
    write(".venv/bin/torchrun", TORCHRUN, 0o755)
    for name in ("python", "python3"):
        write(f".venv/bin/{name}", PYTHON.format(**quoted), 0o755)
    write(".clusters", "")
    for name, make in STAND_INS.items():
        first = re.search(rf"(--out |> ?| |=){re.escape(name)}[\s/]", script)
        if first and first[1] in (" ", "="):
            make(name)


def run_in_one_shell(commands):
    """Return each command's exit status and output. One in the background is waited for."""
    script = "set -o pipefail\n"
    for number, command in enumerate(commands):
        wait = "wait $!\n" if command.endswith("&") else ""
        script += f"{{ {command}\n{wait}}} >$LOG.{number} 2>&1; echo $? >$LOG.{number}.status\n"
    page, here = uuid.uuid4().hex, Path.cwd()
    furnish(script, page)
    path = f"{here}/build/bin:{here}/.venv/bin:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "LOG": f"{here}/.log", "OMP_NUM_THREADS": "1"}
    env.pop("TRAINEMU_SOCKET", None)
    # "trainemu env" preloads the shim into every command, the sanitized trainemu included.
    env["ASAN_OPTIONS"] = f"{env.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
    shell = subprocess.Popen(
        ["bash", "-c", script], env=env, stdin=subprocess.DEVNULL, start_new_session=True
    )
    try:
        shell.wait(TIME_LIMIT_S)
    finally:
        for name in set(Path(".clusters").read_text().splitlines()):
            trainemu("down", status=None, env={"TRAINEMU_SOCKET": name})
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    return [
        (int(Path(f".log.{number}.status").read_text()), Path(f".log.{number}").read_text())
        for number in range(len(commands))
    ]

# SPDX-License-Identifier: MIT
"""Runs other folders' tests under ThreadSanitizer, and fails them on what it reports of our code.

PyTorch, NCCL and the stand-in GPU are not instrumented. The sanitizer sees their calls to libc but
not the atomics that order those, so it takes some for races. A suppression would match any frame,
and so hide the shim, which they call. Reports are told apart by who made each access instead.

It cannot follow a child that starts threads after a fork, as a data loader's worker does.
"""

import os
import re
import runpy
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from harness import BUILD, ROOT

SHIM = BUILD / "lib" / "trainemu" / "shim.so"
# A frame ends with its file. In a stack that was too old to keep, the file could be any.
OURS = re.compile(r"\((shim\.so|trainemud?)\+0x\w+\)|failed to restore")
FRAME = re.compile(r" +#\d+ |.*failed to restore")
ACCESS = re.compile(r" +(Previous )?(atomic )?(read|write) of size", re.IGNORECASE)


def runtime():
    """It must come before libc in the job, which the shim's dependencies do not."""
    listing = subprocess.check_output(["ldd", SHIM], text=True)
    found = re.search(r"libtsan\S* => (\S+)", listing)
    assert found, f'{SHIM} is not instrumented; use "make test-threads"'
    return found[1]


def is_ours(stack):
    frames = [line for line in stack.splitlines() if FRAME.match(line) and "(libtsan" not in line]
    return bool(frames and OURS.search(frames[0]))


def concerns_us(report):
    stacks = report.split("\n\n")
    accesses = [stack for stack in stacks if ACCESS.search(stack)]
    if accesses:
        return all(map(is_ours, accesses))
    # Locks in the wrong order or misused; or the sanitizer's own failure, which has no such line.
    return "WARNING: ThreadSanitizer" not in report or any(map(is_ours, stacks))


def watched(test):
    def run():
        with tempfile.TemporaryDirectory() as logs:
            variables = {
                "LD_PRELOAD": runtime(),
                "TSAN_OPTIONS": f"log_path={logs}/log exitcode=0",
                # OpenMP's barriers are atomics too, and each false report takes time.
                "OMP_NUM_THREADS": "1",
            }
            try:
                with mock.patch.dict(os.environ, variables):
                    test()
            finally:
                text = "".join(log.read_text(errors="replace") for log in Path(logs).iterdir())
                text = re.sub(r"ThreadSanitizer: reported \d+ warnings\n", "", text)
                reports = [part for part in text.split("=" * 18 + "\n") if part.strip()]
                ours = list(filter(concerns_us, reports))
                assert not ours, "\n".join(["", *ours])

    return run


def borrow(wanted):
    """Return tests for a program's globals, given their names by their files in selftests."""
    borrowed = {}
    for path, names in wanted.items():
        tests = runpy.run_path(ROOT / "selftests" / path)
        borrowed |= {f"test_{name}": watched(tests[f"test_{name}"]) for name in names}
    return borrowed

#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Flat memory and descriptor counts over a million collectives, or as many as $COLLECTIVES."""

import itertools
import os
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "limits"))
from harness import TRAINEMU, main
from runs import OUT, processes, read_until, running
from staging import JOBS, go_on, nccl, reached

LAPS = 20
# In thousands, and 40,000 at least, since the first lap has to fill the caches.
COUNT = int(os.environ.get("COLLECTIVES", "1000000")) // LAPS
# Caches fill, and free space opens up in the heap, in steps that become rare. A leak adds to every
# lap. PyTorch keeps a little of each group, and resident memory comes in pages.
MOST_PER_LAP = {"job's heap": 4 << 10, "job": 32 << 10, "daemon": 16 << 10}
MOST_AFTER_FIRST_LAP = {"job's heap": 1 << 20, "job": 4 << 20, "daemon": 1 << 20}
# glibc counts what it caches for a thread as allocated.
UNCACHED = "env", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0"


def resident(pid):
    """Its own memory in bytes. Mapped files come and go with the page cache."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return sum(int(status[key].split()[0]) << 10 for key in ("RssAnon", "RssShmem", "VmSwap"))


def run_laps(command, world):
    """Return the memory and the descriptors after each lap, by whose they are."""
    options = "--world", world, "--rate", "100gbit", "--latency", "1us", "--out", OUT
    words = TRAINEMU, "run", *options, "--", *UNCACHED, *command, LAPS, COUNT
    memory = {name: [] for name in MOST_PER_LAP}
    descriptors = {"job": [], "daemon": []}
    with running(words, 5000) as process:
        for lap in range(LAPS):
            memory["job's heap"].append(int(read_until(process, "allocated").split()[-1]))
            pids = {"job": reached(process, f"lap-{lap}"), "daemon": processes()["trainemud"]}
            for name, pid in pids.items():
                memory[name].append(resident(pid))
                descriptors[name].append(len(os.listdir(f"/proc/{pid}/fd")))
            go_on(f"lap-{lap}")
        output = process.stdout.read()
        assert process.wait() == 0, output
    return memory, descriptors


def soak(command, world):
    memory, descriptors = run_laps(command, world)
    growth = {name: [b - a for a, b in itertools.pairwise(laps)] for name, laps in memory.items()}
    for name, laps in memory.items():
        print(f"# {name}: {laps[0]} bytes, and with each {COUNT} collectives:", *growth[name])
    with (OUT / "record.jsonl").open() as lines:
        assert sum(line.startswith('{"type":"op"') for line in lines) == LAPS * COUNT
    for name, laps in memory.items():
        assert statistics.median(growth[name][LAPS // 2 :]) <= MOST_PER_LAP[name], name
        assert max(laps) - laps[0] <= MOST_AFTER_FIRST_LAP[name], name
    for name, laps in descriptors.items():
        assert max(laps) == laps[0], (name, laps)


def test_gloo():
    soak([sys.executable, JOBS / "soak_gloo.py"], world=2)


def test_nccl():
    soak(nccl(job="soak_nccl.py"), world=4)


if __name__ == "__main__":
    main()

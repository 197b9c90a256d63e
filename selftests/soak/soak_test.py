#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Flat memory and descriptor counts over a million collectives on Gloo, and 100,000 on NCCL."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "limits"))
from harness import TRAINEMU, main
from runs import OUT, processes, running
from staging import JOBS, go_on, nccl, reached

LAPS = 20
# After the first lap, which fills the caches. A PyTorch job's heap goes on settling in steps.
# Leaking the smallest allocation in each of a million collectives would add 30,000.
MOST_GROWTH_KIB = {"daemon": 1024, "job": 4096}


def usage(pid):
    """Its own memory in KiB, and its descriptors. Mapped files come and go with the page cache."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    memory = sum(int(status[key].split()[0]) for key in ("RssAnon", "RssShmem", "VmSwap"))
    return memory, len(list(Path(f"/proc/{pid}/fd").iterdir()))


def soak(command, world, count):
    options = "--world", world, "--rate", "100gbit", "--latency", "1us", "--out", OUT
    samples = {"daemon": [], "job": []}
    with running([TRAINEMU, "run", *options, "--", *command, LAPS, count], 3500) as process:
        for lap in range(LAPS):
            samples["job"].append(usage(reached(process, f"lap-{lap}")))
            samples["daemon"].append(usage(processes()["trainemud"]))
            go_on(f"lap-{lap}")
        output = process.stdout.read()
        assert process.wait() == 0, output
    for name, laps in samples.items():
        print(f"# {name}: KiB and descriptors after each {count} collectives:", *laps)
    with (OUT / "record.jsonl").open() as lines:
        assert sum(line.startswith('{"type":"op"') for line in lines) == LAPS * count
    for name, laps in samples.items():
        memory, descriptors = zip(*laps, strict=True)
        assert max(memory) - memory[0] <= MOST_GROWTH_KIB[name], name
        assert max(descriptors) == descriptors[0], name


def test_gloo():
    soak([sys.executable, JOBS / "soak_gloo.py"], world=2, count=50_000)


def test_nccl():
    soak(nccl(job="soak_nccl.py"), world=4, count=5000)


if __name__ == "__main__":
    main()

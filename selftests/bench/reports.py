# SPDX-License-Identifier: MIT
"""What a report of a long record costs, and how near its estimates come to runs on those links."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

from common import BUILD, HERE, MIB, TIMEOUT_S, BenchError
from records import write_record

TRAINEMU = str(BUILD / "bin" / "trainemu")
OPERATIONS = 1_000_000
REPEATS = 3
# The world, Mbit/s, one-way microseconds, and DDP's bytes and forward milliseconds for each layer.
CASES = (
    (8, 200, 1000, MIB, 10),
    (8, 400, 1000, MIB, 20),
    (16, 1000, 4000, MIB // 4, 10),
    (32, 400, 2000, MIB, 10),
)


def cost(*command: str) -> tuple[float, float]:
    """Seconds, and MiB at the peak."""
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise BenchError(f"{command[0]} ended with status {process.returncode}")
    return time.monotonic() - start, usage.ru_maxrss / 1024


def measure_cost(folder: Path) -> None:
    record = folder / "record.jsonl"
    parse = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
    print(f"{OPERATIONS:,} operations; the median of {REPEATS}, beside Python's parse of the lines")
    for library, varied in product(("gloo", "nccl"), (False, True)):
        write_record(record, OPERATIONS, library, varied)
        baseline, _ = cost(sys.executable, "-c", parse, str(record))
        seconds, memory = sorted(cost(TRAINEMU, "report", str(folder)) for _ in range(REPEATS))[1]
        page = (folder / "report.html").stat().st_size
        print(
            f"  {library}, {'random' if varied else 'two':6} sizes  {seconds:.1f} s "
            f"({seconds / baseline:.2f} of {baseline:.1f} s)  {memory:.0f} MiB  "
            f"page {page / 1e6:.2f} MB"
        )


def run(folder: Path, world: int, mbit: int, latency_us: int, size: int, forward_ms: int) -> Any:
    out = tempfile.mkdtemp(dir=folder)
    cluster = f"--world={world}", f"--rate={mbit}mbit", f"--latency={latency_us}us"
    job = sys.executable, str(HERE / "workloads" / "ddp_waits.py"), f"{size}:{forward_ms}:100"
    command = TRAINEMU, "run", *cluster, "--steps=14", "--out", out, "--", *job
    subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT_S)
    return json.loads(Path(out, "report.json").read_text())


def measure_estimates(folder: Path) -> None:
    errors = []
    print("DDP: a run's estimate, against a run on those links")
    for world, mbit, latency, size, forward in CASES:
        first = run(folder, world, mbit, latency, size, forward)
        for remedy, links in (
            ("twice_bandwidth", (2 * mbit, latency)),
            ("half_latency", (mbit, latency // 2)),
        ):
            second = run(folder, world, *links, size, forward)
            estimate, step = first["estimates_ms"][remedy], second["step_ms"]["median"]
            errors.append(abs(estimate / step - 1))
            print(
                f"  n{world}-{mbit}mbit-{latency}us  {first['step_ms']['median']:6.1f} ms  "
                f"{remedy:15}  {estimate:6.1f} against {step:6.1f} ms  {estimate / step - 1:+.1%}"
                f"{'' if first['trusted'] and second['trusted'] else '  (not trusted)'}"
            )
    print(f"  mean {statistics.mean(errors):.1%}, worst {max(errors):.1%}")


def main() -> None:
    parts = {"cost": measure_cost, "estimates": measure_estimates}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        for name in [only] if only else parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()

# SPDX-License-Identifier: MIT
"""Writes the record of a long data-parallel run that never took place, to time reports with."""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path

WORLD = 64
RATE = 25e9
BUCKETS = 20  # all-reduces in a step
BUCKET_BYTES = 1 << 20
START = 86_400 * 10**9
US = 1000

RUN = {
    "type": "run",
    "format": 1,
    "version": "0.1.0",
    "engine": "user",
    "mode": "message",
    "command": ["python", "train.py"],
    "rank": 0,
    "real_ranks": 1,
    "config": {"cluster": {"world": str(WORLD)}, "link": {"rate": "25gbit", "latency": "12us"}},
    "start": START,
    "realtime": 1_790_000_000 * 10**9,
}
NCCL = ',"library":"nccl","algorithm":"ring","protocol":"simple","channels":2'


def line(fields: dict[str, object]) -> str:
    return json.dumps(fields, separators=(",", ":")) + "\n"


def lines(operations: int, library: str, varied_sizes: bool) -> Iterator[str]:
    """The frequent ones are spelled out, as the daemon does: json.dumps() is slow."""
    noise = random.Random(1).getrandbits
    nccl = library == "nccl"
    yield line(RUN)
    yield line({"type": "process", "pid": 4242, "torch": "2.9.0"})
    if nccl:
        yield line({"type": "nccl", "version": "2.28.3", "thinning": True})
    now = START + 5 * 10**9
    for number in range(1, operations + 1):
        size = 4 * (1 + noise(19)) if varied_sizes else BUCKET_BYTES >> number % 2
        sent = 2 * (WORLD - 1) * (size // WORLD + 96)
        planned = int(8.5e9 * sent / RATE) + 2 * (WORLD - 1) * 12 * US
        issue = now + 400 * US + noise(16)
        start = issue + 20 * US + noise(14)
        late = noise(12)
        end = start + planned + late
        now = end + 5 * US + noise(13)
        cpu = (now - START) // 2
        yield (
            f'{{"type":"op","op":"all_reduce","group":0,"ranks":{WORLD},"rank":0,"root":0,'
            f'"bytes":{size},"width":4{NCCL if nccl else ""},"issue":{issue},"start":{start},'
            f'"end":{end},"sent":{sent},"received":{sent},"lag":0'
            + (f',"planned":{planned},"host_delay":0' if nccl else ',"host_delay":3000')
            + f',"late":{late},"stall":0,"cpu":{cpu}}}\n'
        )
        if nccl:
            yield (
                f'{{"type":"kernel","start":{start},"end":{end},"messages":252,"excess":0}}\n'
                f'{{"type":"bracket","called":{issue - US},"returned":{issue + 9 * US},'
                f'"start":{issue + 10 * US},"end":{now}}}\n'
            )
        else:
            yield f'{{"type":"wait","start":{start + 300 * US},"end":{now}}}\n'
        if number % BUCKETS == 0:
            now += 2000 * US + noise(17)
            yield f'{{"type":"update","optimizer":0,"time":{now},"cpu":{(now - START) // 2}}}\n'
    usage = {"peak_bytes": 1 << 30, "scratch_bytes": 1 << 14, "daemon_peak_bytes": 1 << 22}
    yield line({"type": "usage", "daemon_cpu": (now - START) // 20, **usage})
    yield line({"type": "exit", "time": now + 10**9, "status": 0, "reason": "exited"})


def write_record(
    path: Path | str, operations: int, library: str = "gloo", varied_sizes: bool = False
) -> None:
    """With `varied_sizes`, the sizes are random, of 524,288 kinds; otherwise there are two."""
    if library not in ("gloo", "nccl"):
        raise ValueError(f'the library is "gloo" or "nccl", not "{library}"')
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", encoding="ascii") as record:
        record.writelines(lines(operations, library, varied_sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="such as long/record.jsonl")
    parser.add_argument("--operations", type=int, default=1_000_000)
    parser.add_argument("--library", choices=("gloo", "nccl"), default="gloo")
    parser.add_argument("--varied-sizes", action="store_true")
    write_record(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()

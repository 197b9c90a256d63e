# SPDX-License-Identifier: MIT
"""What the probes of "trainemu trace" add to one operation. It needs root, and for NCCL "make rig".

Two real ranks run blocks of operations, and rank 0 is traced with --pid in every other block.
"""

import argparse
import ctypes
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRAINEMU = Path(os.environ.get("TRAINEMU_BUILD", ROOT / "build")) / "bin" / "trainemu"
WITH_GPU = ROOT / "selftests" / "rig" / "with-gpu"
PAIRS, OPERATIONS = 60, 300
NCCL_FLOAT = 7


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_byte * 128),)


def gloo(rank: int, folder: Path) -> Callable[[], object]:
    """An all-reduce of 4 bytes."""
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=2)
    tensor = torch.zeros(1)
    return lambda: dist.all_reduce(tensor)


def nccl(rank: int, folder: Path) -> Callable[[], object]:
    """An all-reduce of nothing, so that only the call takes time."""
    library, name, comm = ctypes.CDLL("libnccl.so.2"), UniqueId(), ctypes.c_void_p()
    if rank == 0:
        assert library.ncclGetUniqueId(ctypes.byref(name)) == 0
        (folder / "draft").write_bytes(bytes(name))
        (folder / "draft").rename(folder / "id")
    deadline = time.monotonic() + 60
    while not (folder / "id").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    name = UniqueId.from_buffer_copy((folder / "id").read_bytes())
    assert library.ncclCommInitRank(ctypes.byref(comm), 2, name, rank) == 0
    return lambda: library.ncclAllReduce(None, None, ctypes.c_size_t(0), NCCL_FLOAT, 0, comm, None)


@contextmanager
def traced(out: Path) -> Iterator[None]:
    words = [str(TRAINEMU), "trace", "--out", str(out), "--pid", str(os.getpid())]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as tracer:
        assert tracer.stderr
        line = tracer.stderr.readline()
        assert "tracing process" in line, line
        yield
        tracer.send_signal(signal.SIGTERM)
        tracer.communicate()
    assert (out / "record.jsonl").read_text().count('"type":"op"') >= OPERATIONS


def time_block(operation: Callable[[], object]) -> tuple[float, float]:
    """The median operation's microseconds, on the clock and of this process's CPU time."""
    times, cpu_times = [], []
    for _ in range(OPERATIONS):
        cpu, start = time.process_time(), time.perf_counter()
        operation()
        times.append(time.perf_counter() - start)
        cpu_times.append(time.process_time() - cpu)
    return statistics.median(times) * 1e6, statistics.median(cpu_times) * 1e6


def run_rank(library: str, rank: int, folder: Path) -> None:
    operation = {"gloo": gloo, "nccl": nccl}[library](rank, folder)
    blocks = []
    for block in range(2 * PAIRS):
        with traced(folder / str(block)) if block % 2 and not rank else nullcontext():
            blocks.append(time_block(operation))
    for index, clock in enumerate(() if rank else ("time", "CPU time")):
        times = [block[index] for block in blocks]
        added = [probed - plain for plain, probed in zip(times[::2], times[1::2], strict=True)]
        low, median, high = statistics.quantiles(added, n=4)
        print(
            f"{library} {clock}: {statistics.median(times[::2]):.1f} us, and {median:.1f} us more "
            f"when traced (quartiles {low:.1f} to {high:.1f})",
            flush=True,
        )
    os._exit(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=("gloo", "nccl"))
    parser.add_argument("--as-rank", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_rank:
        run_rank(args.library, int(args.as_rank[0]), Path(args.as_rank[1]))
    words = [sys.executable, __file__, args.library, "--as-rank"]
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "RIG_CROWDED": "1"}
    if args.library == "nccl":
        words.insert(0, str(WITH_GPU))
        env.setdefault("NCCL_LIB", str(ROOT / "build" / "nvidia" / "nccl-newest" / "lib"))
    with tempfile.TemporaryDirectory() as folder:
        ranks = [subprocess.Popen([*words, str(rank), folder], env=env) for rank in range(2)]
        statuses = [rank.wait() for rank in ranks]
    sys.exit(any(statuses))


if __name__ == "__main__":
    main()

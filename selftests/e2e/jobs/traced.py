# SPDX-License-Identifier: MIT
"""Real ranks for the tracer. They are forked, so only their groups tell their ranks.

Usage: traced.py WORLD SCENE
"""

import ctypes
import itertools
import os
import signal
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

PR_SET_PDEATHSIG = 1
turns = itertools.count()


def await_file(name):
    deadline = time.monotonic() + 120
    while not Path(name).exists():
        assert time.monotonic() < deadline, f"{name} never came"
        time.sleep(0.01)


def hold_up(rank, pid):
    """Other ranks go on only when rank 1 has issued its next operation and sleeps in the wait."""
    turn = f"turn-{next(turns)}"
    if rank == 1:
        Path(turn).touch()
        return
    await_file(turn)
    asleep = 0
    while asleep < 5:
        time.sleep(0.002)
        asleep = asleep + 1 if ") S " in Path(f"/proc/{pid}/stat").read_text() else 0


def everything(rank, world):
    def blocks(count):
        return [torch.ones(count) for _ in range(world)]

    pair = dist.new_group([1, 2])
    waiter = Path("rank-1").read_text()
    dist.all_reduce(torch.ones(1000, dtype=torch.float64))
    dist.reduce(torch.ones(300), 2)
    dist.broadcast(torch.ones(400), 1)
    dist.all_gather(blocks(50), torch.ones(50))
    dist.gather(torch.ones(60), blocks(60) if rank == 0 else None, 0)
    hold_up(rank, waiter)
    dist.scatter(torch.ones(70), blocks(70) if rank == 2 else None, 2)
    dist.all_to_all_single(torch.ones(world * 80), torch.ones(world * 80))
    dist.all_to_all_single(
        torch.ones(world * (rank + 1)), torch.ones(6), [rank + 1] * world, [1, 2, 3]
    )
    dist.barrier()
    if rank == 1:
        dist.send(torch.ones(11), 0)
        dist.recv(torch.ones(12), 2)
        assert dist.recv(torch.ones(13)) == 2
    elif rank == 0:
        dist.recv(torch.ones(11), 1)
    else:
        dist.send(torch.ones(12), 1)
        dist.send(torch.ones(13), 1)
    if rank:
        dist.all_reduce(torch.ones(5), group=pair)
    for _ in range(10):
        hold_up(rank, waiter)
        dist.all_reduce(torch.ones(10_000))
        dist.broadcast(torch.ones(20_000), 0)
    # Gloo's exception must get past the probes.
    lonely = dist.new_group([0, 1, 2])
    hold_up(rank, waiter)
    if rank == 1:
        try:
            dist.all_reduce(torch.ones(7), group=lonely)
        except RuntimeError:
            print("caught", flush=True)
    dist.destroy_process_group(lonely)
    del lonely
    dist.barrier()


def bursts(rank, world):
    """Runs as many all-reduces as the files 0, 1... say, of 4, 8... bytes, until one says 0."""
    for burst in range(100):
        dist.barrier()
        if rank == 0:
            print(f"ready for {burst}", flush=True)
        await_file(str(burst))
        count = int(Path(str(burst)).read_text())
        if not count:
            return
        for _ in range(count):
            dist.all_reduce(torch.ones(burst + 1))


def main(world, scene):
    torch.set_num_threads(1)
    children = []
    for rank in range(world):
        children.append(os.fork())
        if not children[-1]:
            Path(f"rank-{rank}").write_text(str(os.getpid()))
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
            store = f"file://{Path.cwd()}/store"
            dist.init_process_group("gloo", init_method=store, rank=rank, world_size=world)
            scene(rank, world)
            dist.destroy_process_group()
            os._exit(0)
    return max(os.waitpid(child, 0)[1] for child in children) != 0


os.environ["GLOO_SOCKET_IFNAME"] = "lo"
sys.exit(main(int(sys.argv[1]), globals()[sys.argv[2]]))

# SPDX-License-Identifier: MIT
"""Each real rank contributes numbers of its own, and checks what all of them must get.

Usage: company.py gloo|nccl FIRST_REAL REAL_RANKS
"""

import sys

import torch
import torch.distributed as dist

BACKEND, FIRST, REAL = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
DEVICE = torch.device("cuda", 0) if BACKEND == "nccl" else torch.device("cpu")
COUNT = 5001


def of(rank, blocks=1):
    """What a rank contributes. A peer mirrors the real ones in turn."""
    return (torch.arange(blocks * COUNT) % 7 + 1.0) * ((rank - FIRST) % REAL + 1)


def own(blocks=1):
    return of(dist.get_rank(), blocks).to(DEVICE)


def blank(blocks=1):
    return torch.zeros(blocks * COUNT).to(DEVICE)


def expect(tensor, expected):
    assert torch.equal(tensor.cpu(), expected), f"{tensor.cpu()} is not {expected}"


def reductions(ranks, group):
    place, size = dist.get_rank(group), len(ranks)
    dist.all_reduce(tensor := own(), group=group)
    expect(tensor, sum(map(of, ranks)))
    dist.all_reduce(tensor := own(), dist.ReduceOp.MAX, group=group)
    expect(tensor, torch.stack(list(map(of, ranks))).amax(0))
    dist.reduce_scatter_tensor(tensor := blank(), own(size), group=group)
    expect(tensor, sum(of(rank, size) for rank in ranks).chunk(size)[place])
    dist.all_gather_into_tensor(tensor := blank(size), own(), group=group)
    expect(tensor, torch.cat(list(map(of, ranks))))
    dist.all_to_all_single(tensor := blank(size), own(size), group=group)
    for rank, block in zip(ranks, tensor.cpu().chunk(size), strict=True):
        if FIRST <= rank < FIRST + REAL:
            expect(block, of(rank, size).chunk(size)[place])


def rooted(rank, world):
    last = FIRST + REAL - 1
    for root in last, FIRST - REAL:
        dist.broadcast(tensor := own(), root)
        expect(tensor, of(root))
    dist.reduce(tensor := own(), last)
    if rank == last:
        expect(tensor, sum(map(of, range(world))))
    parts = [(of(last) + i).to(DEVICE) for i in range(world)] if rank == last else None
    dist.scatter(tensor := blank(), parts, last)
    expect(tensor, of(last) + rank)


def pairs(rank):
    other = FIRST + (rank - FIRST ^ 1)
    transfers = [dist.P2POp(dist.isend, own(), other), dist.P2POp(dist.irecv, blank(), other)]
    for work in dist.batch_isend_irecv(transfers):
        work.wait()
    expect(transfers[1].tensor, of(other))


def main():
    dist.init_process_group(BACKEND, device_id=DEVICE if BACKEND == "nccl" else None)
    rank, world = dist.get_rank(), dist.get_world_size()
    reductions(range(world), None)
    rooted(rank, world)
    pairs(rank)
    for ranks in range(FIRST, FIRST + REAL), range(0, world, 2), range(1, world, 2):
        group = dist.new_group(ranks)
        if rank in ranks:
            reductions(ranks, group)
    dist.barrier()
    dist.destroy_process_group()
    print(f"rank {rank} agrees\n", end="")


main()

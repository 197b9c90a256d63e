# SPDX-License-Identifier: MIT
"""Checks that each result is what it would be if every rank had contributed what this one does."""

import sys

import torch
import torch.distributed as dist
from torch.distributed import ReduceOp

dist.init_process_group("gloo")
RANK, WORLD = dist.get_rank(), dist.get_world_size()
LEFT, RIGHT = (RANK - 1) % WORLD, (RANK + 1) % WORLD
# From fewer values than ranks, to several segments for each.
SIZES = [0, 1, 3, WORLD + 1, 70_001, int(sys.argv[1]) if sys.argv[1:] else 2_500_003]


def data(size, dtype=torch.float32):
    return torch.randint(1, 100, (size,), generator=torch.Generator().manual_seed(size)).to(dtype)


def same(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=0, atol=0)


def reduced(tensor, operator=ReduceOp.SUM, **options):
    dist.all_reduce(tensor, operator, **options)
    return tensor


def check_sums():
    for dtype in (torch.float32, torch.float64, torch.int32, torch.int64, torch.int8, torch.uint8):
        for size in SIZES:
            same(reduced(data(size, dtype)), (data(size, torch.int64) * WORLD).to(dtype))
    same(reduced(data(9, torch.complex64)), data(9, torch.complex64) * WORLD)
    for dtype in (torch.float16, torch.bfloat16):
        for size in (5, 70_001):
            torch.testing.assert_close(reduced(data(size, dtype)), data(size, dtype) * WORLD)


def check_other_operators():
    for size in (5, 70_001):
        for operator in (ReduceOp.MIN, ReduceOp.MAX):
            for dtype in (torch.float32, torch.bfloat16, torch.int64):
                same(reduced(data(size, dtype) - 50, operator), data(size, dtype) - 50)
        for operator in (ReduceOp.BAND, ReduceOp.BOR):
            same(reduced(data(size, torch.int32), operator), data(size, torch.int32))
        same(reduced(data(size, torch.int32), ReduceOp.BXOR), data(size, torch.int32) * (WORLD % 2))
        base = 1 + data(size, torch.float64) / 1000
        torch.testing.assert_close(reduced(base.clone(), ReduceOp.PRODUCT), base**WORLD)
        same(reduced(data(size), ReduceOp.AVG), data(size))


def check_lists_and_sparse_tensors():
    pair = [data(50_000), 2 * data(50_000)]
    dist.group.WORLD.allreduce(pair).wait()
    same(pair, [3 * WORLD * data(50_000)] * 2)
    sparse = torch.eye(5).to_sparse()
    same(reduced(sparse).to_dense(), torch.eye(5) * WORLD)


def check_asynchronous_operations():
    tensors = [data(300_000 + i) for i in range(8)]
    for work in reversed([dist.all_reduce(tensor, async_op=True) for tensor in tensors]):
        work.wait()
    same(tensors, [data(300_000 + i) * WORLD for i in range(8)])


def check_rooted_operations():
    for size in SIZES[1:-1]:
        for root in (RANK, LEFT):
            tensor = data(size)
            dist.broadcast(tensor, root)
            same(tensor, data(size))
        parts = [torch.empty(size) for _ in range(WORLD)]
        dist.gather(data(size), parts, RANK)
        same(parts, [data(size)] * WORLD)
        dist.gather(data(size), None, LEFT)
        dist.scatter(tensor, [data(size) + rank for rank in range(WORLD)], RANK)
        same(tensor, data(size) + RANK)
    for size in SIZES:
        tensor = data(size)
        dist.reduce(tensor, RANK)
        same(tensor, data(size) * WORLD)
        dist.reduce(tensor, RIGHT)


def check_exchanges():
    for size in SIZES[1:-1]:
        whole, part = torch.empty(size * WORLD), torch.empty(size)
        dist.all_gather_into_tensor(whole, data(size))
        same(whole, data(size).repeat(WORLD))
        own = data(size * WORLD).chunk(WORLD)[RANK]
        dist.reduce_scatter_tensor(part, data(size * WORLD))
        same(part, own * WORLD)
        dist.all_to_all_single(whole, data(size * WORLD))
        same(whole, own.repeat(WORLD))
    objects = [None] * WORLD
    dist.all_gather_object(objects, {"loss": 0.5})
    assert objects == [{"loss": 0.5}] * WORLD


def check_uneven_all_to_all():
    rising, own = [rank + 1 for rank in range(WORLD)], RANK + 1
    sent = data(sum(rising))
    received = torch.empty(own * WORLD)
    dist.all_to_all_single(received, sent, [own] * WORLD, rising)
    same(received, sent.split(rising)[RANK].repeat(WORLD))
    received = torch.empty(sum(rising))
    dist.all_to_all_single(received, torch.full((own * WORLD,), 7.0), rising, [own] * WORLD)
    same(received, torch.full_like(received, 7))


def check_sends_and_receives():
    for size in SIZES[1:]:
        for receive_first in (False, True):
            tensor = torch.empty(size)
            posts = [(dist.isend, data(size), RIGHT), (dist.irecv, tensor, LEFT)]
            posts = posts[::-1] if receive_first else posts
            for work in [post(buffer, peer, tag=3) for post, buffer, peer in posts]:
                work.wait()
            same(tensor, data(size))
    sources = {dist.recv(torch.empty(1), tag=4) for _ in range(WORLD - 1)}
    assert sources == set(range(WORLD)) - {RANK}


def check_halo_exchange():
    if WORLD == 2:
        return
    edge = torch.empty(1)
    dist.send(torch.tensor([-1.0]), LEFT, tag=5)
    dist.send(torch.tensor([1.0]), RIGHT, tag=5)
    dist.recv(edge, LEFT, tag=5)
    assert edge.item() == 1


def check_what_only_a_peer_knows():
    for size in (100, 100_000):
        for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int64):
            first, second = torch.full((2, size), 5, dtype=dtype)
            dist.recv(first, LEFT, tag=6)
            dist.scatter(second, None, LEFT)
            same(first, second)
            if dtype.is_floating_point:
                assert 0 < first.abs().min() < first.abs().max() < 1
                assert first.min() < 0 < first.max()
            else:
                assert not first.any()


def check_subgroups():
    odd_or_even = [dist.new_group(range(first, WORLD, 2)) for first in (0, 1)][RANK % 2]
    assert reduced(torch.ones(1), group=odd_or_even).item() == len(range(RANK % 2, WORLD, 2))
    dist.barrier(odd_or_even)
    dist.destroy_process_group(odd_or_even)
    assert reduced(torch.ones(1), group=dist.new_group([RANK])).item() == 1
    dist.monitored_barrier()


checks = [check for name, check in globals().copy().items() if name.startswith("check_")]
for check in checks:
    print(check.__name__, file=sys.stderr)
    check()
dist.destroy_process_group()
print(f"rank {RANK} of {WORLD}: all is right")

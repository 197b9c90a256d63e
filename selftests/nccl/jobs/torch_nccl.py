# SPDX-License-Identifier: MIT
"""Drives torch.distributed's NCCL backend, and checks that every peer contributed what we did.

PyTorch's own kernels do nothing on the stand-in GPU, so tensors are made on the CPU and copied.
"""

import argparse
import json

import torch
import torch.distributed as dist

DEVICE = torch.device("cuda", 0)
COUNT = 100_003


def pattern(count=COUNT, dtype=torch.float32):
    """Signed powers of two, whose multiples round alike whether added up or multiplied."""
    return torch.tensor([1, -2, 4, -1, 2], dtype=dtype).repeat(count // 5 + 1)[:count]


def blank(count):
    return torch.zeros(count).to(DEVICE)


def expect(tensor, expected):
    assert torch.equal(tensor.cpu(), expected), f"{tensor.cpu()} is not {expected}"


def all_reduce(group=None):
    size = dist.get_world_size(group)
    for dtype in (torch.float32, torch.bfloat16, torch.float16, torch.int64):
        tensor = pattern(dtype=dtype).to(DEVICE)
        dist.all_reduce(tensor, group=group)
        expect(tensor, pattern(dtype=dtype) * size)
    tensor = pattern().to(DEVICE)
    dist.all_reduce(tensor, dist.ReduceOp.MAX, group=group, async_op=True).wait()
    expect(tensor, pattern())


def all_gather():
    size = dist.get_world_size()
    output = blank(1001 * size)
    dist.all_gather_into_tensor(output, pattern(1001).to(DEVICE))
    expect(output, pattern(1001).repeat(size))


def reduce_scatter():
    rank, size = dist.get_rank(), dist.get_world_size()
    output = blank(1001)
    dist.reduce_scatter_tensor(output, pattern(1001 * size).to(DEVICE))
    expect(output, pattern(1001 * size).chunk(size)[rank] * size)


def broadcast():
    """An emulated root leaves the buffer as it is, so all ranks start with the root's data."""
    for root in (0, dist.get_world_size() - 1):
        tensor = pattern().to(DEVICE)
        dist.broadcast(tensor, root)
        expect(tensor, pattern())


def barrier():
    dist.barrier(device_ids=[DEVICE.index])


def new_group():
    """With device_id, PyTorch splits the world's communicator. Without, it makes a new one."""
    size = dist.get_world_size()
    stride = 2 if size > 2 else 1
    groups = [dist.new_group(range(first, size, stride)) for first in range(stride)]
    all_reduce(groups[dist.get_rank() % stride])


def gloo_group():
    tensor = pattern()
    dist.all_reduce(tensor, group=dist.new_group(backend="gloo"))
    expect(tensor, pattern() * dist.get_world_size())


def graph():
    source, tensor = pattern().to(DEVICE), blank(COUNT)
    dist.all_reduce(tensor)
    torch.cuda.synchronize()
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured, capture_error_mode="thread_local"):
        tensor.copy_(source)
        dist.all_reduce(tensor)
    for factor in (2, 4):
        source.copy_(pattern() * factor)
        captured.replay()
        expect(tensor, pattern() * factor * dist.get_world_size())
    # A communicator is not destroyed while a graph refers to it.
    captured.reset()


CHECKS = (all_reduce, all_gather, reduce_scatter, broadcast, barrier, new_group, gloo_group, graph)


def main():
    checks = {check.__name__: check for check in CHECKS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device-id", action="store_true", help="make the communicator at once")
    parser.add_argument("checks", nargs="*", default=list(checks), metavar="CHECK")
    arguments = parser.parse_args()

    torch.cuda.set_device(DEVICE)
    dist.init_process_group("nccl", device_id=DEVICE if arguments.device_id else None)
    for name in arguments.checks:
        checks[name]()
        print(json.dumps({"passed": name}), flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()

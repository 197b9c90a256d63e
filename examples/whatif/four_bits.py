# SPDX-License-Identifier: MIT
"""A DDP hook that really sends 4-bit gradients, as CGX does: scatter, reduce and all-gather.

trainemu run --world 8 --rate 100mbit -- python four_bits.py

To see what it would gain before writing it, leave it out and ask the what-if:

trainemu run --world 8 --rate 100mbit --set compression.bits=4 -- python four_bits.py --plain
"""

import argparse
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.distributed as dist
from perceptron import loss_of, new_model, process_group
from torch import Tensor
from torch._C._distributed_c10d import GradBucket
from torch.futures import Future
from torch.nn.parallel import DistributedDataParallel

BUCKET = 1024
LEVELS = 15
HEADER_BYTES = 8


def encode(values: Tensor) -> Tensor:
    """A row for each bucket: its least value, the step between levels, and two codes a byte."""
    buckets = values.float().view(-1, BUCKET)
    least = buckets.amin(1, keepdim=True)
    step = ((buckets.amax(1, keepdim=True) - least) / LEVELS).clamp_(min=1e-30)
    codes = (buckets - least).div_(step).round_().to(torch.uint8)
    header = torch.cat([least, step], 1).view(torch.uint8)
    return torch.cat([header, codes[:, : BUCKET // 2] | codes[:, BUCKET // 2 :] << 4], 1)


def decode(rows: Tensor) -> Tensor:
    least, step = rows[:, :HEADER_BYTES].contiguous().view(torch.float32).split(1, 1)
    packed = rows[:, HEADER_BYTES:]
    return torch.cat([packed & LEVELS, packed >> 4], 1).float().mul_(step).add_(least).view(-1)


def exchange(rows: Tensor) -> Tensor:
    """An all-to-all. Gloo's own posts sends first, and word of a receive then waits behind them."""
    rank, world = dist.get_rank(), dist.get_world_size()
    received = rows.clone()
    peers = [(rank + distance) % world for distance in range(1, world)]
    transfers = [dist.P2POp(dist.irecv, received.chunk(world)[peer], peer) for peer in peers]
    transfers += [dist.P2POp(dist.isend, rows.chunk(world)[peer], peer) for peer in peers]
    for work in dist.batch_isend_irecv(transfers):
        work.wait()
    return decode(received)


def average(gradient: Tensor) -> Tensor:
    world = dist.get_world_size()
    padded = torch.nn.functional.pad(gradient, (0, -len(gradient) % (world * BUCKET)))
    own_part = exchange(encode(padded)).view(world, -1).mean(0)
    return gradient.copy_(exchange(encode(own_part).repeat(world, 1))[: len(gradient)])


def hook(worker: ThreadPoolExecutor, bucket: GradBucket) -> Future[Tensor]:
    """One worker takes the buckets in turn, so that all ranks issue the same order."""
    gradient = bucket.buffer()
    result: Future[Tensor] = Future(devices=[gradient.device] if gradient.is_cuda else None)

    def work() -> None:
        try:
            result.set_result(average(gradient))
        except RuntimeError as error:
            result.set_exception(error)  # type: ignore[arg-type]

    worker.submit(work)
    return result


def add_hook(model: DistributedDataParallel) -> None:
    model.register_comm_hook(ThreadPoolExecutor(1), hook)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--plain", action="store_true", help="leave the hook out")
    args = parser.parse_args()

    with process_group():
        model = DistributedDataParallel(new_model(), bucket_cap_mb=1)
        if not args.plain:
            add_hook(model)
        optimizer = torch.optim.SGD(model.parameters(), lr=1)
        for step in range(1, args.steps + 1):
            optimizer.zero_grad()
            loss = loss_of(model)
            loss.backward()
            optimizer.step()
            print(f"step {step}  loss {loss:.4f}")


if __name__ == "__main__":
    main()

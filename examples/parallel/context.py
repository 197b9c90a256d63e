# SPDX-License-Identifier: MIT
"""Context parallelism: each rank has a part of the tokens, and the keys and values go round a ring.

trainemu run --world 8 -- python context.py
"""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from training import DEVICE, WIDTH, backward, batch, new_parser, process_group, train


def pass_on(tensor: Tensor, distance: int) -> Tensor:
    rank, world = dist.get_rank(), dist.get_world_size()
    tensor = tensor.contiguous()
    received = torch.empty_like(tensor)
    send = dist.P2POp(dist.isend, tensor, (rank + distance) % world)
    receive = dist.P2POp(dist.irecv, received, (rank - distance) % world)
    for work in dist.batch_isend_irecv([send, receive]):
        work.wait()
    return received


class Rotate(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, tensor: Tensor) -> Tensor:
        return pass_on(tensor, 1)

    @staticmethod
    def backward(_: Any, *gradients: Tensor) -> Tensor:
        return pass_on(gradients[0], -1)


class RingAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.queries = nn.Linear(WIDTH, WIDTH)
        self.memories = nn.Linear(WIDTH, 2 * WIDTH)

    def forward(self, hidden: Tensor) -> Tensor:
        memories = [self.memories(hidden)]
        for _ in range(dist.get_world_size() - 1):
            memories.append(Rotate.apply(memories[-1]))
        keys, values = torch.cat(memories, dim=1).chunk(2, dim=2)
        attention = nn.functional.scaled_dot_product_attention
        return hidden + attention(self.queries(hidden), keys, values)


args = new_parser(__doc__).parse_args()
with process_group():
    model = DistributedDataParallel(nn.Sequential(RingAttention(), RingAttention()).to(DEVICE))
    train(model, lambda: backward(model(batch(2, 16))), args.steps)

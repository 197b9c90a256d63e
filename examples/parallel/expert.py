# SPDX-License-Identifier: MIT
"""Expert parallelism: each rank has one expert, and tokens travel by all-to-alls of uneven sizes.

trainemu run --world 8 -- python expert.py
"""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from training import DEVICE, WIDTH, Block, backward, batch, new_parser, process_group, train


def all_to_all(tokens: Tensor, sent: list[int], received: list[int]) -> Tensor:
    room = tokens.new_empty(sum(received), WIDTH)
    dist.all_to_all_single(room, tokens.contiguous(), received, sent)
    return room


class Exchange(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tokens: Tensor, sent: list[int], received: list[int]) -> Tensor:
        ctx.way_back = received, sent
        return all_to_all(tokens, sent, received)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return all_to_all(gradients[0], *ctx.way_back), None, None


class Mixture(nn.Module):
    def __init__(self, bias: float) -> None:
        super().__init__()
        self.router = nn.Linear(WIDTH, dist.get_world_size()).requires_grad_(False)
        self.router.bias[-1] += bias
        self.expert = Block()

    def forward(self, hidden: Tensor) -> Tensor:
        tokens = hidden.flatten(0, 1)
        experts, order = self.router(tokens).argmax(dim=1).sort()
        counts = experts.bincount(minlength=dist.get_world_size())
        coming = torch.empty_like(counts)
        dist.all_to_all_single(coming, counts)

        sent, received = counts.tolist(), coming.tolist()
        answers = self.expert(Exchange.apply(tokens[order], sent, received))
        answers = Exchange.apply(answers, received, sent)
        return hidden + torch.as_tensor(answers[order.argsort()]).view_as(hidden)


parser = new_parser(__doc__)
parser.add_argument("--bias", type=float, default=0, help="of the router, to the last expert")
args = parser.parse_args()

with process_group():
    model = Mixture(args.bias).to(DEVICE)
    train(model, lambda: backward(model(batch(8))), args.steps)

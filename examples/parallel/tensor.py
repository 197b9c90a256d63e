# SPDX-License-Identifier: MIT
"""Tensor parallelism. With --sequence, each rank has a part of the tokens between the blocks.

trainemu run --world 8 --set cluster.ranks_per_node=8 -- python tensor.py --sequence
"""

import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    ParallelStyle,
    RowwiseParallel,
    SequenceParallel,
    parallelize_module,
)
from training import DEVICE, TOKENS, backward, batch, blocks, new_parser, process_group, train

parser = new_parser(__doc__)
parser.add_argument("--sequence", action="store_true")
args = parser.parse_args()

layout = Shard(1) if args.sequence else None
plan: dict[str, ParallelStyle] = {
    "up": ColwiseParallel(input_layouts=layout),
    "down": RowwiseParallel(output_layouts=layout),
}
if args.sequence:
    plan["norm"] = SequenceParallel()

with process_group():
    world = dist.get_world_size()
    mesh = init_device_mesh(DEVICE, (world,))
    model = blocks(4)
    for block in model:
        parallelize_module(block, mesh, plan)
    tokens = TOKENS // world if args.sequence else TOKENS
    train(model, lambda: backward(model(batch(4, tokens))), args.steps)

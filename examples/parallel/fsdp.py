# SPDX-License-Identifier: MIT
"""FSDP2, or with --shards hybrid sharding: each run of that many ranks holds the whole model.

trainemu run --world 64 --set cluster.ranks_per_node=8 -- python fsdp.py --shards 8
"""

import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from training import DEVICE, backward, batch, blocks, new_parser, process_group, train

parser = new_parser(__doc__)
parser.add_argument("--shards", type=int)
args = parser.parse_args()

with process_group():
    world = dist.get_world_size()
    if args.shards:
        shape = (world // args.shards, args.shards)
        mesh = init_device_mesh(DEVICE, shape, mesh_dim_names=("replicate", "shard"))
    else:
        mesh = init_device_mesh(DEVICE, (world,))
    model = blocks(4)
    for module in (*model, model):
        fully_shard(module, mesh=mesh)
    train(model, lambda: backward(model(batch(4))), args.steps)

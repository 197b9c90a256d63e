# SPDX-License-Identifier: MIT
"""Three dimensions: tensor parallelism innermost, then FSDP2, then a pipeline.

trainemu record --world 2 --set parallel.pp=2 --out shapes -- python hybrid.py --tp 1
trainemu run --world 4096 --set cluster.ranks_per_node=8 --set parallel.tp=8 \\
    --set parallel.pp=2 --set parallel.micro_batches=4 --replay shapes -- python hybrid.py --tp 8
"""

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from training import DEVICE, batch, blocks, new_parser, process_group, train

MICRO_BATCHES = 4

parser = new_parser(__doc__)
parser.add_argument("--tp", type=int, default=2)
parser.add_argument("--pp", type=int, default=2)
args = parser.parse_args()

with process_group():
    shape = (args.pp, dist.get_world_size() // (args.pp * args.tp), args.tp)
    mesh = init_device_mesh(DEVICE, shape, mesh_dim_names=("pp", "dp", "tp"))
    model = blocks(2)
    for block in model:
        parallelize_module(block, mesh["tp"], {"up": ColwiseParallel(), "down": RowwiseParallel()})
        fully_shard(block, mesh=mesh["dp"])
    fully_shard(model, mesh=mesh["dp"])

    place = mesh.get_local_rank("pp")
    stage = PipelineStage(model, place, args.pp, torch.device(DEVICE), group=mesh.get_group("pp"))
    schedule = Schedule1F1B(stage, MICRO_BATCHES, loss_fn=nn.MSELoss())

    def passes() -> Tensor | None:
        data = batch(2 * MICRO_BATCHES)
        losses: list[Tensor] = []
        if stage.is_last:
            schedule.step(target=torch.zeros_like(data), losses=losses)
        else:
            schedule.step(*([data] if stage.is_first else []))
        return torch.stack(losses).detach().mean() if losses else None

    train(model, passes, args.steps)

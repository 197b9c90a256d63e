# SPDX-License-Identifier: MIT
"""A pipeline with a stage on each rank. The stages tell each other their shapes, so record those:

trainemu record --world 3 --set parallel.pp=3 --out shapes -- python pipeline.py
trainemu run --world 8 --rank 3 --set parallel.pp=8 --set parallel.micro_batches=8 \\
    --replay shapes -- python pipeline.py
"""

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.pipelining import (
    PipelineStage,
    Schedule1F1B,
    ScheduleGPipe,
    ScheduleInterleaved1F1B,
)
from training import DEVICE, batch, blocks, new_parser, process_group, train

parser = new_parser(__doc__)
parser.add_argument("--schedule", choices=["gpipe", "1f1b", "interleaved"], default="1f1b")
parser.add_argument("--micro-batches", type=int, default=8)
args = parser.parse_args()

with process_group():
    rank, world = dist.get_rank(), dist.get_world_size()
    model = nn.ModuleList(blocks(1) for _ in range(2 if args.schedule == "interleaved" else 1))
    stages = [
        PipelineStage(chunk, rank + i * world, len(model) * world, torch.device(DEVICE))
        for i, chunk in enumerate(model)
    ]
    plain = ScheduleGPipe if args.schedule == "gpipe" else Schedule1F1B
    schedule = (
        ScheduleInterleaved1F1B([*stages], args.micro_batches, loss_fn=nn.MSELoss())
        if args.schedule == "interleaved"
        else plain(stages[0], args.micro_batches, loss_fn=nn.MSELoss())
    )

    def passes() -> Tensor | None:
        data = batch(2 * args.micro_batches)
        losses: list[Tensor] = []
        if rank == world - 1:
            schedule.step(target=torch.zeros_like(data), losses=losses)
        else:
            schedule.step(*([] if rank else [data]))
        return torch.stack(losses).detach().mean() if losses else None

    train(model, passes, args.steps)

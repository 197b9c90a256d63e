# SPDX-License-Identifier: MIT
import sys

import deepspeed
import gpt
import torch

config = {"train_micro_batch_size_per_gpu": 8, "zero_optimization": {"stage": int(sys.argv[-1])}}
deepspeed.init_distributed("gloo")
model = gpt.model()
optimizer = torch.optim.AdamW(model.parameters())
engine, _, loader, _ = deepspeed.initialize(
    model=model, optimizer=optimizer, config=config, training_data=gpt.texts()
)
for _, batch in zip(range(gpt.STEPS), loader, strict=False):
    engine.backward(engine(**batch).loss)
    engine.step()

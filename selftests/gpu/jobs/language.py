# SPDX-License-Identifier: MIT
"""A job in nanoGPT's shape.

Weights are tied, rank 0 evaluates by itself first, the accumulation is shared out among the ranks,
and only a step's last micro-batch exchanges gradients. They are scaled, and then clipped.
"""

import math

import torch
from launch import DEVICE, DEVICE_IDS, ON_GPU, RANK, STEPS, WORLD, launch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

VOCABULARY, CONTEXT, HEADS = 512, 64, 4
WIDTH, DEPTH = (512, 6) if ON_GPU else (64, 2)
ACCUMULATION = 40


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        nn.init.normal_(self.tokens.weight, std=0.02)
        block = nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, 0.0, batch_first=True)
        self.blocks = nn.TransformerEncoder(block, DEPTH)
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)
        self.head.weight = self.tokens.weight

    def forward(self, text: Tensor) -> Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT, DEVICE)
        with torch.autocast("cuda", torch.float16, enabled=ON_GPU):
            logits = self.head(self.blocks(self.tokens(text[:, :-1]), mask, is_causal=True))
            return nn.functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())


def batch() -> Tensor:
    """Texts that count, with a sixteenth of the tokens."""
    text = (torch.randint(VOCABULARY, (8, 1)) + torch.arange(CONTEXT + 1)) % (VOCABULARY // 16)
    return text.pin_memory().to(DEVICE, non_blocking=True) if ON_GPU else text


def job() -> str:
    assert RANK == 0 and ACCUMULATION % WORLD == 0
    micro_batches = ACCUMULATION // WORLD
    model = DistributedDataParallel(Model().to(DEVICE), DEVICE_IDS)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    scaler = torch.GradScaler(DEVICE.type, init_scale=1024)
    with torch.no_grad():
        first = model(batch()).item()

    for _ in range(STEPS):
        for left in reversed(range(micro_batches)):
            model.require_backward_grad_sync = not left
            loss = model(batch())
            scaler.scale(loss / micro_batches).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        last = loss.item()
    assert math.isfinite(last) and last < first, (first, last)
    return f"loss {first:.2f} to {last:.2f}"


if __name__ == "__main__":
    launch(job)

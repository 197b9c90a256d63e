# SPDX-License-Identifier: MIT
"""Train a small transformer language model with DistributedDataParallel, on CPUs.

Start it as any such script, for example: torchrun --nproc-per-node 2 train.py
"""

import argparse
import time

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

VOCABULARY = 256
CONTEXT = 64
HEADS = 4
SUCCESSORS = 2


class Corpus:
    """Endless text in which a token is followed by one of SUCCESSORS others, at random.

    Guessing gives a loss of ln(VOCABULARY), 5.5; knowing the language, about ln(SUCCESSORS), 0.7.
    """

    def __init__(self, rank: int) -> None:
        language = torch.Generator().manual_seed(0)
        self.successors = torch.randint(VOCABULARY, (VOCABULARY, SUCCESSORS), generator=language)
        self.sampler = torch.Generator().manual_seed(1 + rank)

    def batch(self, size: int) -> tuple[Tensor, Tensor]:
        """Return texts, and the token that follows at each of their positions."""
        tokens = [torch.randint(VOCABULARY, (size,), generator=self.sampler)]
        for choice in torch.randint(SUCCESSORS, (CONTEXT, size), generator=self.sampler):
            tokens.append(self.successors[tokens[-1], choice])
        text = torch.stack(tokens, dim=1)
        return text[:, :-1], text[:, 1:]


class LanguageModel(nn.Module):
    """A decoder-only transformer with learned positions."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, width)
        self.positions = nn.Parameter(torch.zeros(CONTEXT, width))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, HEADS, 4 * width, dropout=0.0, batch_first=True, norm_first=True
            )
            for _ in range(depth)
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, VOCABULARY))

    def forward(self, text: Tensor) -> Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT)
        hidden = self.tokens(text) + self.positions
        for block in self.blocks:
            hidden = block(hidden, src_mask=mask, is_causal=True)
        logits: Tensor = self.head(hidden)
        return logits


def train(args: argparse.Namespace) -> None:
    rank, world = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(0)
    model = DistributedDataParallel(LanguageModel(args.width, args.depth), bucket_cap_mb=1)
    optimizer = torch.optim.AdamW(model.parameters(), lr=args.learning_rate)
    corpus = Corpus(rank)
    if rank == 0:
        print(f"{sum(p.numel() for p in model.parameters()):,} parameters, {world} ranks")

    start = time.perf_counter()
    for step in range(1, args.steps + 1):
        text, following = corpus.batch(args.batch)
        loss = nn.functional.cross_entropy(model(text).flatten(0, 1), following.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        if step == 1 or step % args.log_every == 0:
            total = loss.detach().clone()
            dist.all_reduce(total)
            speed = step * world * text.numel() / (time.perf_counter() - start)
            if rank == 0:
                print(f"step {step:3}  loss {total / world:.3f}  {speed:,.0f} tokens/s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--batch", type=int, default=32, help="texts per rank and step")
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--depth", type=int, default=2)
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--log-every", type=int, default=10, metavar="STEPS")
    args = parser.parse_args()

    dist.init_process_group("gloo")
    train(args)
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()

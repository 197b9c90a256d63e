# SPDX-License-Identifier: MIT
"""A small GPT-2 and texts for it, with nothing to download."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

STEPS = 12


def model():
    config = GPT2Config(
        vocab_size=256,
        n_positions=32,
        n_embd=64,
        n_layer=2,
        n_head=2,
        bos_token_id=0,
        eos_token_id=0,
    )
    return GPT2LMHeadModel(config)


def texts(count=4096):
    return [{"input_ids": text, "labels": text} for text in torch.randint(16, (count, 32))]

# SPDX-License-Identifier: MIT
import gpt
from transformers import Trainer, TrainingArguments

arguments = TrainingArguments(
    "saved",
    max_steps=gpt.STEPS,
    save_strategy="no",
    logging_steps=4,
    use_cpu=True,
    ddp_backend="gloo",
)
Trainer(gpt.model(), arguments, train_dataset=gpt.texts()).train()

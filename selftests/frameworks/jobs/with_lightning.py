# SPDX-License-Identifier: MIT
import os

import gpt
import lightning
import torch


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = gpt.model()

    def training_step(self, batch):
        loss = self.model(**batch).loss
        self.log("loss", loss, sync_dist=True)
        return loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


nodes = int(os.environ["WORLD_SIZE"])
trainer = lightning.Trainer(
    accelerator="cpu", strategy="ddp", devices=1, num_nodes=nodes, max_steps=gpt.STEPS
)
trainer.fit(Module(), torch.utils.data.DataLoader(gpt.texts(), batch_size=8))

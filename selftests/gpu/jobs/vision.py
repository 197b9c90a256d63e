# SPDX-License-Identifier: MIT
"""A job in the shape of torchvision's reference script for classification.

A sampler shares out the data, forked workers load it, batch norms are synchronised, and each epoch
ends with an evaluation whose counts are summed over the ranks.
"""

import torch
import torch.distributed as dist
from launch import DEVICE, DEVICE_IDS, ON_GPU, STEPS, WORLD, launch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

CLASSES, BATCH, SIDE, EPOCHS = 10, 16, 32, 2
CHANNELS = (3, 64, 128, 256, 512) if ON_GPU else (3, 8, 16)
SAMPLES = STEPS * BATCH * WORLD


def new_model() -> nn.Module:
    model = nn.Sequential()
    for index, channels in enumerate(CHANNELS[1:]):
        convolution = nn.Conv2d(CHANNELS[index], channels, 3, 2, bias=False)
        model.append(nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.ReLU()))
    model.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(CHANNELS[-1], CLASSES)])
    # PyTorch has no such layer for the CPU.
    synchronised: nn.Module = nn.SyncBatchNorm.convert_sync_batchnorm(model) if ON_GPU else model
    return synchronised.to(DEVICE)


def evaluate(model: nn.Module, loader: DataLoader[tuple[Tensor, ...]]) -> float:
    model.eval()
    seen = right = 0
    with torch.inference_mode():
        for images, labels in loader:
            seen += len(labels)
            right += int((model(images.to(DEVICE)).argmax(1).cpu() == labels).sum())
    totals = torch.tensor([seen, right], dtype=torch.float64, device=DEVICE)
    dist.barrier()
    dist.all_reduce(totals)
    assert totals.tolist() == [SAMPLES, right * WORLD], totals
    return right / seen


def job() -> str:
    classes = torch.randint(CLASSES, (SAMPLES,))
    colours = torch.randn(CLASSES, 3, 1, 1)
    data = TensorDataset(colours[classes] + 0.1 * torch.randn(SAMPLES, 3, SIDE, SIDE), classes)
    sampler = DistributedSampler[tuple[Tensor, ...]](data)
    loader = DataLoader(data, BATCH, sampler=sampler, num_workers=2, pin_memory=ON_GPU)
    model = DistributedDataParallel(new_model(), DEVICE_IDS)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.03, momentum=0.9)

    for epoch in range(EPOCHS):
        sampler.set_epoch(epoch)
        model.train()
        for images, labels in loader:
            loss = nn.functional.cross_entropy(model(images.to(DEVICE)), labels.to(DEVICE))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            assert loss.isfinite()
        accuracy = evaluate(model, loader)
    assert accuracy > 2 / CLASSES, accuracy
    return f"accuracy {accuracy:.0%}"


if __name__ == "__main__":
    launch(job)

"""resnet50.py DEVICE: how busy a ResNet-50 training loop keeps the device, by what feeds it.

Busy is the rate of steps, over that of the same loop on a batch that is on the device already.
"""

import itertools
import os
import sys
import tempfile
import time
from pathlib import Path

import torch
import torchvision
from headrace.torch import Loader
from PIL import Image
from torchvision.transforms import v2

CHAIN = "decode_jpeg | random_resized_crop(224) | random_flip | normalize(imagenet)"
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
TARGET = 0.95
# The cores suffice if the loader alone is this much faster than the trainer.
HEADROOM = 1.25


def make_photos(folder, count):
    """Of ImageNet's usual size, and about its 110 KB."""
    (folder / "class").mkdir()
    for number in range(count):
        coarse = torch.nn.functional.interpolate(
            torch.rand(1, 3, 12, 16), (375, 500), mode="bicubic"
        )
        pixels = (coarse[0] + 0.08 * torch.randn(375, 500)).clamp(0, 1).mul(255).byte()
        image = Image.fromarray(pixels.permute(1, 2, 0).numpy())
        image.save(folder / "class" / f"{number}.jpg", quality=90)


def data_loader(folder, batch, device):
    """As PyTorch's tuning guide advises; bytes cross the bus, and become floats on the device."""
    steps = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.PILToTensor()])
    photos = torchvision.datasets.ImageFolder(folder, steps)
    loader = torch.utils.data.DataLoader(
        photos,
        batch,
        sampler=torch.utils.data.RandomSampler(photos, num_samples=10**9),
        num_workers=len(os.sched_getaffinity(0)),
        pin_memory=device.type == "cuda",
    )
    mean, std = (255 * torch.tensor(values, device=device)[:, None, None] for values in (MEAN, STD))
    for images, labels in loader:
        images, labels = (tensor.to(device, non_blocking=True) for tensor in (images, labels))
        yield (images - mean) / std, labels


def images_per_second(batches, step, count, device):
    def run(steps):
        images = sum(step(*batch) for batch in itertools.islice(batches, steps))
        if device.type == "cuda":
            torch.cuda.synchronize()
        return images

    # This also uses up what was made ahead.
    run(count // 2)
    start = time.perf_counter()
    return run(count) / (time.perf_counter() - start)


def main(device, folder):
    on_gpu = device.type == "cuda"
    batch, photos, count = (256, 1024, 100) if on_gpu else (2, 4, 2)
    torch.backends.cudnn.benchmark = True
    make_photos(folder, photos)
    model = torchvision.models.resnet50().to(device, memory_format=torch.channels_last)
    optimiser = torch.optim.SGD(model.parameters(), 0.01, 0.9)

    def train(images, labels):
        with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu):
            logits = model(images.contiguous(memory_format=torch.channels_last))
            loss = torch.nn.functional.cross_entropy(logits, labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return len(labels)

    options = {"batch_size": batch, "shuffle": True, "epochs": "forever", "device": device}
    # Without seek indexes, every epoch costs what a first one does.
    with Loader(folder, CHAIN, fields=["image", "label"], jpeg_index="none", **options) as loader:
        ours = iter(loader)
        ceiling = images_per_second(itertools.repeat(next(ours)), train, count, device)
        alone = images_per_second(ours, lambda _, labels: len(labels), count, device)
        rates = {"headrace": images_per_second(ours, train, count, device)}
    rates["DataLoader"] = images_per_second(
        data_loader(folder, batch, device), train, count, device
    )

    cores = len(os.sched_getaffinity(0))
    print(f"the step alone takes {ceiling:.0f} images/s, and {cores} cores give {alone:.0f}")
    for name, rate in rates.items():
        print(f"with {name}: {rate:.0f} images/s, {rate / ceiling:.1%} busy")
    if on_gpu and alone < HEADROOM * ceiling:
        print("the cores do not suffice, so the target does not apply")
    elif on_gpu and rates["headrace"] <= TARGET * ceiling:
        sys.exit(f"the target is over {TARGET:.0%} busy")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1] != "cpu":
            torch.cuda.set_device(sys.argv[1])
        main(torch.device(sys.argv[1]), Path(scratch))

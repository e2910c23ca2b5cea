"""PyTorch's DataLoader with torchvision, and its eager training step."""

import itertools
import math
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import PIL
import torch
import torchvision
from PIL import Image
from torch import nn
from torchvision import io
from torchvision.transforms import v2

from bench.peers.common import (
    EVAL_SIDE,
    LAYERS,
    LEARNING_RATE,
    MEAN,
    RATIO,
    SCALE,
    SHUFFLE,
    SIDE,
    STD,
    Batch,
    endless_lines,
    image_files,
    training_batches,
)

VERSION = (
    f"torch {torch.__version__}, torchvision {torchvision.__version__}, Pillow {PIL.__version__}"
)


def data_loader(dataset: Any, threads: int, **options: Any) -> Any:
    """On one core it loads in the main process, where a worker would only add copying."""
    torch.set_num_threads(1)
    if threads > 1:
        options.update(num_workers=threads, persistent_workers=True, multiprocessing_context="fork")
    return torch.utils.data.DataLoader(dataset, **options)


def rgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else image.convert("RGB")


def draft_crop(path: str) -> Image.Image:
    """A random resized crop from the smallest DCT scale that still has enough pixels for it."""
    image = Image.open(path)
    width, height = image.size
    top, left, h, w = v2.RandomResizedCrop.get_params(image, SCALE, RATIO)
    image.draft("RGB", (math.ceil(width * SIDE / w), math.ceil(height * SIDE / h)))
    x, y = image.width / width, image.height / height
    box = (left * x, top * y, min((left + w) * x, image.width), min((top + h) * y, image.height))
    return rgb(image).resize((SIDE, SIDE), Image.Resampling.BILINEAR, box)


def image_loader(decoder: str, train: bool, policy: bool) -> Callable[[str], Any]:
    """From a path to a normalised CHW tensor."""
    flip = v2.RandomHorizontalFlip()
    policies = [v2.RandAugment(2, 9)] if policy else []
    geometry = v2.Compose(
        [v2.RandomResizedCrop(SIDE, SCALE, RATIO, antialias=True), flip, *policies]
        if train
        else [v2.Resize(EVAL_SIDE, antialias=True), v2.CenterCrop(SIDE)]
    )
    normalise = v2.Normalize(MEAN, STD, inplace=True)
    decoders: dict[str, Callable[[str], Any]] = {
        "io": lambda path: geometry(io.decode_image(io.read_file(path), io.ImageReadMode.RGB)),
        "pil": lambda path: v2.functional.pil_to_tensor(geometry(rgb(Image.open(path)))),
        "draft": lambda path: v2.functional.pil_to_tensor(flip(draft_crop(path))),
    }
    return lambda path: normalise(decoders[decoder](path).contiguous().float())


def images(
    data: Path, threads: int, batch: int, train: bool, decoder: str, policy: bool = False
) -> Any:
    files = image_files(data)
    load = image_loader(decoder, train, policy)

    class Images:
        def __len__(self) -> int:
            return len(files)

        def __getitem__(self, index: int) -> Batch:
            return load(files[index]), index

    # One endless epoch: a small folder would otherwise stall the workers every few batches.
    dataset = Images()
    sampler = (
        torch.utils.data.RandomSampler(dataset, num_samples=10**9)
        if train
        else itertools.cycle(range(len(files)))
    )
    return data_loader(dataset, threads, batch_size=batch, sampler=sampler)


def ragged(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    class Lines(torch.utils.data.IterableDataset):  # type: ignore[misc]
        def __iter__(self) -> Iterator[Any]:
            worker = torch.utils.data.get_worker_info()
            lines = itertools.islice(endless_lines(data), worker.id if worker else 0, None, threads)
            buffer = list(itertools.islice(lines, SHUFFLE // threads))
            for line in lines:
                slot = random.randrange(len(buffer))
                chosen, buffer[slot] = buffer[slot], line
                yield np.fromstring(chosen, np.int32, sep=" ")

    def collate(rows: list[Any]) -> Batch:
        # NumPy arrays go through the pipe, which saves a shared-memory file per small batch.
        offsets = np.cumsum([0, *map(len, rows)])
        return offsets[:-1], np.concatenate(rows)

    loader = data_loader(Lines(), threads, batch_size=batch, collate_fn=collate)
    return ([torch.from_numpy(a) for a in arrays] for arrays in loader)


def mlp_steps(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    a, b, c = (nn.Linear(*shape) for shape in LAYERS)
    model = nn.Sequential(a, nn.ReLU(), b, nn.ReLU(), c)
    optimiser = torch.optim.SGD(model.parameters(), lr=LEARNING_RATE)
    rows = [range(batch)]  # quicker to count than a tensor
    for x, y in training_batches(data, batch, torch.from_numpy):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimiser.step()
        yield rows

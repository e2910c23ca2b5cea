"""Two recipes for semantic segmentation with torchvision's v2 transforms."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision import io, tv_tensors
from torchvision.transforms import v2

from bench.peers import pytorch
from bench.peers.common import Batch
from bench.peers.detection import BIAS, SCALE
from bench.peers.polygons import outlined_photos, painted

VERSION = pytorch.VERSION


def photo(path: str, decoder: str) -> Any:
    if decoder == "io":
        return io.decode_image(io.read_file(path), io.ImageReadMode.RGB)
    return pytorch.rgb(Image.open(path))


def as_tensor(image: Any) -> Any:
    return v2.functional.pil_to_tensor(image) if isinstance(image, Image.Image) else image


def stacked(samples: Sequence[Any]) -> Batch:
    """Floats are made in the batch itself."""
    batch = torch.empty(len(samples), *samples[0][0].shape)
    for row, (image, _) in zip(batch, samples, strict=True):
        row.copy_(image.contiguous()).mul_(SCALE).add_(BIAS)
    return batch, torch.stack([mask for _, mask in samples])


def loader(count: int, load: Callable[[int], Any], threads: int, batch: int) -> Any:
    class Pairs:
        def __len__(self) -> int:
            return count

        def __getitem__(self, index: int) -> Batch:
            image, mask = load(index)
            return as_tensor(image), mask.as_subclass(torch.Tensor)

    dataset = Pairs()
    sampler = torch.utils.data.RandomSampler(dataset, num_samples=10**9)
    return pytorch.data_loader(
        dataset, threads, batch_size=batch, sampler=sampler, collate_fn=stacked
    )


def from_polygons(data: Path, threads: int, batch: int, decoder: str) -> Any:
    """The recipe of torchvision's own reference, but that it crops before it flips."""
    records = outlined_photos(json.loads(data.read_text()))
    crop = v2.RandomCrop(480, pad_if_needed=True, fill={tv_tensors.Mask: 255, "others": 0})
    transforms = v2.Compose([v2.RandomResize(260, 1040), crop, v2.RandomHorizontalFlip()])

    def load(index: int) -> Any:
        path, shapes = records[index]
        image = photo(path, decoder)
        height, width = v2.functional.get_size(image)
        return transforms(image, tv_tensors.Mask(as_tensor(painted((width, height), shapes))))

    return loader(len(records), load, threads, batch)


def from_files(data: Path, threads: int, batch: int, decoder: str) -> Any:
    rows = [json.loads(line) for line in data.read_text().splitlines()]
    transforms = v2.Compose([v2.RandomResizedCrop(512, (0.25, 1)), v2.RandomHorizontalFlip()])

    def load(index: int) -> Any:
        path = str(data.parent / rows[index]["stencil"])
        mask = io.decode_image(io.read_file(path)) if decoder == "io" else Image.open(path)
        return transforms(photo(rows[index]["photo"], decoder), tv_tensors.Mask(as_tensor(mask)))

    return loader(len(rows), load, threads, batch)

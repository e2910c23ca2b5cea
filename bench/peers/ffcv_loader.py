"""FFCV, from a file of its own format that holds the photos' bytes as they are."""

import os
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from ffcv import transforms
from ffcv.fields import IntField, RGBImageField, decoders
from ffcv.fields.rgb_image import IMAGE_MODES
from ffcv.loader import Loader, OrderOption
from ffcv.writer import DatasetWriter
from PIL import Image

from bench.inputs import photos
from bench.peers.common import EVAL_SIDE, MEAN, RATIO, SCALE, SIDE, STD, Batch, jpegs

VERSION = f"FFCV {version('ffcv')}"
# Its threads start afresh for each epoch, which would weigh on a small folder.
EPOCH = 100_000


def store_unchanged(destination: Any, path: str, allocate: Any) -> None:
    """Stands in for FFCV's own step, which would compress the pixels again."""
    content = np.fromfile(path, np.uint8)
    destination["mode"] = IMAGE_MODES["jpg"]
    with Image.open(path) as image:
        destination["width"], destination["height"] = image.size
    destination["data_ptr"], storage = allocate(content.nbytes)
    storage[:] = content


def converted(data: Path, files: list[str]) -> Path:
    def write(path: Path) -> None:
        image = RGBImageField()
        image.encode = store_unchanged
        writer = DatasetWriter(str(path), {"image": image, "label": IntField()}, num_workers=1)
        writer.from_indexed_dataset([(file, number) for number, file in enumerate(files)])

    return photos.from_samples(f"beton-{data.name}")(write)()


def images(data: Path, threads: int, batch: int, train: bool) -> Iterator[Batch]:
    # Hard links are stored once.
    files = list({os.stat(file).st_ino: file for file in jpegs(data)}.values())
    size = (SIDE, SIDE)
    geometry = (
        [
            decoders.RandomResizedCropRGBImageDecoder(size, SCALE, RATIO),
            transforms.RandomHorizontalFlip(),
        ]
        if train
        else [decoders.CenterCropRGBImageDecoder(size, SIDE / EVAL_SIDE)]
    )
    normalise = transforms.NormalizeImage(np.array(MEAN), np.array(STD), np.float32)
    loader = Loader(
        str(converted(data, files)),
        batch_size=batch,
        num_workers=threads,
        order=OrderOption.RANDOM if train else OrderOption.SEQUENTIAL,
        indices=np.arange(EPOCH) % len(files),
        pipelines={
            "image": [*geometry, normalise, transforms.ToTensor(), transforms.ToTorchImage()],
            "label": [decoders.IntDecoder(), transforms.ToTensor()],
        },
    )
    while True:
        yield from loader

"""The definition of the work, and pieces that several peers use."""

import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench.inputs import fashion

# The first item of a batch has one entry per sample.
Batch = Sequence[Any]
# Goes through a corpus once, and returns the number of tokens.
Pass = Callable[[], int]

SHUFFLE = 8192
ROW_TOKENS = 2048
SIDE, EVAL_SIDE = 224, 256
SCALE, RATIO = (0.08, 1.0), (3 / 4, 4 / 3)
MEAN = [255 * v for v in (0.485, 0.456, 0.406)]
STD = [255 * v for v in (0.229, 0.224, 0.225)]
TIMM_POLICY = "rand-m9-mstd0.5-inc1"
DETR_SIDES, DETR_MAX_SIZE = list(range(480, 801, 32)), 1333
DETR_CROP, DETR_CROP_SIDES = (384, 600), [400, 500, 600]
MEL_BINS, FBANK_BINS = 128, 80
COUNTS, IDS, DENSE = 13, 26, 100
LAYERS = [(784, 128), (128, 64), (64, 10)]
LEARNING_RATE = 0.01
READ_BUFFER = 1 << 20
JPEG = (".jpg", ".jpeg")


def image_files(folder: Path, suffixes: Sequence[str] = (*JPEG, ".png", ".webp")) -> list[str]:
    return sorted(str(p) for p in folder.rglob("*") if p.suffix.lower() in suffixes)


def jpegs(folder: Path) -> list[str]:
    return image_files(folder, JPEG)


def each_recording(
    folder: Path, suffix: str, batch: int, features: Callable[[str], Any]
) -> Iterator[Batch]:
    """Lists of the features of a folder's files, for ever."""
    paths = itertools.cycle(sorted(str(path) for path in folder.rglob(f"*{suffix}")))
    while True:
        yield [[features(path) for path in itertools.islice(paths, batch)]]


def random_window(width: int, height: int) -> tuple[int, int, int, int]:
    """RandomResizedCrop's x, y, width and height: the first of ten draws that fits, else all."""
    for _ in range(10):
        area = width * height * random.uniform(*SCALE)
        ratio = math.exp(random.uniform(*map(math.log, RATIO)))
        w, h = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < w <= width and 0 < h <= height:
            return random.randint(0, width - w), random.randint(0, height - h), w, h
    return 0, 0, width, height


def endless_lines(path: Path) -> Iterator[bytes]:
    while True:
        with path.open("rb", buffering=READ_BUFFER) as lines:
            yield from lines


def rebatch(blocks: Iterable[Batch], batch: int) -> Iterator[Batch]:
    """Cuts blocks of any length into batches, copying only across seams."""
    rest: Batch = ()
    for block in blocks:
        start = 0
        if rest and len(rest[0]):
            start = batch - len(rest[0])
            rest = [np.concatenate([a, b[:start]]) for a, b in zip(rest, block, strict=True)]
            if len(rest[0]) < batch:
                continue
            yield rest
        while start + batch <= len(block[0]):
            yield [a[start : start + batch] for a in block]
            start += batch
        rest = [a[start:] for a in block]


def stacked_clicks(column: Callable[[str], Any]) -> Batch:
    """The label, `dense` and `sparse`, from a function that gives a column as an array."""
    dense = np.stack([column(f"d{i}") for i in range(COUNTS)], 1)
    return column("label"), dense, np.stack([column(f"c{i}") for i in range(IDS)], 1)


def training_batches(folder: Path, batch: int, to_tensor: Any) -> Iterator[Batch]:
    """Fashion-MNIST batches that are already tensors, so that only the step is timed."""
    images, labels = fashion.arrays(folder)
    x, y = images.astype(np.float32) / 255, labels.astype(np.int64)
    starts = range(0, min(len(x) - batch, 4096 * batch), batch)
    return itertools.cycle([[to_tensor(a[i : i + batch]) for a in (x, y)] for i in starts])

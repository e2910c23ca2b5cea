"""A plain loop on one thread: simplejpeg or OpenCV decodes, and OpenCV resizes.

The resize is not antialiased, which makes it cheaper than headrace's.
"""

import random
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg

from bench.peers.common import EVAL_SIDE, MEAN, SIDE, STD, Batch, image_files, random_window

VERSION = f"OpenCV {cv2.__version__}, simplejpeg {version('simplejpeg')}"
GAINS = [np.float32(1 / std) for std in STD]
SHIFTS = [np.float32(mean / std) for mean, std in zip(MEAN, STD, strict=True)]


def decode(path: str) -> Any:
    content = Path(path).read_bytes()
    if content.startswith(b"\xff\xd8"):
        return simplejpeg.decode_jpeg(content, "RGB", strict=False)
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)


def shrunk(image: Any) -> Any:
    scale = EVAL_SIDE / min(image.shape[:2])
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def centre_window(width: int, height: int) -> tuple[int, int, int, int]:
    """The pixels that survive a resize to EVAL_SIDE and a centre crop to SIDE."""
    side = round(min(width, height) * SIDE / EVAL_SIDE)
    return (width - side) // 2, (height - side) // 2, side, side


def render(image: Any, train: bool, out: Any) -> None:
    x, y, w, h = (random_window if train else centre_window)(image.shape[1], image.shape[0])
    image = cv2.resize(image[y : y + h, x : x + w], (SIDE, SIDE))
    flip = train and random.random() < 0.5
    for plane, slot, gain, shift in zip(cv2.split(image), out, GAINS, SHIFTS, strict=True):
        np.multiply(cv2.flip(plane, 1) if flip else plane, gain, out=slot)
        slot -= shift


def images(
    data: Path, threads: int, batch: int, train: bool, cached: bool = False
) -> Iterator[Batch]:
    """With `cached`, all photos are first decoded, and held in memory at EVAL_SIDE pixels."""
    assert threads == 1, "it runs as a process per core"
    cv2.setNumThreads(0)
    items: list[Any] = image_files(data)
    if cached:
        items = [shrunk(decode(path)) for path in items]
    out, filled = np.empty((batch, 3, SIDE, SIDE), np.float32), 0
    while True:
        if train:
            random.shuffle(items)
        for item in items:
            render(item if cached else decode(item), train, out[filled])
            filled = (filled + 1) % batch
            if not filled:
                yield [out]

"""YOLO's training recipe as a plain OpenCV loop on one thread. It carries no boxes, and its scaling
is not antialiased, which both make it cheaper than headrace's."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bench.peers.common import Batch, jpegs

VERSION = f"OpenCV {cv2.__version__}"
SIDE, GREY = 640, 114
SCALE, TRANSLATE = 0.5, 0.1
HSV_GAINS = np.array([0.015, 0.7, 0.4])


def fitted(path: str) -> Any:
    photo = cv2.imread(path)
    assert photo is not None, path
    factor = SIDE / max(photo.shape)
    return photo if factor == 1 else cv2.resize(photo, None, fx=factor, fy=factor)


def joined(paths: Sequence[str]) -> Any:
    """Four photos that meet at a random point of a canvas."""
    canvas = np.full((2 * SIDE, 2 * SIDE, 3), GREY, np.uint8)
    x, y = (random.randint(SIDE // 2, SIDE * 3 // 2) for _ in range(2))
    for corner, path in enumerate(paths):
        photo = fitted(path)
        height, width = photo.shape[:2]
        left, top = x if corner & 1 else x - width, y if corner & 2 else y - height
        place = canvas[max(top, 0) : top + height, max(left, 0) : left + width]
        place[:] = photo[max(-top, 0) :, max(-left, 0) :][: place.shape[0], : place.shape[1]]
    return canvas


def warped(canvas: Any) -> Any:
    scale = random.uniform(1 - SCALE, 1 + SCALE)
    x, y = (SIDE * (0.5 + random.uniform(-TRANSLATE, TRANSLATE) - scale) for _ in range(2))
    matrix = np.array([[scale, 0, x], [0, scale, y]], np.float32)
    return cv2.warpAffine(canvas, matrix, (SIDE, SIDE), borderValue=(GREY,) * 3)


def jittered(image: Any) -> Any:
    """From BGR to RGB."""
    gains = np.random.uniform(1 - HSV_GAINS, 1 + HSV_GAINS)
    table = np.outer(np.arange(256), gains).clip(0, 255).astype(np.uint8)
    hsv = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), table[None])
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)


def mosaics(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    assert threads == 1, "it runs as a process per core"
    cv2.setNumThreads(0)
    paths = jpegs(data)
    out, filled = np.empty((batch, 3, SIDE, SIDE), np.float32), 0
    while True:
        for path in random.sample(paths, len(paths)):
            image = jittered(warped(joined([path, *random.choices(paths, k=3)])))
            if random.random() < 0.5:
                image = cv2.flip(image, 1)
            for plane, slot in zip(cv2.split(image), out[filled], strict=True):
                np.multiply(plane, np.float32(1 / 255), out=slot)
            filled = (filled + 1) % batch
            if not filled:
                yield [out]

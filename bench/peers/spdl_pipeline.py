"""SPDL's thread pipeline, decoding and resizing with FFmpeg."""

import itertools
import math
import random
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import spdl.io
from spdl.pipeline import PipelineBuilder

from bench.peers.common import EVAL_SIDE, MEAN, RATIO, SCALE, SIDE, STD, Batch, jpegs

VERSION = f"SPDL {version('spdl')}"
RESIZE = f"scale={SIDE}:{SIDE}:flags=bilinear"
CENTRE = f"'min(iw,ih)*{SIDE / EVAL_SIDE}'"


def random_window(width: int, height: int) -> str:
    """RandomResizedCrop's window: the first of ten draws that fits, else the whole image."""
    for _ in range(10):
        area = width * height * random.uniform(*SCALE)
        ratio = math.exp(random.uniform(*map(math.log, RATIO)))
        w, h = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < w <= width and 0 < h <= height:
            return f"{w}:{h}:{random.randint(0, width - w)}:{random.randint(0, height - h)}"
    return f"{width}:{height}"


def images(data: Path, threads: int, batch: int, train: bool) -> Iterator[Batch]:
    files = jpegs(data)
    mean = np.array(MEAN, np.float32).reshape(3, 1, 1)
    gain = 1 / np.array(STD, np.float32).reshape(3, 1, 1)

    def decode(path: str) -> Any:
        packets = spdl.io.demux_image(path)
        window = random_window(packets.width, packets.height) if train else f"{CENTRE}:{CENTRE}"
        flip = ",hflip" if train and random.random() < 0.5 else ""
        filters = f"crop={window},{RESIZE}{flip},format=rgb24"
        return spdl.io.decode_packets(packets, filter_desc=filters)

    def collate(frames: list[Any]) -> Batch:
        pixels = spdl.io.to_numpy(spdl.io.convert_frames(frames))
        out = np.empty((len(frames), 3, SIDE, SIDE), np.float32)
        for image, slot in zip(pixels, out, strict=True):  # one at a time stays in cache
            np.subtract(image.transpose(2, 0, 1), mean, out=slot)
            slot *= gain
        return [out]

    paths = (random.choice(files) for _ in itertools.count()) if train else itertools.cycle(files)
    pipeline = (
        PipelineBuilder()
        .add_source(paths)
        .pipe(decode, concurrency=threads, max_failures=0)
        .aggregate(batch)
        .pipe(collate, max_failures=0)
        .add_sink(2)
        .build(num_threads=threads)
    )
    with pipeline.auto_stop():
        yield from pipeline

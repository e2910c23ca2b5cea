"""SPDL's thread pipeline, decoding and resizing with FFmpeg."""

import itertools
import random
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import spdl.io
from spdl.pipeline import PipelineBuilder

from bench.peers.common import EVAL_SIDE, MEAN, SIDE, STD, Batch, image_files, random_window

VERSION = f"SPDL {version('spdl')}"
RESIZE = f"scale={SIDE}:{SIDE}:flags=bilinear"
CENTRE = f"'min(iw,ih)*{SIDE / EVAL_SIDE}'"


def random_crop(width: int, height: int) -> str:
    x, y, w, h = random_window(width, height)
    return f"{w}:{h}:{x}:{y}"


def images(data: Path, threads: int, batch: int, train: bool) -> Iterator[Batch]:
    files = image_files(data)
    mean = np.array(MEAN, np.float32).reshape(3, 1, 1)
    gain = 1 / np.array(STD, np.float32).reshape(3, 1, 1)

    def decode(path: str) -> Any:
        packets = spdl.io.demux_image(path)
        window = random_crop(packets.width, packets.height) if train else f"{CENTRE}:{CENTRE}"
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

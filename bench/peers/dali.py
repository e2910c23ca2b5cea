"""NVIDIA DALI with CPU operators only. Its batches are not copied to a framework."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from nvidia.dali import __version__, fn, pipeline_def, tfrecord, types

from bench.peers.common import EVAL_SIDE, MEAN, RATIO, SCALE, SHUFFLE, SIDE, STD, Batch, image_files

VERSION = f"DALI {__version__}"


def run(graph: Callable[[], Batch], threads: int, batch: int) -> Iterator[Batch]:
    pipeline = pipeline_def(graph)(batch_size=batch, num_threads=threads, device_id=None, seed=0)
    pipeline.build()
    while True:
        yield pipeline.run()


def images(data: Path, threads: int, batch: int, train: bool) -> Iterator[Batch]:
    def graph() -> Batch:
        encoded, labels = fn.readers.file(files=image_files(data), random_shuffle=train)
        resize = partial(fn.resize, interp_type=types.INTERP_LINEAR, antialias=True)
        if train:
            pixels = fn.decoders.image_random_crop(
                encoded, random_area=SCALE, random_aspect_ratio=RATIO, num_attempts=10
            )
            pixels = resize(pixels, size=[SIDE, SIDE])
        else:
            pixels = resize(fn.decoders.image(encoded), resize_shorter=EVAL_SIDE)
        mirror = fn.random.coin_flip() if train else 0
        pixels = fn.crop_mirror_normalize(
            pixels, crop=[SIDE, SIDE], mirror=mirror, mean=MEAN, std=STD, output_layout="CHW"
        )
        return pixels, labels

    return run(graph, threads, batch)


def records(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    def graph() -> Batch:
        example = fn.readers.tfrecord(
            path=str(data),
            index_path=str(data.with_suffix(".dali-index")),
            features={
                "image": tfrecord.FixedLenFeature((), tfrecord.string, ""),
                "label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
            },
            random_shuffle=True,
            initial_fill=SHUFFLE,
            tensor_init_bytes=1024,
        )
        return example["image"] * types.Constant(1 / 255, types.FLOAT), example["label"]

    return run(graph, threads, batch)

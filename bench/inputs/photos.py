"""Sample photos, and larger sets made from them."""

import csv
import hashlib
import io
import itertools
import os
import random
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image

from bench.inputs.store import ROOT, Input, Unavailable, generated, pack
from bench.peers.common import jpegs

PATHS = 5000
CLASSES = 100
MOSAICS = 50
MOSAIC_SIZE = (4000, 3000)
TILE = (500, 375)
XMP = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- {:16} --></x:xmpmeta>'


def real_data() -> Path:
    return Path(os.environ.get("HEADRACE_TEST_DATA", ROOT.parent / "shared" / "data"))


def coco_samples() -> Path:
    folder = real_data() / "coco" / "train2017"
    if not jpegs(folder):
        raise Unavailable("set HEADRACE_TEST_DATA to a folder with JPEGs in coco/train2017")
    return folder.resolve()


def samples() -> Path:
    folder = Path(os.environ.get("HEADRACE_BENCH_PHOTOS", real_data() / "imagenet" / "images"))
    if not jpegs(folder):
        raise Unavailable(
            "set HEADRACE_BENCH_PHOTOS to a folder with a sub-folder of JPEGs per class"
        )
    return folder.resolve()


def from_samples(name: str, source: Input = samples) -> Callable[[Callable[[Path], None]], Input]:
    """Like `generated`, but made anew for another set of samples."""

    def decorate(write: Callable[[Path], None]) -> Input:
        def get() -> Path:
            sizes = [os.path.getsize(path) for path in jpegs(source())]
            key = hashlib.sha256(repr(sizes).encode()).hexdigest()[:8]
            return generated(f"{name}-{key}")(write)()

        return get

    return decorate


def numbered_path(folder: Path, number: int, suffix: str = ".JPEG") -> Path:
    path = folder / f"class{number * CLASSES // PATHS:03}" / f"{number:05}{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def with_comment(jpeg: bytes, text: str) -> bytes:
    """Puts a comment after the first segment, which is left first for JFIF and Exif readers."""
    (length,) = struct.unpack_from(">H", jpeg, 4)
    comment = b"\xff\xfe" + struct.pack(">H", 2 + len(text)) + text.encode()
    return jpeg[: 4 + length] + comment + jpeg[4 + length :]


def with_text_chunk(png: bytes, text: str) -> bytes:
    """Puts it after the signature and IHDR, which take 33 bytes."""
    body = b"tEXtComment\0" + text.encode()
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return png[:33] + chunk + png[33:]


def with_xmp(webp: bytes, text: str) -> bytes:
    """Fills in the blank XMP packet that it was saved with."""
    return webp.replace(XMP.format("").encode(), XMP.format(text).encode())


MARKERS = {".JPEG": with_comment, ".png": with_text_chunk, ".webp": with_xmp}


def saved(path: str, suffix: str, options: dict[str, Any]) -> bytes:
    encoded = io.BytesIO()
    with Image.open(path) as image:
        image.convert("RGB").save(encoded, suffix[1:], icc_profile=None, **options)
    return encoded.getvalue()


def distinct(
    name: str, count: int, suffix: str = ".JPEG", source: Input = samples, **options: Any
) -> Input:
    """So many copies of the samples: as they are, or saved by Pillow with the options.

    No two files have the same bytes, so nothing learnt about one can serve another.
    """

    def write(folder: Path) -> None:
        contents = [
            saved(path, suffix, options) if options else Path(path).read_bytes()
            for path in jpegs(source())[:count]
        ]
        for number, content in zip(range(count), itertools.cycle(contents)):
            marked = MARKERS[suffix](content, f"copy {number}")
            numbered_path(folder, number, suffix).write_bytes(marked)

    return from_samples(name, source)(write)


copies = distinct("photos-5k", PATHS)
# The slower a format, the fewer files, so that an epoch of each takes about a second.
as_they_are = distinct("photos-jpeg", 2000)
of_coco = distinct("photos-coco", 1500, source=coco_samples)
as_420 = distinct("photos-420", 3000, quality=85, subsampling="4:2:0")
as_progressive = distinct("photos-progressive", 800, quality=80, progressive=True)
as_png = distinct("photos-png", 400, ".png", compress_level=6)
as_webp = distinct("photos-webp", 400, ".webp", quality=80, xmp=XMP.format("").encode())


@from_samples("photos-manifest")
def manifest(path: Path) -> None:
    """A CSV file that names the files of `as_they_are`, sorted by class."""
    with path.open("w", newline="") as file:
        rows = [(name, Path(name).parent.name) for name in jpegs(as_they_are())]
        csv.writer(file).writerows([("path", "class"), *rows])


def mosaic(tiles: list[Image.Image], rng: random.Random) -> bytes:
    """Saved as a camera would: quality 90, 4:2:0."""
    canvas = Image.new("RGB", MOSAIC_SIZE)
    for y in range(0, MOSAIC_SIZE[1], TILE[1]):
        for x in range(0, MOSAIC_SIZE[0], TILE[0]):
            canvas.paste(rng.choice(tiles), (x, y))
    encoded = io.BytesIO()
    canvas.save(encoded, "JPEG", quality=90, subsampling="4:2:0")
    return encoded.getvalue()


@from_samples("photos-12mp")
def mosaics(folder: Path) -> None:
    """Most paths are hard links, since copies would take 20 GB."""
    tiles = [Image.open(path).convert("RGB").resize(TILE) for path in jpegs(samples())[:200]]
    rng = random.Random(0)
    for number in range(PATHS):
        if number < MOSAICS:
            numbered_path(folder, number).write_bytes(mosaic(tiles, rng))
        else:
            os.link(numbered_path(folder, number % MOSAICS), numbered_path(folder, number))


@from_samples("photos-2gb")
def packed(folder: Path) -> None:
    size = sum(os.path.getsize(path) for path in jpegs(copies()))
    pack(folder, *[copies()] * -(-2_000_000_000 // size))


@from_samples("photos-tfrecord")
def shards(folder: Path) -> None:
    pack(folder, copies(), "--shuffle", "--container=tfrecord", "--shard-size=64M")

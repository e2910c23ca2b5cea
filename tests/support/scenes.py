"""Small images with painted boxes, as tables for `follow`."""

import io
import warnings

import numpy as np
import pyarrow as pa
from headrace import DataWarning, Reader
from PIL import Image


def encoded(pixels, kind="png", orientation=1, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, exif=exif, **options)
    return file.getvalue()


def paint(rng, height, width):
    """A box in each quarter of an image. Its pixels hold its label, from 1 to 4."""
    classes, boxes = np.zeros((height, width), np.uint8), []
    for label in range(1, 5):
        corner = np.array([(label - 1) % 2 * (width // 2), (label - 1) // 2 * (height // 2)])
        quarter = np.array([width // 2, height // 2])
        size = rng.integers(quarter // 4, quarter)
        left, top = corner + rng.integers(0, quarter - size + 1)
        classes[top : top + size[1], left : left + size[0]] = label
        boxes.append([left, top, left + size[0], top + size[1]])
    return classes, np.array(boxes, np.float32)


def column(arrays):
    """A list of rows of one shape for each sample."""
    kind = pa.from_numpy_dtype(arrays[0].dtype)
    for size in reversed(arrays[0].shape[1:]):
        kind = pa.list_(kind, size)
    return pa.array([array.tolist() for array in arrays], pa.list_(kind))


def samples(source, chain, **options):
    """Each sample of an epoch, as a dict of arrays."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        with Reader(source, chain, batch_size=1, threads=1, **options) as reader:
            return [
                {
                    name: np.array(tensor.numpy() if tensor.lod_levels else tensor.numpy()[0])
                    for name, tensor in batch.items()
                }
                for batch in reader
            ]

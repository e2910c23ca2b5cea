"""Fixtures that run a chain on arrays, or on the bytes of image files."""

import tempfile
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def picture():
    """`picture(height, width)` gives RGB with gradients, edges and noise, and dull enough that
    autocontrast has work to do."""

    def make(height, width):
        rng = np.random.default_rng(height * 1000 + width)
        tiles = rng.integers(20, 170, (height // 5 + 1, width // 7 + 1, 3))
        y, x = np.mgrid[:height, :width]
        ramp = ((x + 2 * y) % 40)[..., None]
        noise = rng.integers(0, 30, (height, width, 3))
        return (tiles[y // 5, x // 7] + ramp + noise).astype(np.uint8)

    return make


@pytest.fixture(scope="session")
def transform(dump):
    """`transform(chain, image, times)` gives the results for so many copies of an array."""

    def run(chain, image, times=1, field="data"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "images.npy"
            np.save(path, np.repeat(image[None], times, axis=0))
            arrays = dump(path, parser_chain=chain, batch_size=64)
        return arrays[field] if field else arrays

    return run


@pytest.fixture(scope="session")
def decode(dump):
    """`decode(content, chain)` gives the one field that the chain makes of a file."""

    def run(content, chain="decode_image"):
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "image.jpg").write_bytes(content)
            (field,) = dump(folder, parser_chain=chain).values()
        return field[0]

    return run

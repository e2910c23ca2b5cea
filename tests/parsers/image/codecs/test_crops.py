"""Crops of PNGs and WebPs, in a first epoch and in later ones, against Pillow's whole image."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

# With `sync`, the draws do not depend on the step's place in the chain.
CROP = "random_resized_crop(24, scale=[0.02, 1], sync=a)"
TIERS = ["c", "avx2", "avx512"]


def assert_crops_are_pillows(dump, folder, tiers=TIERS):
    """The folder's images have one size."""
    images = [np.asarray(Image.open(path).convert("RGB")) for path in sorted(folder.iterdir())]
    np.save(folder.with_suffix(".npy"), images)
    (wanted,) = dump(folder.with_suffix(".npy"), parser_chain=CROP, epochs=4).values()
    assert len(wanted) == 4 * len(images)
    for tier in tiers:
        options = {"epochs": 4, "env": {"HEADRACE_CPU": tier}}
        got = dump(folder, parser_chain=f"decode_image | {CROP}", **options)["image"]
        assert_array_equal(got, wanted, tier)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def test_every_mode(dump, picture, folder):
    pixels = picture(150, 131)
    image = Image.fromarray(np.dstack([pixels, pixels[::-1, :, 0]]))
    for mode in ["1", "L", "LA", "RGB", "RGBA"]:
        image.convert(mode).save(folder / f"{mode}.png")
        image.convert(mode).save(folder / f"{mode}-optimized.png", optimize=True)
    for bits in [1, 2, 4, 8]:
        indexed = image.convert("RGB").quantize(2**bits)
        indexed.save(folder / f"P{bits}.png", bits=bits, transparency=1)
    for mode in ["RGB", "RGBA"]:
        for quality in [5, 80]:
            image.convert(mode).save(folder / f"{mode}-{quality}.webp", quality=quality)
        image.convert(mode).save(folder / f"{mode}-lossless.webp", lossless=True)
    assert_crops_are_pillows(dump, folder)


@pytest.mark.parametrize("kind", ["png", "webp"])
def test_copies_of_the_sample_photos(dump, real_data, folder, kind):
    photos = [Image.open(path) for path in sorted(real_data("imagenet/images").glob("*/*"))]
    alike = [photo for photo in photos if photo.size == (500, 375)][:20]
    assert alike
    for number, photo in enumerate(alike):
        photo.convert("RGB").save(folder / f"{number:02}.{kind}")
    assert_crops_are_pillows(dump, folder)


def test_the_sample_files(dump, real_data, tmp_path):
    paths = [*real_data("formats/png").iterdir(), *real_data("formats/webp").iterdir()]
    assert paths
    for path in paths:
        # Pillow clips 16-bit grey.
        if Image.open(path).mode != "I;16":
            folder = tmp_path / path.name.replace(".", "-")
            folder.mkdir()
            (folder / path.name).write_bytes(path.read_bytes())
            assert_crops_are_pillows(dump, folder, tiers=["avx512"])

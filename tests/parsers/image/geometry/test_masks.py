"""A mask's classes move, and are never blended."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

CLASSES = [0, 20, 77, 255]


@pytest.fixture
def mask(tmp_path):
    tiles = np.random.default_rng(0).choice(CLASSES, (13, 17)).astype(np.uint8)
    image = Image.fromarray(np.kron(tiles, np.ones((5, 4), np.uint8)))
    for number in range(24):
        image.save(tmp_path / f"{number}.png")
    return image


@pytest.mark.parametrize("fuse", ["0", "1"])
@pytest.mark.parametrize("between", ["", "| cache", "| duplicate(a, mask)"])
@pytest.mark.parametrize("size", [(27, 27), (150, 31), (64, 200)])
def test_resizing_gives_pillows_nearest_pixels(dump, tmp_path, mask, size, between, fuse):
    chain = f"decode_mask {between} | resize({size[1]}, {size[0]}, in=mask)"
    got = dump(tmp_path, parser_chain=chain, env={"HEADRACE_FUSE": fuse})["mask"][0]
    assert_array_equal(got, mask.resize(size, Image.Resampling.NEAREST))


def test_it_stays_a_mask_through_all_geometry(dump, tmp_path, mask):
    chain = "decode_mask | random_flip(1) | resize(99, 90) | center_crop(50) | resize(33, 33)"
    wanted = mask.transpose(Image.Transpose.FLIP_LEFT_RIGHT).resize((90, 99), 0)
    wanted = wanted.crop((20, 24, 70, 74)).resize((33, 33), 0)
    assert_array_equal(dump(tmp_path, parser_chain=chain)["mask"][0], wanted)


@pytest.mark.parametrize(
    "steps",
    [
        "random_resized_crop(37)",
        "random_crop(40, padding=8) | resize(51)",
        "rand_augment(3, 20) | resize(29)",
        "trivial_augment(interpolation=bilinear)",
    ],
)
def test_no_step_invents_a_class(dump, tmp_path, mask, steps):
    got = dump(tmp_path, parser_chain=f"decode_mask | {steps}")["mask"]
    assert np.unique(got).tolist() == CLASSES
    assert len({each.tobytes() for each in got}) > 5


def test_a_filter_that_is_asked_for_is_used_and_noted(headrace, dump, tmp_path, mask):
    chain = "decode_mask | resize(27, 27, interpolation=bilinear)"
    wanted = mask.resize((27, 27), Image.Resampling.BILINEAR)
    assert_array_equal(dump(tmp_path, parser_chain=chain)["mask"][0], wanted)
    assert "decode_image | grayscale" in headrace("peek", tmp_path, parser_chain=chain).stderr

    advised = "decode_image | grayscale | resize(27, 27)"
    assert_array_equal(dump(tmp_path, parser_chain=advised)["image"][0, ..., 0], wanted)
    for quiet in (advised, "decode_mask | resize(27)"):
        assert headrace("peek", tmp_path, parser_chain=quiet).stderr == ""


def test_a_blurred_mask_is_resized_as_an_image(dump, tmp_path, mask):
    chain = "decode_mask | gaussian_blur(5) | resize(27, 27{})"
    got, wanted = (
        dump(tmp_path, parser_chain=chain.format(end)) for end in ("", ", interpolation=bilinear")
    )
    assert_array_equal(got["mask"], wanted["mask"])

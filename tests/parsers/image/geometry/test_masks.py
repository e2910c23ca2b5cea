"""A mask's classes move with its image, and are never blended."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tests.support.samples import read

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


@pytest.fixture
def pair(tmp_path):
    """`pair(IMAGE_STEPS, MASK_STEPS)` reads grey images that equal their masks. It gives whether
    they still do, and the notes."""
    pixels = np.random.default_rng(0).integers(256, size=(40, 40), dtype=np.uint8)
    sources = [tmp_path / "images", tmp_path / "masks"]
    for folder in sources:
        folder.mkdir()
        for number in range(24):
            Image.fromarray(pixels).save(folder / f"{number}.png")

    def run(image_steps, mask_steps):
        chain = ["decode_image(in=image)", *image_steps, "decode_mask(in=mask)", *mask_steps]
        samples = read(sources, chain, names=["image", "mask"])
        return [image[::3] for image in samples["image"]] == samples["mask"], samples.notes

    return run


CROP, FLIP = "random_crop(24, sync=pair)", "random_flip(sync=pair)"
ZOOM = "random_resized_crop(24, interpolation=nearest, sync=pair{})"


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        (["random_crop(24)"], ["random_crop(24)"]),
        (["random_crop(24)"], ["center_crop(24)"]),
        ([CROP, "random_flip"], [CROP]),
        ([CROP], [CROP, "random_flip"]),
        ([CROP, FLIP], [FLIP, CROP]),
        ([FLIP], ["random_flip(0.1, sync=pair)"]),
        ([CROP], ["random_crop(24, padding=4, sync=pair)"]),
        ([ZOOM.format("")], [ZOOM.format(", scale=[0.5, 1]")]),
        (["rand_augment"], ["rand_augment"]),
        (["trivial_augment"], []),
        (["random_flip", lambda image: image], []),
        (["random_flip", "duplicate(image, copy)"], []),
    ],
)
def test_a_mask_that_moves_apart_from_its_image_gets_a_note(pair, image, mask):
    is_aligned, (note,) = pair(image, mask)
    assert not is_aligned
    assert "the mask 'mask' is not moved as 'image' is" in note


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ([], []),
        ([CROP, FLIP], [CROP, FLIP]),
        ([ZOOM.format(""), "random_flip(0)"], [ZOOM.format("")]),
        (["random_flip(1)"], ["random_flip(1)"]),
        ([CROP, lambda image: image, FLIP], [CROP, FLIP]),
        (
            ["duplicate(view, image)", "random_flip(in=view)", "random_flip(in=image, sync=pair)"],
            [FLIP],
        ),
    ],
)
def test_a_mask_that_moves_with_an_image_gets_none(pair, image, mask):
    assert pair(image, mask) == (True, [])


def test_changes_of_colour_need_no_partner(pair):
    assert pair([CROP, "color_jitter(0.4)", "random_erasing"], [CROP])[1] == []


def test_a_sync_name_without_a_partner_gets_a_note(pair, tmp_path):
    is_aligned, notes = pair([CROP], ["random_crop(24, sync=pari)"])
    assert not is_aligned
    assert 'no other random_crop has sync="pair"' in notes[0]
    alone = read(tmp_path / "images", f"decode_image | {CROP} | {FLIP}")
    assert "leave `sync` out" in alone.note()

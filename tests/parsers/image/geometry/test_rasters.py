"""16-bit, float and multi-band images through the geometry and `normalize`."""

import numpy as np
import pytest
from headrace import Reader
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from tests.parsers.image.codecs.test_formats import KEEP, noise, tiff

FILTERS = {"nearest": 0, "bilinear": 2, "bicubic": 3}


@pytest.fixture
def run(tmp_path):
    """`run(chain, pixels, times)` gives the results for so many copies of an array."""

    def through(chain, pixels, times=1):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npy"
        np.save(path, np.repeat(pixels[None], times, axis=0))
        with Reader(path, chain, batch_size=1) as reader:
            return [np.array(batch["data"])[0] for batch in reader]

    return through


def pillow_resize(pixels, height, width, name):
    def resize(band):
        # Pillow finds the nearest pixels of I;16 by other code than those of all other modes.
        image = Image.fromarray(
            band.astype("i4") if band.dtype == "u2" and name == "nearest" else band
        )
        # In two steps, since it does not always start with the width.
        image = image.resize((width, image.height), FILTERS[name])
        return np.asarray(image.resize((width, height), FILTERS[name])).astype(band.dtype)

    return np.dstack([resize(pixels[..., c]) for c in range(pixels.shape[2])])


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(
    ("dtype", "bands"), [("u2", 1), ("u2", 3), ("f4", 2), ("i4", 1), ("u1", 5)]
)
def test_resizing_gives_pillows_pixels(run, dtype, bands, name):
    pixels = noise((37, 53, bands), dtype)
    if dtype == "i4":
        pixels //= 2  # Pillow's sums wrap around where they overshoot
    for height, width in [(9, 11), (80, 70), (37, 20), (50, 53), (1, 1)]:
        (got,) = run(f"resize({height}, {width}, interpolation={name})", pixels)
        assert_array_equal(got, pillow_resize(pixels, height, width, name), strict=True)


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "u4", "i8", "u8", "f2", "f8"])
def test_other_types_are_blended_as_floats_are(run, dtype):
    pixels = (noise((20, 30, 1), "u1") // 2).astype(dtype)
    (got,) = run("resize(13, 47)", pixels)
    assert got.dtype == pixels.dtype
    assert_allclose(got, pillow_resize(pixels.astype("f4"), 13, 47, "bilinear"), atol=1)


def test_overshooting_is_kept_within_the_type(run):
    edge = np.repeat(np.array([[-32768, 32767]], "i2"), 4, axis=1)
    (got,) = run("resize(1, 40, interpolation=bicubic)", edge)
    assert got[0, [0, -1]].tolist() == [-32768, 32767]
    assert np.all(np.diff(got.astype(int)) >= 0)


MOVES = [
    "center_crop(30, 70)",
    "random_crop(25, padding=4, pad_if_needed=true, fill=7)",
    "random_flip",
    "random_flip(axis=vertical)",
    "random_rot90",
    "resize(33, interpolation=bicubic)",
    "resize(21, 40, interpolation=nearest)",
    "random_resized_crop(28)",
    "random_resize([20, 45])",
    "letterbox(36)",
]


@pytest.mark.parametrize("seed", range(40))
def test_each_band_goes_as_a_plain_image_would(run, picture, seed):
    rng = np.random.default_rng(seed)
    chain = " | ".join(rng.choice(MOVES, rng.integers(1, 6)))
    rgb = picture(*rng.integers(5, 60, 2))
    for got, wanted in zip(
        run(chain, np.dstack([rgb, rgb[..., :2]]), 6), run(chain, rgb, 6), strict=True
    ):
        assert_array_equal(got, np.dstack([wanted, wanted[..., :2]]), chain)


@pytest.mark.parametrize("seed", range(6))
def test_fusing_and_decoding_in_part_change_nothing(dump, tmp_path, seed):
    rng = np.random.default_rng(seed)
    for number in range(4):
        pixels = noise((70, 90, 4), ["u2", "f4"][seed % 2], number)
        (tmp_path / f"{number}.tif").write_bytes(tiff(pixels, tile=(16, 16), compression="zlib"))
    chain = " | ".join([KEEP, *rng.choice(MOVES, 4), "random_resized_crop(20)", "normalize"])
    got = [
        dump(tmp_path, parser_chain=chain, env={"HEADRACE_FUSE": fuse})["image"] for fuse in "01"
    ]
    assert got[0].tobytes() == got[1].tobytes()


@pytest.mark.parametrize(
    ("dtype", "white", "option"),
    [
        ("u2", 65535, ""),
        ("i2", 32767, ""),
        ("f4", 1, ""),
        ("u1", 255, ""),
        ("u2", 4095, ", max_value=4095"),
    ],
)
def test_normalize_has_values_for_each_band(run, dtype, white, option):
    pixels = noise((6, 9, 5), dtype)
    mean, std = np.linspace(0.1, 0.9, 5), np.linspace(0.5, 2, 5)
    wanted = pixels.astype("f4") * (1 / (white * std)).astype("f4") + (-mean / std).astype("f4")
    start = f"normalize({mean.tolist()}, {std.tolist()}{option}"
    assert_array_equal(run(start + ")", pixels)[0], np.moveaxis(wanted, 2, 0), strict=True)
    (half,) = run(start + ", layout=hwc, dtype=float16)", pixels)
    assert_array_equal(half, wanted.astype("f2"), strict=True)


def test_means_in_the_units_of_the_pixels(run):
    pixels = np.array([[1200, 1500]], "u2")
    with pytest.raises(ValueError, match="give max_value=1"):
        run("normalize(1400, 200)", pixels)
    assert_allclose(run("normalize(1400, 200, max_value=1)", pixels), [[[[-1, 0.5]]]], atol=1e-6)
    assert run("subtract_mean(1400)", pixels)[0].tolist() == [[[-200, 100]]]


@pytest.mark.parametrize(
    ("chain", "shape", "words"),
    [
        *[
            (step, (8, 8, 3), "only crops, flips")
            for step in ["color_jitter(0.4)", "random_affine(10)", "rand_augment", "hsv_jitter"]
        ],
        ("normalize(layout=hwc) | resize(4)", (8, 8, 3), "normalised already"),
        ("resize(4)", (3, 8, 8), "channels first"),
        ("letterbox(9, fill=[1, 2, 3, 4])", (8, 8, 4), "fill must be one number"),
        ("normalize(imagenet)", (8, 8, 4), "has 4 channels"),
    ],
)
def test_what_cannot_be_done_is_refused_at_open(tmp_path, chain, shape, words):
    np.save(tmp_path / "a.npy", np.zeros((1, *shape), "u2"))
    with pytest.raises(ValueError, match=words):
        Reader(tmp_path / "a.npy", chain)


@pytest.mark.parametrize("fuse", ["0", "1"])
@pytest.mark.parametrize("mask_type", ["u1", "u2"])
def test_targets_follow(dump, tmp_path, fuse, mask_type):
    classes = noise((30, 44), mask_type)
    for name, pixels in [("images", np.dstack([classes.astype("f4")] * 4)), ("masks", classes)]:
        (tmp_path / name).mkdir()
        for number in range(8):
            (tmp_path / name / f"{number}.tif").write_bytes(tiff(pixels))
    chain = (
        "decode_mask(dtype=keep, in=b) | decode_image(dtype=keep, channels=keep, in=a)"
        " | follow(mask=mask) | random_rot90 | random_resized_crop(20, interpolation=nearest)"
        " | random_flip | keep_transform"
    )
    sources = [tmp_path / "images", tmp_path / "masks"]
    got = dump(*sources, names="a,b", parser_chain=chain, env={"HEADRACE_FUSE": fuse})
    assert got["mask"].dtype == classes.dtype
    assert_array_equal(got["image"][..., 3], got["mask"])
    for mask, transform in zip(got["mask"], got["transform"], strict=True):
        x, y = np.linalg.solve(transform[:, :2], [0.5, 0.5] - transform[:, 2])
        assert (
            mask[0, 0]
            in classes[int(y - 0.01) : int(y + 0.01) + 1, int(x - 0.01) : int(x + 0.01) + 1]
        )

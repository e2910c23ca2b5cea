"""Resizing against Pillow, crops against torchvision's rules, and floats against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

IMAGENET_MEAN, IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def coordinates(height, width):
    """An image whose pixels say where they are: y + 1, x + 1, and 255."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([y + 1, x + 1, np.full_like(x, 255)]).astype(np.uint8)


def pillow_resize(image, width, height, resample):
    """One axis at a time, since the order that Pillow picks depends on its version."""
    sliver = image.height > 100 * image.width and height < image.height
    halfway = (image.width, height) if sliver else (width, image.height)
    return image.resize(halfway, resample).resize((width, height), resample)


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "nearest"])
def test_resizing_equals_pillow(transform, interpolation):
    rng = np.random.default_rng(1)
    cases = [(1, 1, 5, 7), (900, 3, 20, 9), (3, 2000, 3, 11), (64, 96, 32, 48), (30, 42, 20, 28)]
    for height, width, new_height, new_width in [*cases, *rng.integers(1, 200, (20, 4)).tolist()]:
        image = rng.choice(np.array([0, 1, 90, 200, 255], np.uint8), (height, width, 3))
        resample = Image.Resampling[interpolation.upper()]
        wanted = pillow_resize(Image.fromarray(image), new_width, new_height, resample)
        chain = f"resize({new_height}, {new_width}, interpolation={interpolation})"
        assert_array_equal(transform(chain, image)[0], wanted, err_msg=f"{image.shape} {chain}")


@pytest.mark.parametrize(
    ("chain", "before", "after"),
    [
        ("resize(256)", (375, 500), (256, 341)),
        ("resize(256)", (500, 333), (384, 256)),
        ("resize(50, max_size=70)", (30, 91), (23, 70)),
    ],
)
def test_one_number_sets_the_shorter_side(transform, picture, chain, before, after):
    assert transform(chain, picture(*before)).shape == (1, *after, 3)


def test_center_crop_equals_torchvision(transform):
    functional = pytest.importorskip("torchvision.transforms.functional")
    image = coordinates(11, 14)
    for size in range(1, 19):
        wanted = functional.center_crop(Image.fromarray(image), size)
        assert_array_equal(transform(f"center_crop({size})", image)[0], wanted)


def test_a_padded_random_crop_reaches_every_place_equally(transform):
    image = coordinates(8, 9)
    padded = np.pad(image, [(2, 2), (2, 2), (0, 0)])
    places = {padded[y : y + 8, x : x + 8].tobytes(): 0 for y in range(5) for x in range(6)}
    for result in transform("random_crop(8, padding=2)", image, 3000):
        places[result.tobytes()] += 1
    assert all(60 < count < 140 for count in places.values())


def test_random_flip_mirrors_its_share(transform, picture):
    image = picture(5, 70)
    results = transform("random_flip(0.25)", image, 2000)
    flipped = (results == image[:, ::-1]).all(axis=(1, 2, 3))
    assert (results[~flipped] == image).all()
    assert flipped.mean() == pytest.approx(0.25, abs=0.04)


def windows_of(results):
    """Top, left, height and width, from enlarged crops of `coordinates`."""
    first, last = results[:, 0, 0, :2].astype(int), results[:, -1, -1, :2].astype(int)
    return np.hstack([first - 1, last - first + 1])


def test_random_resized_crop_resizes_its_window_alone(transform, picture):
    image = picture(30, 40)
    windows = windows_of(transform("random_resized_crop(48)", coordinates(30, 40), 20))
    results = transform("random_resized_crop(48)", image, 20)
    for (top, left, height, width), result in zip(windows, results, strict=True):
        crop = Image.fromarray(image[top : top + height, left : left + width])
        assert_array_equal(result, crop.resize((48, 48), Image.Resampling.BILINEAR))


@pytest.mark.parametrize("size", [(30, 40), (48, 8)])
def test_random_resized_crop_draws_as_torchvision(transform, size):
    torch = pytest.importorskip("torch")
    draw = pytest.importorskip("torchvision.transforms").RandomResizedCrop.get_params
    torch.manual_seed(0)
    blank = torch.empty(3, *size)
    theirs = np.array([draw(blank, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(3000)])
    ours = windows_of(transform("random_resized_crop(48)", coordinates(*size), 3000))
    levels = np.arange(49)[:, None, None]
    assert_allclose((ours <= levels).mean(axis=1), (theirs <= levels).mean(axis=1), atol=0.05)


def test_a_synced_mask_gets_the_crop_and_flip_of_its_image(transform):
    steps = "random_resized_crop(16, interpolation=nearest, sync=s, in={}) | random_flip(sync=s)"
    chain = f"duplicate(a, b) | {steps.format('a')} | {steps.format('b')}"
    results = transform(chain, coordinates(30, 40), 100, field=None)
    assert_array_equal(results["a"], results["b"])
    assert len({result.tobytes() for result in results["a"]}) > 95
    flipped = results["a"][:, 0, 0, 1] > results["a"][:, 0, -1, 1]
    assert 30 < flipped.sum() < 70


def test_two_views_differ(transform):
    chain = "duplicate(a, b) | random_resized_crop(16, in=a) | random_resized_crop(16, in=b)"
    results = transform(chain, coordinates(30, 40), 100, field=None)
    assert (results["a"] != results["b"]).any(axis=(1, 2, 3)).sum() > 95


@pytest.mark.parametrize("layout", ["chw", "hwc"])
def test_floats(transform, layout):
    image = np.arange(256, dtype=np.uint8).repeat(3).reshape(8, 32, 3)
    axes = (2, 0, 1) if layout == "chw" else (0, 1, 2)
    single = transform(f"normalize(imagenet, layout={layout})", image)[0]
    assert single.dtype == np.float32
    assert_allclose(
        single, ((image / 255 - IMAGENET_MEAN) / IMAGENET_STD).transpose(axes), atol=5e-7
    )
    half = transform(f"normalize(imagenet, layout={layout}, dtype=float16)", image)[0]
    assert_array_equal(half, single.astype(np.float16), strict=True)
    centred = transform(f"subtract_mean([124, 116, 104], layout={layout})", image)[0]
    assert_array_equal(centred, (image - np.array([124, 116, 104])).transpose(axes))


def test_bfloat16_is_the_nearest_to_float32(transform):
    image = np.arange(256, dtype=np.uint8).repeat(3).reshape(8, 32, 3)
    fraction, exponent = np.frexp(transform("normalize(imagenet)", image))
    wanted = np.ldexp(np.rint(fraction * 256) / 256, exponent)
    assert_array_equal(
        transform("normalize(imagenet, dtype=bfloat16) | cast(float32)", image), wanted
    )

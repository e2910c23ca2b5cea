"""hsv_jitter against the standard library's HSV, and solarize against Pillow."""

import colorsys
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

LEVELS = [0, 1, 2, 7, 40, 101, 128, 170, 231, 254, 255]
COLORS = np.array(list(itertools.product(LEVELS, repeat=3)), np.uint8)
# Steps that have the same place in their chains draw the same numbers. These pixels show the gains
# on hue, saturation and value, since no gain below 2 takes them to a limit.
PROBES = np.array([[0, 127, 126], [127, 64, 64], [127, 127, 127]], np.uint8)


def to_hsv(pixels):
    return np.array([colorsys.rgb_to_hsv(*pixel) for pixel in pixels / 255])


def with_gains(hsv, gains):
    """In levels, unrounded."""
    scaled = [(h % 1, min(s, 1), min(v, 1)) for h, s, v in hsv * gains]
    return 255 * np.array([colorsys.hsv_to_rgb(*pixel) for pixel in scaled])


def drawn_gains(transform, options, times):
    """Each is measured with the other two at 1."""
    gains = []
    for i, reach in enumerate(options):
        alone = ", ".join(str(reach * (i == j)) for j in range(3))
        results = transform(f"hsv_jitter({alone})", PROBES[None], times)[:, 0, i]
        gains.append(to_hsv(results)[:, i] / to_hsv(PROBES)[i, i])
    return np.transpose(gains)


def fitted(hsv, result, gains):
    """Refines the gains by Gauss and Newton's method."""
    for _ in range(3):
        wanted = with_gains(hsv, gains)
        slopes = [(with_gains(hsv, gains + 1e-5 * one) - wanted).ravel() for one in np.eye(3)]
        gains = gains + 1e-5 * np.linalg.lstsq(np.transpose(slopes), (result - wanted).ravel())[0]
    return gains


@pytest.mark.parametrize("options", [(0.015, 0.7, 0.4), (1, 1, 1)])
def test_hsv_jitter_is_three_gains(transform, options):
    hsv = to_hsv(COLORS)
    results = transform(f"hsv_jitter{options}", COLORS[None], 12)[:, 0]
    for result, rough in zip(results, drawn_gains(transform, options, 12), strict=True):
        gains = fitted(hsv, result, rough)
        assert_allclose(gains, rough, atol=0.02)
        assert_allclose(result, with_gains(hsv, gains), atol=1.25)


def test_hsv_jitter_draws_uniform_gains(transform):
    reach = np.array([0.5, 0.7, 0.4])
    shares = (drawn_gains(transform, reach, 2000) - 1) / reach
    assert_allclose(np.sort(shares, axis=0).T, [np.linspace(-1, 1, 2000)] * 3, atol=0.08)
    assert_allclose(np.corrcoef(shares.T), np.eye(3), atol=0.08)


def test_hsv_jitter_defaults_and_neutral_gains(transform):
    image = COLORS[None]
    assert_array_equal(
        transform("hsv_jitter", image, 9), transform("hsv_jitter(0.015, 0.7, 0.4, 1)", image, 9)
    )
    assert_array_equal(transform("hsv_jitter(0, 0, 0)", image)[0], image)


def test_hsv_jitter_changes_grey_as_it_does_rgb(transform):
    grey = np.arange(256, dtype=np.uint8).reshape(2, 128, 1)
    results = transform("hsv_jitter", grey, 9)
    assert (results != grey).any()
    assert_array_equal(results.repeat(3, 3), transform("hsv_jitter", grey.repeat(3, 2), 9))


@pytest.mark.parametrize("threshold", [0, 1, 128, 255])
def test_solarize(transform, threshold):
    image = COLORS.reshape(11, -1, 3)
    wanted = ImageOps.solarize(Image.fromarray(image), threshold)
    assert_array_equal(transform(f"solarize({threshold}, p=1)", image)[0], wanted)


def test_solarize_takes_half_of_the_images_from_128_up(transform):
    results = transform("solarize", np.array([[127, 128]], np.uint8), 1000)[:, 0]
    assert (results[:, 0] == 127).all()
    assert (results[:, 1] == 127).mean() == pytest.approx(0.5, abs=0.05)


def test_padding_changes_only_if_it_came_first(transform):
    image = np.full((1, 1), 200, np.uint8)
    assert transform("center_crop(1, 3) | solarize(0, 1)", image).ravel().tolist() == [255, 55, 255]
    assert transform("solarize(0, 1) | center_crop(1, 3)", image).ravel().tolist() == [0, 55, 0]

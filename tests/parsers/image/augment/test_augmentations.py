"""Augmentations against torchvision. Its random numbers are not ours, so a test either leaves a
step no choice, or looks for each result among all that torchvision could give."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

torch = pytest.importorskip("torch")
transforms = pytest.importorskip("torchvision.transforms")
F = transforms.functional


def on_tensor(function, image, *arguments):
    tensor = torch.from_numpy(image).permute(2, 0, 1) / 255
    return 255 * function(tensor, *arguments).permute(1, 2, 0).numpy()


def matches(results, candidates, tolerance):
    """[result, candidate]: whether no pixel differs by more than the tolerance."""
    candidates = np.array([np.asarray(candidate) for candidate in candidates], np.int16)
    flat = candidates.reshape(len(candidates), -1)
    found = np.zeros((len(results), len(flat)), bool)
    for row, result in zip(found, results.reshape(len(results), -1), strict=True):
        near = np.abs(flat[:, ::41] - result[::41]).max(axis=1) <= tolerance
        row[near] = np.abs(flat[near] - result).max(axis=1) <= tolerance
    return found


@pytest.mark.parametrize("name", ["brightness", "contrast", "saturation"])
@pytest.mark.parametrize("factor", [0, 0.37, 1.6, 99])
def test_color_jitter_factors(transform, picture, name, factor):
    image = picture(40, 57)
    wanted = getattr(F, "adjust_" + name)(Image.fromarray(image), factor)
    assert_array_equal(transform(f"color_jitter({name}=[{factor}, {factor}])", image)[0], wanted)


@pytest.mark.parametrize("turns", [-0.5, -0.1, -0.001, 0.03, 1 / 3, 0.5])
def test_color_jitter_hue(transform, turns):
    levels = np.arange(0, 256, 5, dtype=np.uint8)
    image = np.array(list(itertools.product(levels, repeat=3))).reshape(52, -1, 3)
    result = transform(f"color_jitter(hue=[{turns}, {turns}])", image)[0]
    assert_allclose(result, on_tensor(F.adjust_hue, image, turns), atol=0.6)


def test_color_jitter_takes_every_order(transform, picture):
    image = picture(12, 15)
    steps = [(F.adjust_brightness, 1.5), (F.adjust_contrast, 0.6), (F.adjust_saturation, 1.9)]
    candidates = []
    for order in itertools.permutations(steps):
        candidates.append(Image.fromarray(image))
        for adjust, factor in order:
            candidates[-1] = adjust(candidates[-1], factor)
    results = transform("color_jitter([1.5, 1.5], [0.6, 0.6], [1.9, 1.9])", image, 600)
    found = matches(results, candidates, 0)
    assert (found.sum(axis=1) == 1).all()
    assert_allclose(found.mean(axis=0), 1 / 6, atol=0.06)


def test_color_jitter_draws_around_one(transform):
    levels = transform("color_jitter(0.4, p=0.8)", np.full((1, 1, 3), 100, np.uint8), 4000)
    levels = levels[:, 0, 0, 0]
    assert (levels.min(), levels.max()) == (60, 139)
    assert (levels == 100).mean() == pytest.approx(0.2 + 0.8 / 80, abs=0.03)


def test_grayscale(transform, picture):
    image = picture(40, 57)
    grey = np.asarray(F.rgb_to_grayscale(Image.fromarray(image)))[..., None]
    assert_array_equal(transform("grayscale", image)[0], grey, strict=True)
    assert_array_equal(transform("grayscale(3)", image)[0], grey.repeat(3, 2), strict=True)
    found = matches(transform("grayscale(p=0.2)", image, 500), [grey.repeat(3, 2), image], 0)
    assert found.any(axis=1).all()
    assert found[:, 0].mean() == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize(("size", "sigma"), [(1, 1), (3, 0.1), (5, 3), (23, 0.7), (23, 2), (41, 9)])
def test_gaussian_blur(transform, picture, size, sigma):
    image = picture(25, 37)
    result = transform(f"gaussian_blur({size}, {sigma})", image)[0]
    assert_allclose(result, on_tensor(F.gaussian_blur, image, size, sigma), atol=0.55)


def outcomes(image, space, magnitudes, interpolation, fill):
    """The name and result of each operation, at each magnitude and sign."""
    mode = transforms.InterpolationMode(interpolation)
    for name, (amounts, signed) in space.items():
        for magnitude in magnitudes if amounts.ndim else [None]:
            amount = float(amounts[magnitude]) if amounts.ndim else 0.0
            for sign in [1, -1] if signed else [1]:
                yield name, transforms.autoaugment._apply_op(image, name, sign * amount, mode, fill)


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize(
    ("magnitude", "interpolation"), [(9, "nearest"), (30, "nearest"), (14, "bilinear")]
)
def test_rand_augment(transform, picture, mode, magnitude, interpolation):
    image = Image.fromarray(picture(31, 46)).convert(mode)
    fill = [10, 120, 250][: len(mode)]
    space = transforms.RandAugment()._augmentation_space(31, (31, 46))
    names, candidates = zip(*outcomes(image, space, [magnitude], interpolation, fill), strict=True)
    chain = f"rand_augment(1, {magnitude}, interpolation={interpolation}, fill={fill})"
    found = matches(transform(chain, np.asarray(image), 1400), candidates, 1)
    assert found.any(axis=1).all()
    assert found.any(axis=0).all()
    for name in set(names) - {"Identity", "Color", "Posterize"}:  # which can look alike
        share = found[:, np.array(names) == name].any(axis=1).mean()
        assert share == pytest.approx(1 / 14, abs=0.03), name


def test_rand_augment_applies_two_in_a_row(transform, picture):
    image = Image.fromarray(picture(17, 20))
    space = transforms.RandAugment()._augmentation_space(31, (17, 20))
    once = [result for _, result in outcomes(image, space, [9], "nearest", None)]
    twice = [result for first in once for _, result in outcomes(first, space, [9], "nearest", None)]
    results = transform("rand_augment", np.asarray(image), 300)
    assert matches(results, twice, 1).any(axis=1).all()
    assert matches(results, once, 1).any(axis=1).mean() < 0.3


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
def test_trivial_augment(transform, picture, interpolation):
    image = Image.fromarray(picture(34, 37))
    space = transforms.TrivialAugmentWide()._augmentation_space(31)
    candidates = [result for _, result in outcomes(image, space, range(31), interpolation, None)]
    results = transform(f"trivial_augment(interpolation={interpolation})", np.asarray(image), 4000)
    found = matches(results, candidates, 1)
    assert found.any(axis=1).all()
    assert found.any(axis=0).mean() > 0.97


def boxes_of(erased):
    """Top, left, height and width of the rectangle in each [H,W] of booleans."""
    rows, columns = erased.any(axis=2), erased.any(axis=1)
    assert_array_equal(erased, rows[:, :, None] & columns[:, None, :])
    return np.stack([rows.argmax(1), columns.argmax(1), rows.sum(1), columns.sum(1)], axis=1)


@pytest.mark.parametrize(
    ("before", "axis"),
    [("", 3), ("normalize | ", 1), ("normalize(layout=hwc, dtype=float16) | ", 3)],
)
def test_random_erasing(transform, picture, before, axis):
    image = picture(20, 30)
    plain = np.moveaxis(transform(before + "random_erasing(0)", image), axis, 3)
    results = np.moveaxis(
        transform(before + "random_erasing(1, value=[2, 3, 4])", image, 3000), axis, 3
    )
    erased = (results == [2, 3, 4]).all(axis=3)
    assert_array_equal(results, np.where(erased[..., None], [2, 3, 4], plain))
    torch.manual_seed(0)
    blank, draw = torch.empty(3, 20, 30), transforms.RandomErasing.get_params
    theirs = np.array([draw(blank, (0.02, 0.33), (0.3, 3.3), [0])[:4] for _ in range(3000)])
    levels = np.arange(31)[:, None, None]
    ours = boxes_of(erased)
    assert_allclose((ours <= levels).mean(axis=1), (theirs <= levels).mean(axis=1), atol=0.05)


def test_random_erasing_with_noise(transform):
    results = transform(
        "subtract_mean(9) | random_erasing(noise=true)", np.zeros((20, 30, 3), np.uint8), 1000
    )
    noise = results[results != -9]
    assert (results != -9).any(axis=(1, 2, 3)).mean() == pytest.approx(0.5, abs=0.06)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.02)

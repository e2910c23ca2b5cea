"""auto_augment, and timm's strings. The oracles' random numbers are not ours, so each test lists
all that its oracle could give, with the chances, and looks for our results among them."""

import collections
import itertools
import random
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageFilter

transforms = pytest.importorskip("torchvision.transforms")
timm = pytest.importorskip("timm.data.auto_augment")
factory = pytest.importorskip("timm.data.transforms_factory")

SIZE = (19, 26)


@pytest.fixture(scope="module")
def image(picture):
    """It has black and white too, where thresholds and overshoots show."""
    pixels = picture(*SIZE)
    pixels[2:6, 3:9] = np.linspace(10, 255, 72).reshape(4, 6, 3)
    pixels[11:14, 15:19] = 3
    return Image.fromarray(pixels)


def timm_policy(string, interpolation="random"):
    """As its training script makes it."""
    steps = factory.create_transform(
        224, is_training=True, auto_augment=string, interpolation=interpolation, separate=True
    )
    return steps[1].transforms[0]


def timm_outcomes(op, image):
    """Chances and results."""
    yield 1 - op.prob, image
    filters = np.atleast_1d(op.kwargs["resample"]).tolist()
    for toss, resample in itertools.product([0, 1], filters):
        with mock.patch.object(random, "random", return_value=toss):
            amounts = (
                op.level_fn(min(op.magnitude, op.magnitude_max or 10), op.hparams)
                if op.level_fn
                else ()
            )
        result = op.aug_fn(image, *amounts, **op.kwargs | {"resample": resample})
        yield op.prob / 2 / len(filters), result


def torchvision_outcomes(op, image):
    name, chance, magnitude = op
    amounts, signed = transforms.AutoAugment()._augmentation_space(10, SIZE)[name]
    amount = 0.0 if magnitude is None else float(amounts[magnitude])
    yield 1 - chance, image
    for sign in [1, -1 if signed else 1]:
        nearest = transforms.InterpolationMode.NEAREST
        yield (
            chance / 2,
            transforms.autoaugment._apply_op(image, name, sign * amount, nearest, None),
        )


def in_a_row(ops, image, outcomes):
    if not ops:
        yield 1, image
        return
    for first, between in outcomes(ops[0], image):
        for rest, result in in_a_row(ops[1:], between, outcomes):
            yield first * rest, result


def assert_drawn_from(results, rows, image, outcomes, tolerance, weights=None):
    """Each result is what one of the rows of operations gives, and comes as often."""
    chances = collections.Counter()
    for row, weight in zip(rows, weights or [1 / len(rows)] * len(rows), strict=True):
        for chance, result in in_a_row(row, image, outcomes):
            chances[result.tobytes()] += weight * chance
    candidates = np.array([np.frombuffer(b, np.uint8) for b in +chances], np.int16)
    counts = np.zeros(len(candidates))
    for result, count in collections.Counter(result.tobytes() for result in results).items():
        errors = np.abs(candidates - np.frombuffer(result, np.uint8))
        nearest = errors.sum(axis=1).argmin()
        assert errors[nearest].max() <= tolerance
        counts[nearest] += count
    expected = np.array(list((+chances).values())) * len(results)
    assert (np.abs(counts - expected) <= 4.5 * np.sqrt(expected) + 1).all()


@pytest.mark.parametrize(
    ("string", "interpolation", "mode"),
    [
        ("rand-m9-n1-inc1", "bicubic", "RGB"),
        ("rand-n1", "random", "RGB"),
        ("rand-n1-m3-p0.8-inc0", "bilinear", "RGB"),
        ("rand-n1-m4-p1", "bilinear", "RGB"),
        ("rand-n1-m0-p1-inc1", "bicubic", "RGB"),
        ("rand-n1-m30-p1-inc1", "nearest", "RGB"),
        ("rand-n1-m23-mmax30-p1", "bicubic", "RGB"),
        ("rand-n1-m17-mmax15-p1-inc1", "bicubic", "RGB"),
        ("rand-n1-m7-p1-inc1", "random", "L"),
        ("rand-n1-m6-p1-tweights", "bicubic", "RGB"),
        ("rand-n1-m9-p1-t3a", "bicubic", "RGB"),
        ("rand-n1-m2-p1-t3a", "bicubic", "L"),
        ("rand-n1-m5-p1-t3aw", "bicubic", "RGB"),
    ],
)
def test_each_operation_of_timm(transform, image, string, interpolation, mode):
    image, policy = image.convert(mode), timm_policy(string, interpolation)
    if mode == "L":
        policy = timm.rand_augment_transform(string, {"img_mean": 128})
    options = "" if interpolation == "random" else f", interpolation={interpolation}"
    results = transform(f'rand_augment("{string}"{options})', np.asarray(image), 3000)
    weights = None if policy.choice_weights is None else list(policy.choice_weights)
    assert_drawn_from(results, [[op] for op in policy.ops], image, timm_outcomes, 1, weights)


def test_two_operations_of_timm_may_be_the_same(transform, image):
    rows = list(itertools.product(timm_policy("rand-m7-t3a").ops, repeat=2))
    results = transform('rand_augment("rand-m7-t3a")', np.asarray(image), 2000)
    assert_drawn_from(results, rows, image, timm_outcomes, 0)


def test_operations_with_weights_do_not_repeat(transform):
    # What becomes of one pixel depends on how often it is inverted and solarized.
    chain = 'rand_augment("rand-n14-m5-p1-t3aw", interpolation=nearest)'
    white = Image.new("RGB", (1, 1), "white")
    ours = transform(chain, np.asarray(white), 600)[:, 0, 0, 0]
    random.seed(0)
    np.random.seed(0)
    policy = timm_policy("rand-n14-m5-p1-t3aw", "nearest")
    theirs = np.array([policy(white).getpixel((0, 0))[0] for _ in range(600)])
    levels = np.arange(256)[:, None]
    assert_allclose((ours <= levels).mean(axis=1), (theirs <= levels).mean(axis=1), atol=0.1)


@pytest.mark.parametrize("noise", ["m9-mstd0.5", "m5-mstd3", "m8-mstd101", "m9-mstd2-mmax12"])
def test_noise_on_magnitudes(transform, noise):
    # Solarizing a ramp shows its threshold, and no other operation of this set ends in 0.
    ramp = np.arange(256, dtype=np.uint8)[None]
    string = f"rand-n1-p1-t3a-{noise}"
    results = transform(f'rand_augment("{string}")', ramp, 6000)[:, 0]
    ours = (results[results[:, -1] == 0] != ramp).sum(axis=1)
    random.seed(0)
    solarize = timm_policy(string).ops[0]
    with mock.patch.object(solarize, "aug_fn", lambda _, threshold, **__: threshold):
        theirs = 256 - np.array([solarize(None) for _ in range(5000)])
    levels, theirs = np.arange(257)[:, None], theirs[theirs > 0]
    assert_allclose((ours <= levels).mean(axis=1), (theirs <= levels).mean(axis=1), atol=0.05)


@pytest.mark.parametrize("name", ["imagenet", "cifar10", "svhn"])
def test_auto_augment_of_torchvision(transform, image, name):
    rows = transforms.AutoAugment(transforms.AutoAugmentPolicy(name)).policies
    chain = "auto_augment" if name == "imagenet" else f"auto_augment({name})"
    results = transform(chain, np.asarray(image), 6000)
    assert_drawn_from(results, rows, image, torchvision_outcomes, 0)


@pytest.mark.parametrize("name", ["original", "originalr", "v0", "v0r"])
def test_auto_augment_of_timm(transform, image, name):
    results = transform(f"auto_augment({name}, interpolation=nearest)", np.asarray(image), 6000)
    assert_drawn_from(results, timm_policy(name, "nearest").policy, image, timm_outcomes, 0)


def test_auto_augment_with_noise(transform, image):
    plain, noisy = (
        transform(f'auto_augment("{string}")', np.asarray(image), 1000)
        for string in ["v0", "v0-mstd0.5"]
    )
    assert len({a.tobytes() for a in noisy}) > 2 * len({a.tobytes() for a in plain})


def test_three_augment(transform, image):
    (solarize,), (desaturate,), _ = timm_policy("3a").policy
    radii = np.linspace(0.1, 2, 400)
    blurred = [image.filter(ImageFilter.GaussianBlur(radius)) for radius in radii.tolist()]
    candidates = np.array([solarize(image), desaturate(image), *blurred], np.int16)
    results = transform('auto_augment("3a")', np.asarray(image), 300)
    errors = [np.abs(candidates - result).reshape(len(candidates), -1) for result in results]
    nearest = np.array([error.sum(axis=1).argmin() for error in errors])
    assert max(error[i].max() for error, i in zip(errors, nearest, strict=True)) <= 2
    assert_allclose(np.bincount(nearest.clip(max=2)) / 300, 1 / 3, atol=0.09)
    quartiles = np.quantile(radii[nearest[nearest > 1] - 2], [0.25, 0.5, 0.75])
    assert_allclose(quartiles, [0.575, 1.05, 1.525], atol=0.25)


# At 20, the shear of 0.2 puts points less than 1e-7 of a pixel from the image's edge.
@pytest.mark.parametrize("magnitude", [9, 20])
def test_torchvisions_rand_augment_takes_bicubic(transform, image, magnitude):
    bicubic = transforms.InterpolationMode.BICUBIC
    space = transforms.RandAugment()._augmentation_space(31, SIZE)

    def outcomes(name, image):
        amounts, signed = space[name]
        amount = float(amounts[magnitude]) if amounts.ndim else 0.0
        for sign in [1, -1 if signed else 1]:
            yield 0.5, transforms.autoaugment._apply_op(image, name, sign * amount, bicubic, None)

    chain = f"rand_augment(1, {magnitude}, interpolation=bicubic)"
    results = transform(chain, np.asarray(image), 1500)
    assert_drawn_from(results, [[name] for name in space], image, outcomes, 1)


@pytest.mark.parametrize("step", ['rand_augment("rand-n4-p1")', "auto_augment(v0)"])
def test_a_mask_keeps_its_classes(dump, tmp_path, step):
    classes = np.random.default_rng(0).choice(np.uint8([0, 7, 200]), SIZE)
    for i in range(40):
        Image.fromarray(classes).save(tmp_path / f"{i}.png")
    (masks,) = dump(tmp_path, parser_chain=f"decode_mask | {step}").values()
    assert (masks != classes).any()
    assert_array_equal(np.unique(masks), [0, 7, 200])


@pytest.mark.parametrize("step", ['rand_augment("rand-n3-p1-tweights")', "auto_augment(svhn)"])
def test_the_transform_tells_where_pixels_went(dump, tmp_path, step):
    # A mask's colours stay, so a square in it can always be found again.
    classes = np.zeros((120, 160), np.uint8)
    classes[50:60, 85:95] = 1
    for i in range(60):
        Image.fromarray(classes).save(tmp_path / f"{i}.png")
    arrays = dump(tmp_path, parser_chain=f"decode_mask(out=mask) | {step} | keep_transform")
    whole = arrays["mask"].sum(axis=(1, 2)) >= 95
    found = np.array([np.argwhere(mask).mean(axis=0)[::-1] + 0.5 for mask in arrays["mask"][whole]])
    assert (np.abs(found - [90, 55]).max(axis=1) > 5).sum() > 15
    assert_allclose(found, arrays["transform"][whole] @ [90, 55, 1], atol=1.5)

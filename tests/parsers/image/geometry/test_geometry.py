"""Pixels against Pillow, sizes and draws against torchvision, and floats against NumPy."""

import io

import numpy as np
import pytest
from headrace import DataError, Reader
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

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


def shares(results, candidates):
    """How often each candidate is the result, which must be one of them."""
    keys = [(np.shape(c), np.asarray(c).tobytes()) for c in candidates]
    found = [keys.index((result.shape, result.tobytes())) for result in results]
    return np.bincount(found, minlength=len(keys)) / len(found)


@pytest.fixture
def each_result(tmp_path):
    """Like `transform`, for results that differ in size."""

    def run(chain, image, times):
        np.save(tmp_path / "images.npy", np.repeat(image[None], times, axis=0))
        with Reader(tmp_path / "images.npy", parser_chain=chain, batch_size=1) as reader:
            return [np.array(batch["data"])[0] for batch in reader]

    return run


def test_the_two_axes_flip_independently(transform, picture):
    image = picture(5, 7)
    results = transform(
        "random_flip(sync=s) | random_flip(0.25, axis=vertical, sync=s)", image, 2000
    )
    candidates = [image, image[:, ::-1], image[::-1], image[::-1, ::-1]]
    assert_allclose(shares(results, candidates), [3 / 8, 3 / 8, 1 / 8, 1 / 8], atol=0.04)


@pytest.mark.parametrize("channels", [slice(3), 0])
def test_random_rot90_gives_each_turn_equally(each_result, picture, channels):
    image = picture(9, 21)[..., channels]
    turns = [np.rot90(image, k) for k in range(4)]
    assert_allclose(shares(each_result("random_rot90", image, 800), turns), 0.25, atol=0.06)
    seldom = shares(each_result("random_rot90(0.4)", image, 800), turns)
    assert_allclose(seldom, [0.7, 0.1, 0.1, 0.1], atol=0.06)


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic"])
def test_random_affine_equals_torchvision_on_pillow_images(transform, interpolation):
    functional = pytest.importorskip("torchvision.transforms.v2.functional")
    rng = np.random.default_rng(2)
    plain = [(0, 1, 0, 0), (90, 1, 0, 0), (-180, 2, 0, 0), (0, 0.5, 0, 0), (360, 0.01, 80, -80)]
    drawn = rng.uniform([-360, 0.4, -40, -40], [360, 3, 40, 40], (15, 4)).tolist()
    for number, (angle, scale, x, y) in enumerate([*plain, *drawn]):
        grey = number % 5 == 3
        shape = [*rng.integers(1, 120, 2), *([] if grey else [3])]
        image = rng.choice(np.array([0, 1, 90, 200, 255], np.uint8), shape)
        fill = [9] if grey else [9, 99, 199]
        chain = (
            f"random_affine([{angle}, {angle}], scale=[{scale}, {scale}], "
            f"shear=[{x}, {x}, {y}, {y}], fill={fill}, interpolation={interpolation})"
        )
        resample = Image.Resampling[interpolation.upper()]
        wanted = functional.affine(
            Image.fromarray(image), angle, [0, 0], scale, [x, y], resample, fill
        )
        error = np.abs(transform(chain, image)[0] - np.asarray(wanted, int))
        assert error.max() <= (interpolation != "nearest"), f"{shape} {chain}"
        assert error.mean() < 0.1, f"{shape} {chain}"


def test_random_affine_shifts_by_whole_pixels_after_it_turns(transform, picture):
    functional = pytest.importorskip("torchvision.transforms.v2.functional")
    image = Image.fromarray(picture(10, 20))
    shifted = [
        functional.affine(image, 30, [x, y], 1.5, 0) for y in (-1, 0, 1) for x in range(-2, 3)
    ]
    chain = "random_affine([30, 30], translate=0.1, scale=[1.5, 1.5])"
    results = transform(chain, np.asarray(image), 2000)
    # The ends of a range are reached from one side only.
    wanted = np.outer([1 / 4, 1 / 2, 1 / 4], [1 / 8, 1 / 4, 1 / 4, 1 / 4, 1 / 8])
    assert_allclose(shares(results, shifted), wanted.ravel(), atol=0.025)


def test_random_affine_draws_as_torchvision(transform):
    torch = pytest.importorskip("torch")
    v2 = pytest.importorskip("torchvision.transforms.v2")
    torch.manual_seed(0)
    image = coordinates(24, 32) * np.uint8([7, 7, 1])
    warp = v2.RandomAffine(40, (0.2, 0.05), (0.8, 2), (-30, 5, 0, 20))
    theirs = np.array([warp(Image.fromarray(image)) for _ in range(1500)])
    chain = "random_affine(40, [0.2, 0.05], [0.8, 2], [-30, 5, 0, 20])"
    levels = np.arange(256)[:, None, None, None, None]
    ours, theirs = (
        (results[:, 4::8, 4::8] <= levels).mean(axis=1)
        for results in (transform(chain, image, 1500), theirs)
    )
    assert_allclose(ours, theirs, atol=0.08)


def test_random_resize_chooses_among_shorter_sides(each_result, picture):
    functional = pytest.importorskip("torchvision.transforms.v2.functional")
    image = picture(30, 47)
    results = each_result("random_resize([20, 32, 64], max_size=75)", image, 600)
    wanted = [functional.resize(Image.fromarray(image), [s], max_size=75) for s in (20, 32, 64)]
    assert_allclose(shares(results, wanted), 1 / 3, atol=0.06)


@pytest.mark.parametrize(("size", "least", "greatest"), [("", 10, 40), ("8, ", 4, 16)])
def test_random_resize_scales_a_side(each_result, picture, size, least, greatest):
    results = each_result(f"random_resize({size}scale=[0.5, 2])", picture(30, 20), 600)
    heights, widths = np.array([result.shape[:2] for result in results]).T
    assert set(widths) == set(range(least, greatest + 1))
    assert widths.mean() == pytest.approx((least + greatest) / 2, rel=0.05)
    assert_array_equal(heights, widths * 3 // 2)


def test_random_size_crop_reaches_every_window(each_result):
    image = coordinates(4, 9)
    sizes = [(height, width) for height in (3, 4) for width in (3, 4, 5)]
    windows = [(y, x, h, w) for h, w in sizes for y in range(5 - h) for x in range(10 - w)]
    found = shares(
        each_result("random_size_crop(3, 5)", image, 2000),
        [image[y : y + h, x : x + w] for y, x, h, w in windows],
    )
    assert found.min() > 0
    assert_allclose(found, [1 / (6 * (5 - h) * (10 - w)) for _, _, h, w in windows], atol=0.015)
    assert_array_equal(each_result("random_size_crop(20, 30)", image, 1)[0], image)


def test_random_size_crop_resizes_and_crops_or_does_neither(each_result, picture):
    image = picture(12, 16)
    small, large = (
        np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))
        for size in [(8, 6), (12, 9)]
    )
    crops = [
        [a[y : y + 6, x : x + 6] for y in range(a.shape[0] - 5) for x in range(a.shape[1] - 5)]
        for a in (small, large)
    ]
    results = each_result("random_size_crop(6, 6, resize=[6, 9], p=0.5)", image, 800)
    found = shares(results, [image, *crops[0], *crops[1]])
    assert_allclose([found[0], found[1:4].sum(), found[4:].sum()], [0.5, 0.25, 0.25], atol=0.06)


@pytest.mark.parametrize("center", [True, False])
def test_letterbox_equals_pillow_s_contain_on_a_canvas(transform, picture, center):
    for height, width in [(48, 64), (101, 33), (7, 9), (40, 50), (35, 100)]:
        image = picture(height, width)
        size = ImageOps.contain(Image.fromarray(image), (50, 40)).size
        inner = pillow_resize(Image.fromarray(image), *size, Image.Resampling.BILINEAR)
        wanted = Image.new("RGB", (50, 40), (114, 114, 114))
        wanted.paste(inner, ((50 - inner.width) // 2 * center, (40 - inner.height) // 2 * center))
        chain = f"letterbox(40, 50, center={str(center).lower()})"
        assert_array_equal(transform(chain, image)[0], wanted)


def test_each_step_pads_with_its_own_fill(transform, decode, picture):
    def framed(image, fill):
        return ImageOps.expand(image.convert("RGB"), 1, fill)

    image = Image.fromarray(picture(6, 8))
    chain = (
        "letterbox(8, 10, enlarge=false, fill=[1, 2, 3]) | center_crop(10, 12)"
        " | center_crop(12, 14, fill=[4, 5, 6]) | random_crop(14, 16, padding=1, fill=7)"
    )
    for source in (image, image.convert("L")):
        wanted = framed(framed(framed(framed(source, (1, 2, 3)), 0), (4, 5, 6)), (7, 7, 7))
        file = io.BytesIO()
        source.save(file, "PNG")
        assert_array_equal(decode(file.getvalue(), f"decode_image | {chain}"), wanted)
    mask = transform("center_crop(8, 10, fill=255)", np.asarray(image)[..., 0])[0]
    assert_array_equal(mask, np.pad(np.asarray(image)[..., 0], 1, constant_values=255))


@pytest.mark.parametrize(
    "step",
    [
        "resize(9, interpolation={})",
        "letterbox(9, interpolation={})",
        "random_resized_crop(9, interpolation={})",
        "random_resize(9, scale=[0.5, 2], interpolation={}) | center_crop(9)",
        "random_size_crop(9, 9, resize=[12], interpolation={})",
        "random_affine(30, interpolation={})",
    ],
)
def test_a_random_interpolation_is_bilinear_or_bicubic_and_moves_nothing(transform, picture, step):
    random, *fixed = (
        transform(step.format(name), picture(20, 30), 400)
        for name in ("random", "bilinear", "bicubic")
    )
    bilinear, bicubic = ((random == results).all(axis=(1, 2, 3)) for results in fixed)
    assert (bilinear | bicubic).all()
    assert [bilinear.mean(), bicubic.mean()] == pytest.approx([0.5, 0.5], abs=0.08)


def test_resizing_by_area_equals_qwen_s_smart_resize(tmp_path):
    qwen = pytest.importorskip("transformers.models.qwen2_vl.image_processing_qwen2_vl")
    rng = np.random.default_rng(3)
    # Halves round to even, and squares land on whole multiples.
    sizes = [(14, 14), (42, 70), (98, 126), (13, 400), (2, 3), (280, 280), (333, 333), (7, 7)]
    sizes += rng.integers(2, 330, (100, 2)).tolist()
    for number, size in enumerate(sizes):
        Image.new("L", size[::-1]).save(tmp_path / f"{number:03}.png")
    for multiple, least, most in [(28, 56 * 56, 168 * 168), (32, 4096, 65536), (1, 900, 10000)]:
        chain = f"decode_mask | resize(min_area={least}, max_area={most}, multiple={multiple})"
        with Reader(tmp_path, parser_chain=chain, batch_size=1) as reader:
            ours = [tuple(batch["mask"].shape[1:]) for batch in reader]
        assert ours == [qwen.smart_resize(*size, multiple, least, most) for size in sizes]


@pytest.mark.parametrize(
    ("chain", "complaint"),
    [
        ("resize", "needs size, or else min_area"),
        ("resize(8, 8, multiple=4)", "size of two numbers"),
        ("resize(min_area=100, max_area=99)", "max_area is less than min_area"),
        ("resize(min_area=2000000000)", "too large"),
        ("random_resize", "needs shorter sides"),
        ("random_resize(scale=[2, 1])", "scale must be"),
        ("random_resize([8, 65535])", "max_size= limits it"),
        ("random_resize([8, 65535], p=0.000001)", "max_size= limits it"),
        ("random_size_crop(9, 8)", "max_size is less than min_size"),
        ("random_affine(-5)", "degrees must be"),
        ("random_affine(shear=[1, 2, 3])", "shear must be"),
        ("random_affine(translate=[0, 0, 0])", "translate must be"),
        ("letterbox(8, fill=[1, 2])", "fill has 2 values"),
    ],
)
def test_mistakes_are_named(each_result, picture, chain, complaint):
    with pytest.raises((ValueError, DataError), match=complaint):
        each_result(chain, picture(8, 8), 1)

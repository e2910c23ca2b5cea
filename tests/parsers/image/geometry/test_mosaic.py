"""mosaic's pixels against Pillow, and its targets against paint. Which records it takes is in
tests/python/test_partners.py."""

import io
import json
import re
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

COUNT = 40
FILL = [250, 251, 252]
SIZE = (48, 64)
MOSAIC = f"mosaic({list(SIZE)}, fill={FILL})"
# What images may be fitted into.
BOXES = {tuple(int(side * s + 0.5) for side in SIZE) for s in np.linspace(0.5, 1.5, 2000)}


def size_of(number):
    return 30 + number * 7 % 50, 30 + number * 11 % 60


def write(folder, images, suffix="png", **options):
    folder.mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{number:02}.{suffix}", **options)
    return folder


@pytest.fixture(scope="module")
def images(picture):
    return [picture(*size_of(number)) for number in range(COUNT)]


@pytest.fixture(scope="module")
def pngs(images, tmp_path_factory):
    return write(tmp_path_factory.mktemp("mosaic") / "pngs", images)


@pytest.fixture(scope="module")
def numbered(images, tmp_path_factory):
    """The same sizes, with each pixel the number of its image."""
    flat = [np.full_like(image, number) for number, image in enumerate(images)]
    return write(tmp_path_factory.mktemp("mosaic") / "numbered", flat)


def too_strong_below():
    """Our own decoder gives its upper rows, and then leaves it to libjpeg, which starts over."""
    pixels = np.full((400, 400, 3), 90, np.uint8)
    pixels[np.arange(400) % 200 > 180] = np.random.default_rng(0).integers(256, size=(400, 3))
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "jpeg", quality=100, subsampling=0)
    content = bytearray(encoded.getvalue())
    steps = content.index(b"\xff\xdb") + 6
    content[steps : steps + 63] = bytes([60]) * 63
    return content


@pytest.fixture(scope="module")
def mixed(picture, tmp_path_factory):
    """Baseline, progressive and grey JPEGs that are large enough to have an index."""
    folder = tmp_path_factory.mktemp("mosaic")
    for number in range(12):
        image = Image.fromarray(picture(*(3 * side for side in size_of(number))))
        image = image.convert("L") if number % 5 == 0 else image
        image.save(folder / f"{number:02}.jpg", progressive=number % 4 == 1, subsampling=number % 3)
    (folder / "12.jpg").write_bytes(too_strong_below())
    return folder


def fitted(image, box):
    factor = min(Fraction(box[0], image.shape[0]), Fraction(box[1], image.shape[1]))
    size = [round(side * factor) for side in image.shape[1::-1]]
    return np.asarray(Image.fromarray(image).resize(size, Image.BILINEAR))


def bounds(where):
    rows, columns = np.nonzero(where)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_each_corner_is_pillows_resize_of_its_image(dump, images, pngs, numbered):
    chain = f"decode_image | {MOSAIC}"
    results, maps = (dump(f, parser_chain=chain)["image"] for f in (pngs, numbered))
    heights = []
    for own, (result, numbers) in enumerate(zip(results, maps[..., 0], strict=True)):
        assert (result[numbers == FILL[0]] == FILL).all()
        shown = {n: bounds(numbers == n) for n in np.unique(numbers) if n != FILL[0]}
        if len(shown) < 4:
            continue
        x, y = shown[own][2:]

        def explains(box, number, place, x=x, y=y, result=result):
            left, top, right, bottom = place
            assert x in (left, right)
            assert y in (top, bottom)
            tile = fitted(images[number], box)
            tile = tile[: bottom - top] if top == y else tile[top - bottom :]
            tile = tile[:, : right - left] if left == x else tile[:, left - right :]
            return np.array_equal(tile, result[top:bottom, left:right])

        fitting = [box for box in BOXES if all(explains(box, *tile) for tile in shown.items())]
        assert fitting, own
        heights.append(fitting[0][0] / SIZE[0])
    assert len(heights) > COUNT / 3
    assert min(heights) < 0.65
    assert max(heights) > 1.15


def test_without_partners_scale_or_shift_it_is_letterbox(dump, pngs):
    ours = f"decode_image | mosaic({list(SIZE)}, scale=0, translate=0, p=0)"
    theirs = f"decode_image | letterbox({list(SIZE)})"
    assert np.array_equal(*(dump(pngs, parser_chain=c)["image"] for c in (ours, theirs)))


def test_switched_off_it_still_scales_and_shifts(dump, tmp_path):
    np.save(tmp_path / "black.npy", np.zeros((300, 2, 8, 3), np.uint8))
    chain = "mosaic(200, scale=0.3, translate=0.2, until_epoch=0)"
    results = dump(tmp_path / "black.npy", parser_chain=chain, batch_size=50)["data"]
    _, top, _, bottom = np.array([bounds(image[..., 0] == 0) for image in results]).T
    assert 35 <= (bottom - top).min() <= 36
    assert 64 <= (bottom - top).max() <= 65
    shifts = (top + bottom) / 2 - 100
    assert -41 <= shifts.min() < -36
    assert 36 < shifts.max() <= 41


@pytest.mark.parametrize(
    "chain",
    [
        "mosaic(160) | hsv_jitter | random_flip | normalize",
        "random_flip | hsv_jitter | mosaic([70, 200], p=0.7) | random_crop([30, 50]) | resize(40)",
        "random_crop(80, padding=20) | resize(64) | mosaic(96, scale=1, translate=1)",
        "grayscale(1) | mosaic(50, interpolation=bicubic) | random_affine(20) | normalize(0.5)",
    ],
)
def test_fusing_tiers_and_indexes_change_nothing(dump, mixed, chain):
    options = {"parser_chain": f"decode_jpeg | {chain}", "batch_size": 5}
    expected = dump(mixed, **options)["image"]
    assert expected.std() > 0
    for env in ({"HEADRACE_FUSE": "0"}, {"HEADRACE_CPU": "c"}):
        assert np.array_equal(dump(mixed, env=env, **options)["image"], expected)
    assert np.array_equal(dump(mixed, jpeg_index="none", threads=1, **options)["image"], expected)


def cut_short(content):
    return content[: len(content) // 2]


def with_bad_last_rows(content):
    """Its chunks are sound, so that only inflating all of it shows the damage."""
    taller = io.BytesIO()
    with Image.open(io.BytesIO(content)) as image:
        image.crop((0, 0, image.width, image.height + 1)).save(taller, "png")
    return taller.getvalue()[:33] + content[33:]


@pytest.mark.parametrize("damage", [cut_short, with_bad_last_rows])
def test_a_bad_partner_is_named_whatever_shows_of_it(headrace, images, tmp_path, damage):
    folder = write(tmp_path / "images", images[:12])
    (folder / "05.png").write_bytes(damage((folder / "05.png").read_bytes()))

    def failures(chain):
        errors = headrace.json("check", folder, parser_chain=f"decode_image | {chain}", status=1)
        pattern = r".*/05\.png: [\w+]+: [^(]+(?: \(as a partner of .*/(\d+)\.png\))?"
        return [re.fullmatch(pattern, error)[1] for error in errors["errors"]]

    owners = failures("mosaic(32, scale=0, translate=0)")
    assert None in owners
    assert len(owners) > 1
    assert failures("mosaic(32, translate=1) | center_crop(1)") == owners
    assert failures("mosaic(32, translate=1) | cast(int16, in=image)") == owners


# ---- Targets ----

FOLLOW = (
    "json(path, classes, boxes, labels, points) | read_file(in=classes) | decode_mask"
    " | read_file(in=path) | decode_image"
    " | follow(in=image, boxes=boxes, labels=labels, mask=mask, keypoints=points,"
    " keypoint_shape=[1, 2], flip_pairs=[])"
)


@pytest.fixture(scope="module")
def painted(tmp_path_factory):
    """A manifest of black images with up to three boxes, each painted with its label."""
    folder, rng, rows = tmp_path_factory.mktemp("painted"), np.random.default_rng(0), []
    for number in range(COUNT):
        height, width = size_of(number)
        paint, row = np.zeros((height, width), np.uint8), {"boxes": [], "labels": [], "points": []}
        for third in range((number + 3) % 4):
            x, y = third * width // 3 + int(rng.integers(3)), int(rng.integers(height - 12))
            paint[y : y + 12, x : x + 8] = label = 1 + 3 * number + third
            row["boxes"] += [x, y, x + 8, y + 12]
            row["labels"] += [label]
            row["points"] += [x + 4, y + 6]
        Image.fromarray(paint).save(folder / f"{number}.png")
        rows.append(json.dumps(row | dict.fromkeys(["path", "classes"], f"{number}.png")))
    (folder / "all.jsonl").write_text("\n".join(rows))
    return folder / "all.jsonl"


def check_paint(paint, mask, boxes, labels, points):
    assert np.array_equal(mask, paint)
    covered = np.zeros(paint.shape, bool)
    for box, label, ((x, y, shows),) in zip(boxes, labels, points, strict=True):
        assert (box[:2] >= 0).all()
        assert (box[2:] <= paint.shape[::-1]).all()
        left, top, right, bottom = np.add(box, [0.499, 0.499, 0.501, 0.501]).astype(int)
        assert (paint[top + 1 : bottom - 1, left + 1 : right - 1] == label).all()
        covered[top:bottom, left:right] |= paint[top:bottom, left:right] == label
        inside = box[0] < x < box[2] and box[1] < y < box[3]
        assert shows or not inside
        assert not shows or (box[0] <= x <= box[2] and box[1] <= y <= box[3])
    # Only what is less than a pixel wide or high has no box.
    bare = (paint != 0) & (paint != 255) & ~covered
    assert not (bare[1:, 1:] & bare[:-1, 1:] & bare[1:, :-1] & bare[:-1, :-1]).any()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("| random_flip | random_crop(28)", "| random_flip(axis=vertical) | random_crop(50)"),
        ("| cache", "| random_rot90 | center_crop(60)"),
    ],
)
def test_boxes_keypoints_and_masks_lie_on_the_paint(dump, painted, before, after):
    step = "mosaic([64, 80], translate=0.3, p=0.9, fill=255, interpolation=nearest)"
    options = {"parser_chain": f"{FOLLOW} {before} | {step} {after}", "batch_size": 7}
    given = dump(painted, **options)
    objects = [given.rows(name) for name in ("boxes", "labels", "points")]
    for sample in zip(given["image"][..., 0], given["mask"], *objects, strict=True):
        check_paint(*sample)
    owners = [{(label - 1) // 3 for label in labels} for labels in objects[1]]
    assert max(map(len, owners)) > 1
    unfused = dump(painted, env={"HEADRACE_FUSE": "0"}, **options)
    assert all(np.array_equal(unfused[name], given[name]) for name in given)


def test_the_transform_is_that_of_the_samples_own_image(dump, painted):
    stored = [json.loads(line)["points"][:2] for line in painted.read_text().splitlines()]
    given = dump(painted, parser_chain=f"{FOLLOW} | mosaic(64) | random_flip | keep_transform")
    found = 0
    for number, (points, labels) in enumerate(
        zip(given.rows("points"), given.rows("labels"), strict=True)
    ):
        assert tuple(given["original_size"][number]) == size_of(number)
        if len(labels) and labels[0] == 1 + 3 * number and points[0, 0, 2]:
            mapped = given["transform"][number] @ [*stored[number], 1]
            assert np.allclose(mapped, points[0, 0, :2], atol=1e-3)
            found += 1
    assert found > 3


def test_keypoints_of_a_whole_image_are_refused(headrace, painted):
    chain = "json(path, points) | reshape([-1, 2], in=points) | read_file(in=path) | decode_image"
    chain += " | follow(keypoints=points) | mosaic(64)"
    done = headrace("check", painted, parser_chain=chain, status=2)
    assert "mosaic: cannot join the keypoints 'points'" in done.stderr

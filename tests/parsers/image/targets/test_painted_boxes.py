"""Paint each box, run a random chain, and find the paint where the targets say."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from headrace import Reader
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.scenes import column, encoded, paint, samples

# Every step that moves pixels, with sides A and B. All add zeros.
ALONG_AXES = [
    "resize({a}, {b})",
    "resize({a})",
    "resize(min_area=4000, max_area=6000, multiple=4)",
    "center_crop({a}, {b})",
    "random_crop({a}, {b}, padding=12, pad_if_needed=true)",
    "random_resized_crop({a}, {b}, scale=[0.5, 1])",
    "random_flip",
    "random_flip(axis=vertical)",
    "random_rot90",
    "random_resize({a}, {b})",
    "random_size_crop(50, 80, resize=[{a}], p=0.7)",
    "letterbox({a}, {b}, fill=0)",
    "resize_to_bucket([[{a}, {b}], [{b}, {a}]])",
    "random_affine(0, 0.2, [0.7, 1.3])",
]
SLANTED = [
    "random_affine(180, 0.1, [0.8, 1.2], [-15, 15, -15, 15])",
    "rand_augment(3, 20)",
    'rand_augment("rand-m9-n3-p1", fill=0)',
    "trivial_augment",
    "auto_augment(cifar10, fill=0)",
]
JOINING = ["mosaic({a}, {b}, scale=0.2, fill=0, p=0.8)"]

# The image is itself a mask of the paint, so no step blends or recolours it.
PAINTED = (
    "decode_mask(in=mask, out=mask) | decode_mask(in=data, out=image) | follow(boxes=boxes, "
    "labels=labels, mask=mask, mask_fill=0, masks=masks, keypoints=points, flip_pairs=[[1, 2]])"
)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng = np.random.default_rng(1)
    scenes = [paint(rng, 72, 96) for _ in range(6)]
    files = [encoded(classes) for classes, _ in scenes]
    labels = np.arange(1, 5)
    # The middle, and a point to its left and one to its right, a little higher.
    offsets = np.array([[0, 0], [-2, -2], [2, -2]])
    middles = [(boxes[:, None, :2] + boxes[:, None, 2:]) / 2 for _, boxes in scenes]
    columns = {
        "data": files,
        "mask": files,
        "boxes": column([boxes for _, boxes in scenes]),
        "labels": column([labels] * len(scenes)),
        "masks": column([(c == labels[:, None, None]).astype(np.uint8) for c, _ in scenes]),
        "points": column([middle + offsets for middle in middles]),
    }
    path = tmp_path_factory.mktemp("painted") / "scenes.parquet"
    pq.write_table(pa.table(columns), path)
    return path


def random_chain(rng, first, others):
    steps = [first, *rng.choice(others, rng.integers(0, 4))]
    rng.shuffle(steps)
    sides = rng.integers(60, 100, (len(steps), 2))
    return " | ".join(step.format(a=a, b=b) for step, (a, b) in zip(steps, sides, strict=True))


def check_sample(sample, slack, is_tight):
    """Returns how many objects show."""
    image, masks = sample["image"], sample["masks"].astype(bool)
    assert_array_equal(sample["mask"], image)
    assert len(masks) == len(sample["boxes"]) == len(sample["labels"]) == len(sample["points"])
    shown = 0
    for box, label, mask, points in zip(
        sample["boxes"], sample["labels"], masks, sample["points"], strict=True
    ):
        assert (box[2:] - box[:2] > 0.99).all()
        assert (box >= 0).all()
        assert (box[2:] <= image.shape[::-1]).all()
        assert (image[mask] == label).all()
        y, x = np.nonzero(mask)
        if not mask.any():
            assert not is_tight or min(box[2:] - box[:2]) < 2 * slack
            continue
        shown += 1
        hull = np.array([x.min(), y.min(), x.max() + 1, y.max() + 1])
        assert (hull[:2] > box[:2] - slack).all()
        assert (hull[2:] < box[2:] + slack).all()
        if is_tight:
            assert_allclose(hull, box, atol=slack)
        for point in points:
            if point[2]:
                assert np.hypot(x + 0.5 - point[0], y + 0.5 - point[1]).min() < slack
            else:
                assert not point.any()
        # Left and right have changed places if the three points would go round the other way.
        if points[:, 2].all():
            left, right = points[1:, :2] - points[0, :2]
            assert left[0] * right[1] - left[1] * right[0] > 0
    # What is left of a dropped object is a sliver.
    rest = (image > 0) & ~masks.any(axis=0)
    side = int(2 * slack)
    if min(rest.shape) >= side:
        assert not np.lib.stride_tricks.sliding_window_view(rest, (side, side)).all((2, 3)).any()
    return shown


@pytest.mark.parametrize("step", ALONG_AXES + SLANTED + JOINING)
def test_the_paint_lies_in_the_box_whether_or_not_steps_are_fused(table, step, monkeypatch):
    rng = np.random.default_rng(list(step.encode()))
    shown = 0
    for seed in range(4):
        is_tight = step not in SLANTED and seed % 2 == 0
        steps = random_chain(rng, step, ALONG_AXES if is_tight else ALONG_AXES + SLANTED)
        chain = f"{PAINTED} | keep_transform | {steps}"
        monkeypatch.setenv("HEADRACE_FUSE", "1")
        fused = samples(table, chain, seed=seed)
        monkeypatch.setenv("HEADRACE_FUSE", "0")
        for sample, unfused in zip(fused, samples(table, chain, seed=seed), strict=True):
            for name, value in sample.items():
                assert_array_equal(value, unfused[name], err_msg=f"{name}: {steps}", strict=True)
            # Each resampling may move an edge by half a pixel, which later ones may enlarge.
            enlargement = max(np.linalg.norm(sample["transform"][:, :2], 2), 1)
            try:
                shown += check_sample(sample, 2.5 * enlargement, is_tight)
            except AssertionError as error:
                raise AssertionError(f"seed {seed}: {steps}") from error
    assert shown > 24


def test_no_step_that_moves_pixels_is_missing_above(table, headrace):
    """Such a step gives itself away by refusing boxes that another step has changed."""
    names = {each["name"] for each in headrace.json("list")["entries"] if each["kind"] == "parser"}
    start = "decode_image(in=data) | follow(boxes=boxes) | scale(2, in=boxes)"
    moving = set()
    for name in names - {"follow", "plugin"}:
        for arguments in ["", "32, ", "16, 32, ", "[[32, 32]], "]:
            try:
                Reader(table, f"{start} | {name}({arguments}in=image)", threads=1).close()
            except (ValueError, OSError) as error:
                if "cannot take 'boxes' along, since scale" in str(error):
                    moving.add(name)
    assert moving == {step.split("(")[0] for step in ALONG_AXES + SLANTED + JOINING}


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("decoder", ["exif=true", "exif=true, fast=true", "exif=false"])
@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
def test_boxes_find_the_paint_of_a_turned_jpeg(orientation, decoder, drawn_on):
    classes, boxes = paint(np.random.default_rng(orientation), 200, 300)
    # This turns the upright image into what is stored.
    turned = classes[:: -1 if orientation in (3, 4, 7, 8) else 1]
    turned = turned[:, :: -1 if orientation in (2, 3, 6, 7) else 1]
    turned = turned.T if orientation >= 5 else turned
    stored = classes if drawn_on == "stored" else np.ascontiguousarray(turned)
    file = encoded((stored == 1) * np.uint8(255), "jpeg", orientation, quality=95)
    source = pa.table({"data": [file], "boxes": column([boxes[:1]])})
    chain = f"decode_image({decoder}) | follow(boxes=boxes, drawn_on={drawn_on}) | resize(50)"
    (sample,) = samples(source, chain)
    y, x = np.nonzero(sample["image"][..., 0] > 127)
    assert_allclose(sample["boxes"], [[x.min(), y.min(), x.max() + 1, y.max() + 1]], atol=0.75)

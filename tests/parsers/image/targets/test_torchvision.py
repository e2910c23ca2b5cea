"""Boxes, labels, masks and keypoints against torchvision v2 with tv_tensors."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from tests.support.scenes import column, encoded, paint, samples

torch = pytest.importorskip("torch")
tv_tensors = pytest.importorskip("torchvision.tv_tensors")
v2 = pytest.importorskip("torchvision.transforms.v2")
F = v2.functional

HEIGHT, WIDTH = 61, 83
FILL = {tv_tensors.Mask: 255, "others": 0}


class Resize(v2.Resize):
    """Masks take the pixel under each centre, as on Pillow. For tensors it is half a pixel off."""

    def transform(self, value, params):
        if not isinstance(value, tv_tensors.Mask):
            return super().transform(value, params)
        resized = F.resize(Image.fromarray(value.numpy()), self.size, v2.InterpolationMode.NEAREST)
        return tv_tensors.Mask(np.array(resized))


class CenterCrop(v2.CenterCrop):
    """It has no `fill`, so masks are inverted around it. Where its padding is odd, torchvision
    can put boxes a pixel away from their image, so they are padded as the image is."""

    def transform(self, value, params):
        if isinstance(value, tv_tensors.BoundingBoxes):
            down, across = np.maximum(np.subtract(self.size, value.canvas_size), 0).tolist()
            value = F.pad(value, [across // 2, down // 2, (across + 1) // 2, (down + 1) // 2])
        if not isinstance(value, tv_tensors.Mask):
            return super().transform(value, params)
        return tv_tensors.Mask(255 - F.center_crop_mask(255 - value, self.size))


def draw_step(rng):
    """Ours and theirs, with no choice left to either."""
    a, b = (int(side) for side in rng.integers(12, 100, 2))
    angle, scale, shear = (
        round(float(x), 2) for x in rng.uniform([-180, 0.6, -20], [180, 1.5, 20])
    )
    affine = v2.RandomAffine([angle] * 2, None, [scale] * 2, [shear] * 2, fill=FILL)
    steps = [
        (f"resize({a}, {b})", Resize([a, b])),
        (f"resize({a})", Resize(a)),
        (f"center_crop({a}, {b})", CenterCrop([a, b])),
        ("random_flip(1)", v2.RandomHorizontalFlip(1)),
        ("random_flip(1, axis=vertical)", v2.RandomVerticalFlip(1)),
        (f"random_affine([{angle}, {angle}], 0, [{scale}, {scale}], [{shear}, {shear}])", affine),
    ]
    return steps[rng.integers(len(steps))]


def scene(rng, box_format):
    classes, corners = paint(rng, HEIGHT, WIDTH)
    corners = corners + rng.uniform(0, 0.9, corners.shape).astype(np.float32)
    corners = np.minimum(corners, np.float32([WIDTH, HEIGHT] * 2))
    boxes = tv_tensors.BoundingBoxes(corners, format="xyxy", canvas_size=(HEIGHT, WIDTH))
    boxes = F.convert_bounding_box_format(boxes, new_format=box_format)
    columns = {
        "mask": [encoded(classes)],
        "data": [encoded(classes * 60)],
        "boxes": column([boxes.numpy()]),
        "labels": [[1, 2, 3, 4]],
    }
    theirs = {
        "image": tv_tensors.Image(classes * 60),
        "boxes": boxes,
        "labels": torch.arange(1, 5),
        "mask": tv_tensors.Mask(classes),
    }
    start = (
        "decode_mask(in=mask) | decode_image(in=data) | "
        f"follow(boxes=boxes, labels=labels, mask=mask, box_format={box_format})"
    )
    return pa.table(columns), start, theirs


def sanitized(theirs):
    """Not `sanitize_bounding_boxes`, which drops a box that rounding has put past the border."""
    corners = F.convert_bounding_box_format(theirs["boxes"], new_format="xyxy")
    kept = (corners[:, 2:] - corners[:, :2] >= 1).all(dim=1)
    boxes = tv_tensors.wrap(theirs["boxes"][kept], like=theirs["boxes"])
    return {**theirs, "boxes": boxes, "labels": theirs["labels"][kept]}


def compare(ours, theirs, chain):
    assert_array_equal(ours["labels"], theirs["labels"], err_msg=chain)
    assert_allclose(ours["boxes"], theirs["boxes"], atol=1e-3, err_msg=chain)
    # A warp may differ where a pixel's centre falls just between two of the source.
    assert (ours["mask"] != theirs["mask"].numpy()).mean() <= 0.005 * ("affine" in chain), chain


@pytest.mark.parametrize("box_format", ["xyxy", "xywh", "cxcywh"])
def test_random_chains_of_fixed_steps(box_format):
    rng = np.random.default_rng(list(box_format.encode()))
    dropped = 0
    for _ in range(40):
        table, chain, theirs = scene(rng, box_format)
        for _ in range(rng.integers(1, 5)):
            text, transform = draw_step(rng)
            chain += f" | {text}"
            theirs = sanitized(transform(theirs))
        compare(*samples(table, chain), theirs, chain)
        dropped += 4 - len(theirs["labels"])
    assert dropped > 5


def test_a_random_resized_crop_is_theirs_for_the_window_that_the_transform_names():
    rng = np.random.default_rng(2)
    table, start, given = scene(rng, "xyxy")
    for seed in range(20):
        (ours,) = samples(table, f"{start} | random_resized_crop(48) | keep_transform", seed=seed)
        (across, _, x), (_, down, y) = ours["transform"]
        window = [round(float(n)) for n in (-y / down, -x / across, 48 / down, 48 / across)]
        cropped = {k: v if k == "labels" else F.crop(v, *window) for k, v in given.items()}
        theirs = sanitized(Resize([48, 48])(cropped))
        assert_allclose(ours["image"][..., 0], theirs["image"][0], atol=1)
        compare(ours, theirs, f"seed {seed}")


def test_keypoints_under_a_resize_a_crop_and_a_rotation():
    points = np.random.default_rng(3).uniform(25, 40, (1, 9, 2)).astype(np.float32)
    table = pa.table(
        {"data": [encoded(np.zeros((HEIGHT, WIDTH), np.uint8))], "p": column([points])}
    )
    chain = "decode_image | follow(keypoints=p) | resize(90, 100) | center_crop(80)"
    (ours,) = samples(table, f"{chain} | random_affine([25, 25])")
    transform = v2.Compose([v2.Resize([90, 100]), v2.CenterCrop(80), v2.RandomAffine([25, 25])])
    theirs = transform(tv_tensors.KeyPoints(points, canvas_size=(HEIGHT, WIDTH)))
    assert_allclose(ours["p"][..., :2], theirs, atol=1e-3)
    assert ours["p"][..., 2].all()

"""`to_fractions` divides by each image's own sides."""

import numpy as np
import pyarrow as pa
import pytest
from headrace import Reader
from numpy.testing import assert_allclose

from tests.support.scenes import encoded, samples

FOLLOW = "decode_image | follow(boxes=boxes, keypoints=points, keypoint_shape=[1, 3])"


def table():
    """Images of 60 x 40 and 30 x 80 with the same object, and one with none."""
    sizes = [(40, 60), (80, 30), (8, 8)]
    return pa.table(
        {
            "data": [encoded(np.zeros(size, np.uint8)) for size in sizes],
            "boxes": [[[6, 4, 30, 20]]] * 2 + [[]],
            "points": [[[15, 8, 2]]] * 2 + [[]],
        }
    )


@pytest.mark.parametrize("fuse", ["0", "1"])
@pytest.mark.parametrize(
    "steps",
    [
        "normalize | pad_image(32) | to_fractions",
        "normalize | to_fractions | pad_image(32)",
        "to_fractions | hsv_jitter | normalize | pad_image(32)",
        "pad_image(32) | normalize | to_fractions",
        "pad_image(32) | to_fractions | normalize",
        "resize(120) | normalize(layout=hwc) | pad_image | to_fractions",
    ],
)
def test_padding_does_not_count(monkeypatch, steps, fuse):
    monkeypatch.setenv("HEADRACE_FUSE", fuse)
    (batch,) = Reader(table(), f"{FOLLOW} | {steps}", batch_size=3)
    assert [len(boxes) for boxes in batch["boxes"].tolist()] == [1, 1, 0]
    assert_allclose(batch["boxes"].numpy(), [[0.1, 0.1, 0.5, 0.5], [0.2, 0.05, 1, 0.25]], 1e-6)
    assert_allclose(batch["points"].numpy(), [[[0.25, 0.2, 2]], [[0.5, 0.1, 2]]], 1e-6)


@pytest.mark.parametrize(
    ("box_format", "wanted"),
    [("cxcywh", [0.3, 0.42, 0.4, 0.16]), ("yxyx", [0.34, 0.1, 0.5, 0.5])],
)
def test_a_letterbox_counts_and_boxes_keep_their_format(box_format, wanted):
    steps = f"follow(box_format={box_format}) | letterbox(100, 60) | normalize | to_fractions"
    assert_allclose(samples(table(), f"{FOLLOW} | {steps}")[0]["boxes"], [wanted], 1e-6)


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        ("decode_image | to_fractions", "no boxes or keypoints follow"),
        (f"{FOLLOW} | to_fractions | resize(9)", "since to_fractions has changed it"),
        (f"{FOLLOW} | to_fractions | to_fractions", "needs 'boxes' in pixels"),
        (f"{FOLLOW} | select(boxes) | to_fractions", "needs the decoded image"),
        (f"{FOLLOW} | follow(box_format=cxcywh, fractions=true)", "with to_fractions"),
        (f"{FOLLOW} | follow(labels=more, fractions=true)", "with to_fractions"),
    ],
)
def test_refusals(chain, message):
    with pytest.raises(ValueError, match=message):
        Reader(table().append_column("more", pa.array([[1], [1], []])), chain)

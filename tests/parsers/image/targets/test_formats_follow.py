"""Boxes that a format makes follow, named anew by `follow`."""

import re

import headrace as package
import pytest

from tests.readers.annotations.data_sets import HEIGHT, WIDTH, coco, image, thing, yolo
from tests.support.samples import read, read_clean


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_advice_on_boxes_in_fractions_works():
    path = coco([thing(bbox=(0.25, 0.25, 0.5, 0.25))], images=[image(1)])
    advice = re.search(
        r"put (.*) after the decoder.* (unfollow.*) before it",
        "\n".join(read(path, "decode_image", format="coco").notes),
    )
    follow, unfollow = advice.groups()
    boxes = read(path, f"{unfollow} | decode_image | {follow}", format="coco")["boxes"]
    assert boxes == [[[WIDTH / 4, HEIGHT / 4, WIDTH * 3 / 4, HEIGHT / 2]]]
    with pytest.raises(ValueError, match="right after the decoder"):
        package.Reader(path, f"{unfollow} | decode_image | resize(9) | {follow}", format="coco")


def test_the_fractions_of_a_format_outlast_unfollow():
    folder = yolo("0 0.5 0.5 0.5 0.5")
    again = read_clean(
        folder, "unfollow(boxes) | decode_image | follow(boxes=boxes)", format="yolo"
    )
    assert again["boxes"] == [[[WIDTH / 4, HEIGHT / 4, WIDTH * 3 / 4, HEIGHT * 3 / 4]]]

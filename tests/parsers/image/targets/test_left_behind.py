"""Targets that a chain would leave behind: the notes, the messages, and what `peek` suggests."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from headrace import Reader

from tests.support.samples import read, read_clean
from tests.support.scenes import encoded

CLASSES = (np.arange(40 * 60).reshape(40, 60) % 7).astype(np.uint8)
XYWH = [[2, 4, 10, 16], [30, 10, 28, 28]]
FOLLOW = "decode_image | follow(boxes=objects.bbox, box_format=xywh{}) | center_crop(20)"


def detections(folder, boxes=XYWH):
    """As Hugging Face stores them."""
    objects = {"area": [160, 784], "bbox": boxes, "category": [7, 8]}
    row = {"image_id": 1, "image": {"bytes": encoded(CLASSES)}, "objects": objects, "ids": [1]}
    pq.write_table(pa.Table.from_pylist([row]), folder / "boxes.parquet")
    return folder / "boxes.parquet"


@pytest.fixture
def folders(tmp_path):
    for name in ("images", "masks"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "0.png").write_bytes(encoded(CLASSES))
    return [tmp_path / "images", tmp_path / "masks"]


def test_a_glob_names_all_fields_of_the_objects(tmp_path):
    got = read_clean(detections(tmp_path), FOLLOW.format(', labels="objects.*"'))
    assert got["objects.bbox"] == [[[10, 0, 10, 20]]]
    assert (got["objects.category"], got["objects.area"], got["ids"]) == ([[8]], [[784]], [[1]])


def test_fields_of_the_objects_that_do_not_follow_are_noted(tmp_path):
    source, chain = detections(tmp_path), FOLLOW.format(", labels=objects.category")
    note = read(source, chain).note()
    assert "'objects.area' keeps all its rows" in note
    assert 'labels="objects.*"' in note
    assert "not the only one" in read(source, FOLLOW.format("")).note()
    read_clean(source, f"{chain} | select(image, objects.bbox, objects.category)")
    flat = pa.Table.from_pylist([{"data": encoded(CLASSES), "boxes": XYWH, "labels": [7, 8]}])
    note = read(flat, "decode_image | follow(boxes=boxes, box_format=xywh)").note()
    assert 'labels="labels"' in note


def test_boxes_that_stay_while_their_image_moves_are_noted(tmp_path):
    source = detections(tmp_path)
    note = read(source, "decode_image | resize(20) | normalize").note()
    assert 'follow(boxes="objects.bbox")' in note
    for steps in ("normalize", "resize(20) | keep_transform", "resize(20) | select(image)"):
        read_clean(source, f"decode_image | {steps}")


@pytest.mark.parametrize(
    ("image", "mask", "is_noted"),
    [
        ("letterbox(32)", "resize(32, 32)", True),
        ("letterbox(32)", "letterbox(32, center=false)", True),
        ("resize(32) | center_crop(24)", "center_crop(24)", True),
        ("resize_to_bucket([[32, 32]])", "resize(32, 32)", True),
        ("resize(32) | random_crop(24, sync=a)", "random_crop(24, sync=a)", True),
        ("letterbox(32)", "cast(int64)", True),
        ("letterbox(32) | keep_transform", "cast(int64)", False),
        ("letterbox(64) | normalize", "letterbox(16)", False),
        ("resize(32, 32)", "resize(8)", False),
        ("resize(256) | center_crop(224)", "resize(64) | center_crop(56)", False),
        ("resize_to_bucket([[32, 32]])", "resize(32) | center_crop(32)", False),
    ],
)
def test_a_mask_that_shows_another_part_than_its_image_is_noted(folders, image, mask, is_noted):
    chain = f"decode_image(in=image) | {image} | decode_mask(in=mask) | {mask}"
    notes = read(folders, chain, names=["image", "mask"]).notes
    assert ["follow(mask=mask)" in note for note in notes] == [True] * is_noted


def test_a_missing_field_leads_to_the_one_that_is_meant(tmp_path, folders):
    source = detections(tmp_path)
    with pytest.raises(ValueError, match=r"did you mean 'image\.bytes'"):
        Reader(source, "decode_image(in=image)")
    with pytest.raises(ValueError, match=r"did you mean 'objects\.bbox'"):
        Reader(source, "decode_image | follow(boxes=bbox)")
    with pytest.raises(ValueError, match=r"no field 'mask'.*`names`"):
        Reader(folders, "decode_mask(in=mask)")
    for source, names in ((folders[0], None), (folders, ["a", "b"])):
        with pytest.raises(ValueError, match="no field 'mask'") as raised:
            Reader(source, "decode_mask(in=mask)", names=names)
        assert "`names`" not in str(raised.value)


@pytest.mark.parametrize("step", ["mixup(32)", "mixup(label=objects.category)", "cutmix"])
def test_mixing_says_first_that_it_cannot_take_boxes(tmp_path, step):
    with pytest.raises(ValueError, match=r"cannot take 'objects\.bbox' along"):
        Reader(detections(tmp_path), f"{FOLLOW.format('')} | {step}")


@pytest.mark.parametrize(
    "boxes",
    [
        [[30, 10, 15, 20], [0, 0, 30, 10]],
        [[30, 10, 45, 30], [0, 0, 30, 10]],
        [[0.5, 0.25, 0.25, 0.5], [0, 0, 0.5, 0.25]],
        [[0.625, 0.5, 0.25, 0.5], [0.25, 0.125, 0.5, 0.25]],
    ],
)
def test_peek_makes_boxes_follow(headrace, tmp_path, boxes):
    source = detections(tmp_path, boxes)
    chain = headrace.json("peek", source)["suggested_chain"]
    assert "letterbox" in chain
    got = read_clean(source, chain.split(" | letterbox")[0] + " | follow(box_format=xyxy)")
    assert got["objects.bbox"] == [[[30, 10, 45, 30], [0, 0, 30, 10]]]
    read_clean(source, chain)


@pytest.mark.parametrize("names", ["image,mask", "annotation,photo"])
def test_peek_makes_a_mask_follow(headrace, folders, names):
    chain = headrace.json("peek", *folders, "--names", names)["suggested_chain"]
    mask, image = ("mask", "image") if "mask" in names else ("annotation", "photo")
    assert chain.startswith(
        f"decode_mask(in={mask}) | decode_image(in={image}) | follow(mask=mask)"
    )
    (batch,) = Reader(folders, chain, names=names.split(","))
    assert batch["mask"].shape[1:] == batch["image"].shape[2:]


def test_peek_says_so_if_a_mask_cannot_follow(headrace, folders):
    (folders[1] / "0.png").write_bytes(encoded(CLASSES[:9]))
    seen = headrace.json("peek", *folders, "--names", "image,mask")
    assert "follow" not in seen["suggested_chain"]
    assert "moves only the image" in seen["note"]

"""COCO and YOLO data give from a server what they give from a disk."""

import pytest

from tests.readers.annotations import data_sets


@pytest.mark.parametrize(
    ("kind", "source"),
    [("coco", "set/annotations/instances_val.json"), ("yolo", "set/images/train/{0..2}.jpg")],
)
def test_annotated_images_at_urls(dump, headrace, nginx, tmp_path, monkeypatch, kind, source):
    monkeypatch.chdir(tmp_path)
    if kind == "coco":
        data_sets.coco([data_sets.thing(2)], path=source, folder="set/val")
    else:
        data_sets.yolo("1 0.5 0.5 0.5 0.5", None, "")
    given = {"format": kind, "parser_chain": "decode_jpeg | select(image, boxes, labels)"}
    with nginx(tmp_path) as port:
        served = dump(f"http://127.0.0.1:{port}/{source}", **given)
        shown = headrace.json("peek", f"http://127.0.0.1:{port}/{source}")
    assert (shown["suggested_format"], shown["classes"]) == (kind, ["cat", "dog", "owl"])
    assert served["labels"].tolist() == [1]
    assert data_sets.lists(served, "boxes") == data_sets.lists(dump(source, **given), "boxes")

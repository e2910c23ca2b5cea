"""Both readers do what any source of files does."""

from pathlib import Path

import headrace as package
import numpy as np
import pytest
from PIL import Image

from tests.readers.annotations import data_sets

COUNT = 12
CHAIN = "decode_jpeg | random_resized_crop(16) | random_flip"


def write_coco(category=7):
    things = [data_sets.thing(n, category, [n, 0, 25, 30]) for n in range(COUNT)]
    return data_sets.coco(things, [data_sets.image(n) for n in range(COUNT)])


def write_yolo(label=1):
    for number in range(COUNT):
        data_sets.write(f"set/labels/train/{number}.txt", f"{label} 0.5 0.5 0.{number + 60} 1")
    return data_sets.yolo(*[None] * COUNT)


@pytest.fixture(params=["coco", "yolo"])
def kind(request):
    return request.param


@pytest.fixture
def source(kind):
    return write_coco() if kind == "coco" else write_yolo()


def samples(batches):
    return [(int(each["image_id"].numpy()[0]), each["boxes"].numpy().tobytes()) for each in batches]


def test_they_shuffle_shard_choose_and_resume(kind, source):
    def reader(**options):
        return package.Reader(source, CHAIN, format=kind, **options)

    plain, mixed = samples(reader()), samples(reader(shuffle=True, threads=3))
    assert len(set(plain)) == COUNT
    assert plain != mixed
    assert sorted(plain) == sorted(mixed)
    ranks = [samples(reader(shuffle=True, rank=rank, world_size=2)) for rank in range(2)]
    assert sorted(ranks[0] + ranks[1]) == sorted(plain)
    assert samples(reader(indices=np.array([7, 2]))) == [plain[7], plain[2]]
    assert sorted(samples(reader(split="0:0.25")) + samples(reader(split="0.25:1"))) == sorted(
        plain
    )
    first, second = reader(shuffle=True), reader(shuffle=True)
    batches = iter(first)
    head = samples(next(batches) for _ in range(5))
    second.load_state_dict(first.state_dict())
    assert head + samples(second) == mixed


def test_they_use_the_jpeg_index(headrace, kind, source):
    noise = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)
    for path in Path().rglob("*.jpg"):
        Image.fromarray(noise).save(path)
    if kind == "coco":
        Path(source).write_text(Path(source).read_text().replace('"width"', '"unknown"'))
    assert headrace.json("index", source, format=kind)["jpegs"] == COUNT
    reader = package.Reader(source, CHAIN, format=kind)
    assert len(samples(reader)) == COUNT
    assert reader.stats().jpegs_indexed >= COUNT
    assert reader.stats().jpegs_scanned == 0


def test_a_cache_notices_changed_annotations(dump, kind, source):
    cached = {"format": kind, "parser_chain": 'decode_jpeg | cache(file="kept")'}
    assert set(dump(source, **cached)["labels"]) == {1}
    for number in range(COUNT if kind == "yolo" else 0):
        data_sets.write(f"set/labels/train/{number}.txt", "2 0.5 0.5 1 1")
    if kind == "coco":
        text = Path(source).read_text().replace('"category_id": 7', '"category_id": 90')
        data_sets.write(source, text)
    assert set(dump(source, **cached)["labels"]) == {2}


def test_a_mixture_of_both_must_agree_on_its_classes():
    sources = [write_coco(), write_yolo()]
    mixed = {"source_formats": ["coco", "yolo"], "source_chains": [CHAIN] * 2, "weights": [1, 1]}
    reader = package.Reader(sources, **mixed)
    assert (reader.classes, reader.category_ids) == (["cat", "dog", "owl"], [2, 7, 90])
    assert {int(batch["labels"].numpy()[0]) for batch in reader} == {1}
    data_sets.write("set/data.yaml", "names: [dog, cat, owl]")
    with pytest.raises(ValueError, match="different classes"):
        package.Reader(sources, **mixed)
    reader = package.Reader(sources, classes=["owl", "dog", "cat"], **mixed)
    assert {int(batch["labels"].numpy()[0]) for batch in reader} == {1, 2}

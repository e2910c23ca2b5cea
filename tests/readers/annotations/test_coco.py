"""The reader coco, against pycocotools and on files as other tools write them."""

import gzip
import itertools
import json
from pathlib import Path

import headrace as package
import numpy as np
import pytest

from tests.readers.annotations.data_sets import (
    CATEGORIES,
    HEIGHT,
    WIDTH,
    coco,
    image,
    lists,
    picture,
    thing,
    write,
)

COCO = pytest.importorskip("pycocotools.coco").COCO
rle_tools = pytest.importorskip("pycocotools.mask")
pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
BOX = [4, 5, 14, 25]


def corners(annotations):
    boxes = np.array([each["bbox"] for each in annotations], np.float64).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes.astype(np.float32)


@pytest.mark.parametrize("crowd", [False, True])
def test_real_boxes_and_labels(dump, headrace, real_data, crowd):
    path = real_data("coco/annotations/instances_train2017.json")
    truth, read = COCO(path), dump(path, format=f"coco(crowd={str(crowd).lower()})")
    shown = headrace.json("peek", path)
    assert shown["category_ids"] == sorted(truth.cats)
    assert shown["classes"] == [truth.cats[number]["name"] for number in sorted(truth.cats)]
    assert read["image_id"].tolist() == [each["id"] for each in truth.dataset["images"]]
    for place, number in enumerate(read["image_id"]):
        own = [each for each in truth.imgToAnns[number] if crowd or not each["iscrowd"]]
        assert np.array_equal(read.rows("boxes")[place], corners(own))
        ids = [shown["category_ids"][label] for label in read.rows("labels")[place]]
        assert ids == [each["category_id"] for each in own]
        if crowd:
            assert read.rows("iscrowd")[place].tolist() == [each["iscrowd"] for each in own]


def test_real_masks(real_data):
    path = real_data("coco/annotations/instances_train2017.json")
    truth = COCO(path)
    for batch in package.Reader(path, "decode_jpeg", format="coco(masks=true, crowd=true)"):
        own = truth.imgToAnns[int(batch["image_id"].numpy()[0])]
        masks = [truth.annToMask(each) for each in own if min(each["bbox"][2:]) >= 1]
        assert len(masks) == len(batch["masks"].numpy())
        assert all(map(np.array_equal, batch["masks"].numpy(), masks))


def test_real_keypoints_and_captions(dump, real_data):
    path = real_data("coco/annotations/person_keypoints_train2017.json")
    truth, read = COCO(path), dump(path, format="coco(keypoints=true)")
    own = [each for n in read["image_id"] for each in truth.imgToAnns[n] if not each["iscrowd"]]
    assert read["keypoints"].reshape(-1, 51).tolist() == [each["keypoints"] for each in own]
    path = real_data("coco/annotations/captions_train2017.json")
    truth, read = json.loads(path.read_text())["annotations"], dump(path, format="coco")
    for number, captions in zip(read["image_id"], read.rows("captions"), strict=True):
        expected = [each["caption"] for each in truth if each["image_id"] == number]
        assert [each.tobytes().decode() for each in captions] == expected


def random_polygon(rng):
    """Of few or many corners, which may cross, repeat, lie on the grid or far outside."""
    reach = rng.choice([0, 3, 60])
    points = rng.uniform(-reach, [WIDTH + reach, HEIGHT + reach], (rng.integers(3, 12), 2))
    step = rng.choice([0.01, 0.1, 0.5, 1, 8])
    return (np.round(points / step) * step).ravel().tolist()


def random_segmentation(rng):
    kind = rng.integers(6)
    if kind > 1:
        return [random_polygon(rng) for _ in range(rng.choice([1, 1, 3]))]
    mask = rng.random((HEIGHT, WIDTH)) < rng.choice([0, 0.002, 0.5, 0.99, 1])
    if kind:
        packed = rle_tools.encode(np.asfortranarray(mask, np.uint8))
        return {"size": packed["size"], "counts": packed["counts"].decode()}
    changes = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
    counts = np.diff(changes, prepend=0, append=mask.size).tolist()
    return {"size": [HEIGHT, WIDTH], "counts": counts}


def test_random_masks_are_those_of_pycocotools(dump):
    rng = np.random.default_rng(0)
    things = [
        thing(
            number % 2 + 1, [2, 7, 90][number % 3], segmentation=random_segmentation(rng), id=number
        )
        for number in range(3000)
    ]
    truth = COCO(coco(things))
    expected = np.stack([truth.annToMask(each) for each in things[::2] + things[1::2]])
    read = dump("a.json", format="coco(masks=true)", parser_chain="decode_image")
    assert np.array_equal(read["masks"], expected)


def test_later_objects_cover_earlier_ones_in_a_semantic_mask(dump):
    rng = np.random.default_rng(1)
    things = [
        thing(1, category, segmentation=[random_polygon(rng)], id=category)
        for category in (90, 2, 7)
    ]
    truth, expected = COCO(coco(things)), np.zeros((2, HEIGHT, WIDTH), np.uint8)
    for each, value in zip(things, (3, 1, 2), strict=True):
        expected[0][truth.annToMask(each) > 0] = value
    read = dump("a.json", format="coco(masks=semantic)", parser_chain="decode_image")
    assert set(np.unique(expected)) == {0, 1, 2, 3}
    assert np.array_equal(read["mask"], expected)


@pytest.mark.parametrize(
    ("names", "order"),
    [
        (["nose", "left_eye", "right_eye"], [0, 2, 1]),
        (["RightEar", "tail", "LeftEar"], [2, 1, 0]),
        (["paw_l", "paw_r", "leg"], [1, 0, 2]),
    ],
)
def test_keypoints_swap_sides_by_their_names(dump, names, order):
    points = [[5, 6, 2], [8, 9, 1], [11, 12, 2]]
    things = [thing(keypoints=np.ravel(points).tolist()), thing(2)]
    coco(things, categories=[{"id": 7, "name": "dog", "keypoints": names}])
    read = dump(
        "a.json", format="coco(keypoints=true)", parser_chain="decode_image | random_flip(1)"
    )
    assert read["keypoints"][0, :, 1:].tolist() == [points[n][1:] for n in order]
    assert not read["keypoints"][1].any()


# ---- Classes ----


def test_classes_choose_and_order_the_categories(said):
    coco([thing(category_id=number) for number in (2, 7, 90)])
    with pytest.warns(package.DataWarning) as notes:
        reader = package.Reader("a.json", format="coco", classes=["owl", "yak", "cat"])
    assert next(iter(reader))["labels"].numpy().tolist() == [2, 0]
    assert reader.category_ids == [90, -1, 2]
    assert ['"dog"' in str(notes[0].message), "'yak'" in str(notes[1].message)] == [True, True]
    assert "did you mean 'owl'" in said("a.json", format="coco", classes="owls,yak", fails=True)


def test_labels_may_be_the_ids():
    reader = package.Reader(coco([thing(category_id=90)]), format="coco(category_ids=true)")
    assert next(iter(reader))["labels"].numpy().tolist() == [90]
    assert (reader.classes[90], reader.classes[3], reader.category_ids[90]) == ("owl", "N/A", 90)


def test_files_share_their_categories_but_not_their_ids(dump, said):
    coco([thing(1, 90)], categories=CATEGORIES[2:], path="a/x.json", folder="a")
    coco([thing(2, 2)], path="b/x.json", folder="b")
    assert lists(dump("a/x.json", "b/x.json", format="coco"), "labels") == [[2], [], [], [0]]
    coco([], categories=[{"id": 90, "name": "yak"}], path="b/x.json", folder="b")
    assert 'is both "owl" and "yak"' in said("a/x.json", "b/x.json", format="coco", fails=True)


# ---- Files as others write them ----


def test_keys_may_come_in_any_order(dump):
    content = json.loads(Path(coco([thing(2), thing(1, 90), thing(2, 2)])).read_text())
    content["info"] = {"images": [1]}
    for keys in itertools.islice(itertools.permutations(content), 0, None, 3):
        write("a.json", json.dumps({key: content[key] for key in keys}, indent=1))
        assert lists(dump("a.json", format="coco"), "labels") == [[2], [1, 0]]


@pytest.mark.parametrize("padding", range(0, 60, 7))
def test_values_may_lie_across_the_pieces_that_are_read(dump, padding):
    things = [
        thing(bbox=[number / 8, 1e-1, 1, 2], seen=False, by="\u00e9") for number in range(3000)
    ]
    write("a.json", " " * padding + Path(coco(things)).read_text())
    assert np.array_equal(dump("a.json", format="coco")["boxes"], corners(things))


@pytest.mark.parametrize(
    "encode",
    [
        gzip.compress,
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.decode().encode("utf-16"),
    ],
)
def test_a_file_may_be_compressed_or_have_a_mark(dump, encode):
    write("a.json", encode(Path(coco([thing()])).read_bytes()))
    assert dump("a.json", format="coco")["boxes"].tolist() == [BOX]


@pytest.mark.parametrize(
    "annotation",
    [
        thing("1", "7", ["4", "5", "10", "20.0"]),
        thing(1.0, 7.0, iscrowd=False),
        thing(bbox=[], segmentation=[[4, 5, 14, 9, 6, 9], [5, 25, 6, 20, 7, 20]]),
        thing(bbox=None, segmentation=[4, 5, 14, 5, 14, 25]),
        thing(segmentation="unread", keypoints=3, caption="a dog"),
    ],
)
def test_other_spellings_of_one_box(dump, annotation):
    read = dump(coco([annotation]), format="coco")
    assert (lists(read, "boxes"), lists(read, "labels")) == ([[BOX], []], [[1], []])


def test_ids_may_be_text(dump, said):
    coco([thing("b,2")], [image("a,1"), image("b,2")])
    read = dump("a.json", format="coco")
    assert (read["image_id"].tolist(), lists(read, "labels")) == ([0, 1], [[], [1]])
    assert "image_id is their place" in said("a.json", format="coco")


@pytest.mark.parametrize(
    ("path", "folder"),
    [
        ("set/annotations/instances_val.json", "set/val"),
        ("set/annotations/instances_val.json", "set/images/val"),
        ("set/annotations/x.json", "set/images"),
        ("set/train/_annotations.coco.json", "set/train"),
        ("set/labels.json", "set/data"),
        ("result.json", "."),
    ],
)
def test_the_images_are_found(headrace, said, path, folder):
    coco([thing()], path=path, folder=folder)
    assert "is there too" not in said(path, format="coco")
    shown = headrace.json("peek", path)
    assert (shown["suggested_format"], shown["records"]) == ("coco", 2)
    headrace(
        "dump", path, "-o", "x", format="coco", parser_chain=shown["suggested_chain"], batch_size=2
    )


def test_the_file_may_lie_in_the_current_folder(dump, monkeypatch):
    coco([thing()], path="annotations/instances_val.json", folder="val")
    monkeypatch.chdir("annotations")
    assert dump("instances_val.json", format="coco")["image_id"].tolist() == [1, 2]


def test_a_root_settles_where_they_are(headrace, said):
    coco([thing()], folder="photos")
    assert 'coco(root="DIR")' in headrace("peek", "a.json", status=None).stderr
    assert "headrace:" not in said("a.json", format='coco(root="photos")')
    picture("images/1.jpg")
    picture("data/2.jpg")
    assert "reads images/1.jpg, but data/2.jpg is there too" in said(
        "a.json", format="coco", fails=True
    )


@pytest.mark.parametrize("folder", ["/data/upload/1/", "..\\..\\media\\", "C:\\Users\\me\\"])
def test_folders_of_another_machine_are_dropped(dump, said, folder):
    content = json.loads(Path(coco([thing()], folder="images")).read_text())
    for each in content["images"]:
        each["file_name"] = folder + each["file_name"]
    source = write("a.json", json.dumps(content))
    for named in "coco", 'coco(root="images")':
        assert "the same names in images/ are read" in said(source, format=named)
        assert dump(source, format=named, parser_chain="decode_image")["labels"].tolist() == [1]
    content["images"][1]["file_name"] = "other/1.jpg"
    write(source, json.dumps(content))
    assert "lie in no usual folder" in said(source, format="coco", fails=True)


def test_crowds_that_are_left_out_are_noted_if_they_are_many(said):
    things = [thing(bbox=[n, 0, 5, 5]) for n in range(9)]
    assert "iscrowd" not in said(coco([*things, thing(iscrowd=1)]), format="coco")
    source = coco([*things, thing(iscrowd=1), thing(2, iscrowd=1)])
    assert "annotations[9], like 1 more, has `iscrowd` set" in said(source, format="coco")
    assert "left out" not in said(source, format="coco(crowd=true)")


@pytest.mark.parametrize("path", ["s/annotations/instances_a.json", "s/a/_annotations.coco.json"])
def test_peek_at_the_root_points_to_the_file(headrace, path):
    coco([thing()], path=path, folder="s/a")
    assert f"as the source, such as {path}" in headrace("peek", "s").stderr


def test_lvis_names_its_images_by_their_address(dump):
    picture("set/val2017/5.jpg")
    images = [{"id": 1, "coco_url": "http://host.invalid/val2017/5.jpg"}]
    read = dump(coco([thing()], images, path="set/lvis_v1_val.json"), format="coco")
    assert read.records() == [Path("set/val2017/5.jpg").read_bytes()]


def test_unnamed_it_is_text_as_ever(dump, headrace, said):
    assert dump(coco([thing()])).records() == [Path("a.json").read_bytes()]
    assert "give the format coco" in said("a.json", parser_chain="decode_image", fails=True)
    assert "give --format coco" in headrace("check", "a.json").stderr


# ---- What is wrong ----

FULL = {"size": [HEIGHT, WIDTH], "counts": [0, HEIGHT * WIDTH]}


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"category_id": 3}, "has the category_id 3, which `categories` lacks"),
        ({"category_id": "dog"}, "has no `category_id`"),
        ({"bbox": [9, 9, -2, 3]}, "has the bbox"),
        ({"bbox": [9, 9, 2, 3, 45]}, "has the bbox"),
        ({"bbox": [float("nan"), 9, 2, 3]}, "has the bbox"),
        ({"bbox": None}, "has neither a bbox nor a polygon"),
        ({"keypoints": [1, 2]}, "has keypoints that are not"),
        ({"keypoints": [1, 2, 2] * 2}, "has 2 keypoints, but its category has 1"),
        ({"segmentation": [[1, 2, "x", 4, 5, 6]]}, 'has "x" in a polygon'),
        ({"segmentation": [[[1, 2], [3, 4], [5, 6]]]}, "has a polygon that is no list of numbers"),
        ({"segmentation": {**FULL, "counts": [5, 6]}}, "has an RLE whose counts do not add up"),
        ({"segmentation": {**FULL, "counts": "b'0'"}}, "has an RLE whose counts do not add up"),
        ({"segmentation": {**FULL, "size": [WIDTH, HEIGHT]}}, "has an RLE of 30 x 40 pixels"),
    ],
)
def test_a_bad_annotation_costs_only_its_image(dump, said, wrong, words):
    good = thing(2, segmentation=FULL, keypoints=[1, 2, 2])
    coco([good, thing(**wrong)], categories=[{"id": 7, "name": "dog", "keypoints": ["nose"]}])
    both = "coco(masks=true, keypoints=true)"
    assert f"1.jpg: a.json: annotations[1] {words}" in said("a.json", format=both, fails=True)
    assert dump("a.json", format=both, on_error="skip")["image_id"].tolist() == [2]


def test_images_that_cannot_be_read_or_told_apart_are_bad(headrace):
    coco([thing(3)], [image(1), image(2), {"id": 4}, image(3), image(1)])
    Path("2.jpg").unlink()
    errors = headrace.json("check", "a.json", format="coco", status=1)["errors"]
    assert len(errors) == 4
    assert "images[0] and images[4] have the same id" in errors[0]
    assert errors[1].startswith("2.jpg")
    assert errors[2] == "a.json: images[2]: the image has no file_name"


@pytest.mark.parametrize(
    ("things", "words"),
    [
        ([thing(), thing(8), thing(9)], "annotations[1], like 1 more, has an image_id that"),
        ([thing(bbox=[0.1, 0.2, 0.5, 0.5])], "not in fractions"),
        ([thing(bbox=[20, 10, 38, 28])], "annotations[0] has a bbox that reaches outside"),
        ([thing(2), thing(), thing(2)], "images[1] has two objects"),
        ([], "has no annotations"),
    ],
)
def test_what_looks_wrong_is_noted(said, things, words):
    assert words in said(coco(things), format="coco")


def test_a_size_that_differs_is_reported_unless_exif_explains_it(dump, said):
    coco([thing()])
    picture("1.jpg", (WIDTH + 8, HEIGHT))
    assert "48 x 30" in said("a.json", format="coco", parser_chain="decode_image", fails=True)
    picture("1.jpg", (HEIGHT, WIDTH), orientation=6)
    upright = dump("a.json", format="coco", parser_chain="decode_image(exif=true)")
    stored = dump("a.json", format="coco", parser_chain="decode_image", limit=1)
    assert (upright["boxes"].tolist(), stored["boxes"].tolist()) == ([BOX], [[5, 26, 25, 36]])


def test_masks_and_keypoints_that_are_not_there_are_said(said):
    coco([thing(segmentation=[])])
    assert "no annotation has a segmentation" in said(
        "a.json", format="coco(masks=true)", fails=True
    )
    assert "no annotation has keypoints" in said(
        "a.json", format="coco(keypoints=true)", fails=True
    )
    coco([thing(2, segmentation=FULL), thing()])
    assert "annotations[1] has no segmentation" in said("a.json", format="coco(masks=true)")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[{"image_id": 1, "score": 0.5}]', "is no COCO file"),
        ('{"annotations": []}', "is no COCO file"),
        ('{"images": {"1": {}}}', "its `images` is no list"),
        ('{"images": [{"id": 1}, {"id": 2, "file_na', "cut short: it ends after 41 bytes"),
        ('{"images": [{"id": 1} {"id": 2}]}', "byte 23: expected ',' or ']'"),
        ('{"images": [{"id": 1},]}', "in the value at byte 23"),
        ('{"images": []}\n{"images": []}', "expected the end of the file"),
        ('{"images": [{"file_name": "a"}]}', "images[0]: has no `id`"),
        ('{"images": [], "annotations": [{"image_id": 1, "segments_info": []}]}', "is panoptic"),
    ],
)
def test_other_json_is_refused(headrace, said, text, words):
    assert words in said(write("a.json", text), format="coco", fails=True)
    assert "--format coco" not in headrace("peek", "a.json", status=None).stdout

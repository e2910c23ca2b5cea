"""The reader yolo, on data sets as their tools lay them out."""

import os
from pathlib import Path

import headrace as package
import numpy as np
import pytest
from PIL import Image

from tests.readers.annotations.data_sets import HEIGHT, WIDTH, lists, picture, write, yolo

ROW, BOX = "1 0.5 0.5 0.25 0.5", [15, 7.5, 25, 22.5]
DECODED = {"format": "yolo", "parser_chain": "decode_image"}


def test_real_boxes(headrace, real_data):
    folder = real_data("yolo/images/train2017")
    reader = package.Reader(folder, "decode_jpeg", format="yolo")
    assert (len(reader.classes), reader.classes[9]) == (80, "traffic light")
    for path, batch in zip(sorted(folder.iterdir()), reader, strict=True):
        rows = np.loadtxt(real_data(f"yolo/labels/train2017/{path.stem}.txt"), ndmin=2)
        boxes = np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2])
        with Image.open(path) as photo:
            assert np.allclose(
                batch["boxes"].numpy(), boxes.clip(0, 1) * (photo.size * 2), atol=1e-3
            )
        assert batch["labels"].numpy().tolist() == rows[:, 0].tolist()
        assert batch["image_id"].numpy().tolist() == [int(path.stem)]
    assert headrace.json("peek", folder)["suggested_format"] == "yolo"


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_polygons_give_boxes_and_the_masks_of_pycocotools(dump):
    tools = pytest.importorskip("pycocotools.mask")
    rng = np.random.default_rng(0)
    shapes = [np.vstack([rng.random((n % 7 + 1, 2)), [[0.2, 0.9], [0.7, 0.1]]]) for n in range(200)]
    folder = yolo("".join(f"2 {' '.join(map(str, each.ravel()))}\n" for each in shapes))
    read = dump(folder, format="yolo(masks=true)", parser_chain="decode_image")
    for shape, box, mask in zip(shapes, read["boxes"], read["masks"], strict=True):
        points = shape * (WIDTH, HEIGHT)
        assert np.allclose(box, [*points.min(0), *points.max(0)], atol=1e-4)
        packed = tools.frPyObjects([points.ravel().tolist()], HEIGHT, WIDTH)
        assert np.array_equal(mask, tools.decode(packed)[..., 0])
    semantic = dump(folder, format="yolo(masks=semantic)", parser_chain="decode_image")["mask"]
    assert np.array_equal(semantic[0], 3 * read["masks"].max(0))


@pytest.mark.parametrize(
    ("points", "numbers"), [("0.5 0.5 2 0 0 0 0.25 0.5 2", 3), ("0.5 0.5 0 0 0.25 0.5", 2)]
)
def test_kpt_shape_tells_poses_from_polygons(dump, points, numbers):
    yaml = f"names: [a, b]\nkpt_shape: [3, {numbers}]\nflip_idx: [2, 1, 0]"
    folder = yolo(f"{ROW} {points}", yaml=yaml)
    assert dump(folder, **DECODED)["boxes"].tolist() == [BOX]
    posed = {"format": "yolo(keypoints=true)", "parser_chain": "decode_image"}
    assert dump(folder, **posed)["keypoints"].tolist() == [[[20, 15, 2], [0, 0, 0], [10, 15, 2]]]
    posed["parser_chain"] += "| random_flip(1)"
    assert dump(folder, **posed)["keypoints"].tolist() == [[[30, 15, 2], [0, 0, 0], [20, 15, 2]]]


def test_poses_without_their_shape_get_advice_that_works(dump, said):
    folder = yolo(ROW + " 0.5 0.5 2" * 17)
    assert "yolo(keypoint_shape=[17,3])" in said(folder, format="yolo", fails=True)
    assert "keypoint_shape=[17,3]" in said(folder, format="yolo(keypoints=true)", fails=True)
    assert dump(folder, format="yolo(keypoint_shape=[17,3])")["labels"].tolist() == [1]


def test_a_pose_as_long_as_a_polygon_gets_the_same_advice(said):
    folder = yolo(ROW + " 0.5 0.5 2" * 4)
    assert "yolo(keypoint_shape=[4,3])" in said(folder, format="yolo", fails=True)


POSE = ROW + " 0.5 0.4 0 0 0.6 0.7"


def test_poses_of_two_numbers_a_point_get_a_note_whose_advice_works(dump, said):
    folder = yolo(POSE, None, "", f"\ufeff{POSE}\n\n")
    assert "give the format yolo(keypoint_shape=[3,2])" in said(folder, format="yolo")
    assert said(folder, format="yolo(keypoint_shape=[3,2])") == ""
    assert said(folder, format="yolo(masks=true)") == ""
    read = dump(folder, format="yolo(keypoint_shape=[3,2])", parser_chain="decode_image")
    assert read["boxes"].tolist() == [BOX, BOX]


@pytest.mark.parametrize(
    "other",
    [
        "",
        ROW,
        POSE + " 0.5 0.5",
        ROW + " 0.9 0.1 0.9 0.2 0.8 0.3",
        "1" + " 0.8 0.8 0.9 0.9" * 2 + " 0.8 0.9",
    ],
)
def test_polygons_get_no_note_on_poses(said, other):
    assert said(yolo(POSE, other), format="yolo") == ""


def test_label_files_without_an_image_are_noted(said):
    folder = yolo(ROW, ROW)
    write("set/labels/train/classes.txt", "cat")
    assert "no image" not in said(f"{folder}/0*", format="yolo") + said(folder, format="yolo")
    write("set/labels/train/7.txt", ROW)
    assert "set/labels/train/7.txt: has no image" in said(folder, format="yolo")
    Path(folder, "1.jpg").rename(f"{folder}/1.dat")
    assert "2 label files, such as set/labels/train/1.txt," in said(folder, format="yolo")


def test_a_root_with_two_splits_is_noted_although_a_class_is_a_train(said):
    yolo(ROW, yaml="names: [bus, train]")
    picture("set/images/val/5.jpg")
    for source in "set", "set/images":
        assert "look like different splits" in said(source, format="yolo")


@pytest.mark.parametrize("start", ["./", "data/", "", "{cwd}/set/"])
def test_a_list_chooses_images(dump, said, start):
    yolo(ROW, ROW, "2" + ROW[1:], yaml="train: train.txt\nnames: [a, b, c]")
    lines = [f"{start.format(cwd=Path.cwd())}images/train/{number}.jpg" for number in (2, 0)]
    source = write("set/train.txt", "\ufeff" + "\r\n\r\n".join(lines))
    read = dump(source, **DECODED)
    assert (read["image_id"].tolist(), read["labels"].tolist()) == ([2, 0], [2, 1])
    assert "give set/train.txt, with" in said("set/data.yaml", format="yolo", fails=True)
    assert "lists no images" in said(write(source, "\n"), format="yolo", fails=True)


def test_an_empty_or_missing_file_is_an_image_without_objects(dump, said):
    folder = yolo(ROW, "", None, "\n \n")
    assert lists(dump(folder, **DECODED), "boxes") == [[BOX], [], [], []]
    assert "headrace:" not in said(folder, **DECODED)


def test_missing_labels_are_said_when_they_are_many(said):
    folder = yolo(None, None, None)
    assert "set/labels/train/0.txt; name their folder" in said(folder, format="yolo", fails=True)
    assert "most images have no label file" in said(yolo(ROW), format="yolo")


@pytest.mark.parametrize(
    "text",
    [
        f"{ROW}\r\n\r\n{ROW}\r\n".replace("1 ", "0 ", 1),
        "0.0\t5e-1\t.5  0.25 0.5 \r" + ROW,
        "\ufeff0" + f"{ROW[1:]}\n{ROW}",
        f"0{ROW[1:]}\n{ROW}".encode("utf-16"),
        "0 0.375 0.25 0.625 0.25 0.625 0.75 0.375 0.75\n" + ROW,
    ],
)
def test_other_spellings_of_two_boxes(dump, text):
    read = dump(yolo(text), **DECODED)
    assert (read["boxes"].tolist(), read["labels"].tolist()) == ([BOX, BOX], [0, 1])


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1 20 15 10 15", "divide pixels by"),
        ("3 0.5 0.5 0.2 0.2", "has the class 3, but set/data.yaml names only 0 to 2"),
        ("-1 0.5 0.5 0.2 0.2", "the class is not a whole number"),
        ("0.5 0.5 0.2 0.2 1", "the class is not a whole number"),
        ("dog 0.5 0.5 0.2 0.2", '"dog" is not a number'),
        ("1 0,5 0,5 0,2 0,2", "write decimal points"),
        ("1 0.5 0.5 nan 0.2", '"nan" is not a number'),
        ("1 0.5 0.5 -0.2 0.2", "negative width"),
        ("1 0.5 0.5 0.2", "has 4 numbers"),
        ("1 0.5 0.5 0.2 0.2 0.9", "confidence"),
    ],
)
def test_a_bad_row_costs_only_its_image(dump, said, row, words):
    folder = yolo(f"{ROW}\r\n{row}", ROW)
    message = said(folder, format="yolo", fails=True)
    assert "set/labels/train/0.txt:2: " in message
    assert words in message
    assert dump(folder, format="yolo", on_error="skip")["image_id"].tolist() == [1]


def test_a_box_has_no_mask_and_twins_are_noted(said):
    folder = yolo(f"{ROW}\n{ROW}")
    assert "needs a polygon" in said(folder, format="yolo(masks=true)", fails=True)
    assert "0.txt: has two objects of one class" in said(folder, format="yolo")


def test_fractions_are_of_the_upright_photo(dump):
    folder = yolo("0 0.25 0.5 0.5 1")
    picture(f"{folder}/0.jpg", (HEIGHT, WIDTH), orientation=6)
    upright = dump(folder, format="yolo", parser_chain="decode_image(exif=true)")
    assert upright["boxes"].tolist() == [[0, 0, 20, 30]]
    assert dump(folder, **DECODED)["boxes"].tolist() == [[0, 20, 30, 40]]
    stored = dump(folder, format="yolo(drawn_on=stored)", parser_chain="decode_image")
    assert stored["boxes"].tolist() == [[0, 0, 15, 40]]


# ---- Layouts and names ----

NAMES = "names: [cat, dog]"


@pytest.mark.parametrize(
    ("source", "image", "labels", "names", "text"),
    [
        ("s/images/val", "s/images/val/a.b.jpg", "s/labels/val/a.b.txt", "s/coco8.yml", NAMES),
        ("s/train/images", "s/train/images/a.png", "s/train/labels/a.txt", "s/data.yaml", NAMES),
        ("s", "s/images/a.JPG", "s/labels/a.txt", "s/classes.txt", "cat\ndog\n"),
        ("images/s", "images/s/a.jpg", "images/s/a.txt", "images/s/classes.txt", "cat\ndog\n"),
        ("s", "s/a.jpg", "s/a.txt", "s/obj.names", "cat\r\ndog"),
    ],
)
def test_peek_recognises_the_usual_layouts(headrace, dump, source, image, labels, names, text):
    picture(image)
    write(labels, ROW)
    write(names, text)
    shown = headrace.json("peek", source)
    assert (shown["suggested_format"], shown["classes"]) == ("yolo", ["cat", "dog"])
    read = dump(source, format="yolo", parser_chain=shown["suggested_chain"], batch_size=2)
    assert read["labels"].tolist() == [1]


def test_unnamed_it_gets_a_note_that_names_the_format(said):
    folder = yolo(ROW)
    assert "set/labels/train/0.txt looks like the boxes" in said(folder)
    assert "format=yolo" in said(folder)
    assert said(folder, format="folder(labels=false)") == ""
    for other in ("", "3", "0 1 0 0 1", "a dog on a lawn."):
        assert said(yolo(other)) == ""
    assert said(yolo(ROW), format="yolo") == ""


def test_unnamed_it_is_a_folder_as_ever_and_captions_are_no_labels(headrace, dump):
    assert sorted(dump(yolo(ROW))) == ["data", "data.lod0"]
    picture("photos/a.jpg")
    write("photos/a.txt", "a dog on a lawn")
    assert headrace.json("peek", "photos")["suggested_format"] is None


def test_the_source_may_be_the_current_folder_and_labels_anywhere(dump, said):
    folder = yolo(ROW)
    assert "the folder of the images" in said("set/data.yaml", format="yolo", fails=True)
    write("set/other/train/0.txt", "2" + ROW[1:])
    assert dump(folder, format="yolo(label_root=other)")["labels"].tolist() == [2]
    assert dump(folder, format=f'yolo(label_root="{Path("set/other").resolve()}")')["labels"] == [2]
    os.chdir(folder)
    assert dump(".", format="yolo")["labels"].tolist() == [1]


@pytest.mark.parametrize("labels", ["set/other", "set/other/train", "set/other/train/"])
def test_labels_may_be_named_as_the_source_is(dump, labels):
    picture("set/images/train/day/0.jpg")
    write("set/other/train/day/0.txt", "2" + ROW[1:])
    for path in labels, Path(labels).resolve():
        assert dump("set/images/train", format=f'yolo(label_root="{path}")')["labels"].tolist() == [
            2
        ]


@pytest.mark.parametrize(
    ("yaml", "paths", "advice"),
    [
        ("s/d.yaml", "train: ../t/images\nval: ../v/images", "s/t/images or s/v/images"),
        ("s/d.yaml", "path: /elsewhere\ntrain: t/images\nval: [a, b]", "s/t/images"),
        ("d.yml", "path: s # the root\r\ntrain: t.txt\r\nval: v/images", "s/v/images"),
    ],
)
def test_the_yaml_file_as_a_source_gets_its_folders_named(headrace, said, yaml, paths, advice):
    for split in "tv":
        picture(f"s/{split}/images/a.jpg")
        write(f"s/{split}/labels/a.txt", ROW)
    write(yaml, f"{paths}\n{NAMES}")
    named = f'yolo(yaml="{yaml}")'
    words = f"give {advice}, with the format {named}"
    assert words in said(yaml, format="yolo", fails=True)
    assert words in headrace("peek", yaml, status=None).stderr
    assert headrace.json("peek", advice.split()[0], format=named)["classes"] == ["cat", "dog"]
    assert headrace.json("peek", write("other.yaml", "train: s"))["suggested_format"] is None


@pytest.mark.parametrize(
    ("yaml", "names"),
    [
        ("nc: 2\nnames: ['a: b',\n  \"it's\"]  # two", ["a: b", "it's"]),
        ("names:\n- no\n- 007\ndownload: |\n  names: [x]\n", ["no", "007"]),
        ("\ufeffinfo: {names: [x]}\r\nnames:\r\n  2: é\r\n  0: a\r\n", ["a", "1", "é"]),
        ('{"names": {"0": "a", "1": "b"}}', ["a", "b"]),
        ("nc: 2", []),
    ],
)
def test_names_as_yaml_has_them(headrace, yaml, names):
    assert headrace.json("peek", yolo(ROW, yaml=yaml))["classes"] == names


@pytest.mark.parametrize(
    ("yaml", "words"),
    [
        ("nc: 2\nnames: [a, b", "data.yaml: line 3"),
        ("names: {a: 0}", "line 1: expected the number of a class"),
        ("names: {0: a, 0: b}", "has a name already"),
        ("names: [a, b]\nkpt_shape: [2, 3]\nflip_idx: [1, 1]", "flip_idx does not pair up"),
        ("names: [a, b]\nkpt_shape: [2, 4]", "kpt_shape must be"),
    ],
)
def test_a_wrong_yaml_file_is_refused(said, yaml, words):
    assert words in said(yolo(ROW, yaml=yaml), format="yolo(keypoints=true)", fails=True)


def test_a_yaml_file_without_names_is_noted_but_heeded(dump, said):
    folder = yolo(ROW + " 0 0", yaml="name: [a, b]\nkpt_shape: [1, 2]")
    assert "data.yaml: has no `names`" in said(folder, format="yolo")
    assert dump(folder, **DECODED)["boxes"].tolist() == [BOX]


def test_one_of_several_yaml_files_is_chosen(headrace, said):
    folder = yolo(ROW, yaml=None)
    for name, text in ("a", "lr: 0.1"), ("b", NAMES), ("c", "names: [x, y]"), ("d", "}"):
        write(f"set/{name}.yaml", text)
    assert "those of set/b.yaml, but set/c.yaml has others" in said(folder, format="yolo")
    assert headrace.json("peek", folder, format='yolo(yaml="set/c.yaml")')["classes"] == ["x", "y"]
    assert headrace.json("peek", folder, format="yolo(yaml=none)")["classes"] == []


def test_classes_choose_by_name_or_else_name_the_numbers(dump):
    folder = yolo("".join(f"{number}{ROW[1:]}\n" for number in range(3)))
    assert dump(folder, format="yolo", classes="owl,cat")["labels"].tolist() == [1, 0]
    assert dump(folder, format="yolo(yaml=none)", classes="x,y,z")["labels"].tolist() == [0, 1, 2]

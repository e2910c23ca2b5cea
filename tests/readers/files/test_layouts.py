"""Layouts that mislead get one note, whose advice works. Ordinary ones get none."""

import re
import tarfile
from pathlib import Path

import numpy as np
import pytest

PETS = ["cat", "dog"]


def advised_source(note):
    return re.search(r"(?:such as|read) (d/[^,]+),", note)[1]


@pytest.mark.parametrize("classes", [PETS, [""]])
@pytest.mark.parametrize(
    "splits",
    [
        ["train", "val", "test"],
        ["Training", "Validation"],
        ["TRAIN", "TEST", "extra", "unlabeled", "other"],
        ["train2017", "val2014"],
        ["seg_train", "seg_test", "seg_pred"],
        ["training_set", "test_set"],
        ["trainset", "devset"],
        ["trainA", "testA", "trainB", "testB"],
        ["train-clean-100", "dev-other"],
    ],
    ids=" ".join,
)
def test_split_folders_as_classes(tree, notes, read, splits, classes):
    tree(*(f"d/{split}/{kind}/0.jpg" for split in splits for kind in classes))
    (note,) = notes("d")
    assert "look like splits" in note
    assert advised_source(note) == f"d/{splits[0]}"
    assert notes(advised_source(note)) == notes("d", classes=",".join(splits)) == []


@pytest.mark.parametrize(
    ("images", "targets", "suffix"),
    [
        ("images", "masks", "png"),
        ("images", "labels", "txt"),
        ("JPEGImages", "Annotations", "xml"),
        ("imagesTr", "labelsTr", "png"),
        ("train_img", "train_mask_img", "png"),
        ("rgb", "GT", "png"),
    ],
)
def test_images_and_their_targets_as_classes(tree, notes, read, images, targets, suffix):
    wanted = [f"d/{targets}/{n}.{suffix}" for n in range(3)]
    tree(*wanted, *(f"d/{folder}/{n}.jpg" for folder in (images, "thumbnails") for n in range(3)))
    (note,) = (line for line in notes("d") if "ignored" not in line)
    sources = re.search(r"read (\S+) and (\S+) with `names`", note).groups()
    assert sources[0] == f"d/{images}"
    assert read(*sources, names="a,b", field="b") == wanted
    assert not any(
        "`names`" in line for line in notes("d", classes=f"{images},{targets},thumbnails")
    )


@pytest.mark.parametrize(
    "classes",
    [["with_mask", "without_mask"], ["masked_images", "unmasked_images"], ["photo", "sketch"]],
)
def test_classes_that_speak_of_images_or_masks_get_no_note(tree, notes, classes):
    tree(*(f"d/{name}/0.jpg" for name in classes))
    assert notes("d") == []


def test_splits_in_another_language_show_by_what_they_hold(tree, notes):
    tree(*(f"d/{split}/{kind}/0.jpg" for split in ("entrenamiento", "prueba") for kind in PETS))
    (note,) = notes("d")
    assert "look like splits" in note


@pytest.mark.parametrize("inner", [PETS, [""]])
def test_a_wrapper_as_the_only_class(tree, notes, inner):
    tree(*(f"d/pets/{kind}/0.jpg" for kind in inner))
    (note,) = notes("d")
    assert '"pets" is the only class' in note
    assert notes(advised_source(note)) == notes("d", classes="pets") == []
    assert notes("d", format="folder(labels=false)") == []


@pytest.mark.parametrize(
    ("names", "said"),
    [
        ([str(n) for n in range(12)], '"10" has the label 2'),
        (["1", "2", "3"], '"1" has the label 0'),
        (["0", "2", "3", "other"], '"2" has the label 1'),
        ([f"class_{n}" for n in range(11)], '"class_10" has the label 2'),
    ],
)
def test_numbered_classes(tree, notes, dump, names, said):
    tree(*(f"d/{name}/0.jpg" for name in names))
    (note,) = notes("d")
    assert said in note
    assert notes("d", classes=",".join(names)) == []
    labels = dump("d", classes=",".join(names))["label"]
    assert [names[label] for label in labels] == sorted(names)


def write_records(headrace, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Path("two.txt").write_text("1\n2\n")
    if ".tfrecord" in path.name or ".recordio" in path.name:
        kind = "tfrecord" if ".tfrecord" in path.name else "recordio"
        headrace("pack", "two.txt", "-o", "packed/p", container=kind, overwrite=True)
        path.write_bytes(Path(f"packed/p-00000.{kind}").read_bytes())
    elif path.suffix == ".tar":
        with tarfile.open(path, "w") as archive:
            archive.add("two.txt", "0.txt")
            archive.add("two.txt", "1.txt")
    elif path.suffix == ".npy":
        np.save(path, [1, 2])
    else:
        path.write_text('{"a": 1}\n{"a": 2}\n' if path.suffix == ".jsonl" else "1,2\n3,4\n")


@pytest.mark.parametrize(
    "names",
    [
        ["train.csv", "test.csv"],
        ["mnist_train.csv", "mnist_test.csv", "sample_submission.csv"],
        ["train-00000-of-00001-ab.jsonl", "validation-00000-of-00001-cd.jsonl"],
        ["c4-train.tfrecord-00000-of-00001", "c4-validation.tfrecord-00000-of-00001"],
        ["train/part-a.recordio", "dev/part-b.recordio"],
        ["shards/Train-000.tar", "shards/Val-000.tar"],
        ["x_train.npy", "x_test.npy"],
        ["test_batch.txt", "data_batch_1.txt"],
    ],
    ids=" ".join,
)
def test_train_and_test_files_as_one_set(headrace, tree, notes, names):
    paths = [f"d/{name}" for name in names]
    for path in paths:
        write_records(headrace, Path(path))
    for source in ("d", "d/*"):
        (note,) = notes(source)
        assert f"{paths[0]} and {paths[1]} look like different splits" in note
    assert notes(advised_source(note)) == notes(*paths) == notes(f"d/{{{','.join(names)}}}") == []
    assert headrace.json("check", advised_source(note), parser_chain="")["good"] == 2


@pytest.mark.parametrize(
    ("pattern", "reader"),
    [
        ("d/{1}/{0}/0.jpg", "auto"),
        ("d/{0}_{1}.jpg", "auto"),
        ("d/{}/{}.jpg", "folder(labels=false)"),
    ],
)
def test_train_and_test_pictures_as_one_set(tree, notes, pattern, reader):
    tree(*(pattern.format(split, kind) for split in ("train", "test") for kind in PETS))
    assert any("read as one set" in note for note in notes("d", format=reader))


@pytest.mark.parametrize(
    "paths",
    [
        ["0.jpg", "1.jpg", "test.jpg"],
        ["cat/0.jpg", "dog/0.jpg"],
        ["bus/0.jpg", "train/0.jpg", "truck/0.jpg"],
        ["bullet_train/0.jpg", "test_tube/0.jpg"],
        ["control/0.jpg", "test/0.jpg"],
        ["invalid/0.jpg", "valid/0.jpg"],
        [f"{n}/0.jpg" for n in range(10)],
        [f"{n:02}/0.jpg" for n in range(12)],
        ["n01440764/0.jpg", "n01443537/0.jpg"],
        ["2/0.jpg", "ace/0.jpg", "king/0.jpg"],
        ["cat/images/0.jpg", "dog/images/0.jpg"],
        [f"{kind}/{year}/0.jpg" for kind in PETS for year in (2020, 2021)],
        ["cat/tabby/0.jpg", "cat/manx/0.jpg", "dog/pug/0.jpg", "dog/akita/0.jpg"],
        ["train-0.txt", "train-1.txt"],
        ["test-0.txt", "test-1.txt"],
        ["train.txt", "1.txt"],
        ["contest.txt", "constraint.txt", "interval.txt"],
        ["blood_test.txt", "night_train.txt", "weather.txt"],
    ],
    ids=lambda paths: " ".join(paths[:3]),
)
def test_ordinary_layouts_get_no_note(tree, notes, paths):
    tree(*(f"test/train/{path}" for path in paths))
    assert notes("test/train") == []


@pytest.mark.parametrize(
    "source",
    [
        "imagenet/images",
        "imagenet/list.txt",
        "coco/train2017",
        "audio/digits",
        "audio/flac",
        "images/tiff",
        "formats/jpeg",
    ],
)
def test_real_data_gets_no_note(real_data, notes, source):
    assert notes(real_data(source)) == []


@pytest.mark.parametrize("reader", ["auto", "folder"])
@pytest.mark.parametrize(
    ("kind", "count", "pictures"),
    [
        ("wav", 3, ["a/cover.jpg"]),
        ("wav", 1, ["a/Folder.jpg", "b/AlbumArtSmall.jpg"]),
        ("wav", 3, ["a/front.jpg", "a/back.png", "b/the band.jpg"]),
        ("wav", 30, ["cover.jpg"]),
    ],
)
def test_a_cover_hides_no_other_media(tree, read, notes, kind, count, pictures, reader):
    samples = sorted(f"d/{folder}/{n}.{kind}" for folder in "ab" for n in range(count))
    tree(*samples, *(f"d/{path}" for path in pictures))
    assert read("d", format=reader) == samples
    (note,) = notes("d", format=reader)
    assert "ignored" in note


@pytest.mark.parametrize("others", [["{}.txt", "{}_b.txt"], ["{}.dcm"], ["{}.wav", "{}_b.wav"]])
def test_pictures_still_outweigh_what_comes_with_them(tree, read, others):
    stems = [f"d/{folder}/{n}" for folder in "ab" for n in range(2)]
    tree(*(pattern.format(stem) for stem in stems for pattern in ["{}.jpg", *others]))
    assert read("d") == [f"{stem}.jpg" for stem in stems]


def test_system_folders_and_files_are_no_samples(tree, read, notes):
    samples = ["d/cat/0.jpg", "d/dog/0.jpg"]
    litter = [
        "@eaDir/0.jpg/SYNOPHOTO_THUMB_M.jpg",
        "#recycle/1.jpg",
        "#snapshot/1.jpg",
        "@Recycle/1.jpg",
        "@Recently-Snapshot/1.jpg",
        ".@__thumb/s1000.jpg",
        "$Recycle.Bin/1.jpg",
        "System Volume Information/1.jpg",
        "Network Trash Folder/1.jpg",
        ".ipynb_checkpoints/0-checkpoint.jpg",
        "__pycache__/a.pyc",
        "_temporary/0/1.jpg",
        "0.jpg:Zone.Identifier",
        "ehthumbs.db",
        "Icon\r",
        "~$labels.xlsx",
    ]
    tree(*samples, *(f"{folder}/{path}" for folder in ("d", "d/cat") for path in litter))
    assert read("d") == read("d/*/*") == samples
    assert notes("d") == []


def test_empty_parts_do_not_hide_the_format(headrace, tree):
    write_records(headrace, Path("full.tfrecord"))
    Path("d").mkdir()
    for number in range(8):
        Path(f"d/part-{number}").touch()
    Path("full.tfrecord").rename("d/part-9")
    assert headrace.json("peek", "d", on_error="skip")["format"] == "tfrecord"

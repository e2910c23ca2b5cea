"""Zip archives, against Python's zipfile and against the folders that they unpack to."""

import io
import random
import re
import shutil
import struct
import subprocess
import warnings
import zipfile
import zlib

import numpy as np
import pytest
from headrace import DataError, Reader
from PIL import Image

from tests.support.samples import read, read_clean

METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]


def photo(seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (96, 128, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(out := io.BytesIO(), "JPEG")
    return out.getvalue()


PHOTOS = {f"{('dog', 'cat')[i % 2]}/{i}.jpg": photo(i) for i in range(12)}


def write(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def named(*names):
    return {name: name.encode() for name in names}


def replace(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


def patch_entry(path, offset, packed):
    """Changes the directory's last entry."""
    content = bytearray(path.read_bytes())
    at = content.rindex(b"PK\x01\x02") + offset
    content[at : at + len(packed)] = packed
    path.write_bytes(content)


def names_in(path, **options):
    return [key.removeprefix(f"{path}/") for key in read(path, meta=True, **options).texts("_key")]


def advised_format(text):
    return re.search(r'zip\("[^"]*"\)', text)[0]


class Pipe(io.RawIOBase):
    """zipfile cannot seek in it, and so writes the sizes after the data."""

    def __init__(self):
        self.content = bytearray()

    def write(self, data):
        self.content += data
        return len(data)


@pytest.mark.parametrize("seed", range(12))
def test_random_archives_equal_zipfile(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    if seed % 3 == 0:  # zipfile then writes all of the zip64 records and fields
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 40)
    out = Pipe() if seed % 2 else io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.comment = rng.choice([b"", b"note", b"c" * 65535])
        for i in rng.sample(range(1000), 40):
            info = zipfile.ZipInfo(rng.choice(["", "a/", "a b/é/", "日本/"]) + f"{i}.bin")
            info.comment = b"x" * rng.randrange(9)
            info.extra = struct.pack("<HH3s", 0xCAFE, 3, b"abc") * rng.randrange(3)
            content = rng.randbytes(rng.randint(1, 2 ** rng.randrange(12))) * rng.randint(1, 99)
            archive.writestr(info, content, rng.choice(METHODS), rng.randrange(10))
    path = tmp_path / "a.zip"
    path.write_bytes(
        b"#!/bin/sh\n" * (seed % 4 == 1) + (out.content if seed % 2 else out.getvalue())
    )
    with zipfile.ZipFile(path) as archive:
        names = sorted(archive.namelist(), key=str.encode)
        contents = [archive.read(name) for name in names]
    mode = rng.choice(["read", "mmap"])
    got = read_clean(path, format="zip(labels=false)", meta=True, buffer_type=mode)
    assert got["data"] == contents
    assert got.texts("_key") == [f"{path}/{name}" for name in names]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("wrapper", ["", "photos/", "a/b/"])
def test_it_gives_the_batches_of_the_folder(dump, tmp_path, method, wrapper):
    litter = named(
        f"__MACOSX/{wrapper}cat/._1.jpg", f"{wrapper}.DS_Store", f"{wrapper}cat/Thumbs.db"
    )
    others = named(f"{wrapper}README.md", f"{wrapper}cat/1.xml") | {f"{wrapper}cat/": b""}
    members = {wrapper + name: content for name, content in PHOTOS.items()} | litter | others
    path = write(tmp_path / "a.zip", members, method)
    shutil.unpack_archive(path, tmp_path / "out")
    chain = "decode_jpeg | random_resized_crop(16)"
    for flags in ({}, {"shuffle": True}, {"shuffle": True, "rank": 1, "world_size": 2}):
        packed, unpacked = (
            dump(source, parser_chain=chain, batch_size=4, **flags)
            for source in (path, tmp_path / "out" / wrapper)
        )
        assert packed.keys() == unpacked.keys() >= {"image", "label"}
        for name, array in unpacked.items():
            np.testing.assert_array_equal(packed[name], array, strict=True)
    assert "ignored 2 members of other kinds" in read(path).note()


@pytest.mark.parametrize("wrapper", ["", "mail/"])
def test_only_documentation_at_the_top_is_left_out_as_in_a_folder(tmp_path, wrapper):
    samples = [wrapper + name for name in ("a/1.txt", "a/readme_1.txt", "b/LICENSE.txt")]
    others = [wrapper + name for name in ("README.txt", "SOURCES.md")]
    path = write(tmp_path / "a.zip", named(*samples, *others))
    shutil.unpack_archive(path, tmp_path / "out")
    assert names_in(path) == samples
    assert read(path)["data"] == read(tmp_path / "out" / wrapper)["data"]


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "mp4", "dcm"])
def test_only_pictures_displace_other_members_whatever_can_be_decoded(tmp_path, kind):
    names = [f"0.{kind}", "0.txt"]
    assert names_in(write(tmp_path / "a.zip", named(*names))) == sorted(names)
    assert names_in(write(tmp_path / "b.zip", named(*names, "0.tif"))) == ["0.tif"]


def test_peek_knows_it_by_its_bytes(headrace, tmp_path):
    path = write(tmp_path / "photos", {"a/0.jpg": photo(0), "b/0.jpg": photo(1)})
    printed = headrace("peek", path).stdout
    assert re.search(r"\bzip\b", printed)
    assert "decode_" in printed
    assert headrace("check", path).stdout.startswith("2 good samples")


def test_a_state_resumes_and_the_jpeg_index_changes_no_byte(headrace, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    path = write(tmp_path / "a.zip", PHOTOS)

    def images(reader):
        return [batch["image"].numpy().tobytes() for batch in reader]

    options = {"parser_chain": "decode_jpeg | random_resized_crop(16)", "shuffle": True}
    with Reader(path, **options) as reader:
        next(batches := iter(reader))
        state, rest = reader.state_dict(), images(batches)
    headrace("index", path)
    assert list((tmp_path / "cache").rglob("*.jpeg-index"))
    with Reader(path, **options) as reader:
        reader.load_state_dict(state)
        assert images(reader) == rest
    assert len(rest) == len(PHOTOS) - 1


def test_more_members_than_the_end_record_can_count(tmp_path):
    path = write(tmp_path / "a.zip", {str(i): b"x" for i in range(66_000)}, zipfile.ZIP_STORED)
    with Reader(path) as reader:
        assert reader.records == 66_000


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_an_archive_by_git(tmp_path):
    for name, content in PHOTOS.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    script = "git init -q && git add . && git archive -o a.zip --prefix=p/ $(git write-tree)"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    assert read_clean(tmp_path / "a.zip")["data"] == [PHOTOS[name] for name in sorted(PHOTOS)]


# ---- Classes ----


def test_classes_span_archives_and_a_damaged_one_is_one_bad_record(headrace, tmp_path):
    for kind in ("cat", "dog"):
        write(tmp_path / f"{kind}.zip", named(f"{kind}/1.jpg", f"{kind}/2.jpg"))
    assert read_clean(tmp_path)["label"] == [0, 0, 1, 1]
    assert read_clean(tmp_path / "dog.zip", classes=["cat", "dog"])["label"] == [1, 1]
    assert "label" not in read_clean(tmp_path / "dog.zip")
    (tmp_path / "cow.zip").write_bytes((tmp_path / "cat.zip").read_bytes()[:-9])
    assert read(tmp_path / "*.zip", on_error="skip")["label"] == [0, 0, 1, 1]
    with pytest.raises(DataError, match=r"cow\.zip.*cut off"):
        read(tmp_path / "*.zip")


def test_splits_get_a_note_whose_advice_works(tmp_path):
    names = [f"set/{split}/{kind}/1.jpg" for split in ("train", "val") for kind in "ab"]
    path = write(tmp_path / "a.zip", named(*names))
    got = read_clean(path, format=advised_format(read(path).note()))
    assert (got.texts(), got["label"]) == (names[:2], [0, 1])
    assert read_clean(path, format='zip("**/b/*.jpg")', classes=["val", "train"])["label"] == [1, 0]
    with pytest.raises(FileNotFoundError, match="no member matches"):
        read(path, format="zip(test)")


def test_images_pair_with_their_masks_as_advised(tmp_path):
    path = write(
        tmp_path / "a.zip", named("images/1.png", "images/2.png", "masks/1.png", "masks/2.png")
    )
    formats = re.findall(r'zip\("[^"]*"\)', read(path).note())
    got = read_clean([path, path], names=["x", "y"], format=" | ".join(formats))
    assert got.texts("y") == ["masks/1.png", "masks/2.png"]


def test_an_image_beside_the_classes_is_refused_with_advice_that_works(tmp_path):
    path = write(tmp_path / "a.zip", named("p/a/1.jpg", "p/b/1.jpg", "p/cover.jpg"))
    with pytest.raises(DataError, match=r"p/cover\.jpg: lies in no class folder") as refusal:
        read(path)
    assert read_clean(path, format=advised_format(str(refusal.value)))["label"] == [0, 1]


def test_texts_are_samples_and_a_table_gets_a_note(tmp_path):
    got = read(write(tmp_path / "a.zip", named("neg/1.txt", "pos/1.txt", "all.vocab")))
    assert got["label"] == [0, 1]
    assert "beside the class folders" in got.note()
    path = write(tmp_path / "b.zip", named("train.csv"))
    assert read_clean(path, format=advised_format(read(path).note())).texts() == ["train.csv"]


def test_members_of_several_kinds_get_a_note_whose_advice_works(tmp_path):
    path = write(tmp_path / "a.zip", named("a/1.wav", "b/1.wav", "b/notes"))
    note = read(path).note()
    assert '"a/1.wav" and "b/notes"' in note
    assert read_clean(path, format=advised_format(note)).texts() == ["a/1.wav", "b/1.wav"]
    assert read_clean(path, format='zip("*/*")')["label"] == [0, 1, 1]
    assert read_clean(write(path, named("a/1.jpg", "b/1.png")))["label"] == [0, 1]


# ---- Names ----


@pytest.mark.parametrize(
    ("name", "written", "options"),
    [
        ("é日本.jpg", "utf-8", {}),
        ("café.jpg", "cp437", {}),
        ("表示/ソ.jpg", "cp932", {"encoding": "cp932"}),  # second bytes that are backslashes
        ("кот.jpg", "cp866", {"encoding": "cp866"}),
    ],
)
def test_a_name_that_is_not_marked_as_utf8(tmp_path, name, written, options):
    stand_in = "#" * len(name.encode(written))
    path = write(tmp_path / "a.zip", {stand_in: b"x"})
    replace(path, stand_in.encode(), name.encode(written))
    patch_entry(path, 5, b"\0")  # made on DOS
    with zipfile.ZipFile(path, metadata_encoding=written) as archive:
        assert names_in(path, **options) == archive.namelist() == [name]
    assert ["cp437" in note for note in read(path, **options).notes] == [True] * (
        written == "cp437"
    )


@pytest.mark.parametrize(("crc_of", "name"), [(b"_.jpg", "é.jpg"), (b"renamed", "_.jpg")])
def test_a_unicode_path_counts_while_it_is_of_that_name(tmp_path, crc_of, name):
    info = zipfile.ZipInfo("_.jpg")
    info.extra = struct.pack("<HHBI", 0x7075, 11, 1, zlib.crc32(crc_of)) + "é.jpg".encode()
    assert names_in(write(tmp_path / "a.zip", {info: b"x"})) == [name]


def test_odd_paths_are_those_that_unpacking_makes(tmp_path):
    windows = zipfile.ZipInfo("b\\4.jpg")
    windows.create_system = 0
    path = write(
        tmp_path / "a.zip", named("./a/1.jpg", "/a/2.jpg", "../a//3.jpg") | {windows: b"x"}
    )
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(path, "a") as archive:
        archive.writestr("./a/1.jpg", b"newer")
    assert names_in(path) == ["a/1.jpg", "a/2.jpg", "a/3.jpg", "b/4.jpg"]
    assert read(path)["data"][0] == b"newer"


# ---- Bad input ----


def make_link(path):
    patch_entry(path, 38, struct.pack("<I", 0o120777 << 16))


@pytest.mark.parametrize(
    ("method", "spoil", "cause"),
    [
        (zipfile.ZIP_STORED, lambda path: replace(path, b"second", b"secund"), "wrong CRC-32"),
        (zipfile.ZIP_DEFLATED, lambda path: patch_entry(path, 16, b"crc!"), "wrong CRC-32"),
        (zipfile.ZIP_DEFLATED, lambda path: patch_entry(path, 24, b"\5"), "not of the stated size"),
        (zipfile.ZIP_DEFLATED, lambda path: patch_entry(path, 24, b"\7"), "not of the stated size"),
        (zipfile.ZIP_DEFLATED, lambda path: patch_entry(path, 27, b"\1"), "bytes cannot hold"),
        (zipfile.ZIP_DEFLATED, lambda path: patch_entry(path, 8, b"\1"), "is encrypted"),
        (zipfile.ZIP_DEFLATED, lambda path: patch_entry(path, 10, b"\x09"), "Deflate64"),
        (
            zipfile.ZIP_STORED,
            lambda path: replace(path, b"2.jpgsec", b"3.jpgsec"),
            "calls it .3.jpg",
        ),
        (zipfile.ZIP_BZIP2, lambda _: None, "bzip2"),
        (zipfile.ZIP_LZMA, lambda _: None, "LZMA"),
        (zipfile.ZIP_STORED, make_link, "symbolic link"),
    ],
)
def test_a_bad_member_is_named_and_costs_no_other(tmp_path, method, spoil, cause):
    path = write(tmp_path / "a.zip", {"1.jpg": b"first"})
    with zipfile.ZipFile(path, "a", method) as archive:
        archive.writestr("2.jpg", b"second")
    spoil(path)
    with pytest.raises(DataError, match=rf"a\.zip/2\.jpg: .*{cause}"):
        read(path)
    assert read(path, on_error="skip")["data"] == [b"first"]


def test_a_header_may_spell_the_name_with_backslashes(tmp_path):
    path = write(tmp_path / "a.zip", {"cat/1.jpg": b"first"}, zipfile.ZIP_STORED)
    replace(path, b"cat/1.jpgfirst", b"cat\\1.jpgfirst")
    assert read(path)["data"] == [b"first"]


def test_an_encrypted_archive_is_refused_even_when_skipping(tmp_path):
    path = write(tmp_path / "a.zip", named("1.jpg"))
    patch_entry(path, 8, b"\1")
    with pytest.raises(DataError, match="is encrypted"):
        Reader(path, on_error="skip")


def test_a_part_of_a_split_archive_is_refused(tmp_path):
    path = write(tmp_path / "a.zip", named("1.jpg"))
    replace(path, b"PK\x05\x06\0", b"PK\x05\x06\2")
    with pytest.raises(DataError, match="split zip archive"):
        Reader(path)


@pytest.mark.parametrize(
    ("name", "member"), [("a.xlsx", "x"), ("a", "[Content_Types].xml"), ("a.bin", "a/data.pkl")]
)
def test_documents_and_checkpoints_are_read_only_on_request(tmp_path, name, member):
    path = write(tmp_path / name, named(member))
    with pytest.raises(DataError, match="export the data"):
        Reader(path)
    assert read(path, format="zip").texts() == [member]


def test_an_archive_beside_other_data_takes_nothing_over(tmp_path):
    (tmp_path / "flat").mkdir()
    (text := tmp_path / "flat/rows.txt").write_text("1\n2\n")
    backup = write(tmp_path / "flat/backup.zip", named("rows.txt"))
    for source in (tmp_path / "flat", [text, backup], [backup, text]):
        assert read(source, on_error="skip").texts() == ["1", "2"]
    for kind in "ab":
        (tmp_path / "classes" / kind).mkdir(parents=True)
        shutil.copy(backup, tmp_path / "classes" / kind)
    assert read(tmp_path / "classes")["data"] == [backup.read_bytes()] * 2

"""Tars that are not laid out as WebDataset's writer lays them out."""

import io
import itertools
import os
import random
import re
import subprocess
import tarfile
from pathlib import Path

import headrace
import pytest
from webdataset import tariterators

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ORDERS = {
    "in order": {},
    "sequential": {"format": "tar(sequential=true)"},
    "by an index": {"shuffle": True, "shuffle_mode": "global"},
    "mapped": {"buffer_type": "mmap"},
    "random access": {"format": "tar(random_access=true)"},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(params=ORDERS)
def order(request):
    return ORDERS[request.param]


def write(members, path="a.tar"):
    """A member is a name, which is then its content too; or a name, a type and a link's target."""
    with tarfile.open(path, "w:" + path.partition(".tar")[2].lstrip(".")) as archive:
        for member in members:
            info = tarfile.TarInfo(member if isinstance(member, str) else member[0])
            if isinstance(member, str):
                info.size = len(member.encode())
            else:
                info.type, info.linkname = member[1:]
            archive.addfile(info, io.BytesIO(info.name.encode()))
    return path


def samples(count, *extensions):
    return [f"{n}.{extension}" for n in range(count) for extension in extensions]


def read(path, **options):
    """The samples by key, the notes, and the classes."""
    reader = headrace.Reader(path, batch_size=1, meta=True, **options)
    found = {}
    for batch in reader:
        found[batch["_key"][0]] = {
            name: int(value.numpy()[0]) if name == "label" else value.numpy().tobytes()
            for name, value in batch.items()
            if not name.startswith("_")
        }
    if "on_error" not in options:
        assert len(reader) == len(found)
    return found, reader.stats().notes.splitlines(), reader.classes


def by_tarfile(path, skipped=()):
    found = {}
    with tarfile.open(path) as archive:
        for info in archive:
            key, extension = tariterators.base_plus_ext(info.name)
            if not info.isdir() and Path(info.name).name not in skipped:
                found.setdefault(key, {})[extension] = archive.extractfile(info).read()
    return found


def advice(text, option):
    return re.search(rf"tar\({option}=[^)]*\)", text)[0]


def error_of(path, **options):
    with pytest.raises(headrace.DataError) as caught:
        read(path, **options)
    return str(caught.value)


def test_clean_shards_get_no_note(order):
    for members in (samples(99, "cls", "jpg"), [f"images/{n}.jpg" for n in range(99)]):
        assert read(write(members), **order)[:2] == (by_tarfile("a.tar"), [])


@pytest.mark.parametrize("lacking", [0, 1, 2])
def test_a_missing_caption_is_empty(order, lacking):
    path = write([name for name in samples(3, "jpg", "txt") if name != f"{lacking}.txt"])
    with open(path, "rb") as stream:
        files = tariterators.tar_file_expander([{"url": path, "stream": stream}])
        expected = {
            sample["__key__"]: {"jpg": sample["jpg"], "txt": sample.get("txt", b"")}
            for sample in tariterators.group_by_keys(files)
        }
    found, (note,), _ = read(path, **order)
    assert found == expected
    assert read(path, format=advice(note, "optional"))[:2] == (expected, [])


def test_a_late_missing_or_extra_member_names_the_option():
    for members, key, value in (
        (samples(200, "jpg", "txt")[:-1], "199", b""),
        ([*samples(200, "jpg", "cls"), "199.txt"], "199", b"199.txt"),
    ):
        path = write(members)
        found, notes, _ = read(path, format=advice(error_of(path), "optional"))
        assert (len(found), found[key]["txt"], notes) == (200, value, [])


@pytest.mark.parametrize("lost", ["1.jpg", "1.cls"])
def test_a_missing_image_or_label_is_never_guessed_away(lost):
    assert "has no member" in error_of(write(set_without(samples(3, "jpg", "cls"), lost)))


def set_without(names, lost):
    return [name for name in names if name != lost]


def test_skipping_still_skips_incomplete_samples():
    path = write(set_without(samples(3, "jpg", "txt"), "1.txt"))
    assert list(read(path, on_error="skip")[0]) == ["0", "2"]


@pytest.mark.parametrize("stray", ["README.md", "LICENSE.txt", "set/info.json", "Thumbs.db"])
@pytest.mark.parametrize("place", [0, 2, 6])
def test_a_stray_member_is_left_out(stray, place):
    members = samples(3, "jpg", "txt")
    path = write([*members[:place], stray, *members[place:]])
    expected = by_tarfile(path, [Path(stray).name])
    for options in (*ORDERS.values(), {"format": "tar(jpg, txt)"}):
        found, (note,), _ = read(path, **options)
        assert found == expected
    assert read(path, format=advice(note, "ignore"))[:2] == (expected, [])
    assert read(path, on_error="skip")[0] == expected


def test_a_readme_at_the_end_of_a_long_shard_is_left_out(order):
    path = write([*samples(200, "jpg", "txt"), "README.txt"])
    assert read(path, **order)[0] == by_tarfile(path, ["README.txt"])


@pytest.mark.parametrize("stray", ["info.json", "notes [old] * 说明 " + "long " * 12 + ".txt"])
def test_a_late_stray_names_the_option(stray):
    path = write([*samples(200, "jpg", "txt"), stray])
    assert read(path, format=advice(error_of(path), "ignore"))[0] == by_tarfile(path, [stray])


def test_an_index_is_not_shared_with_other_ignored_members(headrace):
    path = write(samples(5, "jpg"))
    headrace("index", path)
    assert sorted(read(path, format='tar(ignore="[13].*")', **ORDERS["by an index"])[0]) == [*"024"]


def test_an_image_of_another_format_is_no_stray():
    path = write(["0.jpg", "1.png", "2.jpg"])
    assert 'tar("jpg;png"' in error_of(path)
    assert len(read(path, format='tar("jpg;png")')[0]) == 3


def test_the_resource_forks_of_macos_are_no_members(order):
    names = [f"set/{name}" for name in samples(40, "cls", "jpg")]
    expected = by_tarfile(write(names))
    forks = [(name.replace("/", "/._"), name) for name in names]
    path = write(["._set", "set/.DS_Store", *itertools.chain(*forks), "__MACOSX/set/._0.jpg"])
    assert read(path, **order)[:2] == (expected, [])


@pytest.mark.parametrize("seed", range(4))
def test_scattered_members_are_grouped(order, seed):
    members = samples(300, "jpg") + samples(300, "cls")
    if seed:
        random.Random(seed).shuffle(members)
    path = write(members)
    found, notes, _ = read(path, **order)
    assert found == by_tarfile(path)
    assert ["not adjacent" in note for note in notes] == [True] * (order != ORDERS["random access"])


@pytest.mark.parametrize(("path", "count"), [("a.tar.gz", 3), ("a.tar.xz", 300)])
def test_scattered_members_that_are_not_grouped_name_the_option(path, count):
    write(samples(count, "jpg") + samples(count, "cls"), path)
    given = advice(error_of(path), "random_access")
    found, notes, _ = read(path, format=given, shuffle=True, shuffle_mode="global")
    assert (found, notes) == (by_tarfile(path), [])


def test_a_key_that_comes_again_is_another_sample():
    reader = headrace.Reader(write(samples(2, "jpg", "cls") * 2), batch_size=1)
    assert (len(list(reader)), reader.stats().notes.splitlines()) == (4, [])


# ---- Sparse members and links ----

FORMATS = {
    "gnu": ["--format=gnu"],
    "oldgnu": ["--format=oldgnu"],
    **{f"pax {v}": ["--format=pax", f"--sparse-version={v}"] for v in ("0.0", "0.1", "1.0")},
}


def gnu_tar(*flags):
    subprocess.run(["tar", "--sort=name", *flags, "-cf", "a.tar", "set"], check=True)
    return "a.tar"


def files_on_disk():
    found = {}
    for path in Path("set").rglob("*.*"):
        found.setdefault(str(path.with_suffix("")), {})[path.suffix[1:]] = path.read_bytes()
    return found


def write_sparse_files():
    """With so many pieces that GNU's map takes no more blocks, one and several."""
    Path("set").mkdir()
    rng = random.Random(0)
    for n, pieces in enumerate([0, 1, 3, 9, 70]):
        Path(f"set/{n}.cls").write_text(str(n))
        with open(f"set/{n}.bin", "wb") as file:
            for _ in range(pieces):
                file.seek(rng.randrange(9000, 30000), os.SEEK_CUR)
                file.write(rng.randbytes(rng.randrange(1, 5000)))
            file.truncate(file.tell() + (n % 2 == 0) * 50_000)


@pytest.mark.parametrize("flags", FORMATS.values(), ids=FORMATS)
def test_sparse_members_have_their_holes(flags):
    write_sparse_files()
    path = gnu_tar("--sparse", "--hole-detection=raw", *flags)
    with tarfile.open(path) as archive:
        assert sum(info.issparse() for info in archive) == 5
    for options in ORDERS.values():
        assert read(path, **options)[:2] == (files_on_disk(), [])
    subprocess.run(["gzip", path], check=True)
    assert read("a.tar.gz")[0] == files_on_disk()


def test_a_damaged_sparse_map_is_a_bad_record():
    write_sparse_files()
    path = Path(gnu_tar("--sparse", "--hole-detection=raw", *FORMATS["pax 0.1"]))
    path.write_bytes(re.sub(rb"(GNU.sparse.map=\d+),", rb"\g<1>0", path.read_bytes()))
    assert "has a damaged map" in error_of(path)


def write_linked_files():
    long = Path("set", "x" * 120)
    long.mkdir(parents=True)
    for folder, n in itertools.product([Path("set"), long], range(3)):
        (folder / f"{n}.bin").write_bytes(os.urandom(700))
        (folder / f"{n}.cls").write_text(str(n))
    os.link("set/0.bin", "set/3.bin")
    os.link("set/1.cls", "set/3.cls")
    os.link(long / "0.bin", long / "3.bin")
    os.symlink("../3.cls", long / "3.cls")
    os.symlink(f"./{long.name}/3.bin", "set/4.bin")
    os.symlink(f"{long.name}/3.cls", "set/4.cls")


@pytest.mark.parametrize("form", ["gnu", "pax"])
def test_links_have_the_content_of_their_targets(order, form):
    write_linked_files()
    assert read(gnu_tar(f"--format={form}"), **order)[:2] == (files_on_disk(), [])


def test_links_in_a_compressed_file_name_the_option():
    write_linked_files()
    path = gnu_tar("--gzip")
    assert read(path, format=advice(error_of(path), "random_access"))[0] == files_on_disk()


@pytest.mark.parametrize("target", ["../outside.bin", "{}/outside.bin"])
def test_a_link_out_of_the_archive_is_a_bad_record(order, target):
    write_linked_files()
    Path("outside.bin").write_text("not in the archive")
    Path("set/0.bin").unlink()
    os.symlink(target.format(os.getcwd()), "set/0.bin")
    message = error_of(gnu_tar(), **order)
    assert 'member "set/0.bin" is a link' in message
    flag = re.search(r"`tar (\S+)`", message)[1]
    assert read(gnu_tar(flag), **order)[0] == files_on_disk()


def test_links_in_a_circle_are_bad_records():
    links = [("1.bin", tarfile.SYMTYPE, "2.bin"), ("2.bin", tarfile.SYMTYPE, "1.bin")]
    assert list(read(write(["0.bin", *links]), on_error="skip")[0]) == ["0"]


def test_ranks_share_samples_with_links_exactly():
    links = [(f"{n}.jpg", tarfile.LNKTYPE, "0.jpg") for n in range(1, 400)]
    path = write(["0.jpg", *links])
    options = {"world_size": 4, "shuffle": True, "buffer_size": 64}
    keys = [key for rank in range(4) for key in read(path, rank=rank, **options)[0]]
    assert sorted(map(int, keys)) == list(range(400))


# ---- Class folders ----


@pytest.mark.parametrize(
    ("path", "top", "count"),
    [("a.tar", "", 2), ("a.tar", "./", 4200), ("a.tar.gz", "flowers/", 4200), ("a.tar", "a/b/", 9)],
)
def test_class_folders_get_a_note_whose_advice_gives_labels(path, top, count):
    names = [f"{top}{kind}/{n}.jpg" for kind in ("tulip", "rose") for n in range(count)]
    (note,) = headrace.Reader(write(names, path)).stats().notes.splitlines()
    assert not headrace.Reader(path, format="tar(labels=false)").stats().notes
    found, notes, classes = read(path, format=advice(note, "labels"))
    assert found == {name: {"data": name.encode(), "label": "tulip" in name} for name in names}
    assert (notes, list(classes)) == ([], ["rose", "tulip"])


def test_labels_are_those_of_the_unpacked_folder():
    names = ["b/cat.1.jpg", "b/cat.2.PNG", "B/x.jpeg", "a c/0.jpg", "b/._cat.1.jpg", "b/Thumbs.db"]
    path = write([f"pets/{name}" for name in [*names, "LICENSE.txt"]])
    subprocess.run(["tar", "-xf", path], check=True)
    for options in ({}, {"classes": ["b", "z", "B", "a c"]}):
        found, notes, classes = read(path, format="tar(labels=true)", **options)
        assert (found, classes) == read("pets", **options)[::2]
        assert advice(notes[0], "ignore") == 'tar(ignore="LICENSE.txt")'


def test_labels_come_beside_named_fields():
    path = write([f"{kind}/0.{extension}" for extension in ("jpg", "txt") for kind in "ba"])
    found = read(path, format="tar(txt, labels=true)")[0]
    assert found == {"b/0": {"txt": b"b/0.txt", "label": 1}, "a/0": {"txt": b"a/0.txt", "label": 0}}


def test_splits_taken_for_classes_are_noted():
    path = write([f"set/{split}/{kind}/0.jpg" for split in ("train", "val") for kind in "ab"])
    (note,) = read(path, format="tar(labels=true)")[1]
    assert "ignore=" in note
    found, notes, classes = read(path, format="tar(labels=true, ignore=val)")
    assert (len(found), notes, list(classes)) == (2, [], ["a", "b"])


def test_an_image_in_no_class_folder_is_refused():
    path = write(["a/0.jpg", "b/0.jpg", "cover.jpg"])
    given = advice(error_of(path, format="tar(labels=true)"), "ignore")
    assert len(read(path, format=given.replace("(", "(labels=true, "))[0]) == 2


@pytest.mark.parametrize("path", ["a.tar", "a.tar.gz"])
def test_random_access_reports_a_file_that_is_cut_off(path):
    write(samples(500, "jpg"), path)
    os.truncate(path, os.path.getsize(path) // 2)
    assert "cut off" in error_of(path, format="tar(random_access=true)")
    assert 100 < len(read(path, format="tar(random_access=true)", on_error="skip")[0]) < 300

"""What notes and errors say of a tar's odd members, and that following them works."""

import fnmatch
import random
import re
import tarfile

import headrace
import pytest

from tests.readers.tar.test_layouts import (  # noqa: F401
    advice,
    by_tarfile,
    error_of,
    folder,
    order,
    read,
    samples,
    write,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PETS = [f"pets/{kind}/{n}.{e}" for kind in ("cat", "dog") for n in range(3) for e in ("jpg", "txt")]


def link(name, target):
    return name, tarfile.SYMTYPE, target


def with_labels(ignore, fields=""):
    return ignore.replace("(", f"({fields}labels=true, ", 1)


@pytest.mark.parametrize("count", [3, 200])
@pytest.mark.parametrize("given", ["tar(jpg, text, optional=text)", "tar(optional=text)"])
def test_an_optional_member_that_no_sample_has_gets_its_near_miss(given, count):
    path = write(samples(count, "jpg", "txt"))
    (note,) = read(path, format=given)[1]
    meant = re.search(r"optional member 'text'; did you mean '(\w+)'", note)[1]
    assert read(path, format=given.replace("text", meant))[:2] == (by_tarfile(path), [])


def test_a_far_miss_of_an_optional_member_lists_the_members():
    path = write(samples(200, "jpg", "txt"))
    (note,) = read(path, format="tar(jpg, caption, optional=caption)")[1]
    assert "the members are: jpg, txt" in note
    assert "ignore=" in note
    assert not read(path, format='tar(jpg, caption, optional=caption, ignore="*.txt")')[1]


def test_a_rare_or_compressed_optional_member_gets_no_note():
    assert not read(write([*samples(200, "jpg"), "199.txt"]), format="tar(optional=txt)")[1]
    path = write(samples(3, "jpg", "txt.gz"))
    assert not headrace.Reader(path, format="tar(jpg, txt, optional=txt)").stats().notes


@pytest.mark.parametrize("suffix", ["tar", "tar.gz"])
def test_a_tar_for_each_class_gets_a_note_whose_advice_gives_labels(suffix):
    kinds = ["cat", "dog", "eel"]
    paths = [write([f"{kind}/{n}.jpg" for n in range(3)], f"{kind}.{suffix}") for kind in kinds]
    (note,) = read(paths)[1]
    found, notes, _ = read(paths, format=advice(note, "labels"))
    assert [sample["label"] for sample in found.values()] == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert not notes
    assert not read([write([f"images/{n}.jpg"], f"{n}.{suffix}") for n in range(3)])[1]


def test_the_notes_of_a_failed_opening_come_with_its_error():
    path = write([*samples(9, "txt"), *samples(9, "jpg")], "a.tar.gz")
    with pytest.raises(ValueError, match="there is no field 'jpg'") as caught:
        headrace.Reader(path, "select(jpg)")
    assert "did you mean" not in str(caught.value)
    given = advice(str(caught.value), "random_access")
    assert len(read(path, format=given, parser_chain="select(jpg)")[0]) == 9


def test_advice_to_ignore_a_member_spares_its_namesakes():
    path = write([name for name in PETS if name != "pets/dog/1.txt"])
    given = advice(error_of(path, format="tar(jpg, txt, labels=true)"), "ignore")
    found = read(path, format=with_labels(given, "jpg, txt, "))[0]
    assert set(found) == {name[:-4] for name in PETS} - {"pets/dog/1"}


@pytest.mark.parametrize("top", ["", "./"])
def test_advice_to_ignore_a_loose_image_spares_its_namesakes(top):
    path = write([top + name for name in ("0.jpg", "a/0.jpg", "b/0.jpg")])
    given = advice(error_of(path, format="tar(labels=true)"), "ignore")
    assert len(read(path, format=with_labels(given))[0]) == 2


@pytest.mark.parametrize("given", ["tar(labels=true)", 'tar(labels=true, ignore="README.md")'])
def test_advice_on_files_that_are_no_samples_covers_all_of_them(given):
    # The last class is named like a file to leave out.
    path = write([*PETS, "pets/README.md", "pets/cat/a.xml", "pets/b.xml/0.jpg"])
    expected, (note,), _ = read(path, format=given)
    assert '"*.txt"' in note
    assert read(path, format=with_labels(advice(note, "ignore")))[:2] == (expected, [])


@pytest.mark.parametrize(
    "strays", [["README.md"], ["pets/README.md"], ["pets/0.jpg", "pets/0.txt"]]
)
def test_a_sample_in_no_class_folder_can_be_skipped(strays):
    given = "tar(jpg, txt, labels=true)"
    expected = read(write(PETS), format=given)
    skipped = []
    assert (
        read(write([*strays, *PETS]), format=given, on_error="skip", on_skip=skipped.append)
        == expected
    )
    assert len(skipped) == 1


def test_a_tar_without_class_folders_is_not_skipped_whole():
    path = write(samples(3, "jpg"))
    assert "no class folder" in error_of(path, format="tar(labels=true)", on_error="skip")


def test_ignore_matches_any_part_of_a_name_as_a_glob_does():
    rng = random.Random(0)
    parts = ["a", "ab", "ba", "a.x", "aa.x", "a.xx"]
    names = sorted({"/".join(rng.choices(parts, k=3)) + ".x" for _ in range(60)} | {"z.x"})
    path = write(names)
    for pattern in [*parts, *(f"*{part}" for part in parts if part != "a.x"), "a?", "*b*"]:
        kept = [name for name in names if not fnmatch.filter(name.split("/"), pattern)]
        reader = headrace.Reader(
            path,
            format=f'tar(x, "x.x", optional=[x, "x.x"], ignore="{pattern}")',
            meta=True,
            batch_size=1,
        )
        keys = {batch["_key"][0] for batch in reader}
        assert keys == {re.match(r"(.*/)?[^.]*", name)[0] for name in kept}, pattern


@pytest.mark.parametrize("count", [3, 300])
@pytest.mark.parametrize("extra", [link("latest.jpg", "2.jpg"), link("config.yaml", "../x.yaml")])
def test_a_lone_symbolic_link_is_passed_over(order, count, extra):  # noqa: F811
    members = samples(count, "jpg", "cls")
    expected = by_tarfile(write(members, "plain.tar"))
    for path in (write([*members, extra]), write([extra, *members], "b.tar")):
        found, (note,), _ = read(path, **order)
        assert found == expected
        assert read(path, format=advice(note, "ignore"))[:2] == (expected, [])


def test_a_link_that_is_a_whole_sample_is_read_with_random_access():
    path = write([*samples(3, "jpg"), link("3.jpg", "0.jpg")])
    (note,) = read(path)[1]
    assert read(path, format=advice(note, "random_access"))[:2] == (by_tarfile(path), [])


@pytest.mark.parametrize("path", ["a.tar", "a.tar.gz"])
@pytest.mark.parametrize("linked", [range(200), [150]])
def test_links_that_no_field_needs_are_passed_over(path, linked):
    members = []
    for n in range(200):
        members += [f"{n}.jpg", f"{n}.cls", *[link(f"{n}.orig", f"/mnt/{n}")] * (n in linked)]
    expected = by_tarfile(write(samples(200, "jpg", "cls"), "plain.tar"))
    found, (note,), _ = read(write(members, path))
    assert found == expected
    assert read(path, format=advice(note, "ignore"))[:2] == (expected, [])


def test_a_key_that_comes_again_for_the_same_field_is_another_sample():
    names = ["1.jpg", "2.jpg", "3.jpg", "1.png", "2.png"]
    reader = headrace.Reader(write(names), format='tar("jpg;png")', batch_size=1)
    assert [batch["jpg"].numpy().tobytes().decode() for batch in reader] == names
    assert not reader.stats().notes

"""`names` over folders pairs files by stem, and text with a header is not silently out of step."""

import random
from pathlib import Path

import numpy as np
import pytest

NUMBERS = [1, 2, 10, 11, 100]
# Two patterns of paths, and the sources that name them.
LAYOUTS = {
    "suffix": ("a/{}.jpg", "b/{}_mask.png", "a", "b"),
    "suffix on the first": ("a/{}_sat.jpg", "b/{}.png", "a/", "./b"),
    "prefix and suffix on both": ("a/img{}_rgb.jpg", "b/seg-{}.gt1.png", "a", "b"),
    "two extensions": ("a/{}-x.jpg", "b/{}.jpg.png", "a", "b"),
    "one folder": ("a/{}.jpg", "a/{}_mask.png", "a/*.jpg", "a/*.png"),
    "a folder for each": ("a/{}/image.jpg", "a/{}/mask.png", "a/*/image.jpg", "a/*/mask.png"),
    "two folders for each": ("a/{}/in/0.jpg", "a/{}/out/0.png", "a/*/in/*", "a/*/out/*"),
    "sub-folders on one side": ("a/{0}/{0}.jpg", "b/{}_mask.png", "a", "b"),
    "captions": ("a/{}.jpg", "b/{}_caption.txt", "a", "b"),
}


@pytest.fixture
def pairs(read):
    def run(*sources, **flags):
        names = list("xyz"[: len(sources)])
        columns = [read(*sources, field=name, names=",".join(names), **flags) for name in names]
        return list(zip(*columns, strict=True))

    return run


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_pair_by_stem_in_the_order_of_the_first(tree, pairs, layout):
    first, second, *sources = LAYOUTS[layout]
    wanted = sorted((first.format(n), second.format(n)) for n in NUMBERS)
    tree(*(path for pair in wanted for path in pair))
    assert pairs(*sources) == wanted


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_missing_partner_is_a_bad_record(headrace, tree, pairs, layout):
    first, second, *sources = LAYOUTS[layout]
    wanted = sorted((first.format(n), second.format(n)) for n in NUMBERS)
    alone = [first.format(3), second.format(12)]
    tree(*alone, *(path for pair in wanted for path in pair))
    assert pairs(*sources, on_error="skip") == wanted
    errors = headrace.json("check", *sources, names="x,y", parser_chain="", status=1)["errors"]
    assert len(errors) == 2
    for path, error in zip(alone, errors, strict=True):
        assert path in error
        assert "no partner" in error


@pytest.mark.parametrize("seed", range(12))
def test_three_folders_with_random_names_and_gaps(tree, pairs, seed):
    rng = random.Random(seed)
    stem = rng.choice(["{}", "{:03}", "2007_{}", "p{}b"])
    folders = rng.choice([[""], ["cat/", "dog/"]])
    samples = [(folder, stem.format(n)) for folder in folders for n in rng.sample(range(150), 30)]
    affixes = ["{}", "{}_mask", "depth_{}", "v2-{}.left", "{} (copy)"]
    patterns = [f"{top}/{{}}{rng.choice(affixes)}.png" for top in "abc"]
    kept = [set(rng.sample(samples, len(samples) - rng.randrange(4))) for _ in patterns]
    for pattern, own in zip(patterns, kept, strict=True):
        tree(*(pattern.format(*sample) for sample in own))
    wanted = [
        tuple(each.format(*sample) for each in patterns) for sample in set.intersection(*kept)
    ]
    assert pairs("a", "b", "c", on_error="skip", shuffle=False) == sorted(wanted)


def test_a_stray_file_hides_no_suffix(tree, pairs):
    wanted = sorted((f"a/{n}.jpg", f"b/{n}_mask.png") for n in NUMBERS)
    tree("b/legend.png", *(path for pair in wanted for path in pair))
    assert pairs("a", "b", on_error="skip") == wanted


def test_labels_and_a_third_source_keep_to_the_first_folder(tree, dump, notes):
    tree(*(f"a/{kind}/{n}.jpg" for kind in ("cat", "dog") for n in (1, 10)))
    tree(*(f"b/{kind}/{n}_mask.png" for kind in ("cat", "dog") for n in (1, 10)))
    np.save("n.npy", np.arange(4))
    got = dump("a", "b", "n.npy", names="x,y,n", shuffle=True)
    masks = [f"<b/{kind}/{n}_mask.png>".encode() for kind in ("cat", "dog") for n in (1, 10)]
    assert [mask[4:] for mask in got.records("y")] == [masks[n] for n in got["n"]]
    assert got["x_label"].tolist() == got["y_label"].tolist() == (got["n"] // 2).tolist()
    assert notes("a", "b", "n.npy", names="x,y,n") == []


def test_position_decides_between_unrelated_names_with_a_note(tree, pairs, notes):
    tree("a/ant.jpg", "a/bee.jpg", "b/cow.jpg", "b/doe.jpg")
    assert pairs("a", "b") == [("a/ant.jpg", "b/cow.jpg"), ("a/bee.jpg", "b/doe.jpg")]
    (note,) = notes("a", "b", names="x,y")
    assert "by position" in note
    assert notes("a", "b", names="x,y", format="auto | " + note.split()[-1]) == []


def test_position_can_be_asked_for(tree, pairs):
    tree("a/1.jpg", "a/2.jpg", "b/2.jpg", "b/3.jpg")
    got = pairs("a", "b", format="folder(pair_by=position)")
    assert got == [("a/1.jpg", "b/2.jpg"), ("a/2.jpg", "b/3.jpg")]


def test_lists_keep_their_own_order(tree, pairs):
    tree("1.jpg", "2.jpg")
    Path("a.txt").write_text("1.jpg\n2.jpg\n")
    Path("b.txt").write_text("2.jpg\n1.jpg\n")
    assert pairs("a.txt", "b.txt") == [("1.jpg", "2.jpg"), ("2.jpg", "1.jpg")]


def test_shards_pair_by_stem_unless_they_are_cut_differently(tree, pairs, dump, notes):
    tree("en/1.txt", "en/10.txt", "fr/1_fr.txt", "fr/10_fr.txt", "a/0.jpg", "a/1.jpg", "a/2.jpg")
    assert pairs("en", "fr") == [("en/1.txt", "fr/1_fr.txt"), ("en/10.txt", "fr/10_fr.txt")]
    tree("a/3.jpg")
    Path("n").mkdir()
    np.save("n/0.npy", [5, 6, 7])
    np.save("n/1.npy", [8])
    assert dump("a", "n", names="x,n")["n"].tolist() == [5, 6, 7, 8]
    assert notes("a", "n", names="x,n") == []


@pytest.mark.parametrize("third", ["", "<c>\n"])
def test_text_of_several_lines_is_not_spread_over_other_pictures(headrace, tree, dump, third):
    tree("a/1.jpg", "a/2.jpg", "a/3.jpg", "b/1.txt", "b/2.txt", "b/3.txt")
    Path("b/2.txt").write_text("one\ntwo\n")
    Path("b/3.txt").write_text(third)
    message = headrace("peek", "a", "b", names="x,y", status=1).stderr
    assert "b/2.txt: each file needs to be one record" in message
    got = dump("a", "b", names="x,y", format="auto | " + message.split()[-1], on_error="skip")
    assert got.records("y")[:2] == [b"<b/1.txt>", b"one\ntwo\n"]


def test_text_with_a_missing_partner_is_read_whole(headrace, tree):
    tree("a/1.jpg", "a/2.jpg", "a/3.jpg", "b/1.txt", "b/3.txt")
    options = {"names": "x,y", "limit": 1}
    assert "read whole" in headrace("peek", "a", "b", **options).stderr
    assert headrace("peek", "a", "b", format="folder", **options).stderr == ""
    assert "folder" in headrace("peek", "a", "b", format="auto | text", status=1, **options).stderr


@pytest.mark.parametrize("table", ["a,b\n1,2\n3,4\n5,6\n", "text\nfine\npoor\ngood\n"])
@pytest.mark.parametrize("labels", ["0\n1\n0\n\n", "cat\ndog\ncat\n\n", None])
def test_a_header_on_one_side_is_noted(tree, notes, table, labels):
    other = "y.txt" if labels else "y.npy"
    Path("x.csv").write_text(table)
    Path("y.txt").write_text(labels or "")
    np.save("y.npy", np.arange(4))
    (note,) = notes("x.csv", other, names="x,y")
    assert note.startswith("x.csv: starts with a header")
    assert f"out of step with {other}" in note
    assert notes("x.csv", other, names="x,y", format=note.split()[-1] + " | auto") == []


@pytest.mark.parametrize(
    ("table", "labels"),
    [
        ("a,b\n1,2\n3,4\n", "y\n0\n1\n"),
        ("a,b\n1,2\n3,4\n", "species\ncat\ndog\n"),
        ("1,2\n3,4\n5,6\n", "cat\ndog\ncow\n"),
        ("Good day\nThank you\nNo\n", "0\n1\n0\n"),
    ],
)
def test_text_that_is_in_step_gets_no_note(tree, notes, table, labels):
    Path("x.csv").write_text(table)
    Path("y.csv").write_text(labels)
    assert notes("x.csv", "y.csv", names="x,y") == []


@pytest.mark.parametrize(
    "stems",
    [
        [f"train_{{}}_{n}" for n in range(8)] + ["val_{}_0", "val_{}_1"],
        [f"scene{n}_{{}}_01{shot}" for n in range(4) for shot in range(2)],
    ],
)
def test_names_that_differ_by_one_word_in_the_middle_pair(tree, pairs, stems):
    wanted = [(f"a/{stem.format('img')}.jpg", f"b/{stem.format('mask')}.png") for stem in stems]
    tree(*(path for pair in wanted for path in pair))
    assert pairs("a", "b") == wanted


def test_one_name_in_common_does_not_hide_an_affix(tree, pairs):
    wanted = [(f"a/{n}.png", f"b/{n}_mask.png") for n in range(8)]
    tree("a/overview.png", "b/overview.png", *(path for pair in wanted for path in pair))
    assert pairs("a", "b", on_error="skip") == wanted


def test_names_that_differ_each_in_its_own_way_do_not_pair(tree, pairs):
    tree("a/1.png", "a/2.png", "a/3.png", "b/1.png", "b/2.png", "b/4.png")
    assert pairs("a", "b", on_error="skip") == [("a/1.png", "b/1.png"), ("a/2.png", "b/2.png")]

"""Globs among the names of fields, columns and paths, against Python's fnmatch."""

import fnmatch
import json
import random

import pyarrow as pa
import pytest

from tests.support.samples import read_clean

NAMES = ["d2", "c1", "d10", "label", "d1", "c2", "D3"]
ROW = {name: place for place, name in enumerate(NAMES)}


def table(row=ROW):
    return pa.table({name: [value] * 2 for name, value in row.items()})


def csv(row=ROW):
    return ",".join(row) + "\n" + (",".join(map(str, row.values())) + "\n") * 2


def lines(row=ROW):
    return (json.dumps(row) + "\n") * 2


def test_random_globs_match_as_fnmatch_does_and_in_the_order_of_the_source(save):
    rng = random.Random(1)
    tried = 0
    for _ in range(60):
        glob = "".join(rng.choices(["*", "?", "d", "c", "1", "[12]", "[!d]", "[a-d]"], k=2))
        wanted = fnmatch.filter(NAMES, glob)
        if not wanted or glob in NAMES:
            continue
        tried += 1
        row = [ROW[name] for name in wanted]
        assert read_clean(table(), f'stack("{glob}")')["x"][0] == row
        assert list(read_clean(table(), f'select("{glob}")')) == wanted
        assert list(read_clean(table(), format=f'arrow("{glob}")')) == wanted
        assert list(read_clean(save(lines()), f'json("{glob}")')) == wanted
        assert read_clean(save(csv()), f'csv("{glob}")')["x"][0] == row
    assert tried > 15


def test_two_stacks_make_dense_and_sparse():
    samples = read_clean(table(), 'stack("d*", out=dense) | stack(c*, dtype=int64, out=sparse)')
    assert {name: rows[0] for name, rows in samples.items()} == {
        "label": 3,
        "D3": 6,
        "dense": [0, 2, 4],
        "sparse": [1, 5],
    }


def test_a_field_is_taken_once_and_where_it_is_named():
    assert read_clean(table(), 'stack("d*", "*1", d2)')["x"][0] == [2, 4, 1, 0]


def test_keep_and_drop_take_globs():
    assert read_clean(table(), 'stack(keep=["c*", label])')["x"][0] == [0, 2, 4, 6]
    assert list(read_clean(table(), format='arrow(drop="?[12]")')) == ["d10", "label", "D3"]


def test_each_option_of_csv_takes_globs_and_x_leaves_out_their_columns(save):
    samples = read_clean(save(csv()), 'csv("*", label="lab*", ints="c*", drop=["D?", "*2"])')
    assert {name: rows[0] for name, rows in samples.items()} == {"x": [2, 4], "label": 3, "c1": 1}


def test_a_glob_of_json_gives_its_type_and_default_to_each_path(save):
    content = '{"a": {"x": 1, "y": 2}, "b": 3, "c": "t"}\n{"a": {"x": 4}}\n'
    samples = read_clean(save(content), 'json("a.*:float64", b, default=[0.5, 7])')
    assert samples == {"a.x": [1, 4], "a.y": [2, 0.5], "b": [3, 7]}


@pytest.mark.parametrize("name", ["d*", "d[1]", "d?"])
def test_a_name_with_such_a_character_means_itself(save, name):
    row = {"d1": 1, name: 2, "d2": 3}
    assert read_clean(table(row), f'stack("{name}")')["x"][0] == [2]
    assert list(read_clean(table(row), format=f'arrow("{name}")')) == [name]
    assert read_clean(save(csv(row)), f'csv("{name}")')["x"][0] == [2]
    assert list(read_clean(save(lines(row)), f'json("{name}")')) == [name]
    struct = table({"d1": 1, name: {"a": 2}})
    assert list(read_clean(struct, format=f'arrow("{name}")')) == [name + ".a"]


def test_a_rare_path_with_a_type_is_no_glob(save):
    assert read_clean(save(lines()), 'json(d1, "z[0]:int64", default=5)')["z[0]"] == [5, 5]


@pytest.mark.parametrize(
    ("glob", "meant"),
    [("faet_*", "feat_*"), ("Feat_?", "feat_?"), ("feats_*", "feat_*"), ("w [kgs]", "w [kg]")],
)
def test_a_glob_that_matches_nothing_gets_a_suggestion(save, glob, meant):
    row = {"id": 0, "feat_1": 1, "feat_2": 2, "w [kg]": 3}
    for source, options in [
        (table(row), {"chain": f'stack("{glob}")'}),
        (table(row), {"format": f'arrow("{glob}")'}),
        (save(csv(row)), {"chain": f'csv("{glob}")'}),
        (save(lines(row)), {"chain": f'json("{glob}")'}),
    ]:
        with pytest.raises(ValueError, match="none matches it as a glob") as caught:
            read_clean(source, **options)
        assert f"are: id, feat_1, feat_2, w [kg]; did you mean '{meant}'?" in str(caught.value)

"""The lists of older writers equal pyarrow's reading, and damage is named."""

import base64
import json

import pytest

from tests.readers.parquet.file.handmade import (
    LIST,
    MAP,
    MAP_KEY_VALUE,
    OPTIONAL,
    REPEATED,
    REQUIRED,
    dictionary_pages,
    group,
    leaf,
    page,
    parquet,
    thrift,
    with_footer,
)

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
oracle = pytest.importorskip("tests.readers.parquet.file.oracle")


def listed(repeated, converted=LIST):
    return group("a", REQUIRED, repeated, converted=converted)


# [[1, 2], [], [3]], and [[[1, 2], []], [], [[3]]].
ONE_DEEP = page([1, 2, 3], [0, 1, 0, 0], [1, 1, 0, 1]), 4
TWO_DEEP = page([1, 2, 3], [0, 2, 1, 0, 0], [2, 2, 1, 0, 2]), 5
PAIR = leaf("key"), leaf("value")
FORMS = {
    "a bare repeated leaf": (leaf("a", REPEATED), ONE_DEEP, ["a"]),
    "a bare repeated group": (group("a", REPEATED, leaf("x")), ONE_DEEP, ["a.x"]),
    "a repeated item": (listed(leaf("x", REPEATED)), ONE_DEEP, ["a"]),
    "a wrapper of any name": (listed(group("bag", REPEATED, leaf("x"))), ONE_DEEP, ["a"]),
    "a struct called array": (listed(group("array", REPEATED, leaf("x"))), ONE_DEEP, ["a.x"]),
    "a tuple": (listed(group("a_tuple", REPEATED, leaf("x"))), ONE_DEEP, ["a.x"]),
    "another's tuple": (listed(group("b_tuple", REPEATED, leaf("x"))), ONE_DEEP, ["a"]),
    "a repeated struct": (listed(group("b", REPEATED, *PAIR)), ONE_DEEP, ["a.key", "a.value"]),
    "a struct of a list": (listed(group("b", REPEATED, leaf("x", REPEATED))), TWO_DEEP, ["a.x"]),
    "a list of lists": (
        listed(group("array", REPEATED, leaf("array", REPEATED), converted=LIST)),
        TWO_DEEP,
        ["a"],
    ),
    "a map of keys alone": (listed(group("map", REPEATED, leaf("key")), MAP), ONE_DEEP, ["a"]),
    "a map with its own names": (
        listed(group("map", REPEATED, leaf("k"), leaf("v"), converted=MAP_KEY_VALUE), MAP),
        ONE_DEEP,
        ["a.k", "a.v"],
    ),
    "a map annotated as its pairs": (
        listed(group("map", REPEATED, *PAIR), MAP_KEY_VALUE),
        ONE_DEEP,
        ["a.key", "a.value"],
    ),
}


@pytest.fixture
def write(tmp_path):
    def write_file(content):
        (tmp_path / "table.parquet").write_bytes(content)
        return tmp_path / "table.parquet"

    return write_file


@pytest.mark.parametrize(("column", "pages", "names"), FORMS.values(), ids=FORMS)
def test_old_forms_of_lists(dump, write, column, pages, names):
    path = write(parquet([column], [pages[0]] * len(names), 3, pages[1]))
    got = dump(path)
    assert sorted(name for name in got if ".lod" not in name) == names
    oracle.assert_equal(got, pq.ParquetFile(path).read())


@pytest.mark.parametrize("converted", [6, 7, 11, 12, 13, 15, 16, 17])
def test_converted_types(dump, write, converted):
    path = write(parquet([leaf("a", converted=converted)], [page([0, 1, 127])], 3))
    oracle.assert_equal(dump(path), pq.ParquetFile(path).read())


def test_a_column_of_an_unknown_type_stops_no_other(dump, write):
    path = write(parquet([leaf("new", kind=99), leaf("a")], [b"?", page([5])], 1))
    assert {name: array.tolist() for name, array in dump(path).items()} == {"a": [5]}


def test_the_stored_schema_keeps_its_metadata_beside_that_of_the_footer(dump, write):
    names = ["a", "id"]
    pandas = json.dumps({"index_columns": names[1:]})
    schema = pa.schema([(name, pa.int32()) for name in names], {"pandas": pandas})
    pairs = {"ARROW:schema": base64.b64encode(schema.serialize()), "writer": "a test"}
    path = write(parquet(map(leaf, names), [page([5]), page([9])], 1, pairs=pairs))
    assert pq.read_schema(path).metadata == schema.metadata
    assert dump(path, parser_chain="stack")["x"].tolist() == [[5]]


GOOD = parquet([leaf("a")], [page([1, 2])], 2)
DAMAGED = {
    "may be cut off": GOOD[:-3],
    "more than the file": GOOD[:-8] + b"\xff\xff\0\0PAR1",
    "footer is malformed": with_footer(b"PAR1", b"\x1c" * 100_000),
    "schema in its Parquet footer is malformed": parquet([group("a", REQUIRED, [])], [], 1),
    "do not have the row group's 3 rows": parquet([leaf("a")], [page([1, 2])], 3),
    "its header is malformed": parquet([leaf("a")], [thrift({1: 0, 2: 4, 3: -4})], 1),
    "reaches past the end": parquet([leaf("a")], [thrift({1: 0, 2: 999, 3: 999, 5: {1: 1}})], 1),
    "PLAIN values are malformed": parquet([leaf("a", OPTIONAL)], [page([1], [1, 1])], 2),
    "levels are malformed": parquet([leaf("a", OPTIONAL)], [page([1], [1, 2])], 2),
    "its levels are": parquet([leaf("a", REPEATED)], [page([1], [0, 1], [0, 1])], 1),
    "only the first page": parquet([leaf("a")], [dictionary_pages(7) + dictionary_pages(8)], 2),
    "the snappy data is corrupt": parquet([leaf("a")], [page([-1, -1])], 2, codec=1),
    "an unknown codec": parquet([leaf("a")], [page([1])], 1, codec=40),
}


@pytest.mark.parametrize(("words", "content"), DAMAGED.items(), ids=DAMAGED)
def test_damage_is_named(headrace, write, tmp_path, words, content):
    path = write(content)
    said = headrace("dump", path, "-o", tmp_path / "out", status=1).stderr
    assert str(path) in said
    assert words in said

"""The parsers of rows other than csv: criteo, libsvm, multislot and class_id."""

import pytest
from numpy.testing import assert_array_equal


def lists(arrays, field):
    return [row.tolist() for row in arrays.rows(field)]


def test_criteo(parse):
    full = ["1", "-1", "", *map(str, range(11)), "ffffffff", "", *["0a1B2c3d"] * 24]
    arrays = parse("\t".join(full) + "\n\n\t\t\n0\t5\n", "criteo")
    assert arrays["label"].tolist() == [1, 0]
    assert arrays["dense"].tolist() == [[-1, 0, *range(11)], [5] + [0] * 12]
    assert arrays["sparse"].tolist() == [[2**32 - 1, 0] + [0x0A1B2C3D] * 24, [0] * 26]
    unlabelled = parse("\t".join(full[1:]), "criteo(labelled=false)")
    assert_array_equal(unlabelled["sparse"], arrays["sparse"][:1])


def test_libsvm(parse):
    arrays = parse(
        "# top\n+1 qid:7 3:.5\t1:2e1 # why\n-1:2 qid:8\n", "libsvm(qid=true, weight=true)"
    )
    assert [arrays[name].tolist() for name in ("label", "qid", "weight")] == [
        [1, -1],
        [7, 8],
        [1, 2],
    ]
    assert lists(arrays, "index") == [[3, 1], []]
    assert lists(arrays, "value") == [[0.5, 20], []]
    assert lists(parse("1,4 1:1\n 2:1\n", "libsvm(multilabel=true)"), "label") == [[1, 4], []]


def test_multislot(parse):
    content = f"2 7 {2**64 - 1} 1 9 2 .5 1\n1 3 2 9 9 2 2 3 \n"
    arrays = parse(content, "multislot(words:uint64, _, dense:float:2)")
    assert lists(arrays, "words") == [[7, -1], [3]]
    assert arrays["dense"].tolist() == [[0.5, 1], [2, 3]]


def test_class_id(parse):
    assert parse("dog\n cat\n", "class_id(cat, dog)")["data"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("content", "chain", "parts"),
    [
        ("0\t1\n1\t2\tx\n", "criteo", [":2", "column 2 (I2)", '"x"']),
        ("0" + "\t" * 14 + "12g4\n", "criteo", ["column 14 (C1)", '"12g4"']),
        ("0" + "\t" * 40 + "more\n", "criteo", ["column 40", '"more"']),
        ("1\t13.275\n", "criteo", ["column 1 (I1)", "not a whole number"]),
        ("7\t1\n", "criteo", ["labelled=false"]),
        ("1 1:2 3\n", "libsvm", ["pair 2", '"3" is not index:value']),
        ("1 -4:2\n", "libsvm", ["pair 1", "negative"]),
        ("1,2 1:2\n", "libsvm", ["multilabel=true"]),
        ("3 1 2\n", "multislot(a:int64)", ["slot 'a'", "only 2 values"]),
        ("1 1 1 2\n", "multislot(a:int64)", ['"1 2" follows']),
        ("cot\n", "class_id(cat, dog)", ['"cot"', "did you mean 'cat'"]),
    ],
)
def test_says_what_is_wrong(refuse, content, chain, parts):
    refuse(content, chain, *parts)

"""The parsers of one line of text: ints, floats, criteo, libsvm, multislot, tokenize and hash."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal


def lists(arrays, field):
    return [row.tolist() for row in arrays.rows(field)]


@pytest.mark.parametrize("cpu", ["c", "avx2", "avx512"])
def test_ints_of_every_length(parse, cpu):
    rng = np.random.default_rng(1)
    rows = [
        (rng.integers(-(2**62), 2**63, n) >> rng.integers(0, 63, n)).tolist() for n in range(150)
    ]
    content = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    assert lists(parse(content, "ints", env={"HEADRACE_CPU": cpu}), "ids") == rows


def test_floats(parse):
    assert lists(parse(" 1.5\t-2e3  inf\n\n.25\n", "floats"), "values") == [
        [1.5, -2000, np.inf],
        [],
        [0.25],
    ]
    assert lists(parse("1,5; 2;\n", 'floats(separator=";", decimal=comma)'), "values") == [[1.5, 2]]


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


def test_tokenize(parse, save):
    vocabulary = save("<unk>\r\nthe 120\r\ncat 7\r\n!\r\n")
    content = "The cat! sat\n\ncat\n"
    assert lists(parse(content, f'tokenize("{vocabulary}")'), "ids") == [[0, 0, 0], [], [2]]
    chain = f'tokenize("{vocabulary}", lower=true, punctuation=true, eos=9)'
    assert lists(parse(content, chain), "ids") == [[1, 2, 3, 0, 9], [9], [2, 9]]
    assert lists(parse("né\n", "tokenize(bos=256)"), "ids") == [[256, *"né".encode()]]


def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def bucket(value, column, buckets, seed=0):
    """As docs/tables.md defines it."""
    step = 0x9E3779B97F4A7C15
    key = mix((mix(seed + step) + column) % 2**64)
    return mix((key + value + step) % 2**64) * buckets >> 64


XXH3_OF_ABC = 0x78AF5F94892F3950


def test_hashes_never_change(parse):
    golden = [338, 7173880, 1000001037]
    chain = "csv(dtype=int64) | hash([1000, 1000000007, 50], disjoint=true)"
    assert parse("0,0,-5\n", chain)["x"].tolist() == [golden]
    assert golden == [
        bucket(0, 0, 1000),
        1000 + bucket(0, 1, 1000000007),
        1000001007 + bucket(-5, 2, 50),
    ]
    assert parse("abc\n", "hash(99991, seed=3)")["data"].tolist() == [
        bucket(XXH3_OF_ABC, 0, 99991, 3)
    ]
    assert parse("abc\n", "tokenize(buckets=99991)")["ids"].tolist() == [XXH3_OF_ABC % 99991]


def test_class_id(parse):
    assert parse("dog\n cat\n", "class_id(cat, dog)")["data"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("content", "chain", "parts"),
    [
        ("1 2\n3 4x\n", "ints", [":2", "number 2", '"4x" is not a number']),
        ("1 9223372036854775808\n", "ints", [":1", "overflows int64"]),
        ("1,2\n", "ints", ['separator=","']),
        ("16777217\n", "floats", ["would lose digits"]),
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
        ("a\n", 'tokenize("no-such-vocabulary")', ["no-such-vocabulary"]),
    ],
)
def test_says_what_is_wrong(refuse, content, chain, parts):
    refuse(content, chain, *parts)

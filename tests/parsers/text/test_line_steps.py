"""The parsers of one line of text: ints, floats, tokenize and hash."""

import numpy as np
import pytest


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


@pytest.mark.parametrize(
    ("content", "chain", "parts"),
    [
        ("1 2\n3 4x\n", "ints", [":2", "number 2", '"4x" is not a number']),
        ("1 9223372036854775808\n", "ints", [":1", "overflows int64"]),
        ("1,2\n", "ints", ['separator=","']),
        ("16777217\n", "floats", ["would lose digits"]),
        ("a\n", 'tokenize("no-such-vocabulary")', ["no-such-vocabulary"]),
    ],
)
def test_says_what_is_wrong(refuse, content, chain, parts):
    refuse(content, chain, *parts)

"""The steps on tensors, against NumPy."""

import io
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

TYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
TYPES += ["float16", "float32", "float64"]


@pytest.fixture
def transform(parse):
    def run(array, chain, **flags):
        content = io.BytesIO()
        np.save(content, array)
        return parse(content.getvalue(), chain, ".npy", **flags)["data"]

    return run


def lists(arrays, field="ids"):
    return [row.tolist() for row in arrays.rows(field)]


@pytest.mark.parametrize("source", TYPES)
def test_cast(transform, source):
    array = np.random.default_rng(1).uniform(0, 127, (5, 37)).astype(source)
    for target in TYPES:
        assert_array_equal(transform(array, f"cast({target})"), array.astype(target), strict=True)


def test_cast_saturates(transform):
    array = np.array([[np.nan, -np.inf, -1.9, 1.9, 300, 1e30]], np.float32)
    assert transform(array, "cast(uint8)").tolist() == [[0, 0, 0, 1, 255, 255]]
    assert transform(array, "cast(int64)").tolist() == [[0, -(2**63), -1, 1, 300, 2**63 - 1]]


@pytest.mark.parametrize("env", [{}, {"HEADRACE_FUSE": "0"}, {"HEADRACE_CPU": "c"}])
def test_scale(transform, env):
    array = np.arange(510).astype(np.uint8).reshape(2, 5, 51)
    expected = array.astype(np.float32) * np.float32(1 / 255) - np.float32(0.5)
    found = transform(array, "cast(float32) | scale(1/255, -0.5)", env=env)
    assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("cpu", ["c", "avx2", "avx512"])
@pytest.mark.parametrize("width", [3, 13, 1000])
def test_log1p(transform, cpu, width):
    array = np.exp(np.random.default_rng(2).uniform(-30, 80, (39, width))).astype(np.float32)
    array.flat[:6] = [0, -1, -np.inf, np.inf, np.nan, 1]
    expected = np.log1p(np.maximum(array, 0).astype(np.float64)).astype(np.float32)
    assert_array_equal(transform(array, "log1p", env={"HEADRACE_CPU": cpu}), expected)


def test_reshape(transform, parse):
    array = np.arange(48, dtype=np.uint8).reshape(2, 24)
    assert_array_equal(transform(array, "reshape(2, -1, 3)"), array.reshape(2, 2, 4, 3))
    assert_array_equal(transform(array, "reshape(-1, dtype=int32)"), array.view(np.int32))
    assert lists(parse("1 2 3 4\n5 6\n", "ints | reshape(-1, 2)")) == [[[1, 2], [3, 4]], [[5, 6]]]


def test_one_hot(transform):
    labels = np.array([[2, 0], [1, 1]])
    assert_array_equal(
        transform(labels, "one_hot(3)"), np.eye(3, dtype=np.float32)[labels], strict=True
    )


SEQUENCES = "1 2 3\n\n4\n5 6\n"


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("truncate(2)", [[1, 2], [], [4], [5, 6]]),
        ("truncate(1, keep=last)", [[3], [], [4], [6]]),
        ("filter(min_length=1, max_length=2)", [[4], [5, 6]]),
        ("filter(min=2, max=5)", [[], [4]]),
        ("filter(values=[4, 5, 6], min_length=1)", [[4], [5, 6]]),
    ],
)
def test_steps_on_sequences(parse, step, expected):
    assert lists(parse(SEQUENCES, f"ints | {step}")) == expected


def test_pad_sequence(parse):
    arrays = parse(SEQUENCES, "ints(int16) | pad_sequence(3, value=-1, side=left)")
    assert arrays["ids"].tolist() == [[1, 2, 3], [-1, -1, -1], [-1, -1, 4], [-1, 5, 6]]
    assert arrays["ids_length"].tolist() == [3, 0, 1, 2]


PAIRS = ['{"a": [1, 2, 3], "b": [4]}', '{"a": [], "b": [5, 6, 7, 8, 9]}', '{"a": [7], "b": [8, 9]}']
PAIR = "json(a:int32:ragged, b:float32:ragged)"


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("option", "widths"), [("", (3, 5)), ("multiple=4,", (4, 8)), ("6,", (6, 6))]
)
def test_pad_sequence_of_several_fields(parse, side, option, widths):
    step = f"pad_sequence({option} in=[a, b], value=[9, -0.5], side={side}, mask=[a_mask, b_mask])"
    arrays = parse("\n".join(PAIRS), f"{PAIR} | {step}", batch_size=3)

    def padded(row, width, value):
        gap = [value] * (width - len(row))
        return gap + row if side == "left" else row + gap

    for name, width, value in zip("ab", widths, (9, -0.5), strict=True):
        rows = [json.loads(line)[name] for line in PAIRS]
        assert arrays[name].tolist() == [padded(row, width, value) for row in rows]
        assert arrays[f"{name}_mask"].tolist() == [padded([1] * len(row), width, 0) for row in rows]
        assert arrays[f"{name}_length"].tolist() == [len(row) for row in rows]


def test_pad_sequence_to_the_longest_of_a_batch(parse):
    arrays = parse(SEQUENCES, "ints | pad_sequence(value=9)")
    assert arrays["ids"].tolist() == [[1, 2, 3], [9, 9, 9], [4, 9, 9], [5, 6, 9]]
    assert arrays["ids_length"].tolist() == [3, 0, 1, 2]


def test_select_and_rename(parse):
    arrays = parse("1 3:.5\n", "libsvm | select(index, label) | rename(index=ids, label=y)")
    assert {name: array.tolist() for name, array in arrays.items()} == {
        "ids": [3],
        "ids.lod0": [0, 1],
        "y": [1],
    }


def test_lod_tensors_reads_what_pack_writes(headrace, dump, save, tmp_path):
    source = save("1 3:.5 4:1\n2\n3 9:2\n")
    headrace("pack", source, "-o", tmp_path / "packed", parser_chain="libsvm")
    direct = dump(source, parser_chain="libsvm")
    packed = dump(
        tmp_path / "packed-00000.recordio", parser_chain="lod_tensors(label, index, value)"
    )
    assert packed.keys() == direct.keys()
    for name, array in direct.items():
        assert_array_equal(packed[name], array, strict=True)


@pytest.mark.parametrize(
    ("chain", "parts"),
    [
        ("ints | reshape(2, 2)", [":1", "3 elements do not fill"]),
        ("ints | one_hot(5)", [":4", "5 is not a class from 0 to 4"]),
        ("ints | pad_sequence(2)", [":1", "truncate(2)"]),
        ("ints | pad_sequence(value=[1, 2])", ["one for each field"]),
        ("ints | pad_sequence(mask=[a, b])", ["more names"]),
        ("ints | pad_sequence(6, multiple=4)", ["no multiple of 4"]),
        ("ints | duplicate(ids, more) | pad_sequence(2, in=[more, ids])", ["truncate(2, in=more)"]),
        ("ints(uint8) | pad_sequence(3, value=-1)", ["does not fit uint8"]),
        ("ints | filter(min=2, max=1)", ["nothing would pass"]),
        ("ints | select(id)", ["did you mean 'ids'"]),
        ("lod_tensors", [":1", "not a list of LoDTensors"]),
    ],
)
def test_says_what_is_wrong(refuse, chain, parts):
    refuse(SEQUENCES, chain, *parts)


def test_stack(parse, refuse):
    rows = (
        '{"a": 1, "b": [0.5, 2], "s": "w", "y": 3}\n{"a": 16777217, "b": [4, 5], "s": "", "y": 6}\n'
    )
    fields = "json(a, b:float32:2, s, y) | "
    arrays = parse(rows, fields + "stack(keep=y, dtype=float64)")
    assert arrays["x"].tolist() == [[1, 0.5, 2], [16777217, 4, 5]]
    assert arrays["y"].tolist() == [3, 6]
    assert arrays.records("s") == [b"w", b""]
    assert parse(rows, fields + "stack(y, b)")["x"].tolist() == [[3, 0.5, 2], [6, 4, 5]]
    refuse(rows, fields + "stack", ":2", "'a' has a number that float32 would change")
    refuse(rows, fields + "stack(b, dtype=int32)", ":1", "int32 would change")
    refuse(rows, fields + "stack(a, s)", "no fixed shape")


@pytest.mark.parametrize(("keep", "part"), [("first", slice(2)), ("last", slice(-2, None))])
def test_truncate_cuts_nested_sequences_at_their_outer_level(parse, keep, part):
    rows = [[[1], [2, 3], [], [4, 5, 6]], [[7]], [], [[8, 9], [10], [11]]]
    text = "".join(f'{{"a": {row}}}\n' for row in rows)
    got = parse(text, f"json(a) | truncate(2, keep={keep})").rows("a")
    assert [[inner.tolist() for inner in row] for row in got] == [row[part] for row in rows]

"""JSON Lines, against Python's json module."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from headrace import DataError, Reader
from numpy.testing import assert_array_equal

from tests.support.samples import read, read_clean


def lines(*objects, **style):
    return "".join(json.dumps(one, **style) + "\n" for one in objects)


def lists(arrays, field):
    return [row.tolist() for row in arrays.rows(field)]


@pytest.mark.parametrize("escaped", [True, False])
def test_strings_and_numbers(parse, escaped):
    rng = random.Random(1)
    letters = 'ab "\\/\n\r\t\b\f\0\x7fé€😀{}[]:,'
    objects = [
        {
            'ké"y': "".join(rng.choices(letters, k=rng.randrange(40))),
            "other": [{"n": None}, "\\", 1e300],
            "n": rng.getrandbits(64) - 2**63,
            "x": rng.gauss(0, 1),
        }
        for _ in range(300)
    ]
    arrays = parse(lines(*objects, ensure_ascii=escaped), "json('ké\"y', n, x:float64, out=s)")
    assert arrays.records("s") == [one['ké"y'].encode() for one in objects]
    assert arrays["n"].tolist() == [one["n"] for one in objects]
    assert arrays["x"].tolist() == [one["x"] for one in objects]


def test_paths_and_lists(parse):
    content = lines(
        {"a": {"b": 1}, "ids": [1, 2], "turns": [{"t": "hi"}, {"t": "yo"}], "m": [[1, 2], [3, 4]]},
        {"a.b": 2.5, "ids": [], "turns": [{"t": "ok"}], "m": [[5, 6]]},
    )
    arrays = parse(content, "json(a.b, ids, turns.t, turns.0.t, m:int32:2)")
    assert arrays["a.b"].tolist() == [1, 2.5]
    assert lists(arrays, "ids") == [[1, 2], []]
    assert [[t.tobytes() for t in row] for row in arrays.rows("turns.t")] == [
        [b"hi", b"yo"],
        [b"ok"],
    ]
    assert arrays.records("turns.0.t") == [b"hi", b"ok"]
    assert lists(arrays, "m") == [[[1, 2], [3, 4]], [[5, 6]]]
    every = parse(content, "json")
    assert {name for name in every if ".lod" not in name} == {"a.b", "ids", "turns.t", "m"}
    assert every["m.lod0"].tolist() == [0, 2, 3]
    assert every["m.lod1"].tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize("seed", range(5))
def test_many_paths_through_wide_objects_and_lists(parse, seed):
    """Many paths go through an index. Keys repeat, hold dots, and come in any order."""
    rng = random.Random(seed)
    keys = [".".join(rng.choices("abc", k=rng.randint(1, 3))) for _ in range(30)]

    def value(depth):
        shape = rng.choice("noa" if depth < 2 else "n")
        if shape == "a":
            return json.dumps([rng.randrange(1000) for _ in range(rng.randrange(40))])
        return wide(depth + 1) if shape == "o" else str(rng.randrange(1000))

    def wide(depth):
        members = rng.choices(keys, k=rng.choice([3, 25]))
        return "{" + ", ".join(f'"{key}": {value(depth)}' for key in members) + "}"

    def find(within, path):
        if not path:
            return within if isinstance(within, list) else [within]
        if isinstance(within, list) and path[0].isdigit():
            return within[int(path[0]) :][:1]
        for length in range(len(path), 0, -1) if isinstance(within, dict) else ():
            if (key := ".".join(path[:length])) in within:
                return find(within[key], path[length:])
        return [None] * len(within) if isinstance(within, list) else []

    texts = [wide(0) for _ in range(20)]
    objects = [json.loads(text) for text in texts]
    paths = {f"{rng.choice(keys)}.{rng.choice(keys)}.{rng.randrange(40)}" for _ in range(99)}
    paths |= {f"{key}.{rng.randrange(40)}" for key in keys}
    names = ", ".join(f'"{path}:int64:ragged"' for path in sorted(paths))
    arrays = parse("\n".join(texts), f"json({names}, default=-1)")
    found = 0
    for path in paths:
        wanted = [[-1 if v is None else v for v in find(one, path.split("."))] for one in objects]
        assert lists(arrays, path) == wanted, path
        found += sum(v >= 0 for row in wanted for v in row)
    assert found > 50


def test_missing_values(parse):
    content = (
        '\n{"n": 1, "s": "a", "ok": true, "v": [1.5, null, NaN]}\n \n{"n": null, "ok": false}\n'
    )
    arrays = parse(content, "json(n, s, ok, v, default=[-1, unknown, none, none])")
    assert arrays["n"].tolist() == [1, -1]
    assert arrays.records("s") == [b"a", b"unknown"]
    assert arrays["ok"].tolist() == [True, False]
    assert_array_equal(arrays["v"], [1.5, np.nan, np.nan])


def test_nesting_up_to_the_limit(parse):
    assert parse('{"a": 1, "b": ' + "[" * 127 + "]" * 127 + "}", "json(a)")["a"].tolist() == [1]


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ('{"a": 1', ["the line ends"]),
        ('{"a": 1,}', ["byte 9", "a key"]),
        ('{"a": 1} x', ["byte 10", "the end of the line"]),
        ("{'a': 1}", ["double quotes"]),
        ('{"a": 1, "b": "\\x"}', ["escape"]),
        ('{"a": 1, "b": ' + "[" * 128, ["128 levels"]),
        ('{"b": 1}', ["'a' is missing", "default="]),
        ('{"a": "one"}', ['"one" is not a number']),
        ('{"a": 99999999999999999999}', ["overflows int64"]),
        ('{"a": [1, 2]}', ["2 values", "a:ragged"]),
        ('{"a": [1, [2]]}', ["mixes"]),
        ("[1]", ["not an object"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_says_what_is_wrong(refuse, line, parts):
    refuse('{"a": 0}\n' + line, "json(a)", ":2", *parts)


def test_says_how_to_go_on(refuse):
    refuse(json.dumps({"a": 1}, indent=1), "json(a)", ":1", "JSON Lines", "`jq -c .`")
    refuse('{"text": "x"}', "json(txet)", "did you mean 'text'")
    refuse('{"a": 1}\n' * 1500 + '{"a": 1.5}', "json(a)", ":1501", "a:float32")


@pytest.mark.parametrize("place", [0, 1])
def test_a_word_among_numbers_is_refused_wherever_it_stands(parse, refuse, place):
    objects = [{"n": 2}]
    objects.insert(place, {"n": "n/a"})
    refuse(lines(*objects), "json(n)", f":{place + 1}:", '"n/a"', "n:bytes")
    assert sorted(parse(lines(*objects), "json(n:bytes)").records("n")) == [b"2", b"n/a"]


@pytest.mark.parametrize("early", [{}, {"late": None}, {"late": []}])
@pytest.mark.parametrize(
    ("value", "name", "wanted"),
    [("word", "late", b"word"), (7, "late", [7]), ({"k": [0.5, None]}, "late.k", None)],
)
def test_a_field_that_appears_late_gets_a_note(save, early, value, name, wanted):
    path = save(lines(*[{"n": 1, **early}] * 1500, {"n": 2, "late": value}))
    samples = read(path, "json")
    assert list(samples) == ["n"]
    assert "has no value in the first records" in samples.note()
    advised = samples.note().split("as in ")[1]
    if early == {"late": None}:
        assert advised == '"late:bytes:ragged"'
    else:
        assert advised.startswith(f'"{name}:')
        assert wanted is None or read_clean(path, f"json(n, {advised})")[name][-1] == wanted
    assert read_clean(path, "json(n)") == samples


def test_nulls_and_repeats_among_known_fields_get_no_note(save):
    content = lines({"a": {"b": [2]}, "v": [None, 1.5]}, {"a": None, "v": []}) * 600
    content += '{"v": [1], "v": [2], "other": null}\n'
    assert len(read_clean(save(content), "json(default=0)")["v"]) == 1201


def test_a_misspelt_name_with_a_type_gets_a_note(save):
    path = save(lines({"label": 1, "text": "a"}))
    note = read(path, "json(lable:int64, default=0)").note()
    assert note == "the first records lack 'lable'; did you mean \"label\"?"
    assert read_clean(path, "json(weight:int64, default=0)")["weight"] == [0]


FRAME = pd.DataFrame({"a": np.arange(20) / 4, "y": np.arange(20) % 2})


@pytest.mark.filterwarnings("ignore::headrace.DataWarning")
@pytest.mark.parametrize("chain", ["json", "json(a, y)"])
@pytest.mark.parametrize("index", [range(20), [f"row {n}" for n in range(20)]])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_a_table_in_one_object_is_told_to_be_one(save, orient, index, chain):
    frame = FRAME.set_axis(index)
    try:
        with Reader(save(frame.to_json(orient=orient), ".json"), chain) as reader:
            said = reader.stats().notes
    except (DataError, ValueError) as refusal:
        said = str(refusal)
    assert 'write the table with orient="records"' in said
    assert read_clean(save(frame.to_json(orient="records")), chain) == frame.to_dict("list")


def test_so_are_a_series_and_several_parts(save):
    assert "whole table" in read(save(FRAME["a"].to_json()), "json").note()
    parts = [save(part.to_json()) for part in (FRAME[:10], FRAME[10:])]
    assert "whole table" in read(parts, "json(a, y)").note()


def test_records_of_objects_are_no_table(save):
    assert len(read_clean(save(FRAME.to_json()), "json(a:bytes, y.3)")["a"]) == 1
    line = {"from": {"x": 1, "y": 2}, "to": {"x": 3, "y": 4}}
    assert read_clean(save(lines(line, line)), "json")["to.x"] == [3, 3]

"""A JSON array as a file of records, against Python's json module."""

import gzip
import json
import os
import random
import subprocess

import pandas as pd
import pytest
from headrace import DataError, Reader

from tests.support.samples import read, read_clean

RNG = random.Random(1)
OBJECTS = [
    {"n": n, "s": "".join(RNG.choices('a "\\\n,[]{}é', k=RNG.randrange(30))), "m": [[], {"k": [n]}]}
    for n in range(1500)
]
STYLES = {
    "one line": json.dumps(OBJECTS).encode(),
    "tight": json.dumps(OBJECTS, separators=(",", ":"), ensure_ascii=False).encode(),
    "indented": json.dumps(OBJECTS, indent=2).encode() + b"\n",
    "windows": (" \n" + json.dumps(OBJECTS, indent="\t")).replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": json.dumps(OBJECTS, indent=4, ensure_ascii=False).encode("utf-16"),
    "gzip": gzip.compress(json.dumps(OBJECTS, indent=1).encode()),
    "pandas": pd.DataFrame(OBJECTS).to_json(orient="records").encode(),
}
WANTED = [(one["n"], one["s"]) for one in OBJECTS]


@pytest.fixture
def saved(tmp_path):
    def write(content, name="a.json"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def pairs(samples):
    return list(zip(samples["n"], samples.texts("s"), strict=True))


@pytest.mark.parametrize("style", STYLES)
def test_elements_are_the_records(saved, style):
    path = saved(STYLES[style])
    assert pairs(read_clean(path, "json(n, s)")) == WANTED
    shuffled = pairs(read_clean(path, "json(n, s)", shuffle=True, buffer_size=64))
    assert shuffled != WANTED
    assert sorted(shuffled) == WANTED


@pytest.mark.parametrize(
    ("style", "mode"), [("indented", "buffer"), ("gzip", "buffer"), ("windows", "global")]
)
def test_ranks_share_it_and_a_state_goes_on(saved, style, mode):
    path = saved(STYLES[style])
    order = {"shuffle": True, "shuffle_mode": mode, "world_size": 3}
    ranks = [read_clean(path, "json(n, s)", rank=rank, **order) for rank in range(3)]
    assert sorted(pair for samples in ranks for pair in pairs(samples)) == WANTED
    with Reader(path, "json(n)", batch_size=50, rank=1, **order) as first:
        batches = iter(first)
        for _ in range(3):
            next(batches)
        with Reader(path, "json(n)", batch_size=50, rank=1, **order) as second:
            second.load_state_dict(first.state_dict())
            rest = [batch["n"].tolist() for batch in second]
        assert rest
        assert rest == [batch["n"].tolist() for batch in batches]


def test_arrays_lines_and_empty_arrays_may_share_a_source(saved):
    contents = ["[]", '[{"n": 0}, {"n": 1}]', '{"n": 2}\n', " [\n]\n", '[{"n": 3}]']
    paths = [saved(content, f"{n}.json") for n, content in enumerate(contents)]
    samples = read_clean(paths, "json", meta=True)
    assert samples["n"] == [0, 1, 2, 3]
    assert samples.texts("_key")[:3] == [f"{paths[1]}:0", f"{paths[1]}:1", f"{paths[2]}:1"]


def test_without_json_it_has_lines_unless_the_format_says_otherwise(saved):
    path = saved('[[1, 2],\n "a,]", 3]\n')
    assert read_clean(path).texts() == ["[[1, 2],", ' "a,]", 3]']
    assert read_clean(path, format="text(json_array=true)").texts() == ["[1, 2]", '"a,]"', "3"]


def test_the_advice_for_zipped_arrays_works(saved):
    paths = [saved('[{"n": 1}, {"n": 2}]'), saved("x\ny\n", "b.txt")]
    with pytest.raises(DataError, match=r"give the format text\(json_array=true\)"):
        read(paths[:1], "json(in=a)", names=["a"])
    samples = read_clean(paths, "json(in=a)", names=["a", "b"], format="text(json_array=true)")
    assert samples == {"n": [1, 2], "b": [b"x", b"y"]}


@pytest.mark.parametrize(
    ("content", "message", "kept"),
    [
        ('[{"n": 1}, {"n": 2', "offset 11: the file is cut off", [1]),
        ('[{"n": 1},', "offset 10: the file is cut off", [1]),
        ('[{"n": 1}]\n[{"n": 2}]\n', "offset 11: text follows the end of the JSON array", [1]),
        ('[{"n": 1}, {"n" 2}, 7, {"n": 3}]', "offset 11: json: byte 6: expected ':'", [1, 3]),
        ('[{"n": 1}, {"n": "' + "x" * 9000 + '"}, {"n": 3}]', r"max_record_bytes \(99\)", [1]),
    ],
    ids=range(5),
)
def test_damage_is_located(saved, content, message, kept):
    path = saved(content)
    with pytest.raises(DataError, match=message):
        read(path, "json(n:int64)", max_record_bytes=99)
    assert read(path, "json(n:int64)", max_record_bytes=99, on_error="skip")["n"] == kept


def test_memory_does_not_grow_with_the_array(headrace, saved):
    element = json.dumps({"n": 1, "s": "x" * 4000}) + ","
    megabytes = gzip.compress(element.encode() * 1000, 1)
    peaks = []
    for count in (4, 64):
        path = saved(gzip.compress(b"[") + megabytes * count + gzip.compress(b'{"n": 2}]'))
        command = headrace.command("check", path, parser_chain="json(n)", threads=2)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            assert f"{count * 1000 + 1} good" in process.stdout.read().replace(",", "")
            peaks.append(os.wait4(process.pid, 0)[2].ru_maxrss)
    assert peaks[1] - peaks[0] < 60 << 10


@pytest.mark.parametrize("style", ["one line", "indented"])
def test_peek_suggests_json(headrace, saved, style):
    path = saved(
        json.dumps([{"n": n} for n in range(9)], indent=2 if style == "indented" else None)
    )
    chain = headrace.json("peek", path)["suggested_chain"]
    assert read_clean(path, chain)["n"] == list(range(9))

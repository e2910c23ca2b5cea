"""`headrace stats`, against NumPy, polars and Python's own counting."""

import json
import os
import pty
import re
import statistics
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

WRITERS = {
    "csv": "write_csv",
    "jsonl": "write_ndjson",
    "arrow": "write_ipc",
    "parquet": "write_parquet",
}
GOLDEN = Path(__file__).with_name("golden.stats.json")


@pytest.fixture
def stats(headrace):
    """`stats(SOURCE, ...)` gives the columns by name."""

    def run(*sources, **flags):
        return {each["name"]: each for each in headrace.json("stats", *sources, **flags)["columns"]}

    return run


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    columns = {
        "real": rng.normal(5, 3, rows).astype(np.float32).astype(float),
        "whole": rng.integers(-4, 5, rows),
        "id": rng.integers(2**62, 2**62 + 50, rows),
        "word": rng.choice(["a", "b c", 'q"\\', "größer", "x\ny"], rows),
    }
    return pl.DataFrame(
        {
            name: [
                None if n and rng.random() < 0.1 else value
                for n, value in enumerate(values.tolist())
            ]
            for name, values in columns.items()
        }
        | {"row": range(rows)}
    )


def save(frame, folder, kind):
    getattr(frame, WRITERS[kind])(folder / f"table.{kind}")
    return folder / f"table.{kind}"


def assert_describes(column, series):
    present = series.drop_nulls()
    assert (column["count"], column["missing"]) == (len(present), series.null_count())
    assert (column["exact"], column["distinct"]) == (True, present.n_unique())
    counts = sorted(Counter(present).items(), key=lambda pair: (-pair[1], pair[0]))
    counts = counts[: 10 if series.dtype.is_float() else 1000]
    assert column["values"] == [list(pair) for pair in counts]
    assert column["unlisted"] == len(present) - sum(count for _, count in counts)
    if series.dtype.is_numeric():
        assert (column["min"], column["max"]) == (present.min(), present.max())
        reals = present.cast(float).to_list()
        assert column["mean"] == pytest.approx(statistics.fmean(reals), rel=1e-12)
        assert column["std"] == pytest.approx(statistics.pstdev(reals), rel=1e-12)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_table_with_gaps_needs_no_chain(tmp_path, stats, kind):
    frame = table(1500)
    columns = stats(save(frame, tmp_path, kind))
    assert set(columns) == set(frame.columns)
    for name in frame.columns:
        assert_describes(columns[name], frame[name])


def test_a_split_and_a_chain_decide_what_is_counted(tmp_path, stats, dump):
    frame = table(400)
    path = save(frame, tmp_path, "csv")
    chain = "csv(label=whole, ints=[id, row], text=word, dtype=float64) | filter(min=100, in=row)"
    rows = dump(path, parser_chain=chain + " | fill_missing(0)", split="0:0.7")["row"]
    assert 150 < len(rows) < 270
    columns = stats(path, parser_chain=chain, split="0:0.7")
    assert [(name, each["field"]) for name, each in columns.items()][:2] == [
        ("real", "x"),
        ("whole", "label"),
    ]
    for name in ("real", "id", "word"):
        assert_describes(columns[name], frame[rows][name])


def test_threads_batches_and_tiers_change_no_byte(tmp_path, headrace):
    path = save(table(6000), tmp_path, "csv")
    runs = [
        {"threads": 1},
        {"threads": 3, "batch_size": 7},
        {"batch_size": 64, "last_batch": "pad", "meta": True},
        {"env": {"HEADRACE_CPU": "c"}},
    ]
    printed = {headrace("stats", path, json=True, values=5, **flags).stdout for flags in runs}
    assert len(printed) == 1
    assert '"exact": false' in printed.pop()


@pytest.mark.parametrize("as_text", [False, True])
def test_counts_that_are_not_exact_say_so_and_keep_their_bounds(tmp_path, stats, as_text):
    values = np.random.default_rng(1).zipf(1.3, 20_000) % 10**6
    values = [f"v{value}" if as_text else value for value in values.tolist()]
    path = save(pl.DataFrame({"v": values}), tmp_path, "jsonl")
    column, counts = stats(path, values=25)["v"], Counter(values)
    assert (column["exact"], column["distinct"]) == (False, None)
    assert 0 < column["count_error"] <= len(values) / 100
    listed = dict(column["values"])
    assert all(
        0 <= counts[value] - count <= column["count_error"] for value, count in listed.items()
    )
    frequent = {value for value, count in counts.items() if count > 2 * column["count_error"]}
    assert len(frequent) > 5
    assert frequent <= set(listed)


def test_a_large_mean_costs_no_digits_and_a_constant_has_no_deviation(tmp_path, stats):
    small = np.random.default_rng(2).integers(0, 8, 5000) / 4
    np.save(tmp_path / "a.npy", np.stack([small + 2.0**32, np.full(5000, 0.1), small * 1e300], 1))
    columns = stats(tmp_path / "a.npy")
    assert columns["data[0]"]["std"] == pytest.approx(small.std(), rel=1e-6)
    assert (columns["data[1]"]["mean"], columns["data[1]"]["std"]) == (0.1, 0)
    assert (columns["data[2]"]["std"], columns["data[2]"]["max"]) == (None, 1.75 * 1e300)


def test_infinities_and_sequences(tmp_path, stats):
    (tmp_path / "a.txt").write_text("1 inf -0.0\n\nnan 0 -inf 3\n")
    column = stats(tmp_path / "a.txt", parser_chain="floats")["values"]
    assert [column[key] for key in ("count", "missing", "infinite", "mean")] == [6, 1, 2, 1]
    assert column["values"] == [[0, 2], [1, 1], [3, 1]]


def test_images_have_a_column_for_each_channel(photos, stats):
    pixels = np.concatenate(
        [np.asarray(Image.open(path)).reshape(-1, 3) for path in photos.rglob("*.jpg")]
    )
    columns = stats(photos)
    assert [columns[f"image[{c}]"]["mean"] for c in range(3)] == pytest.approx(pixels.mean(0))
    assert columns["label"]["values"] == [[0, 3], [1, 3]]


def test_text_stays_text_and_what_is_no_text_is_not_listed(tmp_path, headrace):
    odd = ['"}], "x": [', "\\u0041\\", "\x01\x7f\u2028", "%s%n", "😀"]
    rows = [{'na"me\n': [value, value]} for value in [*odd, "x" * 257, "a\0b"]]
    (tmp_path / "a.jsonl").write_bytes(
        "".join(json.dumps(row) + "\n" for row in rows).encode() + b'{"na\\"me\\n": ["\xe9"]}\n'
    )
    done = headrace("stats", tmp_path / "a.jsonl", "-o", tmp_path / "s.json", parser_chain="json")
    (column,) = json.loads((tmp_path / "s.json").read_bytes())["columns"]
    assert column["name"] == 'na"me\n'
    assert dict(column["values"]) == dict.fromkeys(odd, 2)
    assert (column["unlisted"], column["exact"]) == (5, False)
    assert "--encoding" in done.stderr
    assert "\x01" not in done.stdout


def test_a_dirty_cell_among_numbers_is_named(tmp_path, headrace):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n#DIV/0!,3\n4,5\n6,7\n")
    said = headrace("stats", tmp_path / "a.csv").stderr
    assert "'a' is text and so has no mean" in said
    assert "unlike '#DIV/0!'" in said


def test_a_chain_that_pads_is_read_as_it_is(tmp_path, stats):
    (tmp_path / "a.txt").write_text("1 2 3\n4\n")
    assert stats(tmp_path / "a.txt", parser_chain="ints | pad_sequence")["ids"]["mean"] == 2.5


def test_the_golden_file_is_written(tmp_path, headrace):
    rows = ["area,rooms,town", "50,2,Oslo", "70,3,Zürich", ',3,"St ""A"""', "50,NA,Oslo", "70,5,"]
    (tmp_path / "homes.csv").write_text("\n".join(rows) + "\n")
    chain = "csv(ints=rooms, text=town)"
    said = headrace(
        "stats", tmp_path / "homes.csv", "-o", tmp_path / "new" / "s.json", parser_chain=chain
    )
    assert (tmp_path / "new" / "s.json").read_bytes() == GOLDEN.read_bytes()
    assert "mean 60, std 10, from 50 to 70" in said.stdout
    assert said.stderr == ""


def test_a_failure_leaves_the_old_file_and_the_source(tmp_path, headrace):
    source, old = tmp_path / "a.txt", tmp_path / "s.json"
    source.write_text("1\n2\nx\n")
    old.write_text("old")
    assert "a.txt:3" in headrace("stats", source, "-o", old, parser_chain="ints", status=1).stderr
    assert "is a source" in headrace("stats", source, "-o", source, status=2).stderr
    assert "no regular file" in headrace("stats", source, "-o", tmp_path, status=2).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a.txt": "1\n2\nx\n",
        "s.json": "old",
    }


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("share", [0.1, 0.9])
def test_peeks_advice_on_gaps_works(tmp_path, headrace, dump, kind, share):
    gaps = np.random.default_rng(3).random(80) < share
    frame = pl.DataFrame({"a": [None if gap else n for n, gap in enumerate(gaps)], "b": range(80)})
    path = save(frame, tmp_path, kind)
    seen = json.loads(headrace("peek", path, json=True, status=None).stdout)
    assert 'put standardize("stats.json") before it' in seen["note"]
    headrace("stats", path, "-o", "stats.json", cwd=tmp_path)
    plain = seen["suggested_chain"] + " | fill_missing(0)" * (kind == "csv")
    advised = plain.replace("fill_missing", f'standardize("{tmp_path}/stats.json") | fill_missing')
    for chain in (plain, advised):
        x = dump(path, parser_chain=chain + " | stack")["x"]
        assert (x[gaps, 0] == 0).all()
        assert (abs(x.mean(0)).max() < 1e-6) == (chain == advised)


def test_json_that_is_mostly_gaps_passes_check(tmp_path, headrace):
    (path := tmp_path / "t.jsonl").write_text('{"a": 1}\n{"b": 2}\n{"c": 3}\n')
    done = headrace("check", path)
    assert "3 good samples" in done.stdout
    assert "--parser-chain 'json(a, b, c) | fill_missing(0)'" in done.stderr


def test_the_bar_shows_the_share_of_a_text_whose_lines_are_not_counted(tmp_path, headrace):
    """The pass would take minutes. It is ended once the bar has been drawn."""
    (tmp_path / "t.txt").write_text("7\n" * (1 << 21))
    command = headrace.command("stats", *["t.txt"] * 900, parser_chain="ints", threads=1)
    ours, theirs = pty.openpty()
    with subprocess.Popen(command, stderr=theirs, env={"TERM": "xterm"}, cwd=tmp_path) as process:
        os.close(theirs)
        shown = b""
        try:
            while b" samples" not in shown:
                shown += os.read(ours, 1 << 16)
        finally:
            process.kill()
            os.close(ours)
    percent, samples = map(int, re.search(rb"\] +(\d+)%  (\d+) samples", shown).groups())
    assert percent <= 1 + 200 * samples / (900 << 21)

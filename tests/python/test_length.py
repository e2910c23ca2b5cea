"""len() is what a loop gives, or it raises."""

import gzip
import random

import numpy as np
import pytest
from headrace import DataWarning, Reader

ROWS = 41
# A line of each kind of text, and lines that hold no sample.
TEXTS = {
    "csv(label=y)": ("a,y\n", "{0},{0}\n", ["\n", ",\n", "a,y\n"]),
    "json": ("", '{{"a": {0}}}\n', ["\n", "  \n"]),
    "libsvm": ("", "1 1:{0}\n", ["\n", "# remark\n"]),
    "criteo": ("", "1\t{0}" + "\t" * 38 + "\n", ["\n"]),
    "multislot(a:int64)": ("", "1 {0}\n", ["\n"]),
    "ints": ("", "{0} 1 2\n", ["\n"]),
}


def write_text(path, chain, blanks=0, rng=None):
    header, line, others = TEXTS[chain]
    lines = [line.format(row) for row in range(ROWS)]
    for _ in range(blanks):
        lines.insert(rng.randint(1, len(lines)), rng.choice(others))
    data = (header + "".join(lines)).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def draw_source(rng, folder, seed):
    if rng.random() < 0.7:
        chain = rng.choice(list(TEXTS))
        path = folder / f"{seed}.{rng.choice(['txt', 'txt', 'txt.gz'])}"
        write_text(path, chain, rng.choice([0, 1, 9]), rng)
        return path, chain + rng.choice(["", "", " | cache"])
    np.save(folder / "rows.npy", np.arange(ROWS))
    steps = [None, "filter(min=9)", [lambda row: row], "cache"]
    return rng.choice([folder / "rows.npy", range(ROWS)]), rng.choice(steps)


def draw_options(rng):
    ranks = rng.randint(1, 5)
    choices = [
        {"shuffle": True},
        {"shuffle": True, "shuffle_mode": "global"},
        {"meta": True},
        {"meta": True},
        {"split": "0.1:0.8"},
        {"limit": rng.randint(1, 50)},
        {"weights": [1]},
        {"epochs": 2},
        {"on_error": "skip"},
        {"last_batch": rng.choice(["drop", "pad", "short"])},
        {"rank": rng.randrange(ranks), "world_size": ranks},
        {"steps_per_epoch": rng.randint(1, 30), "refill": rng.random() < 0.5},
        rng.choice([{"bucket_by": "ids"}, {"batch_tokens": 9}, {"pack_length": 5}]),
    ]
    options = {"batch_size": rng.choice([1, 1, 4, 7])}
    for choice in rng.sample(choices, rng.randint(1, 4)):
        options |= choice
    return options


@pytest.mark.filterwarnings("ignore::headrace.DataWarning")
def test_len_is_what_each_loop_gives_or_raises(tmp_path):
    known = unknown = 0
    for seed in range(400):
        rng = random.Random(seed)
        source, chain = draw_source(rng, tmp_path, seed)
        options = draw_options(rng)
        try:
            reader = Reader(source, chain, threads=2, seed=seed, **options)
        except ValueError:
            continue  # The options do not go together.
        with reader:
            if seed % 2:
                next(iter(reader), None)
            try:
                length = len(reader)
            except TypeError:
                unknown += 1
                continue
            known += 1
            loops = [sum(1 for _ in reader) for _ in range(2)]
            assert loops == [length] * 2, (seed, chain, options)
    assert known > 100
    assert unknown > 30


@pytest.mark.parametrize("chain", TEXTS)
@pytest.mark.parametrize("blanks", [0, 5])
def test_counted_text_has_a_len_with_or_without_blank_lines(tmp_path, chain, blanks):
    path = write_text(tmp_path / "rows.txt", chain, blanks, random.Random(0))
    reader = Reader(path, chain, shuffle=True, shuffle_mode="global")
    assert len(reader) == sum(1 for _ in reader) == ROWS + blanks * (chain == "ints")


@pytest.mark.parametrize("name", ["rows.csv", "rows.csv.gz"])
def test_uncounted_text_is_told_how_to_get_a_len(tmp_path, name):
    path = write_text(tmp_path / name, "csv(label=y)")
    with pytest.raises(TypeError, match="meta=true counts"):
        len(Reader(path, "csv(label=y)"))
    assert len(Reader(path, "csv(label=y)", meta=True)) == ROWS
    with pytest.raises(TypeError, match="a record is not one row"):
        len(Reader(write_text(tmp_path / name, "ints"), "ints", pack_length=5))


def odd(number):
    return number if number % 2 else None


def test_a_loop_that_falls_short_of_len_says_so_and_then_there_is_none(numbers):
    reader = Reader(numbers, [odd], batch_size=10)
    assert len(reader) == 10
    with pytest.warns(DataWarning, match="gave 5 batches, not the 10 .* steps_per_epoch"):
        assert sum(1 for _ in reader) == 5
    with pytest.raises(TypeError, match="gave 5 batches"):
        len(reader)
    reader = Reader(numbers, [odd], batch_size=10, steps_per_epoch=4)
    assert len(reader) == sum(1 for _ in reader) == 4


@pytest.mark.filterwarnings("error")
def test_nothing_is_said_of_a_len_that_was_never_asked_or_of_part_of_a_loop(numbers):
    reader = Reader(numbers, [odd], batch_size=10)
    assert sum(1 for _ in reader) == 5
    with pytest.raises(TypeError, match="gave 5 batches"):
        len(reader)
    reader = Reader(numbers, [lambda number: number], batch_size=10)
    assert len(reader) == 10
    next(iter(reader))
    reader.load_state_dict(reader.state_dict())
    assert [sum(1 for _ in reader) for _ in range(2)] == [9, 10]
    next(iter(reader))
    assert sum(1 for _ in reader) == len(reader) == 10


def test_a_source_that_is_too_large_is_searched_only_at_its_start(tmp_path):
    """The first records are large, and tell that all together would be 2 GB."""
    path = tmp_path / "rows.jsonl"
    rows = f'{{"a": "{"x" * 10000}"}}\n' * 1024 + '{"a": "x"}\n' * 200000
    path.write_text(rows + "\n")
    assert len(Reader(path, "json", meta=True)) == 201025
    path.write_text("\n" + rows)
    with pytest.raises(TypeError, match="too large to search"):
        len(Reader(path, "json", meta=True))

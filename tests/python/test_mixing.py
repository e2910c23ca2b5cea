"""Sources that are read apart and mixed: source_chains, source_formats and weights_by."""

import gzip
import itertools
import json
import os
import random
import re
import shutil
from collections import Counter
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from headrace import DataError, DataWarning, Reader

# A document's tokens all have its number, which is below this.
PER_SOURCE = 100_000
CHAINS = {"txt": "ints", "gz": "json(ids)", "parquet": "select(ids)"}
AS_INT64 = {kind: chain + " | cast(int64)" for kind, chain in CHAINS.items()}


def write_source(folder, number, kind, lengths, files=1):
    documents = [[number * PER_SOURCE + row] * length for row, length in enumerate(lengths)]
    folder = folder / f"source{number}"
    folder.mkdir()
    for part in range(files):
        own = documents[len(documents) * part // files : len(documents) * (part + 1) // files]
        if kind == "parquet":
            table = pa.table({"ids": pa.array(own, pa.list_(pa.int64())), "extra": range(len(own))})
            pq.write_table(table, folder / f"{part}.parquet", row_group_size=50)
        elif kind == "gz":
            lines = "".join(json.dumps({"ids": ids}) + "\n" for ids in own)
            (folder / f"{part}.jsonl.gz").write_bytes(gzip.compress(lines.encode(), 1))
        else:
            lines = "".join(" ".join(map(str, ids)) + "\n" for ids in own)
            (folder / f"{part}.txt").write_text(lines)
    return folder


def rows_of(batch):
    values, offsets = np.asarray(batch["ids"]), batch["ids"].lod[0]
    return [values[start:end].tolist() for start, end in itertools.pairwise(offsets)]


def documents(reader, batches=None):
    return [row for batch in itertools.islice(reader, batches) for row in rows_of(batch)]


def plain(batches):
    return [{name: np.asarray(field).tolist() for name, field in b.items()} for b in batches]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Options for a large source of short documents, one of long ones, and a small one."""
    folder, rng = tmp_path_factory.mktemp("corpus"), random.Random(0)
    shapes = [("parquet", 900, 12, 2), ("gz", 300, 200, 3), ("txt", 17, 40, 1)]
    return {
        "sources": [
            write_source(folder, i, kind, [rng.randint(2, most) for _ in range(count)], files)
            for i, (kind, count, most, files) in enumerate(shapes)
        ],
        "source_chains": [AS_INT64[kind] for kind, *_ in shapes],
        "weights": [5, 3, 2],
    }


def model(sources, source_chains, weights, weights_by=None, seed=0, epochs=1, **shared):
    """An epoch's documents and their sources, from readers of each source alone."""

    def passes(number):
        with Reader(
            sources[number], source_chains[number], seed=seed + number, batch_size=64, **shared
        ) as alone:
            while True:
                yield documents(alone)

    everything = [passes(number) for number in range(len(sources))]
    left = [[] for _ in sources]
    given = [0] * len(sources)
    weighted = [number for number, weight in enumerate(weights) if weight]
    unfinished = set(weighted)
    while unfinished or epochs == "forever":
        turn = min(weighted, key=lambda number: Fraction(2 * given[number] + 1, weights[number]))
        left[turn] = left[turn] or next(everything[turn])[::-1]
        document = left[turn].pop()
        if not left[turn]:
            unfinished.discard(turn)
        given[turn] += len(document) if weights_by else 1
        yield document


def random_mixture(folder, rng):
    """The options that shape a stream. Some records are filtered out, and some are bad."""
    count = rng.randint(1, 4)
    kinds = [rng.choice(list(CHAINS)) for _ in range(count)]
    sources, chains = [], []
    for number, kind in enumerate(kinds):
        lengths = [5] * 3 + [rng.randint(1, 30) for _ in range(rng.choice([0, 20, 300]))]
        sources.append(write_source(folder, number, kind, lengths, rng.randint(1, 3)))
        chains.append(AS_INT64[kind] + rng.choice(["", " | filter(max_length=15)"]))
        if kind == "txt" and rng.random() < 0.7:
            with (sources[-1] / "0.txt").open("a") as file:
                file.write("bad\n7 7\nworse\n")
    weights = [rng.choice([0, 1, 2, 7]) for _ in kinds]
    weights[rng.randrange(count)] = 3
    return {
        "sources": sources,
        "source_chains": chains,
        "weights": weights,
        "weights_by": rng.choice([None, "ids"]),
        "shuffle": rng.random() < 0.7,
        "buffer_size": rng.choice([16, 8192]),
        "seed": rng.randrange(1000),
        "on_error": "skip",
        "on_skip": lambda why: None,
    }


def random_speed(rng):
    """Options that may change no byte."""
    return {
        "threads": rng.choice([1, 2, 5]),
        "prefetch": rng.choice([1, 2, 9]),
        "memory_limit": rng.choice([None, 1000, "1M"]),
    }


@pytest.mark.parametrize("seed", range(25))
def test_an_epoch_is_that_of_the_model(tmp_path, seed):
    rng = random.Random(seed)
    options = random_mixture(tmp_path, rng)
    with Reader(**options, **random_speed(rng), batch_size=rng.choice([1, 7, 100])) as reader:
        got = documents(reader)
        stats = reader.stats()
    assert got == list(model(**options))
    good = [row for row in got if row != [7, 7]]
    if good == got:
        for number, source in enumerate(stats.sources):
            own = [row for row in got if row[0] // PER_SOURCE == number]
            assert (source.samples, source.tokens) == (len(own), sum(map(len, own)))
    assert [source.passes > 0 for source in stats.sources] == [w > 0 for w in options["weights"]]


GROUPINGS = [
    {"batch_size": 5},
    {"batch_size": 4, "bucket_by": "ids", "bucket_size": 20},
    {"batch_size": 2, "pack_length": 16},
    {"batch_size": 2, "pack_length": 16, "pack": "cut"},
    {"batch_size": 2, "pack_length": 32, "pack": "whole", "pack_window": 8},
]
ENDINGS = [
    {"epochs": "forever"},
    {"epochs": 50},
    {"epochs": 50, "limit": 45},
    {"epochs": 50, "steps_per_epoch": 7},
    {"epochs": "forever", "rank": 1, "world_size": 2},
]


@pytest.mark.parametrize("seed", range(25))
def test_any_state_goes_on_exactly(tmp_path, seed):
    rng = random.Random(seed)
    options = random_mixture(tmp_path, rng) | GROUPINGS[seed % 5] | ENDINGS[seed // 5]
    batches, states = [], []
    with Reader(**options, **random_speed(rng)) as reader:
        for batch in itertools.islice(reader, 40):
            batches += plain([batch])
            states.append(reader.state_dict())
    with Reader(**options, **random_speed(rng)) as reader:
        for stop in rng.sample(range(len(batches)), 6):
            reader.load_state_dict(states[stop])
            rest = batches[stop + 1 :][:10]
            assert plain(itertools.islice(reader, len(rest))) == rest


def test_token_shares_are_met_and_small_sources_repeat_in_new_orders(corpus):
    with Reader(
        **corpus, weights_by="ids", shuffle=True, epochs="forever", batch_size=100
    ) as reader:
        got = documents(reader, 100)
        sources = reader.stats().sources
    tokens = Counter()
    for row in got:
        tokens[row[0] // PER_SOURCE] += len(row)
    assert [tokens[i] / tokens.total() for i in range(3)] == pytest.approx([0.5, 0.3, 0.2], 0.005)
    assert [source.tokens for source in sources] == [tokens[i] for i in range(3)]
    assert [source.format for source in sources] == ["parquet", "text", "text"]
    assert [source.source for source in sources] == list(map(str, corpus["sources"]))
    small = [row[0] - 2 * PER_SOURCE for row in got if row[0] >= 2 * PER_SOURCE]
    passes = [tuple(small[at : at + 17]) for at in range(0, len(small) - 17, 17)]
    assert all(sorted(each) == list(range(17)) for each in passes)
    assert len(set(passes)) == len(passes) == sources[2].passes > 20


def test_an_epoch_can_be_named_and_differs_from_the_last(corpus):
    with Reader(**corpus, shuffle=True, batch_size=50) as reader:
        first, second = documents(reader), documents(reader)
        reader.set_epoch(1)
        assert documents(reader) == second != first
    assert len({row[0] for row in second}) == 900 + 300 + 17


def test_meta_tells_source_index_and_key(corpus):
    with Reader(**corpus, parser_chain="truncate(1)", meta=True, shuffle=True, batch_size=60) as r:
        batch = next(iter(r))
    assert list(batch) == ["ids", "_index", "_key", "_source"]
    sources, indexes = np.asarray(batch["_source"]), np.asarray(batch["_index"])
    assert (sources * PER_SOURCE + indexes).tolist() == np.asarray(batch["ids"]).tolist()
    for source, key in zip(sources, batch["_key"], strict=True):
        assert os.fsdecode(key).startswith(str(corpus["sources"][source]))


def test_ranks_share_each_pass_and_each_meets_the_weights(corpus):
    seen = []
    for rank in range(3):
        with Reader(
            **corpus, shuffle=True, epochs="forever", batch_size=100, rank=rank, world_size=3
        ) as reader:
            got = [row[0] for row in documents(reader, 3)]
        assert Counter(number // PER_SOURCE for number in got) == {0: 150, 1: 90, 2: 60}
        seen += [number for number in got if number < 2 * PER_SOURCE]
    assert len(set(seen)) == len(seen)


def test_a_source_with_fewer_records_than_ranks_reaches_them_all(tmp_path):
    sources = [write_source(tmp_path, i, kind, [3, 3]) for i, kind in enumerate(CHAINS)]
    for rank in range(5):
        with Reader(
            sources,
            source_chains=list(AS_INT64.values()),
            weights=[1, 1, 1],
            steps_per_epoch=2,
            batch_size=9,
            rank=rank,
            world_size=5,
        ) as reader:
            assert [row[0] // PER_SOURCE for row in documents(reader)] == [0, 1, 2] * 6


def test_another_ranks_state_is_replayed(corpus):
    options = corpus | {"shuffle": True, "epochs": "forever", "batch_size": 8, "world_size": 2}
    with Reader(**options, rank=0) as first, Reader(**options, rank=1) as second:
        documents(first, 30)
        expected = documents(second, 35)[30 * 8 :]
        second.load_state_dict(first.state_dict())
        assert documents(second, 5) == expected


def test_parser_chain_runs_first_where_it_makes_the_field(corpus):
    with Reader(**corpus, weights_by="ids", batch_size=50) as reader:
        expected = documents(reader, 5)
    own = [chain + " | rename(ids, raw)" for chain in corpus["source_chains"]]
    options = corpus | {"source_chains": own, "weights_by": "ids", "batch_size": 50}
    with Reader(**options, parser_chain="rename(raw, ids)") as reader:
        assert documents(reader, 5) == expected


def test_parser_chain_and_formats_without_source_chains(tmp_path):
    (tmp_path / "a.npy").write_text("1 1 1\n2 2 2\n")
    (tmp_path / "b.gz").write_bytes(gzip.compress(b"8\n9\n"))
    with Reader(
        [tmp_path / "a.npy", tmp_path / "b.gz"],
        "ints | pad_sequence(value=-1)",
        source_formats=["text", None],
        weights=[1, 1],
        weights_by="ids",
        batch_size=3,
    ) as reader:
        assert np.asarray(next(iter(reader))["ids"]).tolist() == [
            [1, 1, 1],
            [8, -1, -1],
            [9, -1, -1],
        ]


def test_source_chains_take_python_steps(corpus):
    chains = [[chain, lambda ids: ids[:1]] for chain in corpus["source_chains"]]
    chains[1].append(lambda ids: -ids)
    with Reader(**corpus | {"source_chains": chains}, batch_size=3) as reader:
        assert documents(reader, 1) == [[0], [-PER_SOURCE], [2 * PER_SOURCE]]


def test_rows_of_one_length_mix_with_ragged_ones(tmp_path):
    np.save(tmp_path / "rows.npy", np.arange(8).reshape(2, 4))
    (tmp_path / "a.txt").write_text("9 9\n")
    with Reader(
        [tmp_path / "rows.npy", tmp_path / "a.txt"],
        source_chains=["rename(data, ids)", "ints | cast(int64)"],
        weights=[1, 1],
        weights_by="ids",
        batch_size=10,
    ) as reader:
        assert documents(reader) == [[0, 1, 2, 3], [9, 9], [9, 9], [4, 5, 6, 7]]


@pytest.mark.parametrize(
    "chains",
    [
        ["", "json(ids)", "ints"],
        ["select(ids)", "json(ids) | cast(int32)", "ints"],
        ["select(ids) | cast(uint16)", "json(ids) | cast(uint16)", "ints"],
        ["select(ids)", "json(ids) | rename(ids, tokens)", "ints | cast(int32)"],
    ],
)
def test_the_advice_on_fields_works(corpus, chains):
    refusals = 0
    while refusals < 3:
        try:
            Reader(**corpus | {"source_chains": chains}).close()
            break
        except ValueError as refusal:
            refusals += 1
            pattern = r"add (?:a step such as )?(.*) to (?:each of )?source_chains(?:\[(\d)\])?$"
            step, which = re.search(pattern, str(refusal)).groups()
            for i in [int(which)] if which else range(3):
                chains[i] = f"{chains[i]} | {step}".removeprefix(" | ")
    assert 0 < refusals < 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": None}, "need weights"),
        ({"weights": [1, 1]}, "one weight per source: 2 for 3"),
        ({"source_chains": ["ints"]}, "source_chains must give one chain per source: 1 for 3"),
        ({"source_formats": ["", ""]}, "source_formats must give one format per source: 2 for 3"),
        ({"source_formats": ["", "", "tex"]}, r"source_formats\[2\]: .*no reader 'tex'"),
        ({"source_formats": [""] * 3, "format": "text"}, "either format or source_formats"),
        ({"source_chains": ["", "jsn", ""]}, r"source_chains\[1\]: .*no parser 'jsn'"),
        ({"source_chains": ["select(x)", "", ""]}, r"source_chains\[0\]: column 1: select"),
        ({"source_chains": ["mixup", "", ""]}, "move it to parser_chain"),
        ({"parser_chain": "cache"}, "to each of source_chains"),
        ({"weights_by": "id"}, "no field .id.; the sources give ids"),
        ({"world_size": 2}, "steps_per_epoch or epochs=forever"),
        ({"world_size": 2, "epochs": "forever", "limit": 9}, "limit only with steps_per_epoch"),
        ({"indices": [1]}, "indices go with neither"),
    ],
)
def test_mistakes_are_named(corpus, change, message):
    with pytest.raises(ValueError, match=message):
        Reader(**corpus | change)


def test_columns_of_another_order_are_refused_and_other_names_are_noted(tmp_path):
    for name, text in {"a": "p,q\n1,10\n", "b": "q,p\n20,2\n", "c": "r,s\n3,30\n"}.items():
        (tmp_path / f"{name}.csv").write_text(text)

    def rows(other, chain):
        sources = [tmp_path / "a.csv", tmp_path / other]
        with Reader(sources, source_chains=[chain] * 2, weights=[1, 1], batch_size=2) as reader:
            return plain(reader)[0]["x"]

    with pytest.raises(ValueError, match="columns of 'x' in different orders"):
        rows("b.csv", "csv")
    assert rows("b.csv", "csv(columns=[p, q])") == [[1, 10], [2, 20]]
    with pytest.warns(match="different names for the columns of 'x'"):
        assert rows("c.csv", "csv") == [[1, 10], [3, 30]]


def test_csv_after_the_mixing_is_refused_since_it_would_see_one_header(tmp_path):
    sources = [tmp_path / "a.csv", tmp_path / "b.csv"]
    sources[0].write_text("p,q\n1,10\n")
    sources[1].write_text("q,p\n20,2\n")
    with pytest.raises(ValueError, match="csv must know its source; move it"):
        Reader(sources, "csv", source_chains=["", ""], weights=[1, 1], on_error="skip")


@pytest.mark.filterwarnings("ignore::headrace.DataWarning")
@pytest.mark.parametrize("after_mixing", [False, True])
def test_max_errors_counts_a_bad_record_once_however_often_it_comes(tmp_path, after_mixing):
    sources = [tmp_path / "a.txt", tmp_path / "b.txt"]
    sources[0].write_text("1\nx\n2\n")
    sources[1].write_text("y\n3\n4\n5\nz\n")
    own, later = ("", "ints") if after_mixing else ("ints", None)
    options = {"weights": [1, 1], "epochs": "forever", "on_error": "skip", "shuffle": True}
    with Reader(sources, later, source_chains=[own] * 2, max_errors=3, **options) as reader:
        assert {row[0] for row in documents(reader, 200)} == {1, 2, 3, 4, 5}
        assert reader.stats().skipped > 50
    with (
        Reader(sources, later, source_chains=[own] * 2, max_errors=2, **options) as reader,
        pytest.raises(DataError, match=r"max_errors \(2\)"),
    ):
        documents(reader, 200)


def test_a_state_of_another_mixture_is_refused(corpus, tmp_path):
    with Reader(**corpus) as reader:
        documents(reader, 10)
        state = reader.state_dict()
        reader.load_state_dict(state)
        expected = documents(reader, 5)
    chains, sources = corpus["source_chains"], corpus["sources"]
    for term, change in {
        "weights": {"weights": [5, 3, 3]},
        "weights_by": {"weights_by": "ids"},
        "source_chains": {"source_chains": [*chains[:2], chains[2] + " | truncate(3)"]},
        "data": {"sources": [*sources[:2], write_source(tmp_path, 2, "txt", [1])]},
        "shuffle_mode": {"shuffle": True},
        "seed": {"seed": 1},
    }.items():
        with Reader(**corpus | change) as other, pytest.raises(ValueError, match=f" {term} "):
            other.load_state_dict(state)
    copies = [shutil.copytree(source, tmp_path / f"copy{i}") for i, source in enumerate(sources)]
    with Reader(**corpus | {"sources": copies}) as moved:
        moved.load_state_dict(state)
        assert documents(moved, 5) == expected


def test_bad_records_name_their_place_in_either_chain(tmp_path):
    (tmp_path / "a.txt").write_text("1\n2\n3\n")
    (tmp_path / "b.gz").write_bytes(gzip.compress(b"7\n\n8\nx\n9\n"))
    options = {"sources": [tmp_path / "a.txt", tmp_path / "b.gz"], "weights": [1, 1]}
    for own, shared in [("ints", None), ("", "ints")]:
        options |= {"source_chains": [own] * 2, "parser_chain": shared}
        with Reader(**options) as reader, pytest.raises(DataError) as failure:
            list(reader)
        assert re.fullmatch(rf"{tmp_path}/b.gz:4: ints: [^/]*", str(failure.value))
        with Reader(**options, on_error="skip") as reader, pytest.warns(DataWarning) as skips:
            assert [9] in documents(reader)
            assert reader.stats().skipped == 1
        assert str(failure.value) in str(skips[0].message)


def test_what_gives_nothing_fails_and_never_spins(tmp_path):
    (tmp_path / "good.txt").write_text("1 2\n")
    (tmp_path / "empty.jsonl").write_text('{"ids": [1]}\n' * 3)
    options = {"sources": [tmp_path / "good.txt", tmp_path / "empty.jsonl"], "epochs": "forever"}
    filtered = ["ints", "json(ids) | filter(min_length=2)"]
    with pytest.raises(DataError, match=r"empty\.jsonl: has a weight but gives no sample"):
        Reader(**options, source_chains=filtered, weights=[1, 1])
    with Reader(**options, source_chains=filtered, weights=[1, 0]) as reader:
        assert documents(reader, 3) == [[1, 2]] * 3
    options |= {"weights": [1, 1], "batch_size": 1000}
    emptied = ["ints", ["json(ids)", lambda ids: ids[:0]]]
    with (
        Reader(**options, source_chains=emptied, weights_by="ids") as reader,
        pytest.raises(DataError, match=r"empty\.jsonl: a whole pass has given this rank no token"),
    ):
        list(reader)
    with pytest.raises(DataError, match="no sample"):
        Reader(**options, source_chains=["ints", "json(ids)"], parser_chain="filter(min_length=3)")


def test_an_epoch_that_is_as_good_as_endless_is_given_up_too(tmp_path):
    (tmp_path / "a.txt").write_text("1\n" * 5000)
    options = {"source_chains": ["ints"] * 2, "weights": [1, 1e-30], "batch_size": 1000}
    with (
        Reader([tmp_path / "a.txt"] * 2, "filter(min_length=2)", **options) as reader,
        pytest.raises(DataError, match="1048576 draws in a row"),
    ):
        list(reader)


def test_the_command_takes_a_chain_for_each_source(corpus, headrace):
    chains = [
        f"--source-chains={chain} | filter(min_length=1, max=1e9)" for chain in CHAINS.values()
    ]
    words = [*reversed(corpus["sources"]), *chains, "--weights=2,3,5", "--weights-by=ids"]
    sources = headrace.json("bench", *words, epochs=1, batch_size=64)["sources"]
    tokens = [source["tokens"] for source in sources]
    assert [count / sum(tokens) for count in tokens] == pytest.approx([0.2, 0.3, 0.5], 0.01)
    assert min(source["passes"] for source in sources) == 1
    assert re.search(
        r"source2: \d+ samples, \d+ tokens", headrace("bench", *words, epochs=1).stdout
    )
    assert "ids" in headrace("peek", *words).stdout
    assert headrace.json("check", *words)["good"] == sum(source["samples"] for source in sources)

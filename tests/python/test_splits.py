"""Unions of splits, and `stratify`, against sets and counts."""

import gzip
from collections import Counter

import numpy as np
import pytest
from headrace import DataError, DataWarning, Reader

from tests.python.numbered import COUNT, IN_ORDER, SEEKING, epoch, interleaved, opener, steps

SIZES = [200, 50, 23, 10, 5]
LABELS = np.random.default_rng(0).permutation(np.repeat([7, 3, 0, 12, 5], SIZES))


def rest_of(fold, folds=5):
    return f"0:{fold / folds},{(fold + 1) / folds}:1"


def one_of(fold, folds=5):
    return f"{fold / folds}:{(fold + 1) / folds}"


@pytest.mark.parametrize("kind", SEEKING + IN_ORDER)
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_union_is_the_rest_of_a_fold(kind, shuffle, tmp_path):
    open_reader = opener(kind, tmp_path)
    for fold in (0, 2, 4):
        train = open_reader(split=rest_of(fold), shuffle=shuffle, split_seed=3)
        taken, left = epoch(train), epoch(open_reader(split=one_of(fold), split_seed=3))
        assert sorted(taken + left) == list(range(COUNT))
        assert train.records == len(taken)


def test_parts_may_come_in_any_order_and_touch(numbers):
    reader = Reader(numbers, split="0.1:0.5,0.8:1", shuffle=True, batch_size=7)
    expected = steps(reader)
    reader.set_epoch(0)
    next(iter(reader))
    same = Reader(numbers, split="0.8:1, 0.3:0.5, 0.1:0.3", shuffle=True, batch_size=7)
    same.load_state_dict(reader.state_dict())
    assert steps(same) == expected[1:]
    other = Reader(numbers, split="0.1:0.5,0.7:0.9", shuffle=True, batch_size=7)
    with pytest.raises(ValueError, match="split differs"):
        other.load_state_dict(reader.state_dict())


@pytest.mark.parametrize("split", ["0:0.5,", ",0:1", "0:0,1:1", "0:0.5,0.9:0.8", "0:0.5,0.4:1"])
def test_wrong_unions_are_refused(numbers, split):
    with pytest.raises(ValueError, match=r"rising fractions|overlap"):
        Reader(numbers, split=split)


def labelled(kind, folder):
    """The arguments of a reader whose record i has a label that stands for LABELS[i]."""
    if kind == "arrays":
        np.save(folder / "x.npy", np.zeros((len(LABELS), 2)))
        np.save(folder / "y.npy", LABELS.astype(np.uint8))
        return {"source": [folder / "x.npy", folder / "y.npy"], "names": ["x", "label"]}
    if kind in ("table", "parquet"):
        table = pytest.importorskip("pyarrow").table({"y": [f"c{n}" for n in LABELS]})
        pytest.importorskip("pyarrow.parquet").write_table(table, folder / "a.parquet", 100)
        source = table if kind == "table" else folder / "a.parquet"
        return {"source": source, "parser_chain": "rename(y, label)"}
    text = "x,kind\n" + "".join(f"1,c{n}\n" for n in LABELS)
    path = folder / ("a.csv.gz" if kind == "gzip" else "a.csv")
    path.write_bytes(gzip.compress(text.encode()) if kind == "gzip" else text.encode())
    return {"source": path, "parser_chain": "csv(label=kind)"}


@pytest.mark.parametrize("kind", ["arrays", "csv", "gzip", "table", "parquet"])
def test_each_fold_has_its_share_of_every_class(kind, tmp_path):
    options = {**labelled(kind, tmp_path), "stratify": True, "meta": True, "batch_size": 16}
    folds = [epoch(Reader(split=one_of(fold), **options), "_index") for fold in range(5)]
    assert sorted(index for fold in folds for index in fold) == list(range(len(LABELS)))
    for number, fold in enumerate(folds):
        counts = Counter(LABELS[fold])
        assert all(abs(counts[label] - size / 5) < 1 for label, size in Counter(LABELS).items())
        train = Reader(split=rest_of(number), shuffle=True, seed=number, **options)
        assert sorted(epoch(train, "_index")) == sorted(set(range(len(LABELS))) - set(fold))
        assert len(train) == -(-(len(LABELS) - len(fold)) // 16)
    assert epoch(Reader(split=one_of(0), split_seed=1, **options), "_index") != folds[0]
    # Frozen. It depends neither on the source's kind nor on what the labels are called.
    assert folds[0][:6] == [2, 5, 14, 15, 16, 19]


def test_small_classes_add_up_to_the_share(tmp_path):
    np.save(tmp_path / "y.npy", np.repeat(np.arange(1000), 3))
    for seed in range(5):
        options = {"split": "0.9:1", "stratify": True, "split_seed": seed}
        reader = Reader(tmp_path / "y.npy", "rename(data, label)", **options)
        assert abs(reader.records - 300) <= 3


@pytest.mark.parametrize("kind", ["arrays", "csv", "gzip"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_stratified_split_shards_and_resumes(kind, shuffle, tmp_path):
    options = {**labelled(kind, tmp_path), "stratify": True, "meta": True, "shuffle": shuffle}
    options |= {"split": rest_of(1), "batch_size": 4}

    def ids(reader):
        return ({**batch, "id": batch["_index"]} for batch in reader)

    ranks = [Reader(rank=rank, world_size=3, **options) for rank in range(3)]
    assert interleaved(map(ids, ranks)) == epoch(Reader(**options), "_index")
    expected = epoch(ranks[2], "_index")
    loop = iter(ranks[0])
    for _ in range(5):
        next(loop)
    resumed = Reader(rank=2, world_size=3, **options)
    resumed.load_state_dict(ranks[0].state_dict())
    assert epoch(resumed, "_index") == expected[20:]
    with pytest.raises(ValueError, match=r"stratify differs.*split_seed"):
        Reader(rank=2, world_size=3, split_seed=1, **options).load_state_dict(resumed.state_dict())


def test_the_command_stratifies_without_reading_a_file(dump, tmp_path):
    for name, count in (("a", 20), ("b", 10)):
        (tmp_path / name).mkdir()
        for number in range(count):
            (tmp_path / name / f"{number}.jpg").write_text("no picture")
    given = dump(tmp_path, split="0:0.3", stratify=True, format="folder")
    assert Counter(given["label"].tolist()) == {0: 6, 1: 3}


def test_a_bad_record_stops_it_unless_skipped(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "1,0\n1,1\n" * 10 + "1,2,3\n")
    options = {"parser_chain": "csv(label=y)", "split": "0:0.5", "stratify": True}
    with pytest.raises(DataError, match=r"stratify: .*a\.csv:22"):
        Reader(tmp_path / "a.csv", **options)
    reader = Reader(tmp_path / "a.csv", on_error="skip", on_skip=len, **options)
    assert Counter(epoch(reader, "label")) == {0: 5, 1: 5}


def test_what_it_needs_is_named(numbers):
    with pytest.raises(ValueError, match="stratify needs split"):
        Reader(numbers, stratify=True)
    with pytest.raises(ValueError, match=r"stratify: there is no field 'label'.*data.*rename"):
        Reader(numbers, split="0:0.5", stratify=True)
    with pytest.warns(DataWarning, match="100 different values in 100 records"):
        Reader(numbers, "rename(data, label)", split="0:0.5", stratify=True)

"""`sampler=`, against what torch's DataLoader does with the same sampler."""

import itertools
import pickle

import numpy as np
import pytest
from headrace import DataError, DataWarning, Reader

from tests.python.numbered import COUNT, NOISE, SEEKING, epoch, interleaved, opener, plain, steps

torch = pytest.importorskip("torch")
Loader = pytest.importorskip("headrace.torch").Loader
data = torch.utils.data


class Drawing:
    """Another length and other indices each time that it is asked."""

    def __init__(self, seed):
        self.rng, self.drawn = np.random.default_rng(seed), []

    def __iter__(self):
        self.drawn.append(self.rng.integers(COUNT, size=self.rng.integers(1, 60)).tolist())
        return iter(self.drawn[-1])


def seeded():
    return torch.Generator().manual_seed(5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: data.SequentialSampler(range(100)),
        lambda: data.RandomSampler(range(100), generator=seeded()),
        lambda: data.SubsetRandomSampler(torch.arange(10, 60), generator=seeded()),
        lambda: data.WeightedRandomSampler(range(100), 130, generator=seeded()),
        lambda: data.DistributedSampler(range(100), num_replicas=3, rank=1),
    ],
)
@pytest.mark.parametrize("drop_last", [False, True])
def test_batches_are_those_of_a_data_loader(numbers, make, drop_last):
    theirs = data.DataLoader(np.arange(100), 8, sampler=make(), drop_last=drop_last)
    last_batch = "drop" if drop_last else "keep"
    ours = Loader(numbers, batch_size=8, sampler=make(), last_batch=last_batch)
    for number in range(3):
        if isinstance(theirs.sampler, data.DistributedSampler):
            theirs.sampler.set_epoch(number)
        assert len(ours) == len(theirs)
        assert [batch["data"].tolist() for batch in ours] == [batch.tolist() for batch in theirs]


@pytest.mark.parametrize("kind", SEEKING)
def test_it_is_asked_once_a_loop_and_no_sooner(kind, tmp_path):
    sampler = Drawing(0)
    reader = opener(kind, tmp_path)(sampler=sampler)
    for number in range(3):
        with pytest.raises(TypeError, match="its sampler has none"):
            len(reader)
        assert (reader.records, list(reader.state_dict())) == (None, ["headrace"])
        assert (reader.epoch, len(sampler.drawn)) == (number, number)
        assert epoch(reader) == sampler.drawn[number]
    next(iter(reader))
    assert reader.records == len(sampler.drawn[3])
    assert epoch(reader) == sampler.drawn[4]


def test_an_epoch_that_the_program_names_is_kept(numbers):
    ours, theirs = (data.DistributedSampler(range(100), 2, 0) for _ in range(2))
    reader = Reader(numbers, sampler=ours)
    for number in (5, 6):
        ours.set_epoch(number)
        theirs.set_epoch(number)
        assert epoch(reader, "data") == list(theirs)
    loader = Loader(numbers, sampler=data.DistributedSampler(range(100), 2, 0))
    loader.sampler.set_epoch(6)
    assert [batch["data"].item() for batch in loader] == list(theirs)


@pytest.mark.filterwarnings("ignore:with last_batch=short")
@pytest.mark.parametrize("seed", range(12))
def test_ranks_share_it_and_resume_whatever_it_would_draw(seed, tmp_path):
    rng = np.random.default_rng(seed)
    open_reader = opener(SEEKING[seed % 2], tmp_path)
    ranks, last_batch = int(rng.integers(1, 5)), ["keep", "short"][seed // 2 % 2]
    options = {"batch_size": int(rng.integers(2, 5)), "last_batch": last_batch, "world_size": ranks}
    samplers = [Drawing(seed) for _ in range(ranks)]
    readers = [open_reader(sampler=samplers[r], rank=r, **options) for r in range(ranks)]
    for number in range(3):
        assert sorted(interleaved(readers)) == sorted(samplers[0].drawn[number])

    last = {"noise": True, "rank": ranks - 1, **options}
    fixed = open_reader(indices=samplers[0].drawn[1], **last)
    fixed.set_epoch(1)
    expected = steps(fixed)
    first = open_reader(sampler=Drawing(seed), noise=True, rank=0, **options)
    steps(first)
    stop = int(rng.integers(1, len(expected) + 1))
    assert len(list(itertools.islice(first, stop))) == stop
    other = Drawing(seed + 100)
    resumed = open_reader(sampler=other, threads=3, **last)
    resumed.load_state_dict(pickle.loads(pickle.dumps(first.state_dict())))
    resumed.set_epoch(1)
    assert len(resumed) == len(expected)
    assert (steps(resumed), other.drawn) == (expected[stop:], [])
    assert epoch(resumed) == epoch_of(open_reader(indices=other.drawn[0], **last), 2)


def epoch_of(reader, number):
    reader.set_epoch(number)
    return epoch(reader)


def test_a_state_between_epochs_leaves_the_draw_to_the_sampler(numbers):
    first = Reader(numbers, sampler=[1, 2, 3])
    epoch(first, "data")
    assert len(first) == 3
    resumed = Reader(numbers, sampler=[9, 8])
    resumed.load_state_dict(first.state_dict())
    assert (resumed.epoch, epoch(resumed, "data")) == (1, [9, 8])


def test_a_refused_state_leaves_the_loop_as_it_was(numbers):
    other = Reader(numbers, sampler=[1, 2], seed=1)
    next(iter(other))
    good = other.state_dict()
    reader = Reader(numbers, sampler=[4, 5, 6])
    loop = iter(reader)
    next(loop)
    for state, words in [
        (good, "seed is 1 there"),
        ({"headrace": reader.state_dict()["headrace"]}, "indices differs"),
        ({**good, "sampler": "2" + good["sampler"][1:]}, "later version"),
        ({**good, "sampler": good["sampler"][:-3]}, "damaged"),
    ]:
        with pytest.raises(ValueError, match=words):
            reader.load_state_dict(state)
    assert [plain(batch) for batch in loop] == [{"data": [5]}, {"data": [6]}]


def test_the_stored_draw_is_written_as_it_was(numbers):
    reader = Reader(numbers, sampler=[1, 66, 3])
    next(iter(reader))
    assert reader.state_dict()["sampler"] == "1 all 4 AQAAAEIAAAADAAAA"


def test_a_distributed_sampler_is_not_shared_out_again(numbers, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    samplers = [data.DistributedSampler(range(100), 2, rank) for rank in range(2)]
    loaders = [Loader(numbers, sampler=sampler, batch_size=50) for sampler in samplers]
    assert next(iter(loaders[1]))["data"].tolist() == list(samplers[1])
    with pytest.raises(ValueError, match=r"drew for rank 1.*each rank's own state"):
        loaders[0].load_state_dict(loaders[1].state_dict())
    with pytest.warns(DataWarning, match="shares out again"):
        Reader(numbers, sampler=samplers[0], shard="auto")
    whole = Loader(numbers, sampler=range(10), batch_size=5)
    assert next(iter(whole))["data"].tolist() == [1, 3, 5, 7, 9]


def test_samplers_without_end(numbers, monkeypatch):
    reader = Reader(numbers, sampler=itertools.cycle(range(5)), limit=3)
    assert [epoch(reader, "data") for _ in range(2)] == [[0, 1, 2], [3, 4, 0]]
    with pytest.raises(ValueError, match=r"more than 100,000,000.*limit"):
        next(iter(Reader(numbers, sampler=data.RandomSampler(range(9), num_samples=10**9))))
    monkeypatch.setattr("headrace._sampling.MOST_DRAWN", 1000)
    with pytest.raises(ValueError, match=r"more than 1,000.*limit"):
        next(iter(Reader(numbers, sampler=itertools.repeat(0))))


def test_a_used_up_iterator_is_no_empty_epoch(numbers):
    reader = Reader(numbers, sampler=iter([2, 1]))
    assert epoch(reader, "data") == [2, 1]
    with pytest.raises(ValueError, match="used up"):
        epoch(reader, "data")


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"sampler": [1, 100]}, ValueError, "item 1 is 100"),
        ({"sampler": [True]}, TypeError, "mask"),
        ({"sampler": data.BatchSampler(range(4), 2, False)}, TypeError, "one index at a time"),
        ({"sampler": {1}}, TypeError, "unlike a set"),
        ({"sampler": [1], "indices": [1]}, ValueError, "either sampler or indices"),
        ({"sampler": [1], "split": "0:1"}, ValueError, "either sampler or split"),
        ({"sampler": [1], "epochs": 2}, ValueError, "leave epochs out"),
    ],
)
def test_wrong_samplers_are_refused(numbers, options, error, words):
    with pytest.raises(error, match=words):
        next(iter(Reader(numbers, **options)))


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_data_frame_of_files_is_balanced(library, shuffle, tmp_path):
    labels = (np.arange(700) % 100 == 0).astype(int)
    for label in (0, 1):
        (tmp_path / f"{label}.txt").write_text(str(label + 10))
    columns = {"path": [f"{label}.txt" for label in labels], "label": labels, "id": np.arange(700)}
    frame = pytest.importorskip(library).DataFrame(columns)
    chain = [f'read_file(root="{tmp_path}") | ints | reshape([])', NOISE]
    options = {"shuffle": shuffle, "batch_size": 50, "meta": True}

    def rows(reader):
        names = ("id", "_key", "ids", "noise")
        return [
            row
            for batch in reader
            for row in zip(*(np.asarray(batch[name]).tolist() for name in names), strict=True)
        ]

    whole = Reader(frame, chain, **options)
    usual = {row[0]: row for row in rows(whole)}
    weights = 0.5 / np.bincount(whole.labels)[whole.labels]
    drawn = np.random.default_rng(0).choice(700, 300, p=weights).tolist()
    reader = Reader(frame, chain, sampler=drawn, **options)
    given = rows(reader)
    ids = [row[0] for row in given]
    assert (sorted(ids), ids == drawn) == (sorted(drawn), not shuffle)
    assert [row[:3] for row in given] == [(i, usual[i][1], labels[i] + 10) for i in ids]
    assert {usual[i] for i in drawn} < set(given)
    assert (reader.labels.tolist(), reader.keys) == (labels.tolist(), whole.keys)
    assert reader.sample(699)["noise"].item() == usual[699][3]


def test_a_null_in_a_table_is_as_bad_as_without_a_sampler():
    table = pytest.importorskip("pyarrow").table({"a": [1, None, 3], "b": [4, 5, 6]})
    with pytest.raises(DataError, match="arrow: row 1: column 'a' has a null"):
        list(Reader(table, "select(b)", sampler=[2, 1]))
    assert epoch(Reader(table, format="arrow(fill=7)", sampler=[2, 1]), "a") == [3, 7]
    assert epoch(Reader(table, "fill_missing(8)", sampler=[2, 1]), "a") == [3, 8]


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_an_array_is_a_sampler_but_a_mask_is_not(library, numbers):
    indices = pytest.importorskip(library).asarray([7, 0, 7])
    assert epoch(Reader(numbers, sampler=indices), "data") == [7, 0, 7]
    with pytest.raises(TypeError, match="flatnonzero"):
        list(Reader(numbers, sampler=indices > 0))

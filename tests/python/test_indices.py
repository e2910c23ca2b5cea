"""`indices`, against NumPy's indexing."""

import gzip
from collections import Counter

import numpy as np
import pytest
from headrace import DataError, Reader
from headrace.executor import Executor, Program

from tests.python.numbered import COUNT, IN_ORDER, SEEKING, epoch, interleaved, opener, plain, steps


@pytest.mark.parametrize("kind", SEEKING)
def test_order_and_repeats_are_kept(kind, tmp_path):
    indices = np.random.default_rng(0).integers(COUNT, size=400)
    reader = opener(kind, tmp_path)(indices=indices, meta=True)
    assert (len(reader), reader.records) == (50, 400)
    assert epoch(reader) == epoch(reader, "_index") == indices.tolist()


@pytest.mark.parametrize("kind", SEEKING + IN_ORDER)
def test_distinct_indices_need_no_seeking(kind, tmp_path):
    open_reader = opener(kind, tmp_path)
    chosen = np.random.default_rng(1).permutation(COUNT)[:60]
    assert epoch(open_reader(indices=np.sort(chosen))) == sorted(chosen)
    for mode in (None, "buffer"):
        reader = open_reader(indices=chosen, shuffle=True, shuffle_mode=mode, buffer_size=256)
        assert len(reader) == 8
        first, second = epoch(reader), epoch(reader)
        assert sorted(first) == sorted(second) == sorted(chosen)
        assert len({tuple(first), tuple(second), tuple(chosen), tuple(sorted(chosen))}) == 4


@pytest.mark.parametrize("kind", IN_ORDER)
@pytest.mark.parametrize(
    ("options", "what"),
    [
        ({"indices": [3, 1]}, "neither ascending nor shuffled"),
        ({"indices": [1, 1], "shuffle": True}, "repeats a record"),
        ({"sampler": [1]}, "a sampler"),
    ],
)
def test_what_must_seek_says_so(kind, options, what, tmp_path):
    advice = "decompress" if kind == "gzip" else "write the data to a file"
    with pytest.raises(ValueError, match=f"{what}.* must seek.*{advice}"):
        opener(kind, tmp_path)(**options)


def test_the_advice_to_pack_works(headrace, tmp_path):
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"0\n1\n2\n3\n"))
    headrace("pack", tmp_path / "a.txt.gz", "-o", tmp_path / "packed" / "a")
    reader = Reader(tmp_path / "packed", "ints", indices=[3, 1, 3], batch_size=3)
    assert next(iter(reader))["ids"].tolist() == [[3], [1], [3]]


@pytest.mark.parametrize("kind", ["array", "text"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_repeat_draws_afresh_and_the_first_turn_as_ever(kind, shuffle, tmp_path):
    open_reader = opener(kind, tmp_path)
    usual = epoch(open_reader(noise=True), "noise")
    # The second list's largest index lies beyond the table that finds repeats.
    for indices in (np.random.default_rng(2).integers(20, size=90), [150, 9, 150, 140, 9, 150]):
        batches = steps(open_reader(noise=True, indices=indices, shuffle=shuffle))
        pairs = [pair for batch in batches for pair in zip(*batch.values(), strict=True)]
        assert Counter(number for number, _ in pairs) == Counter(indices)
        assert len({noise for _, noise in pairs}) == len(indices)
        assert {(number, usual[number]) for number in indices} <= set(pairs)


@pytest.mark.filterwarnings("ignore:with last_batch=short")
@pytest.mark.parametrize("kind", SEEKING + IN_ORDER)
@pytest.mark.parametrize("seed", range(3))
def test_ranks_threads_and_resuming_agree(kind, seed, tmp_path):
    rng = np.random.default_rng([seed, *kind.encode()])
    open_reader = opener(kind, tmp_path)
    options = {"shuffle": bool(rng.integers(2)), "seed": seed, "buffer_size": 256}
    size, ranks = int(rng.integers(1, 6)), int(rng.integers(1, 5))
    count = int(rng.integers(1, COUNT))
    indices = rng.integers(COUNT, size=count)
    if kind in IN_ORDER or rng.integers(2):
        indices = np.unique(indices)
        options["shuffle_mode"] = "buffer" if options["shuffle"] else None
    options |= {"indices": indices, "limit": int(rng.integers(1, 4 * count))}
    whole = epoch(open_reader(**options))
    assert len(whole) == min(len(indices), options["limit"])
    assert not Counter(whole) - Counter(indices.tolist())

    options |= {"batch_size": size, "world_size": ranks, "last_batch": rng.choice(["pad", "short"])}
    shared = interleaved([open_reader(rank=rank, **options) for rank in range(ranks)])
    assert sorted(shared) == sorted(whole)
    assert options["last_batch"] == "short" or shared == whole

    last = {"noise": True, "rank": ranks - 1, **options}
    reader = open_reader(threads=1, **last)
    expected = [steps(reader), steps(reader)]
    assert len(reader) == len(expected[0])
    first, stop = open_reader(rank=0, noise=True, **options), int(rng.integers(len(reader) + 1))
    loop = iter(first)
    for _ in range(stop):
        next(loop)
    resumed = open_reader(threads=3, **last)
    resumed.load_state_dict(first.state_dict())
    assert [steps(resumed), steps(resumed)] == [expected[0][stop:], expected[1]]


def test_a_state_knows_its_indices_in_any_form(numbers, tmp_path):
    np.save(tmp_path / "i.npy", np.array([5, 1, 5, 7], np.uint8))
    reader = Reader(numbers, indices=[5, 1, 5, 7])
    next(iter(reader))
    for same in (tmp_path / "i.npy", "5, 1,5,7"):
        resumed = Reader(numbers, indices=same)
        resumed.load_state_dict(reader.state_dict())
        assert epoch(resumed, "data") == [1, 5, 7]
    for other in ([5, 1, 7, 5], [5, 1, 5], None):
        with pytest.raises(ValueError, match=r"another reader: indices differs$"):
            Reader(numbers, indices=other).load_state_dict(reader.state_dict())


def test_labels_keep_the_numbers_of_the_whole_source(photos):
    reader = Reader(photos, "select(label)", indices=[11, 8], batch_size=2)
    assert (reader.classes, epoch(reader, "label")) == (["cat", "dog"], [1, 1])


def test_no_indices_are_an_empty_epoch(numbers, tmp_path):
    np.save(tmp_path / "none.npy", [])
    for indices in ([], tmp_path / "none.npy"):
        reader = Reader(numbers, indices=indices, world_size=2, rank=1)
        assert (len(reader), list(reader)) == (0, [])


def test_blank_lines_leave_the_length_open(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"a": 1}\n\n{"a": 2}\n')
    reader = Reader(tmp_path / "a.jsonl", "json(a)", indices=[0, 0, 2])
    with pytest.raises(TypeError, match="blank"):
        len(reader)
    assert epoch(reader, "a") == [1, 1, 2]


@pytest.mark.parametrize("dtype", ["i1", "u1", "<i2", ">u2", ">i4", "<u4", "<i8", ">i8", "<u8"])
def test_a_file_of_any_integer_type(dump, numbers, tmp_path, dtype):
    indices = np.random.default_rng(3).integers(100, size=33)
    np.save(tmp_path / "i.npy", indices.astype(dtype))
    assert dump(numbers, indices=tmp_path / "i.npy")["data"].tolist() == indices.tolist()


def test_the_command_and_reader_ops_take_numbers(dump, numbers):
    assert dump(numbers, indices="7,2,7")["data"].tolist() == [7, 2, 7]
    program = Program()
    files = program.op("open_files", file_names=[str(numbers)], options=["indices=7,2,7"])
    batches = program.op("create_batch_reader", {"UnderlyingReader": files}, batch_size=3)
    program.op("read", {"Reader": batches}, {"Out": [program.var("data", [None], "int64")]})
    executor = Executor()
    executor.run(program.startup)
    assert executor.run(program, fetch="data")["data"].tolist() == [7, 2, 7]


def test_sequences_of_other_libraries(numbers):
    torch = pytest.importorskip("torch")
    strided = np.array([9, 0, 6, 0, 3], np.int16)[::2]
    for indices in (range(9, 0, -3), (9, 6, 3), torch.tensor([9, 6, 3]), strided):
        assert plain(next(iter(Reader(numbers, indices=indices, batch_size=3)))) == {
            "data": [9, 6, 3]
        }


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"indices": [0, 100]}, ValueError, "indices: item 1 is 100, but the source has 100"),
        ({"indices": [0, 1, -1]}, ValueError, "indices: item 2 is -1"),
        ({"indices": "1,,2"}, ValueError, "indices: item 1 is .*no index"),
        ({"indices": "missing.npy"}, FileNotFoundError, "indices: missing.npy"),
        ({"indices": [True, False]}, TypeError, "flatnonzero"),
        ({"indices": [1.0]}, TypeError, "whole numbers"),
        ({"indices": [[1], [2]]}, TypeError, r"not int64 \[2, 1\]"),
        ({"indices": {1, 2}}, TypeError, "a set"),
        ({"indices": 3}, TypeError, "not int"),
        ({"indices": [1], "split": "0:1"}, ValueError, "neither split nor weights"),
        ({"indices": [1, 1], "shuffle": True, "shuffle_mode": "buffer"}, ValueError, "leave that"),
    ],
)
def test_wrong_indices_are_refused(numbers, options, error, words):
    with pytest.raises(error, match=words):
        Reader(numbers, **options)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.ones(3, bool), "flatnonzero"),
        (np.ones(3), r"float64\[3\]"),
        (np.ones((3, 1), int), r"int64\[3,1\]"),
        (np.array([1, -2], ">i2"), "item 1 is -2"),
    ],
)
def test_wrong_files_are_refused(numbers, tmp_path, array, words):
    np.save(tmp_path / "i.npy", array)
    with pytest.raises(ValueError, match=f"indices: .*i.npy: .*{words}"):
        Reader(numbers, indices=tmp_path / "i.npy")


def test_damaged_files_are_refused(numbers, tmp_path):
    path = tmp_path / "i.npy"
    np.save(path, np.arange(4))
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(DataError, match="cut off"):
        Reader(numbers, indices=path)
    path.write_text("1\n2\n")
    with pytest.raises(ValueError, match=r"no \.npy file"):
        Reader(numbers, indices=path)

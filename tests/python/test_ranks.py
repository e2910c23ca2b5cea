"""Loops on several ranks that do not look at `_valid`, through each surface."""

import itertools

import numpy as np
import pytest
from headrace import DataWarning, Reader
from headrace.executor import Executor, Program

pytestmark = pytest.mark.filterwarnings("error::headrace.DataWarning")

FILTER = "filter(min=30)"


@pytest.fixture
def loader():
    return pytest.importorskip("headrace.torch").Loader


def batches(reader):
    return [batch["data"].tolist() for batch in reader]


def ranks(source, count, chain=None, **options):
    return [Reader(source, chain, rank=rank, world_size=count, **options) for rank in range(count)]


@pytest.mark.parametrize("chain", [None, FILTER])
@pytest.mark.parametrize(("count", "size"), [(2, 32), (3, 11), (7, 2), (8, 6), (3, 64)])
def test_short_batches_hold_each_sample_once_in_equal_steps(numbers, chain, count, size):
    readers = ranks(numbers, count, chain, batch_size=size, shuffle=True, last_batch="short")
    got = [batches(reader) for reader in readers]
    assert {len(each) for each in [*got, *readers]} == {-(-100 // (count * size))}
    rows = [row for rank in got for batch in rank for row in batch]
    assert sorted(rows) == list(range(30 if chain else 0, 100))
    assert chain or all(batch for rank in got for batch in rank)


def test_a_rank_without_a_record_gets_an_empty_batch_and_that_is_said(loader, photos):
    chain = "decode_image | center_crop(8) | normalize(imagenet) | one_hot(2, in=label) | mixup"
    share = {"rank": 4, "world_size": 5}
    with pytest.warns(DataWarning, match="only 2 of the 5 ranks.*last_batch=pad"):
        short = loader(photos, chain, last_batch="short", meta=True, **share)
    *_, last = short
    assert (last["image"].shape, last["label"].shape) == ((0, 3, 8, 8), (0, 2))
    assert last["_key"] == []
    *_, last = loader(photos, chain, last_batch="pad", **share)
    assert last["_valid"].tolist() == [False]


@pytest.mark.parametrize(
    ("chain", "options", "shape"),
    [
        ("ints", {}, (0,)),
        ("ints | pad_sequence", {}, (0, 0)),
        ("ints", {"pack_length": 8}, (0, 8)),
        ("ints", {"batch_tokens": 8}, (0,)),
    ],
)
def test_fixed_steps_are_filled_up_with_empty_batches(sequences, chain, options, shape):
    *_, last = Reader(sequences[0], chain, steps_per_epoch=12, last_batch="short", **options)
    assert last["ids"].numpy().shape == shape


def test_an_empty_batch_of_images_of_any_size_has_the_first_ones(photos):
    *_, last = Reader(photos, "decode_image", steps_per_epoch=13, last_batch="short")
    assert last["image"].numpy().shape == (0, 48, 64, 3)
    chain = "decode_image | normalize(imagenet)"
    with pytest.warns(DataWarning, match="no rows"):
        *_, last = Reader(photos, chain, rank=4, world_size=5, last_batch="short", shuffle=True)
    assert last["image"].numpy().shape == (0, 3, 48, 64)


def test_an_iterator_cannot_be_counted_so_it_needs_its_steps():
    options = {"batch_size": 3, "rank": 3, "world_size": 4, "last_batch": "short"}
    with pytest.raises(ValueError, match="unless steps_per_epoch is given"):
        Reader(iter(range(26)), **options)
    got = batches(Reader(iter(range(26)), steps_per_epoch=3, **options))
    assert got == [[3, 7, 11], [15, 19, 23], []]


def test_refill_gives_full_batches_of_real_rows(numbers):
    for end in ({"steps_per_epoch": 4}, {"epochs": "forever"}):
        for rank, reader in enumerate(ranks(numbers, 2, FILTER, batch_size=8, refill=True, **end)):
            got = batches(itertools.islice(reader, 6))
            wanted = np.resize(range(30 + rank, 100, 2), (end.get("steps_per_epoch", 6), 8))
            assert got == wanted.tolist()


def test_padding_that_fields_hides_is_warned_of_once(loader, numbers):
    options = {"batch_size": 32, "rank": 1, "world_size": 2}
    hiding = loader(numbers, fields=["data"], **options)
    next(iter(hiding))
    with pytest.warns(DataWarning, match="rows are padding") as caught:
        assert len([*hiding, *hiding]) == 4
    assert [warning.filename for warning in caught] == [__file__]
    wanted = sum(range(1, 100, 2))
    weighed = loader(numbers, fields=["data", "_valid"], **options)
    assert sum((data * valid).sum() for data, valid in weighed) == wanted
    short = loader(numbers, fields=["data"], last_batch="short", **options)
    assert sum(data.sum() for (data,) in short) == wanted


@pytest.mark.parametrize(
    "names", [("PMI_RANK", "PMI_SIZE"), ("PADDLE_TRAINER_ID", "PADDLE_TRAINERS_NUM")]
)
def test_a_loader_asks_the_launcher(loader, numbers, monkeypatch, names):
    for name, value in zip(names, ("1", "4"), strict=True):
        monkeypatch.setenv(name, value)
    assert batches(loader(numbers, batch_size=25)) == [list(range(1, 100, 4))]


@pytest.mark.parametrize(
    "options",
    [
        {"last_batch": "short"},
        {"last_batch": "short", "refill": True, "steps_per_epoch": 6},
    ],
)
def test_the_command_and_reader_ops_give_the_same(headrace, numbers, tmp_path, options):
    options = {"rank": 1, "world_size": 3, **options}
    wanted = batches(Reader(numbers, FILTER, batch_size=8, **options))
    assert [] in wanted

    flags = {"parser_chain": FILTER, "batch_size": 8, **options}
    headrace("dump", numbers, "-o", tmp_path / "out", **flags)
    assert np.load(tmp_path / "out" / "data.npy").tolist() == list(range(31, 100, 3))
    for command in ("peek", "check"):
        headrace(command, numbers, **flags)

    program = Program()
    texts = [f"{name}={str(value).lower()}" for name, value in options.items()]
    reader = program.op("open_files", file_names=[str(numbers)], options=texts)
    reader = program.op("create_parser_reader", {"UnderlyingReader": reader}, parser_chain=FILTER)
    reader = program.op("create_batch_reader", {"UnderlyingReader": reader}, batch_size=8)
    outputs = [program.var("data", [None], "int64"), program.var("_valid", [None], "bool")]
    program.op("read", {"Reader": reader}, {"Out": outputs})
    executor = Executor()
    executor.run(program.startup)
    assert batches(executor.run(program, fetch="data") for _ in wanted) == wanted
    with pytest.raises(EOFError):
        executor.run(program)


def test_a_world_size_without_the_rank_is_noted(tmp_path, monkeypatch):
    (path := tmp_path / "ids.txt").write_text("1\n2\n3\n4\n")
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.warns(DataWarning, match="RANK is 1, but this reader takes the share of rank 0"):
        Reader(path, "ints", world_size=2)
    Reader(path, "ints", rank=1, world_size=2)
    Reader(path, "ints", world_size=1)
    monkeypatch.setenv("WORLD_SIZE", "4")
    Reader(path, "ints", rank=0, world_size=2)


def test_a_single_process_is_told_how_to_share_states_with_ranks(tmp_path):
    (path := tmp_path / "ids.txt").write_text("".join(f"{n}\n" for n in range(16)))
    of_two = Reader(path, "ints", batch_size=4, rank=0, world_size=2)
    next(iter(of_two))
    plain = Reader(path, "ints", batch_size=8)
    with pytest.raises(ValueError, match="in one process, give rank=0 and world_size=1"):
        plain.load_state_dict(of_two.state_dict())
    with pytest.raises(ValueError, match="saved without world_size"):
        of_two.load_state_dict(plain.state_dict())
    alone = Reader(path, "ints", batch_size=8, rank=0, world_size=1)
    alone.load_state_dict(of_two.state_dict())
    assert [batch["ids"].tolist() for batch in alone] == [[[n] for n in range(8, 16)]]

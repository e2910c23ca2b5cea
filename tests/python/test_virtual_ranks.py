"""Virtual ranks on real formats, and through each surface."""

import gzip
import itertools
import json
import random
import zlib

import numpy as np
import pytest
from headrace import Reader, join_states
from headrace.executor import Executor, Program

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = pytest.mark.filterwarnings("error::headrace.DataWarning")

RANKS, GLOBAL_BATCH, DOCUMENTS = 8, 16, 3000
PACKED = {"pack": "cut", "pack_length": 24, "epochs": "forever", "shuffle": True}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each document is its own number, a few times over."""
    root, rng = tmp_path_factory.mktemp("corpus"), random.Random(0)
    rows = [{"ids": [number] * rng.randint(1, 20)} for number in range(DOCUMENTS)]
    pq.write_table(pa.Table.from_pylist(rows), root / "a.parquet", row_group_size=700)
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    (root / "b.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    (root / "tiny.jsonl.gz").write_bytes(gzip.compress(b'{"ids": [-1, -1]}\n{"ids": [-2]}\n'))
    np.save(root / "numbers.npy", np.arange(100))
    return root


def job(world_size, *arguments, kind=Reader, **options):
    options |= {"virtual_ranks": RANKS, "batch_size": GLOBAL_BATCH // world_size, "threads": 2}
    return [kind(*arguments, rank=r, world_size=world_size, **options) for r in range(world_size)]


def steps(readers, count=None):
    return [
        [row for batch in batches for row in batch["ids"].tolist()]
        for batches in itertools.islice(zip(*readers, strict=True), count)
    ]


def check_resuming(*arguments, **options):
    unbroken = steps(job(RANKS, *arguments, **options), 30)
    for before, after, stop in [(4, 2, 7), (1, 8, 19), (2, 1, 0)]:
        first, second = job(before, *arguments, **options), job(after, *arguments, **options)
        assert steps(first, stop) == unbroken[:stop]
        joined = join_states(reader.state_dict() for reader in first)
        for reader in second:
            reader.load_state_dict(joined)
        assert steps(second, 30 - stop) == unbroken[stop:]


@pytest.mark.parametrize(
    "options",
    [
        PACKED,
        PACKED | {"buffer_size": 300, "pack": "whole", "memory_limit": "8M"},
        PACKED | {"shuffle": False},
        {"shuffle": True, "buffer_size": 300},
    ],
)
def test_parquet_resumes_at_another_world_size(folder, options):
    check_resuming(folder / "a.parquet", **options)


@pytest.mark.parametrize(
    ("options", "golden"),
    [({}, 3061073193), ({"steps_per_epoch": 200, "refill": True}, 2053039564)],
)
def test_an_epoch_of_parquet_has_each_row_once_and_a_batch_has_all_parts(folder, options, golden):
    readers = job(2, folder / "a.parquet", shuffle=True, buffer_size=300, **options)
    epoch = [
        [
            ids[0]
            for b in batches
            for ids in itertools.compress(b["ids"].tolist(), b["_valid"].tolist())
        ]
        for batches in zip(*readers, strict=True)
    ]
    assert sorted(itertools.chain(*epoch)) == list(range(DOCUMENTS))
    assert len({number * 4 // DOCUMENTS for number in epoch[0]}) == 4
    # Saved states depend on this order.
    assert zlib.crc32(repr(epoch).encode()) == golden


@pytest.mark.parametrize(
    "options",
    [
        {"weights_by": "ids"},
        {"pack": "whole", "pack_window": 5, "buffer_size": 200, "memory_limit": "8M"},
        {"weights_by": "ids", "steps_per_epoch": 11, "meta": True},
        {"pack": None, "pack_length": None, "shuffle": False},
    ],
)
def test_a_mixture_with_a_tiny_source_resumes_at_another_world_size(folder, options):
    sources = [folder / name for name in ("a.parquet", "b.jsonl.gz", "tiny.jsonl.gz")]
    mixing = {"source_chains": ["", "json(ids)", "json(ids)"], "weights": [2, 3, 1]}
    check_resuming(sources, **PACKED | mixing | options)


def test_a_mixture_of_one_format_resumes_at_another_world_size(folder):
    check_resuming([folder / "a.parquet"] * 2, weights=[1, 2], **PACKED)


def test_a_loader_resumes_at_another_world_size(folder):
    loader = pytest.importorskip("headrace.torch").Loader
    check_resuming(folder / "b.jsonl.gz", "json(ids)", kind=loader, **PACKED)


def test_the_epoch_of_an_endless_run_is_the_same_on_all_ranks(folder):
    readers = job(4, folder / "b.jsonl.gz", "json(ids)", limit=40, **PACKED)
    steps(readers, 20)
    assert [reader.epoch for reader in readers] == [0] * 4


def test_what_cannot_be_joined_or_restored_is_named(folder):
    readers = job(2, folder / "a.parquet", **PACKED)
    states = [reader.state_dict() for reader in readers]
    with pytest.raises(ValueError, match="no state has virtual rank 4 of 8"):
        join_states(states[:1])
    with pytest.raises(TypeError, match="a list with the state of each rank"):
        join_states(states[0])
    with pytest.raises(ValueError, match=r"not what state_dict\(\) gives"):
        join_states([states[0], None])
    with pytest.raises(ValueError, match=r"headrace\.join_states\(\)"):
        readers[1].load_state_dict(states[0])
    with pytest.raises(ValueError, match="write the data to files"):
        Reader(lambda: iter([{"x": 1}]), virtual_ranks=2, batch_size=2)


def test_the_command_and_reader_ops_give_the_batches_of_a_reader(folder, dump):
    path = folder / "numbers.npy"
    options = {"virtual_ranks": 4, "rank": 1, "world_size": 2, "last_batch": "drop"}
    wanted = [batch["data"].tolist() for batch in Reader(path, batch_size=4, **options)]
    assert wanted[:2] == [[2, 6, 3, 7], [10, 14, 11, 15]]
    assert dump(path, batch_size=4, **options)["data"].tolist() == list(itertools.chain(*wanted))

    program = Program()
    texts = [f"{name}={value}" for name, value in options.items()]
    reader = program.op("open_files", file_names=[str(path)], options=texts)
    reader = program.op("create_batch_reader", {"UnderlyingReader": reader}, batch_size=4)
    reader = program.op("create_double_buffer_reader", {"UnderlyingReader": reader})
    program.op("read", {"Reader": reader}, {"Out": [program.var("data", [None], "int64")]})
    executor = Executor()
    executor.run(program.startup)
    assert [executor.run(program, fetch="data")["data"].tolist() for _ in wanted] == wanted

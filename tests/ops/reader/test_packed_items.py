"""`pack` through reader ops: in one pipeline, and where finished rows are joined."""

import contextlib
import random

import numpy as np
import pytest
from headrace import Reader
from headrace.executor import Executor, Program

CHAIN = "ints | duplicate(ids, labels)"
LENGTH, ROWS = 12, 4
DECORATORS = {
    "batch": {"batch_size": ROWS, "discard_leftover": False},
    "double_buffer": {},
    "multi_pass": {"pass_num": 2},
}


def read_all(path, options, order):
    program = Program()
    settings = [f"{name}={value}" for name, value in options.items()]
    reader = program.op("open_files", file_names=[path], options=settings)
    reader = program.op("create_parser_reader", {"UnderlyingReader": reader}, parser_chain=CHAIN)
    for name in order:
        op = f"create_{name}_reader"
        reader = program.op(op, {"UnderlyingReader": reader}, **DECORATORS[name])
    fields = [
        program.var("_cu_seqlens", [None], np.int32),
        program.var("_positions", [None, LENGTH], np.int32),
        program.var("ids", [None, LENGTH], np.int64),
        program.var("labels", [None, LENGTH], np.int64),
    ]
    program.op("read", {"Reader": reader}, {"Out": fields})
    executor, batches = Executor(threads=2), []
    executor.run(program.startup)
    with contextlib.suppress(EOFError):
        while True:
            fetched = executor.run(program, fetch=fields)
            batches.append({name: fetched[name].tolist() for name in fields})
    return batches


@pytest.mark.parametrize("pack", ["cut", "whole"])
@pytest.mark.parametrize(
    "order",
    [
        ["batch"],
        ["batch", "double_buffer"],
        ["double_buffer", "batch"],
        ["multi_pass", "batch"],
    ],
    ids=" ".join,
)
def test_the_batches_are_those_of_a_reader(tmp_path, pack, order):
    rng, path = random.Random(0), tmp_path / "a.txt"
    documents = [rng.choices("123456789", k=rng.randint(1, 9)) for _ in range(40)]
    path.write_text("".join(" ".join(each) + "\n" for each in documents))
    options = {"pack": pack, "pack_length": LENGTH, "pad_values": "ids=77"}
    found = read_all(path, options, order)
    expected = [
        {name: batch[name].tolist() for name in found[0]}
        for batch in Reader(path, CHAIN, batch_size=ROWS, **options)
    ]
    # Only the last batch of a pass may differ, which the next pass fills up.
    same = len(expected) - 1 if "multi_pass" in order else None
    assert found[:same] == expected[:same]
    for batch in found:
        starts = np.flatnonzero(np.ravel(batch["_positions"]) == 0)
        assert batch["_cu_seqlens"] == [*starts, len(batch["ids"]) * LENGTH]


@pytest.fixture
def rows(tmp_path):
    """A program with a reader of three rows, whose segments end at 4, 6, 8, 10, 14 and 15."""
    (tmp_path / "a.txt").write_text("1 1 1 1\n2 2\n3 3\n4 4 4 4 4 4\n5\n")
    program = Program()
    options = ["pack=cut", "pack_length=5"]
    reader = program.op("open_files", file_names=[tmp_path / "a.txt"], options=options)
    reader = program.op("create_parser_reader", {"UnderlyingReader": reader}, parser_chain="ints")
    return program, reader


def declare(program, offsets, shape=(None,)):
    types = {"rows": np.int64, "segments": np.int32, "places": np.int32}
    fields = [program.var(name, [None, 5], dtype) for name, dtype in types.items()]
    return [*fields, program.var(offsets, shape, np.int32)]


def join_three(executor, program, reader, fields, offsets):
    reader = program.op("create_batch_reader", {"UnderlyingReader": reader}, batch_size=3)
    program.op("read", {"Reader": reader}, {"Out": fields})
    executor.run(program.startup)
    return np.ravel(executor.run(program, fetch=[offsets])[offsets]).tolist()


JOINED = [0, 4, 5, 6, 8, 10, 14, 15]


@pytest.mark.parametrize("sent", [[0, 3], [3, 0], [3]], ids=["last", "first", "alone"])
@pytest.mark.parametrize("shape", [[None], [None, 1]])
def test_the_offsets_are_joined_behind_a_queue(rows, sent, shape):
    producer, reader = rows
    fields = declare(producer, "ends", shape)
    queue = producer.op("create_queue", None, {"Out": "queue"}, capacity=3)
    producer.op("read", {"Reader": reader}, {"Out": fields})
    producer.op("enqueue", {"Queue": queue, "X": [fields[at] for at in sent]})
    executor = Executor(threads=1)
    executor.run(producer.startup)
    for _ in range(3):
        executor.run(producer)

    consumer = Program()
    fields = declare(consumer, "ends", shape)
    queue = consumer.op("create_queue", None, {"Out": "queue"})
    reader = consumer.op("create_py_reader", {"blocking_queue": queue}, {"Out": "taken"})
    reader = consumer.op("create_double_buffer_reader", {"UnderlyingReader": reader}, {"Out": "b"})
    assert join_three(executor, consumer, reader, [fields[at] for at in sent], "ends") == JOINED


@pytest.mark.parametrize("name", ["_cu_seqlens", "ends"])
def test_a_custom_reader_passes_the_offsets_on_only_under_their_name(rows, name):
    program, reader = rows
    program.begin_block()
    inner = declare(program, name)
    reader = program.op(
        "create_custom_reader",
        {"UnderlyingReader": reader},
        sub_block=program.end_block(),
        source_var_names=inner,
        sink_var_names=[name, "rows"],
    )
    fields = [program.var("a", [None], np.int32), program.var("b", [None, 5], np.int64)]
    if name == "_cu_seqlens":
        assert join_three(Executor(), program, reader, fields, "a") == JOINED
    else:
        with pytest.raises(ValueError, match="'ends' passes on _cu_seqlens"):
            join_three(Executor(), program, reader, fields, "a")

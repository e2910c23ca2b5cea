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

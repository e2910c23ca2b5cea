"""headrace's own Python package, which is timed as the peers are."""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import headrace
import numpy as np
from headrace.executor import Executor, Program

from bench.inputs import fashion
from bench.peers.common import (
    LAYERS,
    LEARNING_RATE,
    ROW_TOKENS,
    SHUFFLE,
    Batch,
    Pass,
    training_batches,
)

VERSION = f"headrace {headrace.__version__}, NumPy {np.__version__}"
Feed = Mapping[str, Any]


def images(data: Path, threads: int, batch: int, chain: str) -> Iterator[Batch]:
    options: dict[str, Any] = {"batch_size": batch, "threads": threads, "epochs": "forever"}
    for fields in headrace.Reader(data, chain, shuffle=True, **options):
        yield [np.from_dlpack(tensor) for tensor in fields.values()]


def packed_rows(data: Path, tokenizer: str, threads: int, batch: int) -> Callable[[], Pass]:
    """From a file to shuffled rows, with a token after each document."""
    chain = f'tokenize("{tokenizer}", eos=0)'
    if data.suffix == ".jsonl":
        chain = f"json(text) | {chain}"
    options: dict[str, Any] = {"batch_size": batch, "threads": threads, "last_batch": "drop"}

    def load() -> Pass:
        reader = headrace.Reader(
            data, chain, shuffle=True, pack="cut", pack_length=ROW_TOKENS, **options
        )
        return lambda: sum(np.from_dlpack(fields["ids"]).size for fields in reader)

    return load


def generator_feeds(data: Path, batch: int) -> Iterator[Feed]:
    """Fluid's Python readers: a generator of samples, a shuffle buffer and a batcher."""
    pixels, labels = fashion.arrays(data)

    def samples() -> Iterator[tuple[Any, int]]:
        while True:
            for image, label in zip(pixels, labels.tolist(), strict=True):
                yield np.multiply(image, 1 / 255, dtype=np.float32), label

    def shuffled(source: Iterator[tuple[Any, int]]) -> Iterator[tuple[Any, int]]:
        while True:
            buffer = list(itertools.islice(source, SHUFFLE))
            random.shuffle(buffer)
            yield from buffer

    stream = shuffled(samples())
    while True:
        xs, ys = zip(*itertools.islice(stream, batch), strict=True)
        yield {"image": np.array(xs), "label": np.array(ys)[:, None]}


def numpy_feeds(data: Path, batch: int) -> Iterator[Feed]:
    """The quickest way for data that fits in memory: no Python per sample."""
    pixels, labels = fashion.arrays(data)
    classes, rng = labels.astype(np.int64)[:, None], np.random.default_rng(0)
    while True:
        for rows in rng.permutation(len(labels))[: len(labels) // batch * batch].reshape(-1, batch):
            image = np.multiply(pixels.take(rows, 0), 1 / 255, dtype=np.float32)
            yield {"image": image, "label": classes[rows]}


def add_reader_ops(program: Program, path: Path, batch: int) -> None:
    chain = "lod_tensors(image, label) | reshape([784], in=image) | cast(float32) | scale(1/255)"
    reader = program.op("open_files", file_names=path)
    decorators: dict[str, dict[str, Any]] = {
        "shuffle": {"buffer_size": SHUFFLE},
        "parser": {"parser_chain": chain + " | cast(int64, in=label)"},
        "batch": {"batch_size": batch},
        "multi_pass": {"pass_num": 1_000_000},
        "double_buffer": {},
    }
    for kind, attributes in decorators.items():
        reader = program.op(f"create_{kind}_reader", {"UnderlyingReader": reader}, **attributes)
    program.op("read", {"Reader": reader}, {"Out": ["image", "label"]})


def mlp_steps(data: Path, threads: int, batch: int, feed: str) -> Iterator[Batch]:
    program = Program()
    hidden = program.var("image", [None, LAYERS[0][0]])
    label = program.var("label", [None, 1], "int64")
    feeds: Iterable[Feed] = itertools.repeat({})
    if feed == "ops":
        add_reader_ops(program, data, batch)
    elif feed == "ready":
        ready = training_batches(data, batch, np.asarray)
        feeds = ({"image": x, "label": y[:, None]} for x, y in ready)
    else:
        feeds = {"generator": generator_feeds, "numpy": numpy_feeds}[feed](data, batch)
    for layer in LAYERS:
        hidden = program.fc(hidden, layer[1], act=None if layer == LAYERS[-1] else "relu")
    losses = program.op("softmax_with_cross_entropy", {"Logits": hidden, "Label": label})
    loss = program.op("mean", {"X": losses})
    program.minimize(loss, learning_rate=LEARNING_RATE)

    executor = Executor(threads=threads, seed=1)
    executor.run(program.startup)
    rows = [range(batch)]
    for values in feeds:
        executor.run(program, values, loss)
        yield rows

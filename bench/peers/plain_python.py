"""Python generators, as in a hand-written data set."""

import itertools
import platform
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.peers.common import DENSE, IDS, Batch, endless_lines

VERSION = f"Python {platform.python_version()}, NumPy {np.__version__}"


def clicks(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    del threads  # a generator has one
    lines = endless_lines(data)
    while True:
        numbers: list[float] = []
        ids: list[int] = []
        for line in itertools.islice(lines, batch):
            fields = line[:-1].split(b"\t")
            numbers += [float(v) if v else 0.0 for v in fields[:-IDS]]
            ids += [int(v, 16) if v else 0 for v in fields[-IDS:]]
        table = np.array(numbers, np.float32).reshape(batch, -1)
        yield table[:, 0].copy(), table[:, 1:].copy(), np.array(ids, np.int64).reshape(-1, IDS)


def dense(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    del threads  # a generator has one
    lines = endless_lines(data)
    while True:
        rows = (line.split(b",") for line in itertools.islice(lines, batch))
        values = map(float, itertools.chain.from_iterable(rows))
        yield [np.fromiter(values, np.float32, batch * DENSE).reshape(-1, DENSE)]

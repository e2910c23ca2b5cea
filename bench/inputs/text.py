"""Seeded text files. Each is a distinct tenth written ten times, which is quick to make."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from bench.inputs.store import generated, repeat

CHUNK_ROWS = 4096
VOCABULARY = 50_000

Rows = Iterable[list[str]]


def click_rows(rng: np.random.Generator) -> Rows:
    """Heavy-tailed counts (25% empty) and Zipf-distributed ids (10% empty)."""
    cardinality = np.geomspace(4, 10_000_000, 26).astype(np.int64)
    salt = np.random.default_rng(1).integers(0, 2**32, 26)
    labels = rng.random(CHUNK_ROWS) < 0.25
    counts = rng.lognormal(2.0, 2.0, (CHUNK_ROWS, 13)).astype(np.int64)
    counts[rng.random(counts.shape) < 0.25] = -1
    ranks = rng.zipf(1.2, (CHUNK_ROWS, 26)) % cardinality
    ids = (ranks * 2654435761 + salt) % 2**32
    ids[rng.random(ids.shape) < 0.10] = -1
    return (
        [str(int(label))]
        + ["" if v < 0 else str(v) for v in count_row]
        + ["" if v < 0 else f"{v:08x}" for v in id_row]
        for label, count_row, id_row in zip(labels, counts.tolist(), ids.tolist(), strict=True)
    )


def dense_rows(rng: np.random.Generator) -> Rows:
    """Standard normal values with six decimals."""
    return ([f"{v:.6f}" for v in row] for row in rng.standard_normal((CHUNK_ROWS, 100)).tolist())


def precise_rows(rng: np.random.Generator) -> Rows:
    """Standard normal values with up to 17 digits, as pandas saves them."""
    return (list(map(repr, row)) for row in rng.standard_normal((CHUNK_ROWS, 100)).tolist())


def token_rows(rng: np.random.Generator) -> Rows:
    """Uniform lengths and log-uniform (Zipf-like) token ids."""
    lengths = rng.integers(5, 401, CHUNK_ROWS)
    ids = (VOCABULARY ** rng.random(int(lengths.sum()))).astype(np.int64)
    return ([str(v) for v in row.tolist()] for row in np.split(ids, lengths.cumsum()[:-1]))


def write_rows(
    path: Path, rows: Callable[[np.random.Generator], Rows], separator: str, size: float
) -> None:
    rng = np.random.default_rng(0)
    tenth = bytearray()
    while len(tenth) < size / 10:
        tenth += "".join(separator.join(row) + "\n" for row in rows(rng)).encode()
    path.write_bytes(tenth * 10)


@generated("clicks.tsv")
def clicks(path: Path) -> None:
    write_rows(path, click_rows, "\t", 200e6)


@generated("clicks-tenfold.tsv")
def clicks_tenfold(path: Path) -> None:
    repeat(clicks(), 10, path)


@generated("dense.csv")
def dense(path: Path) -> None:
    write_rows(path, dense_rows, ",", 200e6)


@generated("precise.csv")
def precise(path: Path) -> None:
    write_rows(path, precise_rows, ",", 200e6)


@generated("tokens.txt")
def tokens(path: Path) -> None:
    write_rows(path, token_rows, " ", 100e6)

"""Polars: its streaming engine, and for Parquet also with the whole file in memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from bench.peers.common import COUNTS, DENSE, IDS, Batch, rebatch, stacked_clicks

VERSION = f"Polars {pl.__version__}"


def scan(data: Path, separator: str, types: list[Any]) -> Any:
    schema = {f"c{i}": kind for i, kind in enumerate(types)}
    return pl.scan_csv(data, has_header=False, separator=separator, quote_char=None, schema=schema)


def run(query: Any, batch: int) -> Iterator[Batch]:
    def blocks() -> Iterator[Batch]:
        while True:
            for frame in query.collect_batches(engine="streaming"):
                yield [column.to_numpy() for column in frame.get_columns()]

    return rebatch(blocks(), batch)


def clicks(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    del threads  # set through POLARS_MAX_THREADS
    query = scan(data, "\t", [pl.Int32] * (1 + COUNTS) + [pl.String] * IDS).select(
        label=pl.nth(0).cast(pl.Float32),
        counts=pl.concat_arr(pl.nth(range(1, 1 + COUNTS)).fill_null(0).cast(pl.Float32)),
        ids=pl.concat_arr(pl.col(pl.String).hash().reinterpret(signed=True)),
    )
    return run(query, batch)


def dense(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    del threads  # set through POLARS_MAX_THREADS
    return run(scan(data, ",", [pl.Float32] * DENSE).select(pl.concat_arr(pl.all())), batch)


def stacked(frame: Any) -> Batch:
    return stacked_clicks(lambda name: frame[name].to_numpy())


def parquet_clicks(data: Path, threads: int, batch: int, streaming: bool) -> Iterator[Batch]:
    del threads  # set through POLARS_MAX_THREADS
    if streaming:
        dense, sparse = pl.concat_arr(pl.col(r"^d\d+$")), pl.concat_arr(pl.col(r"^c\d+$"))
        yield from run(pl.scan_parquet(data).select("label", dense=dense, sparse=sparse), batch)
    while True:
        yield from map(stacked, pl.read_parquet(data).iter_slices(batch))

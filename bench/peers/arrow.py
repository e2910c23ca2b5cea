"""PyArrow's streaming readers of CSV and Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from bench.peers.common import COUNTS, DENSE, IDS, Batch, rebatch, stacked_clicks

VERSION = f"pyarrow {pa.__version__}"


def read_blocks(data: Path, threads: int, delimiter: str, types: list[Any]) -> Iterator[Any]:
    pa.set_cpu_count(threads)
    schema = {f"c{i}": kind for i, kind in enumerate(types)}
    while True:
        yield from csv.open_csv(
            data,
            csv.ReadOptions(column_names=list(schema), use_threads=threads > 1),
            csv.ParseOptions(delimiter=delimiter, quote_char=False),
            csv.ConvertOptions(
                column_types=schema, null_values=[""], strings_can_be_null=True, check_utf8=False
            ),
        )


def clicks(data: Path, threads: int, batch: int, hashed: bool) -> Iterator[Batch]:
    """Arrow has no hash kernel and parses hexadecimal only after "0x", hence two routes."""

    def to_int64(ids: Any) -> Any:
        if hashed:  # multiplicative hash of the eight raw bytes: fixed-width ids only
            return ids.view(pa.int64()).fill_null(0).to_numpy() * 0x2545F4914F6CDD1D
        return pc.binary_join_element_wise("0x", ids, "").cast(pa.int64()).fill_null(0).to_numpy()

    def convert(block: Any) -> Batch:
        columns = block.columns
        numbers = pa.concat_arrays(columns[:-IDS]).fill_null(0).to_numpy()
        numbers = numbers.reshape(1 + COUNTS, -1).astype(np.float32)
        ids = to_int64(pa.concat_arrays(columns[-IDS:])).reshape(IDS, -1)
        return numbers[0], np.ascontiguousarray(numbers[1:].T), np.ascontiguousarray(ids.T)

    types = [pa.int32()] * (1 + COUNTS) + [pa.binary(8) if hashed else pa.string()] * IDS
    return rebatch(map(convert, read_blocks(data, threads, "\t", types)), batch)


def dense(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    blocks = read_blocks(data, threads, ",", [pa.float32()] * DENSE)
    return rebatch(([block.to_tensor(row_major=True).to_numpy()] for block in blocks), batch)


def stacked(block: Any) -> Batch:
    return stacked_clicks(lambda name: block[name].to_numpy())


def parquet_clicks(data: Path, threads: int, batch: int) -> Iterator[Batch]:
    pa.set_cpu_count(threads)
    while True:
        blocks = parquet.ParquetFile(data).iter_batches(batch, use_threads=threads > 1)
        yield from map(stacked, blocks)

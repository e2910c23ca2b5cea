"""Peak memory over a shuffled epoch of one huge Parquet row group, and at ten times the size."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench import report
from bench.contenders import Headrace, Setting

LIMIT_MIB, ALLOWANCE_MB = 64, 100
LIMITS = {f"{LIMIT_MIB}M": [f"--memory-limit={LIMIT_MIB}M"], "none": []}


def numbers(rng: np.random.Generator) -> pa.Table:
    rows = 800_000
    columns = {f"x{i}": rng.standard_normal(rows, np.float32) for i in range(16)}
    return pa.table({"label": np.arange(rows) * 10 // rows, **columns})


def texts(rng: np.random.Generator) -> pa.Table:
    return pa.table({"text": [rng.bytes(size).hex() for size in rng.integers(100, 1900, 30_000)]})


def measure(path: Path, flags: list[str]) -> tuple[float, float]:
    setting = Setting(lambda: path, 256, sorted(os.sched_getaffinity(0))[:2])
    with Headrace("", ["--shuffle", *flags], one_epoch=True).started(setting) as timer:
        reading = timer(0)
    return reading["peak_rss_mb"], reading["cpu_us_per_sample"]


def rows_for(make: Callable[[np.random.Generator], pa.Table]) -> list[list[str]]:
    rows, once = [], make(np.random.default_rng(0))
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            path, table = Path(folder) / "table.parquet", pa.concat_tables([once] * times)
            pq.write_table(table, path, row_group_size=len(table))
            for limit, flags in LIMITS.items():
                peak, cpu = measure(path, flags)
                holds = peak <= LIMIT_MIB * 2**20 / 1e6 + ALLOWANCE_MB
                verdict = ("met" if holds else "MISSED") if flags else ""
                size = f"{path.stat().st_size / 1e6:.0f}"
                rows.append([make.__name__, size, limit, f"{peak:.0f}", f"{cpu:.2f}", verdict])
    return rows


if __name__ == "__main__":
    heads = ["", "file MB", "memory_limit", "peak MB", "CPU µs a row"]
    heads.append(f"the limit plus {ALLOWANCE_MB} MB")
    print(report.table([heads, *rows_for(numbers), *rows_for(texts)], numbers=(1, 3, 4)))

"""What a value costs in records of 20, 200 and 2,000 named values, through the Python package."""

import json
import struct
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from headrace import Reader

from bench import report
from bench.inputs.fashion import masked_crc32c, proto_field

WIDTHS = (20, 200, 2000)
VALUES, BATCH, WARM_UP_BATCHES, ROUNDS = 2_048_000, 128, 3, 5

# From the keys to a file's head, one record, and the chain.
Case = Callable[[list[str]], tuple[bytes, bytes, str]]


def json_keys(keys: list[str]) -> tuple[bytes, bytes, str]:
    return b"", json.dumps(dict.fromkeys(keys, 12)).encode() + b"\n", "json"


def json_elements(keys: list[str]) -> tuple[bytes, bytes, str]:
    paths = ", ".join(f"a.{number}" for number in range(len(keys)))
    return b"", json.dumps({"a": [12] * len(keys)}).encode() + b"\n", f"json({paths})"


def tf_features(keys: list[str]) -> tuple[bytes, bytes, str]:
    value = proto_field(2, proto_field(3, proto_field(1, b"\x0c")))
    entries = (proto_field(1, proto_field(1, key.encode()) + value) for key in keys)
    example = proto_field(1, b"".join(entries))
    parts = (struct.pack("<Q", len(example)), example)
    record = b"".join(part + struct.pack("<I", *masked_crc32c([part])) for part in parts)
    return b"", record, f"tf_example({', '.join(keys)})"


def csv_columns(keys: list[str]) -> tuple[bytes, bytes, str]:
    head, row = (",".join(cells).encode() + b"\n" for cells in (keys, ["12"] * len(keys)))
    return head, row, f"csv(columns=[{', '.join(reversed(keys))}])"


CASES: dict[str, Case] = {
    "`json`, keys": json_keys,
    "`json`, numbered elements": json_elements,
    "`tf_example`, features": tf_features,
    "`csv`, named columns": csv_columns,
}


def one_round(path: Path, chain: str, width: int) -> tuple[float, float]:
    """CPU nanoseconds a value, and milliseconds to open. The reader is closed, so that it cannot
    work ahead while another is timed."""
    start = time.process_time()
    with Reader(path, chain, batch_size=BATCH, threads=1, epochs="forever") as reader:
        opening = time.process_time() - start
        batches = iter(reader)
        for _ in range(WARM_UP_BATCHES):
            next(batches)
        start = time.process_time()
        for _ in range(VALUES // (width * BATCH)):
            next(batches)
        return (time.process_time() - start) / VALUES * 1e9, opening * 1e3


def measure(case: Case, folder: Path) -> list[str]:
    jobs = []
    for width in WIDTHS:
        head, record, chain = case([f"key_{number:04}" for number in range(width)])
        path = folder / f"{case.__name__}-{width}"
        path.write_bytes(head + record * (VALUES // width))
        jobs.append((path, chain, width))
    rounds = [[one_round(*job) for job in jobs] for _ in range(ROUNDS)]
    costs = [f"{median(cost for cost, _ in column):.1f}" for column in zip(*rounds, strict=True)]
    ratio = median(row[-1][0] / row[0][0] for row in rounds)
    return [*costs, f"{ratio:.2f}x", f"{median(row[-1][1] for row in rounds):.0f}"]


if __name__ == "__main__":
    print(f"{report.machine()}; CPU ns a value on one thread, medians of {ROUNDS} rounds\n")
    rows = [["", *map(str, WIDTHS), "widest to narrowest", "ms to open the widest"]]
    with tempfile.TemporaryDirectory() as scratch:
        rows += [[name, *measure(case, Path(scratch))] for name, case in CASES.items()]
    print(report.table(rows, numbers=range(1, len(rows[0]))))

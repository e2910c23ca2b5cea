"""Peak memory while records far above max_record_bytes are skipped, under a memory limit."""

import gzip
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import report
from bench.contenders import Headrace, Setting

LIMIT_MIB, ALLOWANCE_MB = 64, 100
PIECE_BYTES, PIECES = 10_000_000, 60
FILES = 2
ROWS = b"a,b\n" + b"1,2\n" * 100

# The chain, the files' suffix, and the text before, within and after the long record.
CASES = {
    "lines, gzip": ("ints", ".txt.gz", b"1\n", b"1 ", b"\n2\n"),
    "lines, plain": ("ints", ".txt", b"1\n", b"1 ", b"\n2\n"),
    "CSV, gzip": ("csv", ".csv.gz", ROWS, b"1,", b"\n3,4\n"),
    "CSV, plain": ("csv", ".csv", ROWS, b"1,", b"\n3,4\n"),
    "CSV, gzip, its second row": ("csv", ".csv.gz", b"a,b\n1,2\n", b"1,", b"\n3,4\n"),
    "a JSON array, gzip": ("json", ".json.gz", b'[{"a": 1}, {"a": [', b"1,", b"1]}]"),
}


def write(folder: Path, suffix: str, before: bytes, unit: bytes, after: bytes) -> None:
    encode: Callable[[bytes], bytes] = gzip.compress if suffix.endswith(".gz") else bytes
    piece = encode(unit * (PIECE_BYTES // len(unit)))
    with (folder / f"0{suffix}").open("wb") as file:
        file.writelines([encode(before), *[piece] * PIECES, encode(after)])
    for number in range(1, FILES):
        os.link(folder / f"0{suffix}", folder / f"{number}{suffix}")


def measure(chain: str, suffix: str, before: bytes, unit: bytes, after: bytes) -> list[str]:
    flags = ["--on-error=skip", "--shuffle", f"--memory-limit={LIMIT_MIB}M"]
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), suffix, before, unit, after)
        setting = Setting(lambda: Path(folder), 1, sorted(os.sched_getaffinity(0))[:FILES])
        with Headrace(chain, flags, one_epoch=True).started(setting) as timer:
            reading = timer(0)
    holds = reading["peak_rss_mb"] <= LIMIT_MIB * 2**20 / 1e6 + ALLOWANCE_MB
    return [str(reading["skipped"]), f"{reading['peak_rss_mb']:.0f}", "met" if holds else "MISSED"]


if __name__ == "__main__":
    size = f"{PIECE_BYTES * PIECES // 10**6} MB"
    print(f"{FILES} files with a record of {size} each; memory_limit={LIMIT_MIB}M\n")
    rows = [["", "skipped", "peak MB", f"the limit plus {ALLOWANCE_MB} MB"]]
    rows += [[name, *measure(*case)] for name, case in CASES.items()]
    print(report.table(rows, numbers=(1, 2)))

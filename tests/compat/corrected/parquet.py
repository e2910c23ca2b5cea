"""Parquet, which the release's Python read through pyarrow, and Arrow's IPC files."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.compat.cases import FAILING, READERS, case, failing
from tests.compat.corrections import correct


def write_table(path: Path, columns: dict, metadata: dict | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns, metadata=metadata), path)


def make(data: Path) -> None:
    folder, rows = data / "columnar", range(90)
    numbers = {"a": [n / 2 for n in rows], "y": [n % 2 for n in rows]}
    for year in (2020, 2021):
        write_table(folder / "hive" / f"year={year}" / "0.parquet", numbers)
    for file, name in [("unnamed", "__index_level_0__"), ("named", "id")]:
        pandas = {"pandas": json.dumps({"index_columns": [name]})}
        write_table(folder / f"{file}.parquet", numbers | {name: list(rows)}, pandas)
    for unit in ("ms", "us"):
        write_table(
            folder / "times" / f"{unit}.parquet", {"at": pa.array(rows, pa.timestamp(unit))}
        )
    for kind in (pa.int32(), pa.int64()):
        write_table(folder / "widths" / f"{kind}.parquet", {"n": pa.array(rows, kind)})
    photo = next((data / "jpegs").glob("*/*.jpg")).read_bytes()
    write_table(folder / "photos.parquet", {"image": [{"bytes": photo, "path": "a.jpg"}] * 40})
    for name in ("described/0", "runs/seed=1/0", "runs/last/0"):
        write_table(folder / f"{name}.parquet", numbers)
    (folder / "described" / "_logs").mkdir()
    for name in ("DATA_LICENSE", "_logs/0.txt", "_logs/1.txt"):
        (folder / "described" / name).write_text("words\n")
    write_table(folder / "gaps.parquet", numbers | {"n": [n % 9 or None for n in rows]})
    table = pa.table(numbers)
    with pa.ipc.new_stream(folder / "table.arrow", table.schema) as writer:
        writer.write_table(table)


case("parquet: partitions", "columnar/hive", "stack(keep=y)")
case("parquet: an index", "columnar/unnamed.parquet", "stack(keep=y)")
case("parquet: a named index", "columnar/named.parquet", "stack(keep=y)")
case("parquet: a named index as a field", "columnar/named.parquet")
case("parquet: times of two units", "columnar/times")
failing("parquet: integers of two widths", "columnar/widths")
case("parquet: photos", "columnar/photos.parquet", "decode_image | random_crop(9)", meta=True)
case("parquet: photos with their paths", "columnar/photos.parquet", format="arrow(fill=0)")
case("parquet: files beside the data", "columnar/described")
case("parquet: a key above one source", "columnar/runs/*/0.parquet")
case("parquet: nulls that no step reads", "columnar/gaps.parquet", "select(a)", on_error="skip")
failing("an Arrow stream", "columnar/table.arrow")

# `resumed` is listed for none: the release's states continue their own streams.
for name, arguments in READERS.items():
    if str(arguments["source"]).startswith(("table.parquet", "columnar/")) and name not in FAILING:
        correct(
            f"python: {name}",
            ["state", "stats"],
            "They name the library's own reader, and count files where they counted row groups.",
        )


def corrected(name: str, aspects: str, reason: str, test: str) -> None:
    correct(f"python: {name}", aspects.split(), f"{reason}. See {test}.")


def data_set(name: str, aspects: str, reason: str) -> None:
    corrected(f"parquet: {name}", aspects, reason, "readers/arrow/test_datasets.py")


for order, aspects in {
    "small window": "batches",
    "a rank of the window": "batches",
    "a rank with fixed steps": "batches records",
}.items():
    corrected(f"parquet, {order}", aspects, "Row groups mixed badly", "python/test_parquet.py")
for order in ("global shuffle", "a rank of the global shuffle"):
    corrected(f"parquet, {order}", "error", "It could not seek", "readers/parquet")
data_set("partitions", "batches", "The partition was no field")
data_set("an index", "batches", "The index was stacked")
data_set("a named index", "batches", "The index was stacked")
data_set("times of two units", "batches", "One field had both units")
data_set("nulls that no step reads", "batches skipped", "Good rows were skipped")
data_set("files beside the data", "notes", "They were left out without a word")
data_set("integers of two widths", "batches error stats", "The second shard was refused")
corrected("an Arrow stream", "error", "It was refused", "readers/arrow/test_ipc.py")
for command in ("command", "released command"):
    correct(f"{command}: peek --json table.parquet", ["status"], "Only Python read Parquet.")

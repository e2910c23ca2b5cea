"""Text and tables, as their writers write them."""

import json
from pathlib import Path

from tests.compat.cases import case, failing
from tests.compat.corrections import correct
from tests.compat.inputs import lines, write

FRACTIONS = [f"{n}.5,{n}.25,{n}.75,{n % 2}" for n in range(30)]
WIDE_ROWS = ["1," + "y" * 4997] * 30
SKIPPING_LONG_ROWS = {"on_error": "skip", "max_record_bytes": 250_000}
FILES = {
    "numbered.csv": lines(["0,1,2,3", *FRACTIONS]),
    "short-numbered.csv": lines(["0,1,2", "5,9,2", "7,1,1", "8,8,3"]),
    "row-numbers.csv": lines([",a,b", "0,1.5,2", "1,2.5,3"]),
    "saved-twice.csv": lines(["Unnamed: 0,a", "0,1.5", "1,2.5"]),
    "r-column.txt": lines(['"x"', '"1" 0.5', '"2" 1.5']),
    "spark.csv": lines(["s,n", '"say \\"hi\\", then go",1', "plain,0"]),
    "spark.tsv": lines(["s\tn", '"say \\"hi\\" now"\t1', "plain\t0"]),
    "stray.tsv": lines(["s\tn", '"open\t1', "between\t0", 'size 12"\t1', '7" disc\t0']),
    "long-row.csv": lines(["n,s", *WIDE_ROWS, "2," + "x" * 530_000 + ',"a', *WIDE_ROWS, '3,b"']),
    "stray-return.txt": lines(["one", "two\r more", "three", "four"]),
    "array.json": json.dumps([{"n": n} for n in range(9)], indent=1),
    "late.jsonl": lines(['{"n": 1}'] * 1100 + ['{"n": 2, "late": 3}']),
    "label.jsonl": lines(['{"label": 1}']),
}


def make(data: Path) -> None:
    for name, content in FILES.items():
        write(data / "writers" / name, content)


def corrected(name: str, aspects: str, reason: str, test: str) -> None:
    correct(f"python: {name}", aspects.split(), f"{reason}. See {test}.")


def table(name: str, aspects: str, reason: str) -> None:
    corrected(name, aspects, reason, "parsers/table/test_writers.py")


case("numbered header", "writers/numbered.csv", "csv(label=-1)")
table("numbered header", "batches stats resumed", "The header was a sample")
case("perhaps a numbered header", "writers/short-numbered.csv", "csv")
table("perhaps a numbered header", "notes", "It was taken as data in silence")
failing("row numbers", "writers/row-numbers.csv", "csv")
table("row numbers", "error", "The table was refused")
case("row numbers saved twice", "writers/saved-twice.csv", "csv")
table("row numbers saved twice", "notes", "They were a feature in silence")
case("one column of R", "writers/r-column.txt", "csv")
table("one column of R", "batches resumed", "The row names were a feature")
failing("backslashes", "writers/spark.csv", "csv(text=s)")
table("backslashes", "batches error stats", "The row was refused")
case("backslashes between tabs", "writers/spark.tsv", "csv(text=s)")
table("backslashes between tabs", "batches notes resumed", "Quotes and escapes stayed in the text")
case("stray quotes between tabs", "writers/stray.tsv", "csv(text=s)")
table("stray quotes between tabs", "batches notes stats resumed", "Three rows were one")
case("a quote in a long row", "writers/long-row.csv", "csv(text=s)", **SKIPPING_LONG_ROWS)
corrected(
    "a quote in a long row",
    "batches state stats resumed",
    "The rows up to the next quote were lost",
    "readers/text/test_long_records.c",
)

LINE_ENDS = "readers/text/test_line_ends.py"
case("stray return", "writers/stray-return.txt")
corrected("stray return", "batches notes stats resumed", "One line was two", LINE_ENDS)
corrected("line-ends.txt", "notes", "A lone CR among LFs ended a line in silence", LINE_ENDS)

failing("json array", "writers/array.json", "json")
corrected("json array", "error", "It was refused", "readers/text/test_json_arrays.py")
JSON = "parsers/structured/test_json.py"
case("late json field", "writers/late.jsonl", "json", batch_size=500)
corrected("late json field", "notes", "It was left out in silence", JSON)
case("misspelt json name", "writers/label.jsonl", "json(lable:int64, default=0)")
corrected("misspelt json name", "notes", "Every sample had the default in silence", JSON)

UNMARKED = [
    f"{encoding}-{name}.txt as text"
    for encoding in ("utf16le", "utf16be")
    for name in ("plain", "long", "chinese")
]
for name in ["latin-1 table", "latin-1 list", *UNMARKED]:
    corrected(name, "notes", "It passed for UTF-8 in silence", "readers/text/test_encodings.py")

for name, aspects in {
    "empty file among others": "batches error stats",
    "empty file among others, skipped": "skipped stats",
}.items():
    corrected(name, aspects, "It was a bad record", "readers/framed/test_empty_shards.py")

# With on_error=skip an empty shard keeps its place, so orders, splits and states are as released.
AROUND_EMPTY = ["ids.txt", "empty.txt", "other-ids.txt"]
for name, options in {
    "empty shard in order": {},
    "empty shard in a window": {"shuffle": True},
    "empty shard in a global shuffle": {"shuffle": True, "shuffle_mode": "global"},
    "empty shard in a split": {"split": "0:1"},
}.items():
    case(name, AROUND_EMPTY, "ints", on_error="skip", **options)
    corrected(name, "skipped stats", "It was a bad record", "readers/framed/test_empty_shards.py")

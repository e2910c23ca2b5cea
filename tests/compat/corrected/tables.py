"""Text and tables, as their writers write them."""

import json
from pathlib import Path

from tests.compat.cases import case, failing
from tests.compat.corrections import correct
from tests.compat.inputs import lines, write

FRACTIONS = [f"{n}.5,{n}.25,{n}.75,{n % 2}" for n in range(30)]
FILES = {
    "numbered.csv": lines(["0,1,2,3", *FRACTIONS]),
    "short-numbered.csv": lines(["0,1,2", "5,9,2", "7,1,1", "8,8,3"]),
    "row-numbers.csv": lines([",a,b", "0,1.5,2", "1,2.5,3"]),
    "saved-twice.csv": lines(["Unnamed: 0,a", "0,1.5", "1,2.5"]),
    "r-column.txt": lines(['"x"', '"1" 0.5', '"2" 1.5']),
    "spark.csv": lines(["s,n", '"say \\"hi\\", then go",1', "plain,0"]),
    "spark.tsv": lines(["s\tn", '"say \\"hi\\" now"\t1', "plain\t0"]),
    "stray.tsv": lines(["s\tn", '"open\t1', "between\t0", 'size 12"\t1']),
    "stray-return.txt": lines(["one", "two\r more", "three", "four"]),
    "array.json": json.dumps([{"n": n} for n in range(9)], indent=1),
    "late.jsonl": lines(['{"n": 1}'] * 1100 + ['{"n": 2, "late": 3}']),
    "label.jsonl": lines(['{"label": 1}']),
}


def make(data: Path) -> None:
    for name, content in FILES.items():
        write(data / "writers" / name, content)


TABLES = "See parsers/table/test_writers.py."
STREAM = ["len", "records", "batches", "stats", "resumed"]

case("numbered header", "writers/numbered.csv", "csv(label=-1)")
case("row that may be a numbered header", "writers/short-numbered.csv", "csv")
failing("row numbers", "writers/row-numbers.csv", "csv")
case("row numbers saved twice", "writers/saved-twice.csv", "csv")
case("one column of R", "writers/r-column.txt", "csv")
failing("backslashes", "writers/spark.csv", "csv(text=s)")
case("backslashes between tabs", "writers/spark.tsv", "csv(text=s)")
case("stray quotes between tabs", "writers/stray.tsv", "csv(text=s)")
case("stray carriage return", "writers/stray-return.txt")
failing("json array", "writers/array.json", "json")
case("late json field", "writers/late.jsonl", "json", batch_size=500)
case("misspelt json name", "writers/label.jsonl", "json(lable:int64, default=0)")

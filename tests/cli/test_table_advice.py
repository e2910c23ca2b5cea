"""What a first look at a table says, and that its advice works."""

import polars as pl
import pytest
from headrace import DataError, Reader

WRITERS = {"arrow": "write_ipc", "parquet": "write_parquet"}


def write(folder, kind, columns):
    path = folder / f"t.{kind}"
    getattr(pl.DataFrame(columns), {**WRITERS, "csv": "write_csv"}[kind])(path)
    return path


def values(reader, field):
    return [value for batch in reader for value in batch[field].tolist()]


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("name", ["rooms", "label"])
def test_peek_shows_the_fields_of_a_first_row_with_a_null(headrace, tmp_path, kind, name):
    source = write(tmp_path, kind, {name: [None, 2, 3], "area": [None, 1.5, 2.5]})
    assert "is shown as 0" in headrace("peek", source).stderr
    fields = headrace.json("peek", source)["fields"]
    shown = {field["name"]: [each["values"][0] for each in field["samples"]] for field in fields}
    assert shown == {name: [0, 2, 3], "area": [None, 1.5, 2.5]}


@pytest.mark.parametrize("kind", [*WRITERS, "memory"])
def test_a_null_in_a_column_that_is_not_needed_names_columns(tmp_path, kind):
    columns = {"rooms": [1, None], "zip": [7, 8]}
    source = pl.DataFrame(columns) if kind == "memory" else write(tmp_path, kind, columns)
    with pytest.raises(DataError, match="name the others in columns="):
        list(Reader(source))
    assert values(Reader(source, columns=["zip"]), "zip") == [7, 8]
    named = "parquet" if kind == "parquet" else "arrow"
    assert values(Reader(source, format=f"{named}(columns=zip)"), "zip") == [7, 8]


@pytest.mark.parametrize("step", ["csv(label=a)", "json"])
@pytest.mark.parametrize("cell", [1, "text"])
def test_a_table_needs_no_parser(headrace, tmp_path, step, cell):
    source = write(tmp_path, "parquet", {"a": [cell], "b": [cell]})
    done = headrace("peek", source, parser_chain=step, status=2)
    assert "leave this step out if the source is a table already" in done.stderr
    later = headrace("peek", source, parser_chain=f"select(a, b) | {step}", status=2)
    assert "leave this step out" not in later.stderr


@pytest.mark.parametrize(
    ("kind", "chain"), [("csv", "csv(label=churn)"), ("parquet", "rename(churn=label)")]
)
def test_stats_of_a_stratified_fold_are_those_of_its_records(headrace, tmp_path, kind, chain):
    churn = ["no", "no", "no", "yes"] * 10
    source = write(tmp_path, kind, {"row": [float(n) for n in range(40)], "churn": churn})
    fold = {"split": "0:0.2,0.4:1", "stratify": True}
    refusal = headrace("stats", source, status=2, **fold).stderr
    assert chain.replace("churn", "COLUMN") in refusal
    assert "_gaps" not in refusal
    rows = values(Reader(source, chain, meta=True, **fold), "_index")
    found = headrace.json("stats", source, parser_chain=chain, **fold)["columns"][0]
    assert (found["name"], found["count"]) == ("row", 32)
    assert found["mean"] == pytest.approx(sum(rows) / 32)

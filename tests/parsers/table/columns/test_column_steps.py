"""fill_missing, standardize and class_id, against NumPy and polars, on every kind of table."""

import json
import os
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from headrace import DataError, Reader

from tests.support.samples import read, read_clean

NUMBERS = ["area", "rooms", "flat"]
GOLDEN = Path(__file__).parents[3] / "cli" / "golden.stats.json"


def homes(rows, seed, towns=("Oslo", "Zürich", 'St "A", b\\')):
    rng = np.random.default_rng(seed)

    def with_gaps(values):
        return [None if n and rng.random() < 0.2 else value for n, value in enumerate(values)]

    return pl.DataFrame(
        {
            "area": with_gaps(rng.normal(80, 30, rows).astype(np.float32).tolist()),
            "rooms": with_gaps(rng.integers(1, 9, rows).tolist()),
            "town": with_gaps(rng.choice(towns, rows).tolist()),
            "flat": [7] * rows,
            "price": rng.integers(100, 900, rows),
        }
    )


# By kind: how it is saved, and the steps that give a field for each column.
KINDS = {
    "csv": (pl.DataFrame.write_csv, "csv(ints=[rooms, flat, price], text=town) | rename(x=area)"),
    "jsonl": (pl.DataFrame.write_ndjson, "json"),
    "parquet": (pl.DataFrame.write_parquet, None),
    "frame": (None, None),
}


def source_of(frame, kind, folder, name="table"):
    if kind == "frame":
        return frame
    KINDS[kind][0](frame, folder / f"{name}.{kind}")
    return folder / f"{name}.{kind}"


def chain_of(*steps):
    return " | ".join(filter(None, steps))


@pytest.fixture
def stats_of(headrace, tmp_path):
    def run(frame, **flags):
        frame.write_csv(tmp_path / "train.csv")
        headrace("stats", tmp_path / "train.csv", "-o", tmp_path / "stats.json", **flags)
        return tmp_path / "stats.json"

    return run


STACK, EACH = "stack(area, rooms, flat)", 'standardize("{0}", in=[area, rooms, flat])'
ORDERS = {
    "before": f"{EACH} | fill_missing(0) | {STACK}",
    "between": f"{EACH} | {STACK} | fill_missing(0)",
    "after": STACK + ' | standardize("{0}") | fill_missing(0)',
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("kind", KINDS)
def test_validation_gets_the_training_sets_numbers(tmp_path, stats_of, kind, order):
    train, valid = homes(300, 1), homes(50, 2, towns=("Zürich", "Bern"))
    stats = stats_of(train)
    steps = [
        KINDS[kind][1],
        ORDERS[order].format(stats),
        f'class_id(file="{stats}", unknown=other)',
    ]
    seen = read_clean(source_of(valid, kind, tmp_path), chain_of(*steps))

    known, given = train[NUMBERS].to_numpy(), valid[NUMBERS].to_numpy()
    deviations = np.nanstd(known, 0)
    expected = np.nan_to_num((given - np.nanmean(known, 0)) / np.where(deviations, deviations, 1))
    np.testing.assert_allclose(seen["x"], expected, rtol=1e-6, atol=1e-7)
    towns = sorted(set(train["town"]) - {None})
    assert seen["town"] == [towns.index(town) if town in towns else 3 for town in valid["town"]]
    assert set(seen["town"]) == {2, 3}
    assert seen["price"] == valid["price"].to_list()


@pytest.mark.parametrize("kind", KINDS)
def test_gaps_of_every_type_are_filled_and_marked(tmp_path, kind):
    frame = homes(60, 3)
    chain = chain_of(
        KINDS[kind][1],
        "fill_missing(0.5, integer=-1, text=none, indicator=gaps, in=[area, rooms, town])",
    )
    seen = read_clean(source_of(frame, kind, tmp_path), chain)
    assert np.ravel(seen["area"]).tolist() == frame["area"].fill_null(0.5).to_list()
    assert seen["rooms"] == frame["rooms"].fill_null(-1).to_list()
    assert seen.texts("town") == frame["town"].fill_null("none").to_list()
    assert (
        seen["gaps"] == frame.select(pl.col("area", "rooms", "town").is_null()).to_numpy().tolist()
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "steps",
    [
        None,
        "stack(rooms, flat)",
        "standardize(0, 1, in=rooms)",
        "cast(float32, in=rooms) | fill_missing(0)",
        "stack(rooms, flat, dtype=int64) | fill_missing(0)",
        "fill_missing(0.5)",
        "rename(rooms=label) | fill_missing(0)",
    ],
)
def test_a_missing_integer_that_nothing_fills_is_never_a_zero(tmp_path, kind, steps):
    frame = pl.DataFrame(
        {"area": [1.5, 2.5], "rooms": [1, None], "town": ["a", "b"], "flat": 7, "price": 1}
    )
    source = source_of(frame, kind, tmp_path)
    with pytest.raises(DataError, match=r"rooms.*make fill_missing the next step"):
        read(source, chain_of(KINDS[kind][1], steps) or None)
    assert read_clean(source, chain_of(KINDS[kind][1], "fill_missing(3)"))["rooms"] == [1, 3]


def test_a_cache_never_holds_a_gap(save):
    source = save('{"a": 1}\n{}\n')
    with pytest.raises(DataError, match="'a' is missing"):
        read(source, "json | cache | fill_missing(5)")
    assert read_clean(source, "json | fill_missing(5) | cache", epochs=2)["a"] == [1, 5, 1, 5]


def test_a_gap_passes_through_steps_that_keep_nan():
    chain = "stack(a) | log1p | scale(2) | cast(float64) | fill_missing(-1)"
    assert read_clean(pa.table({"a": [0, None]}), chain)["x"] == [[0], [-1]]


def test_a_list_has_a_number_for_each_column():
    table = pa.table({"a": [None, 1.0], "t": ["", "x"], "b": [2, None], "c": [None, 3.0]})
    assert read_clean(table, "fill_missing([4, 5, 6]) | stack")["x"] == [[4, 2, 6], [1, 5, 3]]
    assert read_clean(table, "stack | fill_missing([4, 5, 6])")["x"] == [[4, 2, 6], [1, 5, 3]]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_only_nan_is_replaced_in_sequences_of_each_type(parse, dtype):
    chain = f"floats | cast({dtype}) | fill_missing(2) | cast(float32)"
    seen = parse("nan -inf 1\n\n-nan inf -0.5\n", chain)
    assert [row.tolist() for row in seen.rows("values")] == [[2, -np.inf, 1], [], [2, np.inf, -0.5]]


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float32", "float64"])
def test_standardize_has_numpys_bits_on_every_tier(tmp_path, dump, dtype):
    rng = np.random.default_rng(4)
    data = (rng.random((9, 100, 7)) * 255).astype(dtype)
    mean, std = rng.normal(100, 50, 7), rng.random(7) * 80 * (np.arange(7) != 2)
    np.save(tmp_path / "a.npy", data)
    exact = (data.astype(float) - mean) / np.where(std, std, 1)
    if dtype != "float64":
        exact = exact.astype(np.float32).astype(dtype if dtype == "float16" else np.float32)
    chain = f"standardize({mean.tolist()}, {std.tolist()})"
    for tier in ("c", "avx2", ""):
        seen = dump(tmp_path / "a.npy", parser_chain=chain, env={"HEADRACE_CPU": tier})["data"]
        assert seen.dtype == exact.dtype
        assert seen.tobytes() == exact.tobytes()


@pytest.mark.parametrize(
    "chain",
    [
        "standardize(3, 7) | fill_missing(-1, indicator=gaps)",
        "fill_missing(-1, indicator=gaps)",
        "stack | standardize([1, 2, 3], [4, 0, 6]) | fill_missing([7, 8, 9])",
    ],
)
def test_runs_of_rows_give_what_single_rows_do(tmp_path, dump, chain):
    """Parquet's rows go through the steps in runs, and those of Arrow's files one by one."""
    rng = np.random.default_rng(5)
    floats = np.where(rng.random((2, 1000)) < 0.2, np.nan, rng.normal(size=(2, 1000)))
    frame = pl.DataFrame(
        {"a": floats[0], "i": rng.integers(99, size=1000), "b": floats[1].astype("f4")}
    )
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_ipc(tmp_path / "a.arrow")
    runs, singles = (
        dump(tmp_path / name, parser_chain=chain, batch_size=150)
        for name in ("a.parquet", "a.arrow")
    )
    assert len(runs.get("x", runs.get("a"))) == 1000
    assert {name: each.tobytes() for name, each in runs.items()} == {
        name: each.tobytes() for name, each in singles.items()
    }


def test_the_label_and_ids_beside_x_are_not_standardized(save):
    seen = read_clean(save("a,id,y\n3,5,7\n"), "csv(label=y, ints=id) | standardize(1, 2)")
    assert seen == {"x": [[1]], "label": [7], "id": [5]}
    table = pa.table({"a": [3], "b": [5], "label": [7]})
    assert read_clean(table, "standardize(1, 2)") == {"a": [1], "b": [2], "label": [7]}
    assert read_clean(table, "standardize(1, 2, keep=b)") == {"a": [1], "b": [5], "label": [3]}


def test_columns_are_found_by_name_whatever_their_order_and_field(save, stats_of):
    stats = stats_of(pl.DataFrame({"a": [0, 2], "b": [10, 30], "y": [4, 8]}))
    chain = f'csv(b, a, label=y) | standardize(file="{stats}", in=[x, label])'
    assert read_clean(save("y,a,b\n10,3,50\n"), chain) == {"x": [[3, 2]], "label": [2]}


def test_numbers_of_classes_are_not_standardized(stats_of):
    frame = pl.DataFrame({"a": [0, 2], "zip": [900, 10], "town": ["b", "a"]})
    stats = stats_of(frame)
    classes = f'class_id(file="{stats}", in=[zip, town])'
    for steps in ([f'standardize("{stats}")', "stack"], ["stack", f'standardize("{stats}")']):
        assert read_clean(frame, chain_of(classes, *steps))["x"] == [[-1, 1, 1], [1, 0, 0]]


def test_the_classes_of_csv_are_not_standardized(save, stats_of):
    stats = stats_of(pl.DataFrame({"a": [0, 2], "zip": [900, 10]}))
    chain = f'csv(categorical=zip) | stack | standardize("{stats}")'
    assert read_clean(save("a,zip\n3,10\n1,900\n"), chain)["x"] == [[2, 0], [0, 1]]


@pytest.mark.parametrize(
    ("cells", "cause"), [([None, None], "has no mean"), (["5", "x"], "is text")]
)
def test_a_column_with_no_numbers_gets_a_note(stats_of, cells, cause):
    stats = stats_of(pl.DataFrame({"a": [1, 3], "b": cells}))
    seen = read(pa.table({"a": [3], "b": [5]}), f'stack | standardize("{stats}")')
    assert seen["x"] == [[1, 5]]
    assert f"'b' {cause} there" in seen.note()


def test_two_columns_of_one_name_are_told_by_their_places(save, headrace, tmp_path):
    path, stats = save("a,a\n0,10\n2,30\n", ".csv"), tmp_path / "stats.json"
    headrace("stats", path, "-o", stats, parser_chain="csv")
    assert read_clean(path, f'csv | standardize("{stats}")')["x"] == [[-1, -1], [1, 1]]
    with pytest.raises(ValueError, match="several columns 'a'"):
        read(path, f'csv(out=other) | standardize("{stats}")')


# ---- class_id ----


@pytest.mark.parametrize(
    ("unknown", "number", "classes"),
    [
        ("-1", -1, ["b", "7"]),
        ("7", 7, ["b", "7"]),
        ('"7"', 1, ["b", "7"]),
        ("new", 2, ["b", "7", "new"]),
    ],
)
def test_a_file_of_names_and_each_form_of_unknown(save, unknown, number, classes):
    names = save("\ufeffb\r\n 7 \r\n".encode("utf-16-le"))
    table = pa.table({"label": ["7", " b", "c", None]})
    chain = f'class_id(file="{names}", unknown={unknown})'
    assert read_clean(table, chain)["label"] == [1, 0, number, number]
    with Reader(table, chain) as reader:
        assert reader.classes == classes


@pytest.mark.parametrize("kind", [pa.int16(), pa.int64(), pa.float64()])
def test_whole_numbers_are_classes_in_the_order_of_their_values(stats_of, kind):
    values = [100, -3, 9, 100, -20, 0, 10]
    stats = stats_of(pl.DataFrame({"zip": values, "y": values}))
    table = pa.table({"zip": pa.array([*values, 5, None], kind)})
    expected = np.unique(values, return_inverse=True)[1].tolist()
    assert read_clean(table, f'class_id(file="{stats}", in=zip, unknown=-1)')["zip"] == [
        *expected,
        -1,
        -1,
    ]
    with pytest.raises(DataError, match="5 is not one of the 6 classes; unknown= gives"):
        read(table[:-1], f'class_id(file="{stats}", in=zip)')


def test_rare_values_are_unknown_only_if_that_is_asked_for(stats_of):
    frame = pl.DataFrame({"town": list("ccbbad"), "y": 1})
    stats = stats_of(frame, values=2)
    with pytest.raises(ValueError, match="lists only some values of 'town'; give unknown="):
        read(frame, f'class_id(file="{stats}")')
    seen = read(frame, f'class_id(file="{stats}", unknown=rare)')
    assert seen["town"] == [1, 1, 0, 0, 2, 2]
    assert "--values" in seen.note()


def test_a_class_in_another_unicode_form_is_not_unknown_in_silence():
    chain = "class_id(Bern, Zürich, unknown=-1)"
    assert read_clean(pa.table({"town": ["Genève"]}), chain)["town"] == [-1]
    assert "Unicode normalisation" in read(pa.table({"town": ["Zu\u0308rich"]}), chain).note()


@pytest.mark.parametrize("content", ['["a", "b"]', '{"a": 0}', "// ours\n" + GOLDEN.read_text()])
def test_other_json_is_not_taken_for_a_list_of_names(save, content):
    with pytest.raises(ValueError, match="a list of classes has a name on each line"):
        read(pa.table({"town": ["a"]}), f'class_id(file="{save(content)}", unknown=0)')


# ---- The files ----


def test_the_golden_file_is_read():
    table = pa.table({"area": [75.0], "town": ["Zürich"], "rooms": [3]})
    chain = f'class_id(file="{GOLDEN}", in=[town, rooms]) | standardize("{GOLDEN}")'
    assert read_clean(table, chain) == {"area": [1.5], "town": [2], "rooms": [1]}


def stats_text(version=1, **column):
    columns = [{"name": "a", "type": "int64", "mean": 1, "std": 2, "values": [[1, 1]]} | column]
    return json.dumps({"format": "headrace-stats", "version": version, "columns": columns})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no statistics"),
        ('{"a": {"mean": 1}}', "holds no statistics"),
        (stats_text()[:-9], "is cut off or damaged"),
        (stats_text(2), "has version 2, and headrace"),
        (stats_text(name=None), "column 0 has no name"),
        (stats_text(name="A"), "has no column 'a'.*did you mean 'A'"),
        (stats_text(mean="1"), "mean is no finite number"),
        (stats_text(mean=float("inf")), "mean is no finite number"),
        (stats_text(std=-1), "std is negative"),
        (stats_text(std=None), "only one of mean and std"),
        (stats_text(values=[["x", 1]]), "not pairs"),
        (stats_text(values=[[1]]), "not pairs"),
    ],
)
def test_a_wrong_file_is_refused_by_name(save, content, cause):
    path = save(content)
    with pytest.raises(ValueError, match=f"{path}: .*{cause}"):
        read(pa.table({"a": [1]}), f'standardize("{path}")')


@pytest.mark.parametrize("value", ['"mean"', "text=mean"])
def test_the_name_of_a_statistic_can_still_fill_text(value):
    assert read(pa.table({"t": ["a", ""]}), f"fill_missing({value})")["t"] == [b"a", b"mean"]


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        ("standardize(1)", r"write standardize\(MEAN, STD\)"),
        ("standardize(1, -1)", "std must be at least 0"),
        ("standardize(nan, 1)", "mean must be"),
        ("standardize([1, 2, 3], 1)", "mean has 3 numbers for 2 columns"),
        ("standardize(0, 1, in=t)", "needs numbers, but its input is t bytes"),
        ("fill_missing", "give the value"),
        ("fill_missing([1, 2, 3])", "3 numbers for 2 columns"),
        ("fill_missing(0.5, in=i)", "cannot hold 0.5; give integer= too"),
        ("fill_missing(mean)", r"not compute 'mean'.*standardize.* \| fill_missing\(0\)"),
        ("fill_missing(0, integer=median)", "not compute 'median'"),
        ("fill_missing(none, keep=t)", "has a value only for text"),
        ("fill_missing(none, in=f)", "needs a number"),
        ("fill_missing(0, in=f, keep=i)", "either the fields to change or those to keep"),
        ("fill_missing(0, in=[f, i, f])", "in= names 'f' twice"),
        ("class_id(a, in=i)", "its classes are whole numbers"),
        ("class_id(a, file=b)", "either the names or file="),
    ],
)
def test_mistakes_in_the_options_are_named(chain, cause):
    with pytest.raises(ValueError, match=cause):
        read(pa.table({"i": [1], "f": [1.5], "t": ["a"]}), chain)


@pytest.mark.parametrize(
    ("step", "contents", "results"),
    [
        ('standardize("{}")', [stats_text(mean=1), stats_text(mean=3)], [[1, 2], [0, 1]]),
        ('class_id(file="{}", in=a)', ["3\n5\n", "5\n3\n"], [[0, 1], [1, 0]]),
    ],
)
def test_states_and_caches_fit_only_the_same_content(save, tmp_path, step, contents, results):
    source, path = save("a\n3\n5\n"), save(contents[0])
    chain = f'csv(ints=a) | {step.format(path)} | cache(file="{tmp_path}/kept")'
    with Reader(source, chain) as reader:
        state = reader.state_dict()
    assert read_clean(source, chain)["a"] == results[0]

    times = path.stat()
    path.write_text(contents[1])
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert read_clean(source, chain)["a"] == results[1]
    with Reader(source, chain) as reader, pytest.raises(ValueError, match="parser_chain differs"):
        reader.load_state_dict(state)
    path.write_text(contents[0])
    with Reader(source, chain) as reader:
        reader.load_state_dict(state)

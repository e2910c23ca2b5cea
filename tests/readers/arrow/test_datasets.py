"""Data sets as their tools write them, in Parquet and in Arrow's IPC format, held to pyarrow."""

import gzip
import io
import itertools
import json
import math

import numpy as np
import pytest
from headrace import Reader
from PIL import Image

from tests.readers.arrow.random_tables import FILL, NUMBERS, as_lists, expected_fields

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
ds = pytest.importorskip("pyarrow.dataset")


class Folder:
    """Writes and reads the shards of one format."""

    def __init__(self, name, path, headrace, dump):
        self.name, self.path, self.headrace, self.dump = name, path, headrace, dump
        self.kind = {"parquet": "parquet", "arrow_ipc": "arrow"}[name]

    def write(self, name, columns, metadata=None):
        path = self.path / f"{name}.{self.kind}"
        path.parent.mkdir(parents=True, exist_ok=True)
        texts = {key: json.dumps(value) for key, value in (metadata or {}).items()}
        table = pa.table(columns, metadata=texts)
        if self.name == "parquet":
            pq.write_table(table, path)
        else:
            with pa.ipc.new_file(path, table.schema) as writer:
                writer.write_table(table)
        return table

    def format(self, arguments):
        return f"{self.name}({arguments})" if arguments else None

    def read(self, arguments="", source=None, **flags):
        return as_lists(self.dump(source or self.path, format=self.format(arguments), **flags))

    def peek(self, arguments="", **flags):
        return self.headrace.json("peek", self.path, format=self.format(arguments), **flags)

    def said(self, arguments="", status=0, **flags):
        """With a limit of one row, so whatever it says of later files is said at open."""
        words = ["dump", self.path, "-o", self.path.parent / "out", "--limit=1"]
        return self.headrace(*words, format=self.format(arguments), status=status, **flags).stderr


@pytest.fixture(params=["parquet", "arrow_ipc"])
def folder(request, tmp_path, headrace, dump):
    return Folder(request.param, tmp_path / "data", headrace, dump)


def fields_of(table):
    return expected_fields(table, {field.name: field.type for field in table.schema})


def text(*words):
    return [list(word.encode()) for word in words]


def test_splits_in_one_folder_are_noted(folder):
    folder.write("train-00000-of-00001", {"a": [1, 2, 3]})
    folder.write("test-00000-of-00001", {"a": [-1, -2]})
    assert "look like different splits" in folder.said()
    assert folder.read(source=f"{folder.path}/train*") == {"a": [1, 2, 3]}


def test_a_shuffle_mixes_a_sorted_table(folder):
    folder.write("sorted", {"y": np.repeat(np.arange(10), 20000), "id": np.arange(200000)})
    arrays = folder.dump(folder.path, shuffle=True, batch_size=256, last_batch="drop")
    assert np.mean([len(set(batch)) for batch in arrays["y"].reshape(-1, 256)]) > 9.5
    assert len(np.unique(arrays["id"])) == 200000 // 256 * 256


# ---- Hive partitions ----


def test_partitions_are_fields_typed_as_in_pyarrow(folder):
    rows = {
        "n": range(6),
        "year": [2020, 2020, -5, None, 2021, 2021],
        "city": ["São Paulo", "a/b=c%", "7", "7", None, "7"],
        "large": [1 << 31] * 3 + [0] * 3,
        "real": [0.5] * 6,
    }
    keys = {"partitioning": list(rows)[1:], "partitioning_flavor": "hive"}
    ds.write_dataset(pa.table(rows), folder.path, format=folder.kind, **keys)
    table = ds.dataset(folder.path, format=folder.kind, partitioning="hive").to_table()
    assert table.schema.types[1:] == [pa.int32(), pa.string(), pa.string(), pa.string()]
    assert folder.read(f"fill={FILL}") == fields_of(table)
    without_nulls = f"{folder.path}/year=202*"
    assert folder.dump(without_nulls, format=folder.format("year"))["year"].dtype == np.int32


def test_a_partition_is_stacked_after_the_columns(folder):
    for year in (2020, 2021):
        folder.write(f"year={year}/part-0", {"a": [0.5, 1.5], "y": [0, 1]})
    rows = [[a, year] for year in (2020, 2021) for a in (0.5, 1.5)]
    assert folder.read(parser_chain="stack(keep=y)") == {"x": rows, "y": [0, 1] * 2}
    assert list(folder.read("drop=year")) in (["a", "y"], ["y", "a"])


def test_keys_above_the_named_folder_count_if_they_differ_or_are_named(folder):
    for year, month in itertools.product((1, 2), (3,)):
        folder.write(f"lr=5/year={year}/month={month}/0", {"a": [year], "month": [9]})
    run = folder.path / "lr=5"
    assert folder.read(source=run) == {"a": [1, 2], "month": [9, 9], "year": [1, 2]}
    assert folder.read(source=f"{run}/*/*/0.*")["year"] == [1, 2]
    assert folder.read(source=run / "year=2") == {"a": [2], "month": [9]}
    assert folder.read("lr, year", source=run / "year=2") == {"lr": [5], "year": [2]}


def test_a_key_above_only_some_sources_is_no_field(folder):
    folder.write("lr=5/lr=5/0", {"a": [1]})
    folder.write("other/0", {"a": [2]})
    folder.write("lr=__HIVE_DEFAULT_PARTITION__/0", {"a": [3]})
    assert folder.read(source=f"{folder.path}/{{lr=5/lr=5,other}}") == {"a": [1, 2]}
    both = f"{folder.path}/{{lr=5/lr=5,lr=__*}}"
    assert folder.read("fill=0", source=both) == {"a": [1, 3], "lr": [5, 0]}


def test_a_null_among_integer_keys_is_nan(folder):
    folder.write("year=2024/0", {"a": [1]})
    folder.write("year=__HIVE_DEFAULT_PARTITION__/0", {"a": [2]})
    years = folder.dump(folder.path)["year"]
    assert years.dtype == np.float64
    np.testing.assert_equal(years, [2024, np.nan])


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint64()], ids=str)
def test_an_integer_beside_floats_is_never_rounded(folder, kind):
    exact = [0, 2**53 - 1, 2**53, 2**62 + 2**10] + ([-(2**63), -3] if kind == pa.int64() else [])
    folder.write(0, {"n": pa.array(exact, kind)})
    folder.write(1, {"n": [0.5]})
    assert folder.read() == {"n": [*exact, 0.5]}
    folder.write(0, {"n": pa.array([2**53 + 1], kind)})
    assert "column 'n' has a number that does not fit the float64" in folder.said(status=1)


def test_by_products_do_not_outweigh_the_data(folder):
    folder.write(0, {"a": [1]})
    (folder.path / "_logs").mkdir()
    for name in ("_logs/0.txt", "_logs/1.txt", "dataset_info.json"):
        (folder.path / name).write_text("1\n")
    assert folder.read() == {"a": [1]}
    assert folder.peek(compat_level=1)["format"] != folder.name


def test_a_table_does_not_displace_the_shards_beside_it(folder):
    folder.write("index", {"a": [1]})
    for shard in range(2):
        (folder.path / f"{shard}.json.gz").write_bytes(gzip.compress(b'{"n": 1}\n'))
    assert folder.dump(folder.path).records("data") == [b'{"n": 1}'] * 2


def test_what_spark_keeps_beside_the_data_is_left_out(folder):
    folder.write("part-0", {"a": [1]})
    folder.write("_temporary/0/part-1", {"a": [2]})
    folder.write("_delta_log/0.checkpoint", {"add": [3]})
    (folder.path / "_SUCCESS").touch()
    assert folder.read() == {"a": [1]}
    assert "_delta_log" in folder.said()


# ---- Shards that differ ----


def test_numbers_widen_as_in_pyarrow(folder):
    pairs = {f"{a}_{b}": (a, b) for a, b in itertools.product(NUMBERS[1:], repeat=2)}

    def extremes(kind):
        dtype = np.dtype(kind.to_pandas_dtype())
        if dtype.kind == "f":
            return pa.array(np.array([-1.5, 0.1, 0], dtype), mask=np.array([0, 0, 1], bool))
        least, most = max(np.iinfo(dtype).min, -(1 << 53)), min(np.iinfo(dtype).max, 1 << 53)
        return pa.array([least, most, None], kind)

    tables = [folder.write(i, {n: extremes(pair[i]) for n, pair in pairs.items()}) for i in (0, 1)]
    schema = pa.unify_schemas([table.schema for table in tables], promote_options="permissive")
    arrays = folder.dump(folder.path, format=folder.format(f"fill={FILL}"))
    assert {name: arrays[name].dtype for name in pairs} == {
        field.name: field.type.to_pandas_dtype() for field in schema
    }
    assert as_lists(arrays) == {
        name: [FILL if v is None else v for table in tables for v in table[name].to_pylist()]
        for name in pairs
    }


def test_other_order_missing_columns_and_columns_of_nulls(folder):
    chat = [{"role": "user", "n": 3}]
    shards = [
        {"a": [None], "ids": [[]], "words": [[None]], "chat": [[]], "point": [None], "s": [None]},
        {"s": ["x"], "a": [1.5], "ids": pa.array([[1, None]], pa.list_(pa.int8())), "new": [0.5]},
        {"ids": [[300]], "words": [["ab", ""]], "chat": [chat], "point": [{"x": 1.0, "y": 2.0}]},
        {"s": pa.array([b"yz"], pa.large_binary()), "a": [None], "ids": [None], "chat": [None]},
    ]
    tables = [folder.write(number, shard) for number, shard in enumerate(shards)]
    whole = pa.concat_tables(tables, promote_options="permissive")
    assert folder.read(f"fill={FILL}") == fields_of(whole)


def test_the_narrow_shard_and_the_shard_of_nulls(folder):
    folder.write("narrow/0", {"a": np.array([1], np.int64)})
    folder.write("narrow/1", {"a": np.array([2], np.int32)})
    folder.write("nulls/0", {"a": [1.5]})
    folder.write("nulls/1", {"a": [None]})
    assert folder.read(source=folder.path / "narrow") == {"a": [1, 2]}
    nulls = folder.read(source=folder.path / "nulls")["a"]
    assert nulls == pytest.approx([1.5, math.nan], nan_ok=True)


def test_times_take_the_finest_unit(folder):
    tables = [
        folder.write(unit, {"at": pa.array([3], pa.timestamp(unit)), "t": pa.array([3], time)})
        for unit, time in [
            ("ms", pa.time32("ms")),
            ("ns", pa.time64("ns")),
            ("us", pa.time64("us")),
        ]
    ]
    whole = pa.concat_tables(tables, promote_options="permissive")
    assert folder.read() == {name: whole[name].cast(pa.int64()).to_pylist() for name in ("at", "t")}


def test_a_number_that_does_not_fit_is_named(folder):
    folder.write(0, {"n": pa.array([1 << 63], pa.uint64())})
    folder.write(1, {"n": [-1]})
    assert "column 'n' has a number that does not fit the int64" in folder.said(status=1)
    assert folder.read(on_error="skip") == {"n": [-1]}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([1], ["a"]),
        ([1], [True]),
        ([1], [[1]]),
        ([[1]], ["a"]),
        ([[None]], [0.5]),
        ([0.5], [{"x": 0.5}]),
    ],
    ids=str,
)
def test_what_pyarrow_cannot_unify_is_refused_at_open(folder, one, other):
    tables = [folder.write(i, {"n": [i], "odd": odd}) for i, odd in enumerate([one, other])]
    with pytest.raises(pa.ArrowTypeError):
        pa.concat_tables(tables, promote_options="permissive")
    said = folder.said(status=2)
    assert all(words in said for words in [f"0.{folder.kind}", f"1.{folder.kind}", "drop='odd'"])
    assert folder.read("drop='odd'") == {"n": [0, 1]}


def test_columns_of_one_type_but_other_meanings_are_noted(folder):
    folder.write(0, {"at": pa.array([5], pa.timestamp("ms"))})
    folder.write(1, {"at": [6]})
    assert "(timestamps); both are read as stored" in folder.said()
    assert folder.read() == {"at": [5, 6]}


def test_integers_that_a_shard_lacks_are_refused_at_open_if_they_are_needed(folder):
    folder.write(0, {"a": [0.5], "n": [3]})
    folder.write(1, {"a": [1.5]})
    assert f"1.{folder.kind}: has no values for column 'n'" in folder.said(status=2)
    assert folder.read("fill=0")["n"] == [3, 0]
    assert folder.read(parser_chain="fill_missing(9)")["n"] == [3, 9]
    assert folder.read(parser_chain="select(a)") == {"a": [0.5, 1.5]}


def test_columns_are_chosen_by_name_and_glob(folder):
    folder.write(0, {"d1": [1], "s": [{"x": 2, "y": 3}], "d2": [4]})
    assert folder.read('"d*"') == {"d1": [1], "d2": [4]}
    assert folder.read("s, drop=s.x") == {"s.y": [3]}
    assert "did you mean" in folder.said("s.xx", status=2)
    assert as_lists(folder.dump(folder.path, format="arrow(d2)")) == {"d2": [4]}


# ---- What writers record ----


def test_the_index_of_pandas_is_no_feature(folder):
    columns = {"a": [0.5], "y": [1], "id": [7], "__index_level_1__": [8]}
    folder.write(0, columns, {"pandas": {"index_columns": ["id", "__index_level_1__"]}})
    assert folder.read() == {"a": [0.5], "y": [1], "id": [7]}
    assert folder.read(parser_chain="stack(keep=y)") == {"x": [[0.5]], "y": [1]}
    assert folder.read(parser_chain="stack(keep=[y, id])") == {"x": [[0.5]], "y": [1], "id": [7]}
    assert folder.read("__index_level_1__") == {"__index_level_1__": [8]}


def labels(*names):
    return {"names": names, "_type": "ClassLabel"}


def features(**columns):
    return {"huggingface": {"info": {"features": columns}}}


def test_class_labels_name_the_classes(folder):
    tags = {"feature": {"kind": labels("B", "I")}, "_type": "Sequence"}
    metadata = features(coarse=labels("pet"), label=labels("cat", "Bär"), tags=tags)
    folder.write(0, {"coarse": [0], "label": [1], "tags": [{"kind": [0, 1]}]}, metadata)
    assert folder.peek()["classes"] == ["cat", "Bär"]
    assert folder.peek("drop=label")["classes"] == ["pet"]
    assert folder.peek("tags")["classes"] == ["B", "I"]
    assert "other classes" not in folder.said()
    folder.write(1, {"label": [0]}, features(label=labels("Bär", "cat")))
    assert f"1.{folder.kind}: names other classes" in folder.said("label")


def test_the_option_classes_only_renames_and_says_so(folder):
    folder.write(0, {"label": [0, 1, 2]}, features(label=labels("cat", "dog", "eel")))
    assert folder.read(classes="cat,eel,dog") == {"label": [0, 1, 2]}
    assert folder.peek(classes="cat,eel,dog")["classes"] == ["cat", "eel", "dog"]
    assert 'label 1, which is "dog" there, is called "eel"' in folder.said(classes="cat,eel,dog")
    assert 'label 2, which is "eel" there, has no name' in folder.said(classes="cat,dog")
    assert "renames" not in folder.said(classes="cat,dog,eel")


def test_renumbered_labels_do_not_keep_the_stored_names(folder):
    folder.write(0, {"label": [0, 1, 2]}, features(label=labels("cat", "dog", "eel")))
    chain = "class_id(2, 0, 1, in=label)"
    assert folder.read(parser_chain=chain) == {"label": [1, 2, 0]}
    assert folder.peek(parser_chain=chain)["classes"] == ["2", "0", "1"]
    assert folder.peek(parser_chain=chain, classes="eel,cat,dog")["classes"][0] == "eel"


@pytest.mark.filterwarnings("ignore:.*ignored 2 other files")
def test_a_state_of_another_split_gets_no_advice_to_use_compat_level(folder):
    for split, rows in [("train", [1, 2, 3]), ("test", [4])]:
        folder.write(f"{split}/data-0", {"a": rows})
        for name in ("dataset_info.json", "state.json"):
            (folder.path / split / name).write_text(json.dumps({"split": split}) + "\n")
    state = Reader(folder.path / "test").state_dict()
    Reader(folder.path / "test").load_state_dict(state)
    with pytest.raises(ValueError, match="data differs") as refusal:
        Reader(folder.path / "train").load_state_dict(state)
    assert "compat_level" not in str(refusal.value)
    said = folder.headrace("peek", folder.path / "train", compat_level=1).stderr
    assert "leave compat_level out to read the table" in said


@pytest.mark.parametrize(
    "odd", [7, [], {"info": {"features": {"label": [[]]}}, "index_columns": 3}]
)
def test_odd_metadata_is_passed_over(folder, odd):
    folder.write(0, {"label": [1]}, {"huggingface": odd, "pandas": odd})
    assert folder.read() == {"label": [1]}


def test_the_path_of_a_medium_is_no_field_unless_it_is_named(folder):
    image = {"bytes": b"ab", "path": "c"}
    folder.write(0, {"image": [image], "more": [image | {"n": 1}]})
    others = {"more.bytes", "more.path", "more.n"}
    assert set(folder.read()) == {"image.bytes", *others}
    assert folder.read("image") == {"image.bytes": text("ab"), "image.path": text("c")}
    assert folder.read("image.bytes") == {"image.bytes": text("ab")}
    assert "image.path" in folder.dump(folder.path, format="arrow(fill=0)")


@pytest.mark.parametrize("kind", [pa.binary(), pa.null()], ids=str)
def test_an_image_that_has_only_a_path_is_read_from_there(folder, kind):
    pixels = np.arange(36, dtype=np.uint8).reshape(3, 4, 3)
    image = pa.struct([("bytes", kind), ("path", pa.string())])
    folder.write("images", {"image": pa.array([{"path": "0.png"}], image), "label": [1]})
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    (folder.path / "0.png").write_bytes(content.getvalue())
    fields = folder.read(source=folder.path / f"images.{folder.kind}", parser_chain="decode_image")
    assert fields == {"image": [pixels.tolist()], "label": [1]}

"""Arrow objects and Parquet files as sources."""

import numpy as np
import pytest
from headrace import DataError, DataWarning, Reader

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

ROWS = 3000
CROP = "decode_image | center_crop(8)"


def column(reader, field="n"):
    return [value for batch in reader for value in batch[field].tolist()]


@pytest.fixture(scope="module")
def table():
    return pa.table({"n": range(ROWS), 'odd "name"': [[n] * (n % 3) for n in range(ROWS)]})


@pytest.fixture(scope="module")
def dataset(table, tmp_path_factory):
    """As Hugging Face lays one out."""
    folder = tmp_path_factory.mktemp("dataset")
    (folder / "data").mkdir()
    (folder / "README.md").write_text("words")
    for number in range(2):
        path = folder / "data" / f"train-{number}.parquet"
        pq.write_table(table.slice(number * 1500, 1500), path, row_group_size=100)
    return folder


def test_a_table_has_many_epochs_and_a_stream_one(table):
    reader = Reader(table, batch_size=700)
    assert len(reader) == 5
    for name in table.column_names:
        assert column(reader, name) == table[name].to_pylist()
    reader = Reader(table.to_reader(64), batch_size=700)
    assert column(reader) == list(range(ROWS))
    with pytest.raises(ValueError, match="once"):
        list(reader)
    reader = Reader(table.to_reader, batch_size=700)
    assert column(reader) == column(reader) == list(range(ROWS))


def test_a_polars_frame(table):
    frame = pytest.importorskip("polars").from_arrow(table)
    assert sorted(column(Reader(frame, shuffle=True, batch_size=99))) == list(range(ROWS))


def test_files_folders_and_globs(dataset):
    files = sorted(dataset.glob("data/*"))
    for source in (dataset, files, f"{dataset}/*/train-*.parquet"):
        reader = Reader(source, batch_size=1000)
        assert (len(reader), column(reader)) == (3, list(range(ROWS)))
    assert column(Reader(files[1], limit=2)) == [1500, 1501]


def test_columns_are_chosen(dataset, table):
    for source in (dataset, table):
        assert list(next(iter(Reader(source, columns=['odd "name"'])))) == ['odd "name"']
        with pytest.raises(ValueError, match="odd"):
            Reader(source, columns=["n", 'od "name"'])


def test_a_shuffle_reaches_across_row_groups(dataset, table):
    for source in (dataset, table):
        reader = Reader(source, shuffle=True, buffer_size=500, batch_size=100, threads=1)
        first, second = column(reader), column(reader)
        assert sorted(first) == sorted(second) == list(range(ROWS))
        assert first != second
        assert np.ptp(first[:100]) > ROWS / 2
        assert first == column(Reader(source, shuffle=True, buffer_size=500, threads=3))


def test_shards_and_states(dataset, table, tmp_path):
    options = {"shuffle": True, "batch_size": 64, "world_size": 2}
    batches = [batch for rank in (0, 1) for batch in Reader(dataset, rank=rank, **options)]
    seen = np.compress(column(batches, "_valid"), column(batches))
    assert sorted(seen) == list(range(ROWS))

    reader, other = Reader(dataset, **options), Reader(dataset, **options)
    loop = iter(reader)
    next(loop)
    other.load_state_dict(reader.state_dict())
    assert column(other) == column(loop)
    pq.write_table(table, tmp_path / "other.parquet", row_group_size=100)
    with pytest.raises(ValueError, match="state"):
        Reader(tmp_path / "other.parquet", **options).load_state_dict(reader.state_dict())


def test_a_hugging_face_image_dataset(photos, tmp_path):
    paths = sorted(photos.glob("*/*.jpg"))
    images = [{"bytes": path.read_bytes(), "path": None} for path in paths]
    kind = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    table = pa.table({"image": pa.array(images, kind), "label": [0] * 7 + [1] * 5})
    pq.write_table(table, tmp_path / "train.parquet", row_group_size=5)
    for options in ({}, {"columns": ["image.bytes", "label"]}):
        reader = Reader(tmp_path / "train.parquet", CROP, batch_size=4, **options)
        for field in ("image", "label"):
            assert column(reader, field) == column(Reader(photos, CROP), field)


def test_damage_names_the_file(dataset, tmp_path):
    whole = (dataset / "data" / "train-0.parquet").read_bytes()
    (tmp_path / "cut.parquet").write_bytes(whole[:-9])
    with pytest.raises(DataError, match=r"cut\.parquet"):
        Reader(tmp_path / "cut.parquet")
    (tmp_path / "holed.parquet").write_bytes(whole[:5000] + bytes(3000) + whole[8000:])
    with pytest.raises((DataError, OSError), match=r"holed\.parquet"):
        list(Reader(tmp_path / "holed.parquet", batch_size=100))


def without_pyarrow(code):
    return f"import sys, headrace; sys.modules['pyarrow'] = None; {code}"


def test_parquet_needs_no_pyarrow(script, dataset):
    code = "print([len(batch['n']) for batch in headrace.Reader(sys.argv[1], batch_size=2000)])"
    assert script(without_pyarrow(code), dataset).stdout == "[2000, 1000]\n"


@pytest.mark.parametrize("options", [{"columns": ["n"]}, {"format": "arrow(n)"}])
def test_columns_are_chosen_in_files_of_any_name(table, tmp_path, options):
    pq.write_table(table, tmp_path / "parquet")
    with pa.ipc.new_stream(tmp_path / "ipc", table.schema) as writer:
        writer.write_table(table)
    for name in ("parquet", "ipc"):
        assert list(next(iter(Reader(tmp_path / name, **options)))) == ["n"]


def test_a_sorted_row_group_is_mixed(tmp_path):
    pq.write_table(pa.table({"y": np.repeat(np.arange(10), 20000)}), tmp_path / "sorted.parquet")
    reader = Reader(tmp_path / "sorted.parquet", shuffle=True, batch_size=256)
    assert np.mean([len(set(batch["y"].tolist())) for batch in reader]) > 9.5


# ---- States of the first release, which compat_level=1 also writes ----

SHUFFLED = {"shuffle": True, "batch_size": 64, "columns": ["n"]}


def state_and_rest(reader):
    loop = iter(reader)
    next(loop)
    return reader.state_dict(), column(loop)


def test_each_state_continues_its_own_stream(dataset):
    old, old_rest = state_and_rest(Reader(dataset / "data", compat_level=1, **SHUFFLED))
    reader = Reader(dataset / "data", **SHUFFLED)
    new, new_rest = state_and_rest(reader)
    assert old_rest != new_rest
    loop = iter(reader)
    next(loop)
    with pytest.warns(DataWarning, match="first release"):
        reader.load_state_dict(old)
    with pytest.raises(RuntimeError, match="loop is over"):
        next(loop)
    assert (reader.state_dict(), column(reader)) == (old, old_rest)
    reader.load_state_dict(new)
    assert column(reader) == new_rest


def test_a_state_that_fits_neither_way_leaves_the_reader_as_it_was(dataset):
    old, _ = state_and_rest(Reader(dataset / "data", compat_level=1, **SHUFFLED))
    for source, seed, words in [
        ("data", 1, "seed is"),
        ("data/train-0.parquet", 0, "data differs"),
    ]:
        reader = Reader(dataset / source, seed=seed, **SHUFFLED)
        with pytest.raises(ValueError, match=words):
            reader.load_state_dict(old)
        assert reader.stats().format == "parquet"
        assert column(reader) == column(Reader(dataset / source, seed=seed, **SHUFFLED))


def test_a_released_state_names_the_pyarrow_that_it_needs(script, dataset):
    old = Reader(dataset / "data", compat_level=1).state_dict()
    code = without_pyarrow(f"headrace.Reader(sys.argv[1]).load_state_dict({old})")
    assert "pip install pyarrow" in script(code, dataset / "data", status=1).stderr


def test_exiting_in_the_middle(script, dataset):
    code = (
        "import sys, headrace; loop = iter(headrace.Reader(sys.argv[1], shuffle=True)); next(loop)"
    )
    assert script(code, dataset / "data").stderr == ""


@pytest.mark.parametrize("options", [{"weights": [1]}, {"shuffle": True, "shuffle_mode": "global"}])
def test_says_why_a_table_cannot_be_mixed_or_shuffled_globally(options):
    with pytest.raises(ValueError, match=r"must seek.*Arrow streams"):
        Reader(pa.table({"a": [1, 2]}), **options)

"""Arrow's IPC files and streams give what pyarrow and Polars wrote, from the command line."""

import decimal
import gzip
import json
import random

import numpy as np
import pytest

from tests.readers.arrow.random_tables import (
    FILL,
    as_lists,
    draw_table,
    draw_type,
    draw_value,
    expected_fields,
)

pa = pytest.importorskip("pyarrow")

FILLED = f"arrow_ipc(fill={FILL})"
KINDS = ["file", "stream"]
CODECS = [None, "lz4", "zstd"]


def write(path, table, kind="stream", rows=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    start = pa.ipc.new_file if kind == "file" else pa.ipc.new_stream
    with start(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return path


def numbered(count, first=0):
    numbers = range(first, first + count)
    return pa.table({"n": numbers, "text": [f"row {n}" for n in numbers]})


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("kind", KINDS)
def test_random_tables_of_pyarrow(dump, tmp_path, kind, codec):
    table, kinds = draw_table(random.Random(f"{kind} {codec}"), 50)
    path = write(tmp_path / "any.name", table, kind, compression=codec)
    expected = expected_fields(table, kinds)
    for buffer_type in ("mmap", "read"):
        assert as_lists(dump(path, format=FILLED, buffer_type=buffer_type)) == expected
    few = sorted(expected)[::7]
    chain = f"select({', '.join(few)})"
    assert as_lists(dump(path, format=FILLED, parser_chain=chain)) == {n: expected[n] for n in few}


@pytest.mark.parametrize("oldest", [False, True])
@pytest.mark.parametrize("codec", ["uncompressed", "lz4", "zstd"])
@pytest.mark.parametrize("method", ["write_ipc", "write_ipc_stream"])
def test_random_tables_of_polars(dump, tmp_path, method, codec, oldest):
    polars = pytest.importorskip("polars")
    rng = random.Random(f"{method} {codec} {oldest}")
    drawn = (draw_type(rng, 2) for _ in range(40))
    kinds = [kind for kind in drawn if not any(w in str(kind) for w in ("list_view", "half"))]
    frame = polars.from_arrow(
        pa.table(
            {
                f"c{i}": pa.array([draw_value(rng, k) for _ in range(50)], k)
                for i, k in enumerate(kinds)
            }
        )
    )
    words = polars.Series("words", [rng.choice(["a", "b", None]) for _ in range(50)])
    frame = frame.with_columns(words.cast(polars.Categorical))
    level = polars.CompatLevel.oldest() if oldest else None
    getattr(frame, method)(tmp_path / "frame", compression=codec, compat_level=level)
    table = frame.with_columns(words).to_arrow()
    expected = expected_fields(table, {field.name: field.type for field in table.schema})
    assert as_lists(dump(tmp_path / "frame", format=FILLED)) == expected


def test_times_decimals_maps_and_extensions(dump, tmp_path):
    times = [pa.date32(), pa.date64(), pa.time32("s"), pa.time32("ms"), pa.time64("ns")]
    times += [pa.duration("ms"), pa.timestamp("s", "Europe/Oslo"), pa.timestamp("us")]
    columns = {f"t{i}": pa.array([0, 86], kind) for i, kind in enumerate(times)}
    expected = {name: [0, 86] for name in columns}
    for kind in (
        pa.decimal32(9, 2),
        pa.decimal64(18, 2),
        pa.decimal128(38, 20),
        pa.decimal256(76, 40),
    ):
        columns[f"d{kind.bit_width}"] = pa.array([decimal.Decimal("-1234567.89"), None], kind)
        expected[f"d{kind.bit_width}"] = [-1234567.89, FILL]
    columns["m"] = pa.array([[(1, 0.5), (2, 2.0)], None], pa.map_(pa.int8(), pa.float32()))
    expected |= {"m.key": [[1, 2], []], "m.value": [[0.5, 2], []]}
    grids = np.arange(8.0).reshape(2, 2, 2)
    columns["grid"] = pa.FixedShapeTensorArray.from_numpy_ndarray(grids)
    expected["grid"] = grids.reshape(2, 4).tolist()
    assert as_lists(dump(write(tmp_path / "a", pa.table(columns)), format=FILLED)) == expected


@pytest.mark.parametrize("version", ["V4", "V5"])
def test_what_cannot_be_a_field_does_not_stop_the_other_columns(headrace, dump, tmp_path, version):
    members, codes = [pa.array([1, 2]), pa.array(["a", "b"])], pa.array([0, 1], pa.int8())
    table = pa.table(
        {
            "sparse": pa.UnionArray.from_sparse(codes, members),
            "dense": pa.UnionArray.from_dense(codes, pa.array([0, 0], pa.int32()), members),
            "span": [pa.MonthDayNano([1, 2, 3])] * 2,
            "n": [7, 8],
        }
    )
    old = {"use_legacy_format": version == "V4"}
    path = write(tmp_path / "a.arrow", table, metadata_version=pa.MetadataVersion[version], **old)
    assert as_lists(dump(path)) == {"n": [7, 8]}
    said = headrace("check", path).stderr
    assert all(words in said for words in ['"dense" is a union', '"span" is an interval'])
    assert (
        "'span' is an interval"
        in headrace("check", path, format="arrow_ipc(span)", status=2).stderr
    )


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("way", ["file", "stream", "replaced"])
def test_dictionaries_that_grow_or_are_replaced(dump, tmp_path, way, codec):
    rng, batches = random.Random(1), []
    for size in range(1, 8):
        words = [
            f"word {n}" + "!" * size * (way == "replaced" and size % 3 == 0) for n in range(size)
        ]
        indices = pa.array([rng.randrange(size) for _ in range(9)], pa.int8())
        own = pa.DictionaryArray.from_arrays(indices, words)
        other = pa.DictionaryArray.from_arrays(indices, [n / 2 for n in range(size)])
        batches.append(pa.record_batch({"a": own, "b": pa.ListArray.from_arrays(range(10), other)}))
    table = pa.Table.from_batches(batches)
    path = write(tmp_path / "a", table, way, compression=codec, emit_dictionary_deltas=True)
    if way != "file":
        reader = pa.ipc.open_stream(path)
        reader.read_all()
        assert reader.stats.num_dictionary_deltas
        assert bool(reader.stats.num_replaced_dictionaries) == (way == "replaced")
    kinds = {"a": pa.string(), "b": pa.list_(pa.float64())}
    assert as_lists(dump(path)) == expected_fields(table, kinds)


def test_a_folder_of_save_to_disk(headrace, dump, tmp_path):
    features = {"label": {"names": ["no", "yes"], "_type": "ClassLabel"}}
    info = {"huggingface": json.dumps({"info": {"features": features}})}
    for shard in range(2):
        table = pa.table({"text": ["a", "bc"], "label": [shard, 1]}, metadata=info)
        write(tmp_path / f"data-0000{shard}-of-00002.arrow", table)
    write(tmp_path / "cache-0123456789abcdef.arrow", pa.table({"indices": [3, 1]}))
    (tmp_path / "state.json").write_text(json.dumps({"_data_files": []}, indent=2))
    (tmp_path / "dataset_info.json").write_text(json.dumps({"features": features}, indent=2))
    arrays = dump(tmp_path)
    assert (arrays.records("text"), arrays["label"].tolist()) == ([b"a", b"bc"] * 2, [0, 1, 1, 1])
    seen = headrace.json("peek", tmp_path)
    assert (seen["format"], seen["classes"]) == ("arrow_ipc", ["no", "yes"])
    assert dump(tmp_path / "cache-0123456789abcdef.arrow")["indices"].tolist() == [3, 1]


def test_shards_of_every_kind_together(dump, tmp_path):
    write(tmp_path / "0.arrow", numbered(5), "file")
    write(tmp_path / "1.arrow", numbered(5).slice(5))
    write(tmp_path / "2.arrow", numbered(5, 5), rows=2, compression="zstd")
    (tmp_path / "3.arrow").write_bytes(b"")
    last = write(tmp_path / "4.arrow", numbered(5, 10))
    last.write_bytes(gzip.compress(last.read_bytes()))
    arrays = dump(tmp_path, meta=True)
    assert arrays["n"].tolist() == arrays["_index"].tolist() == list(range(15))
    assert arrays.records("_key")[8].endswith(b"2.arrow:3")


# ---- Order ----


@pytest.mark.parametrize("codec", [None, "lz4"])
def test_a_shuffle_mixes_a_sorted_file(headrace, dump, tmp_path, codec):
    table = pa.table({"y": np.repeat(np.arange(10, dtype=np.int8), 12800), "n": range(128000)})
    path = write(tmp_path / "a", table, "file", rows=6400, compression=codec)
    arrays = dump(path, shuffle=True, batch_size=256, threads=1)
    assert sorted(arrays["n"].tolist()) == list(range(128000))
    assert np.mean([len(set(batch)) for batch in arrays["y"].reshape(-1, 256)]) > 9.9
    other = dump(path, shuffle=True, batch_size=256, threads=3, memory_limit="4M")
    assert np.array_equal(other["n"], arrays["n"])
    done = headrace(
        "dump",
        path,
        "-o",
        tmp_path / "out",
        shuffle=True,
        shuffle_mode="global",
        limit=9,
        status=None,
    )
    assert (done.returncode == 0) == (codec is None)


def test_a_shuffle_of_few_large_batches_is_noted(headrace, tmp_path):
    path = write(tmp_path / "a", numbered(9000), compression="lz4")
    assert "raise buffer_size" in headrace("peek", path, shuffle=True).stderr
    assert "buffer_size" not in headrace("peek", path, shuffle=True, buffer_size=9100).stderr


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("codec", [None, "zstd"])
def test_ranks_share_the_rows(dump, tmp_path, codec, shuffle):
    path = write(tmp_path / "a", numbered(500), rows=37, compression=codec)
    ranks = [dump(path, rank=r, world_size=3, batch_size=16, shuffle=shuffle) for r in range(3)]
    seen = np.concatenate([arrays["n"][arrays["_valid"]] for arrays in ranks])
    assert sorted(seen.tolist()) == list(range(500))


# ---- Damage ----


def failure(headrace, path, **flags):
    return headrace("dump", path, "-o", path.parent / "out", status=1, **flags).stderr


def test_a_stream_that_is_cut_off_keeps_its_whole_batches(headrace, dump, tmp_path):
    path = write(tmp_path / "a", numbered(30), rows=10)
    whole = path.read_bytes()
    path.write_bytes(whole[:-8])  # A stream needs no mark at its end.
    assert dump(path)["n"].tolist() == list(range(30))
    path.write_bytes(whole[:-40])
    assert "a: row 20: the file is cut off, at offset" in failure(headrace, path)
    assert dump(path, on_error="skip")["n"].tolist() == list(range(20))
    path.write_bytes(whole * 2)
    assert "a: row 30: more bytes follow the stream's end" in failure(headrace, path)


def test_a_file_without_its_footer_is_one_bad_record(headrace, dump, tmp_path):
    path = write(tmp_path / "data" / "0.arrow", numbered(30), "file")
    path.write_bytes(path.read_bytes()[:-3])
    assert "0.arrow: the file has no footer" in failure(headrace, path)
    write(tmp_path / "data" / "1.arrow", numbered(2), "file")
    assert dump(tmp_path / "data", on_error="skip")["n"].tolist() == [0, 1]


@pytest.mark.parametrize("kind", [*KINDS, "polars"])
def test_among_text_it_is_one_bad_record(headrace, dump, tmp_path, kind):
    (tmp_path / "0.txt").write_text("line\n")
    if kind == "polars":
        pytest.importorskip("polars").from_arrow(numbered(3)).write_ipc_stream(tmp_path / "1.arrow")
    else:
        write(tmp_path / "1.arrow", numbered(3), kind)
    sources = [tmp_path / "0.txt", tmp_path / "1.arrow"]
    assert (
        "1.arrow: is Arrow" in headrace("dump", *sources, "-o", tmp_path / "out", status=1).stderr
    )
    assert dump(*sources, on_error="skip").records("data") == [b"line"]


def test_a_pointer_of_git_lfs_is_named(headrace, tmp_path):
    write(tmp_path / "data" / "0.arrow", numbered(3))
    (tmp_path / "data" / "1.arrow").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "1.arrow: is a Git LFS pointer" in failure(headrace, tmp_path / "data")


def replace(path, old, new):
    content = path.read_bytes()
    assert content.count(old) == 1
    path.write_bytes(content.replace(old, new))


@pytest.mark.parametrize("buffer_type", ["mmap", "read"])
def test_an_offset_outside_its_buffer_costs_only_its_rows(headrace, dump, tmp_path, buffer_type):
    path = write(tmp_path / "a", numbered(4))
    replace(path, np.int32([5, 10, 15]).tobytes(), np.int32([5, 1000, 15]).tobytes())
    assert "row 1: column 'text': the array is malformed" in failure(headrace, path)
    assert dump(path, on_error="skip", buffer_type=buffer_type)["n"].tolist() == [0, 3]
    assert dump(path, parser_chain="select(n)")["n"].tolist() == [0, 1, 2, 3]


def test_a_damaged_frame_costs_its_batch(headrace, dump, tmp_path):
    path = write(tmp_path / "a", numbered(30).select(["n"]), rows=10, compression="zstd")
    path.write_bytes(path.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"junk", 1))
    assert "a: row 0: the zstd data is corrupt" in failure(headrace, path)
    assert dump(path, on_error="skip")["n"].tolist() == list(range(10, 30))


def test_a_few_bytes_cannot_make_a_huge_row(headrace, dump, tmp_path):
    words = pa.DictionaryArray.from_arrays(pa.array([0] * 5001, pa.int8()), ["x" * 100_000])
    rows = pa.table({"n": [0, 1], "words": pa.ListArray.from_arrays([0, 5000, 5001], words)})
    path = write(tmp_path / "a", rows)
    assert "row 0: column 'words': the row is longer" in failure(
        headrace, path, max_record_bytes="1M"
    )
    assert dump(path, on_error="skip", max_record_bytes="1M")["n"].tolist() == [1]


def test_null_integers(headrace, dump, tmp_path):
    path = write(tmp_path / "a", pa.table({"n": [1, None, 3]}))
    assert "row 1: column 'n' has a null" in failure(headrace, path)
    assert dump(path, format="arrow_ipc(fill=0)")["n"].tolist() == [1, 0, 3]
    assert dump(path, parser_chain="fill_missing(7)")["n"].tolist() == [1, 7, 3]

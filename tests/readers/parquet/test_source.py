"""The Parquet source as a whole: its order, the columns that it reads, damage and media."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from tests.readers.parquet.file.handmade import thrift

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

ROWS = 30_000
WORDS = [b"", b"one", b"two and two", b"x" * 300]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    columns = {"n": np.arange(ROWS), "small": rng.integers(-99, 99, ROWS, np.int16)}
    columns |= {f"f{i}": rng.standard_normal(ROWS, np.float32) for i in range(7)}
    columns |= {f"i{i}": rng.integers(0, 10 ** (i + 1), ROWS) for i in range(5)}
    columns["text"] = [WORDS[n % 4] for n in range(ROWS)]
    columns["list"] = [[n] * (n % 3) for n in range(ROWS)]
    return pa.table(columns)


@pytest.fixture(scope="module")
def shards(table, tmp_path_factory):
    """Of unlike row groups and pages, and with no extension."""
    folder = tmp_path_factory.mktemp("shards")
    pq.write_table(table[:20_000], folder / "0", data_page_size=4096, write_batch_size=100)
    pq.write_table(table[:0], folder / "1")
    pq.write_table(table[20_000:], folder / "2", row_group_size=777, write_page_index=True)
    return folder


def assert_rows(arrays, table):
    """Each row is that of its `n`."""
    expected = table.take(arrays["n"])
    for name in ("small", "f0", "f6", "i4"):
        assert np.array_equal(arrays[name], expected[name])
    assert arrays.records("text") == expected["text"].to_pylist()
    assert [row.tolist() for row in arrays.rows("list")] == expected["list"].to_pylist()


def test_files_are_found_by_their_content_and_read_in_order(headrace, dump, shards, table):
    found = headrace.json("peek", shards)
    assert (found["format"], found["records"]) == ("parquet", ROWS)
    arrays = dump(shards, batch_size=1000, meta=True)
    assert arrays["n"].tolist() == arrays["_index"].tolist() == list(range(ROWS))
    assert arrays.records("_key")[20_800] == f"{shards}/2[1]:23".encode()
    assert_rows(arrays, table)


@pytest.mark.parametrize("mode", ["buffer", "global"])
def test_a_shuffle_depends_on_no_thread_limit_or_needed_column(dump, shards, table, mode):
    flags = {"shuffle": True, "shuffle_mode": mode, "batch_size": 500, "limit": 9000}
    arrays = dump(shards, threads=1, **flags)
    assert len(set(arrays["n"])) == 9000
    assert_rows(arrays, table)
    for other in (
        {"threads": 3, "buffer_type": "mmap"},
        {"parser_chain": "select(n)", "memory_limit": "2M"},
        {"parser_chain": "select(n, text)", "threads": 2},
    ):
        assert np.array_equal(dump(shards, **flags, **other)["n"], arrays["n"])


def test_a_small_limit_takes_many_passes_and_sweeps_to_the_same_rows(dump, shards, table):
    for shuffle in (False, True):
        tight = dump(shards, shuffle=shuffle, batch_size=500, memory_limit="1M", threads=2)
        assert np.array_equal(tight["n"], dump(shards, shuffle=shuffle, batch_size=500)["n"])
        assert sorted(tight["n"]) == list(range(ROWS))
        assert_rows(tight, table)


@pytest.mark.parametrize("features", [0, 8])
def test_one_sorted_row_group_is_mixed(dump, tmp_path, features):
    """With features, it is too large to be shuffled block by block."""
    rows, path = 800_000, tmp_path / "sorted.parquet"
    columns = {"y": np.arange(rows) * 10 // rows, "id": np.arange(rows)}
    pq.write_table(pa.table(columns | {f"x{i}": np.zeros(rows) for i in range(features)}), path)
    assert pq.read_metadata(path).num_row_groups == 1
    arrays = dump(path, shuffle=True, batch_size=256, parser_chain="select(y, id)")
    assert np.array_equal(np.sort(arrays["id"]), np.arange(rows))
    assert np.mean([len(set(batch)) for batch in arrays["y"].reshape(-1, 256)[::10]]) > 9.9
    assert abs(np.corrcoef(arrays["id"], np.arange(rows))[0, 1]) < 0.02


@pytest.mark.parametrize("shuffle", [False, True])
def test_ranks_and_splits_divide_the_rows(dump, shards, shuffle):
    flags = {"shuffle": shuffle, "batch_size": 64, "parser_chain": "select(n)"}
    ranks = [dump(shards, rank=rank, world_size=3, **flags) for rank in range(3)]
    assert len({len(each["n"]) for each in ranks}) == 1
    assert sorted(n for each in ranks for n in each["n"][each["_valid"]]) == list(range(ROWS))
    parts = [dump(shards, split=split, **flags)["n"] for split in ("0:0.2", "0.2:1")]
    assert len(parts[0]) == ROWS // 5
    assert sorted(np.concatenate(parts)) == list(range(ROWS))


@pytest.mark.parametrize(
    ("names", "dtype"),
    [
        ([f"f{i}" for i in range(7)], "float32"),
        ([f"i{i}" for i in range(5)], "int64"),
        (["f3", "f1", "f2", "small", "i0", "i1"], "float32"),
        (["small", *(f"f{i}" for i in range(7)), "i2"], "float64"),
    ],
)
@pytest.mark.parametrize("cpu", ["c", ""])
def test_stacked_columns_are_those_of_numpy(dump, shards, table, names, dtype, cpu):
    chain = f"stack({', '.join(names)}, dtype={dtype}) | select(x, n)"
    env = {"HEADRACE_CPU": cpu} if cpu else {}
    arrays = dump(shards, parser_chain=chain, shuffle=True, batch_size=999, env=env)
    rows = table.take(arrays["n"])
    assert np.array_equal(arrays["x"], np.stack([rows[n].to_numpy() for n in names], 1))
    assert arrays["x"].dtype == dtype


def test_stacks_of_stacks_and_of_lists(dump, tmp_path):
    wide = np.arange(500 * 37, dtype=np.int32).reshape(500, 37)
    column = pa.FixedSizeListArray.from_arrays(wide.ravel(), 37)
    pq.write_table(pa.table({"a": wide[:, 0], "wide": column}), tmp_path / "t")
    arrays = dump(tmp_path / "t", parser_chain="stack(wide) | stack(x, a)", batch_size=130)
    assert np.array_equal(arrays["x"], np.column_stack([wide, wide[:, 0]]))


def test_a_null_or_an_inexact_number_spoils_its_row_alone(headrace, dump, tmp_path):
    numbers, lists = list(range(3000)), [[n] for n in range(3000)]
    numbers[700], numbers[1500], lists[2900] = None, 2**24 + 1, [1, None]
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"n": range(3000), "a": numbers, "list": lists}), path)

    def missing(chain, **flags):
        arrays = dump(path, parser_chain=chain, on_error="skip", batch_size=512, **flags)
        return sorted(set(range(3000)) - set(arrays["n"]))

    assert missing("select(n)") == missing("select(n, a, list)", format="parquet(fill=0)") == []
    assert missing("stack(a) | select(n, x)") == [700, 1500]
    assert missing("select(n, list)", shuffle=True) == [2900]
    error = headrace("dump", path, "-o", tmp_path / "out", status=1).stderr
    assert "t.parquet[0]: row 700: column 'a' has a null" in error


@pytest.mark.parametrize("dictionary", [False, True])
@pytest.mark.parametrize("lies", [False, True])
def test_small_int64_come_whole_whatever_the_statistics_say(dump, tmp_path, dictionary, lies):
    """They are held in 4 bytes where the footer says that they fit."""
    rng, path, great = (
        np.random.default_rng(2),
        tmp_path / "t",
        2**32 + 12345 if lies else 2**32 - 1,
    )
    columns = {f"c{i}": rng.integers(0, 9**i, 9000) for i in range(1, 10)}
    columns["c7"][[5000, 8999]] = great
    columns["c8"][0] = -1
    columns["gaps"] = pa.array(np.arange(9000), mask=np.arange(9000) % 4100 == 7)
    table = pa.table({"n": np.arange(9000, dtype=np.uint64)} | columns)
    pq.write_table(table, path, use_dictionary=dictionary, row_group_size=4500)
    content = path.read_bytes()
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    stated = [number.to_bytes(8, "little") for number in (great, great % 2**32)]
    assert stated[0] in content[footer:]
    path.write_bytes(content[:footer] + content[footer:].replace(*stated))
    stack = 'stack("c*", gaps, dtype=int64)'
    for fill, chain, flags in (
        (5, stack, {"format": "parquet(fill=5)"}),
        (-5, stack, {"format": "parquet(fill=-5)"}),
        (6, f"fill_missing(6) | {stack}", {"shuffle": True}),
        (7, f"fill_missing(7) | {stack}", {"meta": True}),
    ):
        arrays = dump(path, parser_chain=chain, batch_size=1000, **flags)
        assert sorted(arrays["n"]) == list(range(9000))
        expected = np.stack([table[name].fill_null(fill).to_numpy() for name in columns], 1)
        assert np.array_equal(arrays["x"], expected[arrays["n"]])


def damaged(path, column, fraction):
    chunk = pq.read_metadata(path).row_group(0).column(column)
    content = bytearray(path.read_bytes())
    content[chunk.data_page_offset + int(chunk.total_compressed_size * fraction)] ^= 0x55
    path.write_bytes(content)


@pytest.mark.parametrize("name", ["f0", "text"])
def test_a_damaged_page_spoils_the_same_rows_however_they_are_loaded(dump, table, tmp_path, name):
    path = tmp_path / "t.parquet"
    style = {"use_dictionary": False, "compression": "none", "max_rows_per_page": 1000}
    pq.write_table(table, path, write_page_checksum=True, **style)
    damaged(path, table.column_names.index(name), 0.52)
    flags = {"on_error": "skip", "shuffle": True, "batch_size": 100}
    arrays = dump(path, threads=1, **flags)
    lost = set(range(ROWS)) - set(arrays["n"])
    assert set(range(15_000, 16_000)) <= lost <= set(range(15_000 - 64, 16_000 + 64))
    assert_rows(arrays, table)
    assert np.array_equal(dump(path, threads=3, memory_limit="2M", **flags)["n"], arrays["n"])
    assert len(dump(path, parser_chain="select(n)", **flags)["n"]) == ROWS


def test_an_offset_index_tells_a_miscounted_page_in_any_order(dump, tmp_path):
    """No checksum covers a page's header."""
    path, numbers = tmp_path / "t.parquet", np.arange(50 * 1024)
    style = {"use_dictionary": False, "max_rows_per_page": 1024, "data_page_version": "1.0"}
    pq.write_table(pa.table({"n": numbers, "same": numbers}), path, write_page_index=True, **style)
    counts = [b"\x2c\x15\x80\x10", b"\x2c\x15\x80\x0c"]  # of 1,024 values, and of 768
    assert path.read_bytes().count(counts[0]) == 2 * 50
    path.write_bytes(path.read_bytes().replace(*counts, 1))
    for flags in ({"threads": 1}, {"threads": 3}, {"shuffle": True}):
        arrays = dump(path, on_error="skip", batch_size=100, **flags)
        assert np.array_equal(arrays["n"], arrays["same"])
        assert sorted(arrays["n"]) == numbers[1024:].tolist()


@pytest.mark.parametrize("change", [-1, -3, 1])
@pytest.mark.parametrize("items", [5, 6, 21])
def test_an_offset_index_tells_a_miscounted_page_of_lists(dump, tmp_path, items, change):
    """The third page claims a few values too few or too many, within its last byte of levels."""
    path, numbers = tmp_path / "t.parquet", np.arange(6 * 256)
    lists = [None if n % 256 in (9, 252) else [n] * items for n in numbers.tolist()]
    style = {"max_rows_per_page": 256, "data_page_version": "1.0", "write_page_index": True}
    pq.write_table(pa.table({"list": lists, "n": numbers}), path, **style)
    count = 254 * items + 2
    stated, wrong = (
        bytes([0x2C, 0x15, 2 * n % 128 + 128, 2 * n // 128]) for n in (count, count + change)
    )
    pieces = path.read_bytes().split(stated)
    assert len(pieces) == 6 + 1
    path.write_bytes(stated.join(pieces[:3]) + wrong + stated.join(pieces[3:]))
    for way in ({"threads": 1}, {"shuffle": True, "buffer_size": 128, "threads": 3}):
        arrays = dump(path, on_error="skip", batch_size=100, **way)
        assert [row.tolist() for row in arrays.rows("list")] == [
            lists[n] or [] for n in arrays["n"]
        ]
        lost = set(numbers) - set(arrays["n"])
        assert 3 * 256 - 1 in lost
        assert lost <= set(range(2 * 256, 3 * 256))


def test_the_padding_of_levels_may_look_like_more_items(dump, tmp_path):
    path, lists = tmp_path / "t.parquet", [[1, 2], [3]]
    style = {"compression": "none", "data_page_version": "1.0", "write_page_index": True}
    pq.write_table(pa.table({"list": lists}), path, **style)
    levels = b"\x02\x00\x00\x00\x03\x02"  # 2 bytes, with one packed group that starts 0, 1, 0
    assert path.read_bytes().count(levels) == 1
    path.write_bytes(path.read_bytes().replace(levels, levels[:-1] + b"\xfa"))
    assert [row.tolist() for row in dump(path).rows("list")] == lists


ONE_PAGE = b"\x2c\x15\x80\x10"  # in a header: 1,024 values
MISCOUNTS = [b"\x2c\x15\x80\x0c", b"\x2c\x15\xfe\x0f", b"\x2c\x15\x82\x10", b"\x2c\x15\x80\x00"]


@pytest.mark.parametrize("kind", ["optional", "required", "indices", "nulls", "lists"])
def test_a_miscounted_page_shifts_no_row_without_an_offset_index(dump, tmp_path, kind):
    """The fourth page claims 768, 1,023, 1,025 or no values."""
    path, numbers = tmp_path / "t.parquet", np.arange(8 * 1024)
    gaps = numbers % 3 == 0 if kind == "nulls" else np.zeros(len(numbers), bool)
    same = pa.array(numbers[:, None].tolist()) if kind == "lists" else pa.array(numbers, mask=gaps)
    first = pa.field("same", same.type, nullable=kind not in ("required", "indices"))
    table = pa.table([same, numbers], schema=pa.schema([first, ("n", pa.int64())]))
    style = {"use_dictionary": kind == "indices", "max_rows_per_page": 1024}
    pq.write_table(table, path, data_page_version="1.0", **style)
    pieces = path.read_bytes().split(ONE_PAGE)
    assert len(pieces) == 2 * 8 + 1
    flags = {"on_error": "skip", "batch_size": 100, "format": "parquet(fill=0)"}
    good = [] if kind in ("indices", "nulls") else numbers[: 3 * 1024].tolist()
    pq.write_table(table[:1], tmp_path / "u.parquet")  # so that some row is always good
    for count in MISCOUNTS:
        path.write_bytes(ONE_PAGE.join(pieces[:4]) + count + ONE_PAGE.join(pieces[4:]))
        for way in ({"threads": 1}, {"shuffle": True, "threads": 3}):
            arrays = dump(tmp_path / "*.parquet", **flags, **way)
            assert np.array_equal(arrays["same"], arrays["n"])
            kept = sorted(arrays["n"])[1:]
            # Only the next page can tell that the last list of a page has ended.
            assert kept == good[: len(kept)]
            assert len(good) - len(kept) <= (256 if kind == "lists" else 0)


def test_a_bad_file_among_others_is_one_bad_record(headrace, dump, table, tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    for name in "abc":
        pq.write_table(table[:10], folder / f"{name}.parquet")
    (folder / "b.parquet").write_bytes((folder / "b.parquet").read_bytes()[:-9])
    error = headrace("dump", folder, "-o", tmp_path / "out", status=1).stderr
    assert error.count("b.parquet") == 1
    assert dump(folder, on_error="skip")["n"].tolist() == 2 * list(range(10))


@pytest.mark.parametrize("dictionary", [False, True])
def test_a_page_or_a_block_that_breaks_the_memory_limit_gets_a_note(headrace, tmp_path, dictionary):
    table = pa.table({"text": [b"x" * 100_000] * 200 + [b""] * 50_000})
    pq.write_table(table, tmp_path / "t", use_dictionary=dictionary, data_page_size=2**30)
    for limit, is_noted in (("8M", True), ("200M", False)):
        notes = headrace("check", tmp_path / "t", memory_limit=limit).stderr
        assert ("column 'text' takes over 16 MiB" in notes) == is_noted


def test_a_row_above_max_record_bytes_is_bad(dump, tmp_path):
    texts = ["short"] * 50 + ["long" * 1000] + ["short"] * 50
    pq.write_table(pa.table({"text": texts}), tmp_path / "t")
    arrays = dump(tmp_path / "t", max_record_bytes=1000, on_error="skip")
    assert arrays.records("text") == [b"short"] * 100


def test_the_size_that_a_schema_claims_for_a_list_is_not_allocated(headrace, dump, tmp_path):
    table = pa.table({"n": range(300), "v": [[1.0]] * 300})
    claimed = table.schema.set(1, pa.field("v", pa.list_(pa.float64(), 2**26)))
    with pq.ParquetWriter(tmp_path / "t", table.schema, store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(claimed.serialize())})
    error = headrace("dump", tmp_path / "t", "-o", tmp_path / "out", status=1).stderr
    assert "with v float64[67108864], every row is longer than max_record_bytes" in error
    assert dump(tmp_path / "t", parser_chain="select(n)")["n"].tolist() == list(range(300))


def test_a_cache_gives_the_epochs_of_the_files(dump, shards, tmp_path):
    flags = {"shuffle": True, "batch_size": 500}
    plain = dump(shards, parser_chain="select(n)", **flags)["n"]
    for _ in range(2):
        chain = f'select(n) | cache(file="{tmp_path}/rows")'
        assert np.array_equal(dump(shards, parser_chain=chain, **flags)["n"], plain)


def test_train_and_test_files_in_one_folder_get_a_note(headrace, table, tmp_path):
    for split in ("train", "test"):
        pq.write_table(table[:3], tmp_path / f"{split}-00000-of-00001.parquet")
    note = headrace("peek", tmp_path).stderr
    assert "train-00000" in note
    assert "test-00000" in note


def photo(number):
    noise = np.random.default_rng(number).integers(0, 256, (80, 90 + number, 3), np.uint8)
    encoded = io.BytesIO()
    Image.fromarray(noise).save(encoded, "JPEG", quality=95)
    return encoded.getvalue()


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for number in range(40):
        (folder / f"{number:02}.jpg").write_bytes(photo(number))
    return folder


def write_photos(path, **style):
    images = [{"bytes": photo(number), "path": f"{number}.jpg"} for number in range(40)]
    table = pa.table({"image": images, "label": range(40)})
    pq.write_table(table, path, row_group_size=17, **{"compression": "none", **style})


PAGES = {"use_dictionary": False, "write_batch_size": 3, "data_page_size": 1}
STYLES = [
    {},
    {"dictionary_pagesize_limit": 20_000, "write_batch_size": 2},
    PAGES,
    PAGES | {"write_page_index": True, "write_page_checksum": True, "data_page_version": "2.0"},
    PAGES | {"column_encoding": {"image.bytes": "DELTA_LENGTH_BYTE_ARRAY"}},
    PAGES | {"column_encoding": {"image.bytes": "DELTA_BYTE_ARRAY"}},
]


@pytest.mark.parametrize("style", STYLES)
def test_uncompressed_media_shuffle_as_a_folder_does(dump, photos, tmp_path, style):
    write_photos(tmp_path / "t", **style)
    expected = dump(photos, shuffle=True, batch_size=7).records()
    for buffer_type in ("read", "mmap"):
        arrays = dump(tmp_path / "t", shuffle=True, batch_size=7, buffer_type=buffer_type)
        assert arrays.records("image.bytes") == expected == list(map(photo, arrays["label"]))


def test_random_steps_draw_alike_whether_or_not_media_are_compressed(dump, tmp_path):
    write_photos(tmp_path / "plain")
    write_photos(tmp_path / "snappy", compression="snappy")
    chain = 'decode_jpeg(in="image.bytes") | random_resized_crop(16)'
    images = [dump(tmp_path / name, parser_chain=chain)["image"] for name in ("plain", "snappy")]
    assert np.array_equal(*images)


def test_a_checksum_guards_media_that_are_read_by_offset(dump, tmp_path):
    write_photos(tmp_path / "t", **STYLES[3])
    damaged(tmp_path / "t", 0, 0.45)
    labels = dump(tmp_path / "t", on_error="skip", shuffle=True)["label"]
    assert set(range(40)) - set(labels) == {6, 7, 8}


def test_media_get_the_jpeg_index(headrace, tmp_path):
    write_photos(tmp_path / "t.parquet")
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    chain = 'decode_jpeg(in="image.bytes") | random_resized_crop(16)'

    def decoding():
        flags = {"parser_chain": chain, "epochs": 1, "json": True, "env": env}
        return json.loads(headrace("bench", tmp_path / "t.parquet", **flags).stdout)[
            "jpeg_decoding"
        ]

    assert decoding() != "indexed"
    headrace("index", tmp_path / "t.parquet", env=env)
    assert decoding() == "indexed"


@pytest.mark.parametrize(
    ("columns", "chain"),
    [
        ({"a": [0.5], "b": [1], "label": [1], "name": ["x"]}, "stack(keep=label)"),
        ({"a": [0.5], "time": [2**40 + 1]}, "stack(dtype=float64)"),
        ({"ids": [[1, 2]], "label": [0]}, None),
    ],
)
def test_peek_suggests_a_stack(headrace, tmp_path, columns, chain):
    pq.write_table(pa.table(columns), tmp_path / "t")
    assert headrace.json("peek", tmp_path / "t")["suggested_chain"] == chain


def test_peek_suggests_a_decoder(headrace, dump, tmp_path):
    write_photos(tmp_path / "t")
    chain = headrace.json("peek", tmp_path / "t")["suggested_chain"]
    assert dump(tmp_path / "t", parser_chain=chain, batch_size=8)["image"].shape[:2] == (40, 3)


@pytest.mark.parametrize(
    ("others", "reader"),
    [(["info.json", "state.json", "card.yaml"], "parquet"), (["train.csv"], "text")],
)
def test_files_beside_parquet(headrace, table, tmp_path, others, reader):
    """The first release read the CSV file, and in Python passed over the others."""
    pq.write_table(table[:3], tmp_path / "train.parquet")
    for name in others:
        (tmp_path / name).write_text("1\n2\n")
    assert headrace.json("peek", tmp_path)["format"] == reader


def test_lanes_give_the_same_rows_whether_or_not_their_pages_fit(dump, tmp_path):
    """The table is large enough for a lane to stay in one place."""
    rows, rng = 250_000, np.random.default_rng(1)
    columns = {"n": np.arange(rows)} | {f"c{i}": rng.integers(0, 9**i, rows) for i in range(6)}
    columns["wide"] = pa.FixedSizeListArray.from_arrays(np.repeat(columns["n"], 14), 14)
    pq.write_table(pa.table(columns), tmp_path / "t", row_group_size=45_000)
    flags = {"shuffle": True, "batch_size": 1000}
    first = dump(tmp_path / "t", threads=1, **flags)
    assert np.array_equal(np.sort(first["n"]), columns["n"])
    assert np.array_equal(first["wide"][:, 13], first["n"])
    assert np.array_equal(first["c5"], columns["c5"][first["n"]])
    for limit in (None, "96M", "8M"):
        other = dump(tmp_path / "t", threads=3, memory_limit=limit, **flags)
        assert all(np.array_equal(other[name], first[name]) for name in first)


@pytest.mark.parametrize("has_nulls", [False, True])
@pytest.mark.parametrize("dictionary_bytes", [1 << 30, 200_000])
def test_long_strings_read_alike_in_a_dictionary_and_past_it(
    dump, tmp_path, has_nulls, dictionary_bytes
):
    """Without a limit, tiles point into a dictionary for as long as it has their rows."""
    rng = np.random.default_rng(0)
    texts = [rng.bytes(rng.integers(0, 2000)) for _ in range(1500)]
    texts = [texts[n if n % 7 else n // 2] for n in range(len(texts))]
    stored = [None if has_nulls and n % 400 == 399 else text for n, text in enumerate(texts)]
    style = {"dictionary_pagesize_limit": dictionary_bytes, "write_batch_size": 50}
    table = pa.table({"n": range(len(texts)), "text": stored, "pair": [[t, t] for t in texts]})
    pq.write_table(table, tmp_path / "t", row_group_size=600, compression="zstd", **style)
    shuffled = {"shuffle": True, "shuffle_mode": "buffer"}
    for flags in ({}, shuffled | {"threads": 3}, shuffled | {"memory_limit": "32M"}):
        arrays = dump(tmp_path / "t", epochs=2, batch_size=100, **flags)
        assert sorted(arrays["n"]) == sorted(2 * list(range(len(texts))))
        assert arrays.records("text") == [stored[n] or b"" for n in arrays["n"]]
        assert arrays["pair"].tobytes() == b"".join(2 * texts[n] for n in arrays["n"])


def test_a_block_that_stands_for_too_many_bytes_is_bad_with_or_without_a_limit(dump, tmp_path):
    path, n, words = tmp_path / "t", np.arange(12_000), [b"a", bytes(20 << 20)]
    is_huge = (n > 0) & (n < 60)
    text = pa.DictionaryArray.from_arrays(is_huge.astype(np.int32), words)
    style = {"dictionary_pagesize_limit": 1 << 30, "store_schema": False}
    pq.write_table(pa.table({"n": n, "text": text}), path, write_statistics=False, **style)
    # Older writers do not state the strings' bytes, and the blocks are then long.
    stated = thrift(sum(len(words[index]) for index in is_huge.tolist()))
    path.write_bytes(path.read_bytes().replace(stated, b"\x80" * (len(stated) - 1) + b"\0"))
    flags = {"on_error": "skip", "max_record_bytes": "1M", "batch_size": 12_000}
    flags |= {"shuffle": True, "shuffle_mode": "buffer"}
    for limit in ("1G", None):
        assert sorted(dump(path, memory_limit=limit, **flags)["n"]) == n[64:].tolist()

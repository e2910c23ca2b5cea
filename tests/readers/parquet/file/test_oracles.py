"""Parquet files give what pyarrow reads from them, whoever wrote them and with whatever options."""

import decimal
import random

import numpy as np
import pytest

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
oracle = pytest.importorskip("tests.readers.parquet.file.oracle")

FORMAT = f"parquet(fill={oracle.FILL})"
WRAPPERS = [
    lambda draw: pa.list_(draw()),
    lambda draw: pa.struct({"a": draw(), "b": draw()}),
]
MAP = [lambda draw: pa.map_(pa.string(), draw())]
FIXED = [lambda draw: pa.list_(draw(), 2)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


@pytest.fixture
def check(dump):
    def compare(path, table=None, **flags):
        table = pq.ParquetFile(path).read() if table is None else table
        oracle.assert_equal(dump(path, format=FORMAT, **flags), table)

    return compare


def read_or_recall(path, written):
    """Columns that pyarrow fails on, as on some of DuckDB's deltas, are taken as written."""
    file, columns = pq.ParquetFile(path), {}
    for field in file.schema_arrow:
        try:
            columns[field.name] = file.read([field.name])[0]
        except OSError:
            columns[field.name] = written[field.name].cast(field.type)
    return pa.table(columns)


def draw_flags(rng):
    tier = rng.choice(("c", "avx2"))
    return {"batch_size": rng.choice((7, 64, 1000)), "env": {"HEADRACE_CPU": tier}}


def test_published_files_equal_pyarrow_or_fail_their_checksums(
    check, headrace, real_data, tmp_path
):
    paths = sorted(real_data("parquet").glob("*.parquet"))
    assert paths
    for path in paths:
        try:
            table = pq.ParquetFile(path, page_checksum_verification=True).read()
        except OSError as error:
            refusal = str(error)
        else:
            check(path, table)
            continue
        assert "checksum" in refusal
        assert "has a wrong checksum" in headrace("dump", path, "-o", tmp_path, status=1).stderr


ENCODINGS = {
    "BOOLEAN": ["RLE"],
    "INT32": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT96": [],
    "FLOAT": ["BYTE_STREAM_SPLIT"],
    "DOUBLE": ["BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}
PYARROW_LEAVES = [
    *oracle.COMMON,
    *(pa.null(), pa.float16(), pa.binary(3), pa.large_string(), pa.large_binary()),
    *(pa.date64(), pa.timestamp("s")),
    *(pa.time32("s"), pa.time32("ms"), pa.time64("ns"), pa.duration("s"), pa.duration("ns")),
    *(pa.decimal32(9, 2), pa.decimal64(12, 12), pa.decimal256(76, 10)),
]


@pytest.mark.parametrize("seed", range(18))
def test_tables_that_pyarrow_wrote(check, path, seed):
    rng = random.Random(seed)
    wrappers = [*WRAPPERS, *MAP, *FIXED, lambda draw: pa.large_list(draw())]
    kinds = [oracle.draw_type(rng, PYARROW_LEAVES, wrappers) for _ in range(24)]
    kinds += [pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
    table = oracle.draw_table(rng, kinds, rng.choice((1, 50, 300)))
    choices = {
        "version": ["1.0", "2.4", "2.6"],
        "data_page_version": ["1.0", "2.0"],
        "data_page_size": [100, 1000, None],
        "max_rows_per_page": [9, None],
        "write_batch_size": [5, None],
        "dictionary_pagesize_limit": [40, None],
        "row_group_size": [130, None],
        "write_statistics": [False, True],
        "write_page_index": [False, True],
        "write_page_checksum": [False, True],
        "use_deprecated_int96_timestamps": [False, False, True],
        "coerce_timestamps": [None, None, "ms", "us"],
        "use_compliant_nested_type": [False, True],
        "store_schema": [False, True, True],
        "store_decimal_as_integer": [False, True],
        "write_time_adjusted_to_utc": [False, True],
        "use_content_defined_chunking": [False, {"min_chunk_size": 256, "max_chunk_size": 2048}],
        "flavor": [None, None, "spark"],
        "sorting_columns": [None, [pq.SortingColumn(0)]],
    }
    options = {name: rng.choice(values) for name, values in choices.items()}
    options["compression"] = ["none", "snappy", "gzip", "brotli", "zstd", "lz4"][seed % 6]
    options["allow_truncated_timestamps"] = True
    # A first file shows the leaves, which the remaining options name.
    pq.write_table(table.slice(0, 0), path, **options)
    leaves = list(pq.ParquetFile(path).schema)
    options["use_dictionary"] = [leaf.path for leaf in leaves if rng.random() < 0.4]
    options["use_dictionary"].append(leaves[-1].path)  # pyarrow reads its type in no DELTA encoding
    options["column_encoding"] = {
        leaf.path: rng.choice(["PLAIN", *ENCODINGS[leaf.physical_type]])
        for leaf in leaves
        if leaf.path not in options["use_dictionary"]
    }
    filtered = [leaf.path for leaf in leaves if leaf.physical_type == "INT64"]
    options["bloom_filter_options"] = {name: {"ndv": 10} for name in filtered[: seed % 2]}
    pq.write_table(table, path, **options)
    check(path, **draw_flags(rng))


@pytest.mark.parametrize("seed", range(6))
def test_tables_that_polars_wrote(check, path, seed):
    polars = pytest.importorskip("polars")
    rng = random.Random(seed)
    leaves = [*oracle.COMMON, pa.null(), pa.float16(), pa.duration("us")]
    kinds = [oracle.draw_type(rng, leaves, WRAPPERS + FIXED) for _ in range(24)]
    kinds.append(pa.dictionary(pa.int32(), pa.string()))
    polars.from_arrow(oracle.draw_table(rng, kinds, rng.choice((1, 50, 300)))).write_parquet(
        path,
        compression=["uncompressed", "snappy", "gzip", "brotli", "zstd", "lz4"][seed % 6],
        statistics=rng.choice((False, True, "full")),
        row_group_size=rng.choice((130, None)),
        data_page_size=rng.choice((100, None)),
        metadata=rng.choice((None, {"by": "a test"})),
    )
    check(path, **draw_flags(rng))


@pytest.mark.parametrize("seed", range(7))
def test_tables_that_duckdb_wrote(check, path, seed):
    duckdb = pytest.importorskip("duckdb")
    rng = random.Random(seed)
    kinds = [oracle.draw_type(rng, oracle.COMMON, WRAPPERS + MAP) for _ in range(24)]
    rows = rng.choice((1, 50, 300))
    if seed < 2:
        # Its row groups have at least 2,048 rows.
        kinds, rows = kinds[:6], 4500
    codecs = ["uncompressed", "snappy", "gzip", "brotli", "zstd", "lz4", "lz4_raw"]
    options = {
        "compression": codecs[seed % 7],
        "parquet_version": ["v1", "v2"][seed % 2],
        "row_group_size": 2048,
        "dictionary_size_limit": rng.choice((0, 20, 1000)),
        "string_dictionary_page_size_limit": rng.choice((100, 100_000)),
        "write_bloom_filter": rng.choice((False, True)),
        "field_ids": "'auto'",
        "kv_metadata": "{'by': 'a test'}",
    }
    own = "uuid() AS id, INTERVAL 3 DAY AS gap, 'b'::ENUM('a', 'b') AS kind, 7::HUGEINT AS huge"
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        database.register("drawn", table := oracle.draw_table(rng, kinds, rows))
        given = ", ".join(f"{name} {value}" for name, value in options.items())
        database.execute(f"COPY (SELECT *, {own} FROM drawn) TO '{path}' ({given})")
    check(path, read_or_recall(path, table), **draw_flags(rng))


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_null_arrays_of_duckdb_which_pyarrow_cannot_read(check, path, version):
    duckdb = pytest.importorskip("duckdb")
    rng = random.Random(version)
    leaves = [pa.int32(), pa.float32(), pa.string()]
    kinds = [oracle.draw_type(rng, leaves, WRAPPERS + FIXED * 2) for _ in range(24)]
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("drawn", oracle.draw_table(rng, kinds, 60))
        database.execute(f"COPY drawn TO '{path}' (parquet_version {version})")
        check(path, pa.table(database.sql(f"FROM '{path}'")), batch_size=7)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("index", [False, True])
def test_pages_without_values_at_which_pyarrow_stops(check, path, version, index):
    table = pa.table({"a": [[1, 2], [], None, [3]] * 9})
    options = {"data_page_version": version, "write_page_index": index, "write_batch_size": 5}
    pq.write_table(table, path, data_page_size=1, **options)
    check(path, table)


def test_long_runs_and_wide_indices(dump, path):
    rng, rows = np.random.default_rng(0), 150_000
    columns = {f"w{width}": rng.integers(1 << width, size=rows) for width in range(0, 19, 3)}
    columns["sorted"] = np.arange(rows, dtype="i4") // 5000
    columns["distinct"] = rng.standard_normal(rows, "f4")
    pq.write_table(pa.table(columns), path)
    got = dump(path, batch_size=4096)
    assert set(got) == set(columns)
    assert all(np.array_equal(got[name], column) for name, column in columns.items())


def test_decimals_are_the_nearest_doubles(check, path):
    rng = random.Random(0)
    columns = {}
    for scale in range(41):
        # Halfway between two doubles, and next to that.
        halves = [(2**53 + 2 * rng.randrange(2**52) + 1) * 10**scale for _ in range(9)]
        wholes = [half + step for half in halves for step in (-1, 0, 1)]
        wholes += [rng.randrange(-(2**bits), 2**bits) for bits in range(1, 250, 3)]
        values = [decimal.Decimal(f"{whole}e-{scale}") for whole in wholes]
        columns[f"s{scale}"] = pa.array(values, pa.decimal256(76, scale))
    pq.write_table(pa.table(columns), path)
    check(path)


def test_extension_types_are_their_storage(check, path):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(
        np.arange(24, dtype="f4").reshape(4, 2, 3)
    )
    texts = pa.array(["{}", None, "[1]", "2"], pa.json_())
    pq.write_table(pa.table({"tensor": tensors, "json": texts}), path)
    check(path)


def test_columns_that_cannot_be_fields_are_named_and_stop_no_other(headrace, dump, path):
    pq.write_table(pa.table({"deep": [[[[[[1]]]]]], "id": [7]}), path)
    assert {name: array.tolist() for name, array in dump(path).items()} == {"id": [7]}
    assert 'column "deep" is nested too deeply' in headrace("peek", path).stderr
    refusal = headrace("peek", path, format="parquet(deep)", status=None)
    assert refusal.returncode
    assert "'deep' is nested too deeply" in refusal.stderr


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_encrypted_files_are_refused_by_name(headrace, path, plaintext_footer):
    encryption = pytest.importorskip("pyarrow.parquet.encryption")

    class Keys(encryption.KmsClient):
        def wrap_key(self, key, name):
            return key.hex()

    properties = encryption.CryptoFactory(lambda _: Keys()).file_encryption_properties(
        encryption.KmsConnectionConfig(),
        encryption.EncryptionConfiguration(
            "footer", column_keys={"key": ["a"]}, plaintext_footer=plaintext_footer
        ),
    )
    pq.write_table(pa.table({"a": [1], "b": [2]}), path, encryption_properties=properties)
    assert "is an encrypted Parquet file" in headrace("peek", path, status=1).stderr

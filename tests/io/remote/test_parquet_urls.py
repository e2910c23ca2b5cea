"""Parquet over HTTP, against nginx."""

import numpy as np
import pytest
from headrace import Reader

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

ROWS = 6000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("parquet"), np.random.default_rng(0)
    columns = {
        "n": np.arange(ROWS),
        "large": [rng.bytes(3000) for _ in range(ROWS)],
        "doc": [f'{{"a": {n}}}' for n in range(ROWS)],
    }
    pq.write_table(pa.table(columns), root / "table", row_group_size=3500)
    pq.write_table(pa.table(columns), root / "indexed", write_page_index=True, write_batch_size=99)
    media = pa.table({"n": range(300), "data": [rng.bytes(9000) for _ in range(300)]})
    pq.write_table(media, root / "media", compression="none", write_batch_size=20)
    return root


@pytest.mark.parametrize("name", ["table", "indexed", "media"])
@pytest.mark.parametrize("flags", [{}, {"shuffle": True, "memory_limit": "32M", "threads": 3}])
def test_a_url_gives_the_rows_of_its_file(dump, nginx, folder, name, flags):
    local = dump(folder / name, batch_size=99, **flags)
    with nginx(folder) as port:
        remote = dump(f"http://127.0.0.1:{port}/{name}", batch_size=99, **flags)
    assert local.keys() == remote.keys()
    for field, array in local.items():
        assert np.array_equal(remote[field], array)


@pytest.mark.parametrize("chain", ["select(n)", "json(in=doc) | select(a)"])
def test_only_needed_columns_are_fetched(dump, nginx, folder, tmp_path, chain):
    """`json` looks at the first rows while the chain is compiled."""
    log = tmp_path / "log"
    with nginx(folder, f"access_log {log} sizes;", "log_format sizes $body_bytes_sent;") as port:
        url = f"http://127.0.0.1:{port}/table"
        (values,) = dump(url, parser_chain=chain, shuffle=True, batch_size=500).values()
    assert sorted(values) == list(range(ROWS))
    assert 0 < sum(map(int, log.read_text().split())) < (folder / "table").stat().st_size / 8


@pytest.mark.parametrize("has_index", [False, True])
@pytest.mark.parametrize("kind", ["plain", "nulls", "lists"])
def test_checking_the_counts_of_pages_takes_few_requests(dump, nginx, tmp_path, kind, has_index):
    """The column has 6 MiB in 400 pages."""
    rng, rows = np.random.default_rng(0), 400 * 512
    values = rng.integers(0, 2**62, 4 * rows)
    if kind == "lists":
        column = pa.ListArray.from_arrays(np.arange(0, len(values) + 1, 4), values)
    else:
        column = pa.array(values, mask=values % 50 == 0 if kind == "nulls" else None)
    style = {"use_dictionary": False, "max_rows_per_page": len(column) // 400}
    pq.write_table(pa.table({"a": column}), tmp_path / "t", write_page_index=has_index, **style)
    log, format_ = tmp_path / "log", "parquet(fill=0)"
    expected = np.where((values % 50 == 0) & (kind == "nulls"), 0, values)
    with nginx(tmp_path) as port:
        remote = dump(f"http://127.0.0.1:{port}/t", format=format_, batch_size=4096)["a"]
    assert np.array_equal(remote, expected)
    # How an epoch's requests merge depends on which thread asks first. A look-up has one thread.
    with (
        nginx(tmp_path, f"access_log {log};") as port,
        Reader(f"http://127.0.0.1:{port}/t", format=format_) as reader,
    ):
        assert np.ravel(reader.sample(1)["a"])[0] == expected[4 if kind == "lists" else 1]
    # Pages with nulls cannot prove their counts, so without an index their headers are read first.
    headers = 400 if kind == "nulls" and not has_index else 0
    assert len(log.read_text().splitlines()) <= headers + 10

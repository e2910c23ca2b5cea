"""Arrow's IPC files give from a server what they give from a disk."""

import pytest

from tests.readers.arrow.random_tables import as_lists

pa = pytest.importorskip("pyarrow")


@pytest.mark.parametrize("codec", [None, "zstd"])
def test_partitions_at_urls(dump, nginx, tmp_path, codec):
    table = pa.table({"n": range(3000), "text": ["word " * (n % 50) for n in range(3000)]})
    options = pa.ipc.IpcWriteOptions(compression=codec)
    for year, start in enumerate([pa.ipc.new_file, pa.ipc.new_stream]):
        (tmp_path / f"year={year}").mkdir()
        with start(tmp_path / f"year={year}" / "0.arrow", table.schema, options=options) as writer:
            writer.write_table(table, 700)
    files = "year={0,1}/0.arrow"
    with nginx(tmp_path) as port:
        served = as_lists(dump(f"http://127.0.0.1:{port}/{files}", shuffle=True))
    assert served == as_lists(dump(f"{tmp_path}/{files}", shuffle=True))
    assert sorted(zip(served["year"], served["n"], strict=True)) == [
        (year, n) for year in (0, 1) for n in range(3000)
    ]

"""Hugging Face's struct of bytes and path, where a row holds only the path."""

import io
from pathlib import Path

import numpy as np
import pytest
from headrace import DataError, Reader
from PIL import Image

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
MEDIA = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    Path("set").mkdir()


def apart(name, content=None):
    if content is not None:
        Path("set", name).write_bytes(content)
    return {"bytes": None, "path": name}


def parquet(rows, kind=MEDIA):
    table = pa.table({"image": pa.array(rows, kind), "label": range(len(rows))})
    pq.write_table(table, "set/images.parquet")
    return "set/images.parquet"


def column(source, chain=None, field="image.bytes", **options):
    with Reader(source, chain, **options) as reader:
        return [value for batch in reader for value in batch[field].tolist()]


def test_parquet_image_paths(dump):
    pixels = np.random.default_rng(0).integers(0, 256, (32, 48, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG")
    source = parquet([apart("0.jpg", encoded.getvalue())])
    expected = [np.asarray(Image.open(encoded)).tolist()]
    assert dump(source, parser_chain="decode_image")["image"].tolist() == expected
    assert column(source, "decode_image", "image") == expected


def test_bytes_in_the_row_come_first():
    rows = [{"bytes": b"inline", "path": "a"}, apart("a", b"apart"), None, apart("")]
    source = parquet(rows * 20)
    assert column(source, batch_size=7) == [b"inline", b"apart", b"", b""] * 20
    assert sorted(column(source, shuffle=True)) == sorted([b"inline", b"apart", b"", b""] * 20)
    with Reader(source) as reader:
        assert list(next(iter(reader))) == ["image.bytes", "label"]


def test_lists_of_images():
    rows = [[apart("a", b"A"), {"bytes": b"inline", "path": "x"}, apart("b", b"BB")], []]
    source = parquet(rows * 2, pa.list_(MEDIA))
    assert column(source, batch_size=3) == [[b"A", b"inline", b"BB"], []] * 2


def test_arrow_files_name_theirs_too():
    table = pa.table({"image": pa.array([apart("a", b"A")], MEDIA)})
    with pa.ipc.new_stream("set/data.arrow", table.schema) as writer:
        writer.write_table(table)
    assert column("set/data.arrow") == [b"A"]


def test_the_path_alone_may_go_to_read_file():
    source = parquet([apart("a", b"A")])
    assert column(source, "read_file(root=set)", "data", format='parquet("image.path")') == [b"A"]


def test_a_missing_file_is_a_bad_record_unless_nothing_needs_it():
    source = parquet([apart("a", b"A"), apart("gone")])
    with pytest.raises(DataError, match=r"images.parquet.*1: image.path: set/gone: cannot open"):
        column(source)
    assert column(source, "select(label)", "label") == [0, 1]


def test_a_cache_file_checks_those_files():
    source = parquet([apart("a", b"old"), {"bytes": b"inline", "path": "a"}])
    assert column(source, "cache(file=results)") == [b"old", b"inline"]
    apart("a", b"newer")
    with Reader(source, "cache(file=results)") as reader:
        assert [batch["image.bytes"].tolist() for batch in reader] == [[b"newer"], [b"inline"]]
        assert reader.stats().cache_hits >= 1

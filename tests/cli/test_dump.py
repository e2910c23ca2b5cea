import os

import numpy as np
import pytest

DTYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64"


@pytest.fixture
def ids(tmp_path):
    (tmp_path / "ids.txt").write_text("1 2\n3\n4 5 6\n7\n8 9\n")
    return tmp_path / "ids.txt"


@pytest.mark.parametrize("dtype", DTYPES.split())
def test_an_array_comes_back_as_it_was(dump, tmp_path, dtype):
    array = np.random.default_rng(0).integers(0, 3, (11, 2, 3)).astype(dtype)
    np.save(tmp_path / "array.npy", array)
    np.testing.assert_array_equal(
        dump(tmp_path / "array.npy", batch_size=4)["data"], array, strict=True
    )


def test_bfloat16_is_widened(dump, tmp_path):
    array = np.array([[1.5, -256, 0.09375]], np.float32)
    np.save(tmp_path / "array.npy", array)
    got = dump(tmp_path / "array.npy", parser_chain="cast(bfloat16)")["data"]
    np.testing.assert_array_equal(got, array, strict=True)


def test_offsets_run_on_across_batches(dump, ids):
    got = dump(ids, parser_chain='ints(out="a/b")', batch_size=2)
    assert got["a_b"].tolist() == list(range(1, 10))
    assert got["a_b.lod0"].tolist() == [0, 2, 3, 6, 7, 9]


def test_batches_stops_early_or_bounds_endless_epochs(dump, ids):
    assert len(dump(ids, batch_size=2, batches=2).records()) == 4
    assert len(dump(ids, epochs="forever", batches=12).records()) == 12


def test_a_failure_leaves_the_earlier_dump(headrace, ids, tmp_path):
    out = tmp_path / "out"
    report = headrace.json("dump", ids, "-o", out, parser_chain="ints")
    assert [file["shape"] for file in report["files"]] == [[9], [6]]
    ids.write_text("1\nx\n")
    assert "ids.txt:2" in headrace("dump", ids, "-o", out, parser_chain="ints", status=1).stderr
    assert sorted(os.listdir(out)) == ["ids.lod0.npy", "ids.npy"]
    assert len(np.load(out / "ids.npy")) == 9


def test_a_source_is_never_replaced(headrace, tmp_path):
    np.save(tmp_path / "data.npy", np.arange(4))
    for source in (tmp_path / "data.npy", tmp_path / "*.npy", tmp_path):
        done = headrace("dump", source, "-o", tmp_path, limit=1, status=2)
        assert "data.npy is a source" in done.stderr
    assert len(np.load(tmp_path / "data.npy")) == 4


def test_stale_offsets_go_and_other_arrays_stay(headrace, ids, tmp_path):
    out = tmp_path / "out"
    headrace("dump", ids, "-o", out)
    np.save(out / "mine.npy", np.arange(2))
    np.save(tmp_path / "array.npy", np.arange(4))
    assert "mine.npy" in headrace("dump", tmp_path / "array.npy", "-o", out).stderr
    assert sorted(os.listdir(out)) == ["data.npy", "mine.npy"]

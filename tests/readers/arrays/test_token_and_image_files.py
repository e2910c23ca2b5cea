"""Megatron and CIFAR files that are made here, good and damaged."""

import struct

import numpy as np
import pytest

SEQUENCES = [[1, 2, 3], [], [60000], [4, 5]]


def write_megatron(folder, code=8, dtype="<u2", boundaries=(0, 3, 4), offsets=None):
    lengths = np.array([len(row) for row in SEQUENCES], "<i4")
    if offsets is None:
        offsets = (np.cumsum(lengths) - lengths) * np.dtype(dtype).itemsize
    head = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, code, len(lengths), len(boundaries))
    tables = np.array([*offsets, *boundaries], "<i8")
    (folder / "a.idx").write_bytes(head + lengths.tobytes() + tables.tobytes())
    np.concatenate(SEQUENCES).astype(dtype).tofile(folder / "a.bin")
    return folder / "a.bin"


@pytest.mark.parametrize(("code", "dtype"), [(8, "<u2"), (4, "<i4"), (5, "<i8")])
def test_megatron_gives_sequences_or_documents(dump, tmp_path, code, dtype):
    path = write_megatron(tmp_path, code, dtype)
    for source in (path, tmp_path):
        arrays = dump(source, batch_size=3)
        assert arrays["data"].dtype == dtype
        assert [row.tolist() for row in arrays.rows("data")] == SEQUENCES
    documents = dump(path, format="megatron(documents=true)").rows("data")
    assert [row.tolist() for row in documents] == [[1, 2, 3, 60000], [4, 5]]


def test_megatron_never_reads_outside_its_files(headrace, dump, tmp_path):
    path = write_megatron(tmp_path, offsets=[0, 6, 1 << 62, -2])
    assert dump(path, on_error="skip")["data"].tolist() == [1, 2, 3]
    path = write_megatron(tmp_path, boundaries=(0, 9, 4))
    assert "a.bin" in headrace("check", path, format="megatron(documents=true)", status=1).stdout
    index = path.with_suffix(".idx")
    index.write_bytes(index.read_bytes()[:50])
    assert "a.idx" in headrace("peek", index, status=1).stderr


def test_cifar_100_has_fine_and_coarse_labels(dump, tmp_path):
    planes = np.random.default_rng(0).integers(0, 256, (3, 3, 32, 32), np.uint8)
    labels = np.array([[1, 99], [19, 0], [4, 57]], np.uint8)
    path = tmp_path / "train.bin"
    np.hstack([labels, planes.reshape(3, -1)]).tofile(path)
    arrays = dump(path)
    np.testing.assert_array_equal(arrays["image"], planes.transpose(0, 2, 3, 1))
    assert arrays["label"].tolist() == [99, 0, 57]
    assert dump(path, format="cifar(coarse)")["label"].tolist() == [1, 19, 4]

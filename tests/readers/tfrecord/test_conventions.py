"""TFRecord shards under the names, and among the files, that TensorFlow and TFDS give them."""

import gzip
import json
import struct
import zlib

import pytest

COMPRESSIONS = {"": bytes, "GZIP": gzip.compress, "ZLIB": zlib.compress}


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def shard(records):
    sizes = [struct.pack("<Q", len(record)) for record in records]
    return b"".join(
        size + masked_crc(size) + record + masked_crc(record)
        for size, record in zip(sizes, records, strict=True)
    )


def write_shards(folder, pattern, compression="", counts=(2, 3, 1)):
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for n, count in enumerate(counts):
        name = pattern.format(f"{n:05}-of-{len(counts):05}")
        records = [f"{name} {i}".encode() for i in range(count)]
        (folder / name).write_bytes(COMPRESSIONS[compression](shard(records)))
        written += records
    return written


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize(
    "pattern", ["train-{}", "a.tfrecord-{}", "a-{}.tfrecord", "a.record-{}", "v1.2-{}", "a-{}.gz"]
)
@pytest.mark.parametrize("counts", [(2, 3, 1), (0, 0, 0, 0, 0, 2, 0)], ids=["full", "some empty"])
def test_shards_are_known_by_their_content(headrace, dump, tmp_path, pattern, compression, counts):
    written = write_shards(tmp_path, pattern, compression, counts)
    assert dump(tmp_path).records() == written
    assert not headrace("peek", tmp_path).stderr


@pytest.mark.parametrize("size", [0x8B1F + (8 << 16), 0x9C78, 0x0178])
def test_a_length_that_looks_like_compression_is_a_length(dump, tmp_path, size):
    (tmp_path / "a").write_bytes(shard([b"x" * size]))
    assert dump(tmp_path / "a").records() == [b"x" * size]


def write_tfds(tmp_path, splits):
    folder = tmp_path / "mnist" / "3.0.1"
    written = {
        split: write_shards(folder, f"mnist-{split}.tfrecord-{{}}", counts=[2]) for split in splits
    }
    for name in ("dataset_info.json", "features.json", "metadata.json"):
        (folder / name).write_text(json.dumps({"name": "mnist"}, indent=2))
    (folder / "label.labels.txt").write_text("0\n1\n")
    return folder, written


def test_the_metadata_of_tfds_is_no_data(dump, tmp_path):
    folder, written = write_tfds(tmp_path, ["train"])
    for source in (folder, folder.parent, folder / "*"):
        assert dump(source).records() == written["train"]


def test_the_splits_of_tfds_are_noted(headrace, dump, tmp_path):
    folder, written = write_tfds(tmp_path, ["train", "test"])
    notes = headrace("peek", folder).stderr.splitlines()
    assert any("train" in note and "test" in note for note in notes)
    assert dump(folder / "*-train.*").records() == written["train"]


@pytest.mark.parametrize("pattern", ["a.tfrecord-{}", "a-{}.tfrecord"])
def test_a_missing_shard_is_noted(headrace, tmp_path, pattern):
    write_shards(tmp_path, pattern)
    (tmp_path / pattern.format("00001-of-00003")).unlink()
    assert "2 of 3 shards" in headrace("peek", tmp_path).stderr
    assert not headrace("peek", tmp_path / "a*").stderr
    assert not headrace("peek", *tmp_path.iterdir()).stderr

"""Fashion-MNIST's training set, as IDX, RecordIO and TFRecord."""

import gzip
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.inputs.store import BUILD, Unavailable, generated, pack

FOLDER = Path("/usr/share/datasets/fashion-mnist")
IMAGES = "train-images-idx3-ubyte.gz"
LABELS = "train-labels-idx1-ubyte.gz"


def idx() -> Path:
    if not FOLDER.is_dir():
        raise Unavailable(f"{FOLDER} is missing: install dataset-fashion-mnist")
    return FOLDER


def arrays(folder: Path) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    def read(name: str, header_bytes: int) -> NDArray[np.uint8]:
        content = gzip.decompress((folder / name).read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    return read(IMAGES, 16).reshape(-1, 784), read(LABELS, 8)


def masked_crc32c(messages: list[bytes]) -> list[int]:
    """TFRecord checksums of equally long messages, computed side by side."""
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = (table >> 1) ^ ((table & 1) * np.uint32(0x82F63B78))
    matrix = np.frombuffer(b"".join(messages), np.uint8).reshape(len(messages), -1)
    crc = np.full(len(messages), 0xFFFFFFFF, np.uint32)
    for column in matrix.T:
        crc = table[(crc ^ column) & 0xFF] ^ (crc >> 8)
    crc = ~crc
    return [int(v) for v in ((crc >> 15) | (crc << 17)) + np.uint32(0xA282EAD8)]


def proto_field(number: int, payload: bytes) -> bytes:
    """Encode one length-delimited protobuf field."""
    header = bytearray([number << 3 | 2])
    length = len(payload)
    while length >= 0x80:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    header.append(length)
    return bytes(header) + payload


def tf_example(image: bytes, label: int) -> bytes:
    """Encode a tf.Example. The label must be below 128 (a one-byte varint)."""

    def feature(name: bytes, kind: int, value: bytes) -> bytes:
        values = proto_field(kind, proto_field(1, value))
        return proto_field(1, proto_field(1, name) + proto_field(2, values))

    return proto_field(1, feature(b"image", 1, image) + feature(b"label", 3, bytes([label])))


@generated("fashion-tfrecord")
def tfrecord_folder(folder: Path) -> None:
    """The records, and the "offset length" index that DALI requires."""
    images, labels = arrays(idx())
    examples = [tf_example(x.tobytes(), int(y)) for x, y in zip(images, labels, strict=True)]
    length = struct.pack("<Q", len(examples[0]))
    header = length + struct.pack("<I", masked_crc32c([length])[0])
    folder.mkdir()
    with (
        (folder / "fashion.tfrecord").open("wb") as records,
        (folder / "fashion.dali-index").open("w") as index,
    ):
        for example, crc in zip(examples, masked_crc32c(examples), strict=True):
            record = header + example + struct.pack("<I", crc)
            print(records.tell(), len(record), file=index)
            records.write(record)


def tfrecord() -> Path:
    return tfrecord_folder() / "fashion.tfrecord"


@generated("fashion-recordio")
def recordio_folder(folder: Path) -> None:
    pack(folder, idx() / IMAGES, idx() / LABELS, "--names", "image,label")


@generated("fashion-digits")
def digits_folder(folder: Path) -> None:
    """Raw records of a label byte and the pixels, framed for the example reader, then packed."""
    images, labels = arrays(idx())
    lengths = np.full((len(labels), 1), 785, "<u4").view(np.uint8)
    frames = folder.with_name("digits.frames")
    np.hstack([lengths, labels[:, None], images]).tofile(frames)
    pack(folder, frames, "--format", f'plugin("{BUILD}/plugins/frames.so")')


def digits() -> Path:
    (shard,) = digits_folder().glob("*.recordio")
    return shard


def recordio() -> Path:
    (shard,) = recordio_folder().glob("*.recordio")
    return shard

"""xz, bzip2 and lz4, as their own libraries and commands write them."""

import bz2
import io
import lzma
import random
import struct
import subprocess
import tarfile

import numpy as np
import pytest


def lz4(data, *flags):
    return subprocess.run(["lz4", *flags], input=data, capture_output=True, check=True).stdout


CODECS = {
    "xz": (".xz", lzma.compress, lzma.decompress),
    "bzip2": (".bz2", bz2.compress, bz2.decompress),
    "lz4": (".lz4", lz4, lambda data: lz4(data, "-d")),
}
NUMBERS = random.Random(0).choices(range(10**6), k=30_000)
LINES = b"".join(b"%d\n" % n for n in NUMBERS)


@pytest.fixture(params=CODECS)
def codec(request):
    return request.param


@pytest.fixture
def save(codec, tmp_path):
    """Compresses the content into a file of that name and the codec's extension."""
    suffix, compress, _ = CODECS[codec]

    def write(name, content):
        path = tmp_path / (name + suffix)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(compress(content))
        return path

    return write


def test_text_and_tables(headrace, dump, save):
    assert dump(save("a.txt", LINES), parser_chain="ints")["ids"].tolist() == NUMBERS
    rows = save("rows.jsonl", b'{"i": 3}\n{"i": 4}\n')
    assert dump(rows, parser_chain="json(i)")["i"].ravel().tolist() == [3, 4]
    assert "json" in headrace("peek", rows).stdout.partition("--parser-chain")[2]
    table = save("a.csv", b'y,s\n1,"a\nb"\n0,c\n')
    assert dump(table, parser_chain="csv(label=y, text=s)").records("s") == [b"a\nb", b"c"]


def test_arrays_lists_and_tars(dump, save, tmp_path):
    array = np.arange(24, dtype=np.uint16).reshape(6, 4)
    np.save(stored := io.BytesIO(), array)
    np.testing.assert_array_equal(dump(save("a.npy", stored.getvalue()))["data"], array)
    # Its first bytes suffice, since no tokens start so by chance.
    tokens = save("t.bin", array.tobytes()).rename(tmp_path / "t.bin")
    np.testing.assert_array_equal(dump(tokens, format="tokens(uint16, window=4)")["data"], array)
    (tmp_path / "a.jpg").write_bytes(b"photo")
    assert dump(save("list.txt", b"a.jpg 3\n"), format="list").records() == [b"photo"]
    with tarfile.open(fileobj=(shard := io.BytesIO()), mode="w") as archive:
        archive.add(tmp_path / "a.jpg", "a.jpg")
    assert dump(save("a.tar", shard.getvalue())).records("jpg") == [b"photo"]


def test_a_folder_may_mix_plain_and_compressed_parts(dump, save, tmp_path):
    save("parts/0.txt", b"1\n")
    save("parts/1.txt", b"")
    (tmp_path / "parts" / "2.txt").write_bytes(b"2\n")
    assert dump(tmp_path / "parts", parser_chain="ints")["ids"].tolist() == [1, 2]


@pytest.mark.parametrize("padding", [0, 4, 70_000])
def test_joined_streams_are_one(dump, codec, tmp_path, padding):
    pieces = [b"", LINES[:1001], b"", LINES[1001:]]
    compress = CODECS[codec][1]
    (path := tmp_path / "a").write_bytes(b"".join(compress(p) + bytes(padding) for p in pieces))
    assert dump(path, parser_chain="ints")["ids"].tolist() == NUMBERS


@pytest.mark.parametrize("flags", [["-B4", "-BD"], ["-B4", "-BX", "--no-frame-crc"], ["-12"]])
def test_every_kind_of_lz4_frame(dump, tmp_path, flags):
    skippable = struct.pack("<II", 0x184D2A53, 3) + b"abc"
    (path := tmp_path / "a.lz4").write_bytes(skippable + lz4(LINES, *flags) + skippable)
    assert dump(path, parser_chain="ints")["ids"].tolist() == NUMBERS


def test_legacy_lz4_is_named_and_the_advice_works(headrace, dump, tmp_path):
    (path := tmp_path / "a.txt.lz4").write_bytes(lz4(LINES, "-l"))
    assert "`lz4 -d`" in headrace("peek", path, status=1).stderr
    path.write_bytes(lz4(path.read_bytes(), "-d"))
    assert dump(path, parser_chain="ints")["ids"].tolist() == NUMBERS


@pytest.mark.parametrize("harm", ["half", "last byte", "flipped", "trailer"])
def test_damage_is_an_error(headrace, codec, save, harm):
    path = save("a.txt", LINES)
    good, middle = path.read_bytes(), path.stat().st_size // 2
    content, cause = {
        "half": (good[:middle], "is cut off"),
        "last byte": (good[:-1], "is cut off"),
        "flipped": (good[:middle] + bytes([good[middle] ^ 4]) + good[middle + 1 :], "is corrupt"),
        "trailer": (good + b"these bytes are no stream", "is corrupt"),
    }[harm]
    path.write_bytes(content)
    done = headrace("check", path, format="text", parser_chain="", status=1)
    assert f"the {codec} data {cause}" in done.stdout + done.stderr


def test_what_pack_compresses_is_read_by_the_codec(headrace, dump, codec, tmp_path):
    (source := tmp_path / "a.txt").write_bytes(LINES)
    suffix, _, decompress = CODECS[codec]
    headrace("pack", source, "-o", tmp_path / "plain" / "a", container="tfrecord")
    headrace("pack", source, "-o", tmp_path / "small" / "a", container=f"tfrecord({codec})")
    (plain,) = (tmp_path / "plain").glob("*.tfrecord")
    (small,) = (tmp_path / "small").glob(f"*.tfrecord{suffix}")
    assert decompress(small.read_bytes()) == plain.read_bytes()
    assert dump(small).records() == dump(plain).records()

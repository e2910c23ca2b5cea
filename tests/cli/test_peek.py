"""`peek` names the format, and what it suggests works."""

import gzip
import io
import pickle
import struct
import tarfile
import zlib

import numpy as np
import pytest
from PIL import Image

# By glob below the test data: the format, and how the suggested chain starts.
REAL = {
    "imagenet/images": ("folder", "decode_image"),
    "imagenet/list.txt": ("list", "decode_image"),
    "fluid/multislot/*": ("text", "multislot("),
    "fluid/recordio_fluid_generated/*": ("recordio", "lod_tensors("),
    "formats/cifar10/*.bin": ("cifar", "normalize"),
    "formats/criteo/*": ("text", "criteo"),
    "formats/csv/*": ("text", "csv"),
    "formats/idx/*images*": ("mmap", "cast(float32)"),
    "formats/idx/*labels*": ("mmap", ""),
    "formats/jpeg": ("folder", "decode_image"),
    "formats/jsonl/*": ("text", "json("),
    "formats/libsvm/*": ("text", "libsvm"),
    "formats/megatron/*": ("megatron", "cast(int64)"),
    "formats/npy/*": ("mmap", ""),
    "formats/png": ("folder", "decode_image"),
    "formats/recordio/d*": ("mxnet", "decode_image"),
    "formats/recordio/sample.rec": ("mxnet", "ints"),
    "formats/text/*": ("text", "csv(label=0, text=1)"),
    "formats/tfrecord/*": ("tfrecord", "tf_example("),
    "formats/tokens/*": ("tokens", "cast(int64)"),
    "formats/webdataset/[lms]*": ("tar", "ints(in=cls, out=label) | reshape([]) | decode_image"),
    "formats/webdataset/[cp]*": ("tar", ""),
    "formats/webp": ("folder", "decode_image"),
}


def follow(headrace, dump, source):
    """What `peek` says, and an epoch read as it says."""
    seen = headrace.json("peek", source)
    flags = {"format": seen["suggested_format"], "parser_chain": seen["suggested_chain"]}
    return seen, dump(source, batch_size=4, **flags)


@pytest.mark.parametrize("pattern", REAL)
def test_real_files_are_recognised_and_the_chain_reads_all_of_them(
    headrace, dump, real_data, pattern
):
    sources = sorted(real_data().glob(pattern))
    assert sources
    for source in sources:
        seen, arrays = follow(headrace, dump, source)
        assert seen["format"] == REAL[pattern][0], source
        assert (seen["suggested_chain"] or "").startswith(REAL[pattern][1]), source
        assert any(array.size for array in arrays.values()), source


@pytest.mark.parametrize(
    ("text", "chain"),
    [
        ("a,b,label\n1,2,0\n3,4,1\n", "csv(label=label)"),
        ("1 2 3\n4\n5 6\n", "ints"),
        ("+1 1:0.5 7:2\n-1 2:1\n", "libsvm"),
        ('{"q": "why", "n": 1}\n{"q": "how", "n": 2}\n', "json(q, n)"),
        ("It was late.\nNobody came at all\n", "tokenize"),
    ],
)
def test_text_is_told_by_its_lines(headrace, dump, tmp_path, text, chain):
    (tmp_path / "data.txt").write_text(text)
    assert follow(headrace, dump, tmp_path / "data.txt")[0]["suggested_chain"] == chain


def test_a_webdataset_gets_its_label_and_its_members_inflated(headrace, dump, tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as shard:
        for i in range(3):
            for name, content in ((f"{i}.cls", b"%d" % i), (f"{i}.txt.gz", gzip.compress(b"hi"))):
                member = tarfile.TarInfo(name)
                member.size = len(content)
                shard.addfile(member, io.BytesIO(content))
    _, arrays = follow(headrace, dump, tmp_path / "a.tar")
    assert arrays["label"].tolist() == [0, 1, 2]
    assert arrays.records("txt") == [b"hi"] * 3


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickled_records_are_named_and_the_advice_converts_them(headrace, dump, tmp_path, protocol):
    rows = [([0.5, i], "x") for i in range(3)]
    records = [pickle.dumps(row, protocol) for row in rows]
    payload = b"".join(struct.pack("<I", len(record)) + record for record in records)
    header = struct.pack("<5I", 0x01020304, len(rows), zlib.crc32(payload), 0, len(payload))
    (tmp_path / "p.recordio").write_bytes(header + payload)
    seen = headrace.json("peek", tmp_path / "p.recordio")
    assert (seen["content"], seen["suggested_chain"]) == ("Python pickles", None)
    assert "pickle.loads" in seen["note"]
    assert [pickle.loads(record) for record in dump(tmp_path / "p.recordio").records()] == rows


def test_the_sheet_shows_the_images(headrace, tmp_path):
    (tmp_path / "in").mkdir()
    colours = {(200, 0, 0), (0, 90, 250)}
    for i, colour in enumerate(colours):
        Image.new("RGB", (40, 30), colour).save(tmp_path / f"in/{i}.png")
    headrace("peek", tmp_path / "in", png=tmp_path / "sheet.png")
    pixels = np.asarray(Image.open(tmp_path / "sheet.png").convert("RGB")).reshape(-1, 3)
    assert colours <= set(map(tuple, pixels.tolist()))

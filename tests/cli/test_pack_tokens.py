"""`headrace pack` to token files."""

import random
import struct

import numpy as np
import pytest


def write(folder, largest):
    """The largest id comes last, when several shards have been written."""
    rng = random.Random(0)
    rows = [[rng.randrange(60000) for _ in range(rng.randrange(1, 40))] for _ in range(100)]
    rows += [[], [0, largest]]
    (folder / "ids.txt").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    return rows


def pack(headrace, folder, container, chain="ints", **flags):
    words = ("pack", folder / "ids.txt", "-o", folder / "out/a")
    return headrace(*words, container=container, parser_chain=chain, **flags)


@pytest.mark.parametrize(("largest", "code", "dtype"), [(65535, 8, "<u2"), (65536, 4, "<i4")])
def test_megatron_keeps_the_documents(headrace, dump, tmp_path, largest, code, dtype):
    rows = write(tmp_path, largest)
    pack(headrace, tmp_path, "megatron", shard_size=2000)
    shards = sorted((tmp_path / "out").glob("*.bin"))
    assert len(shards) > 1
    assert len(list((tmp_path / "out").iterdir())) == 2 * len(shards)
    found = []
    for shard in shards:
        index, data = shard.with_suffix(".idx").read_bytes(), shard.read_bytes()
        *start, count, boundaries = struct.unpack_from("<9sQBQQ", index)
        assert (start, boundaries) == ([b"MMIDIDX\0\0", 1, code], count + 1)
        tables = struct.unpack(f"<{count}i{count}q{boundaries}q", index[34:])
        assert tables[2 * count :] == tuple(range(boundaries))
        places = zip(tables[:count], tables[count : 2 * count], strict=True)
        found += [np.frombuffer(data, dtype, size, offset).tolist() for size, offset in places]
    assert found == rows
    assert [row.tolist() for row in dump(tmp_path / "out", batch_size=9).rows("data")] == rows


@pytest.mark.parametrize(("largest", "dtype"), [(65535, "uint16"), (1 << 31, "uint32")])
def test_tokens_lie_end_to_end_and_the_report_says_how_to_read_them(
    headrace, dump, tmp_path, largest, dtype
):
    tokens = [token for row in write(tmp_path, largest) for token in row]
    words = ("pack", tmp_path / "ids.txt", "-o", tmp_path / "a")
    report = headrace.json(*words, container="tokens", parser_chain="ints", steps_per_epoch=200)
    assert np.fromfile(report["shards"][0], dtype).tolist() == tokens
    assert dump(*report["shards"], format=report["format"])["data"][0].tolist() == tokens[:1024]


@pytest.mark.parametrize(
    ("container", "chain", "largest", "status", "message"),
    [
        ("tokens(uint16)", "ints", 65536, 1, "65536 does not fit uint16"),
        ("megatron", "ints", 1 << 31, 1, "2147483648 does not fit int32"),
        ("tokens", "ints", -1, 1, "-1 is negative"),
        ("megatron(uint32)", "ints", 1, 2, "uint16 and int32"),
        ("tokens(float32)", "ints", 1, 2, "tokens are integers"),
        ("tokens", "floats", 1, 2, "sequence of integers"),
        ("megatron", None, 1, 2, "tokenize("),
        ("megatron", "ints | duplicate(ids, labels)", 1, 2, "select(NAME)"),
    ],
)
def test_what_does_not_fit_leaves_no_file(
    headrace, tmp_path, container, chain, largest, status, message
):
    write(tmp_path, largest)
    said = pack(headrace, tmp_path, container, chain, status=status).stderr
    assert message in said
    assert ("starts again" in said) == (largest == 1 << 31)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("dtype", ["uint16", "uint32"])
def test_peek_advises_the_width_of_bare_tokens(headrace, tmp_path, dtype):
    ids = np.arange(40000, 42048) * (3 if dtype == "uint32" else 1)
    ids.astype(dtype).tofile(tmp_path / "a.bin")
    assert f"tokens({dtype}, window=1024)" in headrace("peek", tmp_path / "a.bin", status=2).stderr


def test_a_prefix_without_its_extension_gets_a_hint(headrace, tmp_path):
    write(tmp_path, 1)
    pack(headrace, tmp_path, "megatron")
    prefix = tmp_path / "out/a-00000"
    assert f"did you mean {prefix}.bin?" in headrace("peek", prefix, status=1).stderr
    assert "did you mean" not in headrace("peek", tmp_path / "out/a", status=1).stderr


def test_an_earlier_index_goes_with_its_pack(headrace, tmp_path):
    write(tmp_path, 1)
    pack(headrace, tmp_path, "megatron", shard_size=2000)
    assert "--overwrite" in pack(headrace, tmp_path, "tokens", status=2).stderr
    pack(headrace, tmp_path, "tokens", overwrite=True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a-00000.bin"]


@pytest.mark.parametrize("container", ["recordio", "tfrecord"])
def test_packed_rows_are_written_without_what_belongs_to_their_batch(
    headrace, dump, tmp_path, container
):
    write(tmp_path, 1)
    flags = {"parser_chain": "ints", "pack": "whole", "pack_length": 64, "batch_size": 4}
    words = ("pack", tmp_path / "ids.txt", "-o", tmp_path / "a")
    report = headrace.json(*words, container=container, **flags)
    expected = dump(tmp_path / "ids.txt", **flags)
    del expected["_cu_seqlens"]
    np.testing.assert_equal(dump(*report["shards"], parser_chain=report["parser_chain"]), expected)


def test_a_dump_has_the_offsets_of_each_batch_in_turn(dump, tmp_path):
    (tmp_path / "a.txt").write_text("1 2 3\n4 5\n6 7 8 9 10\n")
    arrays = dump(tmp_path / "a.txt", parser_chain="ints", pack="cut", pack_length=4, batch_size=2)
    assert arrays["_cu_seqlens"].tolist() == [0, 3, 4, 5, 8, 0, 2, 4]

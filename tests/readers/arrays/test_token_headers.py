"""Token files with the headers that llm.c and lit-gpt write."""

import gzip
import struct

import numpy as np
import pytest


def llm_c(magic, version):
    return lambda count: struct.pack("<3i", magic, version, count).ljust(1024, b"\0")


def lit_gpt(code):
    return lambda count: b"LITPKDS" + struct.pack("<QBQ", 1, code, count)


WRITERS = {
    "llm.c for GPT-2": (llm_c(20240520, 1), np.uint16),
    "llm.c for Llama 3": (llm_c(20240801, 7), np.uint32),
    "lit-gpt": (lit_gpt(8), np.uint16),
    "lit-gpt, wide": (lit_gpt(4), np.int32),
}


@pytest.fixture(params=WRITERS)
def shard(request, tmp_path):
    header, dtype = WRITERS[request.param]
    tokens = np.random.default_rng(0).integers(0, 50_000, (2, 1024)).astype(dtype)
    (path := tmp_path / "train_000001.bin").write_bytes(header(tokens.size) + tokens.tobytes())
    return path, tokens


def test_the_tokens_follow_the_header(headrace, dump, shard):
    path, tokens = shard
    (zipped := path.with_suffix(".bin.gz")).write_bytes(gzip.compress(path.read_bytes()))
    for source in (path, zipped):
        for reader in (None, "tokens", f"tokens({tokens.dtype})"):
            np.testing.assert_array_equal(dump(source, format=reader)["data"], tokens, strict=True)
        assert not headrace("peek", source).stderr


def test_header_bytes_overrides_the_header(dump, shard):
    path, _ = shard
    found = dump(path, format="tokens(uint8, window=1, header_bytes=0)")["data"]
    assert found.tobytes() == path.read_bytes()


def test_another_width_is_refused(headrace, shard):
    path, tokens = shard
    done = headrace("peek", path, format="tokens(uint8)", status=1)
    assert f"its tokens are {tokens.dtype}, not uint8" in done.stderr


def test_a_shard_that_is_cut_off_is_reported(headrace, shard):
    path, _ = shard
    path.write_bytes(path.read_bytes()[:-8])
    assert "the 2048 tokens of its header" in headrace("check", path, status=1).stdout

"""Writers leave shards without records, and those are passed over."""

import gzip

import pytest
from headrace import DataError

from tests.support.samples import read, read_clean

CHAINS = {"txt": "ints", "tfrecord": "tf_example", "recordio": "lod_tensors(ids)", "tar": None}
ORDERS = [{}, {"shuffle": True, "meta": True}, {"shuffle": True, "shuffle_mode": "global"}]


@pytest.fixture(scope="module")
def shards(headrace, tmp_path_factory):
    """The content of a shard of five records, by its extension."""
    folder = tmp_path_factory.mktemp("shards")
    lines = folder / "lines.txt"
    lines.write_text("1\n2\n3\n4\n5\n")
    contents = {"txt": lines.read_bytes()}
    for kind in CHAINS.keys() - contents.keys():
        packed = headrace.json(
            "pack", lines, "-o", folder / kind, container=kind, parser_chain="ints"
        )
        with open(packed["shards"][0], "rb") as file:
            contents[kind] = file.read()
    return contents


def fill(folder, name, contents):
    folder.mkdir()
    for n, content in enumerate(contents):
        (folder / name.format(n)).write_bytes(content)
    return folder


def values(samples):
    return {name: sorted(items) for name, items in samples.items() if name != "_key"}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("name", ["part-{}", "part-{}.KIND"])
@pytest.mark.parametrize("kind", CHAINS)
def test_empty_files_are_passed_over(tmp_path, shards, kind, name, order):
    name, full = name.replace("KIND", kind), shards[kind]
    with_empty = fill(tmp_path / "a", name, [b""] * 5 + [full, b"", full, b""])
    wanted = read_clean(fill(tmp_path / "b", name, [full, full]), CHAINS[kind], **order)
    assert all(len(items) == 10 for items in wanted.values())
    assert values(read_clean(with_empty, CHAINS[kind], **order)) == values(wanted)


@pytest.mark.parametrize("kind", ["txt", "tfrecord", "tar"])
def test_empty_compressed_files_and_members_are_passed_over(tmp_path, shards, kind):
    nothing, full = gzip.compress(b""), gzip.compress(shards[kind])
    folder = fill(tmp_path / "a", "part-{}.gz", [nothing] * 5 + [nothing + full + nothing, b""])
    assert read_clean(folder, CHAINS[kind]) == read_clean(folder / "part-5.gz", CHAINS[kind])
    assert all(len(items) == 5 for items in read_clean(folder, CHAINS[kind]).values())


@pytest.mark.parametrize("mode", ["buffer", "global"])
@pytest.mark.parametrize("kind", CHAINS)
def test_splits_are_the_same_with_and_without_skipping(tmp_path, shards, kind, mode):
    folder = fill(tmp_path / "a", "{}." + kind, [b"", shards[kind], b"", shards[kind]])
    order = {"shuffle": True, "shuffle_mode": mode, "meta": True}
    keys = []
    for split in ("0:0.5", "0.5:1"):
        part = read_clean(folder, CHAINS[kind], split=split, **order)
        skips = []
        skipping = {"on_error": "skip", "on_skip": skips.append}
        assert read_clean(folder, CHAINS[kind], split=split, **skipping, **order) == part
        assert skips == []
        keys += part["_index"]
    assert len(keys) == len(set(keys)) == 10


def test_check_finds_nothing_bad(headrace, tmp_path, shards):
    folder = fill(tmp_path / "a", "{}.txt", [b"", shards["txt"]])
    assert "5 good samples, 0 bad" in headrace("check", folder, parser_chain="ints").stdout


def test_ranks_share_the_records_of_the_other_shards(tmp_path, shards):
    folder = fill(tmp_path / "a", "{}.txt", [b"", shards["txt"], b"", b""])
    ranks = [read(folder, "ints", shuffle=True, rank=rank, world_size=2) for rank in range(2)]
    assert sorted(ranks[0]["ids"] + ranks[1]["ids"]) == [[1], [2], [3], [4], [5]]


@pytest.mark.parametrize("content", [b"", gzip.compress(b"")])
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("kind", CHAINS)
@pytest.mark.parametrize("on_error", ["fail", "skip"])
def test_a_source_with_nothing_is_an_error(tmp_path, kind, count, content, on_error):
    folder = fill(tmp_path / "a", "{}." + kind, [content] * count)
    with pytest.raises(DataError):
        read(folder, CHAINS[kind], on_error=on_error)

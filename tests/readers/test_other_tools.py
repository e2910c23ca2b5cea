"""Other tools read what `pack` writes, and headrace reads what they write."""

import io
import os
import tarfile

import numpy as np
import pytest

ROWS = [(i - 3, [i * 0.25] * 3, f"näme {i}") for i in range(200)]
CHAIN = "csv(label=label, text=name)"
GLOBAL = {"shuffle": True, "shuffle_mode": "global"}


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.csv"
    lines = [f"{label},{x[0]},{x[1]},{x[2]},{name}\n" for label, x, name in ROWS]
    path.write_text("label,a,b,c,name\n" + "".join(lines))
    return path


@pytest.mark.parametrize("compression", ["none", "gzip", "zlib"])
def test_tensorflow_and_headrace_read_each_others_records(
    headrace, dump, table, tmp_path, compression
):
    tf = pytest.importorskip("tensorflow")
    kind = "" if compression == "none" else compression.upper()
    flags = {"container": "tfrecord", "compression": compression, "parser_chain": CHAIN}
    shards = headrace.json("pack", table, "-o", tmp_path / "p", **flags)["shards"]
    records = [record.numpy() for record in tf.data.TFRecordDataset(shards, kind)]
    features = [tf.train.Example.FromString(record).features.feature for record in records]
    rows = [
        (
            [*each["label"].int64_list.value, *each["label"].float_list.value][0],
            list(each["x"].float_list.value),
            each["name"].bytes_list.value[0].decode(),
        )
        for each in features
    ]
    assert rows == ROWS
    with tf.io.TFRecordWriter(str(tmp_path / "theirs"), kind) as writer:
        for record in [*records, b""]:
            writer.write(record)
    assert dump(tmp_path / "theirs").records() == [*records, b""]


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_webdataset_reads_a_pack(headrace, table, tmp_path, compression):
    webdataset = pytest.importorskip("webdataset")
    flags = {"container": "tar", "compression": compression, "shard_size": "64K"}
    chain = CHAIN + " | cast(int64, in=label)"
    shards = headrace.json("pack", table, "-o", tmp_path / "p", parser_chain=chain, **flags)
    samples = webdataset.WebDataset(shards["shards"], shardshuffle=False).decode()
    assert [(s["cls"], s["x.npy"].tolist(), s["name"].decode()) for s in samples] == ROWS


@pytest.mark.parametrize("dialect", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_tars_from_python_read_alike_in_every_way(headrace, dump, tmp_path, dialect):
    rng = np.random.default_rng(dialect)
    path, samples = tmp_path / "a.tar", {}
    with tarfile.open(path, "w", format=dialect) as archive:
        for i in range(300):
            key = f"v1.0/{'folder' * int(rng.integers(1, 24))}/{i}"
            samples[key.encode()] = rng.bytes(int(rng.integers(0, 3000)))
            members = {f"{key}.BIN": samples[key.encode()], f"{key}.meta.json": b"{}"}
            if i % 7 == 0:
                members = {"README": b"no sample", **members, "__meta__/a.b": b"none either"}
            for name, content in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    for _ in ("without an index", "with one"):
        for flags in [{}, {"shuffle": True, "buffer_size": 128}, GLOBAL]:
            arrays = dump(path, meta=True, env=env, **flags)
            pairs = zip(arrays.records("_key"), arrays.records("bin"), strict=True)
            assert sorted(pairs) == sorted(samples.items())
        assert headrace.json("index", path, env=env)["records"] == 300


@pytest.mark.parametrize("container", ["recordio", "recordio(snappy)", "tfrecord", "tar"])
def test_the_index_of_a_pack_changes_no_byte(headrace, dump, table, tmp_path, container):
    out = tmp_path / "out"
    packed = headrace.json("pack", table, "-o", out / "p", container=container, shard_size="2K")
    indexes = sorted((out / ".headrace").iterdir())
    assert [path.stem for path in indexes] == [os.path.basename(p) for p in packed["shards"]]
    ways = [GLOBAL, {"shuffle": True, "buffer_size": 128, "split": "0:0.5"}]
    before = [dump(out, **flags).records() for flags in ways]
    assert sorted(before[0]) == sorted(table.read_bytes().splitlines()) != before[0]
    for path in indexes:
        path.unlink()
    assert [dump(out, **flags).records() for flags in ways] == before


def test_index_stores_in_the_cache_or_beside_the_files(headrace, table, tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert "200 records of 1 file" in headrace("index", table, env=env).stdout
    assert len(list(tmp_path.glob("cache/headrace/record-index/*"))) == 1
    assert not (tmp_path / ".headrace").exists()
    headrace("index", table, beside=True, env=env)
    assert os.listdir(tmp_path / ".headrace") == ["table.csv.record-index"]
    (shard,) = headrace.json("pack", table, "-o", tmp_path / "p", container="tar(gzip)")["shards"]
    assert "compressed as a whole" in headrace("index", shard, env=env, status=2).stderr


@pytest.mark.parametrize("seed", range(6))
def test_an_index_counts_the_blocks_of_any_tar_as_reading_does(headrace, dump, tmp_path, seed):
    rng = np.random.default_rng(seed)
    path = tmp_path / "a.tar"
    with tarfile.open(path, "w", format=[tarfile.GNU_FORMAT, tarfile.PAX_FORMAT][seed % 2]) as out:
        for i in range(400):
            key = "k" * int(rng.choice([1, 1, 150, 700])) + str(i)
            names = [f"{key}.{extension}" for extension in "abc"[: rng.integers(1, 4)]]
            if rng.random() < 0.1 * (seed // 2):
                names.insert(rng.integers(0, len(names) + 1), "keyless")
            for name in names:
                member = tarfile.TarInfo(name)
                member.size = int(rng.choice([0, 1, 600, 5000]))
                out.addfile(member, io.BytesIO(b"x" * member.size))
    flags = {"format": "tar(a)", "meta": True, "shuffle": True}
    before = [dump(path, buffer_size=size, **flags)["_index"].tolist() for size in (1, 512)]
    assert sorted(before[0]) == list(range(400))
    headrace("index", path, format="tar(a)", beside=True)
    assert [dump(path, buffer_size=size, **flags)["_index"].tolist() for size in (1, 512)] == before

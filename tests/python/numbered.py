"""Sources of every kind whose record i gives `id` i, and a step that shows its random draws."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import pytest
from headrace import Field, Reader, Step

COUNT = 157
SEEKING = ["array", "text", "tar", "folder", "side by side", "parquet", "ipc", "manifest", "zip"]
SEEKING += ["table"]
IN_ORDER = ["gzip", "generator"]
ID = "ints(in=%s, out=id) | reshape([])"
NOISE = Step(
    lambda number, rng: (number, rng.integers(2**62)),
    inputs=["id"],
    outputs={"id": Field("int64"), "noise": Field("int64")},
    random=True,
)


def write_shards(folder, suffix, encode):
    for number, ids in enumerate(np.array_split(np.arange(COUNT), 3)):
        (folder / f"{number}{suffix}").write_bytes(encode(ids))
    return folder / f"*{suffix}"


def as_lines(ids):
    return b"".join(b"%d\n" % i for i in ids)


def as_tar(ids):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for i in ids:
            member = tarfile.TarInfo(f"{i:03}.txt")
            member.size = 3
            archive.addfile(member, io.BytesIO(b"%03d" % i))
    return content.getvalue()


def make(kind, folder):
    """The source, its chain and its options."""
    if kind == "array":
        np.save(folder / "a.npy", np.arange(COUNT))
        return folder / "a.npy", "rename(data, id)", {}
    if kind == "text":
        return write_shards(folder, ".txt", as_lines), ID % "data", {}
    if kind == "gzip":
        return (
            write_shards(folder, ".gz", lambda ids: gzip.compress(as_lines(ids))),
            ID % "data",
            {},
        )
    if kind == "tar":
        return write_shards(folder, ".tar", as_tar), ID % "txt", {}
    if kind in ("folder", "manifest"):
        for i in range(COUNT):
            (folder / f"{i:03}.txt").write_text(str(i))
        if kind == "folder":
            return folder, ID % "data", {"format": "folder"}
        (folder / "a.jsonl").write_text("".join(f'{{"at": "{i:03}.txt"}}\n' for i in range(COUNT)))
        return folder / "a.jsonl", "json(at) | read_file(in=at) | " + ID % "data", {}
    if kind == "zip":
        with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for i in range(COUNT):
                archive.writestr(f"{i:03}.txt", str(i))
        return folder / "a.zip", ID % "data", {"format": "zip"}
    if kind == "side by side":
        np.save(folder / "a.npy", np.arange(COUNT))
        (folder / "b.txt").write_bytes(as_lines(range(COUNT)))
        return [folder / "a.npy", folder / "b.txt"], "select(id)", {"names": ["id", "line"]}
    if kind == "generator":
        return lambda: ({"id": i} for i in range(COUNT)), "select(id)", {}
    table = pytest.importorskip("pyarrow").table({"id": np.arange(COUNT)})
    if kind == "table":
        chunks = [table.slice(0, 60), table.slice(60, 0), table.slice(60)]
        return pytest.importorskip("pyarrow").concat_tables(chunks), "select(id)", {}
    if kind == "ipc":
        feather = pytest.importorskip("pyarrow.feather")
        feather.write_feather(table, folder / "a.arrow", "uncompressed", chunksize=40)
        return folder / "a.arrow", "select(id)", {}
    pytest.importorskip("pyarrow.parquet").write_table(table, folder / "a.parquet", 40)
    return folder / "a.parquet", "select(id)", {}


def opener(kind, folder):
    source, chain, fixed = make(kind, folder)

    def open_reader(*, noise=False, **options):
        options = {"batch_size": 8, "threads": 2, **fixed, **options}
        return Reader(source, [chain, NOISE] if noise else chain, **options)

    return open_reader


def valid_rows(batch, field="id"):
    values = batch[field].numpy()
    return (values[batch["_valid"].numpy()] if "_valid" in batch else values).tolist()


def epoch(reader, field="id"):
    return [value for batch in reader for value in valid_rows(batch, field)]


def plain(batch):
    return {name: value.tolist() for name, value in batch.items()}


def steps(reader):
    return [plain(batch) for batch in reader]


def interleaved(ranks):
    """The ids of all ranks in the order of their positions. Ranks must take equal steps."""
    given = [list(reader) for reader in ranks]
    return [
        int(batch["id"].numpy()[row])
        for step in zip(*given, strict=True)
        for row in range(max(len(batch["id"]) for batch in step))
        for batch in step
        if row < len(batch["id"]) and batch["_valid"].numpy()[row]
    ]

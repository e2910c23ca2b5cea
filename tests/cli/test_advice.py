"""What an error advises works when it is followed. Tables and tars have such tests of their own."""

import gzip
import io
import shlex
import struct
import tarfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

GLOBAL = "--shuffle --shuffle-mode global"
SMALL = "decode_image | resize([8, 8])"


def chain(source, steps, flags=""):
    return f"{source} --parser-chain {shlex.quote(steps)} {flags}"


def formatted(source, reader):
    return f"{source} --format {shlex.quote(reader)}"


# By cause: the arguments that fail, the advice, and arguments that follow it.
ADVICE = {
    "unknown bytes": (
        "raw",
        "tokens(uint16, window=1024) or mmap(record_bytes=N)",
        [
            formatted("raw", "tokens(uint16, window=1024)"),
            formatted("raw", "mmap(record_bytes=64)"),
        ],
    ),
    "raw records": (
        formatted("raw", "mmap"),
        "give mmap(record_bytes=N)",
        [formatted("raw", "mmap(record_bytes=64)")],
    ),
    "a NUL in text": (
        chain("nul", "tokenize(buckets=9)"),
        "set `format` to text",
        [chain("nul", "tokenize(buckets=9)", "--format text")],
    ),
    "two formats": ("ids.txt x.npy", "give `names`", ["ids.txt x.npy --names a,b"]),
    "two shapes": ("x.npy y.npy", "with `names`", ["x.npy y.npy --names x,y"]),
    "global shuffle of a stream": (
        f"ids.txt.gz {GLOBAL}",
        "use shuffle_mode=buffer, decompress it, or `headrace pack` it",
        ["ids.txt.gz --shuffle --shuffle-mode buffer", f"ids.txt {GLOBAL}", f"packed {GLOBAL}"],
    ),
    "weights of streams": (
        "ids.txt.gz ids.txt.gz --weights 1,2",
        "give source_chains, one for each source, or decompress or `headrace pack` them",
        [
            "ids.txt.gz ids.txt.gz --weights 1,2 --source-chains ints --source-chains ints",
            "ids.txt ids.txt --weights 1,2",
            "packed packed --weights 1,2",
        ],
    ),
    "global shuffle of chunks": (
        f"chunks {GLOBAL}",
        "use shuffle_mode=buffer, or `headrace pack` it",
        ["chunks --shuffle --shuffle-mode buffer", f"repacked {GLOBAL}"],
    ),
    "a tar in a tar": (
        "nested.tar",
        "needs tar(sequential=true)",
        [formatted("nested.tar", "tar(sequential=true)")],
    ),
    "no image header": (
        "short.rec",
        "mxnet(label=none)",
        [formatted("short.rec", "mxnet(label=none)")],
    ),
    "a fraction as a label": (
        "fractions.rec",
        "use mxnet(label=floats)",
        [formatted("fractions.rec", "mxnet(label=floats)")],
    ),
    "an image beside the classes": (
        "loose",
        "folder(labels=false)",
        [formatted("loose", "folder(labels=false)")],
    ),
    "columns of a list": (
        formatted("wide.csv", "list"),
        "list(label=COLUMN), or list(label=none)",
        [formatted("wide.csv", "list(label=b)"), formatted("wide.csv", "list(label=none)")],
    ),
    "unequal images": (
        chain("photos", "decode_image", "--batch-size 2"),
        "resize, crop or pad them",
        [
            chain("photos", steps, "--batch-size 2")
            for steps in (SMALL, "decode_image | center_crop(8)")
        ],
    ),
    "a small image": (
        chain("photos", "decode_image | random_crop(32)"),
        "resize it first, or set pad_if_needed=true",
        [
            chain("photos", "decode_image | resize(32) | random_crop(32)"),
            chain("photos", "decode_image | random_crop(32, pad_if_needed=true)"),
        ],
    ),
    "blending bytes": (
        chain("photos", f"{SMALL} | one_hot(2, in=label) | mixup"),
        "put normalize or cast before it",
        [
            chain("photos", f"{SMALL} | {step} | one_hot(2, in=label) | mixup")
            for step in ("normalize(imagenet)", "cast(float32)")
        ],
    ),
    "blending classes": (
        chain("photos", f"{SMALL} | cast(float32) | mixup"),
        "put one_hot(CLASSES, in=label) before it",
        [chain("photos", f"{SMALL} | cast(float32) | one_hot(2, in=label) | mixup")],
    ),
    "a long sequence": (
        chain("ids.txt", "ints | pad_sequence(2)"),
        "put truncate(2) before",
        [chain("ids.txt", "ints | truncate(2) | pad_sequence(2)")],
    ),
    "reshaping to a type": (
        chain("x.npy", "reshape(-1, dtype=int32)"),
        "use cast",
        [chain("x.npy", "reshape(-1) | cast(int32)")],
    ),
    "half a renaming": (
        chain("ids.txt", "ints | rename(ids)"),
        "rename(old, new) or rename(old=new)",
        [chain("ids.txt", f"ints | rename(ids{sign}a)") for sign in ",="],
    ),
    "stacking a large number": (
        chain("big.npy y.npy --names a,b", "stack"),
        "leave it out, give a wider dtype=, or cast it first",
        [
            chain("big.npy y.npy --names a,b", steps)
            for steps in ("stack(b)", "stack(dtype=float64)", "cast(float32, in=a) | stack")
        ],
    ),
    "packing two fields": (
        chain("ids.txt", "ints | duplicate(a, b)", "--pack-length 2"),
        "select(NAME) keeps one",
        [chain("ids.txt", "ints | duplicate(a, b) | select(a)", "--pack-length 2")],
    ),
    "ranks that pack": (
        chain("ids.txt", "ints", "--pack-length 2 --world-size 2"),
        "give steps_per_epoch",
        [chain("ids.txt", "ints", "--pack-length 2 --world-size 2 --steps-per-epoch 1")],
    ),
    "a rank alone": ("ids.txt --rank 1", "needs world_size", ["ids.txt --rank 1 --world-size 2"]),
    "errors to count": (
        "ids.txt --max-errors 1",
        "needs on_error=skip",
        ["ids.txt --max-errors 1 --on-error skip"],
    ),
}


def mxnet(*payloads):
    return b"".join(
        struct.pack("<II", 0xCED7230A, len(data)) + data + bytes(-len(data) % 4)
        for data in payloads
    )


def tar(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


@pytest.fixture(scope="module")
def folder(headrace, tmp_path_factory):
    top = tmp_path_factory.mktemp("advice")
    inner = tar((f"{n}.txt", bytes(600)) for n in range(300))
    chunk = gzip.compress(
        (struct.pack("<I", 100_000) + np.random.default_rng(0).bytes(100_000)) * 30
    )
    files = {
        "raw": bytes(range(128, 256)) * 16 + bytes(64),
        "nul": b"a b\0c\n",
        "ids.txt": b"1 2 3\n4 5\n",
        "ids.txt.gz": gzip.compress(b"1 2 3\n4 5\n"),
        "chunks": struct.pack("<5I", 0x01020304, 30, zlib.crc32(chunk), 2, len(chunk)) + chunk,
        "wide.csv": b"file,a,b\nphotos/a/0.png,1,2\n",
        "nested.tar": tar((f"{n}.tar", inner) for n in range(3)),
        "short.rec": mxnet(b"ab"),
        "fractions.rec": mxnet(*(struct.pack("<IfQQ", 0, n, 0, 0) + b"x" for n in (1, 0.5))),
    }
    for name, content in files.items():
        (top / name).write_bytes(content)
    for n, name in enumerate(["photos/a/0", "photos/b/0", "loose/a/0", "loose/b/0", "loose/0"]):
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (10 + n, 12)).save(top / f"{name}.png")
    np.save(top / "x.npy", np.zeros((2, 3), np.float32))
    np.save(top / "y.npy", np.zeros(2, np.float32))
    np.save(top / "big.npy", np.array([1, 2**24 + 1]))
    headrace("pack", "ids.txt.gz", "-o", "packed/a", cwd=top)
    headrace("pack", "chunks", "-o", "repacked/a", cwd=top)
    return top


@pytest.mark.parametrize(("failing", "advice", "following"), ADVICE.values(), ids=ADVICE)
def test_advice_works(headrace, folder, tmp_path, failing, advice, following):
    done = headrace("dump", *shlex.split(failing), "-o", tmp_path / "0", cwd=folder, status=None)
    assert done.returncode in (1, 2)
    assert advice in done.stderr
    for n, arguments in enumerate(following, 1):
        headrace("dump", *shlex.split(arguments), "-o", tmp_path / str(n), cwd=folder)
        assert all(np.load(path).size for path in (tmp_path / str(n)).glob("*.npy"))


def test_a_type_that_a_writer_lacks(headrace, tmp_path):
    np.save(source := tmp_path / "a.npy", np.zeros((2, 3)))
    arguments = ["pack", source, "-o", tmp_path / "out" / "a", "--container=tfrecord"]
    assert "add cast(float32)" in headrace(*arguments, status=None).stderr
    headrace(*arguments, parser_chain="cast(float32)")


def test_a_pack_that_exists(headrace, folder, tmp_path):
    arguments = ["pack", Path(folder, "ids.txt"), "-o", tmp_path / "a"]
    headrace(*arguments)
    assert "--overwrite replaces" in headrace(*arguments, status=None).stderr
    headrace(*arguments, overwrite=True)


def test_ranks_that_would_read_alike(headrace, dump, folder):
    launched = {"RANK": "1", "WORLD_SIZE": "2"}
    done = headrace("dump", folder / "ids.txt", "-o", folder / "out", env=launched, status=2)
    assert "shard=auto" in done.stderr
    assert dump(folder / "ids.txt", shard="auto", env=launched).records() == [b"4 5"]
    assert len(dump(folder / "ids.txt", shard="none", env=launched).records()) == 2

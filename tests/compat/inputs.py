"""The files that both versions read."""

import gzip
import io
import json
import random
import shutil
import struct
import subprocess
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

WORDS = ["river", "mill", "Wheel", "water,", "grain", "wörld", "größe", "stone.", "flour"]
COMPRESSIONS = {"recordio": "snappy", "tfrecord": "gzip", "tar": "zstd"}
# The part of a file's name, and the encoding and byte-order mark that it stands for.
ENCODINGS = {
    "utf8": ("utf-8", ""),
    "utf8-mark": ("utf-8", "\ufeff"),
    "utf16le": ("utf-16-le", ""),
    "utf16be": ("utf-16-be", ""),
    "utf16le-mark": ("utf-16-le", "\ufeff"),
    "utf16be-mark": ("utf-16-be", "\ufeff"),
    "utf32le-mark": ("utf-32-le", "\ufeff"),
}
# Each is written in every encoding, as encoded/ENCODING-NAME.
TEXTS = {
    "plain.txt": "one\r\ntwo wörld\r\n\r\nthree 😀\r\n" * 3 + "no end",
    "long.txt": "a line with a pair of surrogates: 😀😀😀\n" * 5000,
    "russian.txt": "мельница и вода\n мука и хлеб \n" * 9,
    "chinese.txt": "水车磨坊\n一上\n" * 9,
    "short.txt": "7",
    "table.csv": "größe\tname\r\n" + "".join(f"{n}.5\tÖ{n % 3}\r\n" for n in range(20)),
    "list.txt": "../jpegs/cat/0.jpg Kätzchen\r\n../jpegs/dog/1.jpg Hund\r\n",
}


def write(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def lines(rows: Iterable[object]) -> str:
    return "".join(f"{row}\n" for row in rows)


def picture(seed: int, kind: str = "JPEG", mode: str = "RGB", **options: object) -> bytes:
    """Noisy enough that a JPEG is worth a seek index."""
    rng = np.random.default_rng(seed)
    size = (150 + 7 * (seed % 9), 170 - 5 * (seed % 11))
    smooth = Image.fromarray(rng.integers(200, size=(6, 8, 3), dtype=np.uint8)).resize(size)
    noise = rng.integers(56, size=(size[1], size[0], 3), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(np.asarray(smooth) + noise).convert(mode).save(file, kind, **options)
    return file.getvalue()


def make_images(data: Path) -> None:
    names = [f"{kind}/{number}.jpg" for kind in ("cat", "dog", "eel") for number in range(6)]
    for seed, name in enumerate(names):
        write(data / "jpegs" / name, picture(seed, quality=90, subsampling=seed % 3))
        write(data / "masks" / name.replace(".jpg", ".png"), picture(seed, "PNG", "P"))
    turned = Image.Exif()
    turned[0x0112] = 6
    for name, content in {
        "a/progressive.jpg": picture(1, progressive=True),
        "a/grey.jpg": picture(2, mode="L"),
        "a/cmyk.jpg": picture(3, mode="CMYK"),
        "a/turned.JPEG": picture(4, exif=turned),
        "a/restarts.jpg": picture(5, restart_marker_blocks=3),
        "b/plain.png": picture(6, "PNG"),
        "b/alpha.png": picture(7, "PNG", "RGBA"),
        "b/really-a-png.jpg": picture(8, "PNG", "P"),
        "b/lossy.webp": picture(9, "WEBP"),
        "b/lossless.webp": picture(10, "WEBP", lossless=True),
    }.items():
        write(data / "kinds" / name, content)
    shutil.copytree(data / "jpegs", data / "untidy")
    write(data / "untidy/cat/cut.jpg", picture(1)[:900])
    write(data / "untidy/dog/empty.jpg", b"")
    write(data / "untidy/dog/notes.txt", "not a picture")
    write(data / "untidy/README.md", "# Pets")
    (data / "untidy/fox").mkdir()
    for number in range(3):
        write(data / f"sounds/{number % 2}/{number}.wav", b"RIFF\x28\0\0\0WAVEfmt " + bytes(32))
        write(data / f"reviews/{number % 2}/{number}.txt", f"review {number}\nends here\n")
        write(data / f"gifs/{number}.gif", picture(number, "GIF"))

    write(data / "list.txt", lines(f"jpegs/{name} {n % 4}" for n, name in enumerate(names)))
    write(data / "bare-list.txt", lines(f"jpegs/{name}" for name in names))
    rows = [f'"jpegs\\{name}";"a ""{name[:3]}"";";' for name in names]
    write(data / "list-quoted.csv", lines(["My pets", "file;label;", *rows]))
    rows = [f"{n},{name[:-4]},{name[:3]}" for n, name in enumerate(names)]
    write(data / "list-columns.csv", lines(["n,id,breed", *rows]))
    write(data / "list-odd.tsv", "jpegs/cat/0.jpg\tCat\njpegs/cat/1.jpg\tcat\nabsent.jpg\tdog\n")


def make_text(data: Path) -> None:
    rng = random.Random(1)
    rows = [" ".join(map(str, range(n, n + 1 + n * 37 % 23))) for n in range(600)]
    ids = lines(rows).encode()
    write(data / "ids.txt", ids)
    write(data / "ids.txt.gz", gzip.compress(ids))
    write(data / "ids.txt.zlib", zlib.compress(ids))
    write(data / "ids.txt.zst", pa.compress(ids, "zstd", asbytes=True))
    write(data / "cut.txt.gz", gzip.compress(ids)[:-200])
    write(data / "other-ids.txt", lines(-n for n in range(90)))
    write(data / "many.txt", lines(range(40000)))
    write(data / "bad-ids.txt", lines("oops" if n % 40 == 29 else n for n in range(100)))
    write(data / "line-ends.txt", "1\r2 3\r\n\n4")
    for part in range(5):
        write(data / f"parts/{part}.txt", lines(rows[part * 100 : part * 110 + 60]))
        write(data / f"gzipped/{part}.txt.gz", gzip.compress(lines(rows[part::5]).encode()))
    sentences = [" ".join(rng.choices(WORDS, k=1 + n % 7)) for n in range(90)]
    write(data / "words.txt", lines(sentences))
    write(data / "vocabulary.txt", lines(["<unk>", *WORDS[:5]]))
    write(data / "spam.tsv", lines(f"{'mill' in text}!\t{text}" for text in sentences))
    objects = (
        {"text": text, "meta": {"score": n / 8}, "ids": [n] * (n % 4), "spans": [[n], [1, 2]]}
        for n, text in enumerate(sentences)
    )
    write(data / "objects.jsonl", lines(map(json.dumps, objects)))

    for encoding, (codec, mark) in ENCODINGS.items():
        for name, text in TEXTS.items():
            write(data / "encoded" / f"{encoding}-{name}", (mark + text).encode(codec))
    marked = "\ufeffone\ntwo\n".encode("utf-16-le")
    write(data / "utf16.txt.gz", gzip.compress(marked))
    write(data / "utf16-odd.txt", marked + b"x")
    write(data / "utf16-surrogate.txt", marked + b"\x00\xd8a\0\n\0\x00\xdc\n\0b\0")
    write(data / "latin1.csv", "größe,name\n1,Ö\n2,é\n".encode("latin-1"))
    write(data / "latin1-list.txt", "jpegs/cat/0.jpg Kätzchen\n".encode("latin-1"))


def make_tables(data: Path) -> None:
    rng = random.Random(2)
    towns = ["Oslo", "Rome", '"Den Haag, NL"', '"two\nlines"', '"a ""b"""']
    rows = (
        f"{n},{'NA' if n % 9 == 4 else rng.random() * 99},{towns[n % 5]},{n * 3}.5"
        for n in range(300)
    )
    write(data / "homes.csv", lines(["rooms,area,town,price", *rows]))
    rows = (f"{n},5;1.{n:03},25;{'ab'[n % 2]}" for n in range(40))
    write(data / "german.csv", lines(["sep=;", "Bericht", "", "a;b;art", *rows]))
    write(data / "flowers.csv", lines(f"{n / 4},{n % 7},Iris-{'xyz'[n % 3]}" for n in range(50)))
    write(data / "columns/0.csv", "a|b\n1|2\n3|4\n")
    write(data / "columns/1.csv", "b|a\n6|5\nb|a\n8|7\n")
    write(data / "ragged.csv", "a,b\n1,2\n3\n4,5\n6,x\n7,8\n")
    rows = ("  ".join(f"{rng.random():.3f}" for _ in range(14)) for _ in range(80))
    write(data / "housing.data", lines(rows))
    clicks = (
        [n % 2, *(rng.choice(["", n, -1]) for _ in range(13))]
        + [f"{rng.getrandbits(32):08x}" for _ in range(26)]
        for n in range(200)
    )
    write(data / "clicks.tsv", lines("\t".join(map(str, row)) for row in clicks))
    write(data / "sparse.libsvm", lines(f"{n % 2} {n}:0.5 {n + 7}:{n}e-2" for n in range(40)))
    write(data / "slots.txt", lines(f"2 {n} {n * n} 1 {n % 3}" for n in range(40)))
    table = {
        "n": range(200),
        "score": [None if n % 50 == 3 else n / 3 for n in range(200)],
        "name": [WORDS[n % 9] for n in range(200)],
        "ids": [[n] * (n % 3) for n in range(200)],
    }
    pq.write_table(pa.table(table), data / "table.parquet", row_group_size=16)


def make_binaries(data: Path) -> None:
    rng = np.random.default_rng(3)
    np.save(data / "rows.npy", rng.random((120, 2, 3), np.float32))
    np.save(data / "fortran.npy", np.asfortranarray(rng.random((30, 4)).astype(">f8")))
    np.save(data / "labels.npy", np.arange(120) % 5)
    np.save(data / "digits.npy", rng.integers(256, size=(40, 785), dtype=np.uint8))
    idx = struct.pack(">4I", 0x803, 30, 4, 4) + rng.bytes(30 * 16)
    write(data / "images-idx3-ubyte.gz", gzip.compress(idx))
    write(data / "data_batch_1.bin", b"".join(bytes([n % 10]) + rng.bytes(3072) for n in range(20)))
    write(data / "tokens.bin", np.arange(5000, dtype="<u2").tobytes())

    sizes = np.arange(1, 41, dtype="<i4")
    starts = (np.cumsum(sizes) - sizes).astype("<i8") * 2
    documents = np.arange(0, 41, 4, dtype="<i8")
    head = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, len(sizes), len(documents))
    write(data / "corpus.idx", head + sizes.tobytes() + starts.tobytes() + documents.tobytes())
    write(data / "corpus.bin", np.arange(sizes.sum(), dtype="<u2").tobytes())

    records, offsets = b"", []
    for n in range(12):
        body = struct.pack("<IfQQ", 0, n % 3, n, 0) + picture(n)
        offsets.append(f"{n}\t{len(records)}")
        records += struct.pack("<II", 0xCED7230A, len(body)) + body + bytes(-len(body) % 4)
    write(data / "pets.rec", records)
    write(data / "pets.idx", lines(offsets))

    frames = (struct.pack("<I", n) + rng.bytes(n) for n in range(50))
    write(data / "all.frames", b"".join(frames))
    write(data / "empty.txt", b"")
    write(data / "archive.zip", b"PK\x03\x04" + bytes(60))
    write(data / "pointer.tfrecord", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n")


def make_containers(data: Path, headrace: Callable[..., object]) -> None:
    for container, compression in COMPRESSIONS.items():
        pack = ["pack", f"--container={container}"]
        headrace(*pack, "jpegs", "-o", f"{container}-photos/part", "--shard-size=100K")
        pack += ["ids.txt", "--parser-chain=ints"]
        headrace(*pack, "-o", f"{container}-ids/part")
        headrace(*pack, "-o", f"{container}-small/part", f"--compression={compression}")
        content = bytearray((data / f"{container}-ids/part-00000.{container}").read_bytes())
        middle = len(content) // 2048 * 1024
        content[middle : middle + 8] = b"damaged!"
        write(data / f"damaged.{container}", bytes(content))


def make_plugins(data: Path, build: Path) -> None:
    for name in ("digits", "frames", "ngrams"):
        shutil.copy(build / "plugins" / f"{name}.so", data)
    sources = build.parent
    command = ["cc", "-shared", "-fPIC", f"-I{sources}/include", "-o", f"{data}/everything.so"]
    subprocess.run([*command, f"{sources}/tests/plugins/abi1/everything.c"], check=True)


def make(data: Path, build: Path, headrace: Callable[..., object]) -> None:
    """The containers and plugins are the release's own work: `build` and `headrace` are its."""
    make_images(data)
    make_text(data)
    make_tables(data)
    make_binaries(data)
    make_containers(data, headrace)
    make_plugins(data, build)

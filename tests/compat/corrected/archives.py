"""Compression, tars, token headers and TFRecord shards."""

import bz2
import io
import lzma
import struct
import tarfile
from pathlib import Path

from tests.compat.cases import case, failing
from tests.compat.corrections import correct
from tests.compat.inputs import write


def write_tar(path: Path, names: list[str], link: str = "") -> None:
    with tarfile.open(path, "w") as archive:
        for name in names:
            info = tarfile.TarInfo(name)
            if name == link:
                info.type, info.linkname = tarfile.LNKTYPE, names[0]
            else:
                info.size = len(name)
            archive.addfile(info, io.BytesIO(name.encode()))


def write_sparse_tar(path: Path) -> None:
    with tarfile.open(path, "w", format=tarfile.PAX_FORMAT) as archive:
        info = tarfile.TarInfo("0.bin")
        info.size, info.pax_headers = 2, {"GNU.sparse.size": "9", "GNU.sparse.map": "3,2"}
        archive.addfile(info, io.BytesIO(b"ab"))


def make(data: Path) -> None:
    data /= "archives"
    write(data / "a.txt.xz", lzma.compress(b"1\n2\n"))
    write(data / "a.txt.bz2", bz2.compress(b"1\n2\n"))
    # One frame with one raw block.
    write(data / "padded.txt.zst", b"\x28\xb5\x2f\xfd\x20\x04\x21\0\x001\n2\n" + bytes(99))
    pairs = [f"{n}.{extension}" for n in range(20) for extension in ("jpg", "txt")]
    write_tar(data / "captions.tar", pairs[:3] + pairs[4:])
    write_tar(data / "readme.tar", ["README.md", *pairs])
    write_tar(data / "apart.tar", pairs[::2] + pairs[1::2])
    write_tar(data / "linked.tar", pairs[::2], link="1.jpg")
    write_tar(data / "classes.tar", ["a/0.jpg", "b/0.jpg"])
    write_sparse_tar(data / "sparse.tar")
    header = struct.pack("<3i", 20240520, 1, 2048).ljust(1024, b"\0")
    write(data / "llm.bin", header + struct.pack("<2048H", *range(2048)))
    empty_record = bytes(8) + b"\x29\x03\x98\x07\xd8\xea\x82\xa2"
    write(data / "shards" / "a.tfrecord-00000-of-00002", empty_record)


def corrected(name: str, aspects: str, reason: str) -> None:
    correct(f"python: {name}", aspects.split(", "), reason)


for codec in ("xz", "bz2"):
    failing(f"text in {codec}", f"archives/a.txt.{codec}")
    corrected(f"text in {codec}", "error", "It was refused. See readers/test_compression.py.")
failing("padded zstd", "archives/padded.txt.zst")
corrected(
    "padded zstd",
    "batches, error, stats",
    "Zeros after a frame were taken for damage. See readers/test_compression.py.",
)

SEE = " See readers/tar/test_layouts.py."
for name, fault in {
    "captions": "A sample without its caption was refused.",
    "readme": "A README decided the fields.",
    "apart": "Members that lay apart were samples of their own.",
}.items():
    failing(f"tar: {name}", f"archives/{name}.tar")
    corrected(f"tar: {name}", "batches, error, notes, stats", fault + SEE)
corrected("tar: apart", "len, records", "A listed tar is counted." + SEE)
case("tar: linked", "archives/linked.tar")
corrected("tar: linked", "batches, stats, resumed", "A hard link vanished." + SEE)
case("tar: sparse", "archives/sparse.tar")
corrected("tar: sparse", "batches, resumed", "A sparse member lost its holes." + SEE)
case("tar: classes", "archives/classes.tar")
corrected("tar: classes", "notes", "Class folders gave no label, and no note." + SEE)

# What gave right samples keeps its order and its states.
for name in ("captions", "readme"):
    options = {"format": "tar(jpg, txt)", "on_error": "skip", "shuffle": True}
    case(f"tar: {name}, skipped", f"archives/{name}.tar", **options)

case("tokens with a header", "archives/llm.bin")
corrected(
    "tokens with a header",
    "batches, notes, resumed",
    "The header was read as tokens. See readers/arrays/test_token_headers.py.",
)
case("a missing shard", "archives/shards")
corrected("a missing shard", "notes", "It had no note. See readers/tfrecord/test_conventions.py.")

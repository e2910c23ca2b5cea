"""Tars whose odd members get a note, and are read as the release read them."""

import io
import tarfile
from pathlib import Path

from tests.compat.cases import case
from tests.compat.corrections import correct

PAIRS = [f"{n}.{extension}" for n in range(5) for extension in ("jpg", "cls")]


def write_tar(path: Path, names: list[str]) -> None:
    """A name such as "a -> b" is a symbolic link."""
    with tarfile.open(path, "w") as archive:
        for each in names:
            name, _, target = each.partition(" -> ")
            info = tarfile.TarInfo(name)
            if target:
                info.type, info.linkname = tarfile.SYMTYPE, target
            else:
                info.size = len(name)
            archive.addfile(info, io.BytesIO(name.encode()))


def make(data: Path) -> None:
    data /= "advice"
    data.mkdir()
    for kind in ("cat", "dog"):
        write_tar(data / f"class-{kind}.tar", [f"{kind}/0.jpg", f"{kind}/1.jpg"])
    write_tar(data / "latest.tar", [*PAIRS, "latest.jpg -> 4.jpg"])
    originals = [name.replace(".cls", ".orig -> /mnt/raw") for name in PAIRS]
    write_tar(data / "originals.tar", originals)
    write_tar(data / "twice.tar", ["1.jpg", "2.jpg", "3.jpg", "1.png", "2.png"])


for name, source, fault in [
    ("a class in each file", "class-*.tar", "Class folders gave no label, and no note."),
    ("a lone link", "latest.tar", "It was passed over in silence."),
    ("links to originals", "originals.tar", "They were passed over in silence."),
]:
    case(f"tar: {name}", f"advice/{source}")
    correct(f"python: tar: {name}", ["notes"], f"{fault} See readers/tar/test_odd_members.py.")
case("tar: a key twice", "advice/twice.tar", format='tar("jpg;png")')

"""Lists of files."""

from pathlib import Path

from tests.compat.cases import case
from tests.compat.corrections import correct
from tests.compat.inputs import write


def make(data: Path) -> None:
    cyrillic = "мельница.dat"
    write(data / cyrillic, "flour")
    write(data / "utf16-list.txt", f"\ufeff{cyrillic} 3\r\n".encode("utf-16-le"))
    rows = "".join(f"jpegs/cat/{n}.jpg,{n}.5,{n}\n" for n in range(2))
    write(data / "wide-list.csv", f"path,weight,age\n{rows}")


case("utf-16 list of Cyrillic names", "utf16-list.txt")
correct(
    "python: utf-16 list of Cyrillic names",
    ["len", "records", "batches", "stats", "resumed"],
    "The list read as lines of text, unlike its UTF-8 twin. See readers/test_wrong_files.py.",
)
correct(
    "command: check --json wide-list.csv",
    ["status"],
    "It was refused for want of a label, and is checked as a table. See python/test_manifests.py.",
)

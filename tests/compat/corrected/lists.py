"""Lists of files."""

from pathlib import Path

from tests.compat.cases import case
from tests.compat.corrections import correct
from tests.compat.inputs import write


def make(data: Path) -> None:
    cyrillic = "мельница.dat"
    write(data / cyrillic, "flour")
    write(data / "utf16-list.txt", f"\ufeff{cyrillic} 3\r\n".encode("utf-16-le"))


case("utf-16 list of Cyrillic names", "utf16-list.txt")
correct(
    "python: utf-16 list of Cyrillic names",
    ["len", "records", "batches", "stats", "resumed"],
    "The list read as lines of text, unlike its UTF-8 twin. See readers/test_wrong_files.py.",
)

"""A folder of very many files, which takes little room."""

import os
from pathlib import Path

from .store import generated

FILES = 1_000_000


@generated("million-files")
def million_files(folder: Path) -> None:
    """Two classes of 500,000 names each: hard links, which are listed just as files are."""
    for number in range(FILES):
        name = f"{folder}/class{number % 2}/image_{number * 7919 % FILES:07}.jpg"
        if number < 2:
            os.makedirs(os.path.dirname(name))
        if number % 50_000 == 0:
            original = name
            Path(name).write_bytes(b"\xff\xd8\xff" + bytes(100))
        else:
            os.link(original, name)

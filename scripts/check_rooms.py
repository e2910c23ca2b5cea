"""Checks the layout of the C code: which folder may include which, and how large a folder is.

Paths are relative to the root, which is the working directory. Without any, all files are checked.
"""

import posixpath
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

# A top-level folder, or room, includes only itself and the rooms in rows above it.
ROWS = [
    ["include"],
    ["core"],
    ["io"],
    ["readers", "parsers", "queues"],
    ["plugins", "backends"],
    ["pipeline"],
    ["executor"],
    ["ops"],
    ["cli", "python", "examples", "bench", "tests"],
]
ROW_OF = {room: row for row, rooms in enumerate(ROWS) for room in rooms}
PUBLIC_ONLY = {"cli", "python", "examples"}
STANDS_ALONE = "include/headrace/plugin.h"
MOST_FILES = 30
C_SUFFIXES = {".c", ".h", ".cu"}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')
STRUCT = re.compile(r"\b(?:struct|union|enum) (hr_\w+) \{")

Texts = dict[str, str]


def room_of(path: str) -> str:
    return path.partition("/")[0]


def includes(path: str, text: str) -> Iterator[tuple[int, str]]:
    """The line and the path from the root of each of the project's headers that `path` includes."""
    for number, line in enumerate(text.splitlines(), 1):
        match = INCLUDE.match(line)
        if not match:
            continue
        name = match[2]
        if name.startswith("headrace/"):
            name = "include/" + name
        elif match[1] == '"' and name.startswith("."):
            name = posixpath.join(posixpath.dirname(path), name)
        name = posixpath.normpath(name)
        if "/" in name and room_of(name) in ROW_OF:
            yield number, name


def objection(path: str, other: str) -> str | None:
    room = room_of(path)
    if path == STANDS_ALONE:
        return "plugin.h stands alone"
    # A benchmark may use the test device.
    if other == room or room == "tests" or (room, other) == ("bench", "tests"):
        return None
    if room in PUBLIC_ONLY and other != "include":
        return f"{room}/ may use only the public headers"
    if ROW_OF[other] >= ROW_OF[room]:
        return f"{room}/ may not include {other}/"
    return None


def findings(path: str, text: str) -> Iterator[str]:
    if room_of(path) not in ROW_OF:
        yield f"{path}: its folder has no row in scripts/check_rooms.py"
        return
    for number, header in includes(path, text):
        if why := objection(path, room_of(header)):
            yield f"{path}:{number}: includes {header}, but {why}"


def circles(texts: Texts) -> Iterator[str]:
    """Sub-folders of one room that include each other, directly or through others."""
    uses: dict[str, dict[str, str]] = defaultdict(dict)
    for path, text in texts.items():
        folder = posixpath.dirname(path)
        for number, header in includes(path, text):
            other = posixpath.dirname(header)
            # A generated header has no source file, and includes nothing of ours.
            if header in texts and other != folder and room_of(other) == room_of(folder):
                uses[folder].setdefault(other, f"{path}:{number}: includes {header}")
    while True:
        try:
            TopologicalSorter(uses).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
        lines = [uses[folder].pop(other) for folder, other in pairwise(circle)]
        yield "\n  ".join([f"folders include each other: {' -> '.join(circle)}", *lines])


def crowded_folders(texts: Texts) -> Iterator[str]:
    for folder, count in Counter(map(posixpath.dirname, texts)).items():
        if count > MOST_FILES:
            yield f"{folder}/: has {count} C files, so part it into folders of {MOST_FILES} at most"


def repeated_tags(texts: Texts) -> Iterator[str]:
    """Two types of one name pass for each other, and their headers cannot meet in one file."""
    first: dict[str, str] = {}
    for path, text in texts.items():
        if room_of(path) == "tests":
            continue
        for tag in STRUCT.findall(text):
            if first.setdefault(tag, path) != path:
                yield f"{path}: defines {tag}, as {first[tag]} does"


def main(paths: list[str]) -> int:
    tree = {
        path.as_posix(): path.read_text("utf-8")
        for room in ROW_OF
        for path in sorted(Path(room).rglob("*"))
        if path.suffix in C_SUFFIXES
    }
    found = [
        line for path in paths or tree for line in findings(path, Path(path).read_text("utf-8"))
    ]
    found += [*circles(tree), *crowded_folders(tree), *repeated_tags(tree)]
    for line in found:
        print(line)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

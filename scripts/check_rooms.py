"""Checks that a folder includes only itself and folders in rows above it."""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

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
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


def included_room(path: str, name: str, *, quoted: bool) -> str | None:
    """The room of a header that `path` includes, or None for the system's and its own."""
    if name.startswith("headrace/"):
        return "include"
    if quoted and name.startswith("."):
        name = posixpath.join(posixpath.dirname(path), name)
    folder, slash, _ = posixpath.normpath(name).partition("/")
    return folder if slash and folder in ROW_OF else None


def objection(path: str, other: str) -> str | None:
    room = path.partition("/")[0]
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
    if path.partition("/")[0] not in ROW_OF:
        yield f"{path}: its folder has no row in scripts/check_rooms.py"
        return
    for number, line in enumerate(text.splitlines(), 1):
        if match := INCLUDE.match(line):
            other = included_room(path, match[2], quoted=match[1] == '"')
            if other and (why := objection(path, other)):
                yield f"{path}:{number}: includes {match[2]}, but {why}"


def main(paths: list[str]) -> int:
    """Paths are relative to the root, which is the working directory."""
    found = [line for path in paths for line in findings(path, Path(path).read_text("utf-8"))]
    for line in found:
        print(line)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

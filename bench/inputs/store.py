"""Where inputs are kept."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "headrace"
INPUTS = CACHE / "inputs"

Input = Callable[[], Path]


class Unavailable(Exception):
    """Something that a workload needs is not on this machine."""


def generated(name: str) -> Callable[[Callable[[Path], None]], Input]:
    """Turns a function that writes a file or folder into an input, never left half made."""

    def decorate(write: Callable[[Path], None]) -> Input:
        @functools.wraps(write)
        def get() -> Path:
            path = INPUTS / name
            if not path.exists():
                print(f"making {path}", file=sys.stderr)
                INPUTS.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=INPUTS, prefix=".partial-") as scratch:
                    write(Path(scratch) / name)
                    (Path(scratch) / name).rename(path)
            return path

        return get

    return decorate


def repeat(source: Path, times: int, path: Path) -> None:
    with path.open("wb") as out:
        for _ in range(times):
            with source.open("rb") as part:
                shutil.copyfileobj(part, out)


def pack(folder: Path, *arguments: str | Path) -> None:
    """Writes RecordIO shards into a new folder."""
    folder.mkdir()
    command = [BUILD / "headrace", "pack", *arguments, "-o", folder / "part"]
    subprocess.run(command, check=True, stdout=sys.stderr)

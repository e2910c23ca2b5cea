"""Snapshots of a folder's files."""

import hashlib
from pathlib import Path


def files_under(folder: Path) -> dict[str, Path]:
    return {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}


def contents(folder: Path) -> dict[str, str]:
    files = files_under(folder)
    return {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items()}


def identities(folder: Path) -> dict[str, tuple[int, int]]:
    """These change when a file is written again, even with the same bytes."""
    files = files_under(folder)
    return {name: (path.stat().st_ino, path.stat().st_mtime_ns) for name, path in files.items()}

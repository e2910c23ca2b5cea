"""Parquet files as the first release read them: through pyarrow, with a part for each row group.

Frozen: it serves only that release's states and `compat_level=1`. The library reads Parquet itself.
"""

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

from headrace._native import DataError
from headrace._sources import Source

SUFFIX = ".parquet"
# What lies beside the data in a dataset's folder.
BYSTANDERS = (".md", ".json", ".crc", ".yaml", "LICENSE")
FILES_TO_JUDGE_BY = 32
CHUNK_BYTES = 1 << 20


def files_under(folder: str) -> Iterator[str]:
    """Lazily, since the folder may hold a million photos."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith((".", "_")):
                continue
            if entry.is_dir():
                yield from files_under(entry.path)
            elif not entry.name.endswith(BYSTANDERS):
                yield entry.path


def files_of(path: str) -> Iterator[str]:
    if os.path.isdir(path):
        yield from files_under(path)
    elif os.path.exists(path):
        yield path
    elif "://" not in path:
        import glob

        for match in glob.iglob(path, recursive=True):
            yield from files_of(match) if os.path.exists(match) else ()


def is_parquet(path: str) -> bool:
    try:
        files = list(itertools.islice(files_of(path), FILES_TO_JUDGE_BY))
    except OSError:
        return False  # the library says what is wrong
    return bool(files) and all(name.lower().endswith(SUFFIX) for name in files)


class ParquetSource(Source):
    def __init__(self, paths: Sequence[str], columns: Sequence[str] | None) -> None:
        import hashlib

        super().__init__()
        try:
            import pyarrow.parquet
        except ImportError as error:
            raise ImportError(
                f"{paths[0]}: to read Parquet as the first release did, pip install pyarrow"
            ) from error
        self.groups: list[tuple[str, Any, int]] = []
        self.parts = []
        self.columns = columns
        digest = hashlib.sha256()
        files = [name for path in paths for name in sorted(set(files_of(path)), key=os.fsencode)]
        for path in files:
            try:
                footer = pyarrow.parquet.read_metadata(path)
            except pyarrow.ArrowInvalid as error:
                raise DataError(f"{path}: {error}") from None
            digest.update(os.fsencode(os.path.basename(path)) + b"\0")
            for number in range(footer.num_row_groups):
                group = footer.row_group(number)
                self.groups.append((path, footer, number))
                self.parts.append((os.fsencode(f"{path}[{number}]"), group.num_rows))
                digest.update(repr(group.to_dict()).encode())
        if not self.groups:
            raise DataError(f"{paths[0]}: there is no row group")
        self.identity = digest.hexdigest()

    def file_names(self) -> list[str]:
        """Hugging Face stores a picture or a sound as its `bytes` and its file's `path`."""
        return [
            f"{field.name}.path"
            for field in self.groups[0][1].schema.to_arrow_schema()
            if str(field.type).startswith("struct")
            and sorted(member.name for member in field.type) == ["bytes", "path"]
        ]

    def open(self, part: int) -> object:
        import pyarrow.parquet

        path, footer, number = self.groups[part]
        group = footer.row_group(number)
        file = pyarrow.parquet.ParquetFile(
            path, metadata=footer, buffer_size=CHUNK_BYTES, pre_buffer=False
        )
        schema = file.schema_arrow
        wanted = [
            field
            for field in schema
            if any(f"{name}.".startswith(f"{field.name}.") for name in self.columns or ())
        ]
        # With a name that fits nothing, the library needs every column to suggest the nearest.
        if wanted and all(
            any(f"{name}.".startswith(f"{field.name}.") for field in wanted)
            for name in self.columns or ()
        ):
            schema = pyarrow.schema(wanted)
        rows = max(1, group.num_rows * CHUNK_BYTES // max(group.total_byte_size, CHUNK_BYTES))
        batches = file.iter_batches(rows, [number], schema.names, use_threads=False)
        return pyarrow.RecordBatchReader.from_batches(schema, batches).__arrow_c_stream__()

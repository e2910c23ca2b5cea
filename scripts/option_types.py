"""Writes the types of a reader's options in Python: option_types.py PROGRAM MODULE."""

import json
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HEAD = '''\
"""Written by `./dev reference` from the library's table of options."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, SupportsFloat, SupportsIndex, TypedDict

from headrace._fields import Field
from headrace._options import Context, Device, Indices, Stream
from headrace._steps import Chain

Path = str | bytes | os.PathLike[Any]


class ReaderOptions(TypedDict, total=False):
    """The keywords of `Reader` and `Loader`. None leaves one at its default."""
'''
TYPES = {
    "bool": "bool",
    "int": "SupportsIndex",
    "float": "SupportsFloat",
    "string": "str",
    "list of float": "Iterable[SupportsFloat]",
    "list of string": "Iterable[str]",
}
# Such as "16M".
SIZE = "SupportsIndex | str"
# Where Python takes more than the table's type says.
WIDER = {
    "sources": "Path | Sequence[Path]",
    "source_chains": "Iterable[Chain | None]",
    "source_formats": "Iterable[str | None]",
    "parser": "Path",
    "pad_values": "Mapping[str, float] | Iterable[float | str] | float",
    "indices": "Path | Indices",
    "classes": "Path | Iterable[str | int]",
    "epochs": 'SupportsIndex | Literal["forever"]',
    "buffer_bytes": SIZE,
    "memory_limit": SIZE,
    "max_record_bytes": SIZE,
    "device": "str | Device",
    "trace": "Path",
    "jpeg_index": "Path",
}
POSITIONAL = {"source", "parser_chain"}
PYTHON_ONLY = [
    ("columns", "Sequence[str]", "The columns to read, of Parquet and Arrow"),
    ("schema", "Mapping[str, Field]", "The fields of a generator's samples"),
    ("context", "Context", "A pool of threads to share"),
    ("stream", "int | Stream", "The CUDA stream that uses the batches"),
]


def type_of(option: dict[str, Any]) -> str:
    if "|" in option["type"]:
        return f"Literal{json.dumps(option['type'].split('|'))}"
    return WIDER.get(option["name"]) or TYPES[option["type"]]


def keywords(table: list[dict[str, Any]]) -> Iterator[tuple[str, str, str]]:
    if unknown := WIDER.keys() - {option["name"] for option in table}:
        raise KeyError(f"WIDER has {unknown}, which the library lacks")
    for option in table:
        default = f"; default: {option['default']}" if option["default"] else ""
        if option["name"] not in POSITIONAL:
            yield option["name"], type_of(option), option["help"] + default
    yield from PYTHON_ONLY


def module(program: str | Path) -> str:
    listing = subprocess.run([program, "list", "--json"], check=True, stdout=subprocess.PIPE)
    (entry,) = (each for each in json.loads(listing.stdout)["entries"] if each["kind"] == "options")
    lines = [HEAD]
    for name, kind, meaning in keywords(entry["options"]):
        # An editor shows the string that follows a name.
        text = "\n".join(textwrap.wrap(f'"""{meaning}."""', 96))
        lines.append(textwrap.indent(f"{name}: {kind} | None\n{text}", "    "))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(module(sys.argv[1]), "utf-8")

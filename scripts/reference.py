"""Writes the reference page from `headrace list --json`: reference.py PROGRAM PAGE."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

HEAD = """\
# Reference

This page is written by `./dev reference` from the library's option tables.
`headrace list NAME` prints any entry. Options marked * may be given by position.
"""
SECTIONS = {
    "options": (
        "Reader options",
        "Each is a field of `hr_reader_options`, and a flag with dashes for underscores.",
    ),
    "reader": ("Readers", "Values of `format`. See [readers](readers.md)."),
    "parser": (
        "Parsers",
        "Steps of `parser_chain`, where `in=` picks the input and `out=` names the outputs. "
        "See [chains](chains.md).",
    ),
    "writer": (
        "Writers",
        "Values of `headrace pack --container`, and formats of `hr_writer_open()`.",
    ),
    "op": ("Ops", "The ops of a program, with their attributes. See [the executor](executor.md)."),
}


def prose(text: str) -> str:
    """Escapes what Markdown would take for markup, outside of code spans."""
    parts = re.split(r"(`[^`]*`)", text)
    parts[::2] = [re.sub(r"([*<\\]|(?<!\w)_)", r"\\\1", part) for part in parts[::2]]
    return "".join(parts)


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def table(options: list[Entry]) -> Iterator[str]:
    yield row("option", "type", "default", "meaning")
    yield "|---|---|---|---|"
    for option in options:
        default = f"`{option['default']}`" if option["default"] else ""
        yield row(
            f"`{option['name']}`" + (" *" if option["positional"] else ""),
            option["type"].replace("|", ", "),
            "required" if option["required"] else default,
            prose(option["help"] or ""),
        )


def paragraphs(entries: list[Entry]) -> Iterator[str]:
    for kind in dict.fromkeys([*SECTIONS, *(entry["kind"] for entry in entries)]):
        title, introduction = SECTIONS[kind]
        yield f"## {title}\n\n{introduction}"
        for entry in (entry for entry in entries if entry["kind"] == kind):
            if kind != "options":
                yield f"### `{entry['name']}`\n\n{prose(entry['help']).rstrip('.')}."
            if entry["options"]:
                yield "\n".join(table(entry["options"]))


def page(program: str | Path) -> str:
    listing = subprocess.run([program, "list", "--json"], check=True, stdout=subprocess.PIPE)
    return HEAD + "\n" + "\n\n".join(paragraphs(json.loads(listing.stdout)["entries"])) + "\n"


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(page(sys.argv[1]), "utf-8")

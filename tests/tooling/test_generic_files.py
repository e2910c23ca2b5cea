"""No generic file names a reader, a writer, a step or a kind of media: descriptors say all."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
GENERIC = [
    "core",
    "io",
    "queues",
    "pipeline",
    "executor",
    "ops/reader",
    "readers/common",
    "readers/framed",
    "readers/index",
    "cli/suggest/suggest.c",
    "cli/suggest/content.c",
]
# A file, and the names that it may use.
EXCEPTIONS = {
    # It defines that step.
    "pipeline/cache/cache.c": {"cache"},
    # Fluid's op create_recordio_file_reader is for this format by definition.
    "ops/reader/files.c": {"recordio"},
    # It names the kinds of content that the other readers refuse.
    "core/media/unread.c": {"zip"},
    # The words have another meaning: an action that failed, a type of file, a choice of
    # buffer_type, and what bytes are when they are of no known kind.
    "executor/model/model.c": {"list"},
    "io/files/paths.c": {"list"},
    "io/files/file.c": {"folder"},
    "pipeline/options/reader_options.c": {"mmap"},
    "pipeline/options/resolve.c": {"mmap"},
    "cli/suggest/content.c": {"text"},
    # The property of a field, which readers and steps alike may set.
    "core/step/text.h": {"text"},
    # A choice of pack_overlong, which is spelt here alone.
    "pipeline/options/reader_options.h": {"truncate"},
}
TOKEN = re.compile(
    r"""/\*.*?\*/ | \#include[^\n]* | '(?:\\.|[^'\\])+'
    | "(?P<literal>(?:\\.|[^"\\])*)"
    | \bhr_(?:parser|format|writer_format)_(?P<symbol>\w+)""",
    re.DOTALL | re.VERBOSE,
)
KIND = re.compile(r'\{\s*"([^"]+)",\s*\.(?:medium|magic|starts_file|fills_record)\b')


def names_in(text: str) -> set[str]:
    """Whole string literals, their parts between bars, and what descriptors' symbols stand for."""
    found: set[str] = set()
    for match in TOKEN.finditer(text):
        found.update((match["literal"] or match["symbol"] or "").split("|"))
    return found - {""}


def c_files(place: str) -> list[Path]:
    path = ROOT / place
    files = [path] if path.is_file() else sorted(path.rglob("*.[ch]"))
    assert files, f"{place} is gone"
    return files


@pytest.fixture(scope="module")
def uses(headrace):
    """The names that each generic file uses."""
    entries = headrace.json("list")["entries"]
    names = {each["name"] for each in entries if each["kind"] in {"reader", "parser", "writer"}}
    kinds = {kind for path in c_files("parsers") for kind in KIND.findall(path.read_text())}
    assert "JPEG" in kinds
    return {
        path.relative_to(ROOT).as_posix(): names_in(path.read_text()) & (names | kinds)
        for place in GENERIC
        for path in c_files(place)
    }


def test_no_generic_file_names_a_format_or_a_step(uses):
    found = [(path, name) for path in uses for name in uses[path] - EXCEPTIONS.get(path, set())]
    assert found == []


def test_every_exception_is_needed(uses):
    idle = [(path, name) for path in EXCEPTIONS for name in EXCEPTIONS[path] - uses[path]]
    assert idle == []


def test_names_are_found_in_code_but_not_in_comments():
    text = """#include "tar"
    /* "csv" */ if (c == '"' && is("json|ints") && format != &hr_format_list) fail("a tar file");"""
    assert names_in(text) == {"json", "ints", "list", "a tar file"}

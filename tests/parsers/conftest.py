"""Fixtures that run a chain on a file's content."""

import itertools

import pytest


@pytest.fixture
def save(tmp_path):
    """`save(text or bytes)` gives the path of a new file. Files sort in the order of saving."""
    numbers = itertools.count()

    def write(content, suffix=".txt"):
        path = tmp_path / f"part{next(numbers):03}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def parse(save, dump):
    """`parse(content, chain)` gives the epoch's arrays."""

    def run(content, chain, suffix=".txt", **flags):
        return dump(save(content, suffix), parser_chain=chain, **{"batch_size": 7, **flags})

    return run


@pytest.fixture
def refuse(save, headrace, tmp_path):
    """`refuse(content, chain, PART...)` checks for a failure with every part in its message."""

    def run(content, chain, *parts, suffix=".txt", **flags):
        paths = [save(one, suffix) for one in (content if isinstance(content, list) else [content])]
        done = headrace(
            "dump", *paths, "-o", tmp_path / "out", parser_chain=chain, status=None, **flags
        )
        assert done.returncode in (1, 2), done.stderr
        for part in parts:
            assert part in done.stderr

    return run

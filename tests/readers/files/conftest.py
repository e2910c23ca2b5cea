import pytest


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """`tree(PATH...)` writes files in the current folder. Each holds its own path, after the magic
    bytes that its extension calls for."""
    monkeypatch.chdir(tmp_path)
    magic = {
        ".jpg": b"\xff\xd8\xff",
        ".png": b"\x89PNG",
        ".wav": b"RIFF\0\0\0\0WAVE",
        ".dcm": b"\0",
    }

    def write(*paths):
        for path in paths:
            file = tmp_path / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(magic.get(file.suffix, b"") + b"<%s>" % path.encode())

    return write


@pytest.fixture
def read(dump):
    """`read(SOURCE..., field="data")` gives the paths that the records of such files hold."""

    def run(*sources, field="data", **flags):
        records = dump(*sources, **flags).records(field)
        return [record[record.index(b"<") + 1 : record.index(b">")].decode() for record in records]

    return run


@pytest.fixture
def notes(headrace):
    """`notes(SOURCE...)` gives the reader's notes."""

    def run(*sources, **flags):
        lines = headrace("check", *sources, **{"parser_chain": "", **flags}).stderr.splitlines()
        return [line.removeprefix("headrace: ") for line in lines]

    return run

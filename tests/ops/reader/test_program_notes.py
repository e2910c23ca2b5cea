"""The notes of reader ops, as users of the command and of Python's Executor get them."""

import contextlib
import warnings

import numpy as np
import pytest
from headrace import DataWarning, Reader
from headrace.executor import Executor, Program

LINES = 20000


def reading(path, options=(), buffered=False):
    """A program that reads `data`, and its reader."""
    program = Program()
    reader = program.op("open_files", file_names=[path], options=["prefetch=1", *options])
    reader = program.op("create_batch_reader", {"UnderlyingReader": reader}, batch_size=1000)
    if buffered:
        reader = program.op("create_double_buffer_reader", {"UnderlyingReader": reader})
    data = program.var("data", [None], np.uint8, lod_levels=1)
    program.op("read", {"Reader": reader}, {"Out": [data]})
    return program, reader


@pytest.fixture
def folder(tmp_path):
    """It has a note at opening, and one that only the last line gives."""
    (tmp_path / "lines").mkdir()
    (tmp_path / "lines" / "a.txt").write_bytes(b"a plain cup of tea\n" * LINES + b"caf\xe9\n")
    (tmp_path / "lines" / "b.txt").write_bytes(b"one\ntwo\r more\nthree\n")
    return tmp_path / "lines"


@contextlib.contextmanager
def notes_given():
    notes = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield notes
    assert all(each.category is DataWarning and each.filename == __file__ for each in caught)
    notes += sorted(str(each.message) for each in caught)


def notes_of_reader(folder):
    with notes_given() as notes, Reader(folder, batch_size=1000) as reader:
        list(reader)
    assert len(notes) >= 2
    return notes


def run_epochs(program, reader, count):
    executor = Executor(threads=1)
    executor.run(program.startup)
    for _ in range(count):
        with contextlib.suppress(EOFError):
            while True:
                executor.run(program)
        executor.scope.reset_reader(reader)


@pytest.mark.parametrize("buffered", [False, True])
def test_python_warns_of_each_note_once(folder, buffered):
    with notes_given() as notes:
        run_epochs(*reading(folder, buffered=buffered), 2)
    assert notes == notes_of_reader(folder)


def test_options_that_settle_the_notes_silence_them(folder):
    with notes_given() as notes:
        run_epochs(*reading(folder, ["encoding=cp1252", "format=text(line_ends=lf)"]), 1)
    assert not notes


def test_a_note_can_be_made_an_error(folder):
    with warnings.catch_warnings():
        warnings.simplefilter("error", DataWarning)
        with pytest.raises(DataWarning, match="not UTF-8"):
            run_epochs(*reading(folder / "a.txt"), 1)


def test_the_command_shows_each_note_once(headrace, folder, tmp_path):
    program, _ = reading(folder)
    program.save(tmp_path / "main")
    program.startup.save(tmp_path / "startup")
    flags = ["--startup", tmp_path / "startup", "--allow-read", folder, "--steps", "100"]
    shown = headrace("run", tmp_path / "main", *flags).stderr
    assert {shown.count(note) for note in notes_of_reader(folder)} == {1}

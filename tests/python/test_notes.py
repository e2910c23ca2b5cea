"""Each note reaches the user once, whichever way the reader was opened."""

import shutil
import warnings

import pytest
from headrace import DataWarning, Reader

NOTE = "is the only class"


@pytest.fixture(scope="module")
def wrapped(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrapped")
    shutil.copytree(photos, folder / "pets")
    return folder


@pytest.fixture
def caught():
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", DataWarning)
        yield seen


def test_the_commands_show_it_once(headrace, wrapped, tmp_path):
    for words in (
        ["peek"],
        ["peek", "--json"],
        ["peek", "--png", tmp_path / "sheet.png"],
        ["check"],
        ["bench", "--epochs=2"],
        ["dump", "-o", tmp_path / "dump"],
        ["pack", "-o", tmp_path / "pack"],
        ["peek", wrapped, "--names=a,b"],
    ):
        assert headrace(*words, wrapped).stderr.count(NOTE) == 1, words


def test_a_reader_warns_once_at_the_users_line(wrapped, caught):
    with Reader(wrapped) as reader:
        for _ in range(2):
            assert sum(1 for _ in reader) == 12
        assert NOTE in reader.stats().notes
    assert [(NOTE in str(each.message), each.filename) for each in caught] == [(True, __file__)]


def test_a_loader_warns_once_though_it_opens_again(wrapped, caught, monkeypatch):
    from headrace.torch import Loader

    loader = Loader(wrapped)
    first = loader.reader
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert sum(1 for _ in loader) == 6
    assert loader.reader is not first
    assert [(NOTE in str(each.message), each.filename) for each in caught] == [(True, __file__)]


def test_a_note_that_arises_while_reading_comes_once(headrace, tmp_path, caught):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"a": 1}\n' * 200_000 + '{"a": 1, "late": 2}\n')
    reader = Reader(path, "json", batch_size=1000)
    assert caught == []
    for _ in range(2):
        assert sum(1 for _ in reader) == 201
    assert ["late" in str(each.message) for each in caught] == [True]
    assert headrace("bench", path, parser_chain="json", epochs=2).stderr.count("\n") == 1


def test_a_note_does_not_wait_for_the_end_of_an_endless_loop(tmp_path, caught):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"a": 1}\n' * 200_000 + '{"a": 1, "late": 2}\n')
    loop = iter(Reader(path, "json", batch_size=1000, epochs="forever"))
    for _ in range(250):
        next(loop)
    assert ["late" in str(each.message) for each in caught] == [True]


def test_clean_data_gets_none(photos, numbers, caught):
    for source in (photos, numbers):
        assert sum(1 for _ in Reader(source)) > 0
    assert caught == []

import re
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]


def test_the_files_that_the_page_names_exist():
    page = (TESTS.parent / "docs" / "guarantees.md").read_text()
    named = re.findall(r"`(?!tests/)(\w+/[\w./-]*)`", page)
    assert named
    assert [name for name in named if not (TESTS / name).exists()] == []

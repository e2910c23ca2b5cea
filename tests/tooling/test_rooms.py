"""The check of includes between folders."""

import pytest

from scripts import check_rooms


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("core/a.c", '#include "io/file.h"'),
        ("core/a.c", "#  include <pipeline/pipeline.h>"),
        ("readers/a.c", '#include "parsers/text/csv.h"'),
        ("parsers/text/a.c", '#include "../../queues/blocking_queue.h"'),
        ("core/a.c", '#include "core/../ops/ops.h"'),
        ("cli/a.c", '#include "core/alloc.h"'),
        ("include/headrace/reader.h", '#include "core/alloc.h"'),
        ("include/headrace/plugin.h", "#include <headrace/error.h>"),
    ],
)
def test_refuses(path, line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f"#include <stdio.h>\n{line}\n")
    assert check_rooms.main([path]) == 1
    assert capsys.readouterr().out.startswith(f"{path}:2: includes ")


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("io/a.c", '#include "core/alloc.h"'),
        ("parsers/image/a.c", '#include "parsers/tensor/cast.h"'),
        ("core/a.c", "#include <sys/mman.h>"),
        ("cli/a.c", "#include <headrace/headrace.h>"),
        ("cli/a.c", '#include "flags.h"'),
        ("tests/io/a.c", '#include "pipeline/pipeline.h"'),
        ("bench/a.c", '#include "core/cpu.h"'),
    ],
)
def test_allows(path, line):
    assert list(check_rooms.findings(path, line)) == []


def test_a_new_folder_needs_a_row():
    assert "no row" in next(check_rooms.findings("attic/a.c", ""))


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Checks a tree of the given files, and gives what is printed."""

    def run(files):
        monkeypatch.chdir(tmp_path)
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        status = check_rooms.main([])
        printed = capsys.readouterr().out
        assert status == bool(printed)
        return printed

    return run


def test_a_circle_of_sub_folders_is_refused_with_its_includes(check):
    files = {
        "io/a/a.h": '#include "io/b/b.h"',
        "io/b/b.h": '#include "io/b/c/c.h"',
        "io/b/c/c.h": "",
    }
    assert check(files) == ""
    assert check({"io/b/c/c.c": '#include "io/a/a.h"'}).splitlines() == [
        "folders include each other: io/a -> io/b -> io/b/c -> io/a",
        "  io/a/a.h:1: includes io/b/b.h",
        "  io/b/b.h:1: includes io/b/c/c.h",
        "  io/b/c/c.c:1: includes io/a/a.h",
    ]


def test_a_folder_holds_thirty_files(check):
    assert check({f"io/a/{i}.{'ch'[i % 2]}": "" for i in range(30)}) == ""
    assert check({"io/a/more.h": ""}).startswith("io/a/: has 31 C files")


def test_a_tag_is_defined_once(check):
    assert check({"io/a.h": "struct hr_x {", "core/a.h": "typedef struct hr_x hr_x;"}) == ""
    assert "defines hr_x" in check({"ops/a.h": "typedef struct hr_x {"})

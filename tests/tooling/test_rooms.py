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

"""Help, mistakes in usage, `list`, and the reference page."""

import contextlib
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from scripts import reference

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def lines(tmp_path):
    (tmp_path / "lines.txt").write_text("1 2\n3\n")
    return tmp_path / "lines.txt"


def test_every_command_has_help_and_a_place_in_the_manual(headrace):
    commands = re.findall(r"(?m)^  (\w+) ", headrace("--help").stdout)
    assert {"peek", "bench", "dump", "pack", "check", "list"} <= set(commands)
    manual = (ROOT / "docs" / "cli.md").read_text()
    for command in commands:
        text = headrace(command, "--help").stdout
        assert text.startswith(f"Usage: headrace {command} ")
        assert text == headrace("help", command).stdout
        assert max(map(len, text.splitlines())) <= 100
        assert f"`{command}" in manual
    assert re.fullmatch(r"headrace \d+\.\d+\.\d+\n", headrace("--version").stdout)


def test_every_reader_option_is_a_flag(headrace):
    (entry,) = headrace.json("list", "options")["entries"]
    text = headrace("bench", "--help").stdout
    assert len(entry["options"]) > 20
    for option in entry["options"]:
        assert f"  --{option['name'].replace('_', '-')} " in text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "Usage: headrace COMMAND"),
        ("peak FILE", "did you mean 'peek'?"),
        ("peek", "peek needs a SOURCE"),
        ("peek FILE --bach-size 2", "did you mean --batch-size?"),
        ("peek FILE --format coco --masks", "write --format 'coco(masks=...)'"),
        ("peek FILE --category-ids --format coco", "write --format 'coco(category_ids=...)'"),
        ("peek FILE --masks --format=coco(crowd=true)", "write --format 'coco(masks=...)'"),
        ("peek FILE --format text --keypoints", "unknown flag --keypoints; see"),
        ("peek FILE --batch-size", "--batch-size needs a value"),
        ("peek FILE --batch-size --shuffle", "--batch-size needs a value"),
        ("peek FILE --batch-size two", "batch_size"),
        ("peek FILE --json=1", "--json takes no value"),
        ("peek FILE --parser-chain intz", "did you mean 'ints'"),
        ("bench FILE --seconds 0", "--seconds: '0' is not a number from"),
        ("dump FILE", "dump needs -o DIR"),
        ("dump FILE -o out --batches 0", "--batches: '0' is not a whole number"),
        ("dump FILE -o out --epochs forever", "would never end"),
        ("pack FILE", "pack needs -o PREFIX"),
        ("pack FILE -o out/", "needs the start of a file name"),
        ("pack FILE -o out/p --container recordoi", "did you mean 'recordio'"),
        ("pack FILE -o out/p --compression rar", "compression must be"),
        ("list decode_jpg", "did you mean 'decode_jpeg'?"),
    ],
)
def test_bad_usage_exits_with_2_and_leaves_nothing(headrace, lines, words, cause):
    done = headrace(*words.replace("FILE", lines.name).split(), status=2, cwd=lines.parent)
    assert cause in done.stderr
    assert done.stdout == ""
    assert os.listdir(lines.parent) == [lines.name]


@pytest.mark.parametrize("command", ["peek", "bench", "dump -o out", "pack -o out/p", "check"])
def test_a_missing_source_exits_with_1(headrace, tmp_path, command):
    assert (
        "nothing-*.txt"
        in headrace(*command.split(), "nothing-*.txt", status=1, cwd=tmp_path).stderr
    )
    assert os.listdir(tmp_path) == []


def test_a_file_name_stays_text(headrace, tmp_path):
    name = '-a, "b" \\ \x1b[31m é.txt'
    (tmp_path / name).write_text("x\n")
    done = headrace("check", "--json", "--parser-chain=ints", "--", name, status=1, cwd=tmp_path)
    assert "\x1b" not in done.stdout + done.stderr
    assert '-a, \\"b\\" \\\\ ' in done.stdout
    assert "é.txt" in done.stdout


def test_output_that_cannot_be_written_is_a_failure(headrace):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(headrace.command("list"), stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"standard output: cannot write" in done.stderr


def test_progress_shows_on_a_terminal_alone(headrace, lines):
    command = headrace.command("bench", lines, seconds=3, step_ms=1)
    ours, theirs = pty.openpty()
    subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, env={"TERM": "xterm"}, check=True
    )
    os.close(theirs)
    shown = b""
    # A terminal hands its text over in pieces, and ends with an error.
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while piece := terminal.read(1 << 16):
            shown += piece
    assert re.search(rb"\r\[#+\.*\] +\d+%  \d+ samples", shown)
    assert shown.endswith(b"\r\x1b[K")
    assert headrace("bench", lines, seconds=0.7, step_ms=1).stderr == ""


def test_list_selects_by_name_or_kind(headrace):
    def names(*words):
        return [(e["kind"], e["name"]) for e in headrace.json("list", *words)["entries"]]

    assert names("plugin") == [("reader", "plugin"), ("parser", "plugin")]
    assert names("readers") == [name for name in names() if name[0] == "reader"]
    assert "size" in headrace("list", "center_crop").stdout


def test_the_reference_page_is_current(headrace):
    current = (ROOT / "docs" / "reference.md").read_text("utf-8") == reference.page(headrace.path)
    assert current, "docs/reference.md is stale: run ./dev reference"

"""The reader librispeech: what it pairs, and what it says where files and lines do not match."""

import re
from pathlib import Path

import pytest

from tests.readers.speech.corpora import chapter, tone, write

FOLDER = Path("dev/7/12")
TRANSCRIPT = FOLDER / "7-12.trans.txt"


@pytest.fixture
def read(dump):
    def run(*sources, **flags):
        arrays = dump(*sources, format="librispeech", **flags)
        fields = arrays.records("data"), arrays.records("text"), arrays["speaker"].tolist()
        return list(zip(*fields, strict=True))

    return run


def test_every_level_of_the_corpus_is_a_source(read, said):
    first, second = chapter("all/dev-clean", 7, 12), chapter("all/dev-clean", 7, 120)
    third, other = chapter("all/dev-clean", 84, 3), chapter("all/train-clean-100", 19, 198)
    for name in ("BOOKS", "CHAPTERS", "SPEAKERS"):
        write(f"all/{name}.TXT", "; a table\n")
    assert read("all/dev-clean/7/12") == first
    assert read("all/dev-clean/7") == first + second
    assert read("all/dev-clean") == first + second + third
    assert read("all") == first + second + third + other
    assert said("all/dev-clean", format="librispeech") == ""
    [note] = said("all", format="librispeech").splitlines()
    assert "look like different splits" in note
    assert "such as all/train*" in note
    assert read("all/train*") == other


def test_a_glob_chooses_recordings_or_transcripts(read):
    first, second = chapter("dev", 7, 12), chapter("dev", 8, 1)
    assert read("dev/**/*-000[02].flac") == first[::2] + second[::2]
    assert read("dev/**/*.trans.txt") == read("dev/*/*/*") == first + second
    assert read(TRANSCRIPT, FOLDER, FOLDER) == 3 * first


def test_records_are_shuffled_whole_and_keyed_by_their_files(read, dump):
    rows = chapter("dev", 7, 12) + chapter("dev", 8, 1)
    shuffled = read("dev", shuffle=True, seed=1, threads=2)
    assert shuffled != rows
    assert sorted(shuffled) == rows
    keys = dump("dev", format="librispeech", meta=True).records("_key")
    assert keys[0] == b"dev/7/12/7-12-0000.flac"


SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "a mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines and padding": lambda text: text.replace("\n", " \t\n\n  ").encode(),
    "tabs": lambda text: "".join(n.replace(" ", "\t", 1) for n in text.splitlines(True)).encode(),
    "no-break spaces": lambda text: re.sub(r"(?m)^(\S+) ", "\\1\u00a0", text).encode(),
    "another order": lambda text: "".join(reversed(text.splitlines(True))).encode(),
    "written twice": lambda text: 2 * text.encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_transcripts_as_people_save_them(read, way):
    rows = chapter("dev", 7, 12)
    write(TRANSCRIPT, SAVED[way](TRANSCRIPT.read_text()))
    assert read("dev") == rows


def test_another_encoding_is_noted_until_it_is_named(read, said):
    chapter("dev", 7, 12)
    write(TRANSCRIPT, TRANSCRIPT.read_text().replace("LATE", "TÔT").encode("cp1252"))
    assert f"{TRANSCRIPT}:2: the text is not UTF-8" in said("dev", format="librispeech")
    assert read("dev", encoding="cp1252")[1][1].decode() == "IT'S TÔT 12"


def replace_in_transcript(old, new):
    return lambda: write(TRANSCRIPT, TRANSCRIPT.read_text().replace(old, new))


FAULTS = [
    (
        replace_in_transcript("7-12-0001 IT'S LATE 12\n", ""),
        "7-12-0001.flac: 7-12.trans.txt has no line for it",
        [0, 2],
    ),
    (
        (FOLDER / "7-12-0001.flac").unlink,
        '7-12.trans.txt:2: there is no recording of "7-12-0001" beside it',
        [0, 2],
    ),
    (
        lambda: [path.unlink() for path in FOLDER.glob("*.flac")],
        '7-12.trans.txt:1: there is no recording of "7-12-0000"',
        [],
    ),
    (TRANSCRIPT.unlink, "7-12-0000.flac: dev/7/12/7-12.trans.txt: cannot open", []),
    (lambda: write(TRANSCRIPT, ""), "7-12-0000.flac: 7-12.trans.txt has no line for it", []),
    (
        replace_in_transcript("7-12-0002", "7-12-0000 NO\r\n7-12-0002"),
        "7-12-0000.flac: 7-12.trans.txt has two texts for it, in lines 1 and 3",
        [1, 2],
    ),
    (
        replace_in_transcript("7-12-0000", "Chapter one\n7-12-0000"),
        '7-12.trans.txt:1: the line starts with "Chapter", not with 7-12-NUMBER',
        [0, 1, 2],
    ),
    (lambda: write("dev/7/take.wav", "x"), "dev/7/take.wav: its name is not as in", [0, 1, 2]),
]


@pytest.mark.parametrize(("damage", "message", "kept"), FAULTS)
def test_what_has_no_partner_is_a_bad_record_and_is_told_of_at_once(
    read, said, damage, message, kept
):
    before, rows = chapter("dev", 1, 1), chapter("dev", 7, 12)
    damage()
    note, *_, error = said("dev", format="librispeech", fails=True).splitlines()
    assert "since recordings and transcripts do not match" in note
    assert message in note
    assert message in error
    assert read("dev", on_error="skip") == before + [rows[i] for i in kept]


def test_a_transcript_names_no_file_outside_its_chapter(read, said):
    rows = chapter("dev", 7, 12)
    write(FOLDER / "7-12-x/other.flac", "secret")
    write(TRANSCRIPT, TRANSCRIPT.read_text() + "7-12-x/other WORDS\n")
    assert "7-12.trans.txt:4: the line starts" in said(TRANSCRIPT, format="librispeech", fails=True)
    assert read(TRANSCRIPT, on_error="skip") == rows


def test_a_converted_corpus_is_read_and_a_copy_beside_its_original_is_not(read, said):
    rows = chapter("dev", 7, 12)
    (FOLDER / "7-12-0001.flac").rename(FOLDER / "7-12-0001.WAV")
    write(FOLDER / "7-12-0002.wav", "a copy")
    write(FOLDER / "7-12.alignment.txt", "times")
    assert read("dev") == rows
    assert "ignored 2 other files" in said("dev", format="librispeech")


def test_another_layout_is_refused(said):
    write("digits/1/one.wav", "x")
    assert "SPEAKER-CHAPTER.trans.txt" in said("digits", format="librispeech", fails=True)


def test_a_cache_follows_a_corrected_transcript(read):
    chapter("dev", 7, 12)
    assert read("dev", parser_chain='cache(file="kept")')[1][1] == b"IT'S LATE 12"
    replace_in_transcript("LATE", "DARK")()
    assert read("dev", parser_chain='cache(file="kept")')[1][1] == b"IT'S DARK 12"


def test_unless_it_is_named_the_recordings_are_a_folder_as_in_the_first_release(dump):
    def flac(_, i):
        return tone(100 + i, 0.1, container="FLAC")

    rows = chapter("dev", 7, 12, flac) + chapter("dev", 8, 1, flac)
    arrays = dump("dev")
    assert arrays.records() == [row[0] for row in rows]
    assert arrays["label"].tolist() == [0, 0, 0, 1, 1, 1]


def test_the_real_corpus(read, real_data):
    root = real_data("audio/librispeech")
    expected = [
        ((path.parent / f"{name}.flac").read_bytes(), text.encode(), int(path.parts[-3]))
        for path in sorted(root.rglob("*.trans.txt"))
        for name, text in (line.split(" ", 1) for line in path.read_text().splitlines())
    ]
    assert read(root) == expected

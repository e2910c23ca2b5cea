"""The option `encoding`, against Python's codecs."""

import gzip
import json
import random

import pytest
from headrace import DataError, Reader

from tests.support.samples import read, read_clean

ALPHABETS = {
    "cp1252": "café €5 “so”",
    "latin1": "größe ñ",
    "cp1251": "мельница",
    "cp1255": "שלום",
    "shift_jis": "表ソ水車 abc",
    "gb18030": "水车😀 abc",
    "iso-2022-jp": "水車 abc",
    "utf-16le": "水车😀 é",
    "utf-32": "水车😀 é",
}
ADVICE = "name its encoding with the option encoding, such as encoding=cp1252"


def saved(path, text, encoding):
    data = text.encode(encoding)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
@pytest.mark.parametrize("encoding", ALPHABETS)
def test_lines_are_converted(tmp_path, encoding, name):
    rng = random.Random(1)
    lines = ["".join(rng.choices(ALPHABETS[encoding], k=rng.randint(1, 60))) for _ in range(400)]
    lines.append(ALPHABETS[encoding])
    path = saved(tmp_path / name, "\r\n".join(lines), encoding)
    assert read_clean(path, encoding=encoding).texts() == lines


@pytest.mark.parametrize("name", ["a", "a.gz"])
@pytest.mark.parametrize(
    ("text", "chain", "field"),
    [
        ("café £5\n", None, "data"),
        ("n,s\n1,café £5\n", "csv(text=s)", "s"),
        ('{"s": "café £5"}\n', "json", "s"),
        (json.dumps([{"s": "café £5"}], ensure_ascii=False), "json", "s"),
    ],
)
def test_other_text_gets_a_note_whose_advice_works(tmp_path, name, text, chain, field):
    path = saved(tmp_path / name, text, "cp1252")
    unconverted = read(path, chain)
    assert f"{path}: the text is not UTF-8; {ADVICE}" in unconverted.note()
    assert unconverted[field] == ["café £5".encode("cp1252")]
    assert read_clean(path, chain, encoding="cp1252").texts(field) == ["café £5"]
    assert read_clean(path, chain, encoding="utf-8") == unconverted


def test_the_note_sees_past_the_first_page_and_the_first_file(tmp_path):
    late = saved(tmp_path / "late.txt", "plain\n" * 5000 + "café au lait\n", "cp1252")
    assert str(late) in read(late).note()
    parts = [saved(tmp_path / f"{n}.txt", "café\n", "cp1252" if n else "utf-8") for n in range(4)]
    assert read(parts).note().startswith(str(parts[1]))


def as_lines(words):
    return "".join(f"{word}\n" for word in words)


def as_objects(words):
    return [json.dumps({"s": word}, ensure_ascii=False) for word in words]


# The text of a file of words, the chain that reads it, and the field that they become.
LAYOUTS = {
    "lines": (as_lines, None, "data"),
    "no last line end": ("\n".join, None, "data"),
    "table": (lambda words: "n,s\n" + as_lines(f"1,{w}" for w in words), "csv(text=s)", "s"),
    "quoted": (lambda words: "n,s\n" + as_lines(f'1,"{w}"' for w in words), "csv(text=s)", "s"),
    "JSON Lines": (lambda words: as_lines(as_objects(words)), "json", "s"),
    "JSON array": (lambda words: f"[{', '.join(as_objects(words))}]", "json", "s"),
}


@pytest.mark.parametrize("name", ["a", "a.gz"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_note_sees_one_character_anywhere(tmp_path, layout, name):
    text_of, chain, field = LAYOUTS[layout]
    for place in (random.Random(layout).randrange(300, 1500), -1):
        words = ["a plain cup of tea " * 20] * 1500
        words[place] = "un café"
        path = saved(tmp_path / name, text_of(words), "cp1252")
        note = read(path, chain).note()
        assert note.startswith(f"{path}: the text is not UTF-8")
        assert ADVICE in note
    assert read_clean(path, chain, encoding="cp1252").texts(field) == words
    read_clean(path, chain, encoding="utf-8")


def test_the_note_comes_through_a_stored_index(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path = saved(tmp_path / "a.txt", f"{'tea ' * 100}\n" * 400 + "un café\n", "cp1252")
    for _ in range(2):
        assert ADVICE in read(path, shuffle=True, shuffle_mode="global").note()


@pytest.mark.parametrize("name", ["a", "a.gz"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_utf8_gets_no_note_wherever_blocks_cut_it(tmp_path, layout, name):
    text_of, chain, field = LAYOUTS[layout]
    rng = random.Random(3)
    words = ["".join(rng.choices("水😀éx", k=rng.randint(1, 50))) * 12 for _ in range(1000)]
    path = saved(tmp_path / name, text_of(words), "utf-8")
    assert read_clean(path, chain).texts(field) == words
    read_clean(path, chain, shuffle=True)


def test_utf8_that_is_cut_by_the_head_gets_no_note(tmp_path):
    assert len(read_clean(saved(tmp_path / "a.txt", "水😀é\n" * 9000, "utf-8"))["data"]) == 9000


def test_a_missing_column_names_the_encoding(tmp_path):
    path = saved(tmp_path / "a.csv", "n,café\n1,2\n", "cp1252")
    with pytest.raises(ValueError, match=ADVICE):
        read(path, 'csv("café")')
    assert read_clean(path, 'csv("café")', encoding="cp1252")["x"] == [[2]]


def test_a_list_of_files_is_converted(tmp_path):
    (tmp_path / "é.dat").write_text("found")
    path = saved(tmp_path / "list.txt", "é.dat 3\r\n", "cp1252")
    assert read_clean(path, encoding="cp1252") == {"data": [b"found"], "label": [3]}
    assert ADVICE in read(path, format="list", on_error="skip").note()


def test_a_mark_outranks_the_option(tmp_path):
    encodings = ["cp1252", "utf-8-sig", "utf-16"]
    paths = [saved(tmp_path / name, "café\n", name) for name in encodings]
    assert read_clean(paths, encoding="cp1252").texts() == ["café"] * 3


def test_utf32_is_read_when_it_is_named(tmp_path):
    path = saved(tmp_path / "a.txt", "café\n", "utf-32")
    with pytest.raises(DataError, match="encoding=utf-32"):
        read(path)
    assert read_clean(path, encoding="utf-32").texts() == ["café"]


def test_a_byte_that_is_no_character_is_located(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"line\n" * 2000 + b"a\x81\n")
    with pytest.raises(DataError, match=r":2001: the byte 0x81 at offset 10001 .* of cp1252"):
        read(path, encoding="cp1252")


@pytest.mark.parametrize("name", ["cp125", "", "//IGNORE"])
def test_an_unknown_name_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="iconv -l"):
        read(saved(tmp_path / "a.txt", "a\n", "utf-8"), encoding=name)


def test_a_state_belongs_to_its_encoding(tmp_path):
    path = saved(tmp_path / "a.txt", "é\nè\n", "cp1252")
    with Reader(path, encoding="cp1252") as one, Reader(path, encoding="cp1251") as other:
        state = one.state_dict()
        with pytest.raises(ValueError, match="encoding"):
            other.load_state_dict(state)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_vocabularies_and_class_files_as_editors_save_them(tmp_path, encoding, end):
    words = saved(tmp_path / "words.txt", end.join(["thé", "café", "", ""]), encoding)
    lines = saved(tmp_path / "lines.txt", "café\nthé\n", "utf-8")
    assert read_clean(lines, f'tokenize("{words}")')["ids"] == [[1], [0]]
    assert read_clean(lines, "class_id", classes=[str(words)])["data"] == [1, 0]


def test_a_vocabulary_that_is_not_utf8_gets_a_note(tmp_path):
    words = saved(tmp_path / "words.txt", "thé\ncafé\nend\n", "cp1252")
    lines = saved(tmp_path / "lines.txt", "café\n", "cp1252")
    chain = f'tokenize("{words}")'
    assert "the vocabulary is not UTF-8" in read(lines, chain, encoding="cp1252").note()
    assert read_clean(lines, chain, encoding="utf-8")["ids"] == [[1]]
    saved(words, "thé\ncafé\nend\n", "utf-8")
    assert read_clean(lines, chain, encoding="cp1252")["ids"] == [[1]]

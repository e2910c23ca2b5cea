"""Packing text whose records are not its lines."""

import csv
import json
import lzma
import re
import shlex

import pytest

GLOBAL = {"shuffle": True, "shuffle_mode": "global"}
OBJECTS = [{"a": n, "t": f"line\n{n}"} for n in range(20)]


def write_table(path, cells):
    with path.open("w", encoding="cp1252", newline="") as file:
        csv.writer(file).writerows([("Straße", "n"), *((cell, n) for n, cell in enumerate(cells))])
    return path


def advised_chains(text):
    return [shlex.split(word)[0] for word in re.findall(r"--parser-chain ('[^']*'|\w+)", text)]


@pytest.mark.parametrize("given", [None, "text", "text(line_ends=lf)"])
@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_is_packed_as_its_objects(headrace, dump, tmp_path, indent, given):
    path = tmp_path / "a.json.xz"
    path.write_bytes(lzma.compress(json.dumps(OBJECTS, indent=indent).encode()))
    refusal = headrace("peek", path, parser_chain="json(a)", status=2, **GLOBAL).stderr
    assert "`headrace pack`" in refusal
    shards = headrace.json("pack", path, "-o", tmp_path / "o" / "a", format=given)["shards"]
    assert [json.loads(record) for record in dump(*shards).records()] == OBJECTS
    assert sorted(dump(*shards, parser_chain="json(a)", **GLOBAL)["a"].flat) == list(range(20))


@pytest.mark.parametrize("text", ["[1, 2]\n[3]", '[{"a": 1}]\n[{"a": 2}]', "[INFO] a\n[WARN] b"])
def test_lines_that_start_with_a_bracket_stay_lines(headrace, dump, tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    shards = headrace.json("pack", tmp_path / "a.txt", "-o", tmp_path / "o" / "a")["shards"]
    assert dump(*shards).records() == text.encode().splitlines()


@pytest.mark.parametrize("place", [0, 999])
def test_rows_of_several_lines_are_not_cut_apart(headrace, dump, tmp_path, place):
    cells = [f"Köln {n}" for n in range(1000)]
    cells[place] = "two\nlines"
    words = ["pack", write_table(tmp_path / "a.csv", cells), "--encoding=cp1252", "-o"]
    chain, lines = advised_chains(headrace(*words, tmp_path / "o" / "a", status=1).stderr)
    assert not list(tmp_path.glob("o/*"))
    packed = headrace.json(*words, tmp_path / "o" / "a", parser_chain=chain)
    found = dump(*packed["shards"], parser_chain=packed["parser_chain"], **GLOBAL)
    assert sorted(record.decode() for record in found.records("Straße")) == sorted(cells)
    assert headrace.json(*words, tmp_path / "o" / "b", parser_chain=lines)["samples"] == 1002


def test_text_that_may_be_such_a_table_gets_a_warning(headrace, tmp_path):
    path = write_table(tmp_path / "a.txt", ["a", "two\nlines", "b"])
    said = headrace("pack", path, "-o", tmp_path / "o" / "a", encoding="cp1252").stderr
    assert "cut its rows apart" in said


def test_quotes_within_a_line_get_no_warning(headrace, tmp_path):
    (tmp_path / "a.tsv").write_text('t\tn\n5" disk\t1\nplain\t2\n')
    for path in (tmp_path / "a.tsv", write_table(tmp_path / "b.csv", ['"a", b', "c"])):
        assert not headrace(
            "pack", path, "-o", tmp_path / "o" / path.stem, encoding="cp1252"
        ).stderr


def test_shards_that_do_not_read_as_their_table_get_a_warning(headrace, dump, tmp_path):
    (path := tmp_path / "a.csv").write_text("sep=;\na;b\n1;2\n3;4\n")
    chain = advised_chains(headrace("pack", path, "-o", tmp_path / "o" / "a").stderr)[0]
    packed = headrace.json("pack", path, "-o", tmp_path / "o" / "b", parser_chain=chain)
    found = dump(*packed["shards"], parser_chain=packed["parser_chain"])
    assert found["x"].tolist() == [[1, 2], [3, 4]]


def test_peek_suggests_a_chain_that_can_be_typed_and_the_encoding(headrace, dump, tmp_path):
    path = write_table(tmp_path / "a.csv", ["a", "b", "c"])
    shown = headrace("peek", path).stdout
    assert dump(path, parser_chain=advised_chains(shown)[0])["x"].tolist() == [[0], [1], [2]]
    encoding = re.search(r"--encoding\s+(\w+)", shown)[1]
    done = headrace("peek", path, encoding=encoding)
    assert (advised_chains(done.stdout), done.stderr) == (['csv(text="Straße")'], "")

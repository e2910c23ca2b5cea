"""Lists of files as people keep them."""

import csv
import unicodedata
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def pictures(tree):
    tree("0.jpg", "1.jpg")


@pytest.mark.parametrize("totals", ["Total,2\n", "TOTAL,all\n\n", "Sum,2.5\nMean,1.25\n", "Total,"])
@pytest.mark.parametrize("labels", [("cat", "dog"), ("0", "1")])
def test_a_totals_row_is_named_and_makes_no_class(headrace, dump, labels, totals):
    Path("l.csv").write_text("file,label\n0.jpg,{}\n1.jpg,{}\n".format(*labels) + totals)
    errors = headrace.json("check", "l.csv", parser_chain="", status=1)["errors"]
    assert errors[0].startswith("l.csv:4: the row holds totals")
    assert dump("l.csv", on_error="skip")["label"].tolist() == [0, 1]


def test_a_file_may_be_called_total(tree, read):
    tree("total.jpg")
    Path("l.csv").write_text("0,1\ntotal,2\n")
    assert read("l.csv", format='list(suffix=".jpg")') == ["0.jpg", "total.jpg"]


def test_a_title_may_hold_quotes(dump):
    with open("l.csv", "w", newline="") as file:
        csv.writer(file).writerows([["file", 'size "a"', 'size "b"'], ["0.jpg", 3, 4]])
    assert dump("l.csv", format=r'list(label="size \"b\"")')["label"].tolist() == [4]


@pytest.mark.parametrize(
    "names",
    [
        ("café", unicodedata.normalize("NFD", "café")),
        ("Éclair", "éclair"),
        ("собака", "Собака"),
        ("cat", "cat\N{NO-BREAK SPACE}"),
        ("cat", "cat "),
    ],
    ids=ascii,
)
def test_classes_that_look_alike_are_noted(tree, notes, names):
    tree(*(f"d/{name}/0.jpg" for name in names))
    Path("l.csv").write_text('0.jpg,"{}"\n1.jpg,"{}"\n'.format(*names), encoding="utf-8")
    for source in ("d", "l.csv"):
        (note,) = notes(source)
        assert "spelled alike" in note


def test_an_accent_makes_another_class(notes):
    Path("l.csv").write_text("0.jpg,pêche\n1.jpg,péché\n", encoding="utf-8")
    assert notes("l.csv") == []


def test_one_fraction_makes_all_labels_floats(dump, notes):
    Path("ages.csv").write_text("file,age\n0.jpg,31\n1.jpg,20.5\n")
    labels = dump("ages.csv")["label"]
    assert (labels.dtype, labels.tolist()) == ("float32", [31, 20.5])
    (note,) = notes("ages.csv")
    assert '1.jpg: its label "20.5" is a fraction' in note
    assert dump("ages.csv", classes="20.5,31")["label"].tolist() == [1, 0]


def test_a_list_may_be_json_lines(headrace, dump, read):
    rows = [
        r'{"n": [1], "file_name": "0.jpg", "label": "caf\u00e9"}',
        "",
        r'{"label": "b\u00e4r", "file_name": "\u0031.jpg"}',
        '{"file_name": "0.jpg", "label": [1, 2]}',
        '{"file_name": "0.jpg", "label": null}',
        '{"file_name": "0.jpg"',
        "[]",
    ]
    Path("l.jsonl").write_text("\n".join(rows))
    flags = {"format": "list", "on_error": "skip"}
    assert read("l.jsonl", **flags) == ["0.jpg", "1.jpg"]
    assert dump("l.jsonl", **flags)["label"].tolist() == [1, 0]
    assert headrace.json("peek", "l.jsonl", **flags)["classes"] == ["bär", "café"]
    errors = headrace.json("check", "l.jsonl", format="list", parser_chain="", status=1)["errors"]
    assert [error.split(": ")[0] for error in errors] == [f"l.jsonl:{n}" for n in (4, 5, 6, 7)]
    message = headrace("peek", "l.jsonl", format="list(label=kind)", status=2).stderr
    assert 'has no key \'kind\'; its first row has "n" "file_name" "label"' in message


def test_several_labels_are_named(headrace, dump):
    Path("several.txt").write_text("0.jpg 5 0 1\n1.jpg 6 1 1\n")
    message = headrace("peek", "several.txt", format="list", status=1).stderr
    assert "several.txt:1: the row has several labels" in message
    assert dump("several.txt", format=message.split()[-1])["label"].tolist() == [5, 6]

"""Classes that are one text in two of Unicode's forms, which unicodedata makes."""

import unicodedata

import pytest

from tests.support.samples import read, read_clean

NOTE = "are two classes of '{}', though they differ only in Unicode normalisation"


def table(path, names):
    path.write_text("x,kind\n" + "".join(f"1,{name}\n" for name in names * 3))
    return path


def in_form(form, names):
    return [unicodedata.normalize(form, name) for name in names]


@pytest.mark.parametrize("word", ["café", "한국", "Ångström", "Việt"])
@pytest.mark.parametrize(
    ("chain", "field"),
    [
        ("csv(label=kind)", "label"),
        ("csv(categorical=kind)", "kind"),
        ("csv(label=kind, categorical=kind)", "label"),
    ],
)
def test_a_table_with_both_forms_gets_a_note(tmp_path, word, chain, field):
    names = ["apple", *in_form("NFC", [word]), "cage", *in_form("NFD", [word]), "zebra"]
    assert NOTE.format(field) in read(table(tmp_path / "a.csv", names), chain).note()
    for form in ("NFC", "NFD"):
        read_clean(table(tmp_path / "a.csv", in_form(form, names)), chain)


def test_listed_classes_with_both_forms_get_a_note(tmp_path):
    names = ["tea", *in_form("NFC", ["café"]), *in_form("NFD", ["café"])]
    path = table(tmp_path / "a.csv", names)
    assert NOTE.format("label") in read(path, "csv(label=kind)", classes=names).note()
    chain = "csv(text=kind) | class_id(in=kind)"
    assert NOTE.format("kind") in read(path, chain, classes=names).note()
    read_clean(table(path, in_form("NFC", names)), chain, classes=names[:2])


def test_categories_that_only_look_related_get_no_note(tmp_path):
    names = ["a", "A", "1.5", "15", "m²", "m2", "cafe", "caf\u00e9", "the\u0301"]
    read_clean(table(tmp_path / "a.csv", names), "csv(categorical=kind)")

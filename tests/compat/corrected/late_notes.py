"""Notes on what lies far into a file, and on classes in two of Unicode's forms."""

from pathlib import Path

from tests.compat.cases import case
from tests.compat.corrections import correct
from tests.compat.inputs import lines, write

FORMS = ["tea", "caf\u00e9", "cafe\u0301"]


def make(data: Path) -> None:
    write(data / "late" / "cp1252.txt", b"a plain cup of tea\n" * 5000 + b"caf\xe9\n")
    write(data / "late" / "forms.csv", lines(["x,kind", *(f"1,{name}" for name in FORMS)]))
    write(data / "late" / "forms.txt", lines(FORMS))


case("late Windows-1252", "late/cp1252.txt", batch_size=999)
correct(
    "python: late Windows-1252",
    ["notes"],
    "Text that is not UTF-8 passed in silence. See readers/text/test_encodings.py.",
)

TWO_CLASSES = "One name was two classes in silence. See parsers/table/test_unicode_forms.py."
case("labels in two forms", "late/forms.csv", "csv(label=kind)")
correct("python: labels in two forms", ["notes"], TWO_CLASSES)
case("classes in two forms", "late/forms.txt", "class_id", classes=FORMS)
correct("python: classes in two forms", ["notes"], TWO_CLASSES)

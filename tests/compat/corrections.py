"""Every way in which today's results differ from the release's, on purpose.

Only a wrong result may be corrected, a doubtful input may gain a note, and the message of an error
may be reworded. Name the case and the aspect as the failing test prints them, and say what was
wrong and which test holds the new result:

    ("python: csv of homes", "batches"): "Empty cells read as 0. See parsers/table/test_csv.py.",

An entry fails the test if that aspect does not differ, and the case's other aspects are still held.
"""

CORRECTED: dict[tuple[str, str], str] = {
    ("python: utf-16 list of Cyrillic names", aspect): (
        "The list read as lines of text, unlike its UTF-8 twin. See readers/test_wrong_files.py."
    )
    for aspect in ["len", "records", "batches", "stats", "resumed"]
}

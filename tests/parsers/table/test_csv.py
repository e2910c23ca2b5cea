"""Tables as people save them. Python's csv module and NumPy are the oracles."""

import csv
import gzip
import io
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

NAMES = ["area", "rooms", "price"]
VALUES = np.array([[1.5 + i, i % 4, -20.25 * i] for i in range(12)], np.float32)
ROWS = [[f"{value:g}" for value in row] for row in VALUES]


def table(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


CLEAN = table([NAMES, *ROWS])
SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN[:-1],
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": table(
        [f'"{cell.replace(".", ",")}"' for cell in row] for row in [NAMES, *ROWS]
    ),
    "stated separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": table(([cell.rjust(9) for cell in row] for row in [NAMES, *ROWS]), " "),
    "padded": CLEAN.replace(",", " , "),
    "quoted": table([f'"{cell}"' for cell in row] for row in [NAMES, *ROWS]),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": table([NAMES]) + table(ROWS, end=",\n"),
    "titles": "House prices, 2024\nExported by Kim\n\n" + CLEAN,
    "padded titles": "House prices,,\nYear:,2024,\n,,\n" + CLEAN,
    "empty first column": table(["", *row] for row in [NAMES, *ROWS]),
    "numpy's header": "# " + CLEAN,
    "repeated header": table([NAMES, *ROWS[:5], NAMES, *ROWS[5:]]),
    "joined, with marks": "".join(
        "\ufeff" + table([NAMES, *part]) for part in (ROWS[:5], ROWS[5:])
    ),
    "upper case": CLEAN.upper(),
}


@pytest.mark.parametrize("how", SAVED)
def test_reads_like_the_clean_file(parse, how):
    assert_array_equal(parse(SAVED[how], "csv")["x"], VALUES)
    named = parse(SAVED[how], "csv(label=price)")
    assert_array_equal(named["x"], VALUES[:, :2])
    assert_array_equal(named["label"], VALUES[:, 2])


@pytest.mark.parametrize("above", ["", "Prices\n", "# a, b\n"])
def test_needs_no_header(parse, above):
    assert_array_equal(parse(above + table(ROWS), "csv")["x"], VALUES)


@pytest.mark.parametrize(
    ("options", "x", "label"),
    [
        ("label=0", [1, 2], 0),
        ("label=-1, drop=rooms", [0], 2),
        ("price, area, label=1", [2, 0], 1),
        ("columns=1:, label=[area, 2]", [1, 2], [0, 2]),
    ],
)
def test_picks_columns(parse, options, x, label):
    arrays = parse(CLEAN, f"csv({options})")
    assert_array_equal(arrays["x"], VALUES[:, x])
    assert_array_equal(arrays["label"], VALUES[:, label])


@pytest.mark.parametrize(
    ("content", "options", "x"),
    [
        ("a,b,c\n1,,NA\nn/a,?,nan\n2,TRUE,3\n", "fill=-1", [[1, -1, -1], [-1, -1, -1], [2, 1, 3]]),
        ("1,,NA\n2,3,\n", "fill=0", [[1, 0, 0], [2, 3, 0]]),
        ("1,,NA\n2,3,4\n", "", [[1, np.nan, np.nan], [2, 3, 4]]),
        ('a,b\n"1,234.5",2\n"12,000",3\n', 'thousands=","', [[1234.5, 2], [12000, 3]]),
        ("a;b\n1.234,5;2\n12.000;3\n", 'thousands="."', [[1234.5, 2], [12000, 3]]),
        ("a\n1,5\n2,25\n", "decimal=comma", [[1.5], [2.25]]),
        ("0,1,2\n.5,.5,.5\n", "header=true", [[0.5, 0.5, 0.5]]),
        ("150,4\n1,2\n3,4\n", "skip=1", [[1, 2], [3, 4]]),
        ("1,2\n% one, two, three\n3,4\n", 'comment="%"', [[1, 2], [3, 4]]),
        ("1,16777217\n", "dtype=float64", [[1, 16777217]]),
        ("1,2,3\n4,5,6\n", "", [[1, 2, 3], [4, 5, 6]]),
        ("7\n", "", [[7]]),
    ],
)
def test_options_settle_notation(parse, content, options, x):
    assert_array_equal(parse(content, f"csv({options})")["x"], x)


@pytest.mark.parametrize(
    ("content", "options", "parts"),
    [
        (CLEAN + "1,x2,3\n", "", [":14", 'column 1 ("rooms")', '"x2" is not a number']),
        (CLEAN + "1,2\n", "", [":14", '"1,2" has 2 of the 3', "price"]),
        (CLEAN + "1,2,3,4\n", "", [":14", 'column 3: "4" follows']),
        (CLEAN + "1,2,1e39\n", "", [":14", "price", "overflows float32"]),
        (CLEAN + "16777217,2,3\n", "", [":14", "area", "would lose digits", "ints="]),
        (CLEAN + '1,"2,3\n', "", [":14", "closing quote", "multiline=true"]),
        (CLEAN + '1,"2,500",3\n', "", [":14", 'thousands=","']),
        (CLEAN + "1,,3\n", "ints=rooms", [":14", "rooms", "fill="]),
        ("1,2\n" + table(ROWS), "", [":1", "has 2 of the 3"]),
        ("1,x,3\n" + table(ROWS), "", ["line 1", "header=true or header=false"]),
        ("0,1,2\n.5,.5,.5\n", "", ["line 1", "header=true"]),
        ("land,2019,2020\nPeru,5,6\n", "drop=0", ["line 1", "header=true"]),
        ("a\tb\n1,234\t2\n", "", ["line 2", '"1,234"', "decimal=comma", "thousands="]),
        ("a;b\n1.234;2\n12;3\n", "", ['"1.234"', "decimal=point", "thousands="]),
        ("a\n1,5\n2,25\n", "", ["line 2", "decimal=comma or separator=comma"]),
        ("a,b\n1,red\n2,blue\n", "", ["line 2", '"b"', '"red"', "categorical="]),
        ("a,b\n1,$2.50\n2,$3\n", "label=b", ["line 2", '"$2.50"', "unit"]),
        ("a,b\n1,2 kg\n2,3.5kg\n", "label=b", ["line 2", '"2 kg"', "categorical="]),
        (CLEAN, "label=prize", ["no column 'prize'", "did you mean 'price'"]),
        (CLEAN, "label=3", ["no column '3'"]),
        ("a,a\n1,2\n", "label=a", ["2 columns are named 'a'"]),
        ("a,b\n", "label=a", ["part000", "no rows"]),
        ([CLEAN, "area,rooms\n1,2\n"], "", ["part001", "lacks", "price"]),
        ([CLEAN, "area,rooms,price,age\n1,2,3,4\n"], "", ["part001", '"age"', "columns="]),
        ([table(ROWS), "1,2\n"], "", ["part001.txt:1", "has 2 of the 3"]),
    ],
)
def test_says_what_is_wrong(refuse, content, options, parts):
    refuse(content, f"csv({options})", *parts)


@pytest.mark.parametrize("shuffle", [False, True])
def test_each_file_has_its_own_header_and_dialect(save, dump, shuffle):
    paths = [
        save(table([NAMES, *ROWS[:3]])),
        save(table([NAMES])),
        save(table((row[::-1] for row in [["Report"], NAMES, *ROWS[3:8]]), ";").replace(".", ",")),
        save(table(ROWS[8:])),
    ]
    x = dump(*paths, parser_chain="csv", shuffle=shuffle)["x"]
    assert_array_equal(x[np.argsort(x[:, 0])], VALUES)


def test_text_columns(parse):
    content = "id,kind,town,note,size\n9007199254740993,dog,Rome,a b,1\n"
    content += "-2, cat ,Oslo,,2\n3,dog,Rome,c,3\n"
    arrays = parse(content, "csv(label=kind, ints=id, categorical=town, text=note)")
    assert arrays["id"].tolist() == [9007199254740993, -2, 3]
    assert arrays["label"].dtype == np.int64
    assert arrays["label"].tolist() == [1, 0, 1]
    assert arrays["town"].tolist() == [1, 0, 1]
    assert arrays.records("note") == [b"a b", b"", b"c"]
    assert arrays["x"].tolist() == [[1], [2], [3]]
    assert parse(content, "csv(size, label=kind)", classes="dog,cat")["label"].tolist() == [0, 1, 0]
    hashed = parse(content, "csv(size, hashed=[town, kind]) | hash(1000, in=hashed)")["hashed"]
    assert_array_equal(hashed[:, 0], parse(content, "csv(size, text=town) | hash(1000)")["town"])


def test_spaces_belong_to_text_unless_they_follow_every_separator(parse):
    assert parse("n,s\n1, a\n2,b\n", "csv(text=s)").records("s") == [b" a", b"b"]
    assert parse('n, s\n1, a\n2, " b"\n"3", c\n', "csv(text=s)").records("s") == [b"a", b" b", b"c"]


def test_classes_come_from_all_rows(parse, refuse):
    content = "1,m\n" * 3000 + "2,a\n"
    assert parse(content, "csv(label=1)", batch_size=512)["label"].tolist() == [1] * 3000 + [0]
    refuse(content, "csv(label=1)", ":3001", '"a" is not one of the 2 classes', classes="m,n")


def test_tabs_with_stray_quotes_have_no_quoting(parse):
    notes = ['"Hi," she said', '"open', 'shut"', '"whole"']
    content = "".join(f"ham\t{note}\n" for note in notes)
    assert parse(content, "csv(label=0, text=1)").records("column1") == [n.encode() for n in notes]


def test_rows_from_zipped_sources(save, dump):
    arrays = dump(
        save(CLEAN),
        save("y\n" + "1\n" * 12),
        names="a,b",
        parser_chain="csv(in=a) | csv(in=b, out=y)",
    )
    assert_array_equal(arrays["x"], VALUES)
    assert arrays["y"].shape == (12, 1)


@pytest.fixture(scope="module")
def notes():
    """The first thousands have no quotes. Later ones hold lines that look like rows."""
    rng = random.Random(1)
    pieces = ["\n", "\r\n", '"', ",", "word", "\n7,fake,7\n", '\n8,"fake",8\n', " "]
    later = ["".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(20000)]
    later[9000] = "1,2,3\n" * 100_000
    return ["plain text"] * 6000 + later


@pytest.mark.parametrize(
    ("flags", "compress"),
    [
        ({"threads": 1}, False),
        ({"threads": 3, "buffer_type": "mmap"}, False),
        ({"threads": 2, "shuffle": True, "buffer_size": 500}, False),
        ({"shuffle": True, "shuffle_mode": "global"}, False),
        ({"shuffle": True}, True),
    ],
)
def test_quoted_newlines_never_change_a_row(parse, notes, flags, compress):
    text = io.StringIO()
    csv.writer(text).writerows(
        [["id", "note", "n"], *([i, note, i] for i, note in enumerate(notes))]
    )
    content = gzip.compress(text.getvalue().encode(), 1) if compress else text.getvalue()
    arrays = parse(content, "csv(text=note)", batch_size=500, **flags)
    found = sorted(zip(arrays["x"][:, 0].tolist(), arrays.records("note"), strict=True))
    assert found == [(i, note.encode()) for i, note in enumerate(notes)]


@pytest.mark.parametrize("compress", [False, True])
def test_lines_are_counted_through_titles_and_quotes(refuse, compress):
    content = ("Title\n\nid,note\n" + '1,"a\nb"\n\n' * 5000 + "x,c\n").encode()
    refuse(gzip.compress(content) if compress else content, "csv(text=note)", ":15004", '"x"')


def test_a_stray_quote_spoils_one_row(parse):
    content = 'id,note\n1,a\n2,"open\n3,b\n4,"c"\n5,"open\n6,d\n'
    assert parse(content, "csv(text=note)", on_error="skip")["x"].ravel().tolist() == [1, 3, 4, 6]


def test_rows_wider_than_a_block(parse):
    values = np.arange(300_000).reshape(3, -1) % 977
    assert_array_equal(parse(table([map(str, row) for row in values]), "csv")["x"], values)


@pytest.mark.parametrize("cpu", ["c", "avx2", "avx512"])
def test_floats_match_numpy(parse, cpu):
    rng = np.random.default_rng(2)
    values = rng.standard_normal((200, 70)) * 10.0 ** rng.integers(-6, 6, (200, 70))
    styles = ["{:.6f}", "{:.2f}", "{:.0f}", "{:g}", "{:.18e}", "{!r}"]
    cells = [
        [styles[i % 6].format(value) for value in row] for i, row in enumerate(values.tolist())
    ]
    x = parse(table(cells), "csv", env={"HEADRACE_CPU": cpu})["x"]
    assert x.tobytes() == np.array(cells, np.float64).astype(np.float32).tobytes()


@pytest.mark.parametrize("twin", ["Ham", "ham."])
def test_labels_that_differ_only_in_spelling(parse, refuse, twin):
    content = f"x,y\n1,ham\n2,A\n3,a\n4,{twin}\n"
    refuse(content, "csv(label=y)", f'"{twin}"', '"ham"', "categorical=")
    assert len(set(parse(content, "csv(label=y, categorical=y)")["label"])) == 4
    assert parse("x,y\n1,a\n2,A\n", "csv(label=y)")["label"].tolist() == [1, 0]


def test_a_nul_byte_is_named(parse, refuse):
    content = "x,name\n1,Oslo\0\n"
    refuse(content, "csv(x)", "NUL at offset 13", suffix=".csv")
    assert parse(content, "csv(x)", format="text")["x"].tolist() == [[1]]


def test_a_marked_repeat_of_the_header_is_no_sample(parse):
    joined = "\ufeffkind,note\nham,hi\n\ufeffkind,note\nspam,ho\n"
    assert_array_equal(parse(joined, "csv(label=kind, text=note)")["label"], [0, 1])


def test_a_missing_value_alone_in_its_row_is_kept(parse):
    saved = io.StringIO()
    csv.writer(saved).writerows([["price"], [1], [None], [3]])
    assert_array_equal(parse(saved.getvalue() + "\n", "csv")["x"], [[1], [np.nan], [3]])


def test_later_headers_must_agree_if_the_first_file_has_none(refuse, save, dump):
    agreeing = [save(text) for text in ("1,2\n", "a,b\n3,4\n", "A,B\n5,6\n")]
    assert_array_equal(dump(*agreeing, parser_chain="csv")["x"], [[1, 2], [3, 4], [5, 6]])
    refuse(["1,2\n", "a,b\n3,4\n", "b,a\n6,5\n"], "csv", "differs from an earlier file's")

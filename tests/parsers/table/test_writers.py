"""Tables as pandas, R, Spark and Excel write them read back to the writer's values.

pandas writes its own. The others' conventions are spelt out here.
"""

import csv
import io
import json
import random
import re

import numpy as np
import pandas as pd
import pytest
from headrace import DataError
from numpy.testing import assert_array_equal

from tests.support.samples import read, read_clean

FLOATS = np.random.default_rng(0).random((40, 4), np.float32)
LABELS = [i % 2 for i in range(40)]


def labelled(label=4, values=LABELS):
    frame = pd.DataFrame(FLOATS)
    frame[label] = values
    return frame


# ---- Numbered headers


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_numbered_header_is_no_sample(save, index, separator):
    path = save(labelled().to_csv(index=index, sep=separator))
    samples = read_clean(path, "csv(label=-1)")
    assert_array_equal(samples["x"], FLOATS)
    assert samples["label"] == LABELS


def test_a_name_among_numbers_is_no_class(save):
    path = save(labelled("label", ["ab"[n] for n in LABELS]).to_csv(index=False))
    assert read_clean(path, "csv(label=4)")["label"] == LABELS


def test_a_label_may_precede_the_numbered_columns(save):
    frame = pd.DataFrame(FLOATS)
    frame.insert(0, "kind", ["ab"[n] for n in LABELS])
    samples = read(save(frame.to_csv(index=False)), "csv(label=0)")
    assert_array_equal(samples["x"], FLOATS)
    assert samples["label"] == LABELS


def test_a_number_stays_a_place_unless_the_header_is_stated(save):
    path = save(labelled().to_csv())
    guessed = read(path, "csv(drop=0, label=-1)")
    assert_array_equal(guessed["x"], FLOATS)
    assert 'give header=true for the name, or "0:1" for the place' in guessed.note()
    assert read_clean(path, 'csv(drop="0:1", label=-1)') == guessed
    assert_array_equal(read_clean(path, "csv(drop=0, label=4, header=true)")["x"], FLOATS[:, 1:])


@pytest.mark.parametrize(
    ("values", "is_header"),
    [
        (np.random.default_rng(1).integers(0, 256, (30, 8)), False),
        (np.random.default_rng(1).integers(0, 256, (30, 3)), False),
        (FLOATS, True),
        (FLOATS[:3], True),
        (FLOATS[:, :2], False),
        (FLOATS[:, :1], False),
    ],
)
def test_a_doubtful_numbered_row_gets_a_note(save, values, is_header):
    path = save(pd.DataFrame(values).to_csv(index=False))
    guessed = read(path, "csv")
    assert f"{path}:1: " in guessed.note()
    assert "give header=true or header=false" in guessed.note()
    with_header, without = (read_clean(path, f"csv(header={it})") for it in ("true", "false"))
    assert_array_equal(with_header["x"], values)
    assert without["x"] == [list(range(values.shape[1])), *with_header["x"]]
    assert guessed == (with_header if is_header else without)


@pytest.mark.parametrize(
    "rows",
    [
        np.arange(60).reshape(12, 5).tolist(),
        [[0, 1], [0, 2], [1, 2], [2, 7]],
        [[0, 1, 3], [5, 0, 2], [9, 9, 1]],
        [[0, 1], [0, 2], [0, 3], [1, 4]],
        [[0], [4], [1]],
    ],
)
def test_data_that_starts_at_zero_stays_data(save, rows):
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    assert read_clean(save(text), "csv")["x"] == rows


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize(
    "columns", [[0, 2, 3], [1, 2, 3], [3, 0, 2], [1, 3], [3, 4], [0, 2, 4], [10, 20, 30, 40]]
)
def test_numbers_that_do_not_count_from_zero_get_a_note(save, columns, index):
    frame = labelled().reindex(columns=columns, fill_value=0.5)
    path = save(frame.to_csv(index=index))
    assert "taken as data; give header=true or header=false" in read(path, "csv").note()
    assert_array_equal(read_clean(path, "csv(header=true)")["x"], frame.to_numpy(np.float32))
    assert len(read_clean(path, "csv(header=false)")["x"]) == len(frame) + 1


@pytest.mark.parametrize("first", ["0,0,0", "1,0,0", "1,2,0.5", "-1,2,3", "1.0,2.0,3.0"])
def test_a_first_row_of_round_numbers_stays_data(save, first):
    text = first + "\n" + pd.DataFrame(FLOATS[:, :3]).to_csv(index=False, header=False)
    assert len(read_clean(save(text), "csv")["x"]) == len(FLOATS) + 1


@pytest.mark.parametrize("columns", [2, 3])
def test_a_first_row_that_may_be_data_is_kept(save, columns):
    rows = [[n / 100, np.exp(n / 100), n + 2][:columns] for n in range(50)]
    samples = read(save("".join(",".join(f"{v:g}" for v in row) + "\n" for row in rows)), "csv")
    np.testing.assert_allclose(samples["x"], rows, rtol=1e-5)
    assert "taken as data" in samples.note()


def test_every_part_loses_its_numbered_header(save):
    frame = labelled()
    parts = [frame[:20], frame[:0], frame[20:21], frame[21:]]
    texts = [part.to_csv(index=False) for part in parts]
    assert_array_equal(read_clean([save(text) for text in texts], "csv(label=-1)")["x"], FLOATS)
    assert_array_equal(read_clean(save("".join(texts)), "csv(label=-1)")["x"], FLOATS)


@pytest.mark.parametrize("index", [False, True])
def test_the_chain_that_peek_suggests_reads_a_numbered_table(headrace, save, index):
    path = save(labelled(4, ["ab"[n] for n in LABELS]).to_csv(index=index), ".csv")
    samples = read_clean(path, headrace.json("peek", path)["suggested_chain"])
    assert_array_equal(samples["x"], FLOATS)
    assert samples["label"] == LABELS


# ---- Row numbers and row names

NAMED = pd.DataFrame(FLOATS, columns=list("abcd"))


def test_row_numbers_are_left_out(save):
    path = save(NAMED.to_csv())
    assert_array_equal(read_clean(path, "csv")["x"], FLOATS)
    assert [row[0] for row in read_clean(path, "csv(columns=0:)")["x"]] == list(range(40))


@pytest.mark.parametrize(
    ("index", "levels"),
    [
        (np.random.default_rng(2).permutation(40), 1),
        ([f"row {n}" for n in range(40)], 1),
        (pd.MultiIndex.from_product([range(8), range(5)]), 2),
    ],
)
def test_other_row_names_are_left_out_with_a_note(save, index, levels):
    path = save(NAMED.set_axis(index).to_csv())
    samples = read(path, "csv")
    assert_array_equal(samples["x"], FLOATS)
    assert f'give drop="0:{levels}", or keep it with columns= or text=' in samples.note()
    assert read_clean(path, f'csv(drop="0:{levels}")') == samples
    assert len(read_clean(path, f'csv(text="0:{levels}")')["column0"]) == 40


def test_row_numbers_that_were_saved_twice_get_a_note(save):
    path = save(pd.read_csv(io.StringIO(NAMED.to_csv())).to_csv(index=False))
    assert "name it in drop=, or in columns=" in read(path, "csv").note()
    assert_array_equal(read_clean(path, 'csv(drop="Unnamed: 0")')["x"], FLOATS)
    assert len(read_clean(path, "csv(columns=0:)")["x"][0]) == 5


def r_table(names, rows, row_names, separator=" ", corner=False, point="."):
    """As write.table: strings in quotes. write.csv adds a corner to the header, and doubles."""

    def cell(value):
        if isinstance(value, str):
            return '"' + value.replace('"', '""' if corner else '\\"') + '"'
        return "NA" if value is None else str(value).upper().replace(".", point)

    lines = [[""] * corner + names]
    lines += [[name, *row] for name, row in zip(row_names, rows, strict=True)]
    return "".join(separator.join(map(cell, line)) + "\n" for line in lines)


R_STYLES = {
    "write.table": {},
    "write.table with tabs": {"separator": "\t"},
    "write.table with commas": {"separator": ","},
    "write.csv": {"separator": ",", "corner": True},
    "write.csv2": {"separator": ";", "corner": True, "point": ","},
}


@pytest.mark.parametrize("style", R_STYLES)
@pytest.mark.parametrize("chain", ["csv(label=kind, text=note)", "csv(label=-1, text=-2)"])
def test_tables_of_r(save, style, chain):
    notes = ["two words", "a, b; c", "", "x"] * 3
    rows = [[i + 0.25, None, i % 2 == 0, notes[i], "ab"[i % 2]] for i in range(12)]
    names = ["size", "gap", "even", "note", "kind"]
    text = r_table(names, rows, [str(i + 1) for i in range(12)], **R_STYLES[style])
    samples = read_clean(save(text), chain)
    assert_array_equal(samples["x"], [[i + 0.25, np.nan, i % 2 == 0] for i in range(12)])
    assert samples.texts("note") == notes
    assert samples["label"] == [0, 1] * 6


@pytest.mark.parametrize("style", R_STYLES)
@pytest.mark.parametrize("options", ["", ", header=true"])
def test_row_names_and_quotes_of_r(save, style, options):
    cars = ["Fiat 128", 'The "Bug"', "Volvo"]
    text = r_table(["mpg"], [[32.5], [21.25], [20.5]], cars, **R_STYLES[style])
    samples = read(save(text), f"csv(text=0{options})")
    assert samples["x"] == [[32.5], [21.25], [20.5]]
    assert samples.texts("column0") == cars


def test_a_title_is_no_short_header(save):
    assert read_clean(save("Prices\n1;2\n3;4\n"), "csv")["x"] == [[1, 2], [3, 4]]
    titled = save("Words, by Kim\nword,kind,note\nup,a,x\nin,b,y\n")
    assert read_clean(titled, "csv(text=0:, header=true)").texts("word") == ["up", "in"]


def test_a_short_header_without_quotes_gets_a_note(save):
    path = save("# log\nSensor readings\n0 2 3\n1 2 3\n2 2 3\n")
    assert "give header=true if it is that, or skip=2" in read(path, "csv").note()
    assert read_clean(path, "csv(skip=2)")["x"] == [[n, 2, 3] for n in range(3)]
    assert read_clean(path, "csv(header=true)")["x"] == [[2, 3]] * 3
    assert "one cell short" in read(save("a,b\n5,1,2\n3,1,2\n"), "csv(a, b)").note()


# ---- Quotes and escapes


def spark_cell(text):
    if text and not any(mark in text for mark in ',"\n'):
        return text
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def spark_table(texts):
    return "id,text\n" + "".join(f"{n},{spark_cell(text)}\n" for n, text in enumerate(texts))


def random_texts(count, pieces):
    rng = random.Random(3)
    return ["".join(rng.choices(pieces, k=rng.randrange(7))) for _ in range(count)]


@pytest.mark.parametrize(
    "order",
    [{}, {"shuffle": True, "buffer_size": 64}, {"shuffle": True, "shuffle_mode": "global"}],
)
def test_backslashes_of_spark(save, order):
    texts = random_texts(3000, ['"', ",", "\n", "a\\b", "\\,", "word", "\n7,fake\n"])
    samples = read_clean(save(spark_table(texts)), "csv(ints=id, text=text)", **order)
    assert sorted(zip(samples["id"], samples.texts("text"), strict=True)) == list(enumerate(texts))


def test_a_column_of_json_from_spark(save):
    texts = [json.dumps({"a": n, "b": "x y"}) for n in range(20)]
    assert read_clean(save(spark_table(texts)), "csv(text=1)").texts("text") == texts


def test_backslashes_past_the_head_are_named(save):
    texts = ["plain"] * 9000 + ['say "hi", then go']
    path = save(spark_table(texts))
    with pytest.raises(DataError, match=r":9002: .*give escapes=quoted"):
        read(path, "csv(text=text)")
    assert read_clean(path, "csv(text=text, escapes=quoted)").texts("text") == texts


def test_a_doubling_table_keeps_its_backslashes(save):
    texts = ["C:\\a, b\\", 'a \\"b\\"', "\\\\host"]
    path = save(pd.DataFrame({"n": [1, 2, 3], "text": texts}).to_csv(index=False))
    assert read_clean(path, "csv(text=text)").texts("text") == texts
    with pytest.raises(DataError, match="give escapes=none"):
        read(path, "csv(text=text, escapes=quoted)")
    assert read_clean(path, "csv(text=text, escapes=none)").texts("text") == texts


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_NONE])
def test_the_escapechar_of_pandas(save, quoting):
    texts = ["x" + text for text in random_texts(300, ['"', ",", "\\", "word"])]
    frame = pd.DataFrame({"n": range(300), "text": texts})
    path = save(frame.to_csv(index=False, escapechar="\\", doublequote=False, quoting=quoting))
    assert read_clean(path, "csv(text=text, escapes=all)").texts("text") == texts
    if quoting != csv.QUOTE_NONE:
        assert read_clean(path, "csv(text=text)").texts("text") == texts


@pytest.mark.parametrize(
    ("content", "guess", "escapes", "stated"),
    [
        ('n,s\n1,a \\"b\\"\n', 'a \\"b\\"', "all", 'a "b"'),
        ('n,s\n1,\\\\host\n2,"\\"b\\" c"\n', "\\\\host", "all", "\\host"),
        ('n\ts\n1\t"a \\"b\\" c"\n', 'a "b" c', "none", '"a \\"b\\" c"'),
    ],
)
def test_doubtful_backslashes_get_a_note(save, content, guess, escapes, stated):
    path = save(content)
    guessed = read(path, "csv(text=s)")
    assert guessed.texts("s")[0] == guess
    assert f"escapes={escapes}" in guessed.note()
    assert read_clean(path, f"csv(text=s, escapes={escapes})").texts("s")[0] == stated


STRAY = ["first", '"second', "third", 'size 12"', "fifth"]


def unquoted(texts):
    return "s\tn\n" + "".join(f"{text}\t{n % 2}\n" for n, text in enumerate(texts))


@pytest.mark.parametrize("plain_rows", [0, 9000])
def test_stray_quotes_between_tabs(save, plain_rows):
    texts = ["some words"] * plain_rows + STRAY
    path = save(unquoted(texts))
    guessed = read(path, "csv(text=s)")
    assert "give quotes=false or quotes=true" in guessed.note()
    assert read_clean(path, "csv(text=s, quotes=false)").texts("s") == texts
    assert len(read_clean(path, "csv(text=s, quotes=true)")["s"]) == len(texts) - 2


def test_a_bare_quote_shows_that_those_around_rows_are_stray(save):
    texts = [*STRAY, 'a 7" disc']
    guessed = read(save(unquoted(texts)), "csv(text=s)")
    assert guessed.texts("s") == texts
    assert "taken as ordinary characters" in guessed.note()


@pytest.mark.parametrize("other", ["y=2", 'print("x")'])
def test_a_quoted_cell_that_looks_like_rows_stays_whole(save, other):
    texts = ["def f():\n\treturn 1", other]
    saved = io.StringIO(newline="")
    csv.writer(saved, delimiter="\t").writerows([["n", "code"], *enumerate(texts)])
    assert read(save(saved.getvalue()), "csv(text=code)").texts("code") == texts


def test_a_backslash_among_stray_quotes_changes_nothing(save):
    texts = ['"So," she said', '"No" more', 'a \\" b', '"Why" not']
    path = save("".join(f"{n}\t{text}\n" for n, text in enumerate(texts)))
    assert read_clean(path, "csv(text=1)").texts("column1") == texts


def test_a_quotation_beside_stray_quotes_gets_a_note(save):
    texts = ['"Hello"', 'size 12"']
    path = save(unquoted(texts))
    assert "quotes=false" in read(path, "csv(text=s)").note()
    assert read_clean(path, "csv(text=s, quotes=false)").texts("s") == texts


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    ("end", "encoding"),
    [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16"), ("\r", "utf-8")],
)
def test_cells_of_several_lines_as_spreadsheets_save_them(save, separator, end, encoding):
    texts = ["é" + text for text in random_texts(200, ['"', ",", "\n", "\n\n\n", "word"])]
    saved = io.StringIO(newline="")
    writer = csv.writer(
        saved, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, lineterminator=end
    )
    writer.writerows([["n", "text"], *enumerate(texts)])
    path = save(saved.getvalue().encode(encoding))
    assert read_clean(path, "csv(text=text)").texts("text") == texts


@pytest.mark.parametrize("other", ["plain", 'a "quote"'])
def test_a_bare_carriage_return_stays_in_its_cell(save, other):
    texts = [other] * 8 + ["a\rb", "last"]
    rows = (
        f"{n}," + (f'"{text.replace(chr(34), chr(34) * 2)}"' if '"' in text else text)
        for n, text in enumerate(texts)
    )
    samples = read(save("\n".join(["n,text", *rows, ""])), "csv(text=text)", meta=True)
    assert samples.texts("text") == texts
    assert samples["_key"][-1].endswith(b":11")


# ---- Parts


@pytest.mark.parametrize("chain", ["csv", "csv(a, b, c, d)"])
def test_a_folder_of_spark(tmp_path, chain):
    parts = [NAMED[:0], None, NAMED[:25], NAMED[:0], NAMED[25:]]
    for n, part in enumerate(parts):
        name = f"part-{n:05}-c000.csv"
        (tmp_path / name).write_text("" if part is None else part.to_csv(index=False))
        (tmp_path / f".{name}.crc").write_bytes(b"crc\0\0\0\2\0")
    (tmp_path / "_SUCCESS").touch()
    assert_array_equal(read_clean(tmp_path, chain)["x"], FLOATS)


# ---- Grouped digits


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize(
    ("thousands", "point"), [(".", ","), (",", "."), (" ", ","), (" ", "."), ("'", ".")]
)
def test_all_advice_on_grouped_digits_suits_the_other_cells(save, thousands, point, stated):
    path = save(f"n;p\n1{thousands}200;3{point}5\n2{thousands}500;4{point}25\n")
    decimal = f", decimal={'comma' if point == ',' else 'point'}" * stated
    with pytest.raises(DataError) as refusal:
        read(path, f"csv(label=p{decimal})")
    (advice,) = re.findall(r"; ([^;]+) reads it", str(refusal.value))
    assert read_clean(path, f"csv(label=p, {advice})") == {
        "x": [[1200], [2500]],
        "label": [3.5, 4.25],
    }


def test_two_decimal_marks_get_no_advice_that_leads_back(save):
    with pytest.raises(DataError, match="other cells have a decimal comma") as refusal:
        read(save("n;p\n1,5;3,5\n2.5;4,25\n"), "csv")
    assert "decimal=" not in str(refusal.value)

"""What a message about a table or a line of text advises works when it is followed."""

import json
import re

import pytest
from headrace import DataError

from tests.support.samples import read, read_clean

ROWS = "a,b\n" + "1,2\n" * 9
BIG = 2**24 + 1
EARLY = '{"a": 1}\n' * 1001

# By cause: the content, the chain that fails, and the advice in the message. Then for each way to
# follow it, the chain, a field and that field's last value.
ADVICE = {
    "header or data": (
        "1,x\n2,3\n4,5\n",
        "csv",
        "give header=true or header=false",
        [("csv(header=true)", "x", [4, 5]), ("csv(header=false, text=1)", "x", [4])],
    ),
    "no header": (
        "7,8\n1,2\n",
        "csv(a)",
        "header=true states one",
        [("csv(8, header=true)", "x", [2])],
    ),
    "one number or two": (
        "a\n1,5\n2,25\n",
        "csv",
        "give decimal=comma or separator=comma",
        [("csv(decimal=comma)", "x", [2.25]), ("csv(separator=comma)", "x", [2, 25])],
    ),
    "comma of either meaning": (
        "a\tb\n1,250\t2\n",
        "csv",
        'give decimal=comma or thousands=","',
        [("csv(decimal=comma)", "x", [1.25, 2]), ('csv(thousands=",")', "x", [1250, 2])],
    ),
    "point of either meaning": (
        "a;b\n12;3\n1.250;2\n",
        "csv",
        'give decimal=point or thousands="."',
        [("csv(decimal=point)", "x", [1.25, 2]), ('csv(thousands=".")', "x", [1250, 2])],
    ),
    "late decimal comma": (
        "a;b\n" + "1;2\n" * 300 + "2,5;3\n",
        "csv",
        "decimal=comma reads it",
        [("csv(decimal=comma)", "x", [2.5, 3])],
    ),
    **{
        f"digits grouped as {cell}": (
            f"a;b\n1;2\n{cell};3\n",
            "csv",
            f"{options} reads it",
            [(f"csv({options})", "x", [1200.5, 3])],
        )
        for cell, options in [
            ("1,200.5", 'thousands=","'),
            ("1.200,5", 'thousands="."'),
            ("1 200.5", 'thousands=" "'),
            ("1\xa0200,5", 'thousands=" ", decimal=comma'),
            ("1'200.5", 'thousands="\'"'),
        ]
    },
    "missing integer": (
        ROWS + "1,\n",
        "csv(ints=b)",
        "give fill=",
        [("csv(ints=b, fill=-1)", "b", -1)],
    ),
    "large whole number": (
        ROWS + f"1,{BIG}\n",
        "csv",
        "name the column in ints= or drop=, or give dtype=float64",
        [
            ("csv(ints=b)", "b", BIG),
            ("csv(drop=b)", "x", [1]),
            ("csv(dtype=float64)", "x", [1, BIG]),
        ],
    ),
    "column of text": (
        "a,b\n1,red\n2,blue\n",
        "csv",
        "in label=, drop=, categorical=, hashed= or text=, or the numeric ones in columns=",
        [
            ("csv(label=b)", "label", 0),
            ("csv(categorical=b)", "b", 0),
            ("csv(text=b)", "b", b"blue"),
            *((f"csv({option})", "x", [2]) for option in ("drop=b", "hashed=b", "columns=a")),
        ],
    ),
    "amounts": (
        "a,b\n1,$2\n2,$3\n",
        "csv(label=b)",
        "name the column in categorical= too",
        [("csv(label=b, categorical=b)", "label", 1)],
    ),
    "twin labels": (
        "a,b\n1,Ham\n2,ham\n",
        "csv(label=b)",
        "name the column in categorical= too",
        [("csv(label=b, categorical=b)", "label", 1)],
    ),
    "twin columns": (
        "a,b,b\n1,2,3\n",
        "csv(label=b)",
        "give a number, such as 1",
        [("csv(label=1)", "label", 2)],
    ),
    "misspelt column": (
        "table,label\n1,2\n",
        "csv(label=lbael)",
        "did you mean 'label'",
        [("csv(label=label)", "label", 2)],
    ),
    "misspelt column of text": (
        "kind,note\nham,hi\nspam,ho\n",
        "csv(label=knid, text=note)",
        "did you mean 'kind'",
        [("csv(label=kind, text=note)", "label", 1)],
    ),
    "stray quote": (
        'a,b\n1,x\n2,"so" it is\n',
        "csv(text=b)",
        "give quotes=false",
        [("csv(text=b, quotes=false)", "b", b'"so" it is')],
    ),
    "only stray quotes": (
        '"so"on\n"no"more\n',
        "csv(text=0, header=false)",
        "give quotes=false",
        [("csv(text=0, header=false, quotes=false)", "column0", b'"no"more')],
    ),
    "late cell of two lines": (
        "a,b\n" + "1,2\n" * 300 + '3,"4\n"\n',
        "csv",
        "multiline=true",
        [("csv(multiline=true)", "x", [3, 4])],
    ),
    "commas between ints": (
        "1,2\n",
        "ints",
        'give separator=","',
        [('ints(separator=",")', "ids", [1, 2])],
    ),
    "decimal commas": (
        "1,5 2\n",
        "floats",
        "give decimal=comma",
        [("floats(decimal=comma)", "values", [1.5, 2])],
    ),
    "large whole float": (
        f"{BIG}\n",
        "floats",
        "use ints, or give dtype=float64",
        [("ints", "ids", [BIG]), ("floats(dtype=float64)", "values", [BIG])],
    ),
    "criteo without labels": (
        "5\t6\n",
        "criteo",
        "give labelled=false",
        [("criteo(labelled=false)", "dense", [5, 6] + [0] * 11)],
    ),
    "criteo with a header": ("y,a\n1,5\n", "criteo", "use csv", [("csv(label=y)", "x", [5])]),
    "criteo with fractions": (
        "1\t0.5\n",
        "criteo",
        "csv reads fractions",
        [("csv(label=0)", "x", [0.5])],
    ),
    "several labels": (
        "1,2 3:4\n",
        "libsvm",
        "give multilabel=true",
        [("libsvm(multilabel=true)", "label", [1, 2])],
    ),
    "weights": ("1:2 3:4\n", "libsvm", "give weight=true", [("libsvm(weight=true)", "weight", 2)]),
    "no labels": (
        "1:2 3:4\n",
        "libsvm",
        "without labels multilabel=true",
        [("libsvm(multilabel=true)", "index", [1, 3])],
    ),
    "large value": (
        f"1 3:{BIG}\n",
        "libsvm",
        "give dtype=float64",
        [("libsvm(dtype=float64)", "value", [BIG])],
    ),
    "64-bit signs": (
        f"1 {2**64 - 1}\n",
        "multislot(a:int64)",
        "write a:uint64",
        [("multislot(a:uint64)", "a", [-1])],
    ),
    "unused slot": (
        "1 5 1 6\n",
        "multislot(a:int64)",
        "name unused ones _",
        [("multislot(a:int64, _)", "a", [5])],
    ),
    "missing key": (
        '{"a": 1}\n{}\n',
        "json(a)",
        'give default=, or ask for "a:ragged"',
        [("json(a, default=7)", "a", 7), ('json("a:ragged")', "a", [])],
    ),
    "null text": (
        '{"a": "x"}\n{"a": null}\n',
        "json(a) | tokenize",
        'give default=, or make fill_missing(text="", in="a") the next step',
        [
            ('json(a, default="") | tokenize(eos=7)', "ids", [7]),
            ('json(a) | fill_missing(text="", in="a") | tokenize(eos=7)', "ids", [7]),
        ],
    ),
    "number among texts": (
        '{"a": "x"}\n{"a": 19}\n',
        "json(a) | tokenize",
        'a number in others; json("a:bytes") reads all as text',
        [('json("a:bytes") | tokenize', "ids", [49, 57])],
    ),
    "number among named texts": (
        '{"a": "x"}\n{"a": 19}\n',
        "json(a) | tokenize(in=a)",
        'a number in others; json("a:bytes") reads all as text',
        [('json("a:bytes") | tokenize(in=a)', "ids", [49, 57])],
    ),
    "null in a list": (
        '{"a": [1, null]}\n',
        "json(a)",
        "give default=",
        [("json(a, default=7)", "a", [1, 7])],
    ),
    "late list": (
        EARLY + '{"a": [1, 2]}\n',
        "json(a)",
        '"a:ragged" takes any number',
        [('json("a:ragged")', "a", [1, 2])],
    ),
    **{
        f"late {kind}": (
            first * 1001 + f'{{"a": {value}}}\n',
            "json(a)",
            f'"a:{kind}" reads it',
            [(f'json("a:{kind}")', "a", wanted)],
        )
        for first, value, kind, wanted in [
            ('{"a": 1}\n', 1.5, "float32", 1.5),
            ('{"a": 1}\n', '"n/a"', "bytes", b"n/a"),
            ('{"a": 0.5}\n', BIG, "float64", BIG),
        ]
    },
    "empty at first": (
        '{"a": []}\n' * 1001 + '{"a": [0.5, 2]}\n',
        "json(a)",
        'as in "a:float32:ragged"',
        [('json("a:float32:ragged")', "a", [0.5, 2])],
    ),
    "rare key": (
        EARLY + '{"rare": 2}\n',
        "json(rare)",
        'as in "rare:float32:ragged"',
        [('json("rare:float32:ragged")', "rare", [2])],
    ),
    "key in another case": (
        '{"id": 1, "meta": {"score": 2}}\n',
        "json(META.SCORE)",
        "did you mean 'meta.score'",
        [("json(meta.score)", "meta.score", 2)],
    ),
    "keys that are data": (
        json.dumps({str(n): n for n in range(2100)}),
        "json",
        "list those you need",
        [('json("7")', "7", 7)],
    ),
    "misspelt class": (
        "dog\ncta\n",
        "class_id(cat, dog)",
        "did you mean 'cat'",
        [("class_id(cta, dog)", "data", 0)],
    ),
}


@pytest.mark.parametrize("cause", ADVICE)
def test_advice_works(save, cause):
    content, chain, advice, ways = ADVICE[cause]
    path = save(content)
    with pytest.raises((DataError, ValueError), match=re.escape(advice)):
        read(path, chain)
    for followed, field, last in ways:
        assert read_clean(path, followed)[field][-1] == last, followed


def test_columns_picks_what_all_files_have(save):
    paths = [save("a,b\n1,2\n"), save("a,c,b\n3,0,4\n")]
    with pytest.raises(DataError, match="columns= picks those to read"):
        read(paths, "csv")
    assert read_clean(paths, "csv(columns=[a, b])")["x"] == [[1, 2], [3, 4]]


def test_a_header_in_the_first_file_matches_the_others(save):
    later = [save("a,b\n3,4\n"), save("b,a\n6,5\n")]
    with pytest.raises(DataError, match="give that one a header"):
        read([save("1,2\n"), *later], "csv")
    assert read_clean([save("a,b\n1,2\n"), *later], "csv")["x"] == [[1, 2], [3, 4], [5, 6]]


def test_indented_objects_are_read_once_each_has_one_line(save):
    objects = [{"a": 1}, {"a": 2}]
    with pytest.raises(DataError, match="JSON Lines has one whole object on each line"):
        read(save("".join(json.dumps(one, indent=2) + "\n" for one in objects)), "json")
    assert read_clean(save("".join(json.dumps(one) + "\n" for one in objects)), "json")["a"] == [
        1,
        2,
    ]


def test_the_name_labels_changes_the_padding_only_beside_other_fields(save):
    path, chain = save("5\n"), "ints(int16) | duplicate(ids, labels) | pad_sequence(2, in="
    assert read_clean(path, chain + "labels)")["labels"] == [[5, 0]]
    assert read_clean(path, chain + "[ids, labels])")["labels"] == [[5, -100]]
    narrow = chain.replace("int16", "uint16") + "[ids, labels]"
    with pytest.raises(ValueError, match="give value= a number for each field"):
        read(path, narrow + ")")
    assert read_clean(path, narrow + ", value=[0, 9])")["labels"] == [[5, 9]]

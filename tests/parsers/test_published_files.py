"""Files that others wrote give the values that are listed with them."""

import json

import numpy as np
import pytest
from pytest import approx


@pytest.fixture
def read(real_data, dump):
    """`read(name, chain)` gives the arrays and the listed values."""
    listing = json.loads(real_data("formats/expected.json").read_text())

    def run(name, chain):
        arrays = dump(real_data(f"formats/{name}"), parser_chain=chain, batch_size=64)
        return arrays, listing[name]["expected"]

    return run


@pytest.mark.parametrize("name", ["sample.tsv", "short_rows.tsv"])
def test_criteo(read, name):
    arrays, listed = read(f"criteo/{name}", "criteo")
    assert arrays["sparse"].shape == (listed["rows"], 26)
    assert arrays["label"].sum() == listed["label_sum"]
    assert arrays["dense"].sum(0, np.float64).tolist() == listed["integer_sums"]
    assert arrays["sparse"][0, 0] == int(listed["first_C1"], 16)
    assert (arrays["sparse"] == 0).sum() == listed["empty_categoricals"]


@pytest.mark.parametrize(
    ("name", "chain"),
    [
        ("housing.data", "csv"),
        ("iris.csv", "csv(label=4)"),
        ("penguins_raw.csv", "csv(1, 9:13, 14:16, label=Species, text=Stage)"),
    ],
)
def test_csv(read, name, chain):
    arrays, listed = read(f"csv/{name}", chain)
    numeric = [i for i, total in enumerate(listed["column_sums"]) if total is not None]
    assert len(arrays["x"]) == listed["rows"]
    assert np.nansum(arrays["x"], 0, np.float64) == approx(
        [listed["column_sums"][i] for i in numeric]
    )
    assert np.isnan(arrays["x"]).sum(0).tolist() == [
        listed["missing_per_column"][i] for i in numeric
    ]
    assert "label" not in arrays or set(arrays["label"].tolist()) == {0, 1, 2}
    assert "Stage" not in arrays or arrays.records("Stage")[0].decode() == listed["first_row"][5]


def test_sms(read):
    arrays, listed = read("text/sms_spam.tsv", "csv(label=0, text=1) | tokenize(buckets=1000)")
    assert np.bincount(arrays["label"]).tolist() == [listed["labels"][n] for n in ("ham", "spam")]
    assert len(arrays["ids"]) == listed["ascii_whitespace_tokens"]


def test_json_lines(read):
    arrays, listed = read("jsonl/gsm8k_test.jsonl", "json")
    assert len(arrays.records("answer")) == listed["rows"]
    assert len(arrays["question"]) == listed["question_utf8_bytes"]
    assert arrays.records("question")[0].decode().startswith(listed["first_question_starts"])


@pytest.mark.parametrize(
    "name",
    [
        "heart_scale",
        "qid_comments.svm",
        "ranking_unsorted.txt",
        "svmlight_classification.txt",
        "trec_news_2018.train",
    ],
)
def test_libsvm(read, name):
    arrays, listed = read(f"libsvm/{name}", "libsvm")
    assert (len(arrays["label"]), len(arrays["index"])) == (listed["rows"], listed["pairs"])
    assert arrays["label"].sum() == listed["label_sum"]
    assert [arrays["index"].min(), arrays["index"].max()] == listed["index_range"]
    assert arrays["value"].sum(dtype=np.float64) == approx(listed["value_sum"])
    if listed["distinct_qids"]:
        assert (
            len(set(read(f"libsvm/{name}", "libsvm(qid=true)")[0]["qid"]))
            == listed["distinct_qids"]
        )


@pytest.mark.parametrize(
    "name",
    [
        *(
            f"{stem}.tfrecord"
            for stem in (
                "cifar10_png",
                "lists",
                "lists_unpacked",
                "mnist_floats",
                "raccoon_jpeg",
                "sequence_example",
            )
        ),
        "penguin.tfrecord.gz",
        "taxi.tfrecord.gz",
    ],
)
def test_tf_example(read, name):
    arrays, listed = read(f"tfrecord/{name}", "tf_example")
    for key, feature in {**listed["features"], **listed.get("feature_lists", {})}.items():
        field = key.replace("/", "_")
        if not feature.get("values"):
            assert not len(arrays.get(field, []))
            continue
        assert len(arrays[f"{field}.lod0"]) == listed["records"] + 1
        assert arrays[f"{field}.lod0"][-1] == feature.get("steps", feature["values"])
        if feature["type"] == "bytes":
            assert len(arrays[field]) == feature["bytes"]
        else:
            assert len(arrays[field]) == feature["values"]
            assert arrays[field].sum(dtype=np.float64) == approx(feature["sum"])

"""Dicts and sets, of which a loop gives less than their owner may think."""

import numpy as np
import pytest
from headrace import DataWarning, Reader

pytestmark = pytest.mark.filterwarnings("error::headrace.DataWarning")


def values(reader, field="data"):
    return [value for batch in reader for value in batch[field].tolist()]


def test_a_dict_of_weights_is_noted_and_the_advice_works(tmp_path):
    source = {}
    for number, weight in ((1, 3), (2, 1)):
        np.save(tmp_path / f"{number}.npy", np.full(4, number))
        source[str(tmp_path / f"{number}.npy")] = weight
    with pytest.warns(DataWarning, match="its keys are the samples") as caught:
        keys = values(Reader(source))
    assert [warning.filename for warning in caught] == [__file__]
    assert sorted(values(Reader(list(source), weights=source.values()))) == [1] * 6 + [2] * 2
    assert values(Reader(lambda: iter(source))) == keys == [key.encode() for key in source]


def test_a_dict_of_columns_is_noted_also_from_a_function():
    pyarrow = pytest.importorskip("pyarrow")
    source = {"x": [4, 5, 6]}
    with pytest.warns(DataWarning, match=r"pyarrow\.table\(source\)"):
        values(Reader(lambda: source))
    assert values(Reader(pyarrow.table(source)), "x") == [4, 5, 6]


def test_samples_from_a_set_are_noted_once():
    with pytest.warns(DataWarning, match="return a sorted list") as caught:
        values(Reader(lambda: {"b", "a"}, epochs=3))
    assert len(caught) == 1
    assert values(Reader(lambda: sorted({"b", "a"}))) == [b"a", b"b"]


def test_classes_whose_numbers_would_be_ignored_are_noted(photos):
    classes = {"cat": 1, "dog": 0}
    with pytest.warns(DataWarning, match="only the order of the keys"):
        Reader(photos, classes=classes)
    assert values(Reader(photos, classes=sorted(classes, key=classes.get)), "label")[0] == 1
    assert values(Reader(photos, classes={"dog": 0, "cat": 1}), "label")[0] == 1


def test_a_set_of_fields_is_noted(photos):
    loader = pytest.importorskip("headrace.torch").Loader
    with pytest.warns(DataWarning, match="fields is a set"):
        loader(photos, fields={"data", "label"})


def test_arrays_of_several_dimensions_get_advice_that_works(tmp_path):
    source = {"x": np.arange(6).reshape(3, 2), "label": np.arange(3)}
    with pytest.warns(DataWarning, match=r"give lambda: zip\(\*source.values\(\)\), names=list"):
        Reader(source)
    rows = Reader(lambda: zip(*source.values(), strict=True), names=list(source))
    assert values(rows, "x") == source["x"].tolist()

    np.savez(tmp_path / "a.npz", **source)
    with np.load(tmp_path / "a.npz") as loaded, pytest.warns(DataWarning, match="give the path"):
        Reader(loaded)
    assert values(Reader(tmp_path / "a.npz"), "x") == source["x"].tolist()


@pytest.mark.parametrize("meta", [False, True])
def test_a_loader_says_that_it_is_no_dataset(tmp_path, meta):
    loader = pytest.importorskip("headrace.torch").Loader
    data = pytest.importorskip("torch.utils.data")
    (tmp_path / "a.txt").write_text("1\n2\n")
    with pytest.raises(TypeError, match="do not wrap it"):
        next(iter(data.DataLoader(loader(tmp_path / "a.txt", "ints", meta=meta), batch_size=2)))

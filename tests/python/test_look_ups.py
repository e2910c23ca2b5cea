"""`sample`, `labels` and `keys`, against what epochs give."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from headrace import DataError, Field, Reader, Step

from tests.python.numbered import COUNT, IN_ORDER, NOISE, SEEKING, epoch, opener, plain, steps

AUGMENT = "decode_jpeg | random_resized_crop(16) | random_flip | normalize(imagenet)"


@pytest.mark.parametrize("kind", SEEKING + IN_ORDER)
@pytest.mark.parametrize("options", [{}, {"shuffle": True}, {"split": "0:0.5", "world_size": 2}])
def test_a_sample_is_what_its_epoch_gives_and_disturbs_none(kind, options, tmp_path):
    open_reader = opener(kind, tmp_path)
    whole = open_reader(noise=True, seed=4)
    noise = [epoch(whole, "noise") for _ in range(2)]
    expected = steps(open_reader(noise=True, seed=4, **options))
    reader, given = open_reader(noise=True, seed=4, **options), []
    rng = np.random.default_rng(0)

    def check(index, number):
        sample = reader.sample(index, number)
        assert (sample["id"].tolist(), sample["noise"].tolist()) == (index, noise[number][index])

    check(COUNT - 1, 1)
    check(COUNT - 1, 0)
    for batch in reader:
        given.append(plain(batch))
        check(int(rng.integers(COUNT)), int(rng.integers(2)))
    assert given == expected
    for wrong in (COUNT, -1):
        with pytest.raises(ValueError, match=f"there is no record {wrong}"):
            reader.sample(wrong)
    check(0, 0)


@pytest.mark.parametrize("shuffle", [False, True])
def test_in_a_mixture_it_is_the_first_draw(tmp_path, shuffle):
    for name, ids in (("a", range(5)), ("b", range(5, 16)), ("c", range(16, 19))):
        np.save(tmp_path / name, np.array(ids))
    chain = ["rename(data, id)", NOISE]
    reader = Reader(sorted(tmp_path.iterdir()), chain, weights=[3, 1, 2], shuffle=shuffle)
    for number in range(4):
        given = {}
        for batch in reader:
            given.setdefault(batch["id"].item(), []).append(batch["noise"].item())
        for index, noise in given.items():
            # A shuffle permutes an epoch's draws, so the first may come later.
            assert reader.sample(index, number)["noise"].item() in noise[: None if shuffle else 1]


def test_a_sample_has_no_batch_dimension(photos):
    reader = Reader(photos, AUGMENT, batch_size=12, meta=True)
    sample, batch = reader.sample(8), next(iter(reader))
    assert list(sample) == list(batch)
    assert (sample["image"].shape, sample["label"].shape) == ((3, 16, 16), ())
    assert (sample["_key"], sample["label"].item()) == (batch["_key"][8], 1)
    reader.close()
    for image in (
        sample["image"].numpy(),
        *(np.from_dlpack(sample["image"], copy=c) for c in (False, True)),
    ):
        np.testing.assert_array_equal(image, batch["image"].numpy()[8], strict=True)
    assert Reader(photos, "decode_jpeg").sample(3)["image"].shape == (48, 67, 3)


def test_a_loader_gives_torch_tensors(photos):
    torch = pytest.importorskip("torch")
    from headrace.torch import Loader

    loader = Loader(photos, AUGMENT, fields=["image", "label", "_valid"], batch_size=12)
    for ours, theirs in zip(loader.sample(9), next(iter(loader)), strict=True):
        assert torch.equal(ours, theirs[9])
    assert (loader.labels.tolist(), len(loader.keys)) == ([0] * 7 + [1] * 5, 12)


def test_ragged_filtered_and_bad_samples(sequences):
    path, rows = sequences
    reader = Reader(path, "ints | filter(min_length=2)")
    assert (reader.sample(3)["ids"].numpy().tolist(), reader.sample(4)) == (rows[3], None)
    with pytest.raises(DataError, match=r"ids\.txt:3: reshape"):
        Reader(path, "ints | reshape([])", on_error="skip").sample(2)


def test_the_exception_of_a_step_is_raised(numbers):
    def fail_on_50(number):
        if number == 50:
            raise KeyError("fifty")
        return number

    reader = Reader(numbers, [fail_on_50])
    with pytest.raises(KeyError, match="fifty"):
        reader.sample(50)
    with pytest.raises(KeyError, match="fifty"):
        epoch(reader, "data")


def test_the_only_pass_is_left_to_the_epoch():
    reader = Reader(iter([{"label": n} for n in range(5)]))
    with pytest.raises(ValueError, match="only once"):
        reader.sample(0)
    assert not hasattr(reader, "labels")
    assert epoch(reader, "label") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("kind", SEEKING + IN_ORDER)
@pytest.mark.parametrize("options", [{}, {"indices": [4, 9]}])
def test_keys_are_those_of_meta(kind, options, tmp_path):
    open_reader = opener(kind, tmp_path)
    keys = [key for batch in open_reader(meta=True) for key in batch["_key"]]
    reader = open_reader(**options)
    loop = iter(reader)
    given = next(loop)["id"].tolist()
    assert reader.keys == keys
    assert given + epoch(loop) == options.get("indices", list(range(COUNT)))


def test_labels_of_a_folder_need_no_file(photos, tmp_path):
    shutil.copytree(photos, tmp_path / "copy")
    reader = Reader(tmp_path / "copy", AUGMENT + " | one_hot(2, in=label)", split="0:0.5")
    shutil.rmtree(tmp_path / "copy")
    np.testing.assert_array_equal(reader.labels, np.repeat([0, 1], [7, 5]), strict=True)


def test_only_the_steps_that_lead_to_the_label_run(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        '{"x": 1, "kind": "b"}\n\n{"x": 2, "kind": "a"}\n{"x": 3, "kind": "c"}\n'
    )
    calls = []
    other = Step(lambda x: calls.append(x) or x, inputs=["x"])
    chain = ["json(x, kind)", other, "class_id(a, b, in=kind, out=label)"]
    with pytest.raises(DataError, match=r"a\.jsonl:4"):
        _ = Reader(tmp_path / "a.jsonl", chain).labels
    reader = Reader(tmp_path / "a.jsonl", chain, on_error="skip")
    calls.clear()
    assert (reader.labels.tolist(), calls) == ([1, -1, 0, -1], [])


def test_labels_of_tables_and_arrays(tmp_path):
    prices = np.random.default_rng(0).random(3000, np.float32)
    (tmp_path / "a.csv").write_text("x,y\n" + "".join(f"1,{price}\n" for price in prices))
    reader = Reader(tmp_path / "a.csv", "csv(label=y) | cache", batch_size=500)
    epoch(reader, "label")
    np.testing.assert_array_equal(reader.labels, prices, strict=True)
    assert reader.keys[-1] == f"{tmp_path}/a.csv:3001"

    several = np.arange(6000, dtype=np.int16).reshape(3000, 2)
    np.save(tmp_path / "y.npy", several)
    np.save(tmp_path / "x.npy", prices)
    reader = Reader([tmp_path / "x.npy", tmp_path / "y.npy"], names=["x", "label"])
    np.testing.assert_array_equal(reader.labels, several, strict=True)


@pytest.mark.parametrize("in_file", [False, True])
def test_labels_of_columns(tmp_path, in_file):
    table = pytest.importorskip("pyarrow").table({"x": [1.0, 2.0, 3.0], "label": ["b", "a", "b"]})
    pytest.importorskip("pyarrow.parquet").write_table(table, tmp_path / "a.parquet")
    source = tmp_path / "a.parquet" if in_file else table
    assert Reader(source).labels == [b"b", b"a", b"b"]
    reader = Reader(source, "class_id(a, b, in=label, out=label)")
    assert (reader.labels.tolist(), epoch(reader, "x")) == ([1, 0, 1], [1, 2, 3])
    assert not hasattr(Reader(source, "select(x)"), "labels")


def test_labels_of_a_zip_archive_need_no_member(photos, tmp_path):
    path = Path(shutil.make_archive(tmp_path / "a", "zip", photos))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    reader = Reader(path, AUGMENT)
    assert reader.labels.tolist() == [0] * 7 + [1] * 5
    with pytest.raises(DataError):
        list(reader)


def test_labels_of_a_manifest_need_no_file(tmp_path):
    (tmp_path / "a.csv").write_text("path,kind\n" + "".join(f"{n}.txt,{n % 2}\n" for n in range(8)))
    (tmp_path / "0.txt").write_text("1")
    chain = "csv(text=path, label=kind) | read_file | ints"
    reader = Reader(tmp_path / "a.csv", chain, split="0:0.5", stratify=True)
    assert (reader.labels.tolist(), reader.records) == ([0, 1] * 4, 4)


def test_missing_and_random_labels_are_explained(numbers):
    with pytest.raises(AttributeError, match=r"no labels: there is no field 'label'.*rename"):
        _ = Reader(numbers).labels
    draw = Step(lambda _, rng: rng.integers(9), outputs={"label": Field("int64")}, random=True)
    with pytest.raises(AttributeError, match="it is random"):
        _ = Reader(numbers, [draw]).labels

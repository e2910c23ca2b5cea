""".npz archives, against NumPy."""

import re

import numpy as np
import pytest
from headrace import DataError, Reader

from tests.support.samples import read

SAVERS = [np.savez, np.savez_compressed]
TYPES = ["?", "i1", "u1", "<i2", ">u2", ">i4", "<u4", "<i8", ">u8", "<f2", ">f4", "<f4", ">f8"]


def advised_format(text):
    return re.search(r"npz\([^)]*\)", text)[0]


@pytest.mark.parametrize("save", SAVERS)
@pytest.mark.parametrize("seed", range(6))
def test_random_archives_equal_numpy(tmp_path, save, seed):
    rng = np.random.default_rng(seed)
    kinds = {
        name: (rng.choice(TYPES), tuple(rng.integers(1, 9, rng.integers(0, 4))))
        for name in ("z", "a b", "é", "m")
    }
    paths = [tmp_path / f"{i}.npz" for i in range(3)]
    for path, rows in zip(paths, (300, 0, 7), strict=True):
        arrays = {
            name: rng.integers(0, 100, (rows, *kinds[name][1])).astype(
                kinds[name][0], order=rng.choice(["C", "F"])
            )
            for name in rng.permutation(list(kinds))
        }
        save(path, **arrays)
    options = {"shuffle": True, "meta": True, "buffer_type": ("read", "mmap")[seed % 2]}
    with Reader(tmp_path, batch_size=400, **options) as reader:
        (batch,) = reader
    assert [name for name in batch if name[0] != "_"] == np.load(paths[0]).files
    order = batch["_index"].numpy()
    assert sorted(order) == list(range(307)) != order.tolist()
    for name in kinds:
        wanted = np.concatenate([np.load(path)[name] for path in paths])[order]
        wanted = wanted.astype(wanted.dtype.newbyteorder("="))
        np.testing.assert_array_equal(batch[name].numpy(), wanted, strict=True)


def test_an_array_of_many_pieces(dump, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (50, 100_000), np.uint8)
    x = np.concatenate([noise, np.zeros_like(noise), np.zeros_like(noise)])
    np.savez_compressed(tmp_path / "a.npz", x=x)
    np.testing.assert_array_equal(dump(tmp_path / "a.npz")["x"], x)


@pytest.mark.parametrize("name", ["arrays.npz", "arrays"])
def test_peek_shows_the_arrays(headrace, tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        np.savez(file, x=np.zeros((4, 3), np.float32), y=np.arange(4))
    printed = headrace("peek", tmp_path / name).stdout
    assert re.search(r"\bnpz\b", printed.replace(name, ""))
    assert "x: float32 [1,3]" in printed
    assert "y: int64 [1]" in printed
    assert headrace("check", tmp_path / name).stdout.startswith("4 good samples")


def test_unequal_lengths_are_refused_with_advice_that_works(tmp_path):
    np.savez(path := tmp_path / "a.npz", x_train=[1, 2], x_test=[5], y_train=[3, 4], y_test=[6])
    with pytest.raises(DataError, match='"x_train" has 2 rows, but "x_test" has 1') as refusal:
        read(path)
    got = read(path, format=advised_format(str(refusal.value)))
    assert got == {"x_train": [1, 2], "y_train": [3, 4]}
    assert list(read(path, format="npz(y_test, x_test)")) == ["y_test", "x_test"]
    with pytest.raises(DataError, match='no array "x"; it has "x_train", "x_test"'):
        read(path, format="npz(x)")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (np.array(["cat", "dog"]), "is not bool, an integer or a float"),
        (np.array([{}, []], object), "pickled"),
        (np.float32(3), "has no rows"),
        (np.zeros((2, 0)), "no elements"),
    ],
)
def test_what_cannot_be_a_field_is_named_and_stops_no_other(tmp_path, other, cause):
    np.savez(path := tmp_path / "a.npz", other=other, x=[1, 2])
    got = read(path)
    assert got == {"x": [1, 2]}
    assert cause in got.note()
    assert read(path, format=advised_format(got.note())).notes == []
    with pytest.raises(DataError, match=cause):
        read(path, format="npz(x, other)")


def test_the_first_eight_arrays_that_are_left_out_are_named(tmp_path):
    np.savez(path := tmp_path / "a.npz", x=[1, 2], **dict.fromkeys("abcdefghij", 0))
    note = read(path).note()
    assert re.findall(r'"(.)" is left out', note) == list("abcdefgh")
    assert note.count("so are others") == 1


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"x": [1.5]}, "has rows of x float64"),
        ({"x": [[1]]}, r"has rows of x int64\[1\]"),
        ({"y": [1]}, 'has no array "x"'),
        ({"x": [1], "y": [1]}, 'has an array "y"'),
    ],
)
def test_archives_that_disagree_are_refused_at_open(tmp_path, second, cause):
    np.savez(tmp_path / "a.npz", x=[1])
    np.savez(tmp_path / "b.npz", **second)
    with pytest.raises(DataError, match=rf"b\.npz: {cause}"):
        Reader(tmp_path)


@pytest.mark.parametrize("save", SAVERS)
def test_a_damaged_archive_is_one_bad_record(tmp_path, save):
    for name in "ab":
        save(tmp_path / f"{name}.npz", x=np.random.default_rng(0).random((2, 5000)))
    content = bytearray((tmp_path / "a.npz").read_bytes())
    content[50_000] ^= 1
    (tmp_path / "a.npz").write_bytes(content)
    # An array that is read in place is checked only on request.
    verify = save is np.savez
    with pytest.raises(DataError, match=r'a\.npz: the array "x": .*(CRC-32|corrupt)'):
        read(tmp_path, verify=verify)
    assert len(read(tmp_path, verify=verify, on_error="skip")["x"]) == 2


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({"format": 'npz(max_bytes="3M")'}, "max_bytes"),
        ({"memory_limit": 12 << 20}, "memory_limit"),
    ],
)
def test_only_inflated_arrays_count_against_the_limit(tmp_path, options, limit):
    for save in SAVERS:
        for name in "ab":
            save(tmp_path / f"{save.__name__}-{name}.npz", x=np.zeros((32, 1 << 16), np.uint8))
    for source, records in [("savez-*", 64), ("savez_compressed-a.npz", 32)]:
        with Reader(tmp_path / source, **options) as reader:
            assert reader.records == records
    with pytest.raises(ValueError, match=f"inflate to more than .*{limit}"):
        Reader(tmp_path / "savez_compressed-*", on_error="skip", **options)

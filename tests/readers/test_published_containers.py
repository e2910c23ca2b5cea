"""Containers and arrays that others wrote give the values that are listed with them."""

import json
import zlib

import numpy as np
import pytest
from pytest import approx

GLOBAL = {"shuffle": True, "shuffle_mode": "global", "meta": True}


@pytest.fixture
def listed(real_data):
    """`listed(pattern, count)` gives each matching file and its values."""
    listing = json.loads(real_data("formats/expected.json").read_text())

    def find(pattern, count):
        root = real_data("formats")
        paths = sorted(root.glob(pattern))
        assert len(paths) == count
        return [(path, listing[str(path.relative_to(root))]["expected"]) for path in paths]

    return find


def test_npy(listed, dump):
    for path, values in listed("npy/*", 10):
        data, wanted = dump(path, batch_size=7)["data"], np.load(path)
        assert data.dtype == wanted.dtype.newbyteorder("=")
        np.testing.assert_array_equal(data, np.atleast_1d(wanted))
        assert data[np.isfinite(data)].sum(dtype=np.float64) == approx(values["finite_sum"])


def test_idx(listed, dump):
    for path, values in listed("idx/*", 3):
        data = dump(path, batch_size=64)["data"]
        assert (data.dtype, list(data.shape)) == (np.uint8, values["shape"])
        assert data.sum() == values["sum"]
        if data.ndim == 1:
            assert data[:5].tolist() == values["first_labels"]
        else:
            assert data[0].sum() == values["first_image_sum"]


def test_cifar(listed, dump, headrace):
    ((path, values),) = listed("cifar10/*.bin", 1)
    arrays = dump(path.parent, batch_size=10)
    assert arrays["image"].shape == (values["records"], 32, 32, 3)
    assert arrays["image"].sum(axis=(0, 1, 2)).tolist() == values["rgb_sums"]
    assert arrays["image"][0, 0, 0].tolist() == values["first_pixel_rgb"]
    assert arrays["label"][:5].tolist() == values["first_labels"]
    assert arrays["label"].sum() == values["label_sum"]
    ((_, meta),) = listed("cifar10/*.txt", 1)
    assert headrace.json("peek", path)["classes"] == meta["names"]


def check_tokens(data, values):
    assert (data.dtype, data.size) == (values["dtype"], values["tokens"])
    assert (data.max(), data.sum()) == (values["max"], values["sum"])
    assert data.ravel()[:6].tolist() == values["first"]


def test_megatron(listed, dump):
    pairs = zip(listed("megatron/*.bin", 2), listed("megatron/*.idx", 2), strict=True)
    for (data_path, tokens), (index_path, index) in pairs:
        for path in (data_path, index_path):
            arrays = dump(path, batch_size=5)
            check_tokens(arrays["data"], tokens)
            lengths = np.diff(arrays["data.lod0"])
            assert len(lengths) == index["sequences"]
            assert lengths[:5].tolist() == index["first_lengths"]


def test_tokens(listed, dump):
    ((path, values),) = listed("tokens/*", 1)
    check_tokens(dump(path, format="tokens(uint16, window=60)", batch_size=64)["data"], values)


def test_mxnet(listed, dump):
    for path, values in listed("recordio/*.rec", 3):
        index = path.with_suffix(".idx")
        ways = [(path, {}), (path, GLOBAL)] + [(index, {})] * index.exists()
        for source, flags in ways:
            arrays = dump(source, batch_size=3, **flags)
            labels = arrays.rows("label") if "label.lod0" in arrays else arrays["label"][:, None]
            order = arrays.get("_index", range(values["records"]))
            assert sorted(order) == list(range(values["records"]))
            for number, data, label in zip(order, arrays.records(), labels, strict=True):
                assert zlib.crc32(data) == values["each"][number]["content_crc32"]
                assert label.tolist() == approx(values["each"][number]["labels"])
    for path, values in listed("recordio/*.idx", 2):
        keys = dump(path, meta=True).records("_key")
        assert [int(key.rsplit(b":")[-1]) for key in keys] == values["keys"]


def test_tfrecord(listed, dump):
    for path, values in listed("tfrecord/*", 8):
        for flags in [{}] + [GLOBAL] * (not values["gzip"]):
            records = dump(path, batch_size=16, **flags).records()
            assert len(records) == values["records"]
            assert sum(map(len, records)) == values["payload_bytes"]


def test_webdataset(listed, dump):
    for path, values in listed("webdataset/*", 7):
        for flags in [{"meta": True}] + [GLOBAL] * (path.suffix == ".tar"):
            arrays = dump(path, batch_size=16, **flags)
            keys = dict(zip(arrays["_index"], arrays.records("_key"), strict=True))
            assert len(keys) == values["samples"]
            assert keys[0].decode() == values["first_key"]
            assert keys[len(keys) - 1].decode() == values["last_key"]
            for extension, size in values["bytes_by_extension"].items():
                assert len(arrays[extension]) == size
            if "label_sum" in values:
                assert sum(map(int, arrays.records("cls"))) == values["label_sum"]


def test_recordio_from_go(real_data, dump):
    def records(name):
        return dump(real_data(f"fluid/recordio_go/{name}")).records()

    assert records("test_recordio_creator.dat") == [b"%d" % i for i in range(10)]
    assert records("test_reader_recordio.dat") == [b"(I1\nI2\nI3\ntp1\n.", b"(I4\nI5\nI6\ntp1\n."]
    housing = records("uci_houseing_test-00000")
    assert (len(housing), sum(map(len, housing))) == (102, 52866)


@pytest.mark.parametrize("flags", [{}, GLOBAL])
def test_recordio_from_fluid(real_data, dump, flags):
    def read(name, fields):
        path = real_data(f"fluid/recordio_fluid_generated/{name}.recordio")
        return dump(path, parser_chain=f"lod_tensors({fields})", batch_size=16, **flags)

    for name, count, total in [
        ("uci_train.snappy", 404, 9767.0),
        ("uci_test.snappy", 102, 1634.6),
        ("uci_test.plain", 102, 1634.6),
    ]:
        arrays = read(name, "x, y, batched=true")
        assert arrays["x"].shape == (count, 13)
        assert arrays["y"].sum(dtype=np.float64) == approx(total)
    slots = read("four_slots_lod.snappy", "a, b, c, d")
    rows = zip(*(slots.rows(name) for name in "abcd"), strict=True)
    lines = [" ".join(str(n) for v in row for n in [len(v), *v.ravel()]) for row in rows]
    assert sorted(lines) == real_data("fluid/multislot/four_slots.txt").read_text().splitlines()
    assert read("noise.snappy", "noise")["noise"].size == 4096

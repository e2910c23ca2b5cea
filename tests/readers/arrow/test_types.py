"""Columns of every Arrow type give what pyarrow says that they hold, through the C API."""

import ctypes as c
import decimal
import io
import itertools
import math
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.readers.arrow.random_tables import FILL, draw_table, expected_fields

pa = pytest.importorskip("pyarrow")

OPENER = """
#include <headrace/headrace.h>
hr_reader *hr_open_stream(hr_options *options, struct ArrowArrayStream *stream, hr_error *err)
{
    hr_options_struct(options)->arrow = &(hr_arrow_source){sizeof(hr_arrow_source), stream};
    hr_options_struct(options)->error = err;
    return hr_reader_open(hr_options_struct(options));
}
"""


class ReadError(Exception):
    pass


class Error(c.Structure):
    _fields_ = (("status", c.c_int), ("message", c.c_char * 1020))


class Library:
    def __init__(self, path):
        self.library = c.CDLL(path)

    def __call__(self, name, *arguments, gives=c.c_int):
        function = getattr(self.library, "hr_" + name)
        function.restype = gives
        return function(*(c.c_void_p(a) if isinstance(a, int) else a for a in arguments))

    def rows(self, tensor):
        longs = c.POINTER(c.c_int64)
        shape = self("tensor_shape", tensor, gives=longs)[: self("tensor_rank", tensor)]
        dtype = np.dtype(self("dtype_name", self("tensor_dtype", tensor), gives=c.c_char_p))
        start = self("tensor_data", tensor, gives=c.c_void_p)
        data = c.string_at(start, math.prod(shape) * dtype.itemsize) if start else b""
        items = np.frombuffer(data, dtype).reshape(shape).tolist()
        for level in reversed(range(self("tensor_lod_levels", tensor))):
            count = c.c_size_t()
            offsets = self("tensor_lod", tensor, level, c.byref(count), gives=longs)
            items = [items[a:b] for a, b in itertools.pairwise(offsets[: count.value])]
        return items

    def read(self, data, **given):
        """Each field's rows, as nested lists."""
        capsule = data.__arrow_c_stream__()
        unwrap = c.PYFUNCTYPE(c.c_size_t, c.py_object, c.c_char_p)
        stream = unwrap(("PyCapsule_GetPointer", c.pythonapi))(capsule, b"arrow_array_stream")
        error, options = Error(), self("options_create", gives=c.c_void_p)
        for name, value in {"batch_size": 13, **given}.items():
            assert not self("options_set", options, name.encode(), str(value).encode(), None)
        reader = self("open_stream", options, stream, c.byref(error), gives=c.c_void_p)
        self("options_free", options)
        fields, batch = {}, c.c_void_p()
        while reader and not self("reader_next", reader, c.byref(batch), c.byref(error)):
            for i in range(self("batch_field_count", batch)):
                name = self("batch_field_name", batch, i, gives=c.c_char_p)
                tensor = self("batch_get", batch, name, gives=c.c_void_p)
                fields.setdefault(name.decode(), []).extend(self.rows(tensor))
            self("batch_release", batch)
        self("reader_close", reader)
        if error.status:
            raise ReadError(error.message.decode())
        return fields


@pytest.fixture(scope="module")
def read(headrace, tmp_path_factory):
    built, opener = headrace.path.parent, tmp_path_factory.mktemp("arrow") / "opener.so"
    include = Path(__file__).resolve().parents[3] / "include"
    flags = [f"-I{include}", f"-L{built}", f"-Wl,-rpath,{built}", "-lheadrace", "-o", opener]
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", *flags], input=OPENER.encode(), check=True
    )
    return Library(opener).read


@pytest.mark.parametrize("seed", range(4))
def test_nested_sliced_and_encoded_columns_with_nulls(read, seed):
    table, kinds = draw_table(random.Random(seed), 60)
    assert read(table, format=f"arrow(fill={FILL})") == expected_fields(table, kinds)


def test_times_maps_decimals_and_lone_arrays(read):
    kinds = [pa.date32(), pa.date64(), pa.time32("s"), pa.time64("ns"), pa.duration("ms")]
    for kind in [*kinds, pa.timestamp("us"), pa.timestamp("s", "Europe/Oslo")]:
        assert read(pa.chunked_array([pa.array([0, 86], kind)])) == {"data": [0, 86]}
    pairs = pa.array([[(1, 0.5), (2, 2.0)], None], pa.map_(pa.int8(), pa.float32()))
    assert read(pa.table({"m": pairs})) == {"m.key": [[1, 2], []], "m.value": [[0.5, 2], []]}
    assert read(pa.table({"price": [decimal.Decimal("-1.10")]})) == {"price": [-1.1]}
    assert read(pa.table({"empty": [[], []]})) == {"empty": [[], []]}


def test_null_numbers_without_a_fill(read):
    table = pa.table({"f": [1.5, None, 3, 4], "n": [[1], [], [2, None], [3]]})
    assert read(table, format="arrow(f)")["f"] == pytest.approx([1.5, math.nan, 3, 4], nan_ok=True)
    assert read(table, on_error="skip")["n"] == [[1], [], [3]]
    for format in ("arrow", "arrow(fill=0.5)"):
        with pytest.raises(ReadError, match=r"arrow: row 2: column 'n' has a null.*fill=0"):
            read(table, format=format)
    with pytest.raises(ReadError, match="uint8 cannot hold"):
        read(pa.table({"u": pa.array([None], pa.uint8())}), format="arrow(fill=-1)")


def test_columns_that_no_step_reads_still_shape_the_stream(read):
    rows = range(3000)
    table = pa.table(
        {
            "id": list(rows),
            "text": ["x" * (row * 7 % 500) for row in rows],
            "flag": [row % 2 == 0 for row in rows],
            "holes": [[row, None if row % 97 == 0 else 1] for row in rows],
        }
    )
    options = {"shuffle": 1, "buffer_bytes": 50000, "on_error": "skip", "max_record_bytes": 480}
    ids = read(table, **options)["id"]
    assert 2000 < len(ids) < 2900
    assert read(table, parser_chain="select(id)", **options) == {"id": ids}
    with pytest.raises(ReadError, match="row 0: column 'holes' has a null"):
        read(table, parser_chain="select(id)")


def test_columns_that_cannot_be_tensors_are_refused_unless_left_out(read):
    span = pa.MonthDayNano([1, 2, 3])
    table = pa.table({"span": [span], "deep": [[[[[[1]]]]]], "id": [7]})
    with pytest.raises(ReadError, match=r"'span' is an interval.*drop='span'"):
        read(table)
    with pytest.raises(ReadError, match="'deep' is nested too deeply"):
        read(table, format="arrow(drop='span')")
    assert read(table, format="arrow(drop=[span, deep])") == {"id": [7]}
    with pytest.raises(ReadError, match="'id' occurs twice"):
        read(pa.table([[1], [2]], names=["id", "id"]))


def test_binary_columns_feed_the_image_and_text_parsers(read):
    pixels = np.random.default_rng(0).integers(256, size=(3, 4, 5, 3), dtype=np.uint8)
    images = []
    for one in pixels:
        Image.fromarray(one).save(file := io.BytesIO(), "PNG")
        images.append({"bytes": file.getvalue(), "path": None})
    table = pa.table(
        {"image": images, "breed": pa.array(["pug", "akita", "pug"]).dictionary_encode()}
    )
    chain = "decode_image(in=image.bytes) | class_id(akita, pug, in=breed)"
    fields = read(table, format="arrow(image.bytes, breed)", parser_chain=chain)
    assert fields == {"image": pixels.tolist(), "breed": [1, 0, 1]}

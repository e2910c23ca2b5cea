"""tf.Example records, encoded here from the protobuf layout and by TensorFlow."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bench.inputs.fashion import masked_crc32c


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def field(number, payload):
    return bytes([number << 3 | 2]) + varint(len(payload)) + payload


def feature(values, packed=True):
    """None gives a Feature without a list, and [] an empty list of integers."""
    if values is None:
        return b""
    if values and isinstance(values[0], bytes):
        return field(1, b"".join(field(1, value) for value in values))
    floats = values and isinstance(values[0], float)
    items = [struct.pack("<f", value) if floats else varint(value) for value in values]
    tag = b"\x0d" if floats else b"\x08"
    body = field(1, b"".join(items)) if packed else b"".join(tag + item for item in items)
    return field(2 if floats else 3, body)


def entries(messages):
    return b"".join(field(1, field(1, name.encode()) + field(2, body)) for name, body in messages)


def example(packed=True, **features):
    return field(1, entries((name, feature(values, packed)) for name, values in features.items()))


def feature_lists(**lists):
    return field(
        2, entries((n, b"".join(field(1, feature(s)) for s in steps)) for n, steps in lists.items())
    )


def tfrecord(*records):
    def checked(data):
        return data + struct.pack("<I", masked_crc32c([data])[0])

    return b"".join(checked(struct.pack("<Q", len(one))) + checked(one) for one in records)


def plain(rows):
    return [plain(row) for row in rows] if isinstance(rows, list) else rows.tolist()


@pytest.mark.parametrize("packed", [True, False])
def test_shapes_are_learnt(parse, packed):
    content = tfrecord(
        example(packed, n=[-1], v=[0.5, 1.0], ids=[1, 300, 2**63 - 1], s=[b"ab"], tags=[b"x", b""]),
        example(packed, tags=[b"yz"], s=[b""], ids=[], v=[2.0, 3.0], n=[7], unused=[1]),
    )
    arrays = parse(content, "tf_example(n, v, ids, s, tags)", ".tfrecord")
    assert arrays["n"].tolist() == [-1, 7]
    assert arrays["v"].tolist() == [[0.5, 1], [2, 3]]
    assert plain(arrays.rows("ids")) == [[1, 300, 2**63 - 1], []]
    assert arrays.records("s") == [b"ab", b""]
    assert plain(arrays.rows("tags")) == [[[*b"x"], []], [[*b"yz"]]]
    every = parse(content, "tf_example", ".tfrecord")
    assert plain(every.rows("n")) == [[-1], [7]]
    assert plain(every.rows("unused")) == [[], [1]]


def test_defaults(parse):
    content = tfrecord(example(n=[1], v=[0.5, 1.0], s=[b"a"]), example(n=None, s=None))
    arrays = parse(content, "tf_example(n, v, s, rare:int64, default=[-1, 9, b, 0])", ".tfrecord")
    assert arrays["n"].tolist() == [1, -1]
    assert arrays["v"].tolist() == [[0.5, 1], [9, 9]]
    assert arrays.records("s") == [b"a", b"b"]
    assert arrays["rare"].tolist() == [0, 0]


def test_sequence_example(parse):
    content = tfrecord(
        example(n=[1]) + feature_lists(ids=[[1, 2], [], [3]], xy=[[0.5, 1.0]], w=[[b"a", b"bc"]]),
        example(n=[2]),
    )
    arrays = parse(content, "tf_example(n, ids, xy:float32:2, w)", ".tfrecord")
    assert plain(arrays.rows("ids")) == [[[1, 2], [], [3]], []]
    assert plain(arrays.rows("xy")) == [[[0.5, 1]], []]
    assert plain(arrays.rows("w")) == [[[[*b"a"], [*b"bc"]]], []]
    cut = parse(content, "tf_example(ids) | truncate(2, keep=last)", ".tfrecord")
    assert plain(cut.rows("ids")) == [[[], [3]], []]


@pytest.mark.parametrize(
    ("record", "names", "parts"),
    [
        (example(n=[1])[:-1], "n", ["offset", "not a valid tf.Example"]),
        (b"plain text", "n", ["not a valid tf.Example"]),
        (example(n=[1.5]), "n", ["'n' holds float32, not int64"]),
        (example(m=[1]), "n", ["'n' is missing", "default="]),
        (example(n=[1, 2]), "n:int64:1", ["2 values, not 1", "n:ragged"]),
        (example(m=[1]), "nn", ["lack 'nn'", "did you mean 'n'"]),
        (example(n=[1]), "n:int32", ["use cast"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_says_what_is_wrong(refuse, record, names, parts):
    content = tfrecord(example(n=[0]), record)
    refuse(content, f"tf_example({names})", *parts, suffix=".tfrecord")


def test_a_late_feature_is_not_lost(refuse):
    content = tfrecord(example(n=[0])) * 1200 + tfrecord(example(n=[0], late=[1]))
    refuse(content, "tf_example", '"late"', suffix=".tfrecord")


def test_reads_what_tensorflow_writes(dump, tmp_path):
    tf = pytest.importorskip("tensorflow")
    rng = np.random.default_rng(1)
    ids = [rng.integers(-(2**63), 2**63 - 1, n) >> rng.integers(0, 63, n) for n in range(40)]
    steps = [rng.standard_normal((n % 5, 3), np.float32) for n in range(40)]
    path = tmp_path / "written.tfrecord"
    with tf.io.TFRecordWriter(str(path)) as writer:
        for own_ids, own_steps in zip(ids, steps, strict=True):
            message = tf.train.SequenceExample()
            message.context.feature["ids"].int64_list.value.extend(own_ids)
            for step in own_steps:
                message.feature_lists.feature_list["xyz"].feature.add().float_list.value.extend(
                    step
                )
            writer.write(message.SerializeToString())
    arrays = dump(path, parser_chain="tf_example", batch_size=16)
    assert plain(arrays.rows("ids")) == plain(ids)
    assert_array_equal(arrays["xyz"], np.concatenate(steps).ravel())
    assert_array_equal(np.diff(arrays["xyz.lod0"]), [len(one) for one in steps])

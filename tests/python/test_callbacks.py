"""Python functions as steps, and generators as sources."""

import io
import json

import numpy as np
import pytest
from headrace import DataError, Field, Reader, Step
from PIL import Image

from tests.support.waiting import simulate_latency

CROP = "decode_jpeg | center_crop(8)"


def column(reader, field="data"):
    return [value for batch in reader for value in batch[field].tolist()]


def test_a_function_sits_between_native_steps(photos):
    def mirror(image):
        return image[:, ::-1]

    wanted = column(Reader(photos, f"{CROP} | random_flip(p=1) | normalize"), "image")
    reader = Reader(photos, [CROP, mirror, "normalize"], batch_size=5, threads=3)
    assert column(reader, "image") == wanted


def test_a_function_may_decode(photos):
    def decode(data):
        return Image.open(io.BytesIO(data))

    step = Step(decode, "data", {"image": Field("uint8", [None, None, 3])})
    ours = column(Reader(photos, [step, "center_crop(8)"], batch_size=5), "image")
    assert ours == column(Reader(photos, CROP), "image")


def test_several_fields_go_in_and_out(sequences):
    path, rows = sequences
    split = Step(
        lambda ids: {"text": json.dumps(ids.tolist()), "rest": ids[1:], "head": ids[0]},
        outputs={"head": Field("int32"), "rest": Field("int16", ragged=True), "text": Field(bytes)},
    )
    add = Step(lambda head, rest: (head + 1, rest + head), ["head", "rest"])
    (batch,) = Reader(path, ["ints", split, add], batch_size=10)
    assert batch["head"].tolist() == [row[0] + 1 for row in rows]
    assert batch["rest"].tolist() == [[n + row[0] for n in row[1:]] for row in rows]
    assert [json.loads(text) for text in batch["text"].tolist()] == rows
    assert batch["rest"].dtype == "int16"


def test_none_drops_and_data_error_skips(numbers):
    def sieve(n):
        if n % 3 == 1:
            raise DataError(f"{n} is bad")
        return None if n % 3 else n

    skips = []
    reader = Reader(numbers, sieve, on_error="skip", on_skip=skips.append, batch_size=7)
    assert column(reader) == list(range(0, 100, 3))
    assert [message.split(": ")[-1] for message in skips] == [
        f"{n} is bad" for n in range(1, 100, 3)
    ]


def test_random_steps_do_not_depend_on_threads(numbers):
    step = Step(lambda n, rng: rng.integers(1 << 60), random=True)
    reader = Reader(numbers, step, threads=1)
    first = column(reader)
    assert first == column(Reader(numbers, step, threads=4, batch_size=9)) != column(reader)
    assert len(set(first)) == 100


def test_an_exception_arrives_as_itself_and_in_order(numbers):
    def fail_late(n):
        return n if n < 50 else {}[int(n)]

    reader, seen = Reader(numbers, fail_late, threads=3, on_error="skip"), []
    for _ in range(2):
        with pytest.raises(KeyError) as caught:
            seen.extend(batch["data"].tolist()[0] for batch in reader)
        assert caught.value.args == (50,)
        assert "numbers.npy" in caught.value.__notes__[0]
        assert caught.traceback[-1].name == "fail_late"
    assert seen == 2 * list(range(50))


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (lambda n: 0.5, r"float64 \[\], and does not fit .*int64.*Step"),
        (lambda n: [n, n], r"int64 \[2\]"),
        (lambda n: (n, n), "2 values"),
        (lambda n: {"other": n}, "other"),
        (Step(lambda n: 256, outputs={"byte": Field("uint8")}), "does not fit"),
        (Step(abs, "missing"), "missing"),
    ],
)
def test_what_does_not_fit_is_refused(numbers, step, words):
    with pytest.raises(ValueError, match=words):
        list(Reader(numbers, step))


def test_the_statistics_show_what_python_costs(numbers):
    def nap(n):
        simulate_latency(0.001)
        return n

    def samples():
        yield from map(nap, range(100))

    for reader, stage in ((Reader(numbers, [abs, nap]), "python:nap"), (Reader(samples), "read")):
        list(reader)
        assert dict(reader.stats().stages)[stage] > 0.05


def test_a_state_does_not_depend_on_other_readers(numbers):
    first, second = (Reader(numbers, [abs, abs]) for _ in range(2))
    next(iter(first))
    second.load_state_dict(first.state_dict())
    assert column(second) == list(range(1, 100))


def test_a_generator_of_every_kind_of_value():
    def samples():
        reused = np.zeros((2, 3), np.float16)
        for n in range(2500):
            reused[:] = n % 100
            yield {
                "n": n,
                "half": n / 2,
                "odd": n % 2 == 1,
                "text": "é" * (n % 3),
                "ids": [n] * ((n + 1) % 4),
                "pairs": [[n, 1]] * ((n + 1) % 3),
                "grid": reused,
            }

    batches = list(Reader(samples, batch_size=999))
    assert {name: tensor.dtype for name, tensor in batches[0].items()} == {
        **dict.fromkeys(["n", "ids", "pairs"], "int64"),
        **{"half": "float32", "odd": "bool", "text": "uint8", "grid": "float16"},
    }
    for name in ("n", "half", "odd", "ids", "pairs"):
        assert column(batches, name) == [sample[name] for sample in samples()]
    assert column(batches, "text") == [sample["text"].encode() for sample in samples()]
    assert column(batches, "grid") == [sample["grid"].tolist() for sample in samples()]


def test_a_generator_feeds_the_image_steps(photos):
    def samples():
        for path in sorted(photos.glob("*/*.jpg")):
            yield path.read_bytes(), int(path.parent.name == "dog")

    for field in ("image", "label"):
        assert column(Reader(samples, CROP), field) == column(Reader(photos, CROP), field)


def test_a_function_has_many_epochs_and_an_iterator_one():
    reader = Reader(lambda: range(300), shuffle=True, batch_size=64)
    first, second = column(reader), column(reader)
    assert sorted(first) == sorted(second) == list(range(300))
    assert first == column(Reader(lambda: range(300), shuffle=True, threads=1)) != second
    reader = Reader((n, -n) for n in range(5))
    assert column(reader, "label") == [0, -1, -2, -3, -4]
    with pytest.raises(ValueError, match="once"):
        list(reader)


def test_a_schema_names_and_types_the_values():
    schema = {"ids": Field("int32", ragged=True), "weight": Field("float64")}
    (batch,) = Reader([([], 1), (np.arange(2), 2.5)], schema=schema, batch_size=2)
    assert (batch["ids"].tolist(), batch["ids"].dtype) == ([[], [0, 1]], "int32")
    assert batch["weight"].tolist() == [1, 2.5]
    assert list(next(iter(Reader([(1, 2, 3)], names=["a", "b", "c"])))) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        ([1, 2.5], "sample 1: 'data' is float64"),
        ([np.zeros(2), np.zeros(3)], "sample 1.*schema"),
        ([{"a": 1}, {"b": 1}], "sample 1 has"),
        ([[], [1]], "sample 0.*schema"),
        ([(1, 2, 3)], "names"),
        ([], "no sample"),
    ],
)
def test_samples_that_disagree_are_refused(samples, words):
    with pytest.raises(ValueError, match=words):
        list(Reader(lambda: samples))


def test_a_generators_exception_follows_its_samples():
    def samples():
        yield from range(10)
        raise ZeroDivisionError("here")

    seen = []
    with pytest.raises(ZeroDivisionError, match="here"):
        seen.extend(batch["data"].tolist()[0] for batch in Reader(samples))
    assert seen == list(range(10))


def test_a_mask_stays_a_mask_when_a_step_renumbers_its_classes(tmp_path):
    mask = Image.fromarray(np.kron(np.eye(4, dtype=np.uint8) * 200, np.ones((9, 9), np.uint8)))
    mask.save(tmp_path / "0.png")
    chain = ["decode_mask", lambda classes: classes // 2, "resize(7, 7)"]
    found = next(iter(Reader(tmp_path, chain)))["mask"].numpy()[0]
    assert (found == np.asarray(mask.resize((7, 7), Image.Resampling.NEAREST)) // 2).all()

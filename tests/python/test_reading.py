"""headrace.Reader: options, epochs, states and errors."""

import http.server
import json
import os
import pickle
import shutil
import threading

import numpy as np
import pytest
from headrace import Context, DataError, DataWarning, Reader, low_level_reader

TRAIN = "decode_jpeg | random_resized_crop(16) | random_flip | normalize(imagenet)"


def values(batches, field="data"):
    return [value for batch in batches for value in batch[field].tolist()]


def order(path, epoch, **options):
    with Reader(path, shuffle=True, batch_size=10, **options) as reader:
        reader.set_epoch(epoch)
        return values(reader)


def test_batches_are_those_of_the_command(photos, dump):
    options = {"batch_size": 5, "shuffle": True, "seed": 2**64 - 1}
    wanted = dump(photos, parser_chain=TRAIN, **options)
    for chain in (TRAIN, TRAIN.split("|")):
        batches = list(low_level_reader(photos, parser_chain=chain, **options))
        assert [len(batch["label"]) for batch in batches] == [5, 5, 2]
        for field in ("image", "label"):
            assert np.array_equal(np.concatenate([b[field] for b in batches]), wanted[field])


def test_sources_are_paths_of_any_kind_and_lists_of_them(numbers):
    for source in (numbers, str(numbers), os.fsencode(numbers), [numbers], (str(numbers),)):
        assert values(Reader(source, batch_size=np.int32(64))) == list(range(100))
    assert values(Reader(sources=[numbers, numbers], limit=102))[98:] == [98, 99, 0, 1]
    zipped = next(iter(Reader([numbers, numbers], names=("a", "b"), shuffle=np.True_)))
    assert zipped["a"].tolist() == zipped["b"].tolist()
    mixed = Reader([numbers, numbers], weights=[0.25, 0.75], meta=True, batch_size=8)
    assert len(next(iter(mixed))["data"]) == 8


def test_keys_are_strings_that_open_their_files(tmp_path, photos):
    for name in (b"\xff not utf-8.jpg", "café.jpg".encode()):
        shutil.copy(photos / "cat" / "0.jpg", os.fsencode(tmp_path) + b"/" + name)
    (batch,) = Reader(tmp_path, meta=True, batch_size=2)
    assert [os.path.basename(key) for key in batch["_key"]] == ["café.jpg", "\udcff not utf-8.jpg"]
    assert all(os.path.isfile(tmp_path / key) for key in batch["_key"])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch_size": 30},
        {"batch_size": 30, "last_batch": "drop"},
        {"batch_size": 30, "epochs": 3},
        {"batch_size": 7, "split": "0:0.5", "limit": 45},
        {"batch_size": 33, "rank": 2, "world_size": 3, "on_error": "skip"},
    ],
)
def test_len_counts_the_batches_of_a_loop(numbers, options):
    reader = Reader(numbers, **options)
    assert len(reader) == sum(1 for _ in reader) > 0


def test_there_is_no_len_where_only_reading_would_tell(numbers, sequences):
    for reader in (
        Reader(numbers, epochs="forever"),
        Reader(numbers, on_error="skip"),
        Reader(sequences[0], "ints"),
        Reader(sequences[0], "ints", meta=True, on_error="skip", world_size=1, bucket_by="ids"),
        Reader(sequences[0], "ints | filter(min_length=2)", meta=True),
    ):
        assert reader
        with pytest.raises(TypeError, match="no len"):
            len(reader)


def test_each_loop_takes_the_next_epoch_also_after_a_break(numbers):
    reader = Reader(numbers, shuffle=True, batch_size=10)
    iter(reader)
    assert values(reader) == order(numbers, 0) != order(numbers, 1)
    assert values([next(iter(reader))]) == order(numbers, 1)[:10]
    assert values(batch for _, batch in zip(range(10), reader, strict=False)) == order(numbers, 2)
    assert values(reader) == order(numbers, 3)
    next(iter(reader))
    reader.set_epoch(1)
    assert (reader.epoch, values(reader), reader.epoch) == (1, order(numbers, 1), 2)


def test_an_overtaken_loop_says_so(numbers):
    reader = Reader(numbers)
    first = iter(reader)
    next(first)
    next(iter(reader))
    with pytest.raises(RuntimeError, match="this loop is over"):
        next(first)


@pytest.mark.parametrize("taken", [0, 1, 3])
@pytest.mark.parametrize("names_the_epoch", [False, True])
def test_a_state_continues_with_the_same_pixels(photos, taken, names_the_epoch):
    def pixels(batches):
        return [bytes(batch["image"]) for batch in batches]

    reader = Reader(photos, TRAIN, batch_size=4, shuffle=True, threads=2)
    reader.set_epoch(5)
    loop = iter(reader)
    for _ in range(taken):
        next(loop)
    state = json.dumps(reader.state_dict())
    other = Reader(photos, TRAIN, batch_size=4, shuffle=True, threads=1)
    next(iter(other))
    other.load_state_dict(json.loads(state))
    if names_the_epoch:
        other.set_epoch(5)
    rest = pixels(other)
    assert len(rest) == 3 - taken
    assert rest == pixels(loop)
    assert pixels(other) == pixels(reader)


def test_a_foreign_state_is_refused(numbers):
    reader = Reader(numbers, shuffle=True, seed=1)
    with pytest.raises(ValueError, match="seed"):
        reader.load_state_dict(Reader(numbers, shuffle=True, seed=2).state_dict())
    for state in ({}, None, {"headrace": 3}, {"headrace": "x"}):
        with pytest.raises(ValueError, match="state"):
            reader.load_state_dict(state)


def test_classes_statistics_and_repr(photos):
    with Reader(photos, TRAIN, batch_size=5, context=Context(3)) as reader:
        assert (reader.classes, reader.records) == (["cat", "dog"], 12)
        list(reader)
        stats = reader.stats()
        assert (stats.format, stats.threads, stats.batches, stats.samples) == ("folder", 3, 3, 12)
        assert any("decode_jpeg" in name and seconds > 0 for name, seconds in stats.stages)
        assert all(word in repr(reader) for word in (TRAIN, "batch_size=5", "12 records"))
    assert "closed" in repr(reader)
    with pytest.raises(ValueError, match="closed"):
        next(iter(reader))
    reader.close()
    assert values(Reader(photos, classes=("dog", "cat")), "label") == [1] * 7 + [0] * 5


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        ({"source": "no/such/file"}, FileNotFoundError, "no/such/file"),
        ({"source": None}, ValueError, "a source is needed"),
        ({"source": []}, ValueError, "a source is needed"),
        ({"source": 3}, TypeError, "a source is"),
        ({"source": {"a", "b"}}, TypeError, "order"),
        ({"source": "a\0b"}, ValueError, "null"),
        ({"batchsize": 2}, TypeError, "batch_size"),
        ({"format": "coco", "masks": True}, TypeError, r'write format="coco\(masks=true\)"$'),
        ({"root": "a/b", "format": "coco(crowd=true)"}, TypeError, r'"coco\(root=\.\.\.\)"$'),
        ({"format": "text", "masks": True}, TypeError, "the options are"),
        ({"format": "coco(", "masks": True}, TypeError, "the options are"),
        ({"format": "coco", "batchsize": 2}, TypeError, "did you mean 'batch_size'"),
        ({"batch_size": -1}, ValueError, "batch_size"),
        ({"batch_size": 2.5}, ValueError, "whole number"),
        ({"batch_size": [2]}, TypeError, "batch_size"),
        ({"parser_chain": "decode_jpg"}, ValueError, "decode_jpeg"),
        ({"parser_chain": [3]}, TypeError, "a step is"),
        ({"parser": "./missing.so"}, (FileNotFoundError, RuntimeError), "missing.so"),
        ({"device": "cuda:999"}, RuntimeError, "cuda"),
        ({"context": 2}, TypeError, "Context"),
        ({"columns": ["a"]}, TypeError, "Parquet"),
    ],
)
def test_mistakes_raise_fitting_exceptions(photos, arguments, kind, words):
    with pytest.raises(kind, match=words):
        Reader(**{"source": photos, **arguments})


def test_a_urls_secrets_stay_out_of_repr():
    class Ranges(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(206)
            self.send_header("Content-Range", "bytes 0-1/2")
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"7\n")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        place = f"127.0.0.1:{server.server_port}/a.txt"
        with Reader([f"http://me:secret@{place}?token=secret"], "ints") as reader:
            assert values(reader, "ids") == [[7]]
            assert f"['http://{place}']" in repr(reader)
        server.shutdown()


def test_an_unordered_listing_and_pickling_are_refused(photos):
    with pytest.raises(TypeError, match="sorted"):
        Reader(photos.glob("*/*.jpg"))
    with pytest.raises(TypeError, match="each process"):
        pickle.dumps(Reader(photos))


@pytest.fixture
def spoiled(tmp_path):
    (tmp_path / "ids.txt").write_text("1\n2\n" + "x\n" * 12 + "3\n")
    return tmp_path / "ids.txt"


def test_bad_content_comes_after_the_batches_before_it(spoiled):
    loop = iter(Reader(spoiled, "ints"))
    assert values([next(loop), next(loop)], "ids") == [[1], [2]]
    with pytest.raises(DataError, match=r"ids.txt:3"):
        next(loop)


def test_skips_are_reported(spoiled):
    reader = Reader(spoiled, "ints", on_error="skip")
    with pytest.warns(DataWarning, match=r"skipped .*ids.txt:") as caught:
        assert values(reader, "ids") == [[1], [2], [3]]
    assert (len(caught), reader.stats().skipped) == (10, 12)
    messages = []
    list(Reader(spoiled, "ints", on_error="skip", on_skip=messages.append))
    assert len(messages) == 12


def test_another_thread_may_watch_and_close(numbers):
    reader, ended = Reader(numbers, epochs="forever"), []

    def consume():
        try:
            for _ in reader:
                pass
        except ValueError as error:
            ended.append(str(error))

    thread = threading.Thread(target=consume)
    thread.start()
    while reader.stats().batches < 50:
        pass
    reader.close()
    thread.join()
    assert ended == ["the reader is closed"]


def test_a_file_that_was_written_again_is_not_read_in_part(tmp_path):
    path = tmp_path / "ids.txt"
    path.write_text("1\n" * 5000)
    reader = Reader(path, "ints", batch_size=100)
    path.write_text("444\n" * 5000)
    with pytest.raises(OSError, match=r"ids\.txt: the file has grown"):
        list(reader)


def test_a_clash_with_an_added_field_names_what_adds_it(numbers):
    with pytest.raises(ValueError, match=r"meta adds a field.*'_index'"):
        Reader(numbers, "rename(data=_index)", meta=True)
    with pytest.raises(ValueError, match=r"sharding or padding adds a field.*'_valid'"):
        Reader(numbers, "rename(data=_valid)", world_size=1)

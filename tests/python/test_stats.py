"""headrace.Stats: a tuple that keeps its length, and attributes that may grow."""

import copy
import pickle

import pytest
from headrace import Reader, Stats

FIELDS = [
    "format",
    "shuffle_mode",
    "cpu",
    "notes",
    "threads",
    "files",
    "epoch",
    "batches",
    "samples",
    "skipped",
    "bytes",
    "wait_seconds",
    "stages",
    "jpegs_indexed",
    "jpegs_scanned",
    "jpegs_other",
    "jpeg_index_bytes",
    "cache_hits",
    "cache_bytes",
]


@pytest.fixture(scope="module")
def stats(photos):
    with Reader(photos, "decode_image | resize([8, 8]) | cache", epochs=3, threads=1) as reader:
        assert sum(len(batch["label"]) for batch in reader) == 36
        return reader.stats()


def test_the_tuple_has_the_released_fields_and_no_more(stats):
    assert isinstance(stats, Stats)
    assert list(Stats._fields) == list(stats._asdict()) == FIELDS
    assert stats == tuple(getattr(stats, name) for name in FIELDS)
    first, *_, last = stats
    assert (first, last, stats[8], len(stats)) == ("folder", stats.cache_bytes, 36, 19)
    assert repr(stats).startswith("Stats(format='folder', ")


def test_counters_are_those_of_the_steps(stats, numbers):
    assert stats.counters == {name: getattr(stats, name) for name in FIELDS[-6:]}
    assert stats.counters["jpegs_scanned"] >= 12
    assert stats.counters["cache_hits"] > 0
    with Reader(numbers) as reader:
        assert reader.stats().counters == {}


def test_serial_time_is_an_attribute(stats):
    assert stats.serial_seconds > 0
    assert Stats(*stats).serial_seconds == 0


def test_steps_that_count_under_one_name_share_it(photos):
    chain = "duplicate(a, b, in=data) | decode_image(in=a, out=x) | decode_image(in=b, out=y)"
    with Reader(photos, chain, jpeg_index="none", batch_size=1) as reader:
        assert len(list(reader)) == 12
        counters = reader.stats().counters
    assert list(counters) == FIELDS[-6:-2]
    assert counters["jpegs_scanned"] >= 24


def test_one_made_from_the_fields_is_equal_and_has_no_counters(stats):
    for made in (Stats(*stats), Stats(**stats._asdict()), Stats._make(stats)):
        assert made == stats
        assert made.counters == {}


def test_copies_keep_the_counters(stats):
    protocols = range(pickle.HIGHEST_PROTOCOL + 1)
    copies = [pickle.loads(pickle.dumps(stats, protocol)) for protocol in protocols]
    for same in (*copies, copy.copy(stats), copy.deepcopy(stats), stats._replace()):
        assert (type(same), same, same.counters) == (Stats, stats, stats.counters)
    changed = stats._replace(epoch=9)
    assert (changed.epoch, changed.counters) == (9, stats.counters)


def test_a_pickle_that_names_the_released_module_loads(stats):
    text = pickle.dumps(Stats(*stats), 0).replace(b"headrace._stats", b"headrace._reader")
    assert b"headrace._reader" in text
    assert pickle.loads(text) == stats


def test_it_cannot_be_changed(stats):
    for name in ("epoch", "counters"):
        with pytest.raises(AttributeError):
            setattr(stats, name, 0)
    stats.counters.clear()
    assert stats.counters

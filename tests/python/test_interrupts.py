"""A state taken after Ctrl-C goes on with the first batch that the loop did not get."""

import itertools
import os
import signal
import sys

import pytest
from headrace import Reader

BATCHES = 4


@pytest.fixture(params=["Reader", "Loader"])
def kind(request):
    return Reader if request.param == "Reader" else pytest.importorskip("headrace.torch").Loader


@pytest.fixture
def ctrl_c():
    """A job in the background starts with this signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield signal.SIGINT
    signal.signal(signal.SIGINT, before)


def interrupted_loop(reader, moment):
    """Python runs signal handlers when a function starts or goes on, and when a C function returns.
    This raises at one such moment. Gives the batches so far, and whether the moment came."""
    moments, got = itertools.count(), ()

    def profile(frame, event, argument):
        if event in ("call", "c_return") and next(moments) == moment:
            raise KeyboardInterrupt

    batches = iter(reader)
    try:
        sys.setprofile(profile)
        for batch in batches:
            got += (batch,)
    except KeyboardInterrupt:
        return got, True
    finally:
        sys.setprofile(None)
    return got, False


def rows(batches):
    return [row for batch in batches for row in batch["data"].tolist()]


def test_an_interrupt_at_any_moment_loses_and_repeats_nothing(kind, numbers):
    options = {"batch_size": 100 // BATCHES, "shuffle": True, "threads": 1}
    plain = Reader(numbers, **options)
    two_epochs = rows(plain) + rows(plain)
    for moment in itertools.count():
        reader, resumed = kind(numbers, **options), kind(numbers, **options)
        got, came = interrupted_loop(reader, moment)
        resumed.load_state_dict(reader.state_dict())
        assert (rows(got) + rows(resumed) + rows(resumed))[:200] == two_epochs, moment
        if got:
            assert rows(reader) == two_epochs[100:], moment
        if not came:
            break
    assert moment > BATCHES


def test_a_signal_that_comes_with_the_batch_keeps_it_for_the_next_run(kind, numbers, ctrl_c):
    def stop(number):
        if number == 30 and armed:
            armed.pop()
            os.kill(os.getpid(), ctrl_c)
        return number

    armed, got = [], []
    reader = kind(numbers, [stop], batch_size=25, threads=1)
    armed.append(True)
    with pytest.raises(KeyboardInterrupt):
        got.extend(reader)
    reader.load_state_dict(reader.state_dict())
    assert rows(got) + rows(reader) == list(range(100))


def test_so_does_an_exception_from_on_skip(kind, tmp_path):
    def stop(message):
        raise KeyboardInterrupt

    path, got = tmp_path / "ids.txt", []
    path.write_text("0\n1\n2\nbad\n3\n4\n5\n")
    options = {"batch_size": 2, "on_error": "skip"}
    reader = kind(path, "ints | pad_sequence", on_skip=stop, **options)
    with pytest.raises(KeyboardInterrupt):
        got.extend(reader)
    resumed = kind(path, "ints | pad_sequence", on_skip=len, **options)
    resumed.load_state_dict(reader.state_dict())
    assert [batch["ids"].tolist() for batch in [*got, *resumed]] == [
        [[0], [1]],
        [[2], [3]],
        [[4], [5]],
    ]

"""A bad network changes no byte, and what cannot be mended is an error that is never skipped."""

import itertools
import random
import time

import pytest
from proxy import Proxy

from tests.support.waiting import wait_until

SOURCES = ["tar/p-0000{0..2}.tar", "recordio/p-0000{0..2}.recordio", "gz-{0..2}.txt.gz", "list.txt"]
KEYS = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}


def storm(seed):
    """Two requests in five go wrong, each in one of five ways."""
    rng = random.Random(seed)

    def rule(exchange):
        fault = rng.randrange(12)
        if fault == 0:
            exchange.reply(503, body=b"<Error><Code>SlowDown</Code></Error>")
        elif fault == 1:
            exchange.reply(rng.choice([429, 500, 502, 504]))
        elif fault == 2:
            exchange.reset()
        else:
            status, headers, body = exchange.fetch()
            cuts = {3: rng.randrange(200), 4: -rng.randint(1, len(body))}
            exchange.reply(status, headers, body, cuts.get(fault))

    return rule


@pytest.mark.parametrize("name", SOURCES)
def test_dropped_connections_and_503s_change_no_byte(same, port, monkeypatch, name):
    monkeypatch.setenv("HEADRACE_REMOTE_ATTEMPTS", "30")
    with Proxy(port, storm(name)) as proxy:
        for key, value in {**KEYS, "AWS_ENDPOINT_URL": proxy.url}.items():
            monkeypatch.setenv(key, value)
        same("s3://data", name, shuffle=True, batch_size=5)


def test_a_retry_continues_where_the_reply_broke_off(same, data, port, monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_ATTEMPTS", "1")  # progress is no failure
    with Proxy(port, lambda e: e.reply(*e.fetch(), cut=20_000)) as proxy:
        same(f"{proxy.url}/data", "lines/00.txt")
    assert proxy.sent < 1.05 * (data / "lines/00.txt").stat().st_size


@pytest.mark.parametrize("shuffle", [False, True])
def test_long_records_take_few_requests(dump, nginx, tmp_path, shuffle):
    lines = [b"short"] * 9000 + [b"x" * 3_000_000] * 2
    (tmp_path / "long.txt").write_bytes(b"\n".join(lines))
    with nginx(tmp_path) as port, Proxy(port) as proxy:
        got = dump(f"{proxy.url}/long.txt", shuffle=shuffle, buffer_size=1 << 24)
    assert sorted(got.records()) == lines
    assert len(proxy.log) < 70  # 92 pieces of 64 KiB would do


def test_a_silent_server_is_asked_again(same, port, monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_TIMEOUT", "0.3")
    with Proxy(port, lambda e: e.hang() if e.number == 2 else e.forward()) as proxy:
        same(f"{proxy.url}/data", "lines/00.txt")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda e: e.reply(503), "the request failed (HTTP 503); tried 3 times"),
        (lambda e: e.reply(403), "access is denied (HTTP 403)"),
        (lambda e: e.hang(), "nothing came for 300 ms (HEADRACE_REMOTE_TIMEOUT); tried 3 times"),
        (lambda e: e.reply(404), "the object has changed"),
        (lambda e: e.reply(206, {"Content-Range": "bytes 1-2/240128"}, b"ab"), "a wrong range"),
    ],
)
def test_a_lasting_failure_is_named_and_not_skipped(headrace, port, tmp_path, fault, cause):
    env = {"HEADRACE_REMOTE_ATTEMPTS": "3"}
    # In the other cases, a reply that a busy machine delayed would change the cause.
    if "TIMEOUT" in cause:
        env["HEADRACE_REMOTE_TIMEOUT"] = "0.3"
    with Proxy(port, lambda e: fault(e) if e.first > 100_000 else e.forward()) as proxy:
        url = f"{proxy.url}/data/rows.npy"
        done = headrace("dump", url, "-o", tmp_path, on_error="skip", env=env, status=1)
    assert url in done.stderr
    assert cause in done.stderr


def test_pauses_grow_and_heed_retry_after(headrace, port):
    times = []

    def rule(exchange):
        times.append(time.monotonic())
        exchange.reply(503, {"Retry-After": 1 if exchange.number == 4 else None})

    with Proxy(port, rule) as proxy:
        env = {"HEADRACE_REMOTE_ATTEMPTS": "6"}
        headrace("check", f"{proxy.url}/a", parser_chain="", env=env, status=1)
    pauses = [b - a for a, b in itertools.pairwise(times)]
    assert all(got >= least for got, least in zip(pauses, [0.025, 0.05, 0.1, 0.2, 1], strict=True))


@pytest.mark.parametrize("header", ["ETag", "Last-Modified"])
def test_an_object_that_is_replaced_is_noticed(headrace, port, tmp_path, header):
    def rule(exchange):
        status, headers, body = exchange.fetch()
        version = {"Content-Range": headers["Content-Range"], header: exchange.first > 100_000}
        exchange.reply(status, version, body)

    with Proxy(port, rule) as proxy:
        url = f"{proxy.url}/data/lines/00.txt"
        done = headrace("dump", url, "-o", tmp_path, on_error="skip", status=1)
    assert f"{url}: the object has changed since it was opened" in done.stderr


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("lines/{00..02}.txt", {"shuffle": True, "buffer_size": 1024}),
        ("gz-0.txt.gz", {}),
        ("rows.npy", {"shuffle": True}),
        ("rows.npy", {"split": "0:0.5"}),
    ],
)
def test_one_thread_has_many_requests_under_way(same, port, name, flags):
    wanted, held = 9 if "lines" in name else 2, []

    def rule(exchange):
        # Opening reads the head of each file, one request after the other.
        if exchange.first >= 128 << 10:
            held.append(exchange)
            wait_until(lambda: len(held) >= wanted)
        exchange.forward()

    with Proxy(port, rule) as proxy:
        same(f"{proxy.url}/data", name, threads=1, **flags)
    assert proxy.most_active >= wanted

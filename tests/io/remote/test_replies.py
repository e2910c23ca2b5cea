"""A reply of another length, range or encoding than was asked for gives all bytes, or an error."""

import gzip
import random

import pytest
from proxy import Proxy

ROWS = [b"%d,%d" % (i, i * 7919 % 1000) for i in range(100_000)]
TEXT = b"".join(row + b"\n" for row in ROWS)
NO_LENGTH = {"Content-Length": None}


def send_range(exchange, content, headers=(), status=206, alter=bytes):
    last = min(int(exchange.headers["Range"].rpartition("-")[2]), len(content) - 1)
    where = {"Content-Range": f"bytes {exchange.first}-{last}/{len(content)}"}
    exchange.reply(status, where | dict(headers), alter(content[exchange.first : last + 1]))


def bucket(stored, send):
    """A rule for a bucket that lists `stored`, and has `send(exchange, content)` answer a GET."""

    def rule(exchange):
        if "?" not in exchange.path:
            return send(exchange, stored[exchange.path.removeprefix("/b/")])
        entries = "".join(
            f'<Contents><Key>{key}</Key><Size>{len(content)}</Size><ETag>"e"</ETag></Contents>'
            for key, content in stored.items()
        )
        return exchange.reply(200, body=f"<ListBucketResult>{entries}</ListBucketResult>".encode())

    return rule


def decompressing(headers):
    """As Google Cloud Storage serves what is stored with Content-Encoding: gzip."""
    return lambda exchange, content: exchange.reply(200, headers, gzip.decompress(content))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_ATTEMPTS", "2")
    with Proxy(None) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


@pytest.mark.parametrize("length", [NO_LENGTH, {}])
@pytest.mark.parametrize("etag", ['W/"e"', '"e"'])
def test_a_transcoded_object_is_whole_whether_listed_or_named(dump, server, etag, length):
    stored = {"d/rows.txt": gzip.compress(TEXT, 1)}
    server.rule = bucket(stored, decompressing({"ETag": etag} | length))
    for source in ("s3://b/d/", "s3://b/d/*.txt", "s3://b/d/rows.txt"):
        assert dump(source, format="text").records() == ROWS


@pytest.mark.parametrize("sign", [{"ETag": 'W/"e"'}, {"x-goog-stored-content-encoding": "gzip"}])
def test_transcoded_files_of_a_folder_may_grow_or_shrink(dump, server, sign):
    files = [random.Random(0).randbytes(3000), TEXT * 3, b"a"]
    stored = {f"d/{i}.bin": gzip.compress(content, 1) for i, content in enumerate(files)}
    server.rule = bucket(stored, decompressing(sign | NO_LENGTH))
    assert dump("s3://b/d/", format="folder").records() == files
    assert len(server.log) == 1 + len(files)


def test_a_large_transcoded_object_is_read_once_it_is_served_as_stored(headrace, server):
    stored = {"d/rows.txt": gzip.compress((b"x" * 65535 + b"\n") * 1025, 1)}
    server.rule = bucket(stored, decompressing({"ETag": 'W/"e"'} | NO_LENGTH))
    flags = {"format": "text", "parser_chain": ""}
    assert "Content-Encoding, remove that" in headrace("peek", "s3://b/d/", status=1).stderr
    server.rule = bucket(stored, send_range)
    assert "1025 good" in headrace("check", "s3://b/d/", **flags).stdout


@pytest.mark.parametrize(
    ("send", "cause"),
    [
        (lambda e, c: e.reply(200, NO_LENGTH, c * 2), "not as long as the object"),
        (lambda e, c: e.reply(200, NO_LENGTH | {"ETag": '"e"'}, c[:-8]), "sent less"),
        (lambda e, c: e.reply(200, body=c * 2), "has changed"),
        (lambda e, c: e.reply(200, NO_LENGTH | {"ETag": 'W/"f"'}, c), "has changed"),
        (lambda e, c: send_range(e, c * 2, {"ETag": 'W/"e"'}), "has changed"),
        (lambda e, c: e.reply(404), "has changed"),
        (lambda e, c: e.reply(416), "has changed"),
    ],
)
def test_nothing_else_may_differ_from_the_listing(headrace, server, tmp_path, send, cause):
    server.rule = bucket({"d/rows.txt": b"1,2\n" * 99}, send)
    done = headrace("dump", "s3://b/d/", "-o", tmp_path, on_error="skip", status=1)
    assert "s3://b/d/rows.txt: " in done.stderr
    assert cause in done.stderr


def test_a_listing_alone_stamps_the_files_of_a_cache(dump, server, tmp_path):
    server.rule = bucket({f"d/{i}.bin": b"%d" % i for i in range(9)}, send_range)
    flags = {"format": "folder", "parser_chain": f'cache(file="{tmp_path}/kept")'}
    first = dump("s3://b/d/", **flags).records()
    server.log.clear()
    assert dump("s3://b/d/", **flags).records() == first
    assert len(server.log) < 9


@pytest.mark.parametrize("length", [NO_LENGTH, {}])
@pytest.mark.parametrize("status", [200, 206])
def test_a_range_is_known_by_its_header(dump, server, status, length):
    server.rule = lambda exchange: send_range(exchange, TEXT, length, status)
    assert dump(f"{server.url}/rows.txt", format="text").records() == ROWS


def test_ranges_may_be_shorter_or_longer_than_asked(dump, server):
    def rule(exchange):
        end = min(exchange.first + (3000, 200_000)[exchange.number % 2], len(TEXT))
        where = {"Content-Range": f"bytes {exchange.first}-{end - 1}/{len(TEXT)}"}
        length = NO_LENGTH if exchange.number % 3 else {}
        exchange.reply(206, where | length, TEXT[exchange.first : end])

    server.rule = rule
    assert dump(f"{server.url}/rows.txt", format="text").records() == ROWS


@pytest.mark.parametrize("length", [NO_LENGTH, {}])
@pytest.mark.parametrize("alter", [lambda b: b.replace(b"\n", b"\r\n"), lambda b: b[1:]])
def test_a_range_that_is_altered_on_its_way_is_refused(headrace, server, tmp_path, alter, length):
    server.rule = lambda exchange: send_range(exchange, TEXT, length, alter=alter)
    done = headrace("dump", f"{server.url}/rows.txt", "-o", tmp_path, format="text", status=1)
    assert "not as long as" in done.stderr or "sent less" in done.stderr


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        (lambda e: e.reply(200, NO_LENGTH, b"0,0\n" + TEXT), "not as long as"),
        (lambda e: e.reply(200, NO_LENGTH, TEXT[4:]), "sent less"),
        (lambda e: send_range(e, TEXT, {"Content-Encoding": "gzip"}), "at one time"),
    ],
)
def test_two_forms_of_an_object_are_never_blended(headrace, server, tmp_path, later, cause):
    server.rule = lambda e: later(e) if 0 < e.first < 100_000 else send_range(e, TEXT)
    done = headrace("dump", f"{server.url}/rows.txt", "-o", tmp_path, format="text", status=1)
    assert cause in done.stderr


def test_an_encoding_is_read_or_refused(headrace, dump, server):
    url = f"{server.url}/rows.txt"
    server.rule = lambda exchange: send_range(exchange, b"\x1b\x03\0", {"Content-Encoding": "br"})
    assert "store it plain, or with gzip" in headrace("peek", url, format="text", status=1).stderr
    assert dump(url + ".br", format="folder").records() == [b"\x1b\x03\0"]
    for content, encoding in [(gzip.compress(TEXT, 1), "gzip"), (TEXT, "utf-8")]:
        server.rule = lambda e, c=content, n=encoding: send_range(e, c, {"Content-Encoding": n})
        assert dump(url, format="text").records() == ROWS


def test_a_refused_range_is_no_empty_file(headrace, server):
    server.rule = lambda exchange: exchange.reply(416, {"Content-Range": "bytes */99"})
    assert "HTTP 416" in headrace("peek", f"{server.url}/rows.txt", status=1).stderr

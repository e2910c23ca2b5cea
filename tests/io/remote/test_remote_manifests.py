"""Manifests that lie at URLs or name them: what they may reach, and who gets which secrets."""

import base64
import json
import threading
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pytest
from proxy import Proxy

CHAIN = "json | read_file"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(cells):
    return "".join(json.dumps({"path": str(cell)}) + "\n" for cell in cells).encode()


def local(cells):
    Path("m.jsonl").write_bytes(rows(cells))
    return "m.jsonl"


def site(cells=(), hold=lambda exchange: None):
    """A server that has a manifest, lacks what is "gone", and answers all else with its path."""

    def answer(exchange):
        hold(exchange)
        if "m.jsonl" in exchange.path:
            exchange.reply(200, {"ETag": '"1"'}, rows(cells))
        elif "gone" in exchange.path:
            exchange.reply(404)
        else:
            exchange.reply(200, {"ETag": '"1"'}, unquote(exchange.path).encode())

    return Proxy(None, answer)


def with_password(url):
    return url.replace("//", "//me:hunter2@")


def errors(headrace, source, chain=CHAIN):
    return headrace.json("check", source, parser_chain=chain, status=1)["errors"]


def test_a_name_stays_a_name_in_a_url(dump):
    names = ["a b.jpg", "50%.jpg", "x?y#z.jpg", "é.jpg", "sub/./c.jpg", "../up.jpg"]
    expected = [*(f"/set/{name}" for name in names[:4]), "/set/sub/c.jpg", "/up.jpg"]
    with site(names) as server:
        by_folder = dump(f"{server.url}/set/m.jsonl", parser_chain=CHAIN)
        by_root = dump(local(names), parser_chain=f'{CHAIN}(root="{server.url}/set")')
    assert by_folder.records() == by_root.records() == [name.encode() for name in expected]


def test_a_table_from_a_url_names_no_local_file(headrace, dump, tmp_path):
    for name in ("open/a.txt", "closed/b.txt", "opened/c.txt"):
        Path(name).parent.mkdir()
        Path(name).write_text(name)
    Path("open/way").symlink_to(tmp_path / "opened")
    inside, outside = tmp_path / "open/a.txt", tmp_path / "closed/b.txt"
    allowed = ["a.txt", "x/../a.txt", inside, inside.as_uri()]
    refused = [outside, outside.as_uri(), "../closed/b.txt", r"..\closed\b.txt", "../opened/c.txt"]
    refused += [f"{tmp_path}/open/../closed/b.txt", f"file://{tmp_path}/open/%2e%2e/closed/b.txt"]
    refused += [f"FILE://localhost{outside}", f"{tmp_path}/open//../../closed/b.txt"]

    with site([inside, inside.as_uri()]) as server:
        found = errors(headrace, f"{server.url}/m.jsonl")
    assert len(found) == 2
    assert all("is a local file, but the table comes from a URL" in error for error in found)

    chain = f"{CHAIN}(root=open)"
    with site([*allowed, *refused, "way/../closed/b.txt"]) as server:
        source = f"{server.url}/m.jsonl"
        read = dump(source, parser_chain=chain, on_error="skip").records()
        *found, through_link = errors(headrace, source, chain)
    assert read == [b"open/a.txt"] * len(allowed)
    assert len(found) == len(refused)
    assert all("is a local file outside the root" in error for error in found)
    assert "open/closed/b.txt: cannot open" in through_link


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_local_table_beside_one_from_a_url_keeps_its_rights(dump, tmp_path, shuffle):
    Path("a.txt").write_text("mine")
    with site([tmp_path / "a.txt", "b.txt"]) as server:
        sources = [local([tmp_path / "a.txt"]), f"{server.url}/m.jsonl"]
        got = dump(*sources, parser_chain=CHAIN, on_error="skip", shuffle=shuffle)
    assert sorted(got.records()) == [b"/b.txt", b"mine"]


def test_the_paths_of_image_structs_obey_the_same_rules(headrace, dump, tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    (mine := tmp_path / "a.txt").write_text("mine")
    kind = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    images = pa.array([{"path": "a.txt"}, {"path": str(mine)}], kind)
    pq.write_table(pa.table({"image": images}), "t.parquet")
    assert dump("t.parquet").records("image.bytes") == [b"mine", b"mine"]

    def answer(exchange):
        is_table = exchange.path.endswith(".parquet")
        exchange.reply(200, {}, Path("t.parquet").read_bytes() if is_table else b"theirs")

    with Proxy(None, answer) as server:
        source = f"{server.url}/t.parquet"
        assert dump(source, on_error="skip").records("image.bytes") == [b"theirs"]
        (error,) = errors(headrace, source, "")
    assert "is a local file, but the table comes from a URL" in error


@pytest.mark.parametrize("by_root", [False, True])
def test_secrets_stay_with_their_folder(headrace, by_root):
    with site() as other:
        cells = ["a.jpg", "gone.jpg", "../outside.jpg", f"{other.url}/set/b.jpg"]
        with site(cells) as server:
            home = f"{with_password(server.url)}/set"
            if by_root:
                found = errors(headrace, local(cells), f'{CHAIN}(root="{home}?key=hunter2")')
            else:
                found = errors(headrace, f"{home}/m.jsonl?key=hunter2")
    (error,) = found
    assert error.endswith(
        f"m.jsonl:2: read_file: {server.url}/set/gone.jpg: there is no such object"
    )
    assert "hunter2" not in error
    sent = {path: headers["Authorization"] for path, headers in server.log + other.log}
    assert sent["/set/a.jpg?key=hunter2"] == "Basic " + base64.b64encode(b"me:hunter2").decode()
    assert sent["/outside.jpg"] is sent["/set/b.jpg"] is None


def test_encoded_dots_lead_no_secret_out_of_its_folder(dump):
    with site() as server:
        cells = [f"{server.url}/set/{rest}" for rest in ("a.jpg", "%2E%2e/b.jpg", "..%2Fc.jpg")]
        dump(local(cells), parser_chain=f'{CHAIN}(root="{with_password(server.url)}/set")')
    sent = {path[-5:]: bool(headers["Authorization"]) for path, headers in server.log}
    assert sent == {"a.jpg": True, "b.jpg": False, "c.jpg": False}


def test_the_keys_of_a_store_serve_no_strangers_table(headrace, dump, s3, data):
    key = "photos/cat/0.png"
    content = [(data / key).read_bytes()]
    assert dump(local([f"s3://data/{key}"]), parser_chain=CHAIN).records() == content
    with site([f"s3://data/{key}", "s3://data/photos/../rows.npy"]) as server:
        source = f"{server.url}/m.jsonl"
        found = errors(headrace, source)
        chain = f'{CHAIN}(root="s3://data/photos")'
        assert dump(source, parser_chain=chain, on_error="skip").records() == content
    assert len(found) == 2
    assert all("would be asked for with your keys" in error for error in found)
    assert not any(headers["Authorization"] for _, headers in server.log)


def test_a_table_in_a_bucket_names_its_neighbours(s3, same):
    chain = "csv(text=0, separator=space, header=false) | read_file"
    same("s3://data", "list.txt", parser_chain=chain, limit=1)


@pytest.mark.parametrize("flags", [{}, {"shuffle": True}, {"shuffle": True, "buffer_size": 16}])
def test_many_files_are_asked_for_at_once_and_each_once(dump, flags):
    together = threading.Event()

    def hold(exchange):
        if exchange.server.active >= 8:
            together.set()
        assert together.wait(60)

    with site(hold=hold) as server:
        names = [f"/photo?id={n}" if n % 3 else f"/gone{n}" for n in range(60)]
        source = local(server.url + name for name in names)
        flags = {"threads": 1, "epochs": 2, "on_error": "skip", "batch_size": 4, **flags}
        got = dump(source, parser_chain=CHAIN, **flags).records()
    assert sorted(got) == sorted(2 * [name.encode() for name in names if "gone" not in name])
    assert Counter(path for path, _ in server.log) == Counter(names)


def test_the_files_of_a_data_frame_are_asked_for_at_once(script):
    pytest.importorskip("pyarrow")
    together = threading.Event()

    def hold(exchange):
        if exchange.server.active >= 8:
            together.set()
        assert together.wait(60)

    code = """
        import sys, headrace, pyarrow
        table = pyarrow.table({"url": [f"{sys.argv[1]}/{n}" for n in range(40)]})
        (batch,) = headrace.Reader(table, "read_file", threads=1, batch_size=40)
        assert batch["data"].tolist() == [b"/%d" % n for n in range(40)]
    """
    with site(hold=hold) as server:
        script(code, server.url)


def test_no_file_is_fetched_for_a_row_that_a_filter_drops(dump):
    with site() as server:
        Path("m.csv").write_text("url,n\n" + "".join(f"{server.url}/{n},{n}\n" for n in range(9)))
        chain = "csv(text=url, ints=n) | filter(in=n, max=2) | read_file"
        assert dump("m.csv", parser_chain=chain).records() == [b"/0", b"/1", b"/2"]
    assert sorted(path for path, _ in server.log) == ["/0", "/1", "/2"]


def test_a_cache_file_goes_by_each_objects_etag(dump):
    def read(tag, body):
        server.rule = lambda exchange: exchange.reply(200, {"ETag": tag}, body)
        return dump("m.jsonl", parser_chain=f"{CHAIN} | cache(file=results)").records()

    with site() as server:
        local(f"{server.url}/{n}" for n in range(5))
        assert read('"1"', b"old") == read('"1"', b"new") == [b"old"] * 5
        assert read('"2"', b"new") == [b"new"] * 5


def test_a_remote_table_is_fetched_once_however_its_files_fill_the_cache(dump):
    def answer(exchange):
        is_table = "m.jsonl" in exchange.path
        exchange.reply(200, {"ETag": '"1"'}, rows(range(12)) if is_table else bytes(900_000))

    with site() as server:
        server.rule = answer
        flags = {"shuffle": True, "memory_limit": "8M", "epochs": 2}
        dump(f"{server.url}/m.jsonl", parser_chain=f"{CHAIN} | truncate(1)", **flags)
    assert [path for path, _ in server.log].count("/m.jsonl") == 1


def test_peek_asks_no_server_that_a_table_names(headrace):
    with site() as server:
        seen = headrace.json("peek", local([f"{server.url}/a.jpg"]))
    assert "read_file(in=path)" in seen["note"]
    assert not server.log


@pytest.mark.parametrize("in_list", [False, True])
def test_nor_one_that_is_named_among_local_files(headrace, in_list):
    Path("a.jpg").write_text("mine")
    with site() as server:
        cells = ["a.jpg", "a.jpg", f"{server.url}/photo?id=1"]
        values = [cells[1:]] if in_list else cells
        Path("m.jsonl").write_text("".join(json.dumps({"path": each}) + "\n" for each in values))
        assert "holds URLs" in headrace.json("peek", "m.jsonl")["note"]
    assert not server.log

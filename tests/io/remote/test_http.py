"""Every reader on http:// and https://, against nginx."""

import subprocess

import numpy as np
import pytest
from proxy import Proxy

from bench.servers import free_port

SOURCES = [
    ("lines/{00..02}.txt", {}),
    ("lines/{00,02}.txt", {"buffer_type": "mmap", "rank": 1, "world_size": 2}),
    ("gz-{0..2}.txt.gz", {}),
    ("recordio/p-0000{0..2}.recordio", {}),
    ("tfrecord/p-0000{0..2}.tfrecord", {}),
    ("tar/p-0000{0..2}.tar", {}),
    ("table.csv", {"parser_chain": "csv(text=b)"}),
    ("list.txt", {}),
    ("photos/{cat/0,dog/a b}.png", {}),
    ("rows.npy", {}),
    ("rows.npy", {"split": "0.2:0.7"}),
    ("columns.npy", {}),
    ("photos.zip", {}),
    ("stored.npz", {}),
    ("deflated.npz", {}),
    ("data_batch_1.bin", {}),
    ("train.bin", {"format": "tokens(uint16, window=700)"}),
    ("corpus.bin", {}),
    ("images.rec", {}),
    ("images.idx", {}),
]


@pytest.mark.parametrize(("name", "flags"), SOURCES)
def test_a_url_gives_the_bytes_of_its_file(same, port, name, flags):
    same(f"http://127.0.0.1:{port}/data", name, batch_size=7, threads=1, **flags)
    flags = {**flags, "shuffle": True, "buffer_size": 200, "epochs": 2, "memory_limit": "8M"}
    same(f"http://127.0.0.1:{port}/data", name, batch_size=7, threads=3, **flags)


@pytest.mark.parametrize("name", [name for name, _ in SOURCES[:6] if "gz" not in name])
def test_the_global_shuffle_is_that_of_the_files(same, port, name):
    same(f"http://127.0.0.1:{port}/data", name, shuffle=True, shuffle_mode="global", batch_size=9)


@pytest.mark.parametrize("name", ["lines/{00..02}.txt", "gz-{0..2}.txt.gz"])
def test_virtual_ranks_that_cut_their_epochs_share_the_connections(same, port, name):
    flags = {"virtual_ranks": 8, "batch_size": 8, "steps_per_epoch": 5, "epochs": 4}
    same(f"http://127.0.0.1:{port}/data", name, shuffle=True, buffer_size=20, threads=2, **flags)


def test_https_checks_the_certificate(headrace, same, nginx, port, data, tmp_path, monkeypatch):
    key, certificate, secure = tmp_path / "key", tmp_path / "certificate", free_port()
    make = (
        "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test"
    )
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    inner = (
        f"listen 127.0.0.1:{secure} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};"
    )
    inner += f"location /plain {{ return 302 http://127.0.0.1:{port}/data/rows.npy; }}"
    url = f"https://127.0.0.1:{secure}"
    with nginx(data.parent, inner):
        assert "certificate" in headrace("peek", f"{url}/data/rows.npy", status=1).stderr
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.delenv("CURL_CA_BUNDLE", raising=False)
        same(f"{url}/data", "lines/{00..02}.txt")
        assert "Unsupported protocol" in headrace("peek", f"{url}/plain", status=1).stderr


def test_redirections_are_followed(same, nginx, data):
    with nginx(data.parent, "location /old { rewrite ^/old(.*) /data$1 redirect; }") as port:
        same(f"http://127.0.0.1:{port}/old", "lines/00.txt")


@pytest.mark.parametrize("headers", [{}, {"Content-Length": None}])
def test_a_server_without_ranges_gives_small_files_whole(same, port, headers):
    def rule(exchange):
        status, real, body = exchange.fetch(without=["Range"])
        exchange.reply(status, real | headers, body)

    with Proxy(port, rule) as proxy:
        same(f"{proxy.url}/data", "lines/{00..02}.txt", shuffle=True)
        assert len(proxy.log) == 3
        same(f"{proxy.url}/data", "lines/{00..02}.txt", memory_limit="1M", epochs=2)


def test_a_large_file_without_ranges_is_refused_at_once(headrace, port):
    with Proxy(port, lambda e: e.reply(200, {"Content-Length": 1 << 40}, b"a\n" * 99)) as proxy:
        assert "range requests" in headrace("peek", f"{proxy.url}/a.txt", status=1).stderr


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ("lines/{00..03}.txt", 1, "lines/03.txt: not found (HTTP 404)"),
        ("lines/{0..999999999}.txt", 2, "over 1000000 objects"),
        ("lines/*.txt", 2, "cannot be listed"),
        ("lines/", 2, "cannot be listed"),
        ("empty.txt", 1, "empty.txt: the file is empty"),
    ],
)
def test_mistakes_are_named(headrace, port, name, status, cause):
    assert cause in headrace("peek", f"http://127.0.0.1:{port}/data/{name}", status=status).stderr


def test_urls_are_not_written_and_other_schemes_not_read(headrace, data, tmp_path):
    done = headrace("pack", data / "rows.npy", "-o", "s3://data/p", status=2, cwd=tmp_path)
    assert "only local files" in done.stderr
    assert not list(tmp_path.glob("s3*"))
    assert "file:// cannot be read" in headrace("peek", f"file://{data}/rows.npy", status=2).stderr


def test_a_local_list_may_name_urls_and_skip_the_missing(headrace, dump, data, port, tmp_path):
    names = ["cat/0.png", "cat/gone.png", "dog/é.png"]
    rows = [f"http://127.0.0.1:{port}/data/photos/{name}?v=1 {i}" for i, name in enumerate(names)]
    (tmp_path / "urls.txt").write_text("\n".join(rows))
    got = dump(tmp_path / "urls.txt", format="list", on_error="skip")
    assert got.records() == [(data / "photos" / name).read_bytes() for name in names[::2]]
    assert (
        "gone.png: not found"
        in headrace("check", tmp_path / "urls.txt", format="list", status=1).stdout
    )


def test_a_vocabulary_may_be_a_url(dump, data, port, tmp_path):
    word = (data / "lines/00.txt").read_text().splitlines()[1].split()[0]
    (tmp_path / "text.txt").write_text(word + "\n")
    local, remote = (
        dump(tmp_path / "text.txt", parser_chain=f'tokenize("{folder}/lines/00.txt")')["ids"]
        for folder in (data, f"http://127.0.0.1:{port}/data")
    )
    assert remote.tolist() == local.tolist()


def test_a_models_folder_may_be_a_url(dump, headrace, data, port, tmp_path):
    folder = data.parent / "model"
    folder.mkdir()
    (folder / "tokenizer.json").write_text('{"model": {"vocab": {"a": 7}, "unk_token": "a"}}')
    (folder / "odd.json").write_text('{"model": {"type": "Odd"}}')
    (tmp_path / "text.txt").write_text("a\n")
    url = f"http://127.0.0.1:{port}/model/"
    assert dump(tmp_path / "text.txt", parser_chain=f'tokenize("{url}")')["ids"].tolist() == [7]
    chain = f'tokenize("{url}odd.json?key=secret")'
    done = headrace("check", tmp_path / "text.txt", parser_chain=chain, status=None)
    assert f"{url}odd.json: model" in done.stderr
    assert "secret" not in done.stderr


def test_text_that_mentions_urls_is_not_fetched(headrace, port, tmp_path):
    with Proxy(port) as proxy:
        (tmp_path / "visits.txt").write_text(f"{proxy.url}/data/rows.npy\n" * 3)
        assert headrace.json("peek", tmp_path / "visits.txt")["format"] == "text"
        assert not proxy.log


def test_a_remote_table_is_not_searched_for_file_names(headrace, port):
    with Proxy(port, lambda exchange: exchange.reply(200, body=b"1.5,n/a,0.25\n" * 9)) as proxy:
        assert headrace.json("peek", f"{proxy.url}/table")["format"] == "text"
    assert {path for path, _ in proxy.log} == {"/table"}


def test_passwords_and_queries_are_sent_but_never_shown(headrace, dump, nginx, data, tmp_path):
    (tmp_path / "users").write_text("ann:{PLAIN}hunter2\n")
    inner = f"auth_basic on; auth_basic_user_file {tmp_path}/users;"
    inner += "if ($arg_token != opensesame) { return 403; }"
    with nginx(data.parent, inner) as port:
        name = f"127.0.0.1:{port}/data"
        got = dump(f"http://ann:hunter2@{name}/list.txt?token=opensesame", meta=True)
        assert got.records("_key")[0] == f"http://{name}/photos/cat/0.png".encode()
        assert dump(f"http://ann:hunter2@{name}/corpus.bin?token=opensesame")["data"].size == 1275
        for url in (
            f"http://ann:hunter2@{name}/list.txt?token=opensesame2",
            f"http://ann:hunter22@{name}/list.txt?token=opensesame",
            f"http://ann:hunter2@{name}/lines/{{02..03}}.txt?token=opensesame",
            f"http://ann:hunter2@{name}/*.txt?token=opensesame",
            f"http://ann:hunter2/x@{name}/list.txt",
            "s3://ann:hunter2@data/list.txt",
            "s3://ann:hunter2/x@data/list.txt",
            f"ftp://ann:hunter2@{name}/list.txt",
        ):
            for command in ("peek", "check", "index"):
                done = headrace(command, url, status=None)
                assert done.returncode in (1, 2)
                assert not any(word in done.stdout + done.stderr for word in ("hunter", "sesame"))


def test_urls_that_differ_only_in_their_query_stay_apart(dump, port):
    with Proxy(port, lambda e: e.reply(200, body=e.path.encode())) as proxy:
        got = dump(f"{proxy.url}/get?id={{1..3}}", f"{proxy.url}/get?id=7", format="text")
    assert got.records() == [b"/get?id=%d" % i for i in (1, 2, 3, 7)]


@pytest.mark.parametrize("container", ["tfrecord", "tar"])
def test_with_an_index_blocks_are_the_same_as_without(headrace, dump, nginx, tmp_path, container):
    rng = np.random.default_rng(0)
    for i, size in enumerate([*rng.integers(3000, 200_000, 150), 700_000, 1]):
        (tmp_path / f"in/{i % 3}").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"in/{i % 3}/{i}.bin").write_bytes(rng.bytes(size))
    headrace(
        "pack", tmp_path / "in", "-o", tmp_path / "www/p", container=container, format="folder"
    )
    shard = tmp_path / f"www/p-00000.{container}"
    with nginx(tmp_path / "www") as port, Proxy(port) as proxy:
        for size in (8192, 200):
            flags = {"shuffle": True, "buffer_size": size, "buffer_bytes": "1M"}
            expected = dump(shard, **flags).records()
            assert dump(f"{proxy.url}/{shard.name}", **flags).records() == expected
    assert proxy.sent < 2.02 * shard.stat().st_size
    assert any(path.endswith(".record-index") for path, _ in proxy.log)


def test_an_uploaded_index_serves_until_the_data_differs(headrace, dump, nginx, tmp_path):
    (tmp_path / "lines.txt").write_text(("x" * 9999 + "\n") * 500)
    headrace("pack", tmp_path / "lines.txt", "-o", tmp_path / "www/p")
    shard, built = tmp_path / "www/p-00000.recordio", tmp_path / "cache/headrace/record-index"
    with nginx(tmp_path / "www") as port:
        url, flags = f"http://127.0.0.1:{port}/{shard.name}", {"shuffle_mode": "global"}
        assert len(dump(url, shuffle=True, **flags).records()) == 500
        assert not built.exists()
        shard.write_bytes(2 * shard.read_bytes())
        assert len(dump(url, shuffle=True, **flags).records()) == 1000
        assert built.exists()

"""LibriSpeech gives from a server what it gives from a disk."""

import threading

import pytest
from proxy import Proxy


@pytest.mark.parametrize("name", ["speech", "speech/7/12/", "speech/*/*/*-0001.flac"])
def test_a_bucket_is_listed(s3, same, name):
    same("s3://data", name, format="librispeech", shuffle=True)


def test_on_a_web_server_the_transcripts_name_the_recordings(port, same):
    names = "speech/7/12/7-12.trans.txt"
    same(f"http://127.0.0.1:{port}/data", names, format="librispeech", shuffle=True)


def test_one_thread_asks_for_several_transcripts_at_once(s3, dump, monkeypatch):
    both = threading.Barrier(2, timeout=100)

    def rule(exchange):
        if exchange.path.endswith(".trans.txt"):
            both.wait()
        exchange.forward()

    with Proxy(int(s3["endpoint"].rpartition(":")[2]), rule) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        assert len(dump("s3://data/speech", format="librispeech", threads=1)["speaker"]) == 6
    assert not both.broken


def test_a_list_that_comes_back_to_a_chapter_reads_its_transcript_once(port, dump):
    def read(names):
        asked = []

        def rule(exchange):
            asked.append(exchange.path)
            exchange.forward()

        with Proxy(port, rule) as proxy:
            urls = [f"{proxy.url}/data/speech/{name}.flac" for name in names]
            texts = dump(*urls, format="librispeech").records("text")
        return dict(zip(names, texts, strict=True)), sum(".trans.txt" in path for path in asked)

    names = [f"{chapter}-000{i}" for i in range(3) for chapter in ("7/12/7-12", "84/12/84-12")]
    assert read(names) == read(sorted(names))

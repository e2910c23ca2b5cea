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

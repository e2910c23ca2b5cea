"""LibriSpeech gives from a server what it gives from a disk."""

import pytest


@pytest.mark.parametrize("name", ["speech", "speech/7/12/", "speech/*/*/*-0001.flac"])
def test_a_bucket_is_listed(s3, same, name):
    same("s3://data", name, format="librispeech", shuffle=True)


def test_on_a_web_server_the_transcripts_name_the_recordings(port, same):
    names = "speech/7/12/7-12.trans.txt"
    same(f"http://127.0.0.1:{port}/data", names, format="librispeech", shuffle=True)

"""Recordings of speech."""

from pathlib import Path

from bench.inputs.photos import real_data
from bench.inputs.store import Unavailable


def librispeech() -> Path:
    folder = real_data() / "audio" / "librispeech"
    if not any(folder.rglob("*.flac")):
        raise Unavailable("set HEADRACE_TEST_DATA to a folder with FLAC files in audio/librispeech")
    return folder.resolve()

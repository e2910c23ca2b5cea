"""Recordings of speech."""

import subprocess
from pathlib import Path

from bench.inputs.photos import real_data
from bench.inputs.store import Unavailable, generated


def librispeech() -> Path:
    folder = real_data() / "audio" / "librispeech"
    if not any(folder.rglob("*.flac")):
        raise Unavailable("set HEADRACE_TEST_DATA to a folder with FLAC files in audio/librispeech")
    return folder.resolve()


@generated("speech-mp3")
def mp3_clips(folder: Path) -> None:
    """LibriSpeech's utterances as Common Voice stores its own: 48 kHz, mono, 64 kbit/s."""
    folder.mkdir()
    for path in sorted(librispeech().rglob("*.flac")):
        resample = ["sox", "-R", "-G", str(path), "-r", "48000", "-t", "wav", "-"]
        wav = subprocess.run(resample, check=True, stdout=subprocess.PIPE).stdout
        encode = ["lame", "--quiet", "-b", "64", "--resample", "48", "-"]
        subprocess.run([*encode, str(folder / f"{path.stem}.mp3")], input=wav, check=True)

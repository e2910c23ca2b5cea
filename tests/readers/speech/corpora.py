"""Small speech corpora, laid out as the published ones are."""

import io
from pathlib import Path

import numpy as np
import soundfile

SENTENCES = ["A BRISK WIND", "IT'S LATE", "THE RIVER ROSE IN THE NIGHT"]


def tone(hertz, seconds, rate=16000, container="WAV"):
    """The bytes of a file with one pure tone."""
    file = io.BytesIO()
    wave = 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)
    soundfile.write(file, wave, rate, format=container)
    return file.getvalue()


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def chapter(split, speaker, number, content=lambda name, _: name):
    """Gives each utterance's bytes, text and speaker. A recording holds its own id, unless told."""
    folder, stem = Path(split, str(speaker), str(number)), f"{speaker}-{number}"
    rows, lines = [], []
    for i, sentence in enumerate(SENTENCES):
        name, text = f"{stem}-{i:04}", f"{sentence} {number}"
        path = write(folder / f"{name}.flac", content(name, i))
        rows.append((path.read_bytes(), text.encode(), speaker))
        lines.append(f"{name} {text}\n")
    write(folder / f"{stem}.trans.txt", "".join(lines))
    return rows

"""TIFF, GIF, BMP and 16 bits."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from tests.compat.cases import SMALL, case, failing
from tests.compat.corrections import correct
from tests.compat.inputs import picture, write


def make(data: Path) -> None:
    data /= "images"
    for number, kind in enumerate(["JPEG", "TIFF", "PNG", "GIF", "JPEG", "BMP"] * 8):
        write(data / "mixed" / f"{number}.{kind.lower()}", picture(number, kind))
    for number in range(3):
        write(data / "unnamed" / f"{number}.jpg", picture(number))
        write(data / "unnamed" / f"{number}.scan", picture(number, "TIFF"))
    write(data / "words.txt", "GIF89a is a format\nII* is none\n")
    file = io.BytesIO()
    Image.fromarray(np.arange(4096, dtype=np.uint16).reshape(64, 64)).save(file, "PNG")
    write(data / "deep" / "0.png", file.getvalue())


SEE = " See parsers/image/codecs/test_formats.py."
correct("python: gif", ["batches", "error", "stats"], "A GIF was refused." + SEE)
correct(
    "command: peek --json gifs",
    ["content", "fields", "suggested_chain"],
    "No step read them." + SEE,
)

case("16-bit PNG", "images/deep", "decode_image")
correct("python: 16-bit PNG", ["notes"], "The low bytes were dropped in silence." + SEE)
failing("16-bit mask", "images/deep", "decode_mask")
correct("python: 16-bit mask", ["batches", "error", "notes", "stats"], "It was refused." + SEE)

# These are as released: content alone makes no file a sample.
case("TIFFs of another name", "images/unnamed", SMALL)
case("text that starts like a GIF", "images/words.txt")
case("images of all kinds, undecoded", "images/mixed", shuffle=True)

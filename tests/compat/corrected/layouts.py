"""Folders, their pairs and their images."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from tests.compat.cases import case, failing
from tests.compat.corrections import correct
from tests.compat.inputs import write


def picture(kind: str, level: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(np.kron(np.eye(4, dtype="u1") * level, np.ones((4, 4), "u1"))).save(file, kind)
    return file.getvalue()


def make(data: Path) -> None:
    root = data / "layouts"
    jpeg = picture("JPEG", 99)
    for n in range(1, 13):
        write(root / f"photos/{n}.png", picture("PNG", n))
        write(root / f"masks/{n}_mask.png", picture("PNG", 20 * n))
        write(root / f"others/{chr(96 + n)}.png", picture("PNG", n))
        write(root / f"numbered/{n}/0.jpg", jpeg)
    for kind in ("cat", "dog"):
        write(root / f"wrapped/pets/{kind}/0.jpg", jpeg)
        write(root / f"nas/{kind}/0.jpg", jpeg)
        write(root / f"nas/{kind}/@eaDir/0.jpg/SYNOPHOTO_THUMB_M.jpg", jpeg)
        for n in range(3):
            write(root / f"sounds/{kind}/{n}.wav", b"RIFF" + bytes(n + 1))
    for word in ("_background_noise_", "no", "yes"):
        write(root / f"commands/{word}/0.wav", b"RIFF" + bytes(4))
    for split in ("train", "test"):
        write(root / f"split folders/{split}/0.jpg", jpeg)
        write(root / f"split files/{split}.txt", "1\n2\n")
    for film in "ab":
        write(root / f"films/{film}/poster.jpg", jpeg)
        write(root / f"scenes/{film}/rgb.png", picture("PNG", 9))
        for name in ("depth", "normals"):
            write(root / f"films/{film}/{name}.txt", "words")
            write(root / f"scenes/{film}/{name}.exr", b"v/1\x01" + bytes(9))
    write(root / "sounds/cat/cover.jpg", jpeg)
    write(root / "boxed/images/0.jpg", jpeg)
    write(root / "boxed/labels/0.txt", "0 0.5 0.5 0.2 0.2\n")
    write(root / "trailer/0.jpg", jpeg[:-2] + bytes(64))
    write(root / "trailer/1.png", picture("PNG", 9)[:-12])
    write(root / "x.csv", "a,b\n1,2\n3,4\n")
    write(root / "y.txt", "0\n1\n\n")
    write(root / "totals.csv", "photos/1.png,cat\nphotos/2.png,dog\nTotal,all\n")
    write(root / "accents.csv", "photos/1.png,caf\u00e9\nphotos/2.png,cafe\u0301\n")


def corrected(name: str, aspects: list[str], why: str, *arguments, add=case, **options) -> None:
    add(name, *arguments, **options)
    correct(f"python: {name}", aspects, why)


def noted(name: str, *arguments, **options) -> None:
    corrected(name, ["notes"], "It was read in silence. See readers/files/.", *arguments, **options)


# Pictures give way only to sounds and videos, and never in a chain that decodes them.
case("posters beside text", "layouts/films")
case("pictures beside arrays", "layouts/scenes")
noted("a cover that is decoded", "layouts/sounds", "decode_jpeg")

noted("split folders", "layouts/split folders")
noted("split files", "layouts/split files")
noted("a wrapper folder", "layouts/wrapped")
noted("a folder that is set apart", "layouts/commands")
noted("images whose boxes are not read", "layouts/boxed/images")
noted("numbered classes", "layouts/numbered")
noted("classes in two Unicode forms", "layouts/accents.csv")
noted("folders of unrelated names", ["layouts/photos", "layouts/others"], names=["a", "b"])
noted("a header beside none", ["layouts/x.csv", "layouts/y.txt"], names=["a", "b"])
noted("a mask resized as asked", "layouts/masks", "decode_mask | resize(9, interpolation=bicubic)")

corrected(
    "masks with a suffix",
    ["batches", "resumed"],
    "Photos got the masks of others. See readers/files/test_pairing.py.",
    ["layouts/photos", "layouts/masks"],
    names=["a", "b"],
)
corrected(
    "a resized mask",
    ["batches", "resumed"],
    "Its classes were blended. See parsers/image/geometry/test_masks.py.",
    "layouts/masks",
    "decode_mask | resize(9)",
)
corrected(
    "sounds with a cover",
    ["batches", "classes", "notes", "records", "resumed", "state", "stats"],
    "The cover was the only sample. See readers/files/test_layouts.py.",
    "layouts/sounds",
)
corrected(
    "thumbnails of a NAS",
    ["batches", "records", "resumed", "state", "stats"],
    "They were samples. See readers/files/test_layouts.py.",
    "layouts/nas",
)
corrected(
    "a list with totals",
    ["batches", "classes", "resumed", "skipped"],
    "That row made a class, which moved the labels. See readers/files/test_lists.py.",
    "layouts/totals.csv",
    on_error="skip",
)
corrected(
    "images without their ends",
    ["error"],
    "They were refused. See parsers/image/codecs/test_trailers.py.",
    "layouts/trailer",
    "decode_image",
    add=failing,
)

UNNAMED = "Their format was not named. See cli/test_undecoded.py."
correct("command: peek --json sounds", ["content", "fields", "note", "suggested_chain"], UNNAMED)

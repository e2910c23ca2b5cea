"""`check` and `peek` say what they could not decode."""

import tarfile

import numpy as np
import pytest
from PIL import Image

PIXELS = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)


@pytest.mark.parametrize(("extension", "name"), [("tif", "TIFF"), ("bmp", "BMP"), ("gif", "GIF")])
def test_images_are_named_and_checked(headrace, tmp_path, extension, name):
    for number in range(3):
        Image.fromarray(PIXELS).save(tmp_path / f"{number}.{extension}")
    seen = headrace.json("peek", tmp_path)
    assert seen["fields"][0]["samples"][0]["content"] == name
    assert seen["suggested_chain"].startswith("decode_image")
    assert headrace.json("check", tmp_path)["good"] == 3


@pytest.mark.parametrize(("extension", "name"), [("ppm", "Netpbm"), ("avif", "AVIF")])
def test_images_that_no_step_decodes_are_named_and_fail(headrace, tmp_path, extension, name):
    pixels = PIXELS.copy()
    pixels[-1, -1, -1] = ord(".")  # as a pickle ends
    for number in range(3):
        Image.fromarray(pixels).save(tmp_path / f"{number}.{extension}")
    seen = headrace.json("peek", tmp_path)
    assert seen["fields"][0]["samples"][0]["content"] == name
    assert f"no step decodes {name} images" in seen["note"]
    assert seen["suggested_chain"] is None

    done = headrace("check", tmp_path, status=1)
    assert done.stdout.count(f"but {name}") == 3
    assert "--parser-chain ''" in done.stderr
    assert headrace("check", tmp_path, parser_chain="").stderr == ""


def test_such_images_fail_beside_a_field_that_decodes(headrace, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "0.ppm")
    (tmp_path / "0.cls").write_text("1")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for name in ("0.cls", "0.ppm"):
            archive.add(tmp_path / name, name)
    assert "but Netpbm" in headrace("check", tmp_path / "a.tar", status=1).stdout


def test_recordings_that_no_step_decodes_are_named_and_not_checked(headrace, tmp_path):
    for number in range(2):
        (tmp_path / f"{number}.aiff").write_bytes(b"FORM\0\0\0\x04AIFF")
    assert "no step decodes AIFF audio" in headrace.json("peek", tmp_path)["note"]
    message = headrace("check", tmp_path).stderr
    assert "decoded nothing" in message
    assert "no step decodes AIFF" in message


def test_check_says_when_it_decoded_nothing(headrace, tmp_path):
    for number in range(2):
        (tmp_path / f"{number}.jpg").write_bytes(b"\x01\x02\x03junk")
    assert "found no chain" in headrace("check", tmp_path).stderr
    np.save(tmp_path / "a.npy", PIXELS)
    assert headrace("check", tmp_path / "a.npy").stderr == ""


@pytest.mark.parametrize("junk", [b"\x01\x02\x03junk", b"404 not found", b"GIF89a\1\0\1\0"])
@pytest.mark.parametrize("count", [3, 40])
def test_junk_at_the_start_does_not_hide_the_images(headrace, tmp_path, junk, count):
    for number in range(count):
        (tmp_path / f"a{number}.jpg").write_bytes(junk)
    for number in range(2):
        Image.fromarray(PIXELS).save(tmp_path / f"b{number}.jpg")
    got = headrace.json("check", tmp_path, status=1)
    assert (got["good"], got["bad"]) == (2, count)

"""An image is good if its pixels are all there, whatever follows them."""

import io
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

STYLES = {
    "baseline": {},
    "full chroma": {"subsampling": 0, "optimize": True},
    "restarts": {"restart_marker_blocks": 3},
    "progressive": {"progressive": True},
}


def saved(pixels, kind="JPEG", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def pillow(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


def trailers(picture):
    noise = np.random.default_rng(0).bytes(3000)
    return [
        b"",
        b"\xff",
        bytes(512),
        b"\0\0\x01\x0amade by a phone" + bytes(40),
        b"\xff\xe1\0\x04ab",
        noise.replace(b"\xd9", b"\xd8"),
        b"\xff\x12" + noise + b"\xff\xd9",
        saved(picture(9, 9)),
    ]


def write(folder, contents):
    folder.mkdir()
    for number, content in enumerate(contents):
        (folder / f"{number:04}.jpg").write_bytes(content)
    return folder


def assert_all_decode_to(dump, folder, wanted, count):
    for verify in (False, True):
        images = dump(folder, parser_chain="decode_image", verify=verify)["image"]
        assert_array_equal(images, np.stack([wanted] * count))


def assert_all_cut_off(headrace, folder, chain):
    done = headrace.json("check", folder, parser_chain=chain, status=1)
    assert done["good"] == 0
    assert [error for error in done["errors"] if "cut off" not in error] == []
    done = headrace("peek", folder, parser_chain=chain, on_error="skip", status=None)
    assert "field" not in done.stdout


@pytest.mark.parametrize("style", STYLES)
def test_a_jpeg_with_a_trailer_for_its_end_marker(dump, picture, tmp_path, style):
    whole = saved(picture(61, 83), **STYLES[style])
    contents = [whole[:-2] + trailer for trailer in trailers(picture)]
    assert_all_decode_to(dump, write(tmp_path / "in", contents), pillow(whole), len(contents))


def test_pillow_decodes_such_a_jpeg_too(decode, picture):
    content = saved(picture(32, 48))[:-2] + bytes(512)
    assert_array_equal(decode(content), pillow(content))


@pytest.mark.parametrize("index", [None, "none"])
@pytest.mark.parametrize("style", STYLES)
def test_crops_of_such_jpegs_are_those_of_whole_ones(dump, picture, tmp_path, style, index):
    whole = saved(picture(300, 400), quality=95, **STYLES[style])
    contents = [whole[:-2] + trailer for trailer in trailers(picture)]
    options = {"parser_chain": "decode_jpeg | random_resized_crop(32)", "jpeg_index": index}
    got = dump(write(tmp_path / "in", contents), epochs=3, **options)
    wanted = dump(write(tmp_path / "whole", [whole] * len(contents)), epochs=3, **options)
    assert_array_equal(got["image"], wanted["image"])


@pytest.mark.parametrize("filling", [0, 20000])
@pytest.mark.parametrize("style", STYLES)
def test_a_jpeg_that_lacks_pixels_stays_bad(headrace, picture, tmp_path, style, filling):
    whole = saved(picture(61, 83), **STYLES[style])
    scan = whole.index(b"\xff\xda")
    markers = [at for at in range(scan + 2, len(whole) - 2) if whole[at : at + 2] == b"\xff\xc4"]
    # Zeros are a valid end of the last few blocks.
    sizes = [*range(scan + 20, len(whole) - (64 if filling else 3), 37), *markers]
    folder = write(tmp_path / "in", [whole[:size] + bytes(filling) for size in sizes])
    assert_all_cut_off(headrace, folder, "decode_jpeg | center_crop(2)")


def test_a_png_needs_no_end_chunk(dump, picture, tmp_path):
    pixels = picture(40, 50)
    whole = saved(pixels, "PNG")
    remark = struct.pack(">I", 40) + b"tEXtComment\0cut"
    contents = [whole[:-lost] for lost in range(1, 21)]
    contents += [whole[:-12] + trailer for trailer in [*trailers(picture), remark]]
    contents += [whole + trailer for trailer in trailers(picture)]
    assert_array_equal(pillow(whole[:-20]), pixels)
    assert_all_decode_to(dump, write(tmp_path / "in", contents), pixels, len(contents))


@pytest.mark.parametrize("filling", [0, 20000])
def test_a_png_that_lacks_pixels_stays_bad(headrace, picture, tmp_path, filling):
    whole = saved(picture(200, 200), "PNG")
    assert whole.count(b"IDAT") > 1
    sizes = [*range(8, len(whole) - 24, 4999), whole.rindex(b"IDAT") - 4, len(whole) - 24]
    folder = write(tmp_path / "in", [whole[:size] + bytes(filling) for size in sizes])
    assert_all_cut_off(headrace, folder, "decode_image")


@pytest.mark.parametrize("lossless", [False, True])
def test_a_webp_needs_only_its_pixels(headrace, dump, picture, tmp_path, lossless):
    whole = saved(picture(40, 50), "WEBP", lossless=lossless, xmp=b"<x>remark</x>" * 4)
    pixels_end = whole.index(b"XMP ")
    contents = [whole[:size] for size in range(pixels_end, len(whole), 7)]
    contents += [whole + trailer for trailer in trailers(picture)]
    assert_all_decode_to(dump, write(tmp_path / "in", contents), pillow(whole), len(contents))
    cut = write(tmp_path / "cut", [whole[:size] for size in range(60, pixels_end - 1, 53)])
    assert_all_cut_off(headrace, cut, "decode_image")

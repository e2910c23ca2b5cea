"""TIFF, GIF and BMP, against Pillow and tifffile."""

import io
import json
import struct

import numpy as np
import pyarrow as pa
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from pyarrow import parquet

from tests.parsers.image.codecs.test_decoding import pillow_rgb, saved
from tests.support.samples import read

KEEP = "decode_image(dtype=keep, channels=keep)"


def tiff(pixels, **options):
    """Of [H,W] or [H,W,C], whatever the layout that is asked for."""
    if options.get("planarconfig") == "separate":
        pixels = np.moveaxis(pixels, 2, 0)
    elif pixels.ndim == 3:
        options["planarconfig"] = "contig"
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **{"photometric": "minisblack", **options})
    return file.getvalue()


def noise(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return rng.normal(0, 300, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def in_mode(pixels, mode):
    if mode in ("RGBA", "CMYK"):
        size = pixels.shape[1::-1]
        return Image.frombytes(mode, size, np.dstack([pixels, pixels[::-1, :, 0]]).tobytes())
    return Image.fromarray(pixels).convert(mode)


@pytest.fixture
def folder(tmp_path):
    """`folder(content, ...)` holds those files, named as JPEGs since content decides."""

    def make(*contents):
        for number, content in enumerate(contents):
            (tmp_path / f"{number}.jpg").write_bytes(content)
        return tmp_path

    return make


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        *[(mode, "BMP", {}) for mode in ["1", "L", "P", "RGB", "RGBA"]],
        *[(mode, "GIF", {"interlace": False}) for mode in ["1", "L", "P"]],
        ("P", "GIF", {"interlace": True, "transparency": 3}),
        *[(mode, "TIFF", {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "F"]],
        *[("1", "TIFF", {"compression": name}) for name in ["group3", "group4", "tiff_ccitt"]],
        *[
            ("RGB", "TIFF", {"compression": name, "strip_size": 2000})
            for name in ["tiff_lzw", "tiff_adobe_deflate", "packbits", "lzma", "zstd", "jpeg"]
        ],
        ("YCbCr", "TIFF", {"compression": "jpeg", "strip_size": 2000}),
        ("YCbCr", "TIFF", {"compression": "tiff_lzw"}),
        ("L", "TIFF", {"compression": "jpeg"}),
        ("RGB", "TIFF", {"big_tiff": True}),
    ],
)
def test_what_pillow_writes_becomes_its_rgb(decode, picture, mode, kind, options):
    content = saved(in_mode(picture(45, 67), mode), kind, **options)
    assert_array_equal(decode(content), pillow_rgb(content))


@pytest.mark.parametrize(
    ("shape", "dtype", "options"),
    [
        ((3,), "u1", {"photometric": "rgb", "tile": (16, 32), "compression": "zlib"}),
        ((3,), "u1", {"photometric": "rgb", "planarconfig": "separate", "rowsperstrip": 7}),
        ((3,), "u2", {"photometric": "rgb", "byteorder": ">"}),
        ((4,), "u1", {"photometric": "rgb", "extrasamples": ["assocalpha"]}),
        ((4,), "u2", {"photometric": "separated"}),
        ((), "u1", {"photometric": "miniswhite"}),
        ((), "i2", {}),
        ((), "f4", {}),
    ],
)
def test_what_tifffile_writes_becomes_pillows_rgb(decode, shape, dtype, options):
    content = tiff(noise((45, 67, *shape), dtype), **options)
    assert_array_equal(decode(content), pillow_rgb(content))


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_tiff_is_upright_as_in_pillow(decode, picture, orientation):
    extra = [(274, "H", 1, orientation)]
    content = tiff(picture(21, 34), photometric="rgb", rowsperstrip=4, extratags=extra)
    wanted = pillow_rgb(content)
    assert wanted.shape[0] == (34 if orientation > 4 else 21)
    assert_array_equal(decode(content, "decode_image(exif=true)"), wanted)
    top, left = (round((side - 9) / 2) for side in wanted.shape[:2])
    crop = decode(content, "decode_image | center_crop(9)")
    assert_array_equal(crop, wanted[top : top + 9, left : left + 9])


def bmp(width, height, depth, data, *, header=40, compression=0, masks=(), colors=0):
    if header == 12:
        info = struct.pack("<IHHHH", 12, width, height, 1, depth)
    else:
        info = struct.pack("<IiiHHI12xI4x", header, width, height, 1, depth, compression, colors)
    info = (info + struct.pack(f"<{len(masks)}I", *masks)).ljust(header, b"\0")
    if depth <= 8:
        info += noise((colors or 2**depth) * (3 if header == 12 else 4), "u1").tobytes()
    return b"BM" + struct.pack("<I4sI", 0, b"used", 14 + len(info)) + info + data


@pytest.mark.parametrize(
    ("depth", "height", "options"),
    [
        (4, 9, {}),
        (8, 9, {"header": 12}),
        (8, -9, {"colors": 100}),
        (16, 9, {}),
        (16, 9, {"compression": 3, "masks": [0xF800, 0x7E0, 0x1F]}),
        (24, -9, {"header": 124}),
        (32, 9, {"header": 108, "compression": 3, "masks": [0xFF << 24, 0xFF0000, 0xFF00, 0xFF]}),
    ],
)
def test_the_layouts_of_bmp(decode, depth, height, options):
    rows = noise(9 * ((13 * depth + 31) // 32 * 4), "u1", 1).tobytes()
    content = bmp(13, height, depth, rows, **options)
    assert_array_equal(decode(content), pillow_rgb(content))
    assert_array_equal(
        decode(content, "decode_image | center_crop(5)"), pillow_rgb(content)[2:7, 4:9]
    )


@pytest.mark.parametrize(
    ("depth", "listed"), [(8, b"\0\3\7\x08\x09\0"), (4, b"\0\3\x78\x90")], ids=["RLE8", "RLE4"]
)
def test_the_runs_of_bmp(decode, depth, listed):
    first_row = b"\3\x12" + listed + b"\0\0"
    with_move = b"\2\x0f\0\2\1\1\x09\x34\0\0"
    short_row, last_row = b"\1\5\0\0", b"\6\x0c"
    runs = first_row + with_move + short_row + last_row
    content = bmp(6, 5, depth, runs, compression=1 if depth == 8 else 2)
    assert_array_equal(decode(content), pillow_rgb(content))


def test_a_gif_frame_lies_on_its_screen(decode, picture):
    content = bytearray(saved(in_mode(picture(8, 9), "P"), "GIF", transparency=5))
    frame = content.index(b",\0\0\0\0\x09\0\x08\0")
    content[frame + 1 : frame + 5] = struct.pack("<HH", 3, 2)
    content[6:10] = struct.pack("<HH", 20, 4)
    assert_array_equal(decode(content), pillow_rgb(content))
    assert_array_equal(decode(content[:-2]), pillow_rgb(content))


def test_real_files(decode, real_data):
    files = sorted(real_data("images").glob("*/*"))
    assert len(files) >= 6
    for path in files:
        assert_array_equal(decode(path.read_bytes()), pillow_rgb(path.read_bytes()), path.name)
    path = real_data("images/tiff/cat-3113513_640_multichannel.tif")
    assert_array_equal(decode(path.read_bytes(), KEEP), tifffile.imread(path), strict=True)


# ---- dtype=keep and channels=keep ----


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    ("bands", "options"),
    [
        (2, {"byteorder": ">", "rowsperstrip": 5, "compression": "zlib"}),
        (13, {"planarconfig": "separate", "tile": (16, 16), "bigtiff": True}),
    ],
)
def test_a_tiff_keeps_its_values(decode, dtype, bands, options):
    pixels = noise((37, 41, bands), dtype)
    assert_array_equal(decode(tiff(pixels, **options), KEEP), pixels, strict=True)


@pytest.mark.parametrize(
    ("bands", "dtype", "options"),
    [
        (3, "u1", {"compression": "webp", "photometric": "rgb", "rowsperstrip": 8}),
        (4, "u1", {"compression": "webp", "photometric": "rgb", "tile": (16, 16)}),
        (5, "i2", {"compression": "lerc", "tile": (16, 16)}),
        (5, "f4", {"compression": "lerc", "planarconfig": "separate", "rowsperstrip": 8}),
        (5, "f4", {"compression": "zlib", "predictor": 3, "byteorder": ">"}),
        (5, "i2", {"compression": "lzw", "predictor": 2, "byteorder": ">"}),
    ],
)
def test_the_codecs_and_predictors_of_maps(decode, bands, dtype, options):
    pixels = noise((37, 41, bands), dtype)
    assert_array_equal(decode(tiff(pixels, **options), KEEP), pixels, strict=True)


def test_lerc_keeps_the_gaps_of_one_band(decode):
    pixels = noise((37, 41), "f4")
    pixels[3, 4] = np.nan
    assert_array_equal(decode(tiff(pixels, compression="lerc"), KEEP)[..., 0], pixels, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_white_as_zero_is_kept_as_stored_with_a_note(decode, folder, dtype):
    levels = noise((9, 11), dtype)
    content = tiff(levels, photometric="miniswhite")
    assert_array_equal(decode(content, KEEP)[..., 0], levels, strict=True)
    assert "negative" in read(folder(content), KEEP).note()
    notes = " ".join(read(folder(content), "decode_image").notes)
    assert ("negative" in notes) == (dtype == "u2")


def test_twelve_bits_are_unpacked(decode):
    levels = noise((5, 7), "u2") >> 4
    bits = np.unpackbits(levels.astype(">u2").view("u1").reshape(5, 7, 2), axis=2)[..., 4:]
    content = tiff(np.packbits(bits.reshape(5, -1), axis=1))
    for tag, kind, old, new in [(256, 4, 11, 7), (258, 3, 8, 12)]:
        entry = struct.pack("<HHI", tag, kind, 1)
        content = content.replace(entry + struct.pack("<I", old), entry + struct.pack("<I", new))
    assert_array_equal(Image.open(io.BytesIO(content)), levels)
    assert_array_equal(decode(content, KEEP)[..., 0], levels, strict=True)
    assert_array_equal(decode(content)[..., 0], levels >> 4)


@pytest.mark.parametrize(
    ("mode", "kind", "wanted"),
    [
        *[(mode, "PNG", mode) for mode in ["L", "LA", "RGB", "RGBA"]],
        *[("P", kind, "RGB") for kind in ["PNG", "GIF", "TIFF"]],
        *[("L", kind, "L") for kind in ["JPEG", "BMP"]],
        ("1", "TIFF", "L"),
        ("RGBA", "WEBP", "RGBA"),
        ("CMYK", "TIFF", "CMYK"),
    ],
)
def test_channels_are_kept(decode, picture, mode, kind, wanted):
    content = saved(in_mode(picture(20, 30), mode), kind)
    pixels = np.asarray(Image.open(io.BytesIO(content)).convert(wanted)).reshape(20, 30, -1)
    assert_array_equal(decode(content, KEEP), pixels, strict=True)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_each_option_keeps_its_own_half(decode, kind):
    levels = noise((9, 11), "u2")
    content = saved(Image.fromarray(levels), kind)
    assert_array_equal(decode(content, KEEP), levels[..., None], strict=True)
    kept = decode(content, "decode_image(dtype=keep)")
    assert_array_equal(kept, np.dstack([levels] * 3), strict=True)
    high = (levels >> 8).astype("u1")
    assert_array_equal(decode(content, "decode_image(channels=keep)"), high[..., None], strict=True)
    assert_array_equal(decode(content), np.dstack([high] * 3), strict=True)
    assert_array_equal(decode(content, "decode_mask(dtype=keep)"), levels, strict=True)


def test_exif_turns_what_is_kept(decode):
    exif, levels = Image.Exif(), noise((9, 11), "u2")
    exif[0x0112] = 6
    content = saved(Image.fromarray(levels), "PNG", exif=exif)
    got = decode(content, "decode_image(exif=true, dtype=keep, channels=keep)")
    assert_array_equal(got[..., 0], np.rot90(levels, -1))


def test_a_file_unlike_the_first_is_bad(headrace, folder):
    good = tiff(noise((4, 4, 5), "u2"))
    others = [tiff(noise((4, 4, 5), "f4")), tiff(noise((4, 4, 2), "u2"))]
    said = headrace(
        "check", folder(b"junk", good, *others, good), parser_chain=KEEP, status=1
    ).stdout
    assert "2.jpg" in said
    assert "is float32, but dtype=keep needs the uint16 of the first image" in said
    assert "has 2 channels, but channels=keep needs the 5 of the first image" in said
    assert "2 good samples" in said


# ---- Masks ----


@pytest.mark.parametrize("kind", ["BMP", "GIF", "TIFF"])
def test_a_mask_keeps_its_indices(decode, kind):
    indices = noise((13, 21), "u1")
    image = Image.frombytes("P", (21, 13), indices.tobytes())
    image.putpalette([255 - i // 3 for i in range(768)])
    assert_array_equal(decode(saved(image, kind, optimize=False), "decode_mask"), indices)


def test_masks_of_other_types(decode, picture):
    classes = np.array([[0, 7, 254, 256, 70000, -1]], "i4")
    assert decode(tiff(classes), "decode_mask").tolist() == [[0, 7, 254, 255, 255, 255]]
    assert_array_equal(decode(tiff(classes), "decode_mask(dtype=keep)"), classes, strict=True)
    assert_array_equal(decode(tiff(classes > 7), "decode_mask"), classes > 7)
    colors = saved(Image.fromarray(picture(8, 9)), "PNG")
    assert_array_equal(decode(colors, "decode_mask(channels=keep)"), picture(8, 9))


# ---- Notes and errors ----


@pytest.mark.parametrize(
    ("content", "step", "words", "option"),
    [
        (saved(Image.new("I;16", (4, 4)), "PNG"), "decode_image", "highest 8", "dtype=keep"),
        (saved(Image.new("I;16", (4, 4)), "PNG"), "decode_mask", "become 255", "dtype=keep"),
        (tiff(noise((4, 4), "f4")), "decode_image", "holds floats", "dtype=keep"),
        (tiff(noise((4, 4, 6), "u1")), "decode_image", "more bands", "channels=keep"),
    ],
    ids=["16 bits", "mask", "floats", "bands"],
)
def test_a_note_says_what_was_lost(folder, content, step, words, option):
    note = read(folder(content, content), step).note()
    assert words in note
    assert f"{step}({option})" in note
    assert read(folder(content), f"{step}({option})").notes == []


@pytest.mark.parametrize("kind", ["GIF", "TIFF"])
def test_several_frames_get_a_note(folder, picture, kind):
    first, second = in_mode(picture(8, 9), "P"), in_mode(255 - picture(8, 9), "P")
    content = saved(first, kind, save_all=True, append_images=[second])
    samples = read(folder(content), "decode_image")
    assert "several pages or frames" in samples.note()
    assert samples["image"] == [first.convert("RGB").tobytes()]
    assert read(folder(saved(first, kind)), "decode_image").notes == []


def test_a_volume_is_refused(headrace, folder):
    file = io.BytesIO()
    layout = {"volumetric": True, "planarconfig": "separate", "tile": (1, 16, 16)}
    tifffile.imwrite(file, noise((3, 5, 20, 24), "u1"), photometric="rgb", **layout)
    assert "a volume of 5 slices" in headrace("check", folder(file.getvalue()), status=1).stdout


def test_letterbox_notes_its_grey_among_floats(folder):
    source = folder(tiff(np.ones((2, 8), "f4")))
    assert "give fill=0" in read(source, KEEP + " | letterbox(8)").note()
    assert read(source, KEEP + " | letterbox(8, fill=0)").notes == []


@pytest.mark.parametrize(
    ("contents", "chain"),
    [
        ([saved(Image.new("I;16", (8, 8)), "PNG")] * 2, KEEP + " | normalize"),
        ([tiff(noise((8, 8, 4), "u1"))] * 2, KEEP + " | normalize"),
        ([tiff(noise((8, 8, 3), "u1"), photometric="cielab")] * 2, KEEP + " | normalize"),
        ([tiff(noise((8, 200), "f4"))], KEEP + " | resize(256) | center_crop(224) | normalize"),
        ([saved(Image.new("RGBA", (8, 8)), "PNG")] * 2, "decode_image | normalize(imagenet)"),
        (
            [tiff(noise((8, 8), kind)) for kind in ("u2", "u1")],
            "decode_image | normalize(imagenet)",
        ),
    ],
    ids=["16 bits", "bands", "Lab", "floats", "alpha", "unlike"],
)
def test_peek_suggests_keep_where_values_would_be_lost(headrace, folder, contents, chain):
    source = folder(*contents)
    assert json.loads(headrace("peek", source, "--json").stdout)["suggested_chain"] == chain
    assert len(read(source, chain)["image"]) == len(contents)


def test_peek_suggests_keep_for_one_of_several_fields(headrace, tmp_path):
    rows = {"note": [b"\0\1"] * 2, "scan": [tiff(noise((8, 8), "u2"))] * 2}
    parquet.write_table(pa.table(rows), tmp_path / "scans.parquet")
    seen = json.loads(headrace("peek", tmp_path / "scans.parquet", "--json").stdout)
    assert seen["suggested_chain"] == "decode_image(in=scan, dtype=keep, channels=keep) | normalize"


def test_overviews_are_no_pages(folder, picture):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(picture(8, 8))
        writer.write(picture(4, 4), subfiletype=1)
    assert read(folder(file.getvalue()), "decode_image").notes == []


@pytest.mark.parametrize("chain", ["decode_image", "decode_image | center_crop(2)"])
def test_damage_is_found_outside_the_crop_and_nothing_prints(headrace, folder, picture, chain):
    image = in_mode(picture(40, 50), "P")
    unknown_tag = [(65000, "s", 0, "libtiff warns of this")]
    strips = tiff(picture(40, 50), rowsperstrip=4, compression="zlib", extratags=unknown_tag)
    bad = [
        saved(image, "BMP")[:-60],
        saved(image, "GIF")[:-60],
        strips[:-60],
        strips[:-60] + bytes(60),
        strips[:30],
    ]
    done = headrace(
        "dump", folder(strips, *bad), "-o", folder() / ".out", parser_chain=chain, on_error="skip"
    )
    lines = done.stderr.splitlines()
    assert all(line.startswith("headrace") for line in lines), done.stderr
    causes = ["BMP is cut off", "GIF is cut off", "TIFF is cut off", "TIFF is damaged", "cut off"]
    for number, cause in enumerate(causes, 1):
        assert any(f"{number}.jpg" in line and cause in line for line in lines), done.stderr


def test_without_libtiff_the_error_names_its_package(headrace, folder, picture, tmp_path_factory):
    libraries = tmp_path_factory.mktemp("libraries")
    (libraries / "libtiff.so.6").touch()
    flags = {"parser_chain": "decode_image", "env": {"LD_LIBRARY_PATH": str(libraries)}}
    gif = saved(in_mode(picture(4, 4), "P"), "GIF")
    headrace("check", folder(gif), **flags)
    done = headrace("check", folder(gif, tiff(picture(4, 4))), status=None, **flags)
    assert done.returncode
    assert "install the package libtiff6" in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "packbits"},
        {"compression": "packbits", "byteorder": ">"},
        {"compression": "packbits", "bigtiff": True},
        {"compression": "lerc", "bigtiff": True, "byteorder": ">"},
    ],
)
def test_a_predictor_that_libtiff_would_ignore_is_refused(headrace, folder, options):
    content = tiff(noise((6, 8), "u1"), predictor=True, **options)
    assert "has a predictor" in headrace("check", folder(content), status=1).stdout


@pytest.mark.parametrize("compression", ["raw", "packbits"])
def test_a_predictor_tag_that_says_none_is_read(decode, picture, compression):
    content = saved(
        in_mode(picture(6, 8), "RGB"), "TIFF", compression=compression, tiffinfo={317: 1}
    )
    assert_array_equal(decode(content), picture(6, 8))


@pytest.mark.parametrize(
    ("mode", "compression", "damage"),
    [("RGB", "jpeg", b"\xff\xd9"), ("1", "group4", bytes(6)), ("1", "group3", b"\x00\x01")],
)
def test_verify_refuses_what_libtiff_only_warns_of(headrace, folder, mode, compression, damage):
    good = saved(in_mode(noise((40, 50, 3), "u1"), mode), "TIFF", compression=compression)
    with tifffile.TiffFile(io.BytesIO(good)) as file:
        at = file.pages[0].dataoffsets[0] + file.pages[0].databytecounts[0] // 2
    headrace("check", folder(good))
    damaged = folder(good[:at] + damage + good[at + len(damage) :])
    assert len(read(damaged, "decode_image")["image"]) == 1
    assert "the TIFF is damaged" in headrace("check", damaged, status=1).stdout

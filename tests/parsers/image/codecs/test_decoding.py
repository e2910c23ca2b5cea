"""Files of every kind, against Pillow and against the values listed with the sample data."""

import io
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def pillow_rgb(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        *[("RGB", "JPEG", {"subsampling": sampling}) for sampling in range(3)],
        ("RGB", "JPEG", {"progressive": True}),
        ("RGB", "JPEG", {"keep_rgb": True}),
        ("L", "JPEG", {}),
        ("CMYK", "JPEG", {}),
        *[(mode, "PNG", {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]],
        ("P", "PNG", {"transparency": 3}),
        ("RGB", "WEBP", {}),
        ("RGBA", "WEBP", {"lossless": True}),
    ],
)
def test_every_mode_becomes_pillows_rgb(decode, picture, mode, kind, options):
    pixels = picture(45, 67)
    if mode in ("RGBA", "CMYK"):
        image = Image.frombytes(mode, (67, 45), np.dstack([pixels, pixels[::-1, :, 0]]).tobytes())
    else:
        image = Image.fromarray(pixels).convert(mode)
    content = saved(image, kind, **options)
    assert_array_equal(decode(content), pillow_rgb(content))


def test_sixteen_bits_keep_their_high_byte(decode):
    levels = np.random.default_rng(0).integers(0, 65536, (9, 11), dtype=np.uint16)
    assert_array_equal(decode(saved(Image.fromarray(levels), "PNG")), np.dstack([levels >> 8] * 3))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_an_image_upright_only_if_asked(decode, picture, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(Image.fromarray(picture(21, 34)), kind, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert_array_equal(decode(content, "decode_image(exif=true)"), np.asarray(upright))
    assert_array_equal(decode(content), pillow_rgb(content))


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_a_mask_keeps_its_indices(decode, bits):
    indices = np.random.default_rng(bits).integers(0, 2**bits, (13, 21), dtype=np.uint8)
    image = Image.frombytes("P", (21, 13), indices.tobytes())
    image.putpalette([255 - i // 3 for i in range(3 * 2**bits)])
    assert_array_equal(decode(saved(image, "PNG", bits=bits), "decode_mask"), indices)


@pytest.mark.parametrize(
    ("kind", "chain", "damage", "cause"),
    [
        ("PNG", "decode_image", lambda file: file[:-30], "cut off"),
        ("PNG", "decode_image", lambda file: file[:200] + b"\0\0" + file[202:], "damaged PNG"),
        ("WEBP", "decode_image", lambda file: file[:-20], "cut off"),
        ("JPEG", "decode_jpeg | center_crop(2)", lambda file: file[:-20], "cut off"),
        ("PPM", "decode_image", bytes, "but Netpbm"),
        ("PNG", "decode_mask", bytes, "palette"),
        ("JPEG", "decode_mask", bytes, "must be a PNG"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(
    headrace, picture, tmp_path, kind, chain, damage, cause
):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "bad.jpg").write_bytes(damage(saved(Image.fromarray(picture(40, 50)), kind)))
    done = headrace("dump", tmp_path / "in", "-o", tmp_path / "out", parser_chain=chain, status=1)
    assert "bad.jpg" in done.stderr
    assert cause in done.stderr


def check_listed_values(decode, content, listed):
    pixels = decode(content)
    assert pixels.shape == (listed["height"], listed["width"], 3)
    sums = np.array([pixels[..., c].sum(dtype=np.int64) for c in range(3)])
    if "rgba8_sums" in listed:
        assert_array_equal(sums, listed["rgba8_sums"][:3])
    elif listed.get("bit_depth") == 16:
        dropped = np.array(listed["stored_sample_sums"]) - 256 * sums
        assert np.all((dropped >= 0) & (dropped < 256 * pixels[..., 0].size))
    else:
        means = listed.get("rgb_mean") or listed["rgba_mean"][:3]
        assert_allclose(sums / pixels[..., 0].size, means, atol=0.006)
    if listed.get("mode") != "I;16":  # which Pillow clips
        assert_array_equal(pixels, pillow_rgb(content))
    if "upright_quadrant_means" in listed:
        upright = decode(content, "decode_image(exif=true)")
        y, x = upright.shape[0] // 2, upright.shape[1] // 2
        quadrants = [upright[:y, :x], upright[:y, x:], upright[y:, :x], upright[y:, x:]]
        for quadrant, mean in zip(quadrants, listed["upright_quadrant_means"], strict=True):
            assert quadrant.size == 0 or quadrant.mean() == pytest.approx(mean, abs=0.06)


@pytest.mark.parametrize("folder", ["jpeg", "png", "webp"])
def test_sample_files_give_their_listed_values(decode, real_data, folder):
    listing = json.loads(real_data("formats/expected.json").read_text())
    paths = sorted(real_data("formats/" + folder).iterdir())
    assert paths
    for path in paths:
        print(path.name)
        check_listed_values(decode, path.read_bytes(), listing[f"{folder}/{path.name}"]["expected"])


def test_the_evaluation_chain_equals_pillow_on_the_sample_photos(dump, real_data):
    folder = real_data("imagenet/images")
    chain = "decode_jpeg | resize(256) | center_crop(224)"
    results = dump(folder, parser_chain=chain, batch_size=50)["image"]
    for path, result in zip(sorted(folder.glob("*/*")), results, strict=True):
        image = Image.open(path).convert("RGB")
        width, height = (256 * side // min(image.size) for side in image.size)
        left, top = round((width - 224) / 2), round((height - 224) / 2)
        wanted = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
        assert np.array_equal(result, wanted[top : top + 224, left : left + 224]), path.name


def test_the_training_chain_ignores_tier_and_fusing_on_the_sample_photos(dump, real_data):
    chain = "decode_jpeg | random_resized_crop(224) | random_flip | normalize(imagenet)"
    options = {"parser_chain": chain, "batch_size": 20, "limit": 40, "shuffle": True}
    wanted = dump(real_data("imagenet/images"), **options)["image"]
    for env in [{"HEADRACE_CPU": "c"}, {"HEADRACE_CPU": "avx2"}, {"HEADRACE_FUSE": "0"}]:
        got = dump(real_data("imagenet/images"), env=env, **options)["image"]
        assert got.tobytes() == wanted.tobytes(), env

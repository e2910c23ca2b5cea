"""What `peek --png` and `Reader.show()` draw, found again in the picture's pixels."""

import io
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import tifffile
from headrace import DataWarning, Reader
from PIL import Image

from scripts import detection_picture
from tests.support.scenes import column, encoded

SIDE, GAP, TAG = 200, 2, 10
BOX = [40, 60, 150, 170]
BLACK = np.zeros((SIDE, SIDE, 3), np.uint8)
FOLLOW = "decode_image(in=photo) | follow(boxes=boxes, labels=labels)"


def pixels(picture):
    """Without the border."""
    return np.asarray(Image.open(io.BytesIO(picture.png)))[GAP:-GAP, GAP:-GAP]


def extent(marked):
    rows, columns = np.nonzero(marked)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def table(photo=BLACK, boxes=(BOX,), labels=(1,), **more):
    rows = {"photo": [encoded(photo)], "boxes": column([np.float32(boxes)]), "labels": [labels]}
    return pa.table(rows | more)


def drawn(source, chain=FOLLOW, **options):
    with Reader(source, chain, **options) as reader:
        return pixels(reader.show())


def tag_of(name, label=1):
    """Its ink."""
    names = [f"other {number}" for number in range(label)] + [name]
    strip = drawn(table(labels=[label]), classes=names)[BOX[1] - TAG : BOX[1], BOX[0] :]
    return ~strip[:, : extent(strip.any(2))[2]].any(2)


def same(a, b):
    return np.array_equal(a, b)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("", BOX),
        (" | random_flip(p=1)", [50, 60, 160, 170]),
        (" | follow(box_format=cxcywh)", BOX),
        (" | follow(box_format=yxyx)", BOX),
        (" | cast(float16, in=boxes) | pad_sequence(5, in=boxes)", BOX),
    ],
)
def test_a_box_lies_on_its_pixels(steps, expected):
    marked = drawn(table(), "decode_image(in=photo) | follow(boxes=boxes)" + steps).any(2)
    left, top, right, bottom = expected
    assert extent(marked) == expected
    assert marked.sum() == 2 * (right - left + bottom - top) - 4


@pytest.mark.parametrize(("side", "scale"), [(50, 4), (1280, 0.5)])
def test_boxes_grow_and_shrink_with_their_image(side, scale):
    photo = np.zeros((side, side, 3), np.uint8)
    chain = "decode_image(in=photo) | follow(boxes=boxes)"
    marked = drawn(table(photo, [[10, 20, 30, 44]]), chain).any(2)
    assert marked.shape == (side * scale, side * scale)
    assert extent(marked) == [10 * scale, 20 * scale, 30 * scale, 44 * scale]


def test_boxes_in_other_units_are_left_out_with_a_note():
    with pytest.warns(DataWarning, match="leaves out 'boxes', since scale has changed it"):
        assert not drawn(
            table(), FOLLOW + " | scale(0.5, in=boxes) | cast(float16, in=boxes)"
        ).any()


def test_every_character_has_a_glyph_of_its_own():
    glyphs = set()
    for start in range(32, 127, 19):
        ink = tag_of("x" + bytes(range(start, start + 19)).decode() + "x")
        glyphs |= {ink[:, 7 + 6 * i : 13 + 6 * i].tobytes() for i in range(19)}
    assert len(glyphs) == 95


def test_a_name_that_cannot_be_shown_whole_comes_with_its_number():
    assert same(tag_of("café")[:, :31], tag_of("1:caf"))
    assert tag_of("café").shape == tag_of("1:cafe").shape
    assert not same(tag_of("café"), tag_of("1:cafe"))
    assert not same(tag_of("猫", 1), tag_of("犬", 2))
    assert same(tag_of("猫🐕\tж"), tag_of("éééé"))
    assert same(tag_of("w" * 300)[:, :139], tag_of("1:" + "w" * 21))


def test_names_are_not_put_on_labels_that_they_may_not_belong_to():
    names, number = ["a", "b", "c"], drawn(table(labels=[2]))
    assert not same(drawn(table(labels=[2]), classes=names), number)
    shifted = FOLLOW + " | scale(2, in=labels) | cast(int64, in=labels)"
    assert same(drawn(table(), shifted, classes=names), number)
    with Reader(table(labels=[2], label=[0]), FOLLOW, classes=names) as reader:
        assert same(pixels(reader.show(titles=False)), number)


def test_text_labels_are_written_as_they_are():
    strip = drawn(table(labels=["stop"]))[BOX[1] - TAG : BOX[1], BOX[0] : BOX[0] + 25]
    assert same(~strip.any(2), tag_of("stop"))


def test_keypoints_show_their_side_after_a_flip():
    points = column([np.float32([[30, 50, 2], [100, 120, 2], [90, 90, 0]])])
    chain = "decode_image(in=photo) | follow(keypoints=points, flip_pairs=[[0, 1]])"
    plain = drawn(table(points=points), chain)
    flipped = drawn(table(points=points), chain + " | random_flip(p=1)")
    assert extent(plain.any(2)) == [29, 49, 102, 122]
    assert not plain[90, 90].any()
    assert not same(plain[50, 30], plain[120, 100])
    assert same(flipped[50, 170], plain[120, 100])
    assert same(flipped[120, 100], plain[50, 30])


@pytest.mark.parametrize("steps", ["", " | follow(mask=mask) | cast(int64, in=mask)"])
def test_a_mask_of_classes(steps):
    mask = np.zeros((SIDE, SIDE), np.uint8)
    mask[20:80, 30:90], mask[100:150, 110:190], mask[170:] = 3, 4, 255
    chain = "decode_mask(in=stencil) | decode_image(in=photo) | select(image, mask)" + steps
    picture = drawn(table(stencil=[encoded(mask)]), chain)
    assert same(picture[:170].any(2) | (mask[:170] > 0), mask[:170] > 0)
    assert picture[35:80, 30:90].any(2).all()
    assert not same(picture[50, 60], picture[125, 150])
    assert 0.1 < picture[170:].any(2).mean() < 0.3  # hatched


@pytest.mark.parametrize("kind", ["true", "semantic"])
def test_an_objects_mask_has_the_colour_of_its_box(tmp_path, kind):
    Image.fromarray(BLACK).save(tmp_path / "a.png")
    thing = {"bbox": [40, 60, 110, 110], "segmentation": [[60, 80, 120, 80, 60, 150]]}
    content = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [{"image_id": 1, "category_id": 9, **thing}],
        "categories": [{"id": 5, "name": "a"}, {"id": 9, "name": "b"}],
    }
    (tmp_path / "set.json").write_text(json.dumps(content))
    with Reader(tmp_path / "set.json", "decode_image", format=f"coco(masks={kind})") as reader:
        picture, batch = pixels(reader.show()), next(iter(reader))
    mask = batch["masks" if kind == "true" else "mask"].numpy()[0]
    assert same(picture.any(2)[62:168, 42:148], mask[62:168, 42:148] > 0)
    assert same(picture[100, 60], picture[100, 40])


@pytest.mark.parametrize(
    "steps", ["normalize(0.5, 0.2)", "normalize(layout=hwc, dtype=bfloat16)", "cast(uint16)"]
)
def test_other_types_are_stretched_to_their_range(steps):
    photo = np.random.default_rng(0).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)
    plain, other = drawn(table(photo)), drawn(table(photo), f"{FOLLOW} | {steps}")
    assert np.abs(plain.astype(int) - other).max() <= 1


def test_a_16_bit_image():
    ramp = np.tile(np.linspace(1000, 4060, 256).astype(np.uint16), (8, 1))
    picture = drawn(pa.table({"photo": [encoded(ramp)]}), "decode_image(dtype=keep, channels=keep)")
    assert same(picture[3, :, 1], np.arange(256))


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0, 1)])
def test_of_many_bands_the_first_three_are_shown(tmp_path, axes):
    bands = np.random.default_rng(0).integers(256, size=(20, 30, 6), dtype=np.uint8)
    np.save(tmp_path / "bands.npy", np.ascontiguousarray(bands.transpose(axes)[None]))
    assert same(drawn([tmp_path / "bands.npy"], None, names=["image"]), bands[..., :3])


@pytest.mark.parametrize(("steps", "size"), [("", 1), (" | pad_image", 2)])
def test_unequal_images(steps, size):
    source = pa.concat_tables([table(BLACK[:180]), table(BLACK[:, :160], [[5, 6, 70, 80]])])
    picture = drawn(source, "decode_image(in=photo) | follow(boxes=boxes)" + steps, batch_size=size)
    assert extent(picture[:180, :SIDE].any(2)) == BOX
    assert extent(picture[:, SIDE + GAP :][:, :160].any(2)) == [5, 6, 70, 80]
    assert picture[190, 0].all() == (not steps)  # the sheet's white, or the batch's padding


def test_the_command_draws_what_show_does(headrace, tmp_path):
    source = detection_picture.write_landscapes(tmp_path, 4)
    options = {"format": "coco(masks=true)", "parser_chain": "decode_image | mosaic(64)"}
    headrace("peek", source, png=tmp_path / "sheet.png", **options)
    assert (tmp_path / "sheet.png").read_bytes() == Reader(source, **options).show().png


def test_the_command_writes_titles_only_if_asked(headrace, tmp_path):
    for name in ("cat", "dog"):
        (tmp_path / "in" / name).mkdir(parents=True)
        Image.fromarray(BLACK).save(tmp_path / "in" / name / "0.png")
    reader, files = Reader(tmp_path / "in", "decode_image"), []
    for titles in (False, True):
        headrace("peek", tmp_path / "in", png=tmp_path / "sheet.png", titles=titles)
        files.append((tmp_path / "sheet.png").read_bytes())
        assert files[-1] == reader.show(titles=titles).png
    assert files[0] != files[1]
    assert same(~pixels(reader.show())[-TAG:, :19].any(2), tag_of("cat"))


def test_the_manuals_picture_is_what_its_script_draws():
    stored = Image.open(Path(__file__).resolve().parents[3] / "docs" / "detection.png")
    assert same(stored, Image.open(io.BytesIO(detection_picture.draw().png)))


@pytest.mark.parametrize("count", [3, 6])
@pytest.mark.parametrize("order", [["photo", "classes"], ["classes", "photo"]])
def test_a_mask_is_the_subject_only_without_an_image(count, order):
    bands, file = np.full((SIDE, SIDE, count), 90, np.uint8), io.BytesIO()
    tifffile.imwrite(file, bands, photometric="minisblack", planarconfig="contig")
    source = pa.table({"photo": [file.getvalue()], "classes": [encoded(BLACK[..., 0])]})
    chain = "decode_image(in=photo, channels=keep) | decode_mask(in=classes)"
    assert same(drawn(source.select(order), chain), bands[..., :3])
    assert same(drawn(source, "decode_mask(in=classes)"), BLACK)

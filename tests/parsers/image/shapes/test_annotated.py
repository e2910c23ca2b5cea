"""Boxes and masks of a COCO data set, through the steps for unequal images."""

import json

import headrace
import numpy as np
import pytest
from PIL import Image

BUCKETS = "resize_to_bucket([[40, 40], [30, 60], [60, 30]], interpolation=nearest)"
SIZES = [(50, 90), (80, 44), (64, 60), (33, 80), (90, 50), (41, 47)]


@pytest.fixture
def annotations(tmp_path):
    """Each image is black but for its one object, which is white and lies in the middle."""
    images, objects = [], []
    for number, (height, width) in enumerate(SIZES):
        x, y = width // 2 - 9, height // 2 - 4
        pixels = np.zeros((height, width, 3), np.uint8)
        pixels[y : y + 12, x : x + 14] = 255
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
        images.append(
            {"id": number, "file_name": f"{number}.png", "height": height, "width": width}
        )
        outline = [x, y, x + 14, y, x + 14, y + 12, x, y + 12]
        objects.append({"id": number, "image_id": number, "category_id": 1})
        objects[-1] |= {"bbox": [x, y, 14, 12], "segmentation": [outline]}
    document = {"images": images, "annotations": objects, "categories": [{"id": 1, "name": "a"}]}
    (tmp_path / "a.json").write_text(json.dumps(document))
    return tmp_path / "a.json"


def read(path, chain, masks="false", **options):
    coco = f'coco(root="{path.parent}", masks={masks})'
    with headrace.Reader(path, chain, format=coco, **options) as reader:
        return [{name: np.asarray(field) for name, field in batch.items()} for batch in reader]


def bounds(where):
    y, x = np.nonzero(where)
    return [x.min(), y.min(), x.max() + 1, y.max() + 1]


@pytest.mark.parametrize("masks", ["true", "semantic"])
@pytest.mark.parametrize(
    ("chain", "options"),
    [
        (f"{BUCKETS} | normalize", {"bucket_by": "aspect"}),
        ("random_flip | normalize | pad_image(32)", {}),
        ("random_flip | pad_image(32) | normalize", {"bucket_by": "aspect"}),
    ],
)
def test_boxes_and_masks_stay_on_their_object(annotations, chain, options, masks):
    batches = read(annotations, f"decode_image | {chain}", masks, batch_size=3, **options)
    assert sorted(id for batch in batches for id in batch["image_id"]) == list(range(6))
    for batch in batches:
        planes = batch["masks" if masks == "true" else "mask"]
        assert planes.shape == batch["image"][:, 0].shape
        for image, box, mask in zip(batch["image"], batch["boxes"], planes, strict=True):
            assert np.allclose(bounds(image[0] > 0.5), box, atol=0.501)
            assert bounds(mask == 1) == bounds(image[0] > 0.5)
        for mask, (height, width) in zip(planes, batch.get("image_size", []), strict=False):
            margin = np.concatenate([mask[height:].ravel(), mask[:, width:].ravel()])
            assert (margin == (0 if masks == "true" else 255)).all()


def test_patches_leave_boxes_as_they_are(annotations):
    chain = "decode_image | resize(multiple=28) | normalize"
    (images,) = read(annotations, f"{chain} | pad_image", batch_size=6)
    (patches,) = read(annotations, f"{chain} | patchify(14)", batch_size=6)
    assert np.array_equal(patches["boxes"], images["boxes"])


@pytest.mark.parametrize("states_sizes", [True, False])
def test_stated_sizes_spare_opening_the_files(annotations, states_sizes):
    """An empty file fails in its own batch, which is the last, unless measuring has opened it."""
    document = json.loads(annotations.read_text())
    if not states_sizes:
        document["images"][4] = {"id": 4, "file_name": "4.png"}
    annotations.write_text(json.dumps(document))
    (annotations.parent / "4.png").write_bytes(b"")
    coco = f'coco(root="{annotations.parent}")'
    chain, seen = f"decode_image | {BUCKETS}", []
    reader = headrace.Reader(
        annotations, chain, format=coco, bucket_by="aspect", batch_size=1, limit=5
    )
    with pytest.raises(headrace.DataError, match=r"4\.png"):
        for batch in reader:
            seen.append(batch["image_id"].item())
    assert seen == ([2, 0, 3, 1] if states_sizes else [])


def test_a_photo_that_was_annotated_upright_needs_exif(annotations):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", SIZES[0]).save(annotations.parent / "0.png", "JPEG", exif=exif)
    options = {"bucket_by": "aspect", "batch_size": 2}
    with pytest.raises(headrace.DataError, match=r"0\.png.*exif=true"):
        read(annotations, f"decode_image | {BUCKETS}", **options)
    batches = read(annotations, f"decode_image(exif=true) | {BUCKETS}", **options)
    assert [batch["image_id"].tolist() for batch in batches] == [[2, 5], [0, 3], [1, 4]]

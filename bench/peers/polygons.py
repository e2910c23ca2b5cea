"""Masks of classes from a COCO file. Pillow fills polygons several times faster than pycocotools,
though not to the same pixels."""

from collections import defaultdict
from typing import Any

from PIL import Image, ImageDraw

# Each polygon's class and corners.
Shapes = list[tuple[int, list[float]]]


def outlined_photos(given: dict[str, Any]) -> list[tuple[str, Shapes]]:
    shapes: dict[int, Shapes] = defaultdict(list)
    for each in given["annotations"]:
        if not each["iscrowd"]:
            shapes[each["image_id"]] += [(each["category_id"], p) for p in each["segmentation"]]
    return [(image["file_name"], shapes[image["id"]]) for image in given["images"]]


def painted(size: tuple[int, int], shapes: Shapes) -> Image.Image:
    mask = Image.new("L", size)
    draw = ImageDraw.Draw(mask)
    for value, corners in shapes:
        draw.polygon(corners, fill=value)
    return mask

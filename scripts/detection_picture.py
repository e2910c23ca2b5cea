"""Draws the manual's picture of a batch, from landscapes that it makes up.

PYTHONPATH=build/python python scripts/detection_picture.py docs/detection.png
"""

import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import headrace
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 360, 270
CHAIN = "decode_image | mosaic(288, scale=0.2) | random_flip"
# The colour and the corners of each, within a square of side 1.
THINGS = {
    "house": (
        "#b5553c",
        [(0.5, 0), (1, 0.45), (0.85, 0.45), (0.85, 1), (0.15, 1), (0.15, 0.45), (0, 0.45)],
    ),
    "tree": (
        "#1d5c33",
        [(0.5, 0), (0.85, 0.8), (0.56, 0.8), (0.56, 1), (0.44, 1), (0.44, 0.8), (0.15, 0.8)],
    ),
    "kite": ("#f2d13c", [(0.5, 0), (0.9, 0.35), (0.5, 1), (0.1, 0.35)]),
}
KEYPOINTS = ["nose", "left_tip", "tail", "right_tip"]  # the corners of a kite


def add_thing(pen: ImageDraw.ImageDraw, name: str, left: float, rng: random.Random) -> Any:
    colour, unit_corners = THINGS[name]
    side = rng.uniform(70, WIDTH / len(THINGS))
    top = rng.uniform(10, 60) if name == "kite" else HEIGHT - side - rng.uniform(10, 70)
    corners = [(left + x * side, top + y * side) for x, y in unit_corners]
    pen.polygon(corners, colour)
    xs, ys = zip(*corners, strict=True)
    points = [(x, y, 2) for x, y in corners] if name == "kite" else [(0, 0, 0)] * len(KEYPOINTS)
    return {
        "category_id": list(THINGS).index(name),
        "bbox": [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)],
        "segmentation": [[number for corner in corners for number in corner]],
        "keypoints": [number for point in points for number in point],
    }


def write_landscapes(folder: Path, count: int) -> Path:
    """A data set in COCO's format. Returns its JSON file."""
    rng = random.Random(0)
    images, things = [], []
    for number in range(count):
        image = Image.new("RGB", (WIDTH, HEIGHT), f"hsl({rng.randrange(190, 230)}, 60%, 80%)")
        pen = ImageDraw.Draw(image)
        pen.rectangle((0, 160, WIDTH, HEIGHT), f"hsl({rng.randrange(60, 120)}, 35%, 60%)")
        for place, name in enumerate(rng.sample(list(THINGS), len(THINGS))):
            thing = add_thing(pen, name, place * WIDTH / len(THINGS), rng)
            things.append({"image_id": number, **thing})
        image.save(folder / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png"})
    categories = [{"id": n, "name": name, "keypoints": KEYPOINTS} for n, name in enumerate(THINGS)]
    path = folder / "landscapes.json"
    path.write_text(json.dumps({"images": images, "annotations": things, "categories": categories}))
    return path


def draw() -> headrace.Picture:
    with tempfile.TemporaryDirectory() as folder:
        source = write_landscapes(Path(folder), 8)
        with headrace.Reader(source, CHAIN, format="coco(masks=true, keypoints=true)") as reader:
            return reader.show(samples=2)


if __name__ == "__main__":
    draw().save(sys.argv[1])

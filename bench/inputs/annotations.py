"""A COCO file with the size and the counts of instances_train2017.json."""

import json
import random
from pathlib import Path

from PIL import Image

from bench.inputs.store import generated

IMAGES, ANNOTATIONS, CATEGORIES = 118_287, 860_001, 80
WIDTH, HEIGHT = 640, 480
# Making each polygon anew would take minutes, and a reader gains nothing from their repeats.
SHAPES = 4096


def shape(rng: random.Random) -> str:
    """The members of an annotation that say where it is: a random walk, and its box."""
    xs, ys = [rng.uniform(0, WIDTH)], [rng.uniform(0, HEIGHT)]
    for _ in range(rng.randrange(6, 41)):
        xs.append(min(max(xs[-1] + rng.gauss(0, 15), 0), WIDTH))
        ys.append(min(max(ys[-1] + rng.gauss(0, 15), 0), HEIGHT))
    polygon = [round(number, 2) for corner in zip(xs, ys, strict=True) for number in corner]
    box = [round(side, 2) for side in (min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))]
    return json.dumps({"segmentation": [polygon], "area": box[2] * box[3] / 2, "bbox": box})[1:-1]


@generated("coco-train-sized")
def large_coco(folder: Path) -> None:
    """Its annotations are in no order, and come before the images and categories that they name."""
    folder.mkdir()
    Image.new("RGB", (WIDTH, HEIGHT)).save(folder / "photo.jpg")
    rng = random.Random(0)
    shapes = [shape(rng) for _ in range(SHAPES)]
    about = {"file_name": "photo.jpg", "width": WIDTH, "height": HEIGHT, "flickr_url": "x" * 160}
    with (folder / "instances.json").open("w") as file:
        file.write('{"annotations": [')
        for number in range(ANNOTATIONS):
            file.write(
                f'{", " * (number > 0)}{{{rng.choice(shapes)}, "iscrowd": 0, '
                f'"image_id": {5 * rng.randrange(IMAGES)}, '
                f'"category_id": {rng.randrange(CATEGORIES) + 1}, "id": {number}}}'
            )
        rest = {
            "images": [{**about, "id": 5 * number} for number in range(IMAGES)],
            "categories": [{"id": n + 1, "name": f"thing {n}"} for n in range(CATEGORIES)],
        }
        file.write("], " + json.dumps(rest)[1:])

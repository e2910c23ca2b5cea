"""Small COCO and YOLO data sets, written into the current folder."""

import json
from pathlib import Path

from PIL import Image

WIDTH, HEIGHT = 40, 30
CATEGORIES = [{"id": 7, "name": "dog"}, {"id": 2, "name": "cat"}, {"id": 90, "name": "owl"}]


def picture(path, size=(WIDTH, HEIGHT), orientation=1):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", size, (90, 120, 30)).save(path, exif=exif)
    return path


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def image(number, **more):
    return {"id": number, "file_name": f"{number}.jpg", "width": WIDTH, "height": HEIGHT, **more}


def thing(image_id=1, category_id=7, bbox=(4, 5, 10, 20), **more):
    return {"image_id": image_id, "category_id": category_id, "bbox": bbox, **more}


def coco(annotations, images=None, categories=CATEGORIES, path="a.json", folder="."):
    """Writes the file, and a picture for each of its images."""
    images = images or [image(1), image(2)]
    for each in images:
        if "file_name" in each:
            picture(f"{folder}/{each['file_name']}")
    content = {"images": images, "annotations": annotations, "categories": categories}
    return write(path, json.dumps(content))


def yolo(*texts, yaml="names: [cat, dog, owl]"):
    """An image for each text of labels, which is None for no file. Returns the images' folder."""
    for number, text in enumerate(texts):
        picture(f"set/images/train/{number}.jpg")
        if text is not None:
            write(f"set/labels/train/{number}.txt", text)
    if yaml:
        write("set/data.yaml", yaml)
    return "set/images/train"


def lists(arrays, field):
    return [row.tolist() for row in arrays.rows(field)]

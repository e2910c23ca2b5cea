"""Annotations for the copies of the sample COCO photos."""

import json
from pathlib import Path

from bench.inputs import photos
from bench.inputs.store import Unavailable
from bench.peers.common import jpegs


@photos.from_samples("coco-instances", photos.coco_samples)
def annotated(path: Path) -> None:
    """An instances file that names the files of `photos.of_coco` by their whole paths."""
    original = photos.coco_samples().parent / "annotations" / "instances_train2017.json"
    if not original.is_file():
        raise Unavailable(f"{original} is missing")
    given = json.loads(original.read_text())
    by_name = {image["file_name"]: image for image in given["images"]}
    samples = [by_name[Path(name).name] for name in jpegs(photos.coco_samples())]
    images, annotations = [], []
    for name in jpegs(photos.of_coco()):
        number = int(Path(name).stem)
        sample = samples[number % len(samples)]
        images.append(sample | {"id": number, "file_name": name})
        annotations += [
            annotation | {"image_id": number}
            for annotation in given["annotations"]
            if annotation["image_id"] == sample["id"]
        ]
    annotations = [annotation | {"id": n} for n, annotation in enumerate(annotations)]
    path.write_text(json.dumps(given | {"images": images, "annotations": annotations}))

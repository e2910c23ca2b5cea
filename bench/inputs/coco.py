"""Annotations for the copies of the sample COCO photos."""

import json
from pathlib import Path

from bench.inputs import photos
from bench.inputs.store import Unavailable
from bench.peers.common import jpegs
from bench.peers.polygons import outlined_photos, painted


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


@photos.from_samples("coco-masks", photos.coco_samples)
def with_masks(folder: Path) -> None:
    """A PNG of classes for each of those files, and `pairs.jsonl`, which names both."""
    given = json.loads(annotated().read_text())
    folder.mkdir()
    rows = []
    for (name, shapes), image in zip(outlined_photos(given), given["images"], strict=True):
        mask = f"{image['id']}.png"
        painted((image["width"], image["height"]), shapes).save(folder / mask)
        rows.append(json.dumps({"photo": name, "stencil": mask}) + "\n")
    (folder / "pairs.jsonl").write_text("".join(rows))


def pairs() -> Path:
    return with_masks() / "pairs.jsonl"

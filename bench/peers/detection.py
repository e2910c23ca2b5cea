"""DETR's training recipe with torchvision's v2 transforms, on a COCO file."""

import json
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision import io, ops, tv_tensors
from torchvision.transforms import v2

from bench.peers import pytorch
from bench.peers.common import (
    DETR_CROP,
    DETR_CROP_SIDES,
    DETR_MAX_SIZE,
    DETR_SIDES,
    MEAN,
    STD,
    Batch,
)

VERSION = pytorch.VERSION
SCALE = 1 / torch.tensor(STD).view(3, 1, 1)
BIAS = -torch.tensor(MEAN).view(3, 1, 1) * SCALE


def random_size_crop(image: Any, target: dict[str, Any]) -> Any:
    least, greatest = DETR_CROP
    size = [
        random.randint(min(least, side), min(greatest, side))
        for side in v2.functional.get_size(image)
    ]
    return v2.RandomCrop(size)(image, target)


def detr_transforms() -> Any:
    zoom = v2.Compose([v2.RandomShortestSize(DETR_CROP_SIDES), random_size_crop])
    return v2.Compose(
        [
            v2.RandomHorizontalFlip(),
            v2.RandomApply([zoom], p=0.5),
            v2.RandomShortestSize(DETR_SIDES, DETR_MAX_SIZE),
            v2.SanitizeBoundingBoxes(),
        ]
    )


def padded_batch(samples: Sequence[Any]) -> Batch:
    """Floats are made in the batch itself, and only the margins are zeroed."""
    sizes = [image.shape[1:] for image, _ in samples]
    batch = torch.empty(len(samples), 3, *map(max, zip(*sizes, strict=True)))
    for row, (image, _), (height, width) in zip(batch, samples, sizes, strict=True):
        row[:, :height, :width].copy_(image.contiguous()).mul_(SCALE).add_(BIAS)
        row[:, height:].zero_()
        row[:, :height, width:].zero_()
    return batch, torch.tensor(sizes), [target for _, target in samples]


def detr(data: Path, threads: int, batch: int, decoder: str) -> Any:
    given = json.loads(data.read_text())
    objects = defaultdict(list)
    for annotation in given["annotations"]:
        if not annotation["iscrowd"]:
            objects[annotation["image_id"]].append(annotation)
    records = []
    for image in given["images"]:
        boxes = torch.tensor([o["bbox"] for o in objects[image["id"]]]).view(-1, 4)
        labels = torch.tensor([o["category_id"] for o in objects[image["id"]]])
        records.append((image["file_name"], ops.box_convert(boxes, "xywh", "xyxy"), labels))
    transforms = detr_transforms()

    class Photos:
        def __len__(self) -> int:
            return len(records)

        def __getitem__(self, index: int) -> Batch:
            path, corners, labels = records[index]
            if decoder == "io":
                image = io.decode_image(io.read_file(path), io.ImageReadMode.RGB)
            else:
                image = pytorch.rgb(Image.open(path))
            size = v2.functional.get_size(image)
            boxes = tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=size)
            image, target = transforms(image, {"boxes": boxes, "labels": labels})
            return image if decoder == "io" else v2.functional.pil_to_tensor(image), target

    dataset = Photos()
    sampler = torch.utils.data.RandomSampler(dataset, num_samples=10**9)
    return pytorch.data_loader(
        dataset, threads, batch_size=batch, sampler=sampler, collate_fn=padded_batch
    )

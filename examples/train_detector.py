"""Trains a small FCOS detector from scratch, on mosaics of a COCO or YOLO data set.

pip install torch torchvision
python train_detector.py coco/annotations/instances_train2017.json
python train_detector.py yolo/images/train --png batch.png
"""

import argparse
import itertools
from pathlib import Path
from typing import Any

import torch
from headrace.torch import Loader
from torchvision.models import mobilenet_v3_small
from torchvision.models.detection import FCOS
from torchvision.models.detection.anchor_utils import AnchorGenerator

CHAIN = "decode_image | mosaic({size}) | hsv_jitter | random_flip | normalize(imagenet)"
STEPS_PER_LINE = 10


def small_detector(classes: int, size: int) -> Any:
    """It predicts at one scale, a place for every 16 pixels."""
    layers = mobilenet_v3_small().features[:9]
    backbone = torch.nn.Sequential(*layers, torch.nn.Conv2d(layers[-1].out_channels, 64, 1))
    backbone.out_channels = 64
    # The images come resized and normalised, so the model's own transform is to do nothing.
    as_given = {"min_size": size, "max_size": size, "image_mean": [0] * 3, "image_std": [1] * 3}
    return FCOS(backbone, classes, anchor_generator=AnchorGenerator([[16]], [[1]]), **as_given)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="COCO's JSON file, or YOLO's folder of images")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--size", type=int, default=320, help="a multiple of 32")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--png", type=Path, help="draw the first samples into this file")
    args = parser.parse_args()

    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    loader = Loader(
        args.source,
        CHAIN.format(size=args.size),
        format="yolo" if args.source.is_dir() else "coco",
        batch_size=args.batch_size,
        shuffle=True,
        epochs="forever",
        ragged="list",
        device=device,
    )
    if args.png:
        loader.show().save(args.png)

    torch.manual_seed(0)
    model = small_detector(len(loader.classes), args.size).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3)
    losses = []
    for step, batch in enumerate(itertools.islice(loader, args.steps), 1):
        objects = zip(batch["boxes"], batch["labels"], strict=True)
        targets = [{"boxes": boxes, "labels": labels} for boxes, labels in objects]
        loss = torch.stack([*model(batch["image"], targets).values()]).sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        if step % STEPS_PER_LINE == 0 or step == args.steps:
            print(f"step {step}: loss {sum(losses) / len(losses):.3f}")
            losses.clear()


if __name__ == "__main__":
    main()

"""Trains torchvision's LR-ASPP from scratch, on the polygons of a COCO or YOLO data set.

pip install torch torchvision
python train_segmenter.py coco/annotations/instances_train2017.json --png batch.png
"""

import argparse
import itertools
from pathlib import Path

import torch
from headrace.torch import Loader
from torchvision.models.segmentation import lraspp_mobilenet_v3_large

CHAIN = (
    "decode_image | random_resized_crop({size}, scale=[0.4, 1]) | random_affine(degrees=10)"
    " | random_flip | normalize(imagenet) | cast(int64, in=mask)"
)
# The mask has this where the rotation has added pixels.
IGNORED = 255
STEPS_PER_LINE = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="COCO's JSON file, or YOLO's folder of images")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--size", type=int, default=256)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--png", type=Path, help="draw the first samples into this file")
    args = parser.parse_args()

    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    loader = Loader(
        args.source,
        CHAIN.format(size=args.size),
        format="yolo(masks=semantic)" if args.source.is_dir() else "coco(masks=semantic)",
        fields=["image", "mask"],
        batch_size=args.batch_size,
        last_batch="drop",  # batch norm cannot learn from one image
        shuffle=True,
        epochs="forever",
        device=device,
    )
    if args.png:
        loader.show().save(args.png)

    torch.manual_seed(0)
    # In the mask 0 is the background, and each class is its label plus 1.
    model = lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=len(loader.classes) + 1)
    model.to(device)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3)
    losses = []
    for step, (images, masks) in enumerate(itertools.islice(loader, args.steps), 1):
        loss = torch.nn.functional.cross_entropy(model(images)["out"], masks, ignore_index=IGNORED)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        if step % STEPS_PER_LINE == 0 or step == args.steps:
            print(f"step {step}: loss {sum(losses) / len(losses):.3f}")
            losses.clear()


if __name__ == "__main__":
    main()

"""Scores a pretrained DETR on a COCO data set, with pycocotools.

    pip install torch torchvision transformers timm pycocotools
    python evaluate_detr.py coco/annotations/instances_val2017.json

With --compare it scores the model once more, fed by its own processor.
"""

import argparse
import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from headrace import Reader
from headrace.torch import Loader
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torchvision.ops import box_convert
from transformers import AutoImageProcessor, AutoModelForObjectDetection

MODEL = "facebook/detr-resnet-50"
CHAIN = (
    "decode_image | resize(800, max_size=1333) | keep_transform | normalize(imagenet)"
    " | pad_image(pixel_mask=true)"
)
Result = dict[str, Any]


def results_of(image_id: int, boxes: Any, labels: Any, scores: Any) -> Iterator[Result]:
    """This model's labels are COCO's category ids."""
    rows = box_convert(boxes, "xyxy", "xywh").tolist(), labels.tolist(), scores.tolist()
    for box, label, score in zip(*rows, strict=True):
        yield {"image_id": image_id, "bbox": box, "category_id": label, "score": score}


def mapped_back(boxes: Any, transform: Any) -> Any:
    """From the pixels that the model saw to those of the stored photo."""
    corners = (boxes.view(-1, 2, 2) - transform[:, 2]) @ transform[:, :2].inverse().T
    return torch.cat([corners.amin(1), corners.amax(1)], 1)


def fed_by_headrace(model: Any, annotations: Path, **options: Any) -> Iterator[Result]:
    for batch in Loader(annotations, CHAIN, format="coco", device=str(model.device), **options):
        output = model(pixel_values=batch["image"], pixel_mask=batch["pixel_mask"].long())
        scores, labels = output.logits.softmax(-1)[..., :-1].max(-1)  # the last is "no object"
        # DETR gives fractions of each image's own sides, without the padding.
        sides = batch["image_size"].flip(1).repeat(1, 2)
        boxes = box_convert(output.pred_boxes, "cxcywh", "xyxy") * sides[:, None]
        for i, image_id in enumerate(batch["image_id"].tolist()):
            stored = mapped_back(boxes[i], batch["transform"][i])
            yield from results_of(image_id, stored, labels[i], scores[i])


def fed_by_processor(model: Any, annotations: Path, **options: Any) -> Iterator[Result]:
    """Here headrace only reads the files."""
    processor = AutoImageProcessor.from_pretrained(MODEL)
    for batch in Reader(annotations, format="coco", **options):
        photos = [Image.open(io.BytesIO(file)).convert("RGB") for file in batch["data"].tolist()]
        output = model(**processor(images=photos, return_tensors="pt").to(model.device))
        sizes = [(photo.height, photo.width) for photo in photos]
        found = processor.post_process_object_detection(output, threshold=0, target_sizes=sizes)
        for image_id, each in zip(batch["image_id"].tolist(), found, strict=True):
            yield from results_of(image_id, each["boxes"], each["labels"], each["scores"])


def mean_average_precision(annotations: Path, results: list[Result]) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(annotations)
        evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
        evaluation.params.imgIds = sorted({result["image_id"] for result in results})
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return float(evaluation.stats[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("annotations", type=Path, help="a JSON file of COCO's instances")
    parser.add_argument("--limit", type=int, help="take only so many photos")
    parser.add_argument("--batch-size", type=int, default=2)
    parser.add_argument("--compare", action="store_true")
    args = parser.parse_args()

    model = AutoModelForObjectDetection.from_pretrained(MODEL).eval()
    model.to("cuda:0" if torch.cuda.is_available() else "cpu")
    feeds = [("headrace", fed_by_headrace), ("its own processor", fed_by_processor)]
    for name, feed in feeds if args.compare else feeds[:1]:
        with torch.no_grad():
            found = feed(model, args.annotations, batch_size=args.batch_size, limit=args.limit)
            print(f"mAP {mean_average_precision(args.annotations, list(found)):.4f} fed by {name}")


if __name__ == "__main__":
    main()

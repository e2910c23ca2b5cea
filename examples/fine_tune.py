"""Fine-tunes a pretrained ResNet-18 on a flat folder of photos and a CSV of their label names.

    pip install torch torchvision huggingface_hub safetensors
    python fine_tune.py photos/ labels.csv predictions.csv

A fifth of the photos is held out, and each of those gets its prediction beside its file name.
"""

import argparse
import csv
import os
from pathlib import Path

import torch
import torchvision
from headrace.torch import Loader
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

TRAIN = (
    "decode_image | random_resized_crop(224, scale=[0.35, 1]) | random_flip | normalize(imagenet)"
)
EVALUATE = "decode_image | resize(256) | center_crop(224) | normalize(imagenet)"


def pretrained_resnet18() -> torch.nn.Module:
    model = torchvision.models.resnet18()
    model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("labels", type=Path, help="two columns: the file's name and its label")
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=32)
    args = parser.parse_args()

    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    root = str(args.folder.resolve()).replace("\\", "\\\\").replace('"', '\\"')
    data = {"format": f'list(root="{root}")', "batch_size": args.batch_size, "device": device}
    training = Loader(args.labels, TRAIN, split="0:0.8", shuffle=True, **data)
    validation = Loader(args.labels, EVALUATE, split="0.8:1", meta=True, **data)
    names = training.classes

    torch.manual_seed(0)
    model = pretrained_resnet18()
    model.fc = torch.nn.Linear(model.fc.in_features, len(names))
    model.to(device)
    body = [weight for name, weight in model.named_parameters() if not name.startswith("fc.")]
    groups = [{"params": body, "lr": 1e-4}, {"params": model.fc.parameters(), "lr": 1e-2}]
    optimiser = torch.optim.AdamW(groups)

    # Batch norm keeps its pretrained statistics, which a few small batches would only disturb.
    model.eval()
    for epoch in range(args.epochs):
        total = 0.0
        for batch in training:
            loss = torch.nn.functional.cross_entropy(model(batch["image"]), batch["label"])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item()
        print(f"epoch {epoch + 1}: loss {total / len(training):.3f}")

    rows = []
    for batch in validation:
        with torch.no_grad():
            guesses = model(batch["image"]).argmax(1).tolist()
        for path, guess, label in zip(batch["_key"], guesses, batch["label"].tolist(), strict=True):
            rows.append((os.path.relpath(path, args.folder.resolve()), names[guess], names[label]))
    with args.predictions.open("w", newline="", errors="surrogateescape") as file:
        csv.writer(file).writerows([("file", "prediction", "label"), *rows])
    print(f"{sum(guess == label for _, guess, label in rows)} of {len(rows)} predictions are right")


if __name__ == "__main__":
    main()

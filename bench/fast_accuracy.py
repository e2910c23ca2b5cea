"""What `decode_jpeg(fast=true)` changes: in pixels, and in a pretrained ResNet-18's predictions.

Run it with the peers' Python, from the checkout: python -m bench.fast_accuracy
"""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image
from safetensors.torch import load_file
from torchvision.models import resnet18

from bench.inputs import photos
from bench.inputs.store import BUILD
from bench.peers.common import MEAN, STD, jpegs

MODEL = "timm/resnet18.a1_in1k"
MOST_PHOTOS = 200
# The shorter side of a 12-megapixel photo, and the least that fast=true halves on the way to 256.
LARGE, MEDIUM = 3000, 512

Pixels = NDArray[np.uint8]


def enlarged(side: int) -> Path:
    """The samples as a camera would save them, though with less detail."""

    def write(folder: Path) -> None:
        folder.mkdir()
        for number, path in enumerate(jpegs(photos.samples())[:MOST_PHOTOS]):
            image = Image.open(path).convert("RGB")
            width, height = (side * length // min(image.size) for length in image.size)
            image = image.resize((width, height), Image.Resampling.BICUBIC)
            image.save(folder / f"{number:05}.JPEG", "JPEG", quality=90, subsampling="4:2:0")

    return photos.from_samples(f"photos-side-{side}")(write)()


def evaluation_crops(source: Path, count: int, *, fast: bool) -> Pixels:
    chain = f"decode_jpeg(fast={str(fast).lower()}) | resize(256) | center_crop(224)"
    options = ["--parser-chain", chain, "--limit", str(count)]
    with tempfile.TemporaryDirectory() as folder:
        command = [str(BUILD / "headrace"), "dump", str(source), "-o", folder, *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        crops: Pixels = np.load(Path(folder) / "image.npy")
    return crops


def probabilities(model: Any, crops: Pixels) -> Any:
    images = torch.from_numpy((crops - np.array(MEAN)) / STD).float().permute(0, 3, 1, 2)
    with torch.inference_mode():
        return torch.cat([model(batch).softmax(dim=1) for batch in images.split(20)])


def compare(model: Any, source: Path, count: int) -> list[str]:
    """Covers only the photos that fast=true changes."""
    exact, fast = (evaluation_crops(source, count, fast=fast) for fast in (False, True))
    changed = (exact != fast).any(axis=(1, 2, 3))
    share = f"{changed.sum()} of {len(changed)}"
    if not changed.any():
        return [share]
    exact, fast = exact[changed], fast[changed]
    error = np.abs(exact.astype(np.int16) - fast)
    before, after = probabilities(model, exact), probabilities(model, fast)
    return [
        share,
        f"{error.mean():.2f}",
        f"{np.percentile(error, 99):.0f}",
        f"{error.max()}",
        f"{(before.argmax(dim=1) == after.argmax(dim=1)).sum()} of {len(exact)}",
        f"{(before - after).abs().amax(dim=1).mean():.3f}",
    ]


def main() -> None:
    model = resnet18().eval()
    model.load_state_dict(load_file(hf_hub_download(MODEL, "model.safetensors")))
    print("| photos | changed | mean error | 99th percentile | worst | same top-1 | mean shift |")
    print("|---" * 7 + "|")
    for name, source, count in [
        ("the samples", photos.samples(), MOST_PHOTOS),
        (f"enlarged to {MEDIUM}", enlarged(MEDIUM), MOST_PHOTOS),
        (f"enlarged to {LARGE}", enlarged(LARGE), MOST_PHOTOS),
        ("12-megapixel mosaics", photos.mosaics(), photos.MOSAICS),
    ]:
        print("|", " | ".join([name, *compare(model, source, count)]), "|", flush=True)


if __name__ == "__main__":
    main()

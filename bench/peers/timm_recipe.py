"""timm's usual training transform, with RandAugment and random erasing."""

from pathlib import Path
from typing import Any

import PIL
import timm
import torch
from PIL import Image
from timm.data import create_transform
from timm.data.loader import PrefetchLoader, fast_collate

from bench.peers.common import SIDE, TIMM_POLICY, Batch, image_files
from bench.peers.pytorch import data_loader, rgb

VERSION = f"timm {timm.__version__}, torch {torch.__version__}, Pillow {PIL.__version__}"


def images(data: Path, threads: int, batch: int, prefetcher: bool) -> Any:
    """With its prefetcher, timm collates bytes, and then normalises and erases whole batches."""
    files = image_files(data)
    erasing = {"re_prob": 0.25, "re_mode": "pixel"}
    transform = create_transform(
        SIDE,
        is_training=True,
        auto_augment=TIMM_POLICY,
        interpolation="bicubic",
        use_prefetcher=prefetcher,
        **erasing,
    )

    class Images:
        def __len__(self) -> int:
            return len(files)

        def __getitem__(self, index: int) -> Batch:
            return transform(rgb(Image.open(files[index]))), index

    dataset = Images()
    loader = data_loader(
        dataset,
        threads,
        batch_size=batch,
        sampler=torch.utils.data.RandomSampler(dataset, num_samples=10**9),
        collate_fn=fast_collate if prefetcher else None,
    )
    return PrefetchLoader(loader, device=torch.device("cpu"), **erasing) if prefetcher else loader

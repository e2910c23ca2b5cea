"""The Loaders that every trainer is tried with. Sample i has the `id` i."""

import torch
from headrace.torch import Loader

COUNT = 27
GLOBAL_BATCH = 6
CHAIN = "ints(out=id) | reshape([])"
SHUFFLED = {"shuffle": True, "shuffle_mode": "global", "seed": 5}


def rank():
    return torch.distributed.get_rank() if torch.distributed.is_initialized() else 0


def ranks():
    return torch.distributed.get_world_size() if torch.distributed.is_initialized() else 1


class Unsized:
    """A sampler with no length, and another order in each epoch."""

    epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        seeded = torch.Generator().manual_seed(self.epoch)
        return iter(torch.randperm(COUNT, generator=seeded).tolist())


def open_loader(folder, kind, chain=CHAIN, **options):
    """An epoch has 5 batches, unless it is endless."""
    options = {"batch_size": GLOBAL_BATCH // ranks(), "threads": 1, **options}
    match kind:
        case "length":
            options |= SHUFFLED
        case "no length":
            options |= {"sampler": Unsized()}
        case "own sampler":
            options |= {
                "sampler": torch.utils.data.DistributedSampler(range(COUNT), ranks(), rank())
            }
        case "endless":
            options |= {**SHUFFLED, "epochs": "forever", "virtual_ranks": 2}
        case "skips":
            options |= {"on_error": "skip", "on_skip": lambda message: None}
            return Loader(folder / "damaged.txt", chain, **options)
        case "short":
            options |= {"last_batch": "short"}
        case "few":
            options |= {"limit": GLOBAL_BATCH + 1}
    return Loader(folder / "ids.txt", chain, **options)


def valid_ids(batch):
    return batch["id"][batch.get("_valid", ...)].tolist()


def plain_run(loader, batches):
    """The first batches of a loop with no trainer."""
    seen = []
    while len(seen) < batches:
        for batch in loader:
            seen.append(valid_ids(batch))
            if len(seen) == batches:
                break
    return seen

"""What a Loader does when Lightning's training loop calls it.

Lightning hands a loader nothing by which to know it. Yet where there is no length it takes a batch
ahead, even before it names the epoch, and it keeps the state of rank 0 alone. So a Loader looks at
who is calling.
"""

import sys
from types import FrameType
from typing import TYPE_CHECKING, Any

import torch

from headrace._ranks import with_all_ranks, wrong_share

if TYPE_CHECKING:
    from headrace.torch import Loader

PACKAGES = ("lightning.", "pytorch_lightning.")


def calling_loop(method: str) -> Any:
    """The fit loop, if only Lightning's code lies between that method of it and the Loader's."""
    frame: FrameType | None = sys._getframe(3)
    while frame and (module := str(frame.f_globals.get("__name__"))).startswith(PACKAGES):
        if module.endswith(".loops.fit_loop") and frame.f_code.co_name == method:
            return frame.f_locals["self"]
        frame = frame.f_back
    return None


def begin_loop(loader: "Loader") -> None:
    loop = calling_loop("setup_data")
    if loop is None:
        return
    trainer = loop.trainer
    share = trainer.distributed_sampler_kwargs or {"rank": 0, "num_replicas": 1}
    if wrong := wrong_share(loader, share["rank"], share["num_replicas"]):
        loader._warn_once(wrong)
    # From a checkpoint between two epochs, Lightning restores no loader.
    epoch = loop.epoch_progress.current.processed
    if epoch and loader._restored is None and not loader._arguments.get("compat_level"):
        loader.set_epoch(epoch)


def true_epoch(loader: "Loader", named: int) -> int:
    """With `max_steps`, Lightning names one too many ever after it resumes between two epochs."""
    loop = calling_loop("on_advance_start")
    if loop is None or loader._arguments.get("compat_level"):
        return named
    return int(loop.trainer.current_epoch)


def state_of(loader: "Loader") -> dict[str, str]:
    reader, loop = loader.reader, calling_loop("on_save_checkpoint")
    if loop is None:
        return reader.state_dict()
    if getattr(loop._data_fetcher, "batches", None):
        reader._native.in_transit = True
    state = reader.state_dict()
    if loop.trainer.world_size == 1 or not torch.distributed.is_initialized():
        return state
    # Lightning makes a checkpoint on all ranks together.
    states = [state] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(states, state)
    return with_all_ranks(states)

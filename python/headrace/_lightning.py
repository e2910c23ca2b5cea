"""What a Loader does when Lightning's training loop calls it.

Lightning hands a loader nothing by which to know it. Yet where there is no length it takes a batch
ahead, even before it names the epoch, and it keeps the state of rank 0 alone. So a Loader looks at
who is calling. Those are private parts of Lightning: where they are not as expected, a Loader warns
and goes on without them.
"""

import contextlib
import sys
from collections.abc import Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any

import torch

from headrace._ranks import with_all_ranks, wrong_share

if TYPE_CHECKING:
    from headrace.torch import Loader

TRAINER_PACKAGES = ("lightning.pytorch.", "pytorch_lightning.")
# Fabric has no loop of its own, but it names the epoch for the Trainer's.
PACKAGES = (*TRAINER_PACKAGES, "lightning.fabric.", "lightning_fabric.")
UNKNOWN_LOOP = (
    "this version of Lightning does not call the Loader as version 2.6 does, so a resumed run may "
    "repeat or miss batches"
)

Callers = dict[str, FrameType]


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def lightning_callers(loader: "Loader") -> Callers:
    """By "module.function", as far up as only Lightning's code has led to the Loader's."""
    frame: FrameType | None = sys._getframe(1)
    while frame and (module_of(frame).startswith("headrace.") or is_override(frame, loader)):
        frame = frame.f_back
    callers = {}
    while frame and module_of(frame).startswith(PACKAGES):
        callers[f"{module_of(frame).rpartition('.')[2]}.{frame.f_code.co_name}"] = frame
        frame = frame.f_back
    return callers


def is_override(frame: FrameType, loader: "Loader") -> bool:
    is_hook = frame.f_code.co_name in ("__iter__", "state_dict")
    return is_hook and frame.f_locals.get("self") is loader


def is_training(callers: Callers) -> bool:
    names = " ".join(callers)
    return "fit" in names and "evaluation" not in names


@contextlib.contextmanager
def warning_if_unknown(loader: "Loader") -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError):
        loader._warn_once(UNKNOWN_LOOP)


def begin_loop(loader: "Loader") -> None:
    callers = lightning_callers(loader)
    # Only a Loader's first loop begins in `setup_data`.
    if not is_training(callers) or (loader._is_set_up and "fit_loop.setup_data" not in callers):
        return
    loader._is_set_up = True
    with warning_if_unknown(loader):
        loop = callers["fit_loop.setup_data"].f_locals["self"]
        share = loop.trainer.distributed_sampler_kwargs or {"rank": 0, "num_replicas": 1}
        if wrong := wrong_share(loader, share["rank"], share["num_replicas"]):
            loader._warn_once(wrong)
        # Before version 2.2, a checkpoint has no loader's state.
        if not hasattr(loop, "_load_combined_loader_states"):
            loader._warn_once(UNKNOWN_LOOP)
        # From a checkpoint between two epochs, Lightning restores no loader.
        epoch = loop.epoch_progress.current.processed
        if epoch and loader._restored is None and not loader._arguments.get("compat_level"):
            loader.set_epoch(epoch)


def true_epoch(loader: "Loader", named: int) -> int:
    """With `max_steps`, Lightning names one too many ever after it resumes between two epochs."""
    callers = lightning_callers(loader)
    if is_training(callers) and not loader._arguments.get("compat_level"):
        with warning_if_unknown(loader):
            return int(callers["fit_loop.on_advance_start"].f_locals["self"].trainer.current_epoch)
    return named


def has_batch_ahead(fetcher: Any) -> bool:
    """A `training_step` that takes `dataloader_iter` fetches for itself."""
    if fetcher is None or type(fetcher).__name__ == "_DataLoaderIterDataFetcher":
        return False
    return bool(fetcher.batches)


def state_of(loader: "Loader") -> dict[str, str]:
    reader, callers, processes = loader.reader, lightning_callers(loader), 1
    if any(module_of(frame).startswith(TRAINER_PACKAGES) for frame in callers.values()):
        with warning_if_unknown(loader):
            loop = callers["fit_loop.on_save_checkpoint"].f_locals["self"]
            processes = loop.trainer.world_size
            if has_batch_ahead(loop._data_fetcher):
                reader._native.in_transit = True
    state = reader.state_dict()
    if processes == 1 or not torch.distributed.is_initialized():
        return state
    # Lightning makes a checkpoint on all ranks together.
    states = [state] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(states, state)
    return with_all_ranks(states)

"""A Loader under Hugging Face Accelerate."""

from collections.abc import Iterator, Mapping
from typing import Any

from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch.utils.data import DistributedSampler

from headrace import _gathering
from headrace._gathering import Rows
from headrace._ranks import StateFiles, wrong_share
from headrace.torch import PADDING, Loader, sample_count

__all__ = ["prepare"]


class Progress:
    """One loop, in the place of a DataLoader in Accelerate's GradientState."""

    remainder = -1

    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self.end_of_dataloader = False
        self.batches = 0
        self.rows = Rows([])
        self.has_gathered = False

    def gather(self, data: Any, as_objects: bool = False) -> Any:
        sampler: Any = self.loader._arguments.get("sampler")
        if isinstance(sampler, DistributedSampler) and sampler.total_size > len(sampler.dataset):
            raise ValueError(
                "the DistributedSampler repeats samples to give all ranks as many, and they would "
                "count twice; leave it out, and the Loader shares the data out itself"
            )
        self.has_gathered = True
        return self.rows.gather(data, as_objects)


class PreparedLoader:
    """Has the attributes of its Loader. A loop takes one batch ahead, to know which is the last."""

    def __init__(self, accelerator: Accelerator, loader: Loader) -> None:
        check_run(accelerator, loader)
        self._accelerator, self._loader = accelerator, loader
        self._progress = Progress(loader)

    def __iter__(self) -> Iterator[Any]:
        accelerator, native = self._accelerator, self._loader.reader._native
        batches = self._batches_with_rows()
        progress = self._progress = Progress(self._loader)
        accelerator.gradient_state._add_dataloader(progress)
        try:
            ahead = next(batches, None)
            while ahead:
                (batch, progress.rows), ahead = ahead, next(batches, None)
                progress.end_of_dataloader = ahead is None
                progress.batches += 1
                # A state is then that from before the look ahead.
                native.in_transit = True
                if accelerator.device_placement:
                    batch = send_to_device(batch, accelerator.device, accelerator.non_blocking)
                yield batch
                del batch
                self._warn_of_padding(progress)
            native.in_transit = False
        finally:
            accelerator.gradient_state._remove_dataloader(progress)

    def _batches_with_rows(self) -> Iterator[tuple[Any, Rows]]:
        loader = self._loader
        reader = loader._begin_loop()
        padding = reader._native.padding()

        def convert(batch: dict[str, Any]) -> tuple[Any, Rows]:
            nonlocal padding
            converted = loader._convert(batch)
            places = list(range(sample_count(batch.get("_valid", next(iter(batch.values()))))))
            # Looking at `_valid` waits for the device, so the count is asked first.
            before, padding = padding, reader._native.padding()
            if padding != before and "_valid" in batch:
                valid = loader._field(batch, "_valid").tolist()
                places = [place if valid[place] else _gathering.PADDING for place in places]
            return converted, Rows(places, loader._arguments.get("batch_size"))

        return reader._batches(convert)

    def _warn_of_padding(self, progress: Progress) -> None:
        is_padded = _gathering.PADDING in progress.rows.places
        if is_padded and self._loader._hides_valid and not progress.has_gathered:
            self._loader._warn_once(PADDING)

    def __len__(self) -> int:
        return len(self._loader)

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        if name == "dataset":
            raise AttributeError(
                "a Loader has no dataset; if skip_first_batches asks, leave that call out, since "
                "load_state has put the Loader where it was"
            )
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._loader, name)


def check_run(accelerator: Accelerator, loader: Loader) -> None:
    for name in ("split_batches", "dispatch_batches"):
        if getattr(accelerator, name):
            raise ValueError(
                f"{name} would have no effect: each process reads its own batches from a Loader, "
                "whose batch_size is that of one process"
            )
    parallelism = getattr(accelerator, "parallelism_config", None)
    per_share = parallelism.non_data_parallel_size if parallelism else 1
    rank = accelerator.process_index if per_share == 1 else None
    if wrong := wrong_share(loader, rank, accelerator.num_processes // per_share):
        raise ValueError(wrong)


class Preparation:
    """What is added to an accelerator, once for all its Loaders."""

    def __init__(self, accelerator: Accelerator) -> None:
        self.accelerator = accelerator
        self.loaders: list[Loader] = []
        # Accelerate's own can only cut rows off the end of the last batch.
        self.gather_for_dataloaders = accelerator.gather_for_metrics
        accelerator.gather_for_metrics = self.gather_for_metrics
        accelerator.register_save_state_pre_hook(self.save)
        accelerator.register_load_state_pre_hook(self.load)

    def gather_for_metrics(self, input_data: Any, use_gather_object: bool = False) -> Any:
        progress = self.accelerator.gradient_state.active_dataloader
        if not isinstance(progress, Progress):
            return self.gather_for_dataloaders(input_data, use_gather_object)
        return progress.gather(input_data, use_gather_object)

    @property
    def place(self) -> tuple[int, int]:
        return self.accelerator.process_index, self.accelerator.num_processes

    def save(self, _models: object, _weights: object, folder: str) -> None:
        for number, loader in enumerate(self.loaders):
            StateFiles(folder, number).write(*self.place, {"state": loader.state_dict()})

    def load(self, _models: object, folder: str) -> None:
        for number, loader in enumerate(self.loaders):
            try:
                saved: Mapping[str, Any] = StateFiles(folder, number).read(loader, *self.place)
            except FileNotFoundError as error:
                raise FileNotFoundError(
                    f"{error.filename} is missing, so Loader {number + 1} has no state to go on "
                    "from; to start it anew, prepare it after load_state"
                ) from None
            loader.load_state_dict(saved["state"])


def prepare(accelerator: Accelerator, loader: Loader) -> PreparedLoader:
    """Does for a Loader what `accelerator.prepare` does for a DataLoader. Loop over the result.

    Batches go to the accelerator's device, and `accumulate` steps at an epoch's last batch.
    `gather_for_metrics` leaves out the rows that are padding. `save_state` and `load_state` include
    the position of each Loader, in the order in which they were prepared.
    """
    if not isinstance(loader, Loader):
        raise TypeError(f"prepare takes a headrace.torch.Loader, not a {type(loader).__name__}")
    prepared = PreparedLoader(accelerator, loader)
    if not hasattr(accelerator, "_headrace"):
        accelerator._headrace = Preparation(accelerator)
    if loader not in accelerator._headrace.loaders:
        accelerator._headrace.loaders.append(loader)
    return prepared

"""Hugging Face's Trainer, with Loaders as its data sets."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from typing import Any

import torch
import transformers
from accelerate.utils import pad_across_processes

from headrace._gathering import PADDING, Rows
from headrace._ranks import StateFiles
from headrace.accelerate import PreparedLoader, Progress
from headrace.torch import Loader, Ragged

__all__ = ["Trainer"]

# The Trainer's settings for its DataLoaders, and what does their job for a Loader.
UNUSED_SETTINGS = {
    "auto_find_batch_size": "give the Loader a batch_size that fits",
    "data_seed": "give the Loader a seed",
    "dataloader_drop_last": 'give the Loader last_batch="drop"',
    "dataloader_num_workers": "give the Loader threads",
    "eval_use_gather_object": "batches of unequal size are gathered without it",
    "train_sampling_strategy": "give the Loader shuffle, bucket_by or a sampler",
}
NO_LABEL = -100
# What training with a Loader overrides, and not every version of transformers has.
TRAINING_HOOKS = (
    "_get_num_items_in_batch",
    "_init_training_state",
    "_run_epoch",
    "_save_rng_state",
    "get_resumed_dataloader",
)


def unsupported(missing: str) -> RuntimeError:
    return RuntimeError(
        f"the Trainer of transformers {transformers.__version__} does not call {missing}, which a "
        "Loader needs to resume exactly and to leave out padding; install transformers 5.27"
    )


class HookCheck(transformers.TrainerCallback):  # type: ignore[misc, unused-ignore]
    """Stops a run before its first step if the Trainer has passed over one of our overrides."""

    def __init__(self) -> None:
        self.awaited: set[str] = set()

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        if self.awaited:
            raise unsupported(", ".join(sorted(self.awaited)))


class OnlyPadding(dict[str, Any]):
    """A batch with no sample. The model runs on it all the same, since other ranks wait for it."""


class TrainerLoader(PreparedLoader):
    """Gives the model's arguments, without the rows that are padding."""

    def __init__(self, accelerator: Any, loader: Loader, columns: list[str] | None) -> None:
        super().__init__(accelerator, loader)
        self._columns = columns
        self._samples = 0

    def set_epoch(self, epoch: int) -> None:
        """The Loader goes from loop to loop by itself, and one loop may span several epochs."""

    def _batches_with_rows(self) -> Iterator[tuple[Any, Rows]]:
        for batch, rows in super()._batches_with_rows():
            inputs, size = self._arguments_of(batch), len(rows.places)
            kept = [place for place in rows.places if place != PADDING]
            self._samples += len(kept)
            if not kept:
                yield OnlyPadding(inputs), Rows(rows.places)
            elif len(kept) < size and all(len(value) == size for value in inputs.values()):
                yield {name: select(value, kept) for name, value in inputs.items()}, Rows(kept)
            else:
                # Packed rows may come with offsets into them all. Their padding has no labels.
                yield inputs, Rows(rows.places)

    def _arguments_of(self, batch: Any) -> dict[str, Any]:
        if not isinstance(batch, Mapping):
            raise TypeError(
                "the Trainer passes fields by name, so give model_inputs in place of fields"
            )
        inputs = {name: value for name, value in batch.items() if name != "_valid"}
        # As the Trainer's collators do.
        if "label" in inputs and "labels" not in inputs:
            inputs["labels"] = inputs.pop("label")
        if self._columns is not None:
            inputs = {name: value for name, value in inputs.items() if name in self._columns}
            if inputs.keys() <= {"labels"}:
                raise ValueError(
                    f"the model takes {', '.join(self._columns)}, but the batch has "
                    f"{', '.join(batch)}; give the Loader model_inputs"
                )
        for name, value in inputs.items():
            if isinstance(value, Ragged):
                raise TypeError(
                    f"the field {name!r} is ragged; add pad_sequence to the chain, or give the "
                    'Loader pack or ragged="list"'
                )
        return inputs

    def _warn_of_padding(self, progress: Progress) -> None:
        """None of it counts."""


def select(value: Any, rows: list[int]) -> Any:
    return value[rows] if isinstance(value, torch.Tensor) else [value[row] for row in rows]


@contextlib.contextmanager
def replaced(owner: object, **attributes: Any) -> Iterator[None]:
    """On the instance, so that it also holds for what a subclass overrides."""
    own = vars(owner)
    before = {name: own[name] for name in attributes if name in own}
    own.update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            del own[name]
        own.update(before)


class Trainer(transformers.Trainer):  # type: ignore[misc, unused-ignore]
    """Takes a `headrace.torch.Loader` wherever `transformers.Trainer` takes a data set.

    The Loader decides the batch size and the order. Rows that are padding count in no loss and no
    metric. A checkpoint holds the training Loader's position, so resuming reads no batch again.
    """

    # The one that the training loop runs over. Anyone may call get_train_dataloader for another.
    _training: TrainerLoader | None = None
    # The epoch, and the batches that it had before this run took it up.
    _epoch_start = (0, 0)

    @functools.cached_property
    def _hook_check(self) -> HookCheck:
        return HookCheck()

    def train(self, *rest: Any, **named: Any) -> Any:
        if not isinstance(self.train_dataset, Loader):
            return super().train(*rest, **named)
        if missing := [name for name in TRAINING_HOOKS if not hasattr(transformers.Trainer, name)]:
            raise unsupported(", ".join(missing))
        self._hook_check.awaited = {"_init_training_state", "_run_epoch"}
        self.add_callback(self._hook_check)
        try:
            return super().train(*rest, **named)
        finally:
            self.remove_callback(self._hook_check)

    def get_train_dataloader(self) -> Any:
        if not isinstance(self.train_dataset, Loader):
            return super().get_train_dataloader()
        return self._prepare_loader(self.train_dataset, "train")

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        data = self.eval_dataset if eval_dataset is None else eval_dataset
        if isinstance(data, str) and self.eval_dataset is not None:
            data = self.eval_dataset[data]
        if not isinstance(data, Loader):
            return super().get_eval_dataloader(eval_dataset)
        return self._prepare_for_evaluation(data)

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        if not isinstance(test_dataset, Loader):
            return super().get_test_dataloader(test_dataset)
        options = test_dataset._arguments
        is_short = options.get("last_batch") == "short" and self.args.world_size > 1
        if is_short or options.get("virtual_ranks"):
            option = 'last_batch="short"' if is_short else "virtual_ranks"
            raise ValueError(f"with {option}, predictions would not be in the data's order")
        return self._prepare_for_evaluation(test_dataset)

    def _prepare_for_evaluation(self, loader: Loader) -> TrainerLoader:
        if self.is_in_train and loader is self.train_dataset:
            raise ValueError("evaluating would move the training Loader; give it one of its own")
        if loader._arguments.get("epochs") not in (None, 1):
            raise ValueError("a Loader to evaluate gives each sample once, so leave out its epochs")
        prepared = self._prepare_loader(loader, "eval")
        loader.set_epoch(0)
        return prepared

    def _prepare_loader(self, loader: Loader, purpose: str) -> TrainerLoader:
        self._check_settings(loader, purpose)
        self._set_signature_columns_if_needed()
        columns = self._signature_columns if self.args.remove_unused_columns else None
        return TrainerLoader(self.accelerator, loader, columns)

    def _check_settings(self, loader: Loader, purpose: str) -> None:
        def is_given(name: str) -> bool:
            field = transformers.TrainingArguments.__dataclass_fields__.get(name)
            return field is not None and bool(getattr(self.args, name) != field.default)

        setting, size = f"per_device_{purpose}_batch_size", loader._arguments.get("batch_size")
        if is_given(setting) and getattr(self.args, f"{purpose}_batch_size") != size:
            raise ValueError(
                f"{setting} is {getattr(self.args, setting)}, but the Loader's batch_size, which "
                f"decides, is {size or 'not given'}; make them agree, or leave out {setting}"
            )
        others = self.eval_dataset
        data = [self.train_dataset, *(others.values() if isinstance(others, dict) else [others])]
        if not all(each is None or isinstance(each, Loader) for each in data):
            return  # The settings are for that data set.
        for name, advice in UNUSED_SETTINGS.items():
            if is_given(name):
                raise ValueError(f"{name} has no effect on a Loader, so leave it out; {advice}")
        is_padder = type(self.data_collator) is transformers.DataCollatorWithPadding
        if not is_padder and self.data_collator is not transformers.default_data_collator:
            raise ValueError(
                "data_collator has no effect on a Loader, which makes its own batches; do its work "
                "in the chain, with steps such as pad_sequence"
            )

    def get_total_train_batch_size(self, args: Any) -> int:
        total: int = super().get_total_train_batch_size(args)
        data = self.train_dataset
        size = isinstance(data, Loader) and data._arguments.get("batch_size")
        return total // self._train_batch_size * int(size) if size else total

    def num_examples(self, dataloader: Any) -> int:
        if not isinstance(dataloader, TrainerLoader):
            return int(super().num_examples(dataloader))
        loader = dataloader._loader
        rows = len(loader) * int(loader._arguments.get("batch_size") or 1)
        return int(min(loader.reader.records or rows, rows) * self.args.world_size)

    def _init_training_state(
        self,
        max_steps: int,
        num_update_steps_per_epoch: int,
        num_train_epochs: int,
        resume_from_checkpoint: str | None,
        trial: Any,
    ) -> tuple[int, int]:
        """The epoch to go on with, and its batches so far. The Trainer works them out from the
        steps, which fails where epochs have no known length."""
        start: tuple[int, int] = super()._init_training_state(
            max_steps, num_update_steps_per_epoch, num_train_epochs, resume_from_checkpoint, trial
        )
        self._hook_check.awaited.discard("_init_training_state")
        if not isinstance(self.train_dataset, Loader):
            return start
        if resume_from_checkpoint is None or self.args.ignore_data_skip:
            self.train_dataset.set_epoch(start[0])
            return start
        return self._restore(self.train_dataset, resume_from_checkpoint)

    def _restore(self, loader: Loader, folder: str) -> tuple[int, int]:
        place = self.args.process_index, self.args.world_size
        try:
            saved = StateFiles(folder).read(loader, *place, "epoch", "batches", "next_epoch")
        except FileNotFoundError as error:
            raise FileNotFoundError(
                f"{error.filename} is missing, so the Loader has no state to go on from; "
                "ignore_data_skip=True starts its epoch anew"
            ) from None
        if saved["batches"] % self.args.gradient_accumulation_steps:
            raise ValueError(
                f"the checkpoint is {saved['batches']} batches into its epoch, which is no whole "
                "number of steps; give the gradient_accumulation_steps that it was saved with"
            )
        loader.load_state_dict(saved["state"])
        if saved["next_epoch"] is not None:
            loader.set_epoch(saved["next_epoch"])
        return saved["epoch"], saved["batches"]

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        self._hook_check.awaited.discard("get_resumed_dataloader")
        if isinstance(dataloader, TrainerLoader):
            return dataloader
        return super().get_resumed_dataloader(dataloader, num_batches)

    def _run_epoch(self, **arguments: Any) -> None:  # type: ignore[override, unused-ignore]
        is_first = arguments["epoch"] == arguments["epochs_trained"]
        before = arguments["steps_trained_in_current_epoch"] if is_first else 0
        self._epoch_start = arguments["epoch"], before
        batches = arguments["train_dataloader"]
        self._training = batches if isinstance(batches, TrainerLoader) else None
        self._hook_check.awaited.discard("_run_epoch")
        if before:
            self._hook_check.awaited.add("get_resumed_dataloader")
        super()._run_epoch(**arguments)

    def _save_rng_state(self, output_dir: str) -> None:
        """Every process calls this, before the checkpoint is marked as whole."""
        super()._save_rng_state(output_dir)
        if self._training is None:
            return
        (epoch, before), progress = self._epoch_start, self._training._progress
        reader = self._training._loader.reader
        position = {"epoch": epoch, "batches": before + progress.batches, "next_epoch": None}
        if progress.end_of_dataloader or not progress.batches or self.control.should_epoch_stop:
            following = reader.epoch + reader._in_loop
            position = {"epoch": epoch + 1, "batches": 0, "next_epoch": following}
        content = {**position, "state": reader.state_dict()}
        StateFiles(output_dir).write(self.args.process_index, self.args.world_size, content)

    def _get_num_items_in_batch(self, batch_samples: list[Any], device: Any) -> Any:
        if not any(isinstance(batch, OnlyPadding) for batch in batch_samples):
            return super()._get_num_items_in_batch(batch_samples, device)
        count = super()._get_num_items_in_batch(list(map(without_labels, batch_samples)), device)
        # The loss is divided by it.
        return torch.where(count > 0, count, 1) if torch.is_tensor(count) else count

    def training_step(self, model: Any, inputs: Any, *rest: Any, **named: Any) -> Any:
        if not isinstance(inputs, OnlyPadding):
            return super().training_step(model, inputs, *rest, **named)
        compute_loss = self.compute_loss
        with replaced(self, compute_loss=lambda *a, **k: compute_loss(*a, **k).nan_to_num() * 0):
            return super().training_step(model, inputs, *rest, **named)

    def evaluation_loop(self, dataloader: Any, *rest: Any, **named: Any) -> Any:
        if not isinstance(dataloader, TrainerLoader):
            return super().evaluation_loop(dataloader, *rest, **named)

        def gather(data: Any) -> Any:
            rows = dataloader._progress.rows
            is_loss = isinstance(data, torch.Tensor) and data.shape == (self.args.eval_batch_size,)
            if is_loss and len(data) != len(rows.places):
                data = data[0].expand(len(rows.places))
            return dataloader._progress.gather(data, is_targets(data))

        def pad(data: Any, **how: Any) -> Any:
            return data if is_targets(data) else pad_across_processes(data, **how)

        # The Trainer repeats a batch's loss for each row that its arguments promise. Here each
        # process takes its own mean, and `gather` repeats it for the rows that there are.
        with (
            replaced(self.args, per_device_eval_batch_size=1, average_tokens_across_devices=False),
            replaced(self.accelerator, pad_across_processes=pad),
        ):
            self.gather_function = gather
            output = super().evaluation_loop(dataloader, *rest, **named)
        has_results = output.predictions is not None or any(
            "_loss" in key for key in output.metrics
        )
        if has_results and not dataloader._progress.has_gathered:
            raise unsupported("gather_function")
        samples = torch.tensor(dataloader._samples, device=self.args.device)
        return output._replace(num_samples=int(self.accelerator.reduce(samples, "sum")))


def is_targets(data: Any) -> bool:
    """A dict for each sample, as detectors take them. Ranks may have unequal numbers of them."""
    return isinstance(data, list) and all(isinstance(each, Mapping) for each in data)


def without_labels(batch: Any) -> Any:
    if not isinstance(batch, OnlyPadding):
        return batch
    names = [name for name in ("labels", "shift_labels") if torch.is_tensor(batch.get(name))]
    return batch | {name: torch.full_like(batch[name].long(), NO_LABEL) for name in names}

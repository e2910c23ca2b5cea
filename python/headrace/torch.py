"""A reader in the place of PyTorch's DataLoader."""

import difflib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, NoReturn, Self, Unpack

import torch

from headrace import _lightning
from headrace._fields import cut, holds_strings
from headrace._native import Tensor, launcher_rank
from headrace._option_types import ReaderOptions
from headrace._options import is_shared_out
from headrace._picture import Picture
from headrace._ranks import own_state
from headrace._reader import Reader
from headrace._stats import Stats
from headrace._steps import Chain
from headrace._texts import to_strings
from headrace._torch_gpu import name_streams, starts_gpu_late
from headrace._torch_origins import batch_behind, view_of
from headrace._warnings import Warner

__all__ = ["Loader", "Ragged"]

PADDING = (
    "some rows are padding, and fields leaves out the _valid that marks them, so they count as "
    'samples; add "_valid" to fields and weigh by it, or give last_batch="short"'
)
WRAPPED = "a Loader takes the place of a DataLoader, so loop over it, and do not wrap it in one"


class Ragged(NamedTuple):
    """Sequences of any length: their joined elements, and the offsets of each LoD level.

    It is that pair, so indexing it gives no sample. `Loader(..., ragged="list")` gives samples.
    """

    values: torch.Tensor
    lod: tuple[torch.Tensor, ...]

    @property
    def offsets(self) -> torch.Tensor:
        """Where each innermost sequence starts in `values`, then where the last one ends."""
        return self.lod[-1]

    def bags(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The two arguments of an `EmbeddingBag`."""
        return self.values, self.offsets[:-1]

    def nested(self) -> torch.Tensor:
        """A jagged nested tensor over the same memory."""
        return torch.nested.nested_tensor_from_jagged(self.values, self.offsets)

    def to(self, device: Any, *, non_blocking: bool = False) -> "Ragged":
        values, *lod = (t.to(device, non_blocking=non_blocking) for t in (self.values, *self.lod))
        return Ragged(values, tuple(lod))


def to_torch(value: Tensor, as_lists: bool) -> Any:
    if not value.lod_levels:
        return view_of(value)
    if as_lists:
        # `lod` is on the host, so this waits for no device.
        return cut(view_of(value), value.lod)
    lod = tuple(view_of(value.offsets(level)) for level in range(value.lod_levels))
    return Ragged(view_of(value), lod)


def checked_inputs(model_inputs: object) -> dict[str, str | dict[str, str]]:
    def is_group(value: object) -> bool:
        names = list(value.values()) if isinstance(value, Mapping) else []
        return bool(names) and all(isinstance(name, str) for name in names)

    given = dict(model_inputs) if isinstance(model_inputs, Mapping) else {}
    if not given or not all(isinstance(each, str) or is_group(each) for each in given.values()):
        raise TypeError(
            "model_inputs gives each argument the name of a field, or a dict of such names, as in "
            f'{{"pixel_values": "image"}}; not {model_inputs!r}'
        )
    return {name: each if isinstance(each, str) else dict(each) for name, each in given.items()}


def sample_count(value: Tensor | list[str]) -> int:
    return (
        len(value.offsets()) - 1 if isinstance(value, Tensor) and value.lod_levels else len(value)
    )


def group_share(group: Any) -> dict[str, Any]:
    if not torch.distributed.is_available() or not torch.distributed.is_initialized():
        return {}
    rank, ranks = torch.distributed.get_rank(group), torch.distributed.get_world_size(group)
    return {"rank": rank, "world_size": ranks}


def launcher_share() -> dict[str, Any]:
    found = launcher_rank()
    return {"rank": found[0], "world_size": found[1]} if found else {}


class Sampler:
    """For code that calls `loader.sampler.set_epoch()`. As with DistributedSampler, a loop that has
    begun goes on: Lightning may have taken a batch ahead."""

    def __init__(self, loader: "Loader") -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        epoch = _lightning.true_epoch(self._loader, epoch)
        if self._loader.reader._in_loop:
            self._loader._next_epoch = epoch
        else:
            self._loader.set_epoch(epoch)


class Loader:
    """Takes what `headrace.Reader` takes, and gives torch tensors without a copy.

    A batch is a dict, or a tuple of the `fields` named. A ragged field is a `Ragged`, or with
    `ragged="list"` a list with a tensor for each sample. Text is then `str`, and other
    strings are `bytes`.

    With `model_inputs`, such as `{"pixel_values": "image"}`, a batch has only those keys, for
    `model(**batch)`. A dict in place of a field's name gives a list with such a dict for each
    sample, as detectors take their targets.

    Unless `rank`, `world_size` or `shard` is given, the data is shared out among the ranks of
    `torch.distributed`, or of its `process_group`, even if that starts after the loader was made.
    Batches then have `_valid`, which `fields` may name in any case. A `sampler` is shared out
    likewise, unless it does that itself, as a DistributedSampler does.
    """

    # In a loader that the first release pickled.
    _as_lists = False
    _model_inputs: dict[str, str | dict[str, str]] | None = None
    _is_set_up = False  # by Lightning's training loop

    def __init__(
        self,
        source: Any = None,
        parser_chain: Chain | None = None,
        *,
        fields: Sequence[str] | None = None,
        model_inputs: Mapping[str, str | Mapping[str, str]] | None = None,
        ragged: Literal["list"] | None = None,
        process_group: Any = None,
        on_skip: Callable[[str], object] | None = None,
        sampler: Iterable[int] | None = None,
        **keywords: Unpack[ReaderOptions],
    ) -> None:
        options: dict[str, Any] = {**keywords, "on_skip": on_skip, "sampler": sampler}
        if model_inputs is not None:
            if fields is not None:
                raise ValueError("give either fields or model_inputs")
            self._model_inputs = checked_inputs(model_inputs)
        if isinstance(fields, str):
            raise TypeError(f"fields is a sequence of names, such as [{fields!r}]")
        if ragged not in (None, "list"):
            raise ValueError(f'ragged is "list" or None, not {ragged!r}')
        self._as_lists = ragged == "list"
        self._warn_once = Warner()
        if isinstance(fields, set | frozenset):
            self._warn_once("fields is a set, so a batch has them in any order; give a list")
        self._fields = fields
        self._group = process_group
        options.setdefault("lazy_device", starts_gpu_late(options))
        self._arguments = {"source": source, "parser_chain": parser_chain, **options}
        self._asks = all(options.get(name) is None for name in ("rank", "world_size", "shard"))
        self._asks &= not is_shared_out(options.get("sampler"))
        self._share: dict[str, Any] = {}
        self._reader: Reader | None = None
        self._process = os.getpid()
        self._restored: Mapping[str, str] | None = None  # and not read since
        self._next_epoch: int | None = None
        self._follow_ranks()

    def _follow_ranks(self) -> Reader:
        before, share = self._reader, self._share
        if self._asks:
            share = group_share(self._group) or share or launcher_share()
        if before is not None and share == self._share:
            return before
        if before is not None and isinstance(self._arguments["source"], Iterator):
            raise RuntimeError("an iterator cannot start again: make this loader after its group")
        reader = Reader(**{**self._arguments, **share}, _warner=self._warn_once)
        if self._restored is not None:
            reader.load_state_dict(self._restored)
        if before is not None and self._process == os.getpid():
            reader.set_epoch(before.epoch + bool(before._in_loop))
            before.close()
        self._reader, self._share, self._process = reader, share, os.getpid()
        return reader

    @property
    def reader(self) -> Reader:
        return self._follow_ranks()

    def _begin_loop(self) -> Reader:
        if self._next_epoch is not None:
            self.set_epoch(self._next_epoch)
        reader = self.reader
        self._restored = None
        return reader

    @property
    def _hides_valid(self) -> bool:
        names = self._fields if self._model_inputs is None else self._model_inputs.values()
        return names is not None and "_valid" not in names

    def __iter__(self) -> Iterator[Any]:
        _lightning.begin_loop(self)
        reader = self._begin_loop()
        watches = self._hides_valid and PADDING not in self._warn_once.given

        def convert(batch: dict[str, Any]) -> Any:
            if watches and "_valid" in batch and reader._native.padding():
                self._warn_once(PADDING)
            return self._convert(batch)

        return reader._batches(convert)

    def _convert(self, batch: dict[str, Any]) -> Any:
        name_streams(batch, self._arguments)
        if self._model_inputs is not None:
            return {name: self._input(batch, each) for name, each in self._model_inputs.items()}
        if self._fields is None:
            return {name: self._field(batch, name) for name in batch}
        return tuple(self._field(batch, name) for name in self._fields)

    def _input(self, batch: dict[str, Any], wanted: str | dict[str, str]) -> Any:
        if isinstance(wanted, str):
            return self._field(batch, wanted)
        columns = [list(self._field(batch, name, as_lists=True)) for name in wanted.values()]
        return [dict(zip(wanted, row, strict=True)) for row in zip(*columns, strict=True)]

    def _field(
        self, batch: dict[str, Any], name: str, as_lists: bool = False, index: int | None = None
    ) -> Any:
        """`index` is that of the record, if `batch` is one sample."""
        if name in batch:
            value, as_lists = batch[name], as_lists or self._as_lists
            if not isinstance(value, Tensor):
                return value
            if as_lists and holds_strings(value):
                return to_strings(self._reader or self.reader, batch, name, index)
            return to_torch(value, as_lists)
        if name != "_valid":
            nearest = difflib.get_close_matches(str(name), batch, 1)
            hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
            raise KeyError(f"there is no field {name!r}: the batch has {', '.join(batch)}{hint}")
        first = next(iter(batch.values()))
        device = getattr(first, "device", "cpu")
        return torch.ones(sample_count(first), dtype=torch.bool, device=device)

    def __len__(self) -> int:
        reader = self.reader
        try:
            return len(reader)
        except TypeError as error:
            raise TypeError(f"{error} (if a DataLoader asks: {WRAPPED})") from None

    def __getitems__(self, indices: Sequence[int]) -> NoReturn:
        """DataLoader calls this. With `__getitem__`, NumPy would take a loader for a sequence."""
        raise TypeError(WRAPPED)

    def __bool__(self) -> bool:
        return True

    @property
    def classes(self) -> list[str]:
        return self.reader.classes

    @property
    def category_ids(self) -> list[int]:
        return self.reader.category_ids

    def field_property(self, field: str, name: str) -> float | None:
        return self.reader.field_property(field, name)

    @property
    def labels(self) -> Any:
        return self.reader.labels

    @property
    def keys(self) -> list[str]:
        return self.reader.keys

    def sample(self, index: int, epoch: int = 0) -> Any:
        """As the reader's, with torch tensors, and in the form of `fields` or `model_inputs`."""
        found = self.reader.sample(index, epoch)
        if found is None:
            return None

        def one(wanted: str | dict[str, str], as_lists: bool = False) -> Any:
            if not isinstance(wanted, str):
                return {name: one(field, True) for name, field in wanted.items()}
            if wanted == "_valid":
                return torch.tensor(True)
            # A ragged field comes as that of a batch of one.
            value = self._field(found, wanted, as_lists, index)
            return value[0] if isinstance(value, list) else value

        if self._fields is not None:
            return tuple(map(one, self._fields))
        inputs = self._model_inputs or {name: name for name in found}
        return {name: one(wanted) for name, wanted in inputs.items()}

    def show(self, batch: Any = None, *, samples: int = 16, titles: bool = True) -> Picture:
        """A picture of a batch or a `sample()` that this loader has given, with all its targets, or
        else of the samples that come next."""
        behind = None if batch is None else batch_behind(batch)
        return self.reader.show(behind, samples=samples, titles=titles)

    # Lightning looks for this wherever it finds a sampler.
    batch_sampler = None

    @property
    def sampler(self) -> Sampler:
        return Sampler(self)

    def set_epoch(self, epoch: int) -> None:
        self.reader.set_epoch(epoch)
        self._next_epoch = None

    def state_dict(self) -> dict[str, str]:
        return _lightning.state_of(self)

    def load_state_dict(self, state: Mapping[str, str]) -> None:
        world = group_share(None)
        state = own_state(self, state, world.get("rank", 0), world.get("world_size", 1))
        self.reader.load_state_dict(state)
        self._restored, self._next_epoch = state, None

    def stats(self) -> Stats:
        return self.reader.stats()

    def close(self) -> None:
        if self._reader is not None:
            self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A copy, such as a spawned process gets, opens a reader of its own at epoch 0."""
        return {**vars(self), "_reader": None, "_share": {}, "_restored": None, "_next_epoch": None}

    def __repr__(self) -> str:
        return f"<headrace.torch.Loader of {self._reader}>"

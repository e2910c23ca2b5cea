"""The reader: a loop over it is one epoch."""

import functools
import operator
import os
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from headrace import _native
from headrace._callbacks import original
from headrace._opening import interruptibly, open_reader, paths_in, went_through_pyarrow
from headrace._option_types import ReaderOptions
from headrace._options import PATH
from headrace._parquet import ParquetSource
from headrace._picture import Picture
from headrace._sources import Source
from headrace._stats import Stats
from headrace._steps import Chain, bind_chain, plugin_labels
from headrace._warnings import Warner, warn

if TYPE_CHECKING:
    from headrace._sampling import Sampling

T = TypeVar("T")

# A loop looks for new notes so often, and when it ends.
BATCHES_BETWEEN_NOTES = 32
MOST_WARNINGS = 10
# What the library says of a state whose files are not the reader's.
OTHER_DATA = "data differs"
MOST_SHOWN = 256
# These change no sample, and a reader that only looks ahead must do without them.
NOT_FOR_LOOKING = {"device", "pin_memory", "lazy_device", "stream", "trace"}
RELEASED_ORDER = (
    "the state is of the first release, so it goes on through pyarrow, whose shuffle mixes large "
    "row groups badly; to mix them well, leave the state out and call set_epoch()"
)


class Reader:
    """Gives batches, each a dict of `Tensor`s by field name. Every loop takes the next epoch.

    `source` is a file, folder, glob or URL, or a list of them; an object with `__arrow_c_stream__`;
    or a function that returns a generator of samples. `parser_chain` is a string, or a list of
    strings, functions and `Step`s. `on_skip` gets the message of each record that
    `on_error="skip"` passes over. `sampler` is an iterable of indices, which each loop asks for its
    records. `headrace list options` shows the other options.
    """

    def __init__(
        self,
        source: Any = None,
        parser_chain: Chain | None = None,
        *,
        on_skip: Callable[[str], object] | None = None,
        sampler: Iterable[int] | None = None,
        _warner: Warner | None = None,  # a Loader has one for all its readers
        **keywords: Unpack[ReaderOptions],
    ) -> None:
        options: dict[str, Any] = dict(keywords)
        if options.get("sources") is not None:
            if source is not None:
                raise ValueError("give either source or sources")
            source = options.pop("sources")
        self._description = describe(source, parser_chain, {**options, "sampler": sampler})
        self._on_skip = on_skip
        self._skip_warnings = 0
        self._warn_once = _warner or Warner()
        self._loops = 0
        self._sampling: Sampling | None = None
        if sampler is not None:
            from headrace import _sampling  # it needs NumPy, which is slow to import

            self._sampling = _sampling.Sampling(sampler, options, self._warn_once)
        steps = bind_chain(parser_chain)
        looking = {name: value for name, value in options.items() if name not in NOT_FOR_LOOKING}
        if self._sampling:
            del looking["indices"]
        self._for_looking = (source, parser_chain, looking)
        self._plugins = ["plugin"] * bool(options.get("parser")) + list(plugin_labels(steps))
        # A state may need the files to be opened again.
        self._arguments = (source, steps, dict(options)) if paths_in(source) else None
        self._native, self._callbacks = open_reader(source, steps, options, self._warn_once)
        self._warn_of_notes()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return self._batches(None)

    def _batches(self, convert: Callable[[Any], Any] | None) -> Iterator[Any]:
        native = self._native
        if native.loop:
            self.set_epoch(self.epoch + 1)
        if self._sampling:
            self._sampling.begin_loop(native)
        loop = self._loops = self._loops + 1
        native.loop = loop
        skips: list[str] = []
        take, taken = native.next, 0
        try:
            while native.loop == loop:
                try:
                    batch = take(skips)
                except Exception as error:
                    cause = original(error, self._callbacks)
                    if cause is None:
                        raise
                    break
                finally:
                    if skips:
                        self._report(skips)
                if batch is None:
                    return
                if batch is not False:
                    taken += 1
                    if taken % BATCHES_BETWEEN_NOTES == 1:
                        self._warn_of_notes()
                    if convert:
                        batch = convert(batch)
                    # Python runs no signal handler between this line and the caller's loop.
                    native.in_transit = False
                    yield batch
                    del batch
            else:
                raise RuntimeError("this loop is over: the reader has gone on to another position")
        finally:
            self._warn_of_notes()
        try:
            raise cause
        finally:
            del cause  # its traceback holds this frame, and so the reader

    @property
    def _in_loop(self) -> bool:
        """Whether a loop has begun and not reached its end."""
        return bool(self._native.loop)

    def _warn_of_notes(self) -> None:
        for note in self._native.notes().splitlines():
            self._warn_once(note)

    def _report(self, skips: list[str]) -> None:
        for message in skips:
            if self._on_skip:
                self._on_skip(message)
            elif self._skip_warnings < MOST_WARNINGS:
                self._skip_warnings += 1
                rest = "; stats() counts further skips" * (self._skip_warnings == MOST_WARNINGS)
                warn(f"skipped {message}{rest}")
        skips.clear()

    def __len__(self) -> int:
        """The batches of a whole loop. TypeError, which list() accepts, where that is uncertain."""
        if self._sampling and not self._sampling.knows_count(self._native):
            raise TypeError("this reader has no len(), since its sampler has none")
        batches = self._native.length()
        if isinstance(batches, str):
            raise TypeError(f"this reader has no len(): {batches}")
        return batches

    def __bool__(self) -> bool:
        return True

    @property
    def records(self) -> int | None:
        """The records that this rank takes in an epoch, if that is known without reading."""
        if self._sampling and not self._sampling.knows_count(self._native):
            return None
        records = self._native.records()
        return None if records < 0 else records

    @property
    def classes(self) -> list[str]:
        """The name of each label; empty where labels have none."""
        return self._native.classes()

    @property
    def category_ids(self) -> list[int]:
        """The data set's own number for each of `classes`, such as COCO's category id."""
        return self._native.category_ids()

    def field_property(self, field: str, name: str) -> float | None:
        """What holds for all samples of a field: its "sample_rate", its "frame_rate", or whether it
        is "text", as 1 or 0. None where there is no such field, or it has no such property."""
        return self._native.field_property(os.fsencode(field), name)

    @functools.cached_property
    def labels(self) -> Any:
        """The field `label` of all of the source's records, by `_index`: an array, or a list if it
        is ragged. Nothing else is decoded. AttributeError, with the reason, if there is none."""
        labels = self._collect("label")
        return labels.tolist() if labels.lod_levels else labels.numpy()

    @functools.cached_property
    def keys(self) -> list[str]:
        """The `_key` of all of the source's records, by `_index`."""
        return list(self._collect("_key"))

    def _collect(self, name: str) -> Any:
        # A step's call is refused here, where on another thread it would wait for itself.
        self._native.records()
        found = self._look_up(lambda: interruptibly(lambda: self._native.collect(name)))
        if isinstance(found, str):
            raise AttributeError(f"this reader has no {name.strip('_')}s: {found}")
        return found[name]

    def sample(self, index: int, epoch: int = 0) -> dict[str, Any] | None:
        """The source's record with that `_index`, as that epoch gives it, on the host and without
        a batch dimension. None if a step leaves it out. A running loop goes on as it would."""
        index, epoch = operator.index(index), operator.index(epoch)
        found = self._look_up(lambda: self._native.sample(index, epoch))
        if isinstance(found, dict):
            return found
        if found:
            raise ValueError(
                f"record {index} gives {found} samples; a reader with indices=[{index}] gives them"
            )
        return None

    def show(
        self, batch: Mapping[str, Any] | None = None, *, samples: int = 16, titles: bool = True
    ) -> Picture:
        """A picture of images with their boxes, keypoints and masks, or of spectrograms.

        It shows a batch or a `sample()` that this reader has given, or else the samples that come
        next. A second reader makes those, so this one goes on as it would. With a sampler, which is
        not asked, they are the source's first. `titles` writes the class of `label` on each,
        and a recording's transcript. A notebook displays the result.
        """
        samples = min(operator.index(samples), MOST_SHOWN)
        if batch is not None:
            return self._draw([batch], samples, titles)
        with self._second_reader() as second:
            return second._draw(second._take(samples), samples, titles)

    def _second_reader(self, **changed: Any) -> "Reader":
        if any(isinstance(each, Source) and each.once for each in self._callbacks):
            raise ValueError("the source can be read only once, so give show() one of its batches")
        source, chain, options = self._for_looking
        options = options | changed
        state = None if self._sampling else self.state_dict()
        second = Reader(source, chain, on_skip=lambda _: None, _warner=self._warn_once, **options)
        if state:
            second.load_state_dict(state)
        else:
            second.set_epoch(self.epoch)
        return second

    def _take(self, samples: int) -> list[Mapping[str, Any]]:
        """Batches with so many samples, from the next epoch if this one has none left."""
        batches: list[Mapping[str, Any]] = []
        for _ in range(2):
            for batch in self:
                batches.append(batch)
                if self.stats().samples >= samples or len(batches) >= samples:
                    break
            if batches:
                return batches
        raise ValueError("there are no samples to show")

    def _draw(self, batches: list[Mapping[str, Any]], samples: int, titles: bool) -> Picture:
        tensors = tuple(map(any_tensor, batches))
        return Picture(self._look_up(lambda: self._native.draw(tensors, samples, titles)))

    def _look_up(self, call: Callable[[], T]) -> T:
        """Raises a callback's own exception, and keeps those that a loop has yet to come to."""
        try:
            return call()
        except Exception as error:
            kept = [callback.failures for callback in self._callbacks]
            cause = original(error, self._callbacks)
            for callback, failures in zip(self._callbacks, kept, strict=True):
                callback.failures |= failures
            if cause is None:
                raise
        finally:
            self._warn_of_notes()
        try:
            raise cause
        finally:
            del cause

    @property
    def epoch(self) -> int:
        """The epoch of the loop under way, or else of the next."""
        return self.stats().epoch

    def set_epoch(self, epoch: int) -> None:
        """The next loop takes this epoch from its start, or from a state just restored in it."""
        if self._sampling:
            self._sampling.set_epoch(self._native, operator.index(epoch))
        else:
            self._native.set_epoch(operator.index(epoch))

    def state_dict(self) -> dict[str, str]:
        """The position after the last batch that a loop got. Rank 0's restores every rank, but
        with `virtual_ranks` those of all are needed: see `join_states`."""
        if self._sampling:
            return self._sampling.state(self._native)
        return {"headrace": self._native.state()}

    def load_state_dict(self, state: Mapping[str, str]) -> None:
        """The next loop goes on from there. ValueError if the data or the options differ."""
        text = text_of(state)
        if self._sampling:
            self._sampling.restore(self._native, os.fsencode(text), state.get("sampler"))
            return
        try:
            self._native.restore(os.fsencode(text))
        except ValueError as refusal:
            if OTHER_DATA not in str(refusal) or not self._restore_parquet(text, refusal):
                raise

    def _restore_parquet(self, text: str, refusal: ValueError) -> bool:
        """The first release read Parquet through pyarrow, in another order, and its states know the
        data by another hash. So the files are opened the other way, if the state fits that."""
        if not self._arguments:
            return False
        source, steps, options = self._arguments
        if self.stats().sources or options.get("compat_level"):
            return False
        if not went_through_pyarrow(source, options):
            return False
        as_released = not any(isinstance(each, ParquetSource) for each in self._callbacks)
        try:
            native, callbacks = open_reader(
                source, steps, dict(options), self._warn_once, through_pyarrow=as_released
            )
        except ImportError:
            raise ValueError(
                f"{refusal}; if the first release saved it, pip install pyarrow"
            ) from None
        except (ValueError, OSError):
            return False  # No state was saved that way.
        try:
            native.restore(os.fsencode(text))
        except ValueError as other_refusal:
            native.close()
            if OTHER_DATA in str(other_refusal):
                return False
            raise other_refusal from None
        self._native.loop = 0
        self._native.close()
        self._native, self._callbacks = native, callbacks
        if as_released and options.get("shuffle"):
            self._warn_once(RELEASED_ORDER)
        return True

    def stats(self) -> Stats:
        stats = Stats._of(self._native.stats())
        # In a mixture, all steps of one name are one stage.
        labels = iter(() if stats.sources else self._plugins)
        stages = [(next(labels, n) if n == "plugin" else n, time) for n, time in stats.stages]
        return stats._replace(stages=stages)

    def close(self) -> None:
        """Stops the threads. Batches that are still held stay intact."""
        try:
            self._warn_of_notes()
        finally:
            self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        try:
            stats, records = self.stats(), self.records
        except (ValueError, RuntimeError) as why:
            return f"<headrace.Reader({self._description}): {why}>"
        count = "" if records is None else f", {records} records"
        return f"<headrace.Reader({self._description}): {stats.format}{count}, epoch {stats.epoch}>"

    def __reduce__(self) -> Any:
        raise TypeError("a reader cannot be pickled: make one in each process")


def any_tensor(batch: object) -> Any:
    """Each field leads the library to its whole batch, so none may have been replaced."""
    values = batch.values() if isinstance(batch, Mapping) else [batch]
    fields = [value for value in values if not isinstance(value, list | str)]
    if not fields or not all(isinstance(field, _native.Tensor) for field in fields):
        raise TypeError("show() takes a batch just as the reader gave it, a dict of its Tensors")
    return fields[0]


def text_of(state: object) -> str:
    text = state.get("headrace") if isinstance(state, Mapping) else None
    if not isinstance(text, str):
        raise ValueError(f"this is not what state_dict() gives: {reprlib.repr(state)}")
    return text


def join_states(states: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """Joins the `state_dict()` of every rank of a run with `virtual_ranks`, in any order.

    The result restores every rank, at any world size that divides `virtual_ranks`. ValueError if a
    state is missing or doubled, or is of another step or reader.
    """
    if isinstance(states, Mapping | str):
        raise TypeError("join_states takes a list with the state of each rank")
    return {"headrace": _native.join_states(*(os.fsencode(text_of(each)) for each in states))}


class Brief(reprlib.Repr):
    """A URL's password and query may be secrets."""

    def __init__(self) -> None:
        super().__init__()
        self.maxstring, self.maxother = 200, 80

    def repr1(self, value: Any, level: int) -> str:
        if isinstance(value, PATH):
            value = re.sub(r"(?s)^(\w+://)(?:[^/]*@)?([^?#]*).*", r"\1\2", os.fsdecode(value))
        if hasattr(value, "__arrow_c_stream__"):
            return f"<{type(value).__name__}>"
        return super().repr1(value, level)


def describe(source: Any, chain: Chain | None, options: Mapping[str, Any]) -> str:
    brief = Brief().repr
    given = {"parser_chain": chain, **options}
    words = [f"{name}={brief(value)}" for name, value in given.items() if value is not None]
    return ", ".join([brief(source), *words])

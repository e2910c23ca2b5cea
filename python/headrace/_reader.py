"""The reader: a loop over it is one epoch."""

import operator
import os
import re
import reprlib
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from headrace._callbacks import original
from headrace._opening import open_reader
from headrace._options import PATH
from headrace._stats import Stats
from headrace._steps import Chain, bind_chain, plugin_labels

MOST_WARNINGS = 10


class DataWarning(UserWarning):
    """A file was ignored or a record skipped."""


class Reader:
    """Gives batches, each a dict of `Tensor`s by field name. Every loop takes the next epoch.

    `source` is a file, folder, glob or URL, or a list of them; an object with `__arrow_c_stream__`;
    or a function that returns a generator of samples. `parser_chain` is a string, or a list of
    strings, functions and `Step`s. `on_skip` gets the message of each record that
    `on_error="skip"` passes over. `headrace list options` shows the other options.
    """

    def __init__(
        self,
        source: Any = None,
        parser_chain: Chain | None = None,
        *,
        on_skip: Callable[[str], object] | None = None,
        **options: Any,
    ) -> None:
        if options.get("sources") is not None:
            if source is not None:
                raise ValueError("give either source or sources")
            source = options.pop("sources")
        self._description = describe(source, parser_chain, options)
        self._epochs = options.get("epochs") or 1
        self._on_skip = on_skip
        self._warnings = 0
        # Stands for the loop that has begun and not reached its end.
        self._loop: object | None = None
        steps = bind_chain(parser_chain)
        self._plugins = ["plugin"] * bool(options.get("parser")) + list(plugin_labels(steps))
        self._native, self._callbacks = open_reader(source, steps, options)
        stats = self.stats()
        drops = options.get("on_error") == "skip" or "filter" in dict(stats.stages)
        self._length_varies = drops and not keeps_steps(options)
        for note in stats.notes.splitlines():
            warnings.warn(note, DataWarning, stacklevel=2)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        if self._loop:
            self.set_epoch(self.epoch + 1)
        loop = self._loop = object()
        skips: list[str] = []
        take = self._native.next
        while self._loop is loop:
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
                self._loop = None
                return
            if batch is not False:
                yield batch
                del batch
        else:
            raise RuntimeError("this loop is over: the reader has gone on to another position")
        try:
            raise cause
        finally:
            del cause  # its traceback holds this frame, and so the reader

    def _report(self, skips: list[str]) -> None:
        for message in skips:
            if self._on_skip:
                self._on_skip(message)
            elif self._warnings < MOST_WARNINGS:
                self._warnings += 1
                rest = "; stats() counts further skips" * (self._warnings == MOST_WARNINGS)
                warnings.warn(f"skipped {message}{rest}", DataWarning, stacklevel=3)
        skips.clear()

    def __len__(self) -> int:
        """The batches of a whole loop. TypeError where only reading would tell."""
        batches = self._native.counts()[1]
        if batches < 0 or self._length_varies or not str(self._epochs).isdigit():
            raise TypeError("this reader has no len(): only reading would tell its batches")
        return batches * int(self._epochs)

    def __bool__(self) -> bool:
        return True

    @property
    def records(self) -> int | None:
        """The records that this rank takes in an epoch, if that is known without reading."""
        records = self._native.counts()[0]
        return None if records < 0 else records

    @property
    def classes(self) -> list[str]:
        """The name of each label; empty where labels have none."""
        return self._native.classes()

    @property
    def epoch(self) -> int:
        """The epoch of the loop under way, or else of the next."""
        return self.stats().epoch

    def set_epoch(self, epoch: int) -> None:
        """The next loop takes this epoch from its start, or from a state just restored in it."""
        self._native.set_epoch(operator.index(epoch))
        self._loop = None

    def state_dict(self) -> dict[str, str]:
        """The position after the last batch handed over. Rank 0's restores every rank."""
        return {"headrace": self._native.state()}

    def load_state_dict(self, state: Mapping[str, str]) -> None:
        """The next loop goes on from there. ValueError if the data or the options differ."""
        text = state.get("headrace") if isinstance(state, Mapping) else None
        if not isinstance(text, str):
            raise ValueError(f"this is not what state_dict() gives: {reprlib.repr(state)}")
        self._native.restore(os.fsencode(text))
        self._loop = None

    def stats(self) -> Stats:
        stats, labels = Stats._of(self._native.stats()), iter(self._plugins)
        stages = [(next(labels, n) if n == "plugin" else n, time) for n, time in stats.stages]
        return stats._replace(stages=stages)

    def close(self) -> None:
        """Stops the threads. Batches that are still held stay intact."""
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


def keeps_steps(options: Mapping[str, Any]) -> bool:
    """Whether a row that is left out keeps its place."""
    # Buckets are refilled after a skip, also with a world size.
    sharded = options.get("world_size") or options.get("shard") == "auto"
    return bool(options.get("steps_per_epoch") or (sharded and not options.get("bucket_by")))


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

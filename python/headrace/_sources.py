"""Sources that live in Python: Arrow streams and generators. native/source.c calls them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

from headrace._callbacks import Callback
from headrace._fields import Field
from headrace._warnings import Warner

UNKNOWN = -1
LEAST_SLICE_ROWS, MOST_SLICES = 256, 4096


class Source(Callback):
    parts: list[tuple[bytes, int]]  # the name and the rows of each
    identity: str | None = None  # changes whenever the data does
    once = False  # it cannot be read again
    in_memory = False  # so the reader may hold all of its arrays, in order to seek

    def open(self, part: int) -> object:
        """The capsule of an Arrow stream, or Chunks."""
        raise NotImplementedError


class ArrowSource(Source):
    """What has a length is a table, which can be read again. One that can be sliced is shuffled
    across its slices."""

    def __init__(self, table: Any, shuffled: bool) -> None:
        super().__init__()
        self.table = table
        self.once = not isinstance(table, Sized)
        self.in_memory = not self.once
        rows = UNKNOWN if self.once else len(table)
        self.parts = [(b"arrow", rows)]
        self.step = max(LEAST_SLICE_ROWS, math.ceil(rows / MOST_SLICES))
        if shuffled and rows > self.step and callable(getattr(type(table), "slice", None)):
            self.parts = [
                (b"arrow[%d:]" % start, min(self.step, rows - start))
                for start in range(0, rows, self.step)
            ]

    def open(self, part: int) -> object:
        whole = len(self.parts) == 1
        table = self.table if whole else self.table.slice(part * self.step, self.parts[part][1])
        return table.__arrow_c_stream__()


def advice_for_mapping(source: Mapping[Any, Any]) -> str:
    from numpy.lib.npyio import NpzFile

    if isinstance(source, NpzFile):
        return "for the rows of its arrays give the path of the .npz file"
    # Other mappings may load each value that is looked at.
    if isinstance(source, dict) and any(getattr(each, "ndim", 0) > 1 for each in source.values()):
        return "for the rows of its arrays give lambda: zip(*source.values()), names=list(source)"
    return (
        "to mix files give list(source) and weights=source.values(), for columns "
        "pyarrow.table(source)"
    )


def check_iterable(samples: object, warn: Warner) -> None:
    """Warns where a loop over it does not give what its owner takes for its samples."""
    kind = type(samples).__name__
    if isinstance(samples, Mapping):
        warn(
            f"the source is a {kind}, so its keys are the samples; {advice_for_mapping(samples)}, "
            "and for the keys lambda: iter(source)"
        )
    elif isinstance(samples, set | frozenset):
        warn(
            f"the samples come from a {kind}, whose order may differ among ranks and runs; "
            "return a sorted list"
        )


class GeneratorSource(Source):
    """A function is called, and an iterable iterated, for each epoch. An iterator has only one."""

    def __init__(
        self,
        samples: Callable[[], Any] | Iterable[Any],
        names: Sequence[str],
        schema: Mapping[str, Field],
        warn: Warner,
    ) -> None:
        from headrace._columns import Layout

        super().__init__()
        check_iterable(samples, warn)
        self.samples = samples
        self.warn = warn
        self.layout = Layout(names, schema)
        self.once = isinstance(samples, Iterator)
        self.parts = [(b"generator", len(samples) if isinstance(samples, Sequence) else UNKNOWN)]

    def open(self, part: int) -> object:
        from headrace._columns import Chunks

        samples: Any = self.samples if isinstance(self.samples, Iterable) else self.samples()
        if hasattr(samples, "__arrow_c_stream__"):
            return samples.__arrow_c_stream__()
        check_iterable(samples, self.warn)
        return Chunks(iter(samples), self.layout)
